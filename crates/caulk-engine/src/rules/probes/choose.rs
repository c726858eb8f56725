//! Which probe a container gets, if any.

use std::borrow::Cow;

use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{Container, PROBES, Workload};
use caulk_yaml::{NULL, Value, map};

use super::settings::{Choice, ProbeKind, Probes};
use super::{doubt, port};
use crate::surroundings::Surroundings;

/// Three, the default, would give a program only half a minute to start.
const STARTUP_FAILURES: i64 = 30;
const DEFAULT_PERIOD: i64 = 10;
/// In seconds. A liveness probe waits long so as not to kill a slow start, which would only hold up a rollout.
const LONGEST_DELAY: i64 = 30;
const LONGEST_PERIOD: i64 = 60;

/// What a probe rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    Policy,
    LivenessProbe,
    /// That the program listens on this port.
    Guess(i64),
}

/// Why a container gets no probe.
#[derive(PartialEq)]
pub enum NoProbe {
    Because(Cow<'static, str>),
    /// A check of this port would be a guess, and the policy doesn't say whether it wants those.
    Unproven(i64),
}

impl std::fmt::Display for NoProbe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Because(why) => f.write_str(why),
            Self::Unproven(port) => {
                write!(f, "there is no probe to copy, and nothing shows that it listens on port {port}")
            }
        }
    }
}

impl<T: Into<Cow<'static, str>>> From<T> for NoProbe {
    fn from(why: T) -> Self {
        Self::Because(why.into())
    }
}

pub struct Chooser<'a> {
    pub settings: &'a Probes,
    pub container: Container<'a>,
    pub workload: &'a Workload<'a>,
    pub surroundings: &'a Surroundings<'a>,
}

impl Chooser<'_> {
    pub fn is_an_operators(&self) -> bool {
        self.workload.kind.layout.is_some_and(|layout| layout.container == self.container.name())
            || self.workload.is_partial() && self.container.value["image"].is_null()
    }

    /// `liveness` is the liveness probe that the chart or the policy wrote out, or null.
    pub fn choose(&self, kind: ProbeKind, choice: &Choice, liveness: &Value) -> Result<(Value, Ground), NoProbe> {
        if self.workload.runs_to_completion() {
            return Err("its pod runs to completion, as a Job's does".into());
        }
        if !self.container.is_long_lived() {
            return Err("it is an ordinary init container".into());
        }
        if self.is_an_operators() {
            return Err("its operator makes it, with probes that the manifest doesn't show".into());
        }
        let field = kind.field();
        let timings = match choice {
            Choice::Explicit(probe) => return self.written(probe, field),
            Choice::Auto { timings } => timings,
            Choice::Off => &NULL,
        };
        if port::is_metrics_sidecar(self.container, self.workload) {
            return Err(
                "its name or its ports speak only of metrics, and `auto` takes no pod out of service for those".into(),
            );
        }
        let (mut probe, ground) = if liveness.has_children() {
            if let Some(doubt) = doubt::about_peers(self.container, self.workload, self.surroundings) {
                return Err(doubt.into());
            }
            (copied(liveness, kind), Ground::LivenessProbe)
        } else {
            let port = self.guess()?;
            (map! {"tcpSocket" => map! {"port" => port}}, Ground::Guess(port))
        };
        if kind == ProbeKind::Startup && probe["failureThreshold"].as_int() < Some(STARTUP_FAILURES) {
            probe = probe.with("failureThreshold", STARTUP_FAILURES);
        }
        Ok((if timings.is_map() { overlay(&probe, timings, Mode::Override, field) } else { probe }, ground))
    }

    fn written(&self, probe: &Value, field: &str) -> Result<(Value, Ground), NoProbe> {
        let port = probe["httpGet"]["port"].or(&probe["tcpSocket"]["port"]);
        let is_name = port.is_set() && port.as_int().is_none();
        if is_name && self.container.ports().iter().all(|own| own["name"] != *port) {
            return Err("it has no port of the name that the policy's probe uses".into());
        }
        Ok((overlay(&NULL, probe, Mode::Override, field), Ground::Policy))
    }

    /// The chart's probe of this name, or else the one that the policy writes out.
    fn stated(&self, field: &str) -> Value {
        let of_the_policy = self.settings.wanted().find_map(|(kind, choice)| match choice {
            Choice::Explicit(probe) if kind.field() == field => self.written(probe, field).ok(),
            _ => None,
        });
        self.container.value[field].or(&of_the_policy.map(|(probe, _)| probe).unwrap_or_default()).clone()
    }

    fn guess(&self) -> Result<i64, NoProbe> {
        let port = match PROBES.iter().find_map(|field| port::probed(&self.stated(field), self.container)) {
            Some(port) => port,
            None => port::serving(self.container, self.workload, self.surroundings)?,
        };
        if let Some(doubt) = doubt::about(self.container, port, self.workload, self.surroundings) {
            return Err(doubt.into());
        }
        match self.settings.may_guess() {
            Some(true) => Ok(port),
            Some(false) => {
                Err("`auto` only copies a liveness probe of the chart's, as the policy has `guess: false`".into())
            }
            None => Err(NoProbe::Unproven(port)),
        }
    }
}

/// The same check, made soon enough. A startup probe gets the time that it no longer waits as further attempts.
fn copied(liveness: &Value, kind: ProbeKind) -> Value {
    let seconds =
        |field: &str, default: i64| liveness[field].as_int().filter(|&seconds| seconds > 0).unwrap_or(default);
    let (delay, period) = (seconds("initialDelaySeconds", 0), seconds("periodSeconds", DEFAULT_PERIOD));
    let mut probe = liveness.without("terminationGracePeriodSeconds");
    if delay > LONGEST_DELAY {
        probe = probe.without("initialDelaySeconds");
    }
    if period > LONGEST_PERIOD {
        probe = probe.without("periodSeconds");
    }
    if kind == ProbeKind::Startup && (delay > LONGEST_DELAY || period > LONGEST_PERIOD) {
        let patience =
            delay.saturating_add(period.saturating_mul(seconds("failureThreshold", 0).max(STARTUP_FAILURES)));
        let new_period = if period > LONGEST_PERIOD { DEFAULT_PERIOD } else { period };
        probe =
            probe.with("failureThreshold", (patience.saturating_add(new_period - 1) / new_period).min(i32::MAX.into()));
    }
    probe
}

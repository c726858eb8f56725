//! Watches one pod until it is known whether it serves, or runs to completion.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use caulk_yaml::{Value, parallel};

use super::status::{self, PodState};
use crate::cluster::{Namespace, Pod};
use crate::error::TrialError;
use crate::search::Cause;
use crate::subject::Subject;

/// How often an unhardened container may end before it serves. The kubelet waits ever longer between the starts.
pub const MOST_RESTARTS: i64 = 2;
/// A short `--timeout` is about the program, and shouldn't fail a busy node.
const LEAST_TO_START: Duration = Duration::from_secs(60);
/// For the kubelet to tell that a port is closed. An open one says nothing.
const KNOCK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Timing {
    /// For a pod to start, and again for it to serve.
    pub timeout: Duration,
    /// How long it must then stay up.
    pub settle: Duration,
}

impl Timing {
    /// For a pod to be scheduled and pulled.
    pub fn to_start(self) -> Duration {
        self.timeout.max(LEAST_TO_START)
    }

    /// The most that one pod may live.
    pub fn lifetime(self) -> Duration {
        (self.timeout + self.settle) * 2 + Duration::from_secs(120)
    }
}

/// How a pod fell short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symptom {
    pub container: Option<String>,
    pub what: String,
    pub message: Option<String>,
    pub cause: Cause,
}

impl Symptom {
    pub fn of(container: &str, what: impl Into<String>) -> Self {
        Self { container: Some(container.into()), what: what.into(), message: None, cause: Cause::Unknown }
    }
}

pub struct Watch<'a> {
    pub pod: Pod<'a>,
    pub timing: Timing,
    /// How often a container may end, and be started again, before that counts as a failure.
    pub allowed_restarts: i64,
    /// The pod as it was last read.
    pub seen: Value,
    /// The ports that accepted a connection.
    pub open: BTreeSet<u16>,
    /// From when its containers ran until it was ready and had opened the last of its ports, or had completed.
    pub took: Duration,
    runs_to_completion: bool,
}

impl<'a> Watch<'a> {
    pub fn new(pod: Pod<'a>, timing: Timing, allowed_restarts: i64) -> Self {
        let (seen, open, took) = (Value::Null, BTreeSet::new(), Duration::ZERO);
        Self { pod, timing, allowed_restarts, seen, open, took, runs_to_completion: false }
    }

    /// Of the container that has had the most.
    pub fn restarts(&self) -> i64 {
        status::restarts(&self.seen["status"])
    }

    /// In the order of the subject's members.
    pub fn logs(&self, subject: &Subject) -> Result<Vec<String>, TrialError> {
        let has_run = |name: &str| status::container(&self.seen["status"], name).is_some_and(status::has_run);
        let log = |name: &str| if has_run(name) { self.pod.log(name) } else { Ok(String::new()) };
        subject.members.iter().map(|member| log(&member.name)).collect()
    }

    /// Waits for the next state in which the pod is past starting.
    pub fn poll(&mut self) -> Result<PodState, TrialError> {
        /// Only events tell of a volume that can't be mounted, and they cost a call.
        const POLLS_BETWEEN_EVENTS: usize = 20;
        let (namespace, mut since) = (self.pod.namespace, Instant::now());
        for polls in 1.. {
            namespace.cluster.pause()?;
            self.seen = self.pod.read()?;
            let cause = match status::read(&self.seen["status"], self.allowed_restarts, self.runs_to_completion)? {
                PodState::Starting(cause) => cause,
                state => return Ok(state),
            };
            // Other trial pods may be what fills the nodes.
            let may_queue = namespace.alive() > 1 && self.pod.created.elapsed() < self.timing.timeout * 2;
            if may_queue && status::is_unschedulable(&self.seen["status"]) {
                since = Instant::now();
            }
            let is_late = since.elapsed() > self.timing.to_start();
            let warning =
                (is_late || polls % POLLS_BETWEEN_EVENTS == 0).then(|| namespace.warning_about(&self.pod.name));
            let warning = warning.flatten();
            Namespace::lack(warning.as_deref())?;
            if is_late {
                return self.give_up(cause.or(warning)).map(PodState::Failed);
            }
        }
        Err(TrialError::Interrupted)
    }

    /// An init container that never ends is the pod's fault. Anything else that keeps it from starting is the cluster's.
    pub fn give_up(&self, cause: Option<String>) -> Result<Symptom, TrialError> {
        let inits = self.seen["status"]["initContainerStatuses"].items();
        if let Some(init) = inits.iter().find(|init| init["state"]["running"].is_set() && !init["ready"].is_true()) {
            return Ok(Symptom::of(init["name"].str(), "never finished"));
        }
        Err(self.pod.namespace.unbound_claim(&self.seen).unwrap_or_else(|| {
            TrialError::new(
                format!(
                    "the pod {} didn't start in time: {}",
                    self.pod.name,
                    cause.as_deref().unwrap_or("no cause is given")
                ),
                "check that a node has room for it, or allow a slow pull more time with `--timeout`",
            )
        }))
    }

    /// Whether any port that wasn't known to be open is.
    fn knock(&mut self, ports: &BTreeSet<u16>, patience: Duration) -> Result<bool, TrialError> {
        const AT_ONCE: usize = 8;
        let closed: Vec<_> = ports.difference(&self.open).copied().collect();
        if closed.is_empty() {
            return Ok(false);
        }
        let knock = |port| self.pod.converse(port, "", patience).map(|answer| answer.map(|_| port));
        let opened: Result<Vec<_>, _> =
            parallel::on_threads(closed.len().min(AT_ONCE), closed, knock).into_iter().collect();
        let known = self.open.len();
        self.open.extend(opened?.into_iter().flatten());
        Ok(self.open.len() > known)
    }

    /// For an unhardened pod: learns which of `ports` it opens.
    ///
    /// A port may be declared and never bound. So once the pod shows that it is up, by a probe or by one port, the rest get
    /// only the settling time.
    pub fn learn(&mut self, ports: &BTreeSet<u16>, has_probe: bool) -> Result<Option<Symptom>, TrialError> {
        let (mut began, mut calm_since) = (None, None);
        loop {
            let restarts = self.restarts();
            let is_ready = match self.poll()? {
                PodState::Failed(symptom) => return Ok(Some(symptom)),
                state => state == PodState::Running { is_ready: true } && self.restarts() == restarts,
            };
            let (now, waited) = (Instant::now(), began.get_or_insert_with(Instant::now).elapsed());
            let has_settled = calm_since.is_some_and(|since: Instant| since.elapsed() >= self.timing.settle);
            let is_late = waited > self.timing.timeout;
            if !is_ready && is_late {
                return Ok(Some(self.never_ready()));
            } else if !is_ready {
                calm_since = None;
            // A slow refusal that passed for an open port would fail every later pod.
            } else if self.knock(ports, KNOCK * 3)? || calm_since.is_none() {
                (calm_since, self.took) = (Some(now), waited);
            } else if has_settled && (is_late || has_probe || ports.is_empty() || !self.open.is_empty()) {
                return Ok(None);
            }
        }
    }

    /// For a hardened pod: it must be ready and open all of `ports` within `patience`, and still be so after the settling time.
    pub fn verify(&mut self, ports: &BTreeSet<u16>, patience: Duration) -> Result<Option<Symptom>, TrialError> {
        let (mut began, mut calm_since) = (None, None);
        loop {
            let restarts = self.restarts();
            let is_ready = match self.poll()? {
                PodState::Failed(symptom) => return Ok(Some(symptom)),
                state => state == PodState::Running { is_ready: true } && self.restarts() == restarts,
            };
            let (now, is_late) = (Instant::now(), began.get_or_insert_with(Instant::now).elapsed() > patience);
            let has_settled = calm_since.is_some_and(|since: Instant| since.elapsed() + KNOCK >= self.timing.settle);
            if has_settled {
                self.open.clear();
            }
            if is_ready {
                self.knock(ports, KNOCK)?;
            }
            let closed = ports.difference(&self.open).next();
            match (is_ready, closed) {
                (true, None)
                    if calm_since.is_some_and(|since| has_settled && since.elapsed() >= self.timing.settle) =>
                {
                    return Ok(None);
                }
                (true, None) => calm_since = calm_since.or(Some(now)),
                (false, _) if is_late => return Ok(Some(self.never_ready())),
                (true, Some(port)) if is_late => {
                    let what = format!("accepted no connection on port {port}");
                    return Ok(Some(Symptom { container: None, what, message: None, cause: Cause::Unknown }));
                }
                _ => calm_since = None,
            }
        }
    }

    pub fn completion(&mut self, patience: Duration) -> Result<Option<Symptom>, TrialError> {
        self.runs_to_completion = true;
        let mut began = None;
        loop {
            let state = self.poll()?;
            self.took = began.get_or_insert_with(Instant::now).elapsed();
            match state {
                PodState::Completed => return Ok(None),
                PodState::Failed(symptom) => return Ok(Some(symptom)),
                _ if self.took > patience => return Ok(Some(self.never_completed())),
                _ => {}
            }
        }
    }

    pub fn never_completed(&self) -> Symptom {
        let running = status::containers(&self.seen["status"]).find(|it| it["state"]["running"].is_set());
        Symptom { container: running.map(|it| it["name"].str().into()), ..Symptom::of("", "didn't complete in time") }
    }

    pub fn never_ready(&self) -> Symptom {
        let unready = status::containers(&self.seen["status"]).find(|container| !container["ready"].is_true());
        Symptom {
            container: unready.map(|container| container["name"].str().into()),
            what: "didn't become ready in time".into(),
            message: self.pod.namespace.warning_about(&self.pod.name),
            cause: Cause::Unready,
        }
    }
}

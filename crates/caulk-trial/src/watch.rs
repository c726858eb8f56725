//! Watches one trial pod until it is known whether it serves.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use caulk_yaml::Value;

use crate::cluster::{Running, TestCluster};
use crate::kubectl::TrialError;
use crate::status::{self, PodState};

#[derive(Clone, Copy)]
pub struct Timing {
    /// For a pod to start, and again for it to serve.
    pub timeout: Duration,
    /// How long it must then stay up.
    pub settle: Duration,
}

impl Timing {
    /// The most that one pod may live.
    pub fn lifetime(self) -> Duration {
        (self.timeout + self.settle) * 2 + Duration::from_secs(120)
    }
}

/// How a pod fell short.
pub struct Symptom {
    pub container: Option<String>,
    pub what: String,
    pub message: Option<String>,
}

/// A pod that is past starting.
pub enum Observation {
    Running { is_ready: bool },
    Failed(Symptom),
}

impl Observation {
    pub fn has_failed(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

pub struct Watch<'a> {
    cluster: &'a TestCluster,
    pub pod: Running<'a>,
    timing: Timing,
    /// The latest.
    pub status: Value,
    /// The ports that accepted a connection.
    pub open: BTreeSet<u16>,
    /// From when its containers ran until it was ready and had opened the last of its ports.
    pub took: Duration,
}

impl<'a> Watch<'a> {
    pub fn start(cluster: &'a TestCluster, workload: &str, pod: &Value, timing: Timing) -> Result<Self, TrialError> {
        let pod = cluster.start(workload, pod, timing.lifetime())?;
        Ok(Self { cluster, pod, timing, status: Value::Null, open: BTreeSet::new(), took: Duration::ZERO })
    }

    /// Waits for the next status in which the pod runs or has failed.
    pub fn poll(&mut self) -> Result<Observation, TrialError> {
        /// Only events tell of a volume that can't be mounted, and they cost a call.
        const POLLS_BETWEEN_EVENTS: usize = 10;
        let mut since = self.pod.created;
        for polls in 1.. {
            self.status = self.pod.next_status()?;
            let cause = match status::read(&self.status)? {
                PodState::Running { is_ready } => return Ok(Observation::Running { is_ready }),
                PodState::Failed { container, what, message } => {
                    return Ok(Observation::Failed(Symptom { container: Some(container), what, message }));
                }
                PodState::Starting(cause) => cause,
            };
            // Other trial pods may be what fills the nodes.
            let may_queue = self.cluster.alive() > 1 && self.pod.created.elapsed() < self.timing.timeout * 2;
            if may_queue && status::is_unschedulable(&self.status) {
                since = Instant::now();
            }
            let is_late = since.elapsed() > self.timing.timeout.max(LEAST_TO_START);
            let warning = if is_late || polls % POLLS_BETWEEN_EVENTS == 0 { self.pod.warning() } else { None };
            if let Some(missing) = warning.as_ref().filter(|warning| warning.ends_with("not found")) {
                let problem = format!("it needs something that the namespace lacks: {missing}");
                return Err(TrialError::Cluster { problem, remedy: status::INSTALL_FIRST });
            }
            if is_late {
                return self.give_up(cause.or(warning)).map(Observation::Failed);
            }
        }
        Err(TrialError::Interrupted)
    }

    /// An init container that never ends is the pod's fault. Anything else that keeps it from starting is the cluster's.
    fn give_up(&self, cause: Option<String>) -> Result<Symptom, TrialError> {
        let inits = self.status["initContainerStatuses"].items();
        let stuck = inits.iter().find(|init| init["state"]["running"].is_set() && !init["ready"].is_true());
        match stuck {
            Some(init) => {
                Ok(Symptom { container: Some(init["name"].str().into()), what: "never finished".into(), message: None })
            }
            None => Err(TrialError::Cluster {
                problem: format!(
                    "its trial pod didn't start in time: {}",
                    cause.as_deref().unwrap_or("no cause is given")
                ),
                remedy: "check that a node has room for it, or allow a slow pull more time with `--timeout`",
            }),
        }
    }

    fn knock(&mut self, ports: &BTreeSet<u16>) -> Result<bool, TrialError> {
        let mut is_any_new = false;
        for &port in ports {
            if !self.open.contains(&port) && self.cluster.kubectl.accepts(&self.pod.name, port)? {
                is_any_new |= self.open.insert(port);
            }
        }
        Ok(is_any_new)
    }

    /// For the control: learns which of `ports` it opens.
    ///
    /// A port may be declared and never bound. So once the pod shows that it is up, by a probe or by one port, the rest get
    /// only the settling time.
    pub fn learn(&mut self, ports: &BTreeSet<u16>, has_probe: bool) -> Result<Option<Symptom>, TrialError> {
        let (mut began, mut calm_since) = (None, None);
        loop {
            let is_ready = match self.poll()? {
                Observation::Running { is_ready } => is_ready,
                Observation::Failed(symptom) => return Ok(Some(symptom)),
            };
            let waited = began.get_or_insert_with(Instant::now).elapsed();
            let has_settled = calm_since.is_some_and(|since: Instant| since.elapsed() >= self.timing.settle);
            let is_late = waited > self.timing.timeout;
            if !is_ready && is_late {
                return Ok(Some(self.never_ready()));
            } else if !is_ready {
                calm_since = None;
            } else if self.knock(ports)? || calm_since.is_none() {
                (calm_since, self.took) = (Some(Instant::now()), waited);
            } else if has_settled && (is_late || has_probe || ports.is_empty() || !self.open.is_empty()) {
                return Ok(None);
            }
        }
    }

    /// For a candidate: it must be ready and open all of `ports` within `patience`, and still be so after the settling time.
    pub fn verify(&mut self, ports: &BTreeSet<u16>, patience: Duration) -> Result<Option<Symptom>, TrialError> {
        let (mut began, mut calm_since) = (None, None);
        loop {
            let is_ready = match self.poll()? {
                Observation::Running { is_ready } => is_ready,
                Observation::Failed(symptom) => return Ok(Some(symptom)),
            };
            let is_late = began.get_or_insert_with(Instant::now).elapsed() > patience;
            let has_settled = calm_since.is_some_and(|since: Instant| since.elapsed() >= self.timing.settle);
            if has_settled {
                self.open.clear();
            }
            if is_ready {
                self.knock(ports)?;
            }
            let closed = ports.difference(&self.open).next();
            match (is_ready, closed) {
                (true, None) if has_settled => return Ok(None),
                (true, None) => calm_since = calm_since.or(Some(Instant::now())),
                (false, _) if is_late => return Ok(Some(self.never_ready())),
                (true, Some(port)) if is_late => {
                    let what = format!("accepted no connection on port {port}");
                    return Ok(Some(Symptom { container: None, what, message: None }));
                }
                _ => calm_since = None,
            }
        }
    }

    fn never_ready(&self) -> Symptom {
        let unready = status::containers(&self.status).find(|container| !container["ready"].is_true());
        let container = unready.map(|container| container["name"].str().into());
        Symptom { container, what: "didn't become ready in time".into(), message: self.pod.warning() }
    }
}

/// A short `--timeout` is about the program, and shouldn't fail a busy node.
const LEAST_TO_START: Duration = Duration::from_secs(60);

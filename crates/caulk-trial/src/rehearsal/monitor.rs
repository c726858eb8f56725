//! Watches all pods of a release while it changes, so that a failure is seen early, and with its log.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use caulk_k8s::resource;
use caulk_yaml::Value;

use crate::clues;
use crate::cluster::{LABEL, Namespace};
use crate::error::TrialError;
use crate::observe::status::{self, PodState};
use crate::observe::{Symptom, Timing, Watch, probe_delay};
use crate::search::Cause;

/// What the pods may do before that is a failure.
#[derive(Clone, Copy)]
pub struct Leeway {
    pub restarts: i64,
    /// To become ready, or to complete.
    pub time: Duration,
    /// Whether a denial in the log of a container that ended settles the matter.
    pub heeds_denials: bool,
}

/// A pod that fell short.
#[derive(Clone)]
pub struct Trouble {
    pub pod: Value,
    pub symptom: Symptom,
    /// Of the container at fault.
    pub log: String,
}

pub struct Monitor<'a> {
    namespace: &'a Namespace<'a>,
    timing: Timing,
    leeway: Leeway,
    is_ignored: &'a dyn Fn(&Value) -> bool,
    /// By their UIDs, as are the next two: the pods that were there before.
    old: BTreeSet<String>,
    /// Whether each pod is past starting, and since when it has been as it is.
    since: BTreeMap<String, (bool, Instant)>,
    /// How many ends of each have been read.
    ends: BTreeMap<String, (i64, bool)>,
    last_change: (String, Instant),
    /// The latest, which may yet pass.
    pub trouble: Option<Trouble>,
    /// Of any pod.
    pub most_restarts: i64,
}

fn uid(pod: &Value) -> String {
    pod["metadata"]["uid"].str().into()
}

/// Without trial pods.
pub fn pods(namespace: &Namespace<'_>) -> Result<Vec<Value>, TrialError> {
    namespace.list("v1", "pods", &format!("!{LABEL}"))
}

pub fn is_ending(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_set()
}

impl<'a> Monitor<'a> {
    pub fn new(
        namespace: &'a Namespace<'a>,
        timing: Timing,
        leeway: Leeway,
        is_ignored: &'a dyn Fn(&Value) -> bool,
    ) -> Result<Self, TrialError> {
        let (old, last_change) = (pods(namespace)?.iter().map(uid).collect(), (String::new(), Instant::now()));
        let (since, ends) = Default::default();
        Ok(Self {
            namespace,
            timing,
            leeway,
            is_ignored,
            old,
            since,
            ends,
            last_change,
            trouble: None,
            most_restarts: 0,
        })
    }

    /// Whether there is trouble that won't pass.
    pub fn look(&mut self) -> Result<bool, TrialError> {
        let mut pods = pods(self.namespace)?;
        pods.retain(|pod| !(self.is_ignored)(pod));
        let versions = String::from_iter(pods.iter().map(|pod| pod["metadata"]["resourceVersion"].str()));
        if versions != self.last_change.0 || pods.iter().any(is_ending) {
            self.last_change = (versions, Instant::now());
        }
        pods.retain(|pod| !is_ending(pod) && !self.old.contains(&uid(pod)));
        for pod in &pods {
            if self.has_failed(pod)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no pod has changed for longer than any may take.
    pub fn has_stalled(&self) -> bool {
        self.last_change.1.elapsed() > self.timing.to_start().max(self.leeway.time) + Duration::from_secs(30)
    }

    fn has_failed(&mut self, pod: &Value) -> Result<bool, TrialError> {
        let (own, completes) = (&pod["status"], pod["spec"]["restartPolicy"].str() != "Always");
        self.most_restarts = self.most_restarts.max(status::restarts(own));
        let state = match status::read(own, self.leeway.restarts, completes) {
            // A hook or an operator may be about to make it.
            Err(TrialError::Lacks(what)) if self.waited(pod, false) > self.timing.to_start() => {
                return Err(TrialError::Lacks(what));
            }
            Err(TrialError::Lacks(_)) => return Ok(false),
            state => state?,
        };
        if let Ok(PodState::Failed(symptom)) = status::read(own, 0, completes) {
            let ends = (status::restarts(own), own["phase"].str() == "Failed");
            let is_down = state != PodState::Running { is_ready: true } && state != PodState::Completed;
            if is_down && self.ends.insert(uid(pod), ends) != Some(ends) {
                self.note(pod, symptom)?;
                let is_denied = self.trouble.iter().flat_map(|it| it.log.lines().rev().take(5)).any(clues::is_denial);
                if is_denied
                    && self.leeway.heeds_denials
                    && status::containers(own).any(|it| it["state"]["running"].is_null())
                {
                    return Ok(true);
                }
            }
        }
        let mut watch = Watch::new(self.namespace.installed(resource::name(pod)), self.timing, 0);
        watch.seen = pod.clone();
        let symptom = match state {
            // Its Job or Helm says whether that was the last attempt.
            PodState::Failed(symptom) if own["phase"].str() == "Failed" && symptom.cause != Cause::RefusedUser => {
                return Ok(false);
            }
            PodState::Failed(symptom) => symptom,
            PodState::Starting(cause) if self.waited(pod, false) > self.timing.to_start() => {
                let warning = self.namespace.warning_about(resource::name(pod));
                Namespace::lack(warning.as_deref())?;
                watch.give_up(cause.or(warning))?
            }
            PodState::Running { .. } if completes && self.waited(pod, true) > self.leeway.time => {
                watch.never_completed()
            }
            PodState::Running { is_ready: false } if self.waited(pod, true) > self.leeway.time + probe_delay(pod) => {
                watch.never_ready()
            }
            PodState::Running { is_ready: true } if !completes => {
                self.since.remove(&uid(pod));
                return Ok(false);
            }
            _ => return Ok(false),
        };
        self.note(pod, symptom).map(|()| true)
    }

    /// How long the pod has been starting, or running without being done.
    fn waited(&mut self, pod: &Value, is_running: bool) -> Duration {
        let since = self.since.entry(uid(pod)).or_insert((is_running, Instant::now()));
        if since.0 != is_running {
            *since = (is_running, Instant::now());
        }
        since.1.elapsed()
    }

    fn note(&mut self, pod: &Value, mut symptom: Symptom) -> Result<(), TrialError> {
        symptom.message = symptom.message.or_else(|| self.namespace.fatal_probe(resource::name(pod)));
        let own = self.namespace.installed(resource::name(pod));
        let log = symptom.container.as_deref().map(|container| own.log(container)).transpose()?.unwrap_or_default();
        self.trouble = Some(Trouble { pod: pod.clone(), symptom, log });
        Ok(())
    }
}

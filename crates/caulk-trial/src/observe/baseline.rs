//! What a workload's unhardened pod was seen to do, and whether another pod does as well.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use caulk_yaml::Value;

use super::access::Access;
use super::watch::{Symptom, Watch};
use crate::clues;
use crate::error::TrialError;
use crate::search::{Cause, Observation, PodFailure};
use crate::subject::Subject;

#[derive(Default)]
pub struct Baseline {
    /// The ports that it opened, and how long it took to.
    ports: BTreeSet<u16>,
    took: Duration,
    /// How often a container ended before it served.
    pub restarts: i64,
    /// For each container.
    logs: Vec<String>,
    /// For each container that writes to a volume, and has a shell.
    pub access: BTreeMap<usize, Access>,
}

impl Baseline {
    /// The baseline is of no use if the observation has a failure.
    pub fn learn(watch: &mut Watch<'_>, subject: &Subject) -> Result<(Self, Observation), TrialError> {
        let symptom = match subject.runs_to_completion {
            true => watch.completion(watch.timing.timeout)?,
            false => watch.learn(&subject.service_ports, subject.has_readiness_probe)?,
        };
        let logs = watch.logs(subject)?;
        let access = if symptom.is_none() { access(watch, subject) } else { BTreeMap::new() };
        let observation = Self::default().observation(subject, symptom, &logs);
        Ok((
            Self { ports: watch.open.clone(), took: watch.took, restarts: watch.restarts(), logs, access },
            observation,
        ))
    }

    /// A pod that hangs needn't cost the whole timeout, once it is known how long a start takes.
    pub fn patience(&self, timeout: Duration) -> Duration {
        (Duration::from_secs(20) + self.took * 3).min(timeout.max(self.took * 2))
    }

    pub fn verify(&self, watch: &mut Watch<'_>, subject: &Subject) -> Result<Observation, TrialError> {
        let patience = self.patience(watch.timing.timeout);
        let symptom = match subject.runs_to_completion {
            true => watch.completion(patience)?,
            false => watch.verify(&self.ports, patience + probe_delay(&watch.pod.read()?))?,
        };
        let symptom = if symptom.is_some() { symptom } else { self.symptom_on_volumes(watch, subject, patience)? };
        let logs = watch.logs(subject)?;
        Ok(self.observation(subject, symptom.or_else(|| self.symptom_in_logs(subject, &logs)), &logs))
    }

    /// What the unhardened pod logged up to its end is usual too.
    pub fn learn_end(&mut self, logs: &[String]) {
        self.logs.iter_mut().zip(logs).for_each(|(usual, last)| *usual = format!("{usual}\n{last}"));
    }

    /// `served` is what a pod showed while it ran, and `logs` go up to its end. A program may save its data only as it stops.
    pub fn verify_end(&self, subject: &Subject, served: Observation, logs: &[String]) -> Observation {
        let is_new = |at: usize, log: &[String]| clues::unusual(&log.join("\n"), &served.log(at).join("\n"));
        let mut unusual = self.unusual(logs).into_iter().enumerate();
        match unusual.find(|(at, log)| is_new(*at, log).iter().any(|line| clues::is_denial(line))) {
            Some((at, _)) if served.failure.is_none() => {
                let symptom = Symptom::of(&subject.members[at].name, "served, but logged a denial as it stopped");
                self.observation(subject, Some(symptom), logs)
            }
            _ => served,
        }
    }

    fn unusual(&self, logs: &[String]) -> Vec<Vec<String>> {
        let usual = |at: usize| self.logs.get(at).map_or("", String::as_str);
        logs.iter().enumerate().map(|(at, log)| clues::unusual(log, usual(at))).collect()
    }

    pub fn observation(&self, subject: &Subject, symptom: Option<Symptom>, logs: &[String]) -> Observation {
        let mut logs = self.unusual(logs);
        let Some(Symptom { container, what, message, cause }) = symptom else {
            return Observation { failure: None, logs };
        };
        let culprit = subject.members.iter().position(|member| Some(member.name.as_str()) == container.as_deref());
        let log = culprit.and_then(|at| logs.get(at).cloned()).unwrap_or_else(|| logs.concat());
        let denial = clues::best_line(&log).filter(|line| clues::is_denial(line));
        let last_words = clues::best_line(&log).filter(|_| cause != Cause::Volume);
        let quote = denial.or(message.as_deref()).or(last_words).map(String::from);
        if let Some(log) = culprit.and_then(|at| logs.get_mut(at)) {
            log.extend(message);
        }
        let what = match container {
            Some(name) if subject.members.len() > 1 => format!("`{name}` {what}"),
            _ => what,
        };
        Observation { failure: Some(PodFailure { what, quote, culprit, cause }), logs }
    }

    /// What is wrong with a pod that stayed up or completed, by the lines that are new.
    fn symptom_in_logs(&self, subject: &Subject, logs: &[String]) -> Option<Symptom> {
        // A pod with no port and no probe can show only in its log that it doesn't work.
        let has_only_its_log = self.ports.is_empty() && !subject.has_readiness_probe;
        let (is_symptom, what): (fn(&str) -> bool, _) =
            if has_only_its_log { (clues::is_denial, "a denial") } else { (clues::is_fatal_denial, "a fatal error") };
        let at = self.unusual(logs).iter().position(|log| log.iter().any(|line| is_symptom(line)))?;
        let course = if subject.runs_to_completion { "completed" } else { "stayed up" };
        Some(Symptom::of(&subject.members[at].name, format!("{course}, but logged {what}")))
    }

    /// A path that the program can't use though the unhardened one could, or a volume that it leaves empty.
    fn symptom_on_volumes(
        &self,
        watch: &Watch<'_>,
        subject: &Subject,
        patience: Duration,
    ) -> Result<Option<Symptom>, TrialError> {
        let began = Instant::now();
        loop {
            let mut unused = None;
            for (at, access) in access(watch, subject) {
                let (usual, name) = (self.access.get(&at), &subject.members[at].name);
                let lines = |access: &Access| Vec::from_iter(access.denied.iter().cloned()).join("\n");
                let denied = clues::unusual(&lines(&access), &usual.map(lines).unwrap_or_default());
                if let Some((uid, path)) = access.uid.zip(denied.first()) {
                    let what = format!("stayed up, but UID {uid} can't write to {path}");
                    return Ok(Some(Symptom { cause: Cause::Volume, ..Symptom::of(name, what) }));
                }
                let folder = usual.and_then(|usual| usual.used.difference(&access.used).next());
                unused = unused.or(folder.map(|it| Symptom::of(name, format!("stayed up, but wrote nothing to {it}"))));
            }
            // It may only be later than the unhardened one.
            if unused.is_none() || began.elapsed() > patience / 2 {
                return Ok(unused);
            }
            watch.pod.namespace.cluster.pause()?;
        }
    }
}

fn access(watch: &Watch<'_>, subject: &Subject) -> BTreeMap<usize, Access> {
    let has_fs_group = watch.seen["spec"]["securityContext"]["fsGroup"].is_set();
    let running = (0..subject.members.len()).filter(|_| !subject.runs_to_completion);
    running.filter_map(|at| Some((at, Access::of(&watch.pod, subject, at, has_fs_group)?))).collect()
}

/// The longest that a pod's probes can take to notice that it is up. The policy may have added some.
pub fn probe_delay(pod: &Value) -> Duration {
    let to_notice = |probe: &Value| match probe {
        Value::Null => 0,
        _ => probe["initialDelaySeconds"]
            .as_int()
            .unwrap_or(0)
            .saturating_add(probe["periodSeconds"].as_int().unwrap_or(10)),
    };
    let containers = pod["spec"]["initContainers"].items().iter().chain(pod["spec"]["containers"].items());
    let delays = containers.map(|it| to_notice(&it["startupProbe"]).saturating_add(to_notice(&it["readinessProbe"])));
    Duration::from_secs(delays.max().unwrap_or(0).clamp(0, 3600).unsigned_abs())
}

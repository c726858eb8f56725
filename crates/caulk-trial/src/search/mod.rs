//! The search for one workload's tightest settings. It knows no cluster: a [`Lab`] runs the pods.
//!
//! First it hopes that its best guess fits every container. If not, it hardens one container at a time beside others that
//! are known to work, so that each failure has one cause. Every loop has a bound.

mod container;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::clues;
use super::kubectl::TrialError;
use super::scratch::ImagePath;
use super::settings::{ContainerSettings, Grade, Settings};
use super::subject::Subject;

/// What runs the pods of one workload. Containers are named by their place in [`Subject::members`].
pub trait Lab {
    /// Runs the pod as rendered. It comes first, and sets what the others must live up to.
    fn control(&mut self) -> Result<Observation, TrialError>;
    /// The containers whose guessed probes fail, each with the reason.
    fn refute_guesses(&mut self) -> Result<Vec<(usize, String)>, TrialError>;
    fn survey(&mut self, container: usize) -> Result<Survey, TrialError>;
    /// What the image has at each path, or nothing if it has no shell to look with.
    fn look(&mut self, container: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError>;
    fn run(&mut self, settings: &Settings) -> Result<Observation, TrialError>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// `None` if the pod served.
    pub failure: Option<PodFailure>,
    /// For each container, the lines that the control didn't log too.
    pub logs: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodFailure {
    /// Such as "exited with status 1".
    pub what: String,
    /// The line of the log, or the kubelet's message, that says why.
    pub quote: Option<String>,
}

impl Observation {
    pub fn in_brief(&self) -> &str {
        self.failure.as_ref().map_or("serves", |failure| &failure.what)
    }

    pub fn log(&self, container: usize) -> &[String] {
        self.logs.get(container).map_or(&[], Vec::as_slice)
    }
}

/// What a container was seen to be and do. Any of it may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// The user that it starts as.
    pub uid: Option<u32>,
    /// The users of its processes, and the owners of its volumes and working folder.
    pub accounts: Vec<u32>,
    /// The folders that it wrote in.
    pub written: Vec<String>,
    pub binds_low_port: bool,
}

pub enum Conclusion {
    Proven(Proof),
    /// Nothing is proposed.
    Inconclusive {
        reason: &'static str,
        failure: PodFailure,
    },
}

pub struct Proof {
    pub settings: Settings,
    /// In order, and with the one that is proposed.
    pub attempts: Vec<(Settings, Observation)>,
    /// Each container whose guessed probes were refuted, with the reason.
    pub refuted: Vec<(usize, String)>,
    /// Each container that can't be `restricted`, with the failure of its best attempt.
    pub not_restricted: Vec<(usize, PodFailure)>,
    /// Likewise for a read-only root.
    pub not_read_only: Vec<(usize, PodFailure)>,
}

impl Proof {
    /// A denial that the proposed pod logged and survived, with its container.
    pub fn caution(&self) -> Option<(usize, &String)> {
        let (_, observation) = self.attempts.iter().find(|(settings, _)| *settings == self.settings)?;
        let mut logs = observation.logs.iter().enumerate();
        logs.find_map(|(at, log)| Some((at, log.iter().find(|line| clues::is_denial(line))?)))
    }
}

pub fn search(subject: &Subject, lab: &mut impl Lab) -> Result<Conclusion, TrialError> {
    if let Some(failure) = lab.control()?.failure {
        return Ok(Conclusion::Inconclusive { reason: "it doesn't serve as rendered", failure });
    }
    let has_guesses = subject.members.iter().any(|member| member.guess.is_some());
    let refuted = if has_guesses { lab.refute_guesses()? } else { Vec::new() };
    let mut surveys = Vec::new();
    for (at, member) in subject.members.iter().enumerate() {
        surveys.push(if member.is_on_trial { lab.survey(at)? } else { Survey::default() });
    }
    let settings = Settings {
        containers: vec![ContainerSettings::of(Grade::AsRendered); subject.members.len()],
        binds_low_port: subject.declares_low_port || surveys.iter().any(|survey| survey.binds_low_port),
        refuted: refuted.iter().map(|(at, _)| *at).collect(),
    };
    let proof =
        Proof { settings, attempts: Vec::new(), refuted, not_restricted: Vec::new(), not_read_only: Vec::new() };
    Search { subject, lab, surveys, proof, offered: BTreeSet::new() }.conclude()
}

struct Search<'a, L> {
    subject: &'a Subject,
    lab: &'a mut L,
    surveys: Vec<Survey>,
    /// Its settings are the tightest that served so far, or else those that change nothing.
    proof: Proof,
    /// The folders that the container at hand has been given, so that none is offered twice.
    offered: BTreeSet<String>,
}

impl<L: Lab> Search<'_, L> {
    fn conclude(mut self) -> Result<Conclusion, TrialError> {
        let members = &self.subject.members;
        let open: Vec<_> = (0..members.len()).filter(|&at| members[at].is_on_trial).collect();
        let mut hope = self.proof.settings.clone();
        for &at in &open {
            hope.containers[at] = ContainerSettings {
                uid: self.users(at).first().copied().flatten(),
                is_read_only: members[at].wants_read_only,
                ..ContainerSettings::of(Grade::Restricted)
            };
        }
        if self.attempt(&hope)?.failure.is_none() {
            return Ok(Conclusion::Proven(self.proof));
        }

        for &at in &open {
            self.harden(at)?;
        }
        // Only if nothing served is this a new attempt.
        if let Some(failure) = self.attempt(&self.proof.settings.clone())?.failure {
            let reason = "the policy's other changes keep it from serving, even unhardened";
            return Ok(Conclusion::Inconclusive { reason, failure });
        }
        for &at in open.iter().filter(|&&at| members[at].wants_read_only) {
            self.make_read_only(at)?;
        }
        for &at in &open {
            self.prune(at)?;
        }
        Ok(Conclusion::Proven(self.proof))
    }

    /// Runs a pod, unless the same was run before. Settings that serve become those of the proof.
    fn attempt(&mut self, settings: &Settings) -> Result<Observation, TrialError> {
        let observation = match self.proof.attempts.iter().find(|(earlier, _)| earlier == settings) {
            Some((_, observation)) => observation.clone(),
            None => {
                let observation = self.lab.run(settings)?;
                self.proof.attempts.push((settings.clone(), observation.clone()));
                observation
            }
        };
        if observation.failure.is_none() {
            self.proof.settings = settings.clone();
        }
        Ok(observation)
    }

    /// Takes away each capability and mount in turn, and keeps only those that the pod fails without.
    fn prune(&mut self, at: usize) -> Result<(), TrialError> {
        let found = self.proof.settings.containers[at].clone();
        for capability in &found.capabilities {
            let mut fewer = self.proof.settings.clone();
            fewer.containers[at].capabilities.remove(capability);
            self.attempt(&fewer)?;
        }
        for folder in &found.scratch {
            let mut fewer = self.proof.settings.clone();
            fewer.containers[at].scratch.remove(folder);
            self.attempt(&fewer)?;
        }
        Ok(())
    }
}

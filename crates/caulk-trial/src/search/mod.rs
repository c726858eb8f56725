//! The search for one workload's tightest settings. It knows no cluster: a [`Lab`] runs the pods.
//!
//! First it hopes that its best guess fits every container. If not, it hardens one container at a time beside others that
//! are known to work, so that each failure has one cause. Every loop has a bound.

mod container;
mod lessons;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use caulk_yaml::Value;
pub use lessons::History;

use super::clues;
use super::error::TrialError;
use super::scratch::ImagePath;
use super::settings::{ContainerSettings, Grade, Settings};
use super::subject::Subject;

/// What runs the pods of one workload. Containers are named by their place in [`Subject::members`].
pub trait Lab {
    /// Runs the pod as rendered. It comes first, and sets what the others must live up to.
    fn control(&mut self) -> Result<Observation, TrialError>;
    /// If not, every attempt passes, and only a rehearsal judges it.
    fn runs_pods(&self) -> bool;
    /// A readiness probe that was seen to pass, for each container that wants one and has one.
    fn find_probes(&mut self) -> Result<BTreeMap<usize, Value>, TrialError>;
    /// Those of the containers whose guessed probes fail, each with the reason.
    fn refute_guesses(&mut self, of: &[usize]) -> Result<Vec<(usize, String)>, TrialError>;
    fn survey(&mut self, container: usize) -> Result<Survey, TrialError>;
    /// What the image has at each path, or nothing if it has no shell to look with.
    fn look(&mut self, container: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError>;
    fn run(&mut self, settings: &Settings) -> Result<Observation, TrialError>;
    /// For settings that fail only on old data: who the data must be given to, if that is all it takes.
    fn owner_that_unlocks(&mut self, settings: &Settings) -> Result<Option<Owner>, TrialError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub user: u32,
    pub group: i64,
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
    pub culprit: Option<usize>,
    pub cause: Cause,
}

/// What is known of a failure besides its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unknown,
    Unready,
    /// The kubelet wouldn't even start the container as this user.
    RefusedUser,
    /// The program can't use a volume.
    Volume,
    /// It works on a new volume.
    OldData,
    /// The policy or a rehearsal rules it out, whatever else it is given.
    Final,
}

impl PodFailure {
    pub fn new(what: impl Into<String>, cause: Cause) -> Self {
        Self { what: what.into(), quote: None, culprit: None, cause }
    }
}

impl Observation {
    pub fn failing(failure: PodFailure) -> Self {
        Self { failure: Some(failure), logs: Vec::new() }
    }

    pub fn in_brief(&self, subject: &Subject) -> &str {
        self.failure.as_ref().map_or(subject.success(), |failure| &failure.what)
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
    /// Folders of root's whose names say that they are for passing files.
    pub spare: Vec<String>,
    pub home: Option<String>,
    pub binds_low_port: bool,
    /// The TCP ports that are open to other hosts.
    pub listening: BTreeSet<u16>,
}

pub enum Conclusion {
    Proven(Box<Proof>),
    /// The pod fails even as rendered.
    NoControl(PodFailure),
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
    /// Each container whose probes were refuted, with the reason.
    pub refuted: Vec<(usize, String)>,
    /// Each container that can't be `restricted`, with the failure of its best attempt.
    pub not_restricted: Vec<(usize, PodFailure)>,
    /// Likewise for a read-only root.
    pub not_read_only: Vec<(usize, PodFailure)>,
    /// Who old data must be given to before the pod can be `restricted`.
    pub unlocking_owner: Option<Owner>,
    /// Whether the old data is another user's, so that only `fsGroup` opens it.
    pub relies_on_fs_group: bool,
    /// Whether any trial pod ran with these settings.
    pub is_tried: bool,
}

impl Proof {
    /// A denial that the proposed pod logged and survived, with its container.
    pub fn caution(&self) -> Option<(usize, &String)> {
        let (_, observation) = self.attempts.iter().find(|(settings, _)| *settings == self.settings)?;
        let mut logs = observation.logs.iter().enumerate();
        logs.find_map(|(at, log)| Some((at, log.iter().find(|line| clues::is_denial(line))?)))
    }
}

pub fn search(subject: &Subject, lab: &mut impl Lab, history: &History) -> Result<Conclusion, TrialError> {
    if let Some(failure) = lab.control()?.failure {
        return Ok(Conclusion::NoControl(failure));
    }
    let mut probes = lab.find_probes()?;
    let mut suspects = history.suspect_probes();
    suspects.retain(|at| probes.remove(at).is_some());
    let guesses = subject.members.iter().enumerate().filter_map(|(at, member)| Some((at, member.guess.as_ref()?)));
    let open = guesses.filter(|(at, guess)| !(guess.is_only_for_readiness() && probes.contains_key(at)));
    let mut refuted =
        lab.refute_guesses(&Vec::from_iter(open.map(|(at, _)| at).filter(|at| !suspects.contains(at))))?;
    refuted.extend(
        suspects.into_iter().map(|at| (at, "the release didn't become ready with the one that was found".into())),
    );
    let surveys: Vec<_> = (0..subject.members.len()).map(|at| lab.survey(at)).collect::<Result<_, _>>()?;
    let settings = Settings {
        containers: vec![ContainerSettings::of(Grade::AsRendered); subject.members.len()],
        binds_low_port: subject.declares_low_port || surveys.iter().any(|survey| survey.binds_low_port),
        refuted: refuted.iter().map(|(at, _)| *at).collect(),
        probes,
        fs_group: None,
        keeps_token: subject.loses_token && history.is_about_the_token(),
    };
    let proof = Proof {
        settings,
        attempts: Vec::new(),
        refuted,
        not_restricted: Vec::new(),
        not_read_only: Vec::new(),
        unlocking_owner: None,
        relies_on_fs_group: false,
        is_tried: lab.runs_pods(),
    };
    Search { subject, lab, history, surveys, proof, offered: BTreeSet::new(), in_image: BTreeSet::new() }.conclude()
}

struct Search<'a, L> {
    subject: &'a Subject,
    lab: &'a mut L,
    history: &'a History,
    surveys: Vec<Survey>,
    /// Its settings are the tightest that served so far, or else those that change nothing.
    proof: Proof,
    /// The folders that the container at hand has been given, so that none is offered twice.
    offered: BTreeSet<String>,
    /// Those of them that its image has.
    in_image: BTreeSet<String>,
}

impl<L: Lab> Search<'_, L> {
    fn conclude(mut self) -> Result<Conclusion, TrialError> {
        let members = &self.subject.members;
        let (setters, open): (Vec<_>, Vec<_>) =
            (0..members.len()).filter(|&at| members[at].is_on_trial).partition(|&at| members[at].only_sets_owner);
        let mut hope = self.without_owner_setters(&self.proof.settings);
        for &at in &open {
            hope.containers[at] = ContainerSettings {
                uid: self.users(at).first().copied().flatten(),
                is_read_only: members[at].wants_read_only,
                ..self.precautions(at)?
            };
        }
        if self.attempt(&hope)?.failure.is_none() {
            return Ok(self.proven());
        }
        // No manifest shows every use of a token.
        if self.subject.loses_token && self.attempt(&self.proof.settings.clone())?.failure.is_some() {
            self.proof.settings.keeps_token = true;
            if self.attempt(&Settings { keeps_token: true, ..hope })?.failure.is_none() {
                return Ok(self.proven());
            }
        }

        for &at in &open {
            if let Some(failure) = self.harden(at)? {
                let reason = "it doesn't work as a UID that OpenShift would give it";
                return Ok(Conclusion::Inconclusive { reason, failure });
            }
        }
        if self.proof.not_restricted.is_empty() {
            self.attempt(&self.without_owner_setters(&self.proof.settings))?;
        }
        for &at in &setters {
            if self.proof.settings.containers[at].grade != Grade::Removed {
                self.confine(at)?;
            }
        }
        // Only if nothing served is this a new attempt.
        if let Some(failure) = self.attempt(&self.proof.settings.clone())?.failure {
            let reason = "the policy's other changes keep it from working, even unhardened";
            return Ok(Conclusion::Inconclusive { reason, failure });
        }
        for &at in open.iter().filter(|&&at| members[at].wants_read_only) {
            self.make_read_only(at)?;
        }
        // Each step back that a trial allows might cost another rehearsal.
        if self.lab.runs_pods() && self.history.refused.len() <= 1 {
            open.iter().chain(&setters).try_for_each(|&at| self.prune(at))?;
        }
        Ok(self.proven())
    }

    fn proven(mut self) -> Conclusion {
        if let Some((at, _)) = self.subject.writer() {
            let (survey, uid) = (&self.surveys[at], self.uid(&self.proof.settings, at));
            self.proof.relies_on_fs_group =
                uid != self.first_uid(at) && uid.is_some_and(|uid| !survey.accounts.contains(&uid));
        }
        Conclusion::Proven(Box::new(self.proof))
    }

    /// Who a container starts as in the chart.
    fn first_uid(&self, at: usize) -> Option<u32> {
        let member = &self.subject.members[at];
        member.own_uid.or(member.image_uid).or(self.surveys[at].uid)
    }

    fn uid(&self, settings: &Settings, at: usize) -> Option<u32> {
        let own = &settings.containers[at];
        own.uid
            .or(self.subject.members[at].policy_uid.filter(|_| own.grade == Grade::Restricted))
            .or(self.first_uid(at))
    }

    fn without_owner_setters(&self, settings: &Settings) -> Settings {
        let mut settings = settings.clone();
        for (own, _) in settings.containers.iter_mut().zip(&self.subject.members).filter(|(_, it)| it.only_sets_owner) {
            *own = ContainerSettings::of(Grade::Removed);
        }
        settings
    }

    /// A new disk belongs to root. Any other user needs `fsGroup` to write there, or else an init container that is root.
    fn fs_group(&self, settings: &Settings) -> Option<u32> {
        let members = || self.subject.members.iter().zip(&settings.containers).enumerate();
        let setter = members().find(|(_, (member, _))| member.only_sets_owner).map(|(_, (_, own))| own.grade);
        let mut writers = members().filter(|(at, (member, own))| {
            let is_ordinary = own.grade == Grade::Restricted || self.uid(settings, *at).is_some_and(|uid| uid != 0);
            is_ordinary && member.written_claims().next().is_some()
        });
        let writer = writers.clone().find(|(_, (member, _))| !member.is_init).or(writers.next()).map(|(at, _)| at);
        let is_needed = setter.map_or(writer.is_some(), |grade| grade == Grade::Removed);
        // Two groups would take a claim from each other at every start.
        let own = writer.and_then(|at| self.uid(settings, at)).filter(|&uid| uid != 0 && !self.subject.shares_a_claim);
        (is_needed && self.subject.may_get_fs_group).then(|| own.unwrap_or(container::ANYBODY))
    }

    /// Runs a pod, unless the same was run before. Settings that serve become those of the proof.
    fn attempt(&mut self, settings: &Settings) -> Result<Observation, TrialError> {
        let settings = &Settings { fs_group: self.fs_group(settings), ..settings.clone() };
        let among = |attempts: &[(Settings, Observation)]| {
            attempts.iter().find(|(earlier, _)| earlier == settings).map(|(_, observation)| observation.clone())
        };
        let observation = match among(&self.proof.attempts) {
            Some(observation) => observation,
            None => {
                let known = self.history.rules_out(settings).or_else(|| among(&self.history.attempts));
                let observation = known.map_or_else(|| self.lab.run(settings), Ok)?;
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
        let precautions =
            if found.grade == Grade::Restricted { self.precautions(at)?.scratch } else { BTreeSet::new() };
        for folder in found.scratch.difference(&precautions) {
            let mut fewer = self.proof.settings.clone();
            fewer.containers[at].scratch.remove(folder);
            self.attempt(&fewer)?;
        }
        Ok(())
    }
}

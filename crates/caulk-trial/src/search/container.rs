//! The steps for one container: which users to try, and what to give it after each failure.

use caulk_k8s::names::is_within;

use super::{Cause, Lab, Observation, PodFailure, Search};
use crate::clues::{BIND, Denied};
use crate::error::TrialError;
use crate::scratch::{Content, ImagePath};
use crate::settings::{ContainerSettings, Grade, Settings};
use crate::{clues, scratch};

/// Distroless images' user, which owns nothing in any other.
pub(super) const ANYBODY: u32 = 65532;
/// For an image whose user is a name, and that has neither a lock nor a shell to tell its UID.
const WELL_KNOWN: [(&str, u32); 3] = [("(nobody", 65534), ("(nonroot", ANYBODY), ("(www-data", 33)];
const MOST_USERS: usize = 4;
/// For one user.
const MOST_STEPS: usize = 6;
const MOST_SCRATCH_AT_A_GUESS: usize = 6;

/// What an entrypoint needs to take its data and step down.
const USUAL_CAPABILITIES: [&str; 5] = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"];
/// The rest of what `baseline` allows.
const RARE_CAPABILITIES: [&str; 8] =
    ["AUDIT_WRITE", "FSETID", "KILL", "MKNOD", BIND, "SETFCAP", "SETPCAP", "SYS_CHROOT"];

impl<L: Lab> Search<'_, L> {
    /// The users that may suit a container, the likeliest first. `None` is the one that it gets anyway.
    pub(super) fn users(&self, at: usize) -> Vec<Option<u32>> {
        let member = &self.subject.members[at];
        if !self.may_choose_user(at) {
            return vec![None];
        }
        let mut uids = Vec::new();
        match member.image_uid.or(self.surveys[at].uid) {
            Some(0) => {
                // Containers that share a pod often share files, so the others' users come before a stranger.
                let others = (0..self.surveys.len()).filter(|&other| other != at);
                uids.extend(member.earlier_uid.map(Some));
                uids.extend([at].into_iter().chain(others).flat_map(|each| self.accounts(each)).map(Some));
                uids.push(Some(ANYBODY));
            }
            Some(own) => uids.extend([None, Some(own)]),
            None => uids.extend([None, Some(ANYBODY)]),
        }
        let mut users = Vec::new();
        for uid in uids.into_iter().map(|uid| uid.filter(|&uid| Some(uid) != member.policy_uid)) {
            if !users.contains(&uid) {
                users.push(uid);
            }
        }
        users
    }

    fn may_choose_user(&self, at: usize) -> bool {
        let member = &self.subject.members[at];
        member.own_uid.is_none() && !member.intent.removes_fixed_ids
    }

    fn accounts(&self, at: usize) -> Vec<u32> {
        let (member, survey) = (&self.subject.members[at], &self.surveys[at]);
        let known = [self.proof.settings.containers[at].uid, member.account, member.image_uid, survey.uid];
        known.into_iter().flatten().chain(survey.accounts.iter().copied()).filter(|&uid| is_ordinary(uid)).collect()
    }

    /// What a program that ran as root gets with another user, for uses that no trial may come to see.
    pub(super) fn precautions(&mut self, at: usize) -> Result<ContainerSettings, TrialError> {
        let (member, survey) = (&self.subject.members[at], self.surveys[at].clone());
        let mut settings = ContainerSettings::of(Grade::Restricted);
        let steps_down =
            survey.accounts.iter().any(|&uid| is_ordinary(uid) && self.users(at).first() == Some(&Some(uid)));
        if self.first_uid(at) != Some(0) || steps_down {
            return Ok(settings);
        }
        settings.home = survey.home.filter(|home| member.written_claims().any(|claim| is_within(&claim.path, home)));
        if !self.subject.runs_to_completion && !member.is_init {
            let places = self.look(at, &Vec::from_iter(survey.spare.iter().map(String::as_str)), &[])?;
            let empty = places.into_iter().filter(|it| it.content == Content::Empty && scratch::is_allowed(it, member));
            settings.scratch.extend(empty.map(|place| place.path).take(MOST_SCRATCH_AT_A_GUESS));
            self.in_image.extend(settings.scratch.clone());
        }
        Ok(settings)
    }

    /// Finds the tightest grade at which a container serves, with a root that it may write.
    ///
    /// Tells the failure if it must be `restricted` and can't: OpenShift would give it no other grade.
    pub(super) fn harden(&mut self, at: usize) -> Result<Option<PodFailure>, TrialError> {
        let (kept, member) = (self.proof.settings.clone(), &self.subject.members[at]);
        let is_writer = self.subject.writer().is_some_and(|(writer, _)| writer == at);
        let bare = if is_writer { self.without_owner_setters(&kept) } else { kept.clone() };
        let Some(failure) = self.restrict(at, &bare)? else { return Ok(None) };
        if bare != kept && self.restrict(at, &kept)?.is_none() {
            return Ok(None);
        } else if member.intent.removes_fixed_ids {
            return Ok(Some(failure));
        }
        let mut attempts = self.proof.attempts.iter().filter(|(it, _)| it.containers[at].grade == Grade::Restricted);
        let by_old_data = attempts.find(|(_, it)| it.failure.as_ref().is_some_and(|it| it.cause == Cause::OldData));
        let failure = match by_old_data.filter(|_| is_writer).cloned() {
            Some((settings, observation)) => {
                self.proof.unlocking_owner = self.lab.owner_that_unlocks(&settings)?;
                observation.failure.unwrap_or(failure)
            }
            None => failure,
        };
        self.proof.not_restricted.push((at, failure));
        self.confine(at).map(|()| None)
    }

    /// Leaves a container its user, and takes all else that it can do without.
    pub(super) fn confine(&mut self, at: usize) -> Result<(), TrialError> {
        let mut settings = self.proof.settings.clone();
        settings.containers[at] = ContainerSettings::of(Grade::FewCapabilities);
        loop {
            let observation = self.attempt(&settings)?;
            if observation.failure.is_none() {
                return Ok(());
            }
            let capabilities = &mut settings.containers[at].capabilities;
            let choices =
                [clues::capabilities(observation.log(at)), USUAL_CAPABILITIES.into(), RARE_CAPABILITIES.into()];
            let Some(more) = choices.into_iter().find(|choice| !choice.is_subset(capabilities)) else { break };
            capabilities.extend(more);
            settings.binds_low_port |= clues::could_not_bind(observation.log(at));
        }
        settings.containers[at] = ContainerSettings::of(Grade::SeccompOnly);
        self.attempt(&settings).map(drop)
    }

    /// Tries each user under `restricted`. If none serves, tells how the likeliest failed.
    fn restrict(&mut self, at: usize, others: &Settings) -> Result<Option<PodFailure>, TrialError> {
        let mut settings = others.clone();
        settings.containers[at] = self.precautions(at)?;
        let (mut users, mut first_failure) = (self.users(at), None);
        let may_be_root = self.subject.members[at].image_uid.or(self.surveys[at].uid).is_none_or(|uid| uid == 0);
        self.offered = settings.containers[at].scratch.clone();
        for turn in 0..MOST_USERS {
            let Some(&uid) = users.get(turn) else { break };
            settings.containers[at].uid = uid;
            let mut owners = Vec::new();
            let Some(failure) = self.follow_clues(at, &mut settings, &mut owners)? else { return Ok(None) };
            if let Some(message) = failure.quote.as_ref().filter(|_| failure.cause == Cause::RefusedUser) {
                owners.extend(WELL_KNOWN.iter().filter(|(name, _)| message.contains(name)).map(|(_, uid)| *uid));
            } else if first_failure.is_none() {
                first_failure = Some(failure);
            }
            let may_choose = may_be_root && self.may_choose_user(at);
            for owner in owners.into_iter().filter(|&owner| may_choose && is_ordinary(owner)) {
                if !users[..=turn].contains(&Some(owner)) {
                    users.retain(|&user| user != Some(owner));
                    users.insert(turn + 1, Some(owner));
                }
            }
        }
        let no_user = PodFailure::new("has no user that the kubelet accepts", Cause::RefusedUser);
        Ok(Some(first_failure.unwrap_or(no_user)))
    }

    pub(super) fn make_read_only(&mut self, at: usize) -> Result<(), TrialError> {
        let mut settings = self.proof.settings.clone();
        settings.containers[at].is_read_only = true;
        self.offered = settings.containers[at].scratch.clone();
        if let Some(failure) = self.follow_clues(at, &mut settings, &mut Vec::new())? {
            self.proof.not_read_only.push((at, failure));
        }
        Ok(())
    }

    /// Gives the container what each failure points to, until it serves or nothing is left to give. Tells the last failure.
    ///
    /// `owners` gets the owners of the paths that it was denied.
    fn follow_clues(
        &mut self,
        at: usize,
        settings: &mut Settings,
        owners: &mut Vec<u32>,
    ) -> Result<Option<PodFailure>, TrialError> {
        let mut observation = self.attempt(settings)?;
        for _ in 0..MOST_STEPS {
            let may_be_helped =
                observation.failure.as_ref().is_some_and(|it| matches!(it.cause, Cause::Unknown | Cause::Unready));
            if !may_be_helped || !self.give_more(at, settings, &observation, owners)? {
                break;
            }
            observation = self.attempt(settings)?;
        }
        Ok(observation.failure)
    }

    /// Whether there was anything more to give.
    fn give_more(
        &mut self,
        at: usize,
        settings: &mut Settings,
        observation: &Observation,
        owners: &mut Vec<u32>,
    ) -> Result<bool, TrialError> {
        let log = observation.log(at);
        let container = &mut settings.containers[at];
        if clues::could_not_bind(log) && !settings.binds_low_port {
            settings.binds_low_port = true;
            return Ok(true);
        }
        let denied = clues::denied_paths(log);
        let paths: Vec<_> = denied.iter().flat_map(|denied| [&denied.path, scratch::parent(&denied.path)]).collect();
        let places = self.look(at, &paths, &denied)?;
        let mut is_changed = false;
        for (denied, [own, above]) in denied.iter().zip(places.as_chunks().0) {
            owners.extend(own.owner);
            let options = scratch::options(denied, own, above, &container.scratch);
            // A relative path comes with the working folder as a second guess, which may wait for the next failure.
            if !(is_changed && denied.path == ".") {
                is_changed |= options.into_iter().any(|place| self.offer(at, place, container));
            }
        }
        // The one capability that `restricted` allows.
        let lacks_bind = container.drops_capabilities() && clues::capabilities(log).contains(BIND);
        if is_changed || lacks_bind && container.capabilities.insert(BIND) {
            return Ok(true);
        }

        self.offer_what_the_control_wrote(at, container)
    }

    /// For when the log doesn't tell.
    fn offer_what_the_control_wrote(
        &mut self,
        at: usize,
        container: &mut ContainerSettings,
    ) -> Result<bool, TrialError> {
        let mut written = self.surveys[at].written.clone();
        written.retain(|folder| !self.offered.contains(folder));
        // Those that hold others come last, and stand in for them.
        written.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        let mut guessed = container.clone();
        for place in self.look(at, &Vec::from_iter(written.iter().map(String::as_str)), &[])? {
            self.offer(at, &place, &mut guessed);
        }
        self.offered.extend(written);
        if guessed == *container || guessed.scratch.len() > container.scratch.len() + MOST_SCRATCH_AT_A_GUESS {
            return Ok(false);
        }
        *container = guessed;
        Ok(true)
    }

    /// Puts scratch space on a folder, if that is allowed and wasn't tried before.
    fn offer(&mut self, at: usize, place: &ImagePath, container: &mut ContainerSettings) -> bool {
        let is_new = scratch::is_allowed(place, &self.subject.members[at]) && self.offered.insert(place.path.clone());
        if is_new {
            self.in_image.extend((place.content == Content::Empty).then(|| place.path.clone()));
            scratch::add(&mut container.scratch, &place.path, &self.in_image);
        }
        is_new
    }

    fn look(&mut self, at: usize, paths: &[&str], denied: &[Denied]) -> Result<Vec<ImagePath>, TrialError> {
        let seen = if paths.is_empty() { None } else { self.lab.look(at, paths)? };
        let member = &self.subject.members[at];
        Ok(seen.unwrap_or_else(|| paths.iter().map(|path| scratch::unseen(path, denied, member)).collect()))
    }
}

/// Whether Kubernetes takes it as `runAsUser` under `restricted`.
fn is_ordinary(uid: u32) -> bool {
    uid > 0 && i32::try_from(uid).is_ok()
}

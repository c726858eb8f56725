//! What rehearsals have refused. A search that is run again stays clear of it.

use super::{Cause, Observation, PodFailure};
use crate::clues;
use crate::settings::{ContainerSettings, Grade, Settings};

/// Each costs a rehearsal. After so many, a log's clues no longer count.
const MOST_CLUES: usize = 3;

/// What one workload's earlier searches and rehearsals showed.
#[derive(Clone, Default)]
pub struct History {
    /// The trials that were run, and needn't be again.
    pub attempts: Vec<(Settings, Observation)>,
    /// The settings that a rehearsal failed with, the latest last.
    pub refused: Vec<(Settings, Observation)>,
}

impl History {
    /// The failure that a rehearsal would have with these settings.
    pub fn rules_out(&self, settings: &Settings) -> Option<Observation> {
        let may_apply = |lesson: &&(Settings, Observation)| lesson.0.keeps_token || !settings.keeps_token;
        let lessons = self.refused.iter().filter(|lesson| suspect_probe(lesson).is_none()).filter(may_apply);
        lessons.enumerate().find_map(|(number, (refused, observation))| {
            let failure = observation.failure.as_ref()?;
            if number < MOST_CLUES && observation.logs.iter().flatten().any(|line| clues::is_denial(line)) {
                return (refused.containers == settings.containers).then(|| observation.clone());
            }
            // Nothing says which of the settings did it, so all that are as tight go.
            let pairs = refused.containers.iter().zip(&settings.containers).enumerate();
            let has_a_culprit = failure.culprit.is_some_and(|at| refused.containers[at].is_hardened());
            let mut suspects = pairs.filter(|(at, _)| !has_a_culprit || failure.culprit == Some(*at));
            let is_as_tight = suspects.any(|(_, (refused, own))| refused.is_hardened() && is_as_tight(own, refused));
            is_as_tight.then(|| Observation::failing(PodFailure { cause: Cause::Final, ..failure.clone() }))
        })
    }

    /// Whether a rehearsal has failed with no denial in any log, so that a lost token is the first suspect.
    pub fn is_about_the_token(&self) -> bool {
        let mut lessons = self.refused.iter().filter(|lesson| suspect_probe(lesson).is_none());
        lessons.any(|(_, observation)| !observation.logs.iter().flatten().any(|line| clues::is_denial(line)))
    }

    /// The containers whose found probes may be all that kept the last rehearsals from passing.
    /// If the next fails without them too, they weren't, and come back.
    pub fn suspect_probes(&self) -> Vec<usize> {
        self.refused.iter().rev().map_while(suspect_probe).collect()
    }
}

fn suspect_probe((settings, observation): &(Settings, Observation)) -> Option<usize> {
    let at = observation.failure.as_ref().filter(|failure| failure.cause == Cause::Unready)?.culprit?;
    (settings.probes.contains_key(&at) && !observation.log(at).iter().any(|line| clues::is_denial(line))).then_some(at)
}

fn is_as_tight(own: &ContainerSettings, other: &ContainerSettings) -> bool {
    let has_no_more = own.grade == Grade::Restricted || own.capabilities.is_subset(&other.capabilities);
    (own.grade < other.grade || own.grade == other.grade && has_no_more) && (own.is_read_only || !other.is_read_only)
}

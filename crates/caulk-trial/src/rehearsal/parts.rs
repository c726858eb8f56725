//! What is known of each workload's settings from one rehearsal to the next, and who is to blame when one fails.

use caulk_engine::report::Severity;
use caulk_yaml::Value;

use super::performance::Setback;
use crate::clues;
use crate::policy_file::TriedRule;
use crate::proposal::Verdict;
use crate::render::Render;
use crate::search::{Cause, History, Observation, PodFailure};
use crate::subject::Subject;

#[derive(Clone)]
pub enum Answer {
    /// It is to be searched for.
    Open,
    /// The rule of the earlier output, with the images of today.
    Earlier(TriedRule),
    Found(Verdict),
    /// The policy leaves no question open.
    Unneeded,
}

pub struct Part {
    /// As it was last installed.
    pub subject: Subject,
    pub answer: Answer,
    pub history: History,
    /// The answer that it gave up when a step failed that was nobody's fault in particular.
    pub yielded: Option<Answer>,
}

impl Part {
    pub fn new(subject: &Subject, earlier: &[TriedRule], render: Render<'_>) -> Self {
        let earlier =
            earlier.iter().find(|it| it.rule["target"] == subject.target).and_then(|it| renewed(it, subject, render));
        let answer =
            earlier.map_or(if subject.is_in_question { Answer::Open } else { Answer::Unneeded }, Answer::Earlier);
        Self { subject: subject.clone(), answer, history: History::default(), yielded: None }
    }

    pub fn rule(&self) -> Option<TriedRule> {
        match &self.answer {
            Answer::Earlier(rule) => Some(rule.clone()),
            Answer::Found(verdict) => Some(verdict.proposal()?.rule(&self.subject, None)),
            Answer::Open | Answer::Unneeded => None,
        }
    }

    /// Sends it back to the search, if it has anything to give up.
    fn refuse(&mut self, observation: Observation) -> bool {
        let lesson = match &self.answer {
            Answer::Earlier(_) => None,
            Answer::Found(Verdict::Proven(proposal)) => {
                let has_probes = !proposal.found.probes.is_empty() && is_unready(&observation);
                let has_no_token = self.subject.loses_token && !proposal.found.keeps_token;
                if !has_probes && !has_no_token && !proposal.found.containers.iter().any(|own| own.is_hardened()) {
                    return false;
                }
                self.history.attempts.extend(
                    proposal
                        .attempts
                        .iter()
                        .filter(|(_, it)| it.failure.as_ref().is_none_or(|it| it.cause != Cause::Final))
                        .cloned(),
                );
                Some((proposal.found.clone(), observation))
            }
            _ => return false,
        };
        self.history.refused.extend(lesson);
        self.answer = Answer::Open;
        true
    }
}

/// The earlier rule for today's images, unless the pod has changed so that it no longer fits.
fn renewed(earlier: &TriedRule, subject: &Subject, render: Render<'_>) -> Option<TriedRule> {
    let is_removed = |name: &str| earlier.rule["remove"]["containers"].strings().any(|removed| removed == name);
    let (removed, kept): (Vec<_>, Vec<_>) = subject.members.iter().partition(|member| is_removed(&member.name));
    let is_alike = removed.iter().all(|it| it.only_sets_owner)
        && kept.iter().all(|it| earlier.rule["triedWith"][&it.name].is_set());
    let images = Value::of_set_entries(kept.iter().map(|member| (member.name.clone(), member.image.clone().into())));
    let rule = earlier.rule.with("triedWith", images);
    let is_refused = render.with_rule(&rule, |run| {
        run.report.findings.iter().any(|it| it.severity == Severity::Error && it.object() == Some(subject.id))
    });
    (is_alike && is_refused.is_ok_and(|it| !it)).then(|| TriedRule { rule, comment: earlier.comment.clone() })
}

fn is_unready(observation: &Observation) -> bool {
    observation.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Unready)
}

/// Sends the workload back to the search whose pod has shown that it is itself at fault. Tells whether there is one.
pub fn blame_the_culprit(parts: &mut [Part], setback: &Setback) -> bool {
    let Some((target, observation)) = &setback.culprit else { return false };
    let Some(part) = parts.iter_mut().find(|part| part.subject.target == *target) else { return false };
    let has_a_new_probe = matches!(&part.answer, Answer::Found(Verdict::Proven(it)) if !it.found.probes.is_empty());
    let is_its_own = observation.logs.iter().flatten().any(|line| clues::is_denial(line))
        || observation.failure.as_ref().is_some_and(|it| matches!(it.cause, Cause::RefusedUser | Cause::Volume))
        || has_a_new_probe && is_unready(observation)
        || matches!(part.answer, Answer::Earlier(_));
    is_its_own && part.refuse(observation.clone())
}

/// Earlier settings that were never searched for with today's chart are the first suspects.
pub fn blame_the_earlier(parts: &mut [Part]) -> bool {
    let earlier = parts.iter_mut().filter(|part| matches!(part.answer, Answer::Earlier(_)));
    earlier.map(|part| part.refuse(Observation::default())).filter(|is_sent| *is_sent).count() > 0
}

/// Has all that may be at fault step back: first those that stay up, and only then Jobs and hooks.
pub fn blame_all(parts: &mut [Part], setback: &Setback) -> bool {
    let failure =
        PodFailure::new(format!("the rehearsal failed at `{}`: {}", setback.step, setback.why), Cause::Unknown);
    [false, true].into_iter().any(|takes_jobs| {
        let mut is_any_sent = false;
        for part in &mut *parts {
            let own =
                setback.culprit.as_ref().filter(|(target, _)| *target == part.subject.target).map(|(_, it)| it.clone());
            let before = part.answer.clone();
            if (takes_jobs || own.is_some() || !part.subject.runs_to_completion)
                && part.refuse(own.unwrap_or_else(|| Observation::failing(failure.clone())))
            {
                part.yielded.get_or_insert(before);
                is_any_sent = true;
            }
        }
        is_any_sent
    })
}

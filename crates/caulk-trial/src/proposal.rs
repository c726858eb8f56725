//! What came of the trials, in words and as a rule. All text from the cluster passes through [`Secrets::show`] here.

use caulk_k8s::Resource;
use caulk_k8s::pod_security::Level;
use caulk_yaml::{map, words};

use crate::error::TrialError;
use crate::observe::probes;
use crate::policy_file::{NO_RESULT, TRIED_FOR, TriedRule, comment};
use crate::render::{Render, policy_opening};
use crate::rule;
use crate::search::{Conclusion, Observation, Owner, PodFailure, Proof};
use crate::secrets::Secrets;
use crate::settings::{Grade, Settings};
use crate::subject::Subject;

pub const LIMITS: &str = "A trial shows that a pod starts and serves, on new and old volumes. It can't show an upgrade of the \
    whole release, nor later code paths, such as a reload, a backup or a rare request.";

#[derive(Clone)]
pub enum Verdict {
    Proven(Box<Proposal>),
    /// The workload gave no ground for a proposal.
    Inconclusive(String),
    /// It is a Job or a hook that can't be run a second time, which is no fault.
    Unrepeatable(String),
    /// The cluster is at fault, and nothing is known of the workload.
    NotTried(String),
}

#[derive(Clone)]
pub struct Proposal {
    /// `None` if the pod meets neither.
    pub level: Option<Level>,
    /// In a few words, as is the next.
    pub settings: String,
    pub probes: String,
    /// What a person should know before using it.
    pub remarks: Vec<String>,
    pub(crate) found: Settings,
    pub(crate) attempts: Vec<(Settings, Observation)>,
    rule: caulk_yaml::Value,
}

impl Verdict {
    pub fn why_unproven(&self, workload: &Resource) -> Option<String> {
        match self {
            Self::Proven(_) => None,
            Self::Inconclusive(reason) => Some(format!("{workload} is inconclusive: {reason}")),
            Self::Unrepeatable(reason) => Some(format!("{workload} is left out: {reason}")),
            Self::NotTried(reason) => Some(format!("{workload} was not tried: {reason}")),
        }
    }

    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Inconclusive(_) | Self::NotTried(_))
    }

    pub fn proposal(&self) -> Option<&Proposal> {
        if let Self::Proven(proposal) = self { Some(proposal) } else { None }
    }

    pub(crate) fn of(
        found: Result<Conclusion, TrialError>,
        subject: &Subject,
        render: Render<'_>,
        secrets: &Secrets,
    ) -> Self {
        match found {
            Ok(Conclusion::Proven(proof)) => match Proposal::of(*proof, subject, render, secrets) {
                Ok(proposal) => Self::Proven(Box::new(proposal)),
                Err(objection) => Self::Inconclusive(objection),
            },
            Ok(Conclusion::NoControl(failure)) if subject.runs_to_completion => {
                Self::Unrepeatable(format!("it doesn't complete as rendered: {}", in_words(&failure, secrets)))
            }
            Ok(Conclusion::NoControl(failure)) => {
                Self::Inconclusive(format!("it doesn't serve as rendered: {}", in_words(&failure, secrets)))
            }
            Ok(Conclusion::Inconclusive { reason, failure }) => {
                Self::Inconclusive(format!("{reason}: {}", in_words(&failure, secrets)))
            }
            Err(error @ TrialError::Lacks(_)) if subject.runs_to_completion => {
                Self::Unrepeatable(secrets.show(&error.in_words().0))
            }
            Err(error) => {
                let (problem, remedy) = error.in_words();
                Self::NotTried(format!("{}; {remedy}", secrets.show(&problem)))
            }
        }
    }
}

pub(crate) fn in_words(failure: &PodFailure, secrets: &Secrets) -> String {
    let what = secrets.show(&failure.what);
    failure.quote.as_ref().map_or(what.clone(), |quote| format!("{what}, saying “{}”", secrets.show(quote)))
}

impl Proposal {
    fn of(proof: Proof, subject: &Subject, render: Render<'_>, secrets: &Secrets) -> Result<Self, String> {
        let candidate = rule::find(render, subject, &proof.settings).map_err(|objection| secrets.show(&objection))?;
        let candidate = candidate.within_policy(render, subject, &proof.settings)?;
        let found = proof.settings.probes.values().map(probes::describe);
        let guessed = rule::guesses(subject, &proof.settings).filter(|(at, _)| !proof.settings.refuted.contains(at));
        let probes = Vec::from_iter(found.chain(guessed.map(|(_, guess)| probes::describe(&guess.as_probe()))));
        Ok(Self {
            level: candidate.level,
            settings: proof.settings.describe(subject),
            probes: probes.join(", "),
            remarks: remarks(&proof, subject, candidate.level, secrets),
            found: proof.settings,
            attempts: proof.attempts,
            rule: candidate.rule,
        })
    }

    /// `shows_attempts` gives the comment a line for each pod.
    pub fn rule(&self, subject: &Subject, shows_attempts: Option<&Secrets>) -> TriedRule {
        const COLUMN: usize = 4;
        let mut text = comment(COLUMN, "", &format!("{TRIED_FOR}{}: {}.", subject.resource, self.settings));
        for (secrets, (settings, observation)) in shows_attempts.into_iter().cycle().zip(&self.attempts) {
            let line = format!("{}: {}", settings.describe(subject), secrets.show(observation.in_brief(subject)));
            text += &comment(COLUMN, "- ", &line);
        }
        text.extend(self.remarks.iter().map(|remark| comment(COLUMN, "", &format!("Note: {remark}."))));
        TriedRule { comment: text, rule: self.rule.clone() }
    }
}

fn remarks(proof: &Proof, subject: &Subject, level: Option<Level>, secrets: &Secrets) -> Vec<String> {
    let who = |at: usize| {
        if subject.members.len() > 1 { format!(" for `{}`", subject.members[at].name) } else { String::new() }
    };
    let mut remarks = Vec::new();
    for (member, _) in
        subject.members.iter().zip(&proof.settings.containers).filter(|(_, own)| own.grade == Grade::Removed)
    {
        let name = &member.name;
        remarks.push(format!("the init container `{name}` is removed: it only set a volume's owner or mode, and `fsGroup` does that without root"));
    }
    for (at, failure) in &proof.not_restricted {
        remarks.push(format!("`restricted` is out of reach{}: {}", who(*at), in_words(failure, secrets)));
    }
    if level != Some(Level::Restricted) && proof.not_restricted.is_empty() {
        let members = subject.members.iter().zip(&proof.settings.containers);
        let kept = members.filter(|(member, own)| !member.is_on_trial && own.grade != Grade::Removed);
        remarks.push(match words::list(kept.map(|(member, _)| format!("`{}`", member.name)), 5) {
            names if names.is_empty() => {
                "`restricted` is out of reach by what the chart asks for; `caulk check` names it".into()
            }
            names => format!(
                "`restricted` is out of reach for {names}: the chart asks for root, or the policy exempts it. To have \
                 another user tried, set one under `podTemplate`"
            ),
        });
    }
    let folders = subject.writer().into_iter().flat_map(|(_, writer)| writer.written_claims());
    let folders = Vec::from_iter(folders.map(|mount| words::quoted(&mount.path))).join(" ");
    if let Some(Owner { user, group }) = proof.unlocking_owner {
        remarks.push(format!(
            "only the owner of its old data stands in the way. To unlock `restricted`, run this again with `--new-volumes`. \
             Then stop its live pods, run `chown -R {user}:{group} {folders} && chmod g+rwxs {folders}` once as root on each \
             of their volumes, and upgrade"
        ));
    } else if proof.relies_on_fs_group {
        remarks.push(format!(
            "its old data is another user's, and `fsGroup` opens it. On storage that ignores `fsGroup`, such as NFS or a host \
             path, give {folders} to the new user before you upgrade"
        ));
    }
    if let Some(group) = proof.settings.fs_group.filter(|_| subject.shares_a_claim) {
        remarks.push(format!("all that share its claim get the one `fsGroup` {group}"));
    }
    for (at, failure) in &proof.not_read_only {
        remarks.push(format!("a read-only root is out of reach{}: {}", who(*at), in_words(failure, secrets)));
    }
    for (at, reason) in &proof.refuted {
        remarks.push(format!("no probe is added{}: {reason}", who(*at)));
    }
    if let Some((at, line)) = proof.caution() {
        remarks.push(format!("it serves, but unlike the control it logs{} “{}”", who(at), secrets.show(line)));
    }
    if !proof.is_tried {
        remarks
            .push("its pod doesn't run apart from the release, so only the rehearsal has judged these settings".into());
    }
    remarks
}

/// The rules of the workloads that have one.
pub fn rules(subjects: &[Subject], verdicts: &[Verdict], secrets: &Secrets) -> Vec<TriedRule> {
    let proposals = subjects.iter().zip(verdicts).filter_map(|(subject, verdict)| Some((subject, verdict.proposal()?)));
    proposals.map(|(subject, proposal)| proposal.rule(subject, Some(secrets))).collect()
}

/// A rule that fails every render, so that an incomplete result can't take the place of a whole one unnoticed.
pub fn rule_for_no_result(subject: &Subject, verdict: &Verdict) -> Option<TriedRule> {
    let why = verdict.why_unproven(&subject.resource).filter(|_| verdict.is_failure())?;
    let name = format!("{}{NO_RESULT}", words::printable(&subject.resource.name));
    Some(TriedRule {
        comment: comment(
            4,
            "",
            &format!(
                "{TRIED_FOR}{}, in vain. {why}. This rule fails every render; delete it to go on without a result.",
                subject.resource
            ),
        ),
        rule: map! {"name" => name, "target" => &subject.target, "triedWith" => map! {}},
    })
}

/// The policy to layer last, without its rules.
pub fn empty_policy() -> String {
    let purpose = "What `caulk try` saw work. Layer it last, over the policy that it was tried with.";
    comment(0, "", purpose) + &comment(0, "", LIMITS) + &policy_opening() + "  rules: []\n"
}

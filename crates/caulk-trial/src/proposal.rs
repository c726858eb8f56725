//! What came of the trials, in words and as a policy. All text from the cluster passes through [`Secrets::show`] here.

use caulk_k8s::Resource;
use caulk_k8s::pod_security::Level;
use caulk_yaml::words;

use crate::kubectl::TrialError;
use crate::render::{Render, policy_opening, rule_text};
use crate::rule;
use crate::search::{Conclusion, PodFailure, Proof};
use crate::secrets::Secrets;
use crate::subject::Subject;

pub const LIMITS: &str = "A trial shows that a pod starts and serves. It can't show later code paths, such as a reload, a \
    backup or a rare request, nor that the user may read and write the files on an existing volume.";

#[derive(Clone)]
pub enum Verdict {
    Proven(Proposal),
    /// The workload gave no ground for a proposal.
    Inconclusive(String),
    /// The cluster is at fault, and nothing is known of the workload.
    NotTried(String),
}

#[derive(Clone)]
pub struct Proposal {
    /// `None` if the pod meets neither.
    pub level: Option<Level>,
    pub settings: String,
    pub guesses: Guesses,
    /// What a person should know before using it.
    pub remarks: Vec<String>,
    /// One line for each pod.
    attempts: Vec<String>,
    rule: String,
}

/// What became of a workload's guessed probes.
#[derive(Clone, Copy)]
pub enum Guesses {
    NoneMade,
    AllProven,
    SomeRefuted,
}

impl Verdict {
    pub fn why_unproven(&self, workload: &Resource) -> Option<String> {
        match self {
            Self::Proven(_) => None,
            Self::Inconclusive(reason) => Some(format!("{workload} is inconclusive: {reason}")),
            Self::NotTried(reason) => Some(format!("{workload} was not tried: {reason}")),
        }
    }

    pub(super) fn of(
        found: Result<Conclusion, TrialError>,
        subject: &Subject,
        render: Render<'_>,
        secrets: &Secrets,
    ) -> Self {
        match found {
            Ok(Conclusion::Proven(proof)) => match Proposal::of(&proof, subject, render, secrets) {
                Ok(proposal) => Self::Proven(proposal),
                Err(objection) => Self::Inconclusive(secrets.show(&objection)),
            },
            Ok(Conclusion::Inconclusive { reason, failure }) => {
                Self::Inconclusive(format!("{reason}: {}", in_words(&failure, secrets)))
            }
            Err(TrialError::Cluster { problem, remedy }) => {
                Self::NotTried(format!("{}; {remedy}", secrets.show(&problem)))
            }
            Err(TrialError::Interrupted) => Self::NotTried("the run was interrupted".into()),
        }
    }
}

fn in_words(failure: &PodFailure, secrets: &Secrets) -> String {
    let what = words::printable(&failure.what);
    failure.quote.as_ref().map_or(what.clone(), |quote| format!("{what}, saying “{}”", secrets.show(quote)))
}

impl Proposal {
    fn of(proof: &Proof, subject: &Subject, render: Render<'_>, secrets: &Secrets) -> Result<Self, String> {
        let candidate = rule::find(render, subject, &proof.settings)?;
        let who = |at: usize| {
            if subject.members.len() > 1 { format!(" for `{}`", subject.members[at].name) } else { String::new() }
        };
        let mut remarks = Vec::new();
        for (at, failure) in &proof.not_restricted {
            remarks.push(format!("`restricted` is out of reach{}: {}", who(*at), in_words(failure, secrets)));
        }
        if candidate.level != Some(Level::Restricted) && proof.not_restricted.is_empty() {
            remarks.push("`restricted` is out of reach by what the chart asks for, or the policy exempts".into());
        }
        for (at, failure) in &proof.not_read_only {
            remarks.push(format!("a read-only root is out of reach{}: {}", who(*at), in_words(failure, secrets)));
        }
        for (at, reason) in &proof.refuted {
            let port = subject.members[*at].guess.as_ref().map_or(0, |guess| guess.port);
            remarks.push(format!("the guessed probe of port {port} is refuted{}: {reason}", who(*at)));
        }
        if let Some((at, line)) = proof.caution() {
            remarks.push(format!("it serves, but unlike the control it logs{} “{}”", who(at), secrets.show(line)));
        }
        if subject.has_claim && subject.members.iter().any(|member| member.is_on_trial) {
            remarks.push(
                "its claim was replaced by scratch space, which anybody may write; the real volume may need `fsGroup`, or \
                 another owner for its files"
                    .into(),
            );
        }

        let mut attempts = vec!["as rendered: serves".to_owned()];
        let mut guesses = Guesses::NoneMade;
        for (at, member) in subject.members.iter().enumerate() {
            let Some(guess) = &member.guess else { continue };
            guesses = if proof.refuted.is_empty() { Guesses::AllProven } else { Guesses::SomeRefuted };
            let result = if proof.settings.refuted.contains(&at) { "fails" } else { "passes" };
            attempts.push(format!("guessed probe of port {}: {result}", guess.port));
        }
        for (settings, observation) in &proof.attempts {
            attempts.push(format!("{}: {}", settings.describe(subject), observation.in_brief()));
        }
        Ok(Self {
            level: candidate.level,
            settings: proof.settings.describe(subject),
            guesses,
            remarks,
            attempts,
            rule: rule_text(&candidate.rule),
        })
    }
}

/// The policy to layer last.
pub fn policy(subjects: &[Subject], verdicts: &[Verdict], left_out: &[(Resource, String)]) -> String {
    let mut text = comment(0, "", "What `caulk try` saw work. Layer it last, over the policy that it was tried with.");
    text += &comment(0, "", LIMITS);
    let mut rules = Vec::new();
    let mut others = Vec::new();
    for (subject, verdict) in subjects.iter().zip(verdicts) {
        if let Verdict::Proven(proposal) = verdict {
            let mut rule = comment(4, "", &format!("Tried for {}:", subject.resource));
            rule.extend(proposal.attempts.iter().map(|attempt| comment(4, "- ", attempt)));
            rule.extend(proposal.remarks.iter().map(|remark| comment(4, "", &format!("Note: {remark}."))));
            rules.push(rule + &proposal.rule);
        }
        others.extend(verdict.why_unproven(&subject.resource));
    }
    others.extend(left_out.iter().map(|(resource, reason)| format!("{resource} is left out: {reason}")));
    if !others.is_empty() {
        text += "#\n# Nothing is proposed for these:\n";
        text.extend(others.iter().map(|line| comment(0, "- ", line)));
    }
    text + &policy_opening() + if rules.is_empty() { "  rules: []\n" } else { "  rules:\n" } + &rules.join("\n")
}

fn comment(column: usize, bullet: &str, text: &str) -> String {
    let lead = format!("{:column$}# ", "");
    let (first, later) = (format!("{lead}{bullet}"), format!("{lead}{:1$}", "", bullet.len()));
    let options = textwrap::Options::new(80).initial_indent(&first).subsequent_indent(&later).break_words(false);
    textwrap::fill(&words::printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

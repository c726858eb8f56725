//! What `caulk try` says before it starts pods, and the table that it ends in.

use std::fmt::Write;
use std::io;
use std::io::IsTerminal;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use caulk_k8s::Resource;
use caulk_k8s::pod_security::Level;
use caulk_trial::proposal::{Guesses, LIMITS, Verdict};
use caulk_trial::{MOST_AT_ONCE, Subject, TestCluster, Turn};
use caulk_yaml::words;
use caulk_yaml::words::printable;

use crate::cli::console;

const BOLD: Style = Style::new().bold();

/// `text` after `lead`, with later lines indented by `hang`. Only a terminal's lines are broken, `margin` short of its width.
pub fn hanging(lead: &str, hang: usize, text: &str, margin: usize) -> String {
    let width = if io::stderr().is_terminal() { console::width().saturating_sub(margin) } else { usize::MAX };
    let indent = " ".repeat(hang);
    let options = textwrap::Options::new(width).initial_indent(lead).subsequent_indent(&indent).break_words(false);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

fn paragraph(text: &str) -> String {
    hanging("", 0, text, 0) + "\n"
}

fn item(text: &str) -> String {
    hanging("  ", 4, &printable(text), 0) + "\n"
}

pub fn plan(cluster: &TestCluster, subjects: &[Subject], left_out: &[(Resource, String)], leftovers: usize) -> String {
    let [context, server, namespace] =
        [&cluster.kubectl.context, &cluster.server, &cluster.kubectl.namespace].map(|text| printable(text));
    let mut text = format!("Cluster    {BOLD}{context}{BOLD:#} ({server})\nNamespace  {BOLD}{namespace}{BOLD:#}\n\n");
    if !left_out.is_empty() {
        text += "Left out:\n";
        text.extend(left_out.iter().map(|(resource, reason)| item(&format!("{resource}: {reason}"))));
        text += "\n";
    }
    if leftovers > 0 {
        text += &paragraph(&format!("It will delete {} from an earlier run.\n", words::count(leftovers, "trial pod")));
    }
    if subjects.is_empty() {
        return text + "There is nothing to try.\n";
    }
    _ = writeln!(text, "It will start pods for these, at most {} at a time:", subjects.len().min(MOST_AT_ONCE));
    text.extend(subjects.iter().map(|subject| item(&subject.resource.to_string())));
    let warning = "They run the real programs with the workloads' credentials, so this is for a test cluster. Nothing that \
                   exists is changed, and the pods are deleted at the end.";
    text + "\n" + &paragraph(warning)
}

/// Only what makes the run fail.
pub fn failures(subjects: &[Subject], verdicts: &[Verdict]) -> String {
    let lines = subjects.iter().zip(verdicts).filter_map(|(subject, verdict)| verdict.why_unproven(&subject.resource));
    lines.map(|line| paragraph(&printable(&line))).collect()
}

pub fn table(subjects: &[Subject], verdicts: &[Verdict], elapsed: Duration) -> String {
    const WIDEST_NAME: usize = 32;
    if subjects.is_empty() {
        return String::new();
    }
    let names: Vec<_> = subjects.iter().map(|subject| printable(&subject.resource.to_string())).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let row = |name: &str, result: &str, probe: &str, settings: &str| {
        // A long name gets a line of its own, since names in one release differ most at their end.
        let (above, name) =
            if name.chars().count() > width { (format!("{name}\n"), "") } else { (String::new(), name) };
        let lead = format!("{name:width$}  {result:12}  {probe:7}  ");
        above + hanging(&lead, lead.chars().count(), settings, 0).trim_end() + "\n"
    };
    let yellow = AnsiColor::Yellow.on_default();
    let mut text = format!("\n{BOLD}{}{BOLD:#}", row("WORKLOAD", "RESULT", "PROBE", "SETTINGS"));
    let (mut proven, mut restricted) = (0, 0);
    for (name, verdict) in names.iter().zip(verdicts) {
        let (line, remarks) = match verdict {
            Verdict::Proven(proposal) => {
                proven += 1;
                restricted += usize::from(proposal.level == Some(Level::Restricted));
                let level = proposal.level.map_or("privileged", Level::name);
                let probe = match proposal.guesses {
                    Guesses::NoneMade => "-",
                    Guesses::AllProven => "proven",
                    Guesses::SomeRefuted => "refuted",
                };
                (row(name, level, probe, &proposal.settings), proposal.remarks.as_slice())
            }
            Verdict::Inconclusive(reason) => (row(name, "inconclusive", "-", "-"), std::slice::from_ref(reason)),
            Verdict::NotTried(reason) => (row(name, "not tried", "-", "-"), std::slice::from_ref(reason)),
        };
        text += &line;
        for remark in remarks {
            _ = write!(text, "{yellow}{}{yellow:#}", item(remark));
        }
    }
    let (workloads, seconds) = (words::count(subjects.len(), "workload"), words::count(elapsed.as_secs(), "second"));
    let total = format!("Found settings for {proven} of {workloads} in {seconds}, `restricted` for {restricted}.");
    text + "\n" + &paragraph(&total) + &if proven > 0 { paragraph(LIMITS) } else { String::new() }
}

/// For a pod that has ended.
pub fn line(turn: &Turn<'_>, subjects: &[Subject]) -> String {
    const WIDEST_NAME: usize = 28;
    let width =
        subjects.iter().map(|subject| subject.resource.name.chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let (mark, colour) = if turn.is_good { ('✓', AnsiColor::Green) } else { ('✗', AnsiColor::Red) };
    let lead = format!("{:width$}  ", words::printable(&turn.subject.resource.name));
    let text = hanging(&lead, width + 2, &words::printable(&format!("{}: {}", turn.pod, turn.result)), 2);
    let style = colour.on_default();
    format!("{style}{mark}{style:#} {}\n", text.replace('\n', "\n  "))
}

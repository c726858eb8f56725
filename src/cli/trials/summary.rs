//! What `caulk try` and `caulk harden` say before they start, and the table that they end in.

use std::fmt::Write;
use std::io;
use std::io::IsTerminal;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use caulk_k8s::Resource;
use caulk_k8s::pod_security::Level;
use caulk_trial::proposal::{LIMITS, Verdict};
#[cfg(feature = "registry")]
use caulk_trial::rehearsal::{Hardened, Job, Plan};
use caulk_trial::{MOST_AT_ONCE, Namespace, Subject, TestCluster, Turn};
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

fn heading(cluster: &TestCluster, label: &str, namespace: &str) -> String {
    let [context, server, namespace] = [&cluster.context, &cluster.api.server, namespace].map(printable);
    format!("Cluster    {BOLD}{context}{BOLD:#} ({server})\n{label:10} {BOLD}{namespace}{BOLD:#}\n\n")
}

pub fn trial_plan(
    namespace: &Namespace<'_>,
    subjects: &[Subject],
    left_out: &[(Resource, String)],
    leftovers: usize,
) -> String {
    let mut text = heading(namespace.cluster, "Namespace", &namespace.name);
    if !left_out.is_empty() {
        text += "Left out:\n";
        text.extend(left_out.iter().map(|(resource, reason)| item(&format!("{resource}: {reason}"))));
        text += "\n";
    }
    if leftovers > 0 {
        text +=
            &paragraph(&format!("It will delete the trial pods and claims of an earlier run, {leftovers} in all.\n"));
    }
    if subjects.is_empty() {
        return text + "There is nothing to try.\n";
    }
    _ = writeln!(text, "It will start pods for these, at most {} at a time:", subjects.len().min(MOST_AT_ONCE));
    for subject in subjects {
        let claims = words::count(subject.disks.len() * 2, "claim");
        text += &item(&if subject.has_disks() {
            format!("{}, on {claims} of its own", subject.resource)
        } else {
            subject.resource.to_string()
        });
    }
    let warning = "They run the real programs with the workloads' credentials, Jobs and hooks too, so this is for a test \
                   cluster. No object that exists is changed, and the pods and claims are deleted at the end.";
    text + "\n" + &paragraph(warning)
}

#[cfg(feature = "registry")]
pub fn rehearsal_plan(cluster: &TestCluster, job: &Job, plan: &Plan) -> String {
    let mut text = heading(cluster, "Namespaces", &format!("{}1, -2 and so on", plan.prefix));
    let steps = if job.terms.has_new_volumes { "install it afresh" } else { "upgrade it, and install it afresh" };
    text += &paragraph(&format!(
        "It will create those, install the chart there as it is, start trial pods beside it, {steps}."
    ));
    for (lead, names) in [
        ("Outside them, it will create:", &plan.outsiders),
        ("It will clear away what killed runs have left in:", &plan.abandoned),
    ] {
        if !names.is_empty() {
            _ = writeln!(text, "\n{lead}");
            text.extend(names.iter().map(|name| item(&job.secrets.show(name))));
        }
    }
    let warning = "The real programs run with the values that you pass, so this is for a test cluster. Nothing that exists is \
                   changed, and all that is created is deleted at the end.";
    text + "\n" + &paragraph(warning) + "\n"
}

/// Only what makes the run fail.
pub fn failures(subjects: &[Subject], verdicts: &[Verdict]) -> String {
    let failed = subjects.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_failure());
    let lines = failed.filter_map(|(subject, verdict)| verdict.why_unproven(&subject.resource));
    lines.map(|line| paragraph(&printable(&line))).collect()
}

struct Row<'a> {
    workload: &'a Resource,
    result: &'a str,
    settings: &'a str,
    probes: &'a str,
    remarks: &'a [String],
}

fn remarks(remarks: &[String]) -> String {
    let yellow = AnsiColor::Yellow.on_default();
    remarks.iter().map(|remark| format!("{yellow}{}{yellow:#}", item(remark))).collect()
}

fn table(rows: &[Row<'_>]) -> String {
    const WIDEST_NAME: usize = 32;
    let names: Vec<_> = rows.iter().map(|row| printable(&row.workload.to_string())).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).clamp("WORKLOAD".len(), WIDEST_NAME);
    let line = |name: &str, result: &str, settings: &str| {
        // A long name gets a line of its own, since names in one release differ most at their end.
        let (above, name) =
            if name.chars().count() > width { (format!("{name}\n"), "") } else { (String::new(), name) };
        let lead = format!("{name:width$}  {result:12}  ");
        above + hanging(&lead, lead.chars().count(), settings, 0).trim_end() + "\n"
    };
    let mut text = format!("\n{BOLD}{}{BOLD:#}", line("WORKLOAD", "RESULT", "SETTINGS"));
    for (name, row) in names.iter().zip(rows) {
        let probes = if row.probes.is_empty() { String::new() } else { format!("; probed by {}", row.probes) };
        text +=
            &line(name, row.result, &format!("{}{probes}", if row.settings.is_empty() { "-" } else { row.settings }));
        text += &remarks(row.remarks);
    }
    text + "\n"
}

fn level_name(level: Option<Level>) -> &'static str {
    level.map_or("privileged", Level::name)
}

pub fn trial_results(subjects: &[Subject], verdicts: &[Verdict], elapsed: Duration) -> String {
    if subjects.is_empty() {
        return String::new();
    }
    let rows = subjects.iter().zip(verdicts).map(|(subject, verdict)| {
        let workload = &subject.resource;
        let without =
            |result, reason| Row { workload, result, settings: "", probes: "", remarks: std::slice::from_ref(reason) };
        match verdict {
            Verdict::Proven(it) => Row {
                workload,
                result: level_name(it.level),
                settings: &it.settings,
                probes: &it.probes,
                remarks: &it.remarks,
            },
            Verdict::Inconclusive(reason) => without("inconclusive", reason),
            Verdict::Unrepeatable(reason) => without("left out", reason),
            Verdict::NotTried(reason) => without("not tried", reason),
        }
    });
    let proposals: Vec<_> = verdicts.iter().filter_map(Verdict::proposal).collect();
    let (proven, restricted) =
        (proposals.len(), proposals.iter().filter(|it| it.level == Some(Level::Restricted)).count());
    let (workloads, seconds) = (words::count(subjects.len(), "workload"), words::count(elapsed.as_secs(), "second"));
    let total = format!("Found settings for {proven} of {workloads} in {seconds}, `restricted` for {restricted}.");
    table(&Vec::from_iter(rows)) + &paragraph(&total) + &if proven > 0 { paragraph(LIMITS) } else { String::new() }
}

#[cfg(feature = "registry")]
pub fn rehearsal_results(hardened: &Hardened, job: &Job, path: &str, elapsed: Duration) -> String {
    let rows = hardened.rows.iter().map(|it| Row {
        workload: &it.workload,
        result: level_name(it.level),
        settings: &it.settings,
        probes: &it.probes,
        remarks: &it.remarks,
    });
    let upgrade = if job.terms.has_new_volumes { "" } else { "an upgrade on old data, and " };
    let (seconds, level) = (words::count(elapsed.as_secs(), "second"), level_name(hardened.level));
    let mut text = table(&Vec::from_iter(rows));
    if !hardened.remarks.is_empty() {
        text += &(remarks(&hardened.remarks) + "\n");
    }
    text += &paragraph(&format!(
        "Wrote {path} after {seconds}. The release came through {upgrade}a fresh install under `{level}`, each with a restart. \
         A rehearsal can't show later code paths, such as a backup or a rare request, nor what is in your real data."
    ));
    if job.helm.lacks_plugin() {
        text += &paragraph(
            "Helm 4 needs caulk's plugin, once: caulk helm-plugin ~/caulk-plugin && helm plugin install ~/caulk-plugin",
        );
    }
    text + "\nCommit it with the lock, and install with:\n"
}

/// For a pod or a step that has ended. `width` is that of the column of names.
pub fn line(turn: &Turn<'_>, width: usize) -> String {
    let (mark, colour) = if turn.is_good { ('✓', AnsiColor::Green) } else { ('✗', AnsiColor::Red) };
    let lead = format!("{:width$}  ", words::printable(turn.name));
    let text = hanging(&lead, width + 2, &words::printable(&format!("{}: {}", turn.what, turn.result)), 2);
    let style = colour.on_default();
    format!("{style}{mark}{style:#} {}\n", text.replace('\n', "\n  "))
}

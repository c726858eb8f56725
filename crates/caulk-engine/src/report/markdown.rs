//! A report as Markdown, for an auditor or a pull request. The tables are GitHub's.

use std::fmt;
use std::fmt::{Display, Write};

use caulk_k8s::Resource;
use caulk_yaml::{Location, words};

use super::{Exemption, Finding, Means, Report, Severity, WorkloadSummary};

const NONE: &str = "–";

pub struct Evidence<'a> {
    pub report: &'a Report,
    /// caulk's own sentence on the result.
    pub verdict: &'a str,
}

impl Display for Evidence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        writeln!(f, "# caulk check\n\n**{}**\n", self.verdict)?;
        write!(f, "Judged by caulk {}", env!("CARGO_PKG_VERSION"))?;
        if let Some(digest) = &report.policy {
            write!(f, ", with the policy {}", code(digest))?;
        }
        writeln!(f, ".")?;

        let headings = ["Workload", "Pod Security", "Probes", "Budget", "Images"];
        table(f, "Workloads", headings, report.workloads.iter().map(workload_row))?;
        if report.workloads.iter().any(|workload| workload.before != Some(workload.after)) {
            writeln!(f, "\nAn arrow leads from the level in the input to the one that the policy would give.")?;
        }
        let headings = ["Object", "How", "Exempt from", "Reason", "Expires", "Where"];
        table(f, "Exemptions", headings, report.exemptions.iter().map(exemption_row))?;

        let (routine, mut findings): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.is_routine);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        table(f, "Findings", ["Severity", "Object", "Finding", "What to do"], findings.into_iter().map(finding_row))?;
        match routine.len() {
            0 => Ok(()),
            count => writeln!(f, "\nLeft out: {} with nothing to decide.", words::count(count, "note")),
        }
    }
}

fn table<const N: usize>(
    out: &mut impl Write,
    title: &str,
    headings: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> fmt::Result {
    writeln!(out, "\n## {title}\n")?;
    if rows.len() == 0 {
        return writeln!(out, "None.");
    }
    writeln!(out, "| {} |\n|{}", headings.join(" | "), "---|".repeat(N))?;
    rows.into_iter().try_for_each(|cells| writeln!(out, "| {} |", cells.join(" | ")))
}

fn workload_row(workload: &WorkloadSummary) -> [String; 5] {
    let pod = workload.template.as_ref().map(|path| format!(", {}", code(&path.to_string()))).unwrap_or_default();
    let level = match workload.before {
        Some(before) if before == workload.after => before.into(),
        before => format!("{} → {}", before.unwrap_or("absent"), workload.after),
    };
    let or_none = |text: String| if text.is_empty() { NONE.into() } else { text };
    [
        name(&workload.resource) + &pod,
        level,
        or_none(workload.probes.join(", ")),
        workload.budget.as_deref().map_or(NONE.into(), code),
        or_none(words::list(workload.images.iter().map(|image| code(image)), usize::MAX)),
    ]
}

fn exemption_row(exemption: &Exemption) -> [String; 6] {
    [
        exemption.resource.as_ref().map_or(NONE.into(), name),
        if exemption.means == Means::Off { "switched off" } else { exemption.means.name() }.into(),
        text(&exemption.extent()),
        exemption.reason.as_deref().map_or("*none given*".into(), text),
        exemption.expires.map_or(NONE.into(), |day| day.to_string()),
        exemption.location.as_ref().map_or(NONE.into(), place),
    ]
}

fn finding_row(finding: &Finding) -> [String; 4] {
    let severity = match finding.severity {
        Severity::Error => "**error**",
        other => other.noun(),
    };
    let at = finding.location.as_ref().map(|at| format!(", at {}", place(at))).unwrap_or_default();
    [
        severity.into(),
        finding.subject.as_ref().map_or(NONE.into(), |subject| name(&subject.resource)),
        format!("{}: {}{at}", code(finding.id.name()), message(&finding.message)),
        message(&finding.help),
    ]
}

fn name(resource: &Resource) -> String {
    let namespace = resource.namespace.as_ref().map(|name| format!(" in {}", code(name))).unwrap_or_default();
    code(&resource.to_string()) + &namespace
}

fn place(location: &Location) -> String {
    code(&location.to_string())
}

/// A message has its own code spans. A user's backtick may shift them, and then only moves text in or out of one.
fn message(message: &str) -> String {
    let parts = message.split('`').enumerate();
    match message.matches('`').count() % 2 {
        0 if !message.contains("``") => {
            parts.map(|(at, part)| if at % 2 == 0 { escaped(part) } else { code(part) }).collect()
        }
        _ => escaped(message),
    }
}

fn text(text: &str) -> String {
    escaped(&words::in_one_line(text))
}

/// Nothing in the result is markup, and no word of it becomes a link, a mention or an emoji.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for word in words::printable(text).split_inclusive(' ') {
        // GitHub makes links of these after it has read the escapes, but never inside code.
        let bare = word.trim_end_matches([' ', ':', ',', '.', ';']);
        if bare.contains(['@', '#', ':']) && !bare.contains('`') || bare.contains("www.") && !bare.contains('`') {
            safe += &code(bare);
            safe += &word[bare.len()..];
            continue;
        }
        for c in word.chars() {
            if c.is_ascii_punctuation() && !",.;:'\"/-=?%".contains(c) {
                safe.push('\\');
            }
            safe.push(c);
        }
    }
    safe
}

/// A code span. In a table, a `|` would end the cell even there.
fn code(text: &str) -> String {
    let text = words::printable(text);
    if text.trim().is_empty() {
        return text;
    }
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace('|', "\\|"))
}

//! The table that ends a diff: one row for each workload.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;

use anstyle::{AnsiColor, Style};
use caulk_engine::checks::upgrade;
use caulk_engine::checks::upgrade::EffectOnPods;
use caulk_engine::host::Run;
use caulk_engine::report::terminal::Page;
use caulk_engine::report::{Id, Report, Severity};
use caulk_engine::surroundings::{Budget, Surroundings, budget_of_each};
use caulk_k8s::{PROBES, Workload, pod_security};
use caulk_yaml::words;
use foldhash::HashMap;
use tabwriter::TabWriter;

const HEADINGS: [&str; 4] = ["WORKLOAD", "POD SECURITY", "PROBES", "BUDGET"];
const GAP: usize = 2;

const HEADING: Style = Style::new().bold();
const OPEN: Style = AnsiColor::Yellow.on_default();
const ASIDE: Style = Style::new().dimmed();

type TableRow = Vec<String>;

pub fn render(run: &Run<'_>, page: Page) -> String {
    let workloads = run.release.workloads();
    let surroundings = Surroundings::new(&run.release);
    let preview = Preview::of(&workloads, &surroundings);
    let changed = run.release.objects.iter().filter(|object| object.is_changed()).count();
    let summary = format!(
        "{} would change, in a release of {}.\n{}",
        words::count(changed, "object"),
        words::count(workloads.len(), "workload"),
        preview.as_ref().map(|preview| preview.summary(&run.report)).unwrap_or_default()
    );
    if workloads.is_empty() {
        return summary;
    }

    let table = fitted(rows(&workloads, &surroundings, preview.as_ref(), run), page);
    let mut lines = table.lines();
    let mut out = format!("\n{HEADING}{}{HEADING:#}\n", lines.next().unwrap_or_default());
    let open = open_findings(run);
    for (place, (workload, line)) in workloads.iter().zip(lines).enumerate() {
        _ = writeln!(out, "{line}");
        let mut remark = |style: Style, text: &str| {
            page.wrap(text, GAP, GAP).lines().for_each(|part| _ = writeln!(out, "  {style}{part}{style:#}"));
        };
        if let Some(reason) = preview.as_ref().and_then(|preview| preview.reason(place)) {
            remark(Style::new(), &reason);
        }
        if let Some(ids) = open.get(&workload.id) {
            remark(OPEN, &format!("needs a person: {}", words::list(ids, usize::MAX)));
        }
    }
    out + &format!("{ASIDE}Probes: L liveness, R readiness, S startup; + added.{ASIDE:#}\n{summary}")
}

/// The headings, and then a row for each workload.
fn rows(
    workloads: &[Workload<'_>],
    surroundings: &Surroundings<'_>,
    preview: Option<&Preview>,
    run: &Run<'_>,
) -> Vec<TableRow> {
    let budgets = budget_of_each(&surroundings.coverages(), |_| true);
    let mut rows = vec![HEADINGS.into_iter().chain(preview.map(|_| "UPGRADE")).map(String::from).collect()];
    for (place, after) in workloads.iter().enumerate() {
        let before = run.release.original_of(after);
        let mut row = vec![
            words::printable(&after.resource().to_string()).replace('\t', " "),
            levels(before.as_ref(), after, run),
            probes(before.as_ref(), after),
            budget(budgets.get(&after.id), run).into(),
        ];
        row.extend(preview.map(|preview| preview.word(place).into()));
        rows.push(row);
    }
    rows
}

/// By workload, the ids of its warnings and errors.
fn open_findings(run: &Run<'_>) -> HashMap<usize, BTreeSet<&'static str>> {
    let mut open: HashMap<usize, BTreeSet<&str>> = HashMap::default();
    for finding in run.report.findings.iter().filter(|finding| finding.severity > Severity::Info) {
        if let Some(subject) = &finding.subject {
            open.entry(subject.owner).or_default().insert(finding.id.name());
        }
    }
    open
}

/// The rows in columns, with the first cut down as far as the page needs.
fn fitted(mut rows: Vec<TableRow>, page: Page) -> String {
    let table = aligned(&rows);
    let widest = table.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    let excess = page.width.map_or(0, |width| widest.saturating_sub(width));
    if excess == 0 {
        return table;
    }
    let longest_name = rows.iter().map(|row| row[0].chars().count()).max().unwrap_or(0);
    let room = longest_name.saturating_sub(excess).max(HEADINGS[0].len());
    for row in &mut rows {
        row[0] = shortened(&row[0], room);
    }
    aligned(&rows)
}

fn aligned(rows: &[TableRow]) -> String {
    let mut writer = TabWriter::new(Vec::new()).padding(GAP);
    // Writing to memory doesn't fail.
    for row in rows {
        _ = writeln!(writer, "{}", row.join("\t"));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn budget(budget: Option<&Budget<'_>>, run: &Run<'_>) -> &'static str {
    match budget.map(|budget| budget.id) {
        None => "-",
        Some(None) => "existing",
        Some(Some(id)) if run.release.objects[id].original.is_null() => "added",
        Some(Some(_)) => "has one",
    }
}

/// Names in one release differ most at their end, so the middle goes.
fn shortened(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.into();
    }
    let head = width * 2 / 5;
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - (width - head - 1))).collect()
}

fn levels(before: Option<&Workload<'_>>, after: &Workload<'_>, run: &Run<'_>) -> String {
    let level = |workload| pod_security::level_name(workload, run.release.cluster.version());
    match (before.map(level), level(after)) {
        (Some(before), after) if before != after => format!("{before} → {after}"),
        (_, after) => after.into(),
    }
}

fn probes(before: Option<&Workload<'_>>, after: &Workload<'_>) -> String {
    let count = |workload: &Workload<'_>, probe: &str| {
        workload.containers().filter(|container| container.value[probe].is_set()).count()
    };
    let mut marks = Vec::new();
    for (probe, letter) in PROBES.into_iter().zip(["L", "R", "S"]) {
        let (count_before, count_after) = (before.map_or(0, |before| count(before, probe)), count(after, probe));
        if count_after > count_before {
            marks.push(format!("+{letter}"));
        } else if count_after > 0 {
            marks.push(letter.to_owned());
        }
    }
    if marks.is_empty() { "-".into() } else { marks.join(" ") }
}

/// In the order of the workloads.
pub struct Preview(Vec<EffectOnPods>);

impl Preview {
    /// `None` unless `--existing` shows the cluster's workloads.
    pub fn of(workloads: &[Workload<'_>], surroundings: &Surroundings<'_>) -> Option<Self> {
        if !surroundings.release.sees_live_workloads() {
            return None;
        }
        Some(Self(workloads.iter().map(|workload| upgrade::effect_on(workload, surroundings)).collect()))
    }

    pub fn word(&self, place: usize) -> &'static str {
        match self.0[place] {
            EffectOnPods::New => "new",
            EffectOnPods::Hook => "hook",
            EffectOnPods::Unchanged | EffectOnPods::Waits { .. } => "no restart",
            EffectOnPods::Refused => "refused",
            EffectOnPods::Restarts(_) => "restarts",
            EffectOnPods::Unknown(_) => "may restart",
        }
    }

    pub fn reason(&self, place: usize) -> Option<String> {
        match &self.0[place] {
            EffectOnPods::Restarts(changes) => Some(format!("the upgrade {changes}")),
            EffectOnPods::Waits { changes, reason } => Some(format!("the upgrade {changes}; {reason}")),
            EffectOnPods::Unknown(changes) => Some(format!("the upgrade {changes}; its controller decides when")),
            EffectOnPods::New | EffectOnPods::Hook | EffectOnPods::Unchanged | EffectOnPods::Refused => None,
        }
    }

    pub fn summary(&self, report: &Report) -> String {
        let restarts = self.0.iter().filter(|effect| matches!(effect, EffectOnPods::Restarts(_))).count();
        let unknown = self.0.iter().filter(|effect| matches!(effect, EffectOnPods::Unknown(_))).count();
        let refusals = report.findings.iter().filter(|finding| finding.id == Id::ImmutableChange).count();
        let mut text = format!("The upgrade restarts {}", words::count(restarts, "workload"));
        if unknown > 0 {
            text += &format!(", and may restart {unknown} more");
        }
        if refusals > 0 {
            text += &format!(". The API server will refuse {}", words::count(refusals, "object"));
        }
        text + ".\n"
    }
}

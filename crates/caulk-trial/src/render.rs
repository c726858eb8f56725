//! The render and the user's policy, and what the real pipeline makes of them with one more rule laid last.

use std::path::Path;

use caulk_engine::error::Error;
use caulk_engine::host::{Input, Run};
use caulk_engine::policy::{API_VERSION, KIND, Policy};
use caulk_engine::report::{Finding, Id, Listing, Report, Severity};
use caulk_k8s::PROBES;
use caulk_yaml::{NULL, Source, Value};

#[derive(Clone, Copy)]
pub struct Render<'a> {
    pub input: &'a Input,
    pub policy: &'a Policy,
}

impl Render<'_> {
    /// The rule goes through the very text that is printed, so what was tried is what the user gets.
    pub fn with_rule<T>(self, rule: &Value, read: impl FnOnce(&Run<'_>) -> T) -> Result<T, Error> {
        let mut policy = self.policy.clone();
        let text = format!("{}  rules:\n{}", policy_opening(), textwrap::indent(&rule_text(rule), "  "));
        policy.add_source(&Source::new("the rule on trial", text), Path::new(""))?;
        Ok(read(&self.input.filter(&policy, Listing::Findings)))
    }
}

/// Whether it says that a pod lacks something that a search may yet find: a level, a probe or a read-only root.
pub fn is_a_shortfall(finding: &Finding) -> bool {
    let is_sought = |control: &str| PROBES.contains(&control) || control == "readOnlyRootFilesystem";
    finding.id == Id::PodSecurityViolation
        || finding.id == Id::RequirementUnmet && is_sought(&finding.violation(&NULL).requirement.control)
}

/// The errors of the user's policy that no trial can mend.
pub fn lasting_errors(run: &Run<'_>) -> Option<Report> {
    let is_for_a_trial =
        |it: &Finding| is_a_shortfall(it) || [Id::ImageUserUnknown, Id::VolumeOwnership].contains(&it.id);
    let mut errors = Report::default();
    let lasting = run.report.findings.iter().filter(|it| it.severity == Severity::Error && !is_for_a_trial(it));
    lasting.for_each(|finding| errors.add(finding.clone()));
    Some(errors).filter(|errors| !errors.findings.is_empty())
}

pub fn policy_opening() -> String {
    format!("apiVersion: {API_VERSION}\nkind: {KIND}\nmetadata:\n  name: proven\nspec:\n")
}

/// As an item of `rules`.
pub fn rule_text(rule: &Value) -> String {
    let mut text = String::new();
    write_item(&mut text, rule, 0);
    text
}

fn write_item(text: &mut String, item: &Value, column: usize) {
    let start = text.len() + column;
    write_entries(text, item, column + 2);
    text.replace_range(start..=start, "-");
}

/// Each value stays on its line if it fits there, which keeps a rule short enough to review.
fn write_entries(text: &mut String, map: &Value, column: usize) {
    /// Once it is indented, it has 80 columns.
    const WIDTH: usize = 76;
    for (key, value) in map.entries() {
        let lead = format!("{:column$}{}:", "", caulk_yaml::inline(&key.clone().into()));
        let line = format!("{lead} {}\n", caulk_yaml::inline(value));
        let can_break = value.has_children() && value.items().iter().all(|item| !item.entries().is_empty());
        if line.len() <= WIDTH + 1 || !can_break {
            *text += &line;
            continue;
        }
        *text += &(lead + "\n");
        write_entries(text, value, column + 2);
        for item in value.items() {
            let line = format!("{:column$}  - {}\n", "", caulk_yaml::inline(item));
            if line.len() <= WIDTH + 1 { *text += &line } else { write_item(text, item, column + 2) }
        }
    }
}

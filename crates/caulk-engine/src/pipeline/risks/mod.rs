//! Tells what a change to a workload puts at risk. It compares the pod before and after, so that it doesn't matter
//! which key or patch made the change.

mod pulling;
mod rollout;
mod storage;
mod unproven;

use caulk_k8s::{Container, Workload};
use caulk_yaml::Path;
use foldhash::HashMap;
pub use storage::report_lost_objects;

use crate::report::{Finding, Report};
use crate::rules::Plan;
use crate::surroundings::Surroundings;

/// One pod template, as the chart has it and as the patches and rules leave it.
struct Edit<'a> {
    before: &'a Workload<'a>,
    after: &'a Workload<'a>,
    /// With the workload as the patches leave it.
    plan: &'a Plan<'a>,
    surroundings: &'a Surroundings<'a>,
    /// Each container that it ends up with, after the chart's of that name.
    containers: Vec<(Option<Container<'a>>, Container<'a>)>,
}

/// Each with the field that it is about.
type Risks = Vec<(Path, Finding)>;

pub fn report(
    before: &Workload<'_>,
    plan: &Plan<'_>,
    after: &Workload<'_>,
    surroundings: &Surroundings<'_>,
    report: &mut Report,
) {
    if before.value == after.value || after.borrows_template() || before.template().is_null() {
        return;
    }
    let edit = Edit { before, after, plan, surroundings, containers: paired(before, after) };
    let mut risks = Risks::new();
    for find in [unproven::find, storage::find, rollout::find, pulling::find] {
        find(&edit, &mut risks);
    }
    report.findings.extend(risks.into_iter().map(|(path, finding)| finding.about(after.id, &after.value, path)));
}

fn paired<'a>(before: &'a Workload<'_>, after: &'a Workload<'_>) -> Vec<(Option<Container<'a>>, Container<'a>)> {
    if before.containers().map(Container::name).eq(after.containers().map(Container::name)) {
        return before.containers().map(Some).zip(after.containers()).collect();
    }
    let by_name: HashMap<_, _> = before.containers().map(|container| (container.name(), container)).collect();
    after.containers().map(|container| (by_name.get(container.name()).copied(), container)).collect()
}

//! Fills in the report's `workloads`.

use caulk_k8s::{PROBES, Workload, pod_security};
use caulk_yaml::Text;
use foldhash::HashSet;

use crate::release::Release;
use crate::report::WorkloadSummary;
use crate::surroundings::{Surroundings, budget_of_each};

pub fn of_workloads(release: &Release<'_>) -> Vec<WorkloadSummary> {
    let surroundings = Surroundings::new(release);
    let budgets = budget_of_each(&surroundings.coverages(), |_| true);
    let level = |workload: &Workload<'_>| pod_security::level_name(workload, release.cluster.version());
    let summary = |workload: Workload<'_>| WorkloadSummary {
        resource: workload.resource(),
        template: (!workload.kind.has_one_template()).then(|| workload.template_path.clone().into_owned()),
        before: release.original_of(&workload).as_ref().map(level),
        after: level(&workload),
        probes: probes(&workload),
        budget: budgets.get(&workload.id).map(|budget| budget.name().into()),
        images: images(&workload),
    };
    release.workloads().into_iter().map(summary).collect()
}

fn probes(workload: &Workload<'_>) -> Vec<&'static str> {
    let is_there = |field: &&str| workload.containers().any(|container| container.value[*field].is_set());
    PROBES.into_iter().filter(is_there).map(|field| field.trim_end_matches("Probe")).collect()
}

fn images(workload: &Workload<'_>) -> Vec<Text> {
    let mut seen = HashSet::default();
    let all = workload.containers().filter_map(|container| container.value["image"].as_text());
    all.filter(|image| seen.insert(*image)).cloned().collect()
}

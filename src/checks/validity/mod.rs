//! What the API server of Kubernetes 1.34 refuses in a workload, or in the pods made from it.
//!
//! Each subject has a file, with a table of [`constraint::Constraint`]s and a function for each rule that spans fields. Fields that
//! 1.34 drops behind a feature gate aren't judged. This runs on every changed workload, so paths and messages are only
//! built for a fault.

mod affinity;
mod constraint;
mod container;
mod controllers;
mod cron;
mod env;
mod inspector;
mod jobs;
mod lookup;
mod metadata;
mod mounts;
mod network;
mod os;
mod place;
mod pod;
mod probes;
mod profiles;
mod resources;
mod security;
mod selectors;
mod tables;
#[cfg(test)]
mod tests;
mod volumes;

use foldhash::HashSet;

use crate::k8s::Workload;
pub use inspector::Fault;
use inspector::Inspector;

/// The faults of `after` that `before` didn't have.
pub fn new_faults(before: &Workload<'_>, after: &Workload<'_>) -> Vec<Fault> {
    let mut found = faults(after);
    if !found.is_empty() {
        let old: HashSet<String> = faults(before).into_iter().map(|fault| fault.message).collect();
        found.retain(|fault| !old.contains(&fault.message));
    }
    found
}

fn faults(workload: &Workload<'_>) -> Vec<Fault> {
    let mut inspector = Inspector::new(workload);
    inspector.apply(inspector.metadata, metadata::POD);
    inspector.apply(inspector.pod, pod::SPEC);
    inspector.apply(inspector.object, controllers::rules(workload));
    selectors::selects_own_pods(&mut inspector);
    inspector.found
}

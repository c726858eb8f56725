//! What the API server of Kubernetes 1.34 refuses in a workload, in the pods made from it, and in common other objects.
//!
//! Each subject has a file, with a table of [`constraint::Constraint`]s and a function for each rule that spans fields. Fields that
//! 1.34 drops behind a feature gate aren't judged. This runs on every changed workload, so paths and messages are only
//! built for a fault.

mod affinity;
mod constraint;
mod controllers;
mod cron;
mod env;
mod inspector;
mod jobs;
mod metadata;
mod mounts;
mod network;
mod objects;
mod os;
mod place;
mod pod;
mod probes;
mod profiles;
mod resources;
mod security;
mod selectors;
mod services;
mod tables;
#[cfg(test)]
mod tests;
mod volumes;

use std::borrow::Cow;

use caulk_yaml::Value;
pub use inspector::Fault;
use inspector::Inspector;

use crate::{Workload, WorkloadKind};

/// The faults of `after` that `before` didn't have.
pub fn new_faults(before: &Workload<'_>, after: &Workload<'_>) -> Vec<Fault> {
    Fault::only_new(faults(after), || faults(before))
}

/// The same for an object that runs no pods.
pub fn new_faults_of_object(before: &Value, after: &Value) -> Vec<Fault> {
    let kind = WorkloadKind::without_pods();
    let faults = |object: &Value| {
        let template_path = Cow::Borrowed(&kind.templates[0]);
        let subject = Workload { id: 0, value: object.clone(), kind: &kind, template_path, namespace: None };
        let mut inspector = Inspector::new(&subject);
        inspector.apply(inspector.object, objects::ANY);
        inspector.apply(inspector.object, objects::rules(object));
        inspector.found
    };
    Fault::only_new(faults(after), || faults(before))
}

fn faults(workload: &Workload<'_>) -> Vec<Fault> {
    let mut inspector = Inspector::new(workload);
    inspector.apply(inspector.metadata, metadata::POD);
    inspector.apply(inspector.pod, pod::SPEC);
    inspector.apply(inspector.object, controllers::rules(workload));
    selectors::selects_own_pods(&mut inspector);
    inspector.found
}

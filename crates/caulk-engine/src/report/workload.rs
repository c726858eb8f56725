//! One workload in brief: what an auditor asks of each.

use caulk_k8s::Resource;
use caulk_yaml::{Path, Text};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct WorkloadSummary {
    pub resource: Resource,
    /// Which pod this is, where an object holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Path>,
    /// The strictest Pod Security level that it meets in the input. None if the policy adds it.
    pub before: Option<&'static str>,
    pub after: &'static str,
    /// The kinds of probe that any of its containers ends up with.
    pub probes: Vec<&'static str>,
    /// The name of the budget that covers its pods.
    pub budget: Option<Text>,
    pub images: Vec<Text>,
}

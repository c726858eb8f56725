//! The words in which a diff tells what the upgrade does to each workload.

use caulk_engine::checks::upgrade::{self, EffectOnPods};
use caulk_engine::report::{Id, Report};
use caulk_engine::surroundings::Surroundings;
use caulk_k8s::Workload;
use caulk_yaml::words;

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

//! Objects that are installed with the rest, but that the host keeps from caulk. They are judged, and never mended.

use caulk_yaml::Value;

use super::matching;
use crate::policy::Policy;
use crate::release::{Object, Release};
use crate::rules::Plan;

/// The objects that are out of sight, with their ids.
pub struct Withheld(Vec<(usize, Object)>);

impl Withheld {
    /// Leaves the release as the host would hand it over.
    pub fn take(release: &mut Release<'_>) -> Self {
        let mut taken = Vec::new();
        for (id, object) in release.objects.iter_mut().enumerate().filter(|(_, object)| object.is_withheld) {
            taken.push((id, std::mem::replace(object, Object::of_input(Value::Null))));
        }
        Self(taken)
    }

    /// Puts them back as they came, and adds their workloads to `plans`.
    pub fn give_back<'p>(self, policy: &'p Policy, release: &mut Release<'p>, plans: &mut Vec<Plan<'p>>) {
        if self.0.is_empty() {
            return;
        }
        for (id, object) in self.0 {
            release.objects[id] = object;
            for workload in release.workloads_in(id, &release.objects[id].value) {
                plans.push(matching::plan(policy, release, workload));
            }
        }
        plans.sort_by_key(|plan| plan.workload.id);
    }
}

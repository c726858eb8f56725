//! The stages that change the objects of the input, in their order.

use caulk_yaml::Value;

use super::{extra_objects, matching, mending, objects, patching, references, verifying};
use crate::policy::Policy;
use crate::release::Release;
use crate::report::Report;
use crate::rules::Plan;

/// Returns each object as it was before any patch, and each workload with the rules that applied to it.
pub fn patches_and_rules<'p>(
    policy: &'p Policy,
    release: &mut Release<'p>,
    report: &mut Report,
) -> (Vec<Value>, Vec<Plan<'p>>) {
    if release.situation.is_whole_release {
        extra_objects::add(policy, release, report);
    }
    let unpatched: Vec<_> = release.objects.iter().map(|object| object.value.clone()).collect();
    if !policy.patches.is_empty() {
        patching::apply(policy, release, report);
        verifying::report_lost_pods(release, &unpatched, report);
        if release.situation.is_whole_release {
            references::follow_renames(release, &unpatched, report);
        }
    }
    let mut plans = matching::plans(policy, release);
    objects::edit_given(policy, release, &mut plans, report);
    objects::remove_orphans(release, report);
    let plans = mending::apply_rules(policy, release, plans, &unpatched, report);
    (unpatched, plans)
}

//! Keeps the references between objects whole: follows what a patch renames, and reports what else will be missed.

mod addresses;
mod broken;
mod hooks;
mod renames;
mod state;

use caulk_yaml::Value;
pub use renames::follow_renames;

use crate::release::Release;
use crate::report::Report;
use crate::rules::Plan;

/// `unpatched` holds each object as it was before any patch or rule.
pub fn report_broken(release: &Release<'_>, unpatched: &[Value], plans: &[Plan<'_>], report: &mut Report) {
    broken::report(release, unpatched, report);
    if !release.objects.iter().all(|object| object.value["metadata"] == object.original["metadata"]) {
        addresses::report(release, unpatched, report);
    }
    hooks::report(release, plans, report);
}

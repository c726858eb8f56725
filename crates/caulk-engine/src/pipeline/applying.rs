//! The stages that change the objects of the input, in their order.

use caulk_yaml::{Value, words};
use indexmap::IndexSet;

use super::{extra_objects, matching, mending, objects, patching, references, verifying};
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id, Report, Severity};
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

pub const HOW_TO_BET: &str = "choose one. To find out, pipe the manifests into `caulk lock`, and add `lock: caulk.lock` under \
                    the policy's `spec`. To bet that they work, write `podSecurity: {assumeNonRoot: true}`. To add only \
                    what is safe for any image, write `podSecurity: {assumeNonRoot: false}`";
const MOST_NAMED: usize = 50;

/// Replaces the error at each container's image with one for the run.
pub fn sum_up(release: &Release<'_>, report: &mut Report) {
    let is_one = |finding: &mut Finding| finding.id == Id::ImageUserUnknown && finding.severity == Severity::Error;
    let errors: Vec<_> = report.findings.extract_if(.., is_one).collect();
    let Some(first) = errors.first() else { return };
    let mut images = IndexSet::new();
    for subject in errors.iter().filter_map(|error| error.subject.as_deref()) {
        let object = &release.objects[subject.object].value;
        let view = release.kinds.of(object).map(|kind| kind.view_of(object)).unwrap_or_default();
        images.insert(match view.at(&subject.path).as_text() {
            Some(image) => image.to_string(),
            None => format!("that of {}", subject.resource),
        });
    }
    let message = format!(
        "`restricted` takes away root and capabilities, which may stop {} that caulk knows nothing about: {}",
        words::count(images.len(), "image"),
        words::list(&images, MOST_NAMED)
    );
    report.add(Finding::error(Id::ImageUserUnknown, message).help(HOW_TO_BET).located(first.location.clone()));
}

//! The order of the stages. It knows nothing of text, or of who called.

mod extra_objects;
mod judging;
mod matching;
mod mending;
mod patching;
mod verifying;

use crate::policy::Policy;
use crate::release::Release;
use crate::report::Report;
use crate::rules::Occasion;
use crate::value::Value;

pub struct Outcome<'p> {
    pub release: Release<'p>,
    pub report: Report,
}

/// Mends a release, and judges the result. `report` holds what reading it brought up.
pub fn filter(policy: &Policy, input: Vec<Value>, mut report: Report) -> Outcome<'_> {
    let mut release = Release::new(input, &policy.cluster, &policy.kinds);
    let plans = mend(policy, &mut release, Occasion::Render, &mut report);
    judging::judge(policy, &release, &plans, Occasion::Render, &mut report);
    finish(policy, release, report)
}

/// Judges a release as it stands, and reports as gaps what [`filter`] would change.
pub fn check(policy: &Policy, input: Vec<Value>, mut report: Report) -> Outcome<'_> {
    let given = Release::new(input, &policy.cluster, &policy.kinds);
    let mut release = given.clone();
    mend(policy, &mut release, Occasion::Render, &mut report);
    report.findings.retain(|finding| !finding.id.is_about_a_change());
    judging::judge(policy, &given, &matching::plans(policy, &given, Occasion::Render), Occasion::Render, &mut report);
    judging::report_gaps(&release, &mut report);
    finish(policy, release, report)
}

/// Mends one object at admission, and leaves judging it to [`validate`].
#[cfg(feature = "serve")]
pub fn mutate(policy: &Policy, object: Value, occasion: Occasion) -> Outcome<'_> {
    let (mut release, mut report) = (Release::new([object], &policy.cluster, &policy.kinds), Report::default());
    mend(policy, &mut release, occasion, &mut report);
    finish(policy, release, report)
}

/// Judges one object at admission.
#[cfg(feature = "serve")]
pub fn validate(policy: &Policy, object: Value, occasion: Occasion) -> Outcome<'_> {
    let (release, mut report) = (Release::new([object], &policy.cluster, &policy.kinds), Report::default());
    judging::judge(policy, &release, &matching::plans(policy, &release, occasion), occasion, &mut report);
    finish(policy, release, report)
}

fn mend<'p>(
    policy: &'p Policy,
    release: &mut Release<'p>,
    occasion: Occasion,
    report: &mut Report,
) -> Vec<crate::rules::Plan<'p>> {
    let is_whole_release = occasion == Occasion::Render;
    if is_whole_release {
        extra_objects::add(policy, release, report);
    }
    let given = release.workloads();
    patching::apply(policy, release, occasion, report);
    let plans = mending::apply_rules(policy, release, occasion, report);
    if is_whole_release {
        matching::report_unmatched(policy, release, &plans, report);
        mending::generate(policy, release, &plans, report);
    }
    verifying::verify(policy, &given, &plans, occasion, report);
    // On a second run, a patch and a rule may undo and redo the same thing.
    report.changes.retain(|change| release.objects[change.object].is_changed());
    plans
}

fn finish<'p>(policy: &Policy, release: Release<'p>, mut report: Report) -> Outcome<'p> {
    matching::drop_ignored(policy, &release, &mut report);
    Outcome { release, report }
}

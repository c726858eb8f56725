//! The order of the stages. It knows nothing of text, or of who called.

mod applying;
mod exemptions;
mod extra_objects;
mod floor;
mod grounding;
mod images;
mod judging;
mod mark;
mod matching;
mod mending;
mod objects;
mod patching;
mod references;
mod risks;
mod unhandled;
mod unmatched;
mod verifying;
mod waivers;

pub use applying::HOW_TO_BET;
use caulk_k8s::bookkeeping;
use caulk_yaml::Value;
pub use images::{Use as ImageUse, in_use as images_in_use};
use k8s_openapi::jiff::civil::Date;

use crate::policy::Policy;
use crate::release::{Object, Release};
use crate::report::{About, Finding, Id, Report, Severity};
use crate::rules::{AllGrounds, Plan};

pub struct Outcome<'p> {
    pub release: Release<'p>,
    pub report: Report,
}

/// Mends a release, and judges the result. `report` holds what reading it brought up.
pub fn filter<'p>(policy: &'p Policy, release: Release<'p>, report: Report) -> Outcome<'p> {
    filter_noting(policy, release, report, None)
}

/// `grounds` gets what the result rests on.
pub fn filter_noting<'p>(
    policy: &'p Policy,
    mut release: Release<'p>,
    mut report: Report,
    grounds: Option<&mut AllGrounds>,
) -> Outcome<'p> {
    let plans = change(policy, &mut release, &mut report);
    if let Some(grounds) = grounds {
        grounding::gather(policy, &release, &plans, grounds);
    }
    judging::judge(policy, &release, &plans, &mut report);
    judging::explain_unmet(&mut report);
    waivers::report_stale(policy, &release, &plans, &mut report);
    waivers::tell_of_used(&release, &mut report);
    drop(plans);
    finish(policy, release, report)
}

/// Mends a release, and leaves judging it to [`judge`].
pub fn mend<'p>(policy: &'p Policy, mut release: Release<'p>, mut report: Report) -> Outcome<'p> {
    change(policy, &mut release, &mut report);
    finish(policy, release, report)
}

/// Judges a release as it stands.
pub fn judge<'p>(policy: &'p Policy, release: Release<'p>, mut report: Report) -> Outcome<'p> {
    let plans = matching::plans(policy, &release);
    floor::hold_settings(policy, &release, &plans, &mut report);
    judging::judge(policy, &release, &plans, &mut report);
    finish(policy, release, report)
}

/// Judges a release as it stands, and reports as gaps what [`filter`] would change.
pub fn check<'p>(policy: &'p Policy, given: Release<'p>, today: Date, mut report: Report) -> Outcome<'p> {
    let mut release = given.clone();
    change(policy, &mut release, &mut report);
    let (plans, mut judged) = (matching::plans(policy, &given), Report::default());
    // What the policy adds is judged once it is there.
    judging::judge(policy, &given, &plans, &mut judged);
    let told = judged.findings.len();
    judged.findings.extend(report.findings.iter().filter(|it| Id::LEFT_OUT.contains(&it.id)).cloned());
    judging::explain_unmet(&mut judged);
    judged.findings.truncate(told);

    exemptions::drop_ignored(policy, &release, &mut report);
    report.findings.retain(|finding| finding.id.about() == About::Input || finding.severity == Severity::Error);
    report.changes.retain(|change| !mark::only_replaces_a_mark(change));
    if !given.has_input() {
        report.add(Finding::warning(Id::EmptyInput, "the input holds no object"));
    }

    judging::report_gaps(&release, &report.changes, &mut judged);
    report.absorb(judged);
    waivers::report_stale(policy, &given, &plans, &mut report);
    waivers::report_expired(policy, &plans, today, &mut report);
    drop(plans);
    finish(policy, release, report)
}

/// Goes as far as it takes to know every image. What is left to say of the pods is for [`filter`] to say.
pub fn gather_images<'p>(policy: &'p Policy, mut release: Release<'p>, mut report: Report) -> Outcome<'p> {
    applying::patches_and_rules(policy, &mut release, &mut report);
    report.findings.retain(|finding| {
        matches!(finding.id, Id::PatchFailed | Id::ContainerUnmatched) && finding.severity == Severity::Error
    });
    Outcome { release, report }
}

fn change<'p>(policy: &'p Policy, release: &mut Release<'p>, report: &mut Report) -> Vec<Plan<'p>> {
    let withheld = Withheld::take(release);
    let given = (!policy.floors.is_empty()).then(|| release.clone());
    let (unpatched, mut plans) = applying::patches_and_rules(policy, release, report);
    applying::sum_up(release, report);
    exemptions::list(policy, release, &plans, report);
    if policy.images.is_active() {
        images::rewrite(release, report);
        release.refresh(plans.iter_mut().map(|plan| &mut plan.workload));
    }
    verifying::judge_changes(policy, release, &unpatched, &plans, report);
    if release.situation.is_whole_release {
        mending::generate(policy, release, &plans, report);
        objects::edit_generated(policy, release, report);
        unmatched::report(policy, release, &plans, report);
        references::report_broken(release, &unpatched, &plans, report);
    }
    if !release.situation.is_live {
        risks::report_lost_objects(release, &unpatched, report);
    }
    if let Some(given) = given {
        floor::hold(policy, &given, release, &plans, report);
    }
    mark::apply(policy, release, report);
    withheld.give_back(policy, release, &mut plans);
    keep_bookkeeping(release, report);
    // On a second run, a patch and a rule may undo and redo the same thing.
    report.changes.retain(|change| release.objects[change.object].is_changed());
    plans
}

/// Gives each object back its host's annotations, whichever stage took them.
fn keep_bookkeeping(release: &mut Release<'_>, report: &mut Report) {
    for object in &mut release.objects {
        bookkeeping::restore(&mut object.value, &object.original);
    }
    report.changes.retain(|change| change.before.is_null() || !bookkeeping::is_at(&change.path));
}

fn finish<'p>(policy: &Policy, release: Release<'p>, mut report: Report) -> Outcome<'p> {
    report.findings.extend(policy.findings.iter().cloned());
    exemptions::drop_ignored(policy, &release, &mut report);
    if report.lists_changes() {
        report.merge_exemptions();
        report.workloads = judging::of_workloads(&release);
        report.policy = Some(policy.digest());
    }
    point_into_operators_fields(&release, &mut report);
    Outcome { release, report }
}

/// Keys see an operator's resource as a pod template, and users don't.
fn point_into_operators_fields(release: &Release<'_>, report: &mut Report) {
    for subject in report.all_findings_mut().filter_map(|finding| finding.subject.as_mut()) {
        let object = &release.objects[subject.object];
        if let Some(layout) = release.kinds.of(object.value.or(&object.original)).and_then(|kind| kind.layout) {
            subject.path = layout.real_path(&subject.path);
        }
    }
}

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

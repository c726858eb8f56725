//! Holds each changed object against what it was: what was valid must stay valid.

use caulk_k8s::validity::Fault;
use caulk_k8s::{Class, Workload, decode, immutable, resource, validity};
use caulk_yaml::{Path, Value};
use k8s_openapi::api::core::v1::PodSpec;

use crate::checks::upgrade;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id, Report, Severity};
use crate::rules::Plan;
use crate::surroundings::Surroundings;

pub fn report_refusals(faults: Vec<Fault>, workload: &Workload<'_>, report: &mut Report) {
    for fault in faults {
        report.add(refusal(fault, workload.id, &workload.value));
    }
}

fn refusal(fault: Fault, id: usize, object: &Value) -> Finding {
    let error = Finding::error(Id::InvalidResult, format!("the policy would make it invalid: {}", fault.message));
    error.about(id, object, fault.paths.into_iter().next().unwrap_or_default()).of_violation(fault.violation)
}

/// On an update, the API server itself drops the fields that a Service's new type has no use for.
fn judge_other_objects(release: &Release<'_>, unpatched: &[Value], report: &mut Report) {
    let is_changed = |&(id, object): &(usize, &Value)| *object != unpatched[id] && release.kinds.of(object).is_none();
    if !release.situation.is_update {
        report.gather(release.present().filter(is_changed).collect(), |(id, object), report| {
            let faults = validity::new_faults_of_object(&unpatched[id], object);
            report.findings.extend(faults.into_iter().map(|fault| refusal(fault, id, object)));
        });
    }
}

pub fn judge_changes(
    policy: &Policy,
    release: &Release<'_>,
    unpatched: &[Value],
    plans: &[Plan<'_>],
    report: &mut Report,
) {
    let may_matter = |after: &&Workload<'_>| !policy.patches.is_empty() || after.kind.class == Class::Batch;
    let knows_live_jobs = release.sees_live_workloads();
    report.gather(plans.iter().map(|plan| &plan.workload).filter(may_matter).collect(), |after, report| {
        let before = after.in_object(&unpatched[after.id]);
        judge_change(policy, &before, after, report);
        if !knows_live_jobs && !release.situation.is_live {
            report.findings.extend(job_note(&before, after));
        }
    });
    judge_other_objects(release, unpatched, report);
    if release.existing.is_some() {
        upgrade::judge(&Surroundings::new(release), report);
    }
}

fn job_note(before: &Workload<'_>, after: &Workload<'_>) -> Option<Finding> {
    let is_immutable = immutable::fields(&after.value).any(|field| field == *after.template_path);
    if !is_immutable || before.template() == after.template() || resource::is_hook(&after.value) {
        return None;
    }
    let message = "its pod template is changed, so an upgrade fails while the old Job exists";
    Some(Finding::note(Id::JobImmutable, message).about(after.id, &after.value, Path::clone(&after.template_path)))
}

fn judge_change(policy: &Policy, before: &Workload<'_>, after: &Workload<'_>, report: &mut Report) {
    if before.template() == after.template() || after.borrows_template() {
        return;
    }
    // Fragments are checked as the policy is read. A patch can only be checked by what it does.
    if !policy.patches.is_empty()
        && let Err(invalid) = decode::check::<PodSpec>(after.spec())
        && decode::check::<PodSpec>(before.spec()).is_ok()
    {
        // It may be a field that is newer than caulk.
        let severity = if invalid.is_unknown_key() { Severity::Warning } else { Severity::Error };
        let path = after.spec_path(&[]).join(&invalid.path);
        let message = format!("after the patches, `{path}` is wrong: {}", invalid.message);
        report.add(Finding::new(severity, Id::InvalidResult, message).help(invalid.help).about(
            after.id,
            &after.value,
            path,
        ));
    }
}

/// A workload without a pod spec is no longer one to the later stages, so none of them would miss it.
pub fn report_lost_pods(release: &Release<'_>, unpatched: &[Value], report: &mut Report) {
    for (id, object) in release.present().filter(|(id, object)| **object != unpatched[*id]) {
        let has_no_pods = release.workloads_in(id, object).next().is_none();
        // A Rollout may give up its template for that of a Deployment.
        let needs_pods = release.kinds.of(object).is_some() && object["spec"]["workloadRef"].is_null();
        if let Some(earlier) = release.workloads_in(id, &unpatched[id]).next().filter(|_| needs_pods && has_no_pods) {
            let path = earlier.spec_path(&[]);
            let message = format!("the policy would make it invalid: the patches leave no pod in `{path}`");
            report.add(Finding::error(Id::InvalidResult, message).about(id, object, path));
        }
    }
}

//! Applies the rules to every workload, and then adds what they generate.

use caulk_k8s::Workload;
use caulk_yaml::parallel::Load;
use caulk_yaml::{Path, Pool, Value, words};

use super::{matching, risks, verifying};
use crate::checks::conflicts;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::rules;
use crate::rules::{Destination, Fills, Generated, Mended, Plan, Rule};
use crate::surroundings::Surroundings;

/// A default that was left out can fit once a later key has had its turn. Each pass lets one more such key through.
const MOST_PASSES: usize = 6;

/// Returns the plans, with their workloads as they end up.
///
/// `unpatched` holds each object as it was before any patch, which is what must stay valid.
pub fn apply_rules<'p>(
    policy: &'p Policy,
    release: &mut Release<'p>,
    plans: Vec<Plan<'p>>,
    unpatched: &[Value],
    report: &mut Report,
) -> Vec<Plan<'p>> {
    let surroundings = Surroundings::new(release);
    let load = Load::Objects(plans.len());
    let mut plans = report.gather_with(
        plans,
        || Pool::for_load(load),
        |pool, mut plan, report| {
            let given = plan.workload.in_object(&unpatched[plan.workload.id]);
            let mended = mend(&plan, &given, &surroundings, report);
            // A floor's run is read for its steps alone.
            if report.lists_steps() {
                return Plan { workload: mended, ..plan };
            }
            risks::report(&given, &plan, &mended, &surroundings, report);
            plan.workload = mended;
            plan.workload.value = pool.share(&plan.workload.value, &given.value);
            report_cancelled_exemptions(&plan, report);
            let now = &plan.workload;
            if given.value["metadata"] != now.value["metadata"]
                || given.template()["metadata"] != now.template()["metadata"]
            {
                report_second_run(policy, &plan, &surroundings, report);
            }
            plan
        },
    );
    // It borrows the release until it is dropped.
    drop(surroundings);
    for Plan { workload, .. } in &plans {
        workload.write_into(&mut release.objects[workload.id].value);
    }
    release.refresh(plans.iter_mut().map(|plan| &mut plan.workload));
    plans
}

/// Nearly every workload can take all its defaults, so they are first filled unchecked, and the result checked once.
fn mend<'p>(
    plan: &Plan<'p>,
    given: &Workload<'_>,
    surroundings: &Surroundings<'_>,
    report: &mut Report,
) -> Workload<'p> {
    let mut attempt = report.blank();
    let Mended { before_fills, workload } = plan.mend(Fills::Unchecked, surroundings, &mut attempt);
    if conflicts::refusals(given, &workload, surroundings).is_empty()
        && conflicts::contradictions(&before_fills, &workload, surroundings).is_empty()
    {
        report.absorb(attempt);
        return workload;
    }
    let workload = mend_with_checks(plan, surroundings, report);
    verifying::report_refusals(conflicts::refusals(given, &workload, surroundings), &workload, report);
    workload
}

/// Leaves out each default that conflicts with the rest, and goes on until a second run would change nothing.
fn mend_with_checks<'p>(plan: &Plan<'p>, surroundings: &Surroundings<'_>, report: &mut Report) -> Workload<'p> {
    let mut plan = plan.clone();
    let mut told = report.blank();
    for number in 1..=MOST_PASSES {
        let mut pass = report.blank();
        let workload = plan.mend(Fills::Checked, surroundings, &mut pass).workload;
        let is_settled = workload.value == plan.workload.value;
        // Only the last pass knows what stays left out.
        told.findings.retain(|finding| finding.id != Id::DefaultSkipped);
        if is_settled && number > 1 {
            told.findings.extend(pass.findings.into_iter().filter(|finding| finding.id == Id::DefaultSkipped));
        } else {
            told.absorb(pass);
        }
        if is_settled {
            break;
        }
        plan.workload = workload;
    }
    told.drop_repeated_findings();
    report.absorb(told);
    plan.workload
}

fn report_cancelled_exemptions(plan: &Plan<'_>, report: &mut Report) {
    for cancelled in plan.cancelled_exemptions() {
        let message = format!(
            "{} has no target, so its `{}` cancels the exemption in {}",
            cancelled.by.label, cancelled.key, cancelled.exemption.label
        );
        let warning = Finding::warning(Id::ExemptionCancelled, message).located(cancelled.exemption.location.clone());
        report.add(warning.about(plan.workload.id, &plan.workload.value, Path::default()));
    }
}

/// A rule that changes the label that it selects by is absent from a second run, which may then undo its work.
fn report_second_run(policy: &Policy, first: &Plan<'_>, surroundings: &Surroundings<'_>, report: &mut Report) {
    if !first.settings.rules.iter().any(|rule| rule.scope.selects_by_labels()) {
        return;
    }
    let workload = &first.workload;
    let second = matching::plan(policy, surroundings.release, workload.clone());
    let absent: Vec<&&Rule> =
        first.settings.rules.iter().filter(|rule| !second.settings.rules.contains(rule)).collect();
    if !absent.is_empty() && mend(&second, workload, surroundings, &mut Report::default()).value != workload.value {
        let names = words::list(absent.iter().map(|rule| &rule.scope.label), 3);
        let message =
            format!("with its new labels it no longer matches {names}, so a second run would change it again");
        report.add(Finding::warning(Id::SecondRunDiffers, message).about(
            workload.id,
            &workload.value,
            Path::default(),
        ));
    }
}

pub fn generate(policy: &Policy, release: &mut Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let generated = rules::generate(plans, &policy.rules, &Surroundings::new(release), report);
    release.objects.reserve_exact(generated.len());
    for Generated { destination, value, cause, owner } in generated {
        let (id, before) = match destination {
            Destination::New(origin) => (release.add(value, origin), Value::Null),
            Destination::Existing(id) => (id, std::mem::replace(&mut release.objects[id].value, value)),
        };
        release.objects[id].is_computed = true;
        release.objects[id].owner = owner;
        report.record(id, &before, &release.objects[id].value, || cause);
    }
}

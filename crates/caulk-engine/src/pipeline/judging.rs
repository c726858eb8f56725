//! Runs the checks on a release and sums up its workloads. It changes nothing.

use caulk_k8s::{Class, PROBES, Workload, pod_security, resource};
use caulk_yaml::Text;
use foldhash::{HashMap, HashSet};

use super::unmatched::Need;
use super::{images, unhandled, unmatched};
use crate::checks::budgets;
use crate::policy::Policy;
use crate::release::{Origin, Release};
use crate::report;
use crate::report::{Change, Finding, Id, Report, Severity, WorkloadSummary};
use crate::rules::Plan;
use crate::surroundings::{Surroundings, budget_of_each};

pub fn judge(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let surroundings = Surroundings::new(release);
    report.gather(plans.iter().collect(), |plan, report| {
        plan.judge(&surroundings, report);
        // Refusing an old ReplicaSet would keep its Deployment from scaling it down.
        let has_own_pods = plan.workload.kind.class == Class::Pod || release.is_top_level(&plan.workload);
        if has_own_pods && !plan.workload.borrows_template() {
            policy.quotas.iter().for_each(|quota| quota.judge_pod(&plan.workload, report));
        }
    });
    images::judge(&policy.images, release, report);
    if !release.situation.is_whole_release {
        return;
    }
    judge_totals(policy, &surroundings, report);
    judge_budgets(policy, &surroundings, report);
    if !policy.rules.is_empty() || !policy.quotas.is_empty() {
        unhandled::report(policy, release, plans, report);
    }
}

fn judge_totals(policy: &Policy, surroundings: &Surroundings<'_>, report: &mut Report) {
    if policy.quotas.is_empty() || surroundings.workloads().is_empty() {
        return;
    }
    for quota in &policy.quotas {
        if !surroundings.workloads().iter().any(|workload| quota.selects(workload)) {
            let message = format!("{} selects no pods", quota.label());
            report.add(unmatched::finding(Need::Optional, Id::TargetUnmatched, message, []));
        } else if quota.has_total() {
            quota.judge_totals(surroundings, report);
        }
    }
}

/// What is wrong with a budget of the chart is only a note, if the policy neither causes it nor speaks of budgets.
fn judge_budgets(policy: &Policy, surroundings: &Surroundings<'_>, report: &mut Report) {
    let release = surroundings.release;
    let mut findings = budgets::judge(surroundings);
    let adds_a_budget = policy.extra_objects.iter().any(|extra| resource::kind(&extra.value) == resource::BUDGET);
    if !findings.is_empty() && !adds_a_budget && !policy.rules.iter().any(|rule| rule.keys.bear_on_budgets()) {
        let input = release.objects.iter().map(|object| object.original.clone());
        let rendered = Release { existing: release.existing, ..policy.release(input, release.situation) };
        let as_rendered = budgets::judge(&Surroundings::new(&rendered));
        let old: HashSet<_> = as_rendered.iter().map(|finding| (finding.id, finding.object())).collect();
        for finding in &mut findings {
            let is_ours = finding.object().is_some_and(|id| resource::is_generated(&release.objects[id].value));
            if !is_ours && old.contains(&(finding.id, finding.object())) {
                finding.severity = Severity::Info;
            }
        }
    }
    report.findings.extend(findings);
}

/// Where a key had tried to add what is unmet, that finding says why it couldn't.
pub fn explain_unmet(report: &mut Report) {
    let is_open = |finding: &Finding| finding.id == Id::RequirementUnmet && finding.has_own_help;
    if !report.findings.iter().any(is_open) {
        return;
    }
    let mut reasons: HashMap<_, Vec<_>> = HashMap::default();
    for finding in report.findings.iter().filter(|finding| Id::LEFT_OUT.contains(&finding.id)) {
        let Some(subject) = &finding.subject else { continue };
        reasons.entry(subject.object).or_default().push((subject.path.clone(), finding.message.clone()));
    }
    for finding in report.findings.iter_mut().filter(|finding| is_open(finding)) {
        let Some(subject) = &finding.subject else { continue };
        let mut own = reasons.get(&subject.object).into_iter().flatten();
        if let Some((_, why)) = own.find(|(path, _)| subject.path.starts_with(path) || path.starts_with(&subject.path))
        {
            finding.message = format!("{}; {why}", finding.message).into();
            (finding.help, finding.has_own_help) = (finding.id.remedy().into(), false);
        }
    }
}

/// One finding for each object and key that has changes.
pub fn report_gaps(release: &Release<'_>, changes: &[Change], report: &mut Report) {
    let gap = |changes: &[Change]| {
        let first = changes.first()?;
        let object = &release.objects[first.object];
        let (id, message) = match object.origin {
            Origin::Before(owner) | Origin::After(owner) if resource::is_generated(&object.value) => {
                (owner, format!("it lacks a {}", first.resource.kind))
            }
            _ if object.original.is_null() => (first.object, "it is missing".into()),
            _ if object.value.is_null() => (first.object, "the policy would remove it".into()),
            _ => (first.object, format!("{} would change {}", first.cause.origin(), report::fields(changes.iter()))),
        };
        let subject = &release.objects[id];
        Some(Finding::warning(Id::Gap, message).about(id, subject.original.or(&subject.value), first.path.clone()))
    };
    let of_one_key = changes.chunk_by(|a, b| (a.object, a.cause.id) == (b.object, b.cause.id));
    report.findings.extend(of_one_key.filter_map(gap));
}

pub fn of_workloads(release: &Release<'_>) -> Vec<WorkloadSummary> {
    let surroundings = Surroundings::new(release);
    let budgets = budget_of_each(&surroundings.coverages(), |_| true);
    let level = |workload: &Workload<'_>| pod_security::level_name(workload, release.cluster.version());
    let summary = |workload: Workload<'_>| WorkloadSummary {
        resource: workload.resource(),
        template: (!workload.kind.has_one_template()).then(|| workload.template_path.clone().into_owned()),
        before: release.original_of(&workload).as_ref().map(level),
        after: level(&workload),
        probes: probes(&workload),
        budget: budgets.get(&workload.id).map(|budget| budget.name().into()),
        images: images(&workload),
    };
    release.workloads().into_iter().map(summary).collect()
}

fn probes(workload: &Workload<'_>) -> Vec<&'static str> {
    let is_there = |field: &&str| workload.containers().any(|container| container.value[*field].is_set());
    PROBES.into_iter().filter(is_there).map(|field| field.trim_end_matches("Probe")).collect()
}

fn images(workload: &Workload<'_>) -> Vec<Text> {
    let mut seen = HashSet::default();
    let all = workload.containers().filter_map(|container| container.value["image"].as_text());
    all.filter(|image| seen.insert(*image)).cloned().collect()
}

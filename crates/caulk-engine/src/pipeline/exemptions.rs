//! Lists each `skip`, `false` and `ignore` that takes effect. Waivers are listed where a pod is judged.

use std::sync::Arc;

use caulk_k8s::hidden_pods;
use caulk_yaml::Value;

use super::matching;
use super::matching::Resolver;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Means, Report, Severity};
use crate::rules;
use crate::rules::{Effect, Plan, Reach, Relaxation, Scope, Settings};

/// One object, or one pod of it, with the rules that match.
struct Matched<'p, 'a> {
    pub id: usize,
    pub object: &'a Value,
    pub settings: Arc<Settings<'p>>,
    pub containers: Vec<&'a str>,
    is_workload: bool,
}

impl Matched<'_, '_> {
    /// Whether `key` has anything to say of the object, if only that its pods are out of reach.
    pub fn concerns(&self, reach: Reach) -> bool {
        self.is_workload || reach == Reach::AnyObject || hidden_pods::find(self.object).is_some()
    }
}

fn matched<'p: 'a, 'a>(
    policy: &'p Policy,
    release: &'a Release<'_>,
    plans: &'a [Plan<'p>],
) -> impl Iterator<Item = Matched<'p, 'a>> {
    let workloads = plans.iter().map(|plan| Matched {
        id: plan.workload.id,
        object: &plan.workload.value,
        settings: plan.settings.clone(),
        containers: plan.container_names(),
        is_workload: true,
    });
    let is_other = |(id, _): &(usize, &Value)| plans.binary_search_by_key(id, |plan| plan.workload.id).is_err();
    let mut resolver = Resolver::default();
    workloads.chain(release.present().filter(is_other).map(move |(id, object)| {
        let settings = resolver.settings(matching::rules_for(policy, release, id, object), release);
        Matched { id, object, settings, containers: Vec::new(), is_workload: false }
    }))
}

pub fn list(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    // It takes one rule to ask and another to exempt, or one that skips.
    if !report.lists_changes() || policy.rules.len() < 2 && policy.rules.iter().all(|rule| rule.scope.skip.is_none()) {
        return;
    }
    for matched in matched(policy, release, plans) {
        for resolved in matched.settings.keys() {
            let key = resolved.name().name;
            for (by, how) in resolved.relaxations(&matched.containers) {
                let mut written = matched.settings.rules.iter().flat_map(|rule| rule.keys.asking());
                if !written.any(|written| written.name == key && matched.concerns(written.declaration.reach)) {
                    continue;
                }
                let (means, place, what) = match how {
                    Relaxation::Skip => (Means::Skip, "skip", key.into()),
                    Relaxation::Off => (Means::Off, key, key.into()),
                    Relaxation::Lowered(field) => (Means::Lowered, key, format!("{key}.{field}").into()),
                };
                report.exempt(by.exemption(means, Some((matched.id, matched.object)), what).at(by.place_of(place)));
            }
        }
    }
}

pub fn drop_ignored(policy: &Policy, release: &Release<'_>, report: &mut Report) {
    if policy.keys().all(|key| key.declaration.effect != Effect::Reports) {
        return;
    }
    for finding in std::mem::take(&mut report.findings) {
        match ignoring(&finding, policy, release) {
            None => report.add(finding),
            Some(by) if report.lists_changes() => {
                let object =
                    finding.object().map(|id| (id, release.objects[id].value.or(&release.objects[id].original)));
                report.exempt(by.exemption(Means::Ignore, object, finding.id.name().into()).at(by.place_of("ignore")));
            }
            Some(_) => {}
        }
    }
}

fn ignoring<'p>(finding: &Finding, policy: &'p Policy, release: &'p Release<'_>) -> Option<&'p Scope> {
    if finding.severity == Severity::Error || finding.awaits_a_choice || !finding.id.can_be_ignored() {
        return None;
    }
    let Some(subject) = &finding.subject else {
        return rules::ignoring(policy.rules.iter().filter(|rule| rule.scope.target.is_none()), finding.id);
    };
    for id in [subject.owner, subject.object] {
        let object = &release.objects[id];
        for state in [&object.original, &object.value].into_iter().filter(|state| state.is_set()) {
            let by = rules::ignoring(policy.rules_matching(release.matchable(id, state)).into_iter(), finding.id);
            if by.is_some() {
                return by;
            }
        }
    }
    None
}

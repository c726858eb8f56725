//! Which rules apply to which objects.
//!
//! A label that one rule sets counts, for every other rule, as if the chart had it.

use caulk_k8s::Workload;
use caulk_yaml::{Path, Value};

use crate::policy::Policy;
use crate::release::Release;
use crate::report::Report;
use crate::rules;
use crate::rules::{Plan, Rule, Waivers};
use crate::targeting::{Matchable, Pods};

pub fn plans<'p>(policy: &'p Policy, release: &Release<'p>) -> Vec<Plan<'p>> {
    Report::default().gather(release.workloads(), |workload, _| plan(policy, release, workload))
}

pub fn plan<'p>(policy: &'p Policy, release: &Release<'_>, workload: Workload<'p>) -> Plan<'p> {
    let template = Some(&*workload.template_path);
    let matcher = Matcher { policy, release, id: workload.id, object: &workload.value, template };
    let rules = matcher.rules();
    let mut waivers = Waivers::default();
    if !policy.waivers.is_empty() && !rules.is_empty() {
        let labelled = matcher.labelled_by(&rules);
        waivers.0 = policy.waivers_matching(matcher.matchable(&labelled));
    }
    Plan { workload, rules, waivers }
}

/// For an object that is no workload.
pub fn rules_for<'p>(policy: &'p Policy, release: &Release<'_>, id: usize, object: &Value) -> Vec<&'p Rule> {
    Matcher { policy, release, id, object, template: None }.rules()
}

struct Matcher<'p, 'a> {
    policy: &'p Policy,
    release: &'a Release<'a>,
    id: usize,
    object: &'a Value,
    /// For a workload, the pod that is matched.
    template: Option<&'a Path>,
}

impl<'p> Matcher<'p, '_> {
    fn rules(&self) -> Vec<&'p Rule> {
        if self.release.had_its_turn(self.object) {
            return Vec::new();
        }
        let rules = self.matching(self.object);
        let is_relabelled = self.policy.rules_select_by_labels() && self.labelled_by(&rules) != *self.object;
        if is_relabelled { self.settle(rules) } else { rules }
    }

    fn matchable<'o>(&'o self, object: &'o Value) -> Matchable<'o> {
        let whole = self.release.matchable(self.id, object);
        self.template.map_or(whole, |path| Matchable { pods: Pods::One(object.at(path)), ..whole })
    }

    fn matching(&self, object: &Value) -> Vec<&'p Rule> {
        self.policy.rules_matching(self.matchable(object))
    }

    fn labelled_by(&self, rules: &[&Rule]) -> Value {
        rules::relabel(rules, self.object, self.template)
    }

    /// Matches again and again, until the rules that apply give just the labels that make them apply.
    ///
    /// Rules can also switch each other on and off for ever. Then all of those apply.
    fn settle(&self, first: Vec<&'p Rule>) -> Vec<&'p Rule> {
        let mut next = self.match_again(&first);
        let mut rounds = vec![first];
        while !rounds.contains(&next) && rounds.len() <= self.policy.rules.len() {
            let after_next = self.match_again(&next);
            rounds.push(std::mem::replace(&mut next, after_next));
        }
        let cycle = &rounds[rounds.iter().position(|round| *round == next).unwrap_or(0)..];
        in_order(cycle.concat())
    }

    /// Each rule sees the labels that the others give, so that one may change the very label that it selects by.
    fn match_again(&self, applied: &[&'p Rule]) -> Vec<&'p Rule> {
        let mut rules = self.matching(&self.labelled_by(applied));
        rules.retain(|rule| !rule.scope.selects_by_labels() || !applied.contains(rule));
        for rule in applied.iter().filter(|rule| rule.scope.selects_by_labels()) {
            let others: Vec<_> = applied.iter().copied().filter(|other| other != rule).collect();
            if rule.scope.matches(self.matchable(&self.labelled_by(&others))) {
                rules.push(rule);
            }
        }
        in_order(rules)
    }
}

pub fn in_order(mut rules: Vec<&Rule>) -> Vec<&Rule> {
    rules.sort_by_key(|rule| rule.scope.number);
    rules.dedup();
    rules
}

/// `object` with the labels and annotations that the rules will give it.
pub fn with_labels_of_rules(policy: &Policy, release: &Release<'_>, id: usize, object: &Value) -> Value {
    if release.kinds.of(object).is_none() {
        return rules::relabel(&rules_for(policy, release, id, object), object, None);
    }
    let mut labelled = object.clone();
    for workload in release.workloads_in(id, object) {
        let Plan { mut workload, rules, .. } = plan(policy, release, workload);
        workload.value = rules::relabel(&rules, &workload.value, Some(&workload.template_path));
        workload.write_into(&mut labelled);
        labelled.put(&Path::of(&["metadata"]), workload.value["metadata"].clone());
    }
    labelled
}

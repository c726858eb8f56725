//! Which rules apply to which objects.
//!
//! A label that one rule sets counts, for every other rule, as if the chart had it.

use std::sync::Arc;

use caulk_k8s::Workload;
use caulk_yaml::{Path, Value};
use foldhash::HashMap;

use crate::policy::Policy;
use crate::release::Release;
use crate::report::{EntryNumber, Report};
use crate::rules::{Plan, Rule, Settings, Waivers};
use crate::targeting::{Matchable, Pods};

pub fn plans<'p>(policy: &'p Policy, release: &Release<'p>) -> Vec<Plan<'p>> {
    let workloads = release.workloads_where(|id| release.is_in_focus(id));
    Report::default()
        .gather_with(workloads, Resolver::default, |resolver, workload, _| resolver.plan(policy, release, workload))
}

pub fn plan<'p>(policy: &'p Policy, release: &Release<'_>, workload: Workload<'p>) -> Plan<'p> {
    Resolver::default().plan(policy, release, workload)
}

/// Most objects have the same rules as their neighbours, and so can share their settings.
#[derive(Default)]
pub struct Resolver<'p>(HashMap<Vec<EntryNumber>, Arc<Settings<'p>>>);

impl<'p> Resolver<'p> {
    pub fn settings(&mut self, rules: Vec<&'p Rule>, release: &Release<'_>) -> Arc<Settings<'p>> {
        let numbers = rules.iter().map(|rule| rule.scope.number).collect();
        self.0.entry(numbers).or_insert_with(|| Settings::resolve(rules, release.cluster.version()).into()).clone()
    }

    fn plan(&mut self, policy: &'p Policy, release: &Release<'_>, workload: Workload<'p>) -> Plan<'p> {
        let template = Some(&*workload.template_path);
        let matcher = Matcher { policy, release, id: workload.id, object: &workload.value, template };
        let settings = self.settings(matcher.rules(), release);
        let mut waivers = Waivers::default();
        if !policy.waivers.is_empty() && !settings.rules.is_empty() {
            waivers.0 = policy.waivers_matching(matcher.matchable(&settings.relabel(&workload.value, template)));
        }
        Plan { workload, settings, waivers }
    }
}

/// Those of the object `id`, among plans that are in the order of their objects.
pub fn plans_of<'a, 'p>(plans: &'a [Plan<'p>], id: usize) -> &'a [Plan<'p>] {
    let start = |id| plans.partition_point(|plan| plan.workload.id < id);
    &plans[start(id)..start(id + 1)]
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
        Settings::resolve(rules.to_vec(), self.release.cluster.version()).relabel(self.object, self.template)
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
        return Settings::resolve(rules_for(policy, release, id, object), release.cluster.version())
            .relabel(object, None);
    }
    let mut labelled = object.clone();
    for workload in release.workloads_in(id, object) {
        let Plan { mut workload, settings, .. } = plan(policy, release, workload);
        workload.value = settings.relabel(&workload.value, Some(&workload.template_path));
        workload.write_into(&mut labelled);
        labelled.put(&Path::of(&["metadata"]), workload.value["metadata"].clone());
    }
    labelled
}

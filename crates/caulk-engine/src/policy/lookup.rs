//! Finds the rules, patches and waivers that may be for an object, so that many of each cost no more than their sum.

use super::Policy;
use super::patches::Recipient;
use crate::rules::{Rule, Scope, Waiver};
use crate::targeting::{Handle, Matchable, Target, TargetIndex};

#[derive(Clone, Debug)]
pub struct Indexes {
    rules: TargetIndex,
    patches: TargetIndex,
    waivers: TargetIndex,
    rules_select_by_labels: bool,
    patches_select_by_labels: bool,
}

impl Policy {
    fn lookup(&self) -> &Indexes {
        let of_scope = |scope: &Scope| scope.target.as_ref().map(Target::handles).unwrap_or_default();
        self.lookup.get_or_init(|| Indexes {
            rules: TargetIndex::new(self.rules.iter().map(|rule| of_scope(&rule.scope))),
            waivers: TargetIndex::new(self.waivers.iter().map(|waiver| of_scope(&waiver.scope))),
            patches: TargetIndex::new(self.patches.iter().map(|entry| match &entry.recipient {
                Recipient::Target(target) => target.handles(),
                Recipient::Named(named) => vec![Handle::name(&named.name)],
            })),
            rules_select_by_labels: self.rules.iter().any(|rule| rule.scope.selects_by_labels()),
            patches_select_by_labels: self.patches.iter().any(|entry| entry.selects_by_labels()),
        })
    }

    /// In order.
    pub fn rules_matching<'p>(&'p self, object: Matchable<'_>) -> Vec<&'p Rule> {
        let near = self.lookup().rules.candidates(object).into_iter().map(|place| &self.rules[place]);
        near.filter(|rule| rule.scope.matches(object)).collect()
    }

    pub fn waivers_matching<'p>(&'p self, object: Matchable<'_>) -> Vec<&'p Waiver> {
        let near = self.lookup().waivers.candidates(object).into_iter().map(|place| &self.waivers[place]);
        near.filter(|waiver| waiver.scope.matches(object)).collect()
    }

    /// The places of the patches that may be for `object`, in order.
    pub fn patches_near(&self, object: Matchable<'_>) -> Vec<usize> {
        self.lookup().patches.candidates(object)
    }

    pub fn rules_select_by_labels(&self) -> bool {
        self.lookup().rules_select_by_labels
    }

    pub fn patches_select_by_labels(&self) -> bool {
        self.lookup().patches_select_by_labels
    }
}

//! How a rule takes back what earlier ones asked for. That is an exemption, or against a locked rule a breach.

use std::borrow::Cow;

use caulk_yaml::Text;

use super::key::{Effect, Key};
use super::layers;
use super::layers::Portion;
use super::scope::Scope;
use super::switch::Switch;

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    Skip,
    /// `false` for the whole key.
    Off,
    /// In these fields of the key.
    Lowered(Vec<Text>),
}

#[derive(Clone)]
pub struct Easing<'p> {
    pub key: &'static str,
    pub by: &'p Scope,
    pub way: Way,
}

/// What the rules that match one object say of one key, in order. Unlike `Layers`, it keeps what a `skip` cancels.
pub struct History<'p, 'a, K> {
    pub key: &'static str,
    pub rules: Vec<(&'p Scope, Option<&'p Switch<K>>)>,
    /// The names of the object's containers.
    pub containers: &'a [&'a str],
}

/// One rule's word on a key, with the setting before and after it.
struct Revision<'p, K: Clone> {
    scope: &'p Scope,
    before: Option<Cow<'p, K>>,
    after: Option<Cow<'p, K>>,
}

impl<'p, K: Key> History<'p, '_, K> {
    /// What still stands after the last rule.
    pub fn exemptions(&self) -> Vec<Easing<'p>> {
        let mut found = Vec::new();
        for portion in self.portions() {
            let revisions = self.revisions(portion);
            let last = revisions.last().and_then(|revision| revision.after.as_ref());
            if let Some(by) = self.skipper(portion).filter(|_| last.is_some_and(|last| !last.only_exempts())) {
                self.add(&mut found, by, Way::Skip);
                continue;
            }
            let Some(last) = last else {
                if let Some(revision) = revisions.iter().rfind(|revision| revision.before.is_some()) {
                    self.add(&mut found, revision.scope, Way::Off);
                }
                continue;
            };
            // Another value for an override is a choice, and exempts from nothing.
            if K::DECLARATION.effect != Effect::Fills {
                continue;
            }
            for revision in &revisions {
                let Some(before) = &revision.before else { continue };
                let mut fields = last.below(before);
                fields.retain(|field| revision.after.as_ref().is_none_or(|after| after.below(before).contains(field)));
                if !fields.is_empty() {
                    self.add(&mut found, revision.scope, Way::Lowered(fields));
                }
            }
        }
        found
    }

    /// What files after that of the rule `locked` take from its setting `floor`. Its own file may make exceptions.
    pub fn breaches(&self, locked: &Scope, floor: &K) -> Vec<Easing<'p>> {
        let mut found = Vec::new();
        for portion in self.portions().filter(|portion| self.is_held(locked, *portion)) {
            if let Some(by) = self.skipper(portion).filter(|by| by.file > locked.file) {
                self.add(&mut found, by, Way::Skip);
            }
            for Revision { scope, before, after } in self.revisions(portion) {
                match (before.filter(|_| scope.file > locked.file), after) {
                    (None, _) => {}
                    (Some(_), None) => self.add(&mut found, scope, Way::Off),
                    (Some(before), Some(after)) => {
                        let (mut fields, already) = (after.below(floor), before.below(floor));
                        fields.retain(|field| !already.contains(field));
                        if !fields.is_empty() {
                            self.add(&mut found, scope, Way::Lowered(fields));
                        }
                    }
                }
            }
        }
        found
    }

    /// Whether the locked rule is in force for any part of the object.
    pub fn holds(&self, locked: &Scope) -> bool {
        self.portions().any(|portion| self.is_held(locked, portion))
    }

    fn is_held(&self, locked: &Scope, portion: Portion<'_>) -> bool {
        let own = || self.rules.iter().filter(|(scope, _)| scope.file <= locked.file);
        let is_skipped = |container| layers::skips(own().map(|(scope, _)| *scope), container);
        let last_word = own().rev().find_map(|(scope, switch)| switch.filter(|switch| portion.heeds(scope, switch)));
        portion.container().is_none_or(|name| locked.covers(Some(name)))
            && !is_skipped(None)
            && !is_skipped(portion.container())
            && last_word.is_some_and(|switch| switch.setting().is_some())
    }

    fn portions(&self) -> impl Iterator<Item = Portion<'_>> {
        let (whole, containers) = if K::DECLARATION.is_per_container {
            (Portion::Pod, self.containers)
        } else {
            (Portion::Workload, &[][..])
        };
        std::iter::once(whole).chain(containers.iter().map(|name| Portion::Container(name)))
    }

    /// The rule whose `skip: true` has the last word.
    fn skipper(&self, portion: Portion<'_>) -> Option<&'p Scope> {
        let last_word = |container| {
            let mut scopes = self.rules.iter().rev().map(|(scope, _)| *scope);
            scopes
                .find(|scope| scope.skip.is_some() && scope.covers(container))
                .filter(|scope| scope.skip == Some(true))
        };
        last_word(None).or_else(|| last_word(portion.container()))
    }

    fn revisions(&self, portion: Portion<'_>) -> Vec<Revision<'p, K>> {
        let mut revisions: Vec<Revision<'p, K>> = Vec::new();
        for &(scope, switch) in &self.rules {
            if let Some(switch) = switch.filter(|switch| portion.heeds(scope, switch)) {
                let before = revisions.last().and_then(|revision| revision.after.clone());
                revisions.push(Revision { scope, after: layers::refined(before.clone(), switch), before });
            }
        }
        revisions
    }

    fn add(&self, found: &mut Vec<Easing<'p>>, by: &'p Scope, way: Way) {
        if !found.iter().any(|known| known.by.number == by.number && known.way == way) {
            found.push(Easing { key: self.key, by, way });
        }
    }
}

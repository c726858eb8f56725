//! Looks for the objects that targets match or nearly match, to explain why a rule or a patch did nothing.

use std::cell::Cell;
use std::ptr::from_ref;

use caulk_k8s::Resource;
use caulk_yaml::Value;
use foldhash::HashMap;

use crate::release::{Object, Release};
use crate::targeting::{Target, TargetIndex};

/// Near matches take a look at every object, and nobody reads more lists of them than this.
const MOST_LISTS: usize = 20;

/// Whether it is an error that something matches nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Optional,
    Required,
}

impl Need {
    pub fn optional_if(is_optional: bool) -> Self {
        if is_optional { Self::Optional } else { Self::Required }
    }
}

/// By the address of a target, the first object that it matches.
type FirstMatches<'r> = HashMap<*const Target, &'r Object>;

pub struct TargetSearch<'r> {
    pub release: &'r Release<'r>,
    now: FirstMatches<'r>,
    in_the_input: FirstMatches<'r>,
    knows_sources: bool,
    lists_for_notes: Cell<usize>,
    lists_for_errors: Cell<usize>,
}

impl<'r> TargetSearch<'r> {
    pub fn new<'t>(targets: impl Iterator<Item = &'t Target>, release: &'r Release<'r>) -> Self {
        let targets: Vec<&Target> = targets.collect();
        let index = TargetIndex::new(targets.iter().map(|target| target.handles()));
        let first_matches = |state_of: fn(&Object) -> &Value| {
            let mut found = FirstMatches::default();
            for (id, object) in release.objects.iter().enumerate() {
                if targets.is_empty() || state_of(object).is_null() {
                    continue;
                }
                let state = release.matchable(id, state_of(object));
                for target in index.candidates(state).into_iter().map(|place| targets[place]) {
                    if !found.contains_key(&from_ref(target)) && target.matches(state) {
                        found.insert(target, object);
                    }
                }
            }
            found
        };
        Self {
            release,
            now: first_matches(|object| &object.value),
            in_the_input: first_matches(|object| &object.original),
            knows_sources: release.objects.iter().any(|object| object.source.is_some()),
            lists_for_notes: Cell::new(0),
            lists_for_errors: Cell::new(0),
        }
    }

    pub fn matched_in_the_input(&self, target: &Target) -> Option<&'r Object> {
        self.in_the_input.get(&from_ref(target)).copied()
    }

    pub fn ever_matched(&self, target: &Target) -> Option<&'r Object> {
        self.now.get(&from_ref(target)).copied().or(self.matched_in_the_input(target))
    }

    pub fn lacks_sources(&self, target: &Target) -> bool {
        target.selects_by_source() && !self.knows_sources
    }

    /// What `find` gives, for the first few that ask.
    pub fn near(&self, need: Need, find: impl FnOnce() -> Vec<Resource>) -> Vec<Resource> {
        let made = match need {
            Need::Optional => &self.lists_for_notes,
            Need::Required => &self.lists_for_errors,
        };
        made.set(made.get() + 1);
        if made.get() <= MOST_LISTS { find() } else { Vec::new() }
    }
}

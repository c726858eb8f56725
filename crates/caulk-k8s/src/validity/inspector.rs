//! The workload under inspection, and the faults that have been found in it.

use std::fmt::Display;

use caulk_yaml::{Path, words};

use super::place::{ListIndex, Place, Root};
use crate::{KnownViolations, Role, Violation, Workload, resource};

#[derive(Debug)]
pub struct Fault {
    /// The fields that take part, the most specific first. A missing field is stood for by the map that lacks it.
    pub paths: Vec<Path>,
    pub violation: Violation,
    /// It shows names, and never a value.
    pub message: String,
}

impl Fault {
    /// The rule is known by the line that calls this. `subject` tells the fault from others of that rule.
    #[track_caller]
    pub fn new(paths: Vec<Path>, subject: impl Display, message: String) -> Self {
        let rule = std::panic::Location::caller();
        Self { paths, violation: Violation::new(rule.to_string(), None, subject.to_string()), message }
    }

    /// Those of `found` that `earlier` lacks.
    pub fn only_new(mut found: Vec<Self>, earlier: impl FnOnce() -> Vec<Self>) -> Vec<Self> {
        if !found.is_empty() {
            let known: KnownViolations = earlier().into_iter().map(|fault| fault.violation).collect();
            found.retain(|fault| !known.cover(&fault.violation));
        }
        found
    }
}

pub struct Inspector<'a> {
    pub workload: &'a Workload<'a>,
    pub object: Place<'a>,
    /// The pod's `metadata`.
    pub metadata: Place<'a>,
    /// The pod's `spec`.
    pub pod: Place<'a>,
    pub volumes: ListIndex<'a>,
    pub claim_templates: ListIndex<'a>,
    pub resource_claims: ListIndex<'a>,
    containers: [ListIndex<'a>; 3],
    pub found: Vec<Fault>,
}

impl<'a> Inspector<'a> {
    pub fn new(workload: &'a Workload<'a>) -> Self {
        let (object, pod) = (Place::root(workload, Root::Object), Place::root(workload, Root::PodSpec));
        Self {
            workload,
            object,
            metadata: Place::root(workload, Root::PodMetadata),
            pod,
            volumes: ListIndex::by_name(pod.get("volumes")),
            claim_templates: ListIndex::new(object.get("spec").get("volumeClaimTemplates"), resource::name),
            resource_claims: ListIndex::by_name(pod.get("resourceClaims")),
            containers: Role::ALL.map(|role| ListIndex::by_name(pod.get(role.list()))),
            found: Vec::new(),
        }
    }

    pub fn container(&self, name: &str) -> Option<Place<'a>> {
        self.containers.iter().find_map(|list| list.find(name))
    }

    /// A fault in which `parts` take part. Those that are absent are left out, unless all are.
    #[cold]
    #[track_caller]
    pub fn add(&mut self, parts: &[Place<'_>], message: String) {
        let set = parts.iter().filter(|part| part.is_set());
        let mut paths: Vec<_> = set.map(|part| part.path(self.workload)).collect();
        if paths.is_empty() {
            paths.extend(parts.first().map(|part| part.path(self.workload)));
        }
        self.found.push(Fault::new(paths, words::list(parts.first(), 1), message));
    }

    /// A fault of one value.
    #[cold]
    #[track_caller]
    pub fn refuse(&mut self, place: Place<'_>, predicate: impl Display) {
        self.add(&[place], format!("{place} {predicate}"));
    }

    /// A fault of one value, because of another.
    #[cold]
    #[track_caller]
    pub fn conflict(&mut self, place: Place<'_>, other: Place<'_>, predicate: impl Display) {
        self.add(&[place, other], format!("{place} {predicate}"));
    }
}

//! Narrows a workload's selector until it matches no other workload's pods.

use caulk_k8s::selector::{Requirement, Test};
use caulk_k8s::{Class, Labels, Selector, Workload};

use crate::surroundings::Surroundings;

/// The narrowed selector, or the workload that nothing tells this one from.
pub fn narrow<'a>(
    mut selector: Selector,
    own: &Workload<'_>,
    surroundings: &'a Surroundings<'_>,
) -> Result<Selector, &'a Workload<'a>> {
    let namespace = own.namespace.as_deref();
    let mut candidates = surroundings.candidates(namespace, &selector);
    while let Some(other) = candidates.next() {
        if other.id == own.id || !selector.matches(other.pod_labels()) {
            continue;
        }
        let Some(requirement) = separator(own, other) else { return Err(other) };
        let names_a_label = requirement.wanted_values().is_some();
        selector.0.push(requirement);
        // The index can look that label up, and so spare us the many workloads that lack it.
        if names_a_label {
            candidates = surroundings.candidates(namespace, &selector);
        }
    }
    Ok(selector)
}

/// A requirement that the pods of `own` meet and those of `other` don't. The first candidates outlast upgrades best.
fn separator(own: &Workload<'_>, other: &Workload<'_>) -> Option<Requirement> {
    let (ours, theirs) = (own.pod_labels(), other.pod_labels());
    let (volatile, stable): (Vec<_>, Vec<_>) = by_labels(ours, theirs).into_iter().partition(is_volatile);

    let mut candidates = Vec::new();
    if other.kind.class == Class::Batch {
        candidates.extend(by_controller(theirs, &Test::DoesNotExist));
    }
    candidates.extend(stable);
    candidates.extend(by_controller(theirs, &Test::DoesNotExist));
    candidates.extend(by_controller(ours, &Test::Exists));
    candidates.extend(volatile);
    candidates.into_iter().find(|candidate| candidate.matches(ours) && !candidate.matches(theirs))
}

/// That a pod has one of our labels, or lacks one of theirs.
fn by_labels(ours: Labels<'_>, theirs: Labels<'_>) -> Vec<Requirement> {
    let mut requirements = Vec::new();
    for (key, value) in ours.iter() {
        requirements.push(Requirement { key: key.clone(), test: Test::In(vec![value]) });
    }
    for (key, _) in theirs.iter() {
        requirements.push(Requirement { key: key.clone(), test: Test::DoesNotExist });
    }
    requirements
}

fn by_controller(labels: Labels<'_>, test: &Test) -> Vec<Requirement> {
    labels.controller_keys.iter().map(|&key| Requirement { key: key.into(), test: test.clone() }).collect()
}

/// A label that changes with each release would leave the old pods uncovered during a rollout.
fn is_volatile(requirement: &Requirement) -> bool {
    ["version", "chart", "checksum", "hash", "revision"].iter().any(|word| requirement.key.contains(word))
}

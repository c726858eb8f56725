//! Applies the policy's `patches` to each object, in order.
//!
//! As in kustomize, a patch sees what the patches before it did. It also sees the labels that rules and later patches
//! add, or it would apply only on a second run.

use caulk_k8s::patch::Patch;
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{Identity, Resource, keeping, resource};
use caulk_yaml::{Path, Value};

use super::unmatched::TargetSearch;
use super::{matching, unmatched};
use crate::policy::{PatchEntry, Policy, Recipient};
use crate::release::Release;
use crate::report::{Cause, Finding, Id, Report};
use crate::rules;
use crate::targeting::Matchable;

pub fn apply(policy: &Policy, release: &mut Release<'_>, report: &mut Report) {
    let is_open = |object: &Value| !resource::is_generated(object) && !release.had_its_turn(object);
    let ids: Vec<usize> = release.present().filter(|(_, object)| is_open(object)).map(|(id, _)| id).collect();
    let results = report.gather(ids, |id, report| {
        Patcher { policy, release, id, unpatched: &release.objects[id].value }.settle(report)
    });

    let mut uses = vec![0; policy.patches.len()];
    for PatchedObject { id, value, applied } in results {
        release.objects[id].value = value;
        applied.into_iter().for_each(|place| uses[place] += 1);
    }
    if !release.has_input() {
        return;
    }
    if release.situation.is_whole_release {
        let counted = || policy.patches.iter().zip(&uses);
        let unused: Vec<_> = counted().filter(|(_, count)| **count == 0).map(|(entry, _)| entry).collect();
        let search = TargetSearch::new(unused.iter().flat_map(|entry| entry.targets()), release);
        for (entry, &count) in counted() {
            match (&entry.recipient, count) {
                (_, 0) => report.add(unmatched::of_patch(entry, &search)),
                (Recipient::Named(named), 2..) => report.add(ambiguous(entry, named, count)),
                _ => {}
            }
        }
    }
    if release.present().next().is_none() {
        let warning =
            Finding::warning(Id::PatchFailed, "the patches delete every object, which to Helm means the whole release");
        report.add(warning.help("narrow their targets"));
    }
}

/// Those whose targets match this state of an object.
pub fn entries_for<'p>(policy: &'p Policy, release: &Release<'_>, id: usize, object: &Value) -> Vec<&'p PatchEntry> {
    let patcher = Patcher { policy, release, id, unpatched: object };
    let near = patcher.candidates(object).into_iter().map(|place| &policy.patches[place]);
    near.filter(|entry| patcher.is_for(entry, object)).collect()
}

fn ambiguous(entry: &PatchEntry, named: &Resource, count: usize) -> Finding {
    let message = format!("{} has no target, and matches {count} objects that are or were {named}", entry.label);
    let help = "give the patch an `apiVersion` and a namespace, or a `target` if it is for them all";
    Finding::error(Id::PatchFailed, message).help(help).located(entry.location.clone())
}

/// Patches one object.
struct Patcher<'a> {
    policy: &'a Policy,
    release: &'a Release<'a>,
    id: usize,
    unpatched: &'a Value,
}

struct PatchedObject {
    id: usize,
    value: Value,
    /// Places in the policy's list of patches.
    applied: Vec<usize>,
}

impl Patcher<'_> {
    /// Starts over from the original for as long as the result has labels that bring in more patches.
    fn settle(&self, report: &mut Report) -> PatchedObject {
        let mut late = Vec::new();
        loop {
            let mut attempt = report.blank();
            let patched = self.apply_in_order(&late, &mut attempt);
            let more = self.selected_by_final_labels(&patched);
            if more.iter().all(|place| late.contains(place)) {
                report.absorb(attempt);
                return patched;
            }
            late.extend(more);
        }
    }

    /// The places of the patches that didn't apply, but would on a second run.
    fn selected_by_final_labels(&self, patched: &PatchedObject) -> Vec<usize> {
        if !self.policy.patches_select_by_labels() || patched.value.is_null() {
            return Vec::new();
        }
        let labelled = self.with_labels_of_rules(&patched.value);
        let mut places = self.candidates(&labelled);
        places.retain(|place| {
            let entry = &self.policy.patches[*place];
            entry.selects_by_labels() && patched.applied.binary_search(place).is_err() && self.is_for(entry, &labelled)
        });
        places
    }

    /// The patches at the places `late` apply whatever the object's labels are at their turn.
    fn apply_in_order(&self, late: &[usize], report: &mut Report) -> PatchedObject {
        let mut patched = PatchedObject { id: self.id, value: self.unpatched.clone(), applied: Vec::new() };
        while let Some(place) = self.next_to_apply(&patched, late) {
            self.apply_one(&self.policy.patches[place], &mut patched.value, report);
            patched.applied.push(place);
        }
        patched
    }

    fn next_to_apply(&self, patched: &PatchedObject, late: &[usize]) -> Option<usize> {
        let object = Some(&patched.value).filter(|object| object.is_set())?;
        let labelled = self.policy.patches_select_by_labels().then(|| self.with_added_labels(object));
        let labelled = labelled.as_ref().unwrap_or(object);
        let is_to_come = |place: &usize| Some(place) > patched.applied.last();
        let matches = |place: &usize| {
            let entry = &self.policy.patches[*place];
            self.is_for(entry, if entry.selects_by_labels() { labelled } else { object })
        };
        let matching = self.candidates(labelled).into_iter().filter(is_to_come).find(matches);
        late.iter().copied().filter(is_to_come).chain(matching).min()
    }

    /// The places of the patches that may apply to a state of the object.
    fn candidates(&self, object: &Value) -> Vec<usize> {
        // A JSON patch does what it says each time, and an object may be updated many times.
        let may_apply =
            |entry: &PatchEntry| !self.release.situation.is_update || !matches!(entry.patch, Patch::Json(_));
        let mut places = self.policy.patches_near(self.matchable(object));
        places.retain(|&place| may_apply(&self.policy.patches[place]));
        places
    }

    fn matchable<'o>(&'o self, object: &'o Value) -> Matchable<'o> {
        let identity = self.release.identity(object).formerly(self.unpatched);
        Matchable { identity, ..self.release.matchable(self.id, object) }
    }

    fn with_labels_of_rules(&self, object: &Value) -> Value {
        matching::with_labels_of_rules(self.policy, self.release, self.id, object)
    }

    /// Patches come before the rules, so a label that a rule replaces still has the chart's value for them.
    fn with_added_labels(&self, object: &Value) -> Value {
        let labelled = self.with_labels_of_rules(object);
        if labelled == *object { labelled } else { overlay(object, &labelled, Mode::Fill, "") }
    }

    fn is_for(&self, entry: &PatchEntry, object: &Value) -> bool {
        let subject = self.matchable(object);
        let is_meant = match &entry.recipient {
            Recipient::Target(target) => target.matches(subject),
            Recipient::Named(named) => self.is_named(named, subject.identity),
        };
        is_meant && !entry.exclude.iter().any(|target| target.matches(subject))
    }

    fn is_named(&self, Resource { api_version, kind, namespace, name }: &Resource, identity: Identity<'_>) -> bool {
        let namespace = namespace.as_deref().or(self.release.cluster.namespace.as_deref()).unwrap_or("default");
        identity.kinds().any(|own| own == kind)
            && (api_version.is_empty() || identity.object()["apiVersion"].str() == api_version)
            && identity.names().any(|own| own == name)
            && identity.namespaces().any(|own| own == namespace || own.is_empty())
    }

    fn apply_one(&self, entry: &PatchEntry, object: &mut Value, report: &mut Report) {
        let about = |finding: Finding| finding.about(self.id, object, Path::default()).located(entry.location.clone());
        // The API server may hand our own result back to us.
        let may_be_repeated = self.release.situation.is_live;
        match entry.patch.apply(object, self.release.kinds.of(object), may_be_repeated) {
            Ok(mut patched) => {
                for path in keeping::restore(&mut patched.value, object, |key| entry.names(key)) {
                    report.add(about(rules::kept_from_deletion(&path)));
                }
                for list in patched.unchanged_lists {
                    let message = format!("{list} has what {} appends already", entry.label);
                    report.add(about(Finding::note(Id::PatchAlreadyApplied, message).routine()));
                }
                let cause = || Cause::new("patches", "the patch says so", entry.label.clone());
                report.record(self.id, object, &patched.value, cause);
                *object = patched.value;
            }
            Err(invalid) => {
                let message = format!("{} can't be applied: {}", entry.label, invalid.message);
                report.add(about(Finding::error(Id::PatchFailed, message).help(invalid.help)));
            }
        }
    }
}

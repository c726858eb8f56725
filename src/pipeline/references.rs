//! Keeps the references between objects whole: follows what a patch renames, and reports what a pod will miss.

use foldhash::HashSet;

use crate::k8s::references::{self, Reference};
use crate::k8s::resource::{self, ARGO_HOOK, HOOK};
use crate::k8s::{Name, Scoped, Workload};
use crate::release::{Object, Release};
use crate::report::{Cause, Finding, Id, Report};
use crate::rules::Plan;
use crate::surroundings::Surroundings;
use crate::value::Value;

/// The ids of objects, by what they were called before the patches.
struct FormerNames<'a> {
    ids: Scoped<Name, usize>,
    unpatched: &'a [Value],
}

impl<'a> FormerNames<'a> {
    /// `None` if every object still has its name.
    fn new(release: &Release<'_>, unpatched: &'a [Value]) -> Option<Self> {
        let has_moved = |(before, object): (&Value, &Object)| {
            let is_alike = ["metadata", "kind", "apiVersion"].iter().all(|key| before[*key] == object.value[*key]);
            !is_alike && !release.identity(before).is(release.identity(&object.value))
        };
        if !unpatched.iter().zip(&release.objects).any(has_moved) {
            return None;
        }
        let mut ids = Scoped::default();
        for (id, object) in unpatched.iter().enumerate() {
            let identity = release.identity(object);
            ids.insert(identity.namespace(), identity.name(), id);
        }
        Some(Self { ids, unpatched })
    }

    /// The object that a reference in the object `from` meant.
    fn meant_by(&self, reference: &Reference<'_>, from: usize, release: &Release<'_>) -> Option<usize> {
        let namespace = reference.namespace().or(release.identity(&self.unpatched[from]).namespace());
        self.ids.first(namespace, reference.to.clone()).copied()
    }

    /// The namespace that only one of the two names, so that `target` may not be what the reference meant.
    fn doubt(&self, reference: &Reference<'_>, from: usize, target: usize, release: &Release<'_>) -> Option<String> {
        let here = reference.namespace().or(release.identity(&self.unpatched[from]).namespace());
        let there = release.identity(&self.unpatched[target]).namespace();
        let is_namespaced = !resource::is_cluster_scoped(&self.unpatched[target]);
        here.xor(there).filter(|namespace| is_namespaced && *namespace != "default").map(String::from)
    }
}

pub fn follow_renames(release: &mut Release<'_>, unpatched: &[Value], report: &mut Report) {
    let Some(former) = FormerNames::new(release, unpatched) else { return };
    for id in 0..unpatched.len() {
        let before = release.objects[id].value.clone();
        let pods: Vec<_> = release.workloads_in(id, &before).collect();
        for reference in pods.iter().flat_map(references::of_pod).chain(references::of_object(&before)) {
            let Some(target) = former.meant_by(&reference, id, release) else { continue };
            let (old, new) = (&unpatched[target], &release.objects[target].value);
            if resource::kind(new) != resource::kind(old) {
                continue;
            }
            let mut object = release.objects[id].value.clone();
            if resource::name(new) != resource::name(old) {
                object.put(&reference.path, resource::name(new).into());
            }
            if let (Some(_), Some(holder)) = (reference.namespace(), reference.path.ancestors().next())
                && let Some(namespace) = resource::namespace(new).filter(|&now| Some(now) != resource::namespace(old))
            {
                object.put(&holder.key("namespace"), namespace.clone().into());
            }
            if object != release.objects[id].value
                && let Some(namespace) = former.doubt(&reference, id, target, release)
            {
                let message = format!("it follows the rename of {}, if both land in `{namespace}`", reference.to);
                let help = "say where objects without a namespace land, with `--namespace`";
                let warning = Finding::warning(Id::ReferenceBroken, message).help(help);
                report.add(warning.about(id, &object, reference.path.clone()));
            }
            let reason = format!("a patch renamed {}", reference.to);
            report.record(id, &release.objects[id].value, &object, || Cause::new("patches", reason, "patches"));
            release.objects[id].value = object;
        }
    }
}

pub fn report_broken(release: &Release<'_>, unpatched: &[Value], plans: &[Plan<'_>], report: &mut Report) {
    let former = FormerNames::new(release, unpatched);
    let is_of_interest = |workload: &&Workload<'_>| former.is_some() || resource::is_hook(&workload.value);
    let mut surroundings = None;
    for workload in plans.iter().map(|plan| &plan.workload).filter(is_of_interest) {
        let surroundings: &Surroundings<'_> = surroundings.get_or_insert_with(|| Surroundings::new(release));
        let original = release.original_of(workload);
        let had: HashSet<Name> = original.iter().flat_map(references::of_pod).map(|reference| reference.to).collect();
        let mut told = HashSet::default();
        for reference in references::of_pod(workload).into_iter().filter(|reference| !reference.is_optional()) {
            let name = &reference.to;
            let finding = match surroundings.find(workload.namespace.as_deref(), &name.kind, &name.name) {
                Some(needed) => too_late(needed, &workload.value, had.contains(name)).map(|event| {
                    Finding::warning(
                        Id::HookTooEarly,
                        format!("this {event} hook needs {name}, which is created only after it"),
                    )
                }),
                None => {
                    former.as_ref().and_then(|former| former.meant_by(&reference, workload.id, release)).map(|gone| {
                        let fate = if release.objects[gone].value.is_null() { "removes" } else { "renames or moves" };
                        Finding::warning(Id::ReferenceBroken, format!("its pods use {name}, which the policy {fate}"))
                    })
                }
            };
            if let Some(finding) = finding.filter(|_| told.insert(name.clone())) {
                report.add(finding.about(workload.id, &workload.value, reference.path));
            }
        }
    }
}

/// The event at which `hook` runs before `needed` exists, if that is the policy's doing.
fn too_late(needed: &Value, hook: &Value, was_needed_already: bool) -> Option<&'static str> {
    const WEIGHT: &str = "helm.sh/hook-weight";
    let is_extra = resource::annotation(needed, resource::EXTRA_OBJECT).is_set();
    if was_needed_already && !is_extra {
        return None;
    }
    let runs_at = |object, annotation, event| {
        resource::annotation(object, annotation).str().split(',').any(|own| own.trim() == event)
    };
    let weight = |object| resource::annotation(object, WEIGHT).as_int().unwrap_or(0);
    // An upgrade finds the chart's objects in place, but not those that the policy is the first to add.
    let events =
        [(HOOK, "pre-install"), (ARGO_HOOK, "PreSync")].into_iter().chain(is_extra.then_some((HOOK, "pre-upgrade")));
    let mut early = events.filter(|&(annotation, event)| runs_at(hook, annotation, event));
    early
        .find(|&(annotation, event)| !runs_at(needed, annotation, event) || weight(needed) > weight(hook))
        .map(|(_, event)| event)
}

//! Has the references to an object follow when a patch renames it.

use caulk_k8s::references::Reference;
use caulk_k8s::{Name, Scoped, references, resource};
use caulk_yaml::Value;

use crate::release::{Object, Release};
use crate::report::{Cause, Finding, Id, Report};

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
        self.ids.first(namespace, reference.name()?.clone()).copied()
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
            let Some(name) = reference.name().filter(|_| reference.follows_renames()) else { continue };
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
                let message = format!("it follows the rename of {name}, if both land in `{namespace}`");
                let help = "say where objects without a namespace land, with `--namespace`";
                let warning = Finding::warning(Id::ReferenceBroken, message).help(help);
                report.add(warning.about(id, &object, reference.path.clone()));
            }
            let reason = format!("a patch renamed {name}");
            report.record(id, &release.objects[id].value, &object, || Cause::new("patches", reason, "patches"));
            release.objects[id].value = object;
        }
    }
}

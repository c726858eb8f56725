//! Reports a hook that the policy makes need an object which is created only after it.

use caulk_k8s::resource::{ARGO_HOOK, HOOK};
use caulk_k8s::{Name, references, resource};
use caulk_yaml::Value;
use foldhash::HashSet;

use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::rules::Plan;
use crate::surroundings::Surroundings;

pub fn report(release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let mut surroundings = None;
    for hook in plans.iter().map(|plan| &plan.workload).filter(|workload| resource::is_hook(&workload.value)) {
        let surroundings: &Surroundings<'_> = surroundings.get_or_insert_with(|| Surroundings::new(release));
        let original = release.original_of(hook);
        let had: HashSet<Name> =
            original.iter().flat_map(references::of_pod).filter_map(|it| it.name().cloned()).collect();
        let mut told = HashSet::default();
        for reference in references::of_pod(hook).into_iter().filter(|reference| !reference.is_optional()) {
            if let Some(name) = reference.name()
                && let Some(needed) = surroundings.find(hook.namespace.as_deref(), &name.kind, &name.name)
                && let Some(event) = too_late(needed, &hook.value, had.contains(name))
                && told.insert(name.clone())
            {
                let message = format!("this {event} hook needs {name}, which is created only after it");
                report.add(Finding::warning(Id::HookTooEarly, message).about(hook.id, &hook.value, reference.path));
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

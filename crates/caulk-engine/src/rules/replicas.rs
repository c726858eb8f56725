//! `replicas`: overrides the count, unless an autoscaler owns it.

use caulk_k8s::Class;
use caulk_k8s::decode::Invalid;
use caulk_yaml::{Path, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::report::{Finding, Id};

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Replicas(u32);

impl Setting for Replicas {
    fn check(&self) -> Result<(), Invalid> {
        i32::try_from(self.0).map(drop).map_err(|_| Invalid::new("this number is out of range", "use fewer replicas"))
    }

    fn refine(&mut self, later: &Self) {
        *self = *later;
    }
}

impl Key for Replicas {
    const DECLARATION: Declaration =
        Declaration { needs_target: true, ..Declaration::new(Effect::Overrides, Reach::Workload) };

    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        departure.found.as_int() >= departure.wanted.as_int()
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        // On an update, the count is somebody's decision to scale.
        let Some(wanted) = resolved.get().filter(|_| !editor.surroundings.release.situation.is_update) else {
            return;
        };
        let workload = editor.snapshot();
        let Some(path) = workload.kind.replicas.clone().filter(|_| workload.kind.class != Class::Batch) else {
            let message = format!("a {} has no replica count", workload.kind.kind);
            return editor
                .tell(Path::default(), Finding::note(Id::ReplicasSkipped, message).help("narrow the rule's target"));
        };
        if let Some(autoscaler) = editor.surroundings.autoscaler_of(&workload) {
            let message = format!("`replicas` isn't set, as {} owns the count", autoscaler.resource());
            return editor.tell(path, Finding::warning(Id::ReplicasSkipped, message));
        }
        let (current, wanted) = (workload.replicas(), i64::from(wanted.0));
        if *workload.value.at(&path) != Value::from(wanted) {
            editor.set(&path, wanted, "the policy sets the count");
        }
        if wanted < current {
            editor.tell(
                path,
                Finding::warning(Id::ReplicasLowered, format!("replicas go down from {current} to {wanted}")),
            );
        } else if wanted > current && (workload.is("StatefulSet") || workload.claims().next().is_some()) {
            let state =
                if workload.is("StatefulSet") { "a StatefulSet" } else { "pods that share a persistent volume" };
            let message = format!("replicas go up from {current} to {wanted}, on {state}");
            editor.tell(path, Finding::warning(Id::ReplicasStateful, message));
        }
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.workload.kind.replicas.iter().for_each(|path| grounds.note(Ground::Same, path.clone()));
        grounds.autoscalers();
    }
}

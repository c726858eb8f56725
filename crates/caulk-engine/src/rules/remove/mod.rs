//! `remove`: the whole object, or by name a pod's containers, volumes, variables and flags.

mod flags;
mod parts;
mod settings;

use caulk_k8s::{Workload, keeping, resource, storage};
use caulk_yaml::{Path, Value};
pub use settings::Remove;

use super::editor::{Editor, ObjectEditor};
use super::generator::Generated;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::waiver::Waivers;
use crate::report::{Finding, Id, Report};
use crate::surroundings::Surroundings;

impl Key for Remove {
    const DECLARATION: Declaration = Declaration::new(Effect::Overrides, Reach::Containers);

    fn declaration(&self) -> Declaration {
        let whole = Declaration { reach: Reach::AnyObject, needs_target: true, ..Self::DECLARATION };
        if self.is_whole { whole } else { Self::DECLARATION }
    }

    fn edit_object(resolved: &Resolved<'_, Self>, editor: &mut ObjectEditor<'_>) {
        // A webhook can't delete, and what caulk generates goes with the key that asked for it.
        let may_go = !editor.release.situation.is_live && !resource::is_generated(editor.object());
        if may_go && resolved.get().is_some_and(|settings| settings.is_whole) {
            if let Some(note) = note_of_removal(editor.object()) {
                editor.tell(Path::default(), note);
            }
            editor.replace(Value::Null, "the policy removes this object");
        }
    }

    /// Other arguments are free.
    fn is_stricter(&self, &Departure { path, wanted, found, .. }: &Departure<'_>) -> bool {
        let uses = |list: &Value| {
            self.args.iter().map(|flag| flag.uses_in(&Vec::from_iter(list.strings())).len()).sum::<usize>()
        };
        matches!(path.field(), Some("args" | "command")) && uses(found) <= uses(wanted)
    }

    fn choose_containers(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        parts::containers(resolved, editor);
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        parts::volumes(resolved, editor);
        parts::variables_and_flags(resolved, editor);
    }

    fn generate<'a>(
        plans: &[(&'a Workload<'a>, &'a Resolved<'a, Self>)],
        _: &Resolved<'_, Self>,
        surroundings: &'a Surroundings<'_>,
        report: &mut Report,
    ) -> Vec<Generated> {
        report.findings.extend(parts::absent(plans, surroundings.release));
        Vec::new()
    }

    fn judge(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        _: &Surroundings<'_>,
        report: &mut Report,
    ) {
        for container in workload.containers() {
            if let Some(settings) = resolved.for_container(container.name()) {
                let warnings = settings.env.iter().filter_map(|name| parts::still_used(name, container));
                report.findings.extend(warnings.map(|it| it.about(workload.id, &workload.value, container.path(&[]))));
            }
        }
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        if resolved.get().is_some_and(|it| !it.volumes.is_empty()) {
            grounds.note(Ground::Names, grounds.workload.spec_path(&["volumes"]));
        }
        for (container, settings) in grounds.containers(resolved) {
            if !settings.env.is_empty() {
                grounds.note(Ground::Names, container.path(&["env"]));
            }
            if !settings.volumes.is_empty() {
                grounds.note(Ground::Names, container.path(&["volumeMounts"]));
            }
            if !settings.args.is_empty() {
                grounds.container(container, &["command", "args"]);
            }
        }
    }
}

/// An object that takes data with it gets a warning instead, as it does when a patch deletes it.
fn note_of_removal(object: &Value) -> Option<Finding> {
    let message = if keeping::is_kept_by_helm(object) {
        "it is removed; Helm leaves an installed one in the cluster, as it is marked `keep`"
    } else if storage::going_with(object).is_none() {
        "it is removed, so Helm deletes it from the cluster at the next upgrade"
    } else {
        return None;
    };
    Some(Finding::note(Id::ObjectRemoved, message).help("make sure that the cluster can do without it"))
}

//! The containers that a fragment names: those that it adds, those that it changes, and `"*"`.

use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{Role, Workload, program_name};
use caulk_yaml::{NULL, Value, words};

use super::settings::Fragment;
use crate::report::{Finding, Id, Severity};
use crate::rules::editor::Editor;
use crate::rules::layering::Resolved;

const EACH: &str = "*";

fn entry<'a>(fragment: &'a Value, role: Role, name: &str) -> Option<&'a Value> {
    fragment["spec"][role.list()].items().iter().find(|entry| entry["name"].str() == name)
}

fn has(workload: &Workload<'_>, role: Role, name: &str) -> bool {
    entry(workload.template(), role, name).is_some()
}

/// Adds each entry that has an image, and a name that the pod lacks.
///
/// An operator merges a partial template over its own containers, so there a rule with a target needs no image.
pub fn add_new<const OVERRIDES: bool>(resolved: &Resolved<'_, Fragment<OVERRIDES>>, editor: &mut Editor<'_, '_>) {
    let Some(fragment) = resolved.get() else { return };
    let workload = editor.snapshot();
    for role in Role::ALL {
        for new in fragment.0["spec"][role.list()].items().iter() {
            let name = new["name"].str();
            let is_complete =
                new["image"].is_set() || workload.is_partial() && is_in_targeted_rule(resolved, role, name);
            if is_complete && name != EACH && !has(&editor.snapshot(), role, name) && !resolved.skips(Some(name)) {
                editor.add_container(role, overlay(&NULL, new, Mode::Override, role.list()));
                let place = editor.snapshot().spec()[role.list()].items().len().saturating_sub(1);
                editor.tell(workload.spec_path(&[role.list()]).index(place), added(new, &workload));
            }
        }
    }
}

fn is_in_targeted_rule<const OVERRIDES: bool>(
    resolved: &Resolved<'_, Fragment<OVERRIDES>>,
    role: Role,
    name: &str,
) -> bool {
    resolved.sources().any(|(scope, fragment)| scope.target.is_some() && entry(&fragment.0, role, name).is_some())
}

/// A slip in the name of a container that is to get another image would otherwise add a second one, in silence.
fn added(new: &Value, workload: &Workload<'_>) -> Finding {
    let message = format!("the policy adds the container `{}`", new["name"].str());
    match workload.containers().find(|container| container.program_name() == program_name(new["image"].str())) {
        Some(twin) => Finding::note(
            Id::ContainerAdded,
            format!("{message}, beside `{}`, whose image has the same name", twin.name()),
        )
        .help(format!("if you meant to change that one, write `name: {}`", twin.name())),
        None => Finding::note(Id::ContainerAdded, message).routine(),
    }
}

pub fn report_unmatched<const OVERRIDES: bool>(
    resolved: &Resolved<'_, Fragment<OVERRIDES>>,
    fragment: &Value,
    editor: &mut Editor<'_, '_>,
) {
    let workload = editor.snapshot();
    for role in Role::ALL {
        for name in fragment["spec"][role.list()].items().iter().map(|entry| entry["name"].str()) {
            if name != EACH && !has(&workload, role, name) && !resolved.skips(Some(name)) {
                let mut naming = resolved.sources().filter(|(_, fragment)| entry(&fragment.0, role, name).is_some());
                let severity = if naming.all(|(scope, _)| scope.optional) { Severity::Info } else { Severity::Error };
                editor.tell(workload.spec_path(&[role.list()]), no_such_container(severity, name, role, &workload));
            }
        }
    }
}

/// `fragment` with just one entry for each container that it changes: `"*"` written out, under the entry of that name.
pub fn written_out<const OVERRIDES: bool>(
    resolved: &Resolved<'_, Fragment<OVERRIDES>>,
    fragment: &Value,
    workload: &Workload<'_>,
) -> Value {
    let mut spec = fragment["spec"].clone();
    for role in Role::ALL.into_iter().filter(|role| fragment["spec"][role.list()].is_list()) {
        let mut entries = Vec::new();
        for container in workload.containers().filter(|container| container.role == role) {
            let name = container.name();
            let each = resolved
                .for_container(name)
                .and_then(|narrowed| Some(entry(&narrowed.0, role, EACH)?.with("name", name)));
            let named = entry(fragment, role, name).filter(|_| !resolved.skips(Some(name)));
            entries.extend(match (each, named) {
                (Some(each), Some(named)) => Some(overlay(&each, named, Mode::Layer, role.list())),
                (each, named) => each.or(named.cloned()),
            });
        }
        spec =
            if entries.is_empty() { spec.without(role.list()) } else { spec.with(role.list(), Value::list(entries)) };
    }
    if spec.is_set() { fragment.with("spec", spec) } else { fragment.clone() }
}

fn no_such_container(severity: Severity, name: &str, role: Role, workload: &Workload<'_>) -> Finding {
    let real = || workload.containers().filter(|container| container.role == role).map(|container| container.name());
    let listed =
        if real().count() == 0 { "none".into() } else { words::list(real().map(|name| format!("`{name}`")), 20) };
    let help = match workload.containers().find(|container| container.name() == name) {
        Some(elsewhere) => format!("it is in `{}`", elsewhere.role.list()),
        None => "correct the name, or give the entry an `image` to add it".into(),
    };
    let message = format!("there is no `{name}` in its `{}`, which has {listed}", role.list());
    Finding::new(severity, Id::ContainerUnmatched, message).help(help)
}

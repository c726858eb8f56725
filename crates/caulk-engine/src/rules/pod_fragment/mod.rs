//! `podTemplate` and `podDefaults`: any part of a pod template, to override or to fill.

mod containers;
mod settings;

use caulk_k8s::Workload;
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_yaml::{Path, Value, map};
use settings::Fragment;

use super::editor::Editor;
use super::extra_args::only_appends;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use crate::report::{Finding, Id};

pub type PodTemplate = Fragment<true>;
pub type PodDefaults = Fragment<false>;

impl<const OVERRIDES: bool> Key for Fragment<OVERRIDES> {
    const DECLARATION: Declaration = if OVERRIDES {
        Declaration::new(Effect::Overrides, Reach::Containers)
    } else {
        Declaration::new(Effect::Fills, Reach::Containers)
    };

    fn relabel(resolved: &Resolved<'_, Self>, object: &mut Value, template: Option<&Path>) {
        if let Some((fragment, path)) =
            resolved.get().zip(template).filter(|(fragment, _)| fragment.0["metadata"].is_set())
        {
            object.put(path, overlay(object.at(path), &map! {"metadata" => &fragment.0["metadata"]}, Self::MODE, ""));
        }
    }

    fn is_stricter(&self, &Departure { path, wanted, found, .. }: &Departure<'_>) -> bool {
        let [wanted, found] = [wanted, found].map(|list| Vec::from_iter(list.strings()));
        path.field() == Some("args") && !wanted.is_empty() && only_appends(&wanted, &found)
    }

    fn choose_containers(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        containers::add_new(resolved, editor);
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let Some(fragment) = resolved.get() else { return };
        let before = editor.snapshot();
        containers::report_unmatched(resolved, &fragment.0, editor);
        let merged =
            overlay(before.template(), &containers::written_out(resolved, &fragment.0, &before), Self::MODE, "");
        if merged == *before.template() || !merged.has_children() {
            return;
        }
        editor.set(
            &before.template_path,
            merged,
            if OVERRIDES { "the policy sets this" } else { "the chart leaves this out" },
        );
        keep_pull_secrets(&before, editor);
        unmount_token(&before, editor);
        if !OVERRIDES {
            warn_of_injection(&before, editor);
        }
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        if let Some(fragment) = resolved.get() {
            let workload = grounds.workload;
            let fragment = containers::written_out(resolved, &fragment.0, workload);
            // What the chart may gain there would keep such a default out.
            if !OVERRIDES && fragment["spec"]["nodeSelector"].is_set() {
                grounds.pod(&["affinity"]);
            }
            let listed =
                || ["initContainers", "containers"].into_iter().flat_map(|list| fragment["spec"][list].items());
            for container in workload.containers().filter(|_| !OVERRIDES) {
                if listed().any(|it| it["name"].str() == container.name() && it["env"].is_set()) {
                    grounds.container(container, &["envFrom"]);
                }
            }
            grounds.fields_of(if OVERRIDES { Ground::Same } else { Ground::Held }, &workload.template_path, &fragment);
        }
    }
}

impl<const OVERRIDES: bool> Fragment<OVERRIDES> {
    const MODE: Mode = if OVERRIDES { Mode::Override } else { Mode::Fill };
}

/// Admission copies an account's pull secrets only to a pod that has none, so a pod that gets its first needs them too.
pub fn keep_pull_secrets(before: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    const FIELD: &str = "imagePullSecrets";
    let workload = editor.snapshot();
    let own = workload.spec()[FIELD].items();
    if before.spec()[FIELD].has_children() || own.is_empty() {
        return;
    }
    let Some(account) = editor.surroundings.account_of(&workload) else { return };
    let lost = account[FIELD].items().iter().filter(|secret| !own.contains(secret));
    let reason = format!("the pod no longer inherits those of ServiceAccount/{}", workload.service_account());
    editor.set(&workload.spec_path(&[FIELD]), Value::list(lost.chain(own)), reason);
}

/// The API server mounts the token before any webhook sees a Pod, and switching it off then doesn't unmount it.
pub fn unmount_token(before: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    const FIELD: &str = "automountServiceAccountToken";
    const REASON: &str = "the API server had mounted the token already";
    let workload = editor.snapshot();
    if !editor.surroundings.release.situation.is_live
        || before.spec()[FIELD].is_false()
        || !workload.spec()[FIELD].is_false()
    {
        return;
    }
    let is_token =
        |item: &Value| item["name"].str().strip_prefix("kube-api-access-").is_some_and(|random| random.len() == 5);
    let mounts = workload.containers().map(|container| container.path(&["volumeMounts"]));
    for path in mounts.chain([workload.spec_path(&["volumes"])]) {
        let items = workload.value.at(&path).items();
        if items.iter().any(is_token) {
            editor.set(&path, Value::list(items.iter().filter(|item| !is_token(item))), REASON);
        }
    }
}

/// A container that a webhook adds later inherits the pod's user, and may need root.
pub fn warn_of_injection(before: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    let workload = editor.snapshot();
    let is_filled = |field: &&str| before.security()[*field].is_null() && workload.security()[*field].is_set();
    if let Some(field) = ["runAsNonRoot", "runAsUser"].into_iter().find(is_filled)
        && let Some(switch) = editor.surroundings.injector_of(&workload)
    {
        let message = format!("the containers that `{switch}` asks for will inherit the pod's new `{field}`");
        editor.tell(workload.spec_path(&["securityContext", field]), Finding::warning(Id::InjectedContainer, message));
    }
}

//! Fields of a fragment that do more than they say, because of what the cluster does to a pod.

use caulk_k8s::Workload;
use caulk_yaml::Value;

use crate::report::{Finding, Id};
use crate::rules::editor::Editor;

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

//! Fills a field of the security context that a pod can set for all its containers.

use std::borrow::Cow;

use caulk_k8s::{Container, Workload};
use caulk_yaml::Value;

use crate::report::Basis;
use crate::rules::editor::Editor;

/// What one container should get.
pub struct Wish<'a> {
    pub container: Container<'a>,
    pub value: Value,
    pub reason: Cow<'static, str>,
    pub basis: Basis,
}

/// Once on the pod, if all that would inherit it want the same, and otherwise on each.
pub fn fill(editor: &mut Editor<'_, '_>, workload: &Workload<'_>, field: &str, wishes: &[Wish<'_>]) {
    let Some(first) = wishes.first() else { return };
    let heirs = workload.containers().filter(|container| container.security()[field].is_null()).count();
    // A container that a webhook adds later would inherit the user too, and may need root.
    let has_unseen_heirs = field != "seccompProfile" && editor.surroundings.injector_of(workload).is_some();
    if has_unseen_heirs || heirs > wishes.len() || wishes.iter().any(|wish| wish.value != first.value) {
        return fill_each(editor, field, wishes);
    }
    let least_sure = wishes.iter().map(|wish| wish.basis).fold(first.basis, Basis::max);
    editor.set_by(least_sure, &workload.spec_path(&["securityContext", field]), &first.value, &first.reason);
}

pub fn fill_each(editor: &mut Editor<'_, '_>, field: &str, wishes: &[Wish<'_>]) {
    for wish in wishes {
        editor.set_by(wish.basis, &wish.container.path(&["securityContext", field]), &wish.value, &wish.reason);
    }
}

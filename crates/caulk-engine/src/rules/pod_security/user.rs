//! The UID that a container runs as.

use caulk_k8s::pod_security::{Control, Demand};
use caulk_k8s::{Container, Workload};
use caulk_yaml::Value;
use foldhash::{HashMap, HashSet};

use super::candidate::{Candidate, uses_host};
use super::inherited;
use super::inherited::Wish;
use crate::checks::program;
use crate::lock::RunsAs;
use crate::report::{Basis, Finding, Id};
use crate::rules::editor::Editor;
use crate::surroundings::LockedImage;

pub fn remove_fixed_ids(candidates: &[Candidate<'_>], workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    const REASON: &str = "OpenShift assigns it";
    let keeps_its_user = |it: &Candidate<'_>| it.is_waived(Control::RunAsUser) || it.is_waived(Control::RunAsNonRoot);
    let freed = candidates.iter().filter(|it| it.settings.removes_fixed_ids() && !keeps_its_user(it));
    let freed: Vec<_> = freed.map(|it| it.container).collect();
    if freed.is_empty() || uses_host(workload, editor.waivers) {
        return;
    }
    let names: HashSet<_> = freed.iter().map(|container| container.name()).collect();
    for field in ["runAsUser", "runAsGroup", "fsGroup"] {
        for container in &freed {
            editor.set(&container.path(&["securityContext", field]), Value::Null, REASON);
        }
        // The pod's own stays while a container that is left alone inherits it.
        let is_free_of_it = |c: Container<'_>| c.security()[field].is_set() || names.contains(c.name());
        if workload.containers().all(is_free_of_it) {
            editor.set(&workload.spec_path(&["securityContext", field]), Value::Null, REASON);
        }
    }
}

/// By the name of each container that was given a UID, what that rests on.
pub type NewUids<'a> = HashMap<&'a str, Basis>;

pub fn fill<'a>(candidates: &[Candidate<'a>], workload: &Workload<'_>, editor: &mut Editor<'_, '_>) -> NewUids<'a> {
    let lacks_one = |it: &&Candidate<'_>| {
        it.container.effective("runAsUser").is_null()
            && !it.settings.removes_fixed_ids()
            && !it.is_waived(Control::RunAsNonRoot)
    };
    let mut wishes = Vec::new();
    for candidate in candidates.iter().filter(lacks_one) {
        let Some(wanted) = wanted_uid(candidate, editor) else { continue };
        if uses_host(workload, editor.waivers) || workload.is_windows() {
            break;
        }
        let user = candidate.in_lock().map_or("the manifest names no user".into(), LockedImage::describe_user);
        let (uid, basis, reason) = match wanted {
            Uid::OfImage(uid) => (uid, Basis::Lock, format!("{user}, and the kubelet can check only a number")),
            Uid::OfPolicy(uid) if may_change_user(candidate, uid, editor) => (uid, Basis::Manifest, user),
            Uid::OfPolicy(_) => continue,
        };
        wishes.push(Wish {
            container: candidate.container,
            value: i64::from(uid).into(),
            reason: reason.into(),
            basis,
        });
    }
    inherited::fill(editor, workload, "runAsUser", &wishes);
    wishes.iter().map(|wish| (wish.container.name(), wish.basis)).collect()
}

enum Uid {
    /// The number of the user that the image names.
    OfImage(u32),
    OfPolicy(u32),
}

/// The policy's UID is for an image that isn't known to have a user other than root.
fn wanted_uid(candidate: &Candidate<'_>, editor: &Editor<'_, '_>) -> Option<Uid> {
    match candidate.image_user() {
        Some(RunsAs::Number(_)) => None,
        Some(RunsAs::Name(_, uid)) => will_be_checked(candidate, editor).then_some(Uid::OfImage(uid)),
        _ => candidate.settings.run_as_user.map(Uid::OfPolicy),
    }
}

/// Whether the container has `runAsNonRoot`, or is about to.
fn will_be_checked(candidate: &Candidate<'_>, editor: &Editor<'_, '_>) -> bool {
    candidate.container.effective("runAsNonRoot").is_true()
        || candidate.settings.standard(editor.surroundings.version()).demands(Demand::NonRoot, candidate.workload)
}

/// Reports what the manifest has against the policy's UID, and tells whether it may go in all the same.
fn may_change_user(candidate: &Candidate<'_>, uid: u32, editor: &mut Editor<'_, '_>) -> bool {
    const HELP: &str = "set an `fsGroup` with `podDefaults`, which opens the files to that group, or widen their mode";
    let container = candidate.container;
    if let Some(volume) = candidate.volume_that_needs_root() {
        let message = format!("{container} gets no UID, as only root can use the files that it mounts from `{volume}`");
        editor.tell(container.path(&["volumeMounts"]), Finding::warning(Id::DefaultSkipped, message).help(HELP));
        return false;
    }
    if let Some(volume) = program::closed_volume(container, candidate.workload) {
        let message = format!(
            "UID {uid} can use the files that {container} mounts from `{}` only if the image leaves it in root's group",
            volume.name
        );
        editor.tell(container.path(&["volumeMounts"]), Finding::warning(Id::VolumeOwnership, message).help(HELP));
    }
    true
}

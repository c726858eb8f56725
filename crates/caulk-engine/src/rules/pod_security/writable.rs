//! A read-only root filesystem, with an emptyDir for each path that must stay writable.

use caulk_k8s::{Container, Role, Workload, names, volume_type};
use caulk_yaml::{Value, map};

use super::candidate::{Candidate, asks_for_privileges};
use super::settings::PodSecurity;
use crate::report::{Basis, Finding, Id};
use crate::rules::editor::Editor;
use crate::rules::enforcement::Lack;
use crate::rules::layering::Resolved;
use crate::rules::waiver::{Control, Waivers};

const FIELD: &str = "readOnlyRootFilesystem";
pub const CONTROL: Control = Control(FIELD);

struct WritablePath<'a> {
    path: &'a str,
    reason: String,
    basis: Basis,
}

pub fn read_only_root(candidates: &[Candidate<'_>], workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    let has_a_say =
        |it: &&Candidate<'_>| it.settings.wants_read_only_root() || !it.settings.writable_paths().is_empty();
    let mut has_new_volumes = false;
    for candidate in candidates.iter().filter(has_a_say).filter(|_| !workload.is_windows()) {
        let container = candidate.container;
        let own = &container.security()[FIELD];
        if own.is_null() && candidate.settings.wants_read_only_root() && !candidate.is_waived(CONTROL) {
            editor.set(&container.path(&["securityContext", FIELD]), true, "the policy asks for a read-only root");
        } else if !own.is_true() {
            continue;
        }
        restore_lost_volumes(container, editor);
        let mut paths: Vec<WritablePath<'_>> = Vec::new();
        for path in candidate.settings.writable_paths().iter().map(|path| path.trim_end_matches('/')) {
            if paths.iter().all(|listed| listed.path != path) && !is_provided(path, container, workload) {
                paths.push(WritablePath { path, reason: format!("{path} must stay writable"), basis: Basis::Manifest });
            }
        }
        add_image_volumes(candidate, &mut paths, editor);
        for path in &paths {
            has_new_volumes |= mount_empty_dir(path, container, editor);
        }
    }
    if has_new_volumes {
        let message = "its writable paths are emptyDir volumes, which make `kubectl drain` ask for a flag";
        editor.tell(workload.spec_path(&["volumes"]), Finding::note(Id::EmptyDirDrain, message));
    }
}

pub fn lacks(resolved: &Resolved<'_, PodSecurity>, workload: &Workload<'_>, waivers: &Waivers<'_>) -> Vec<Lack> {
    let is_asked =
        |it: &Container<'_>| resolved.for_container(it.name()).is_some_and(PodSecurity::wants_read_only_root);
    let lack = |container: Container<'_>| {
        let why = match &container.security()[FIELD] {
            own if own.is_true() || workload.is_windows() || container.role == Role::Ephemeral => return None,
            own if own.is_set() => Some("it has `false` there, which only `podTemplate` replaces"),
            _ => asks_for_privileges(container, workload, waivers)
                .then_some("it asks for root or privileges, so caulk leaves it as it is"),
        };
        let what = format!("{container} has a writable root");
        Some(Lack::new(CONTROL, container.path(&["securityContext", FIELD]), what).because(why))
    };
    workload.containers().filter(is_asked).filter_map(lack).collect()
}

/// An override of `volumes` takes away what an earlier run added, and leaves the mounts that it added for them.
fn restore_lost_volumes(container: Container<'_>, editor: &mut Editor<'_, '_>) {
    for mount in container.value["volumeMounts"].items() {
        let (workload, name, path) = (editor.snapshot(), mount["name"].str(), mount["mountPath"].str());
        if workload.volume_names().all(|taken| taken != name)
            && names_for(path, container).take(2).any(|ours| ours == name)
        {
            editor.append(
                &workload.spec_path(&["volumes"]),
                [empty_dir(name)],
                format_args!("{path} must stay writable"),
            );
        }
    }
}

/// containerd keeps an image's `VOLUME` writable under a read-only root, and CRI-O doesn't.
fn add_image_volumes<'a>(candidate: &'a Candidate<'_>, paths: &mut Vec<WritablePath<'a>>, editor: &mut Editor<'_, '_>) {
    let (Some(image), container) = (candidate.in_lock(), candidate.container) else { return };
    let mut volumes: Vec<&str> =
        image.volumes().map(|volume| volume.path.as_str()).filter(|path| *path != "/").collect();
    volumes.sort_unstable();
    volumes.dedup();
    for path in volumes {
        let mounts = container.value["volumeMounts"].items().iter().map(|mount| mount["mountPath"].str());
        // Below a mount, an emptyDir would take data off the volume that it was meant for.
        if mounts.chain(paths.iter().map(|listed| listed.path)).any(|above| names::is_within(path, above)) {
            continue;
        }
        if image.volumes().any(|volume| volume.path == path && volume.has_files) {
            let message = format!(
                "{container} gets no emptyDir at {path}, a volume of {}, as it would hide the image's files",
                image.name
            );
            let help = "containerd keeps the path writable, and CRI-O doesn't; if the files can go, list it in `writablePaths`";
            editor.tell(container.path(&["image"]), Finding::warning(Id::DefaultSkipped, message).help(help));
        } else {
            paths.push(WritablePath {
                path,
                reason: format!("{path} is a volume of {}", image.name),
                basis: Basis::Lock,
            });
        }
    }
}

/// False if it can't be done.
fn mount_empty_dir(writable: &WritablePath<'_>, container: Container<'_>, editor: &mut Editor<'_, '_>) -> bool {
    let (path, reason, basis) = (writable.path, &writable.reason, writable.basis);
    if container.value["volumeDevices"].items().iter().any(|device| device["devicePath"].str() == path) {
        let message = format!("{container} gets no volume at {path}, where it has a block device");
        editor.tell(container.path(&["volumeDevices"]), Finding::warning(Id::DefaultSkipped, message));
        return false;
    }
    let workload = editor.snapshot();
    let name = free_volume_name(path, container, editor);
    if workload.volume_names().all(|taken| taken != name) {
        editor.append_by(basis, &workload.spec_path(&["volumes"]), [empty_dir(&name)], reason);
    }
    editor.append_by(basis, &container.path(&["volumeMounts"]), [map! {"name" => name, "mountPath" => path}], reason);
    true
}

/// Whether something is mounted at `path`, or a writable volume above it, whose files an emptyDir would hide.
fn is_provided(path: &str, container: Container<'_>, workload: &Workload<'_>) -> bool {
    let is_writable = |mount: &Value| {
        let volume = workload.volumes().iter().find(|volume| volume["name"] == mount["name"]);
        let is_projection = volume
            .is_some_and(|volume| matches!(volume_type(volume), "configMap" | "secret" | "projected" | "downwardAPI"));
        !mount["readOnly"].is_true() && !is_projection
    };
    container.value["volumeMounts"].items().iter().any(|mount| {
        let above = mount["mountPath"].str();
        above.trim_end_matches('/') == path || names::is_within(path, above) && is_writable(mount)
    })
}

fn empty_dir(name: &str) -> Value {
    map! {"name" => name, "emptyDir" => map! {}}
}

/// The names for a volume at `path`, the best first. Each container gets its own, as its root filesystem was its own.
fn names_for(path: &str, container: Container<'_>) -> impl Iterator<Item = String> {
    let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = std::iter::once(container.name()).chain(words).collect::<Vec<_>>().join("-").to_lowercase();
    let first = Some(plain.clone()).filter(|name| name.len() <= names::LONGEST_LABEL);
    let hashed =
        (0..).map(move |attempt: u32| names::hashed(&plain, &format!("{path}/{attempt}"), names::LONGEST_LABEL));
    first.into_iter().chain(hashed)
}

fn free_volume_name(path: &str, container: Container<'_>, editor: &Editor<'_, '_>) -> String {
    let workload = editor.workload();
    // A volume of an earlier run may have lost its mount to an override, and is then used again.
    let is_mounted = |name: &str| {
        let mut mounts = workload.containers().flat_map(|container| container.value["volumeMounts"].items());
        mounts.any(|mount| mount["name"].str() == name)
    };
    let is_spare = |name: &str| workload.volumes().contains(&empty_dir(name)) && !is_mounted(name);
    names_for(path, container)
        .filter(|name| !editor.is_removed_volume(name))
        .find(|name| workload.volume_names().all(|taken| taken != name) || is_spare(name))
        .unwrap_or_default()
}

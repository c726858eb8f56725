//! How a container uses volumes: as folders, or as block devices.

use super::constraint::Constraint::{AtMostOne, May, Needs, With};
use super::constraint::Expected::{Any, OneOf};
use super::constraint::{Constraint, DIRECT_PATH, RELATIVE_PATH};
use super::inspector::Inspector;
use super::place::{ListIndex, Place};
use crate::volume_type;

pub const MOUNT: &[Constraint] = &[
    Needs("name", Any),
    Needs("mountPath", Any),
    May("subPath", RELATIVE_PATH),
    May("subPathExpr", RELATIVE_PATH),
    AtMostOne(&["subPath", "subPathExpr"]),
    May("mountPropagation", OneOf(&["None", "HostToContainer", "Bidirectional"])),
    May("recursiveReadOnly", OneOf(&["Disabled", "IfPossible", "Enabled"])),
    With("recursiveReadOnly", recursive_read_only),
];

pub const DEVICE: &[Constraint] = &[Needs("name", Any), Needs("devicePath", DIRECT_PATH)];

fn recursive_read_only(inspector: &mut Inspector<'_>, mount: Place<'_>) {
    let [recursive, read_only, propagation] =
        ["recursiveReadOnly", "readOnly", "mountPropagation"].map(|f| mount.get(f));
    if recursive.str() == "Disabled" {
        return;
    }
    if !read_only.value.is_true() {
        inspector.conflict(recursive, read_only, "needs `readOnly: true`");
    }
    if propagation.is_set() && propagation.str() != "None" {
        inspector.conflict(recursive, propagation, "can't be set beside `mountPropagation`");
    }
}

pub fn mounts(inspector: &mut Inspector<'_>, container: Place<'_>) {
    for mount in container.get("volumeMounts").items() {
        let name = mount.name();
        if inspector.volumes.find(name).is_none() && inspector.claim_templates.find(name).is_none() {
            inspector.add(&[mount], format!("{container} mounts `{name}`, which is not a volume of the pod"));
        }
        if mount.value["mountPropagation"].str() == "Bidirectional" {
            let privileged = container.get("securityContext").get("privileged");
            if !privileged.value.is_true() {
                let message = format!("{container} must be privileged to mount `{name}` as `Bidirectional`");
                inspector.add(&[mount.get("mountPropagation"), privileged], message);
            }
        }
    }
}

pub fn devices(inspector: &mut Inspector<'_>, container: Place<'_>) {
    let mounts = container.get("volumeMounts");
    let (by_name, by_path) = (ListIndex::by_name(mounts), ListIndex::new(mounts, |mount| mount["mountPath"].str()));
    let host_users = inspector.pod.get("hostUsers");
    for device in container.get("volumeDevices").items() {
        let name = device.name();
        match inspector.volumes.find(name) {
            _ if inspector.claim_templates.find(name).is_some() => {}
            Some(volume) if ["persistentVolumeClaim", "ephemeral"].contains(&volume_type(volume.value)) => {}
            Some(volume) => inspector.conflict(device, volume, "needs a volume that is a claim"),
            None => inspector.refuse(device, "is not a volume of the pod"),
        }
        if let Some(mount) = by_name.find(name) {
            inspector.conflict(mount, device, "is one of its `volumeDevices` too");
        }
        if let Some(mount) = by_path.find(device.value["devicePath"].str()) {
            inspector.conflict(mount, device, format_args!("has the path of its device `{name}`"));
        }
        if host_users.value.is_false() {
            inspector.conflict(device, host_users, "can't be used with `hostUsers: false`");
        }
    }
}

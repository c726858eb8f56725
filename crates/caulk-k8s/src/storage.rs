//! The objects that take data with them when they are deleted.

use caulk_yaml::Value;

use crate::resource;

/// The fields in which operators' resources ask for disks, and Crossplane's for something in a cloud.
const FIELDS: [&str; 14] = [
    "dataVolumeClaimSpec",
    "dataVolumeTemplates",
    "diskSize",
    "forProvider",
    "persistence",
    "persistentVolumeClaim",
    "pvc",
    "storage",
    "storageClass",
    "storageClassName",
    "storageSize",
    "volume",
    "volumeClaimTemplate",
    "volumeClaimTemplates",
];
/// How the custom kinds end that are data themselves.
const KINDS: [&str; 8] =
    ["Backup", "Bucket", "BucketClaim", "Database", "Snapshot", "SnapshotContent", "Topic", "Volume"];

/// What is deleted with the object, if that may be data.
pub fn going_with(object: &Value) -> Option<&'static str> {
    let (kind, spec) = (resource::kind(object), &object["spec"]);
    let deletes_claims = spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"].str() == "Delete";
    match kind {
        "PersistentVolumeClaim" => Some("its data"),
        "PersistentVolume" if spec["persistentVolumeReclaimPolicy"].str() == "Delete" => Some("its data"),
        "Namespace" => Some("everything in it"),
        resource::CRD => Some("every object of that kind"),
        "StatefulSet" if deletes_claims && spec["volumeClaimTemplates"].has_children() => {
            Some("its claims and their data")
        }
        _ if resource::is_built_in(object) => None,
        _ => (KINDS.iter().any(|end| kind.ends_with(end)) || asks_for_storage(spec))
            .then_some("any data that its operator keeps for it"),
    }
}

fn asks_for_storage(value: &Value) -> bool {
    // A pod's `volumes` only use claims, which are objects of their own.
    let fields = value.entries().iter().filter(|(key, field)| key != "volumes" && field.is_set());
    fields.clone().any(|(key, _)| FIELDS.contains(&key.as_str()))
        || fields.map(|(_, field)| field).chain(value.items()).any(asks_for_storage)
}

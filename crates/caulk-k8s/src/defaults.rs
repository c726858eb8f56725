//! What the API server makes of a field that a manifest leaves out or leaves empty.
//!
//! A field is known by its name and that of the map or list that holds it. At the top, that is the object's kind.

use caulk_yaml::{Value, map};

use crate::resource::RBAC_GROUP;

/// The value that the server gives `field` of `holder`, where that has none. Null if it gives none.
pub fn of(parent: &str, field: &str, holder: &Value) -> Value {
    let is_probe = matches!(parent, "livenessProbe" | "readinessProbe" | "startupProbe");
    let is_container = matches!(parent, "containers" | "initContainers" | "ephemeralContainers");
    match (parent, field) {
        (_, "imagePullPolicy") if is_container => pull_policy(holder["image"].str()).into(),
        (_, "terminationMessagePath") if is_container => "/dev/termination-log".into(),
        (_, "terminationMessagePolicy") if is_container => "File".into(),
        (_, "timeoutSeconds" | "successThreshold") if is_probe => 1.into(),
        (_, "periodSeconds") if is_probe => 10.into(),
        (_, "failureThreshold") if is_probe => 3.into(),
        ("spec", "terminationGracePeriodSeconds") => 30.into(),
        ("spec", "revisionHistoryLimit") => 10.into(),
        ("secret" | "configMap" | "downwardAPI" | "projected", "defaultMode") => 0o644.into(),
        ("serviceAccountToken", "expirationSeconds") => 3600.into(),
        ("azureDisk", "readOnly") | ("fileKeyRef", "optional") => false.into(),
        ("image", "pullPolicy") => pull_policy(holder["reference"].str()).into(),
        ("volumes", "emptyDir") if has_no_source(holder) => map! {},
        _ => text_of(parent, field).into(),
    }
}

fn text_of(parent: &str, field: &str) -> Option<&'static str> {
    Some(match (parent, field) {
        ("spec", "dnsPolicy") => "ClusterFirst",
        ("spec", "restartPolicy") => "Always",
        ("spec", "schedulerName") => "default-scheduler",
        ("ports", "protocol") => "TCP",
        ("httpGet", "path") => "/",
        ("httpGet", "scheme") => "HTTP",
        ("fieldRef", "apiVersion") | ("volumeClaimTemplates", "apiVersion") => "v1",
        ("resourceFieldRef", "divisor") => "0",
        ("iscsi", "iscsiInterface") => "default",
        ("rbd", "pool") => "rbd",
        ("rbd", "user") => "admin",
        ("rbd", "keyring") => "/etc/ceph/keyring",
        ("azureDisk", "cachingMode") => "ReadWrite",
        ("azureDisk", "kind") => "Shared",
        ("azureDisk", "fsType") => "ext4",
        ("scaleIO", "storageMode") => "ThinProvisioned",
        ("scaleIO", "fsType") => "xfs",
        ("spec", "podManagementPolicy") => "OrderedReady",
        ("spec", "volumeMode") => "Filesystem",
        ("volumeClaimTemplates", "kind") => "PersistentVolumeClaim",
        ("status", "phase") => "Pending",
        ("spec", "completionMode") => "NonIndexed",
        ("onPodConditions", "status") => "True",
        ("Secret", "type") => "Opaque",
        ("roleRef", "apiGroup") => RBAC_GROUP,
        ("PriorityClass", "preemptionPolicy") => "PreemptLowerPriority",
        ("StorageClass", "reclaimPolicy") => "Delete",
        ("StorageClass", "volumeBindingMode") => "Immediate",
        _ => return None,
    })
}

fn pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let last_part = name.rsplit('/').next().unwrap_or(name);
    match last_part.split_once(':') {
        Some((_, "latest")) => "Always",
        None if !has_digest && !image.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

fn has_no_source(volume: &Value) -> bool {
    volume.entries().iter().all(|(key, source)| key == "name" || source.is_null())
}

/// Whether the server can't tell this value from an absent one.
pub fn is_as_good_as_absent(parent: &str, field: &str, value: &Value) -> bool {
    const OFF_UNLESS_SET: [&str; 7] = ["hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "readOnly"];
    const ZERO_UNLESS_SET: [&str; 8] = [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
        "hostPort",
        "partition",
        "value",
    ];
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag && OFF_UNLESS_SET.contains(&field) && parent != "csi",
        Value::Number(_) => value.as_int() == Some(0) && ZERO_UNLESS_SET.contains(&field),
        // An empty class asks for none, where an absent one asks for the default.
        Value::String(text) => text.is_empty() && field != "storageClassName",
        Value::List(items) => items.is_empty(),
        Value::Map(_) => !value.has_children() && is_always_there(parent, field),
    }
}

/// Whether a map counts only by what is in it. Most others, such as `emptyDir: {}`, say something by being there.
pub fn is_always_there(parent: &str, field: &str) -> bool {
    has_free_keys(field)
        || matches!(field, "metadata" | "spec" | "status" | "resources" | "preference")
        || (parent, field) == ("spec", "securityContext")
}

/// Whether the keys of a map are the user's own. An entry of such a map counts even when it is empty.
pub fn has_free_keys(field: &str) -> bool {
    holds_quantities(field)
        || matches!(
            field,
            "labels" | "annotations" | "matchLabels" | "nodeSelector" | "parameters" | "volumeAttributes" | "options"
        )
}

fn holds_quantities(field: &str) -> bool {
    matches!(field, "limits" | "requests" | "overhead")
}

/// Whether the server rewrites the value in its own way: `0.5` as `500m`.
pub fn is_quantity(parent: &str, field: &str) -> bool {
    holds_quantities(parent) || matches!(field, "sizeLimit" | "divisor")
}

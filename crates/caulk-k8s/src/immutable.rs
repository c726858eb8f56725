//! What the API server refuses to change on an object that exists.

use caulk_yaml::{Path, Value};

use crate::resource;

/// By kind, the immutable fields: those of `spec` by name, and the others with a leading slash.
const FIELDS: [(&str, &[&str]); 18] = [
    ("Deployment", &["selector"]),
    ("DaemonSet", &["selector"]),
    ("ReplicaSet", &["selector"]),
    (
        "StatefulSet",
        &["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates", "revisionHistoryLimit"],
    ),
    ("Job", &["template", "selector", "completionMode", "podFailurePolicy", "successPolicy"]),
    ("Service", &["clusterIP", "clusterIPs", "ipFamilies", "loadBalancerClass", "healthCheckNodePort"]),
    (
        "PersistentVolumeClaim",
        &["accessModes", "storageClassName", "volumeMode", "volumeName", "selector", "dataSource", "dataSourceRef"],
    ),
    ("PersistentVolume", &["volumeMode", "nodeAffinity", "csi", "hostPath", "local", "nfs", "iscsi", "fc"]),
    ("Secret", &["/type"]),
    ("RoleBinding", &["/roleRef"]),
    ("ClusterRoleBinding", &["/roleRef"]),
    ("ResourceQuota", &["scopes"]),
    ("EndpointSlice", &["/addressType"]),
    ("IngressClass", &["controller"]),
    ("PriorityClass", &["/value", "/preemptionPolicy"]),
    ("RuntimeClass", &["/handler"]),
    ("StorageClass", &["/provisioner", "/parameters", "/reclaimPolicy", "/volumeBindingMode"]),
    ("CustomResourceDefinition", &["group", "scope"]),
];

/// The immutable fields of `object`, beside its identity.
pub fn fields(object: &Value) -> impl Iterator<Item = Path> {
    let of_kind = FIELDS.iter().filter(|(kind, _)| *kind == resource::kind(object) && resource::is_built_in(object));
    of_kind.flat_map(|(_, fields)| *fields).map(|field| match field.strip_prefix('/') {
        Some(top) => Path::of(&[top]),
        None => Path::of(&["spec", field]),
    })
}

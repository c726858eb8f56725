//! What every object has: a kind, a name, annotations.

use std::fmt;

use caulk_yaml::{Text, Value};
use serde::Serialize;

pub const CRD: &str = "CustomResourceDefinition";
pub const BUDGET: &str = "PodDisruptionBudget";
pub const POD_SECURITY_POLICY: &str = "PodSecurityPolicy";
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub const HOOK: &str = "helm.sh/hook";
pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
/// Argo CD applies one wave after another, and waits for each to be healthy.
pub const ARGO_WAVE: &str = "argocd.argoproj.io/sync-wave";
/// How Helm 4 tells which template an object came from.
pub const HELM_TEMPLATE: &str = "postrenderer.helm.sh/postrender-filename";
/// Where `kubectl apply` keeps the manifest that it was given.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How Helm 3 tells it, in a comment above the object.
pub const SOURCE_COMMENT: &str = "# Source: ";
/// On a pod template, for the data of the ConfigMaps and Secrets that it uses.
pub const CHECKSUM: &str = "caulk.dev/config-checksum";
pub const GENERATED_FOR: &str = "caulk.dev/generated-for";
/// Tells an object that an earlier run added from one of the chart's with the same name. Its value is the
/// `Kind/name` in the policy, which a patch may have changed on the object.
pub const EXTRA_OBJECT: &str = "caulk.dev/extra-object";

/// How messages and reports name an object. To compare objects, use [`super::Identity`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub api_version: Text,
    pub kind: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Text>,
    pub name: Text,
}

impl Resource {
    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_text().cloned().unwrap_or_default();
        let metadata = &object["metadata"];
        Self {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: namespace(object).cloned(),
            name: text(metadata["name"].or(&metadata["generateName"])),
        }
    }

    /// With all that a target could differ in.
    pub fn in_full(&self) -> String {
        let namespace = self.namespace.as_ref().map_or(String::new(), |name| format!(" in {name}"));
        format!("{self} ({}{namespace})", self.api_version)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The group, which is empty for the core kinds, and the version.
pub fn group_version(object: &Value) -> (&str, &str) {
    let api_version = object["apiVersion"].str();
    // The text is so short that a plain scan beats `split_once`.
    api_version
        .bytes()
        .position(|byte| byte == b'/')
        .map_or(("", api_version), |at| (&api_version[..at], &api_version[at + 1..]))
}

pub fn group(object: &Value) -> &str {
    group_version(object).0
}

pub fn kind(object: &Value) -> &str {
    object["kind"].str()
}

pub fn is(object: &Value, of_group: &str, of_kind: &str) -> bool {
    kind(object) == of_kind && group(object) == of_group
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].str()
}

pub fn namespace(object: &Value) -> Option<&Text> {
    object["metadata"]["namespace"].as_text().filter(|namespace| !namespace.is_empty())
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a Value {
    &object["metadata"]["annotations"][key]
}

pub fn is_secret(object: &Value) -> bool {
    kind(object) == "Secret"
}

pub fn is_pod_security_policy(object: &Value) -> bool {
    kind(object) == POD_SECURITY_POLICY && matches!(group(object), "policy" | "extensions")
}

pub fn is_generated(object: &Value) -> bool {
    annotation(object, GENERATED_FOR).is_set()
}

/// Whether Helm or Argo CD runs the object as a hook, outside the release proper.
pub fn is_hook(object: &Value) -> bool {
    annotation(object, HOOK).is_set() || annotation(object, ARGO_HOOK).is_set()
}

/// The owner reference of the object's controller.
pub fn controller(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"].is_true())
}

/// Whether an annotation is the bookkeeping of Helm, kustomize or kpt, which belongs to one object alone.
pub fn is_host_annotation(key: &str) -> bool {
    let domain = key.split('/').next().unwrap_or_default();
    key == HELM_TEMPLATE
        || ["config.kubernetes.io", "config.k8s.io", "kpt.dev"].iter().any(|host| domain.ends_with(host))
}

/// Whether the object is of a built-in kind that has no namespace.
pub fn is_cluster_scoped(object: &Value) -> bool {
    const KINDS: [&str; 24] = [
        "APIService",
        "CSIDriver",
        "CSINode",
        "CertificateSigningRequest",
        "ClusterRole",
        "ClusterRoleBinding",
        "CustomResourceDefinition",
        "DeviceClass",
        "FlowSchema",
        "IngressClass",
        "MutatingWebhookConfiguration",
        "Namespace",
        "Node",
        "PersistentVolume",
        "PodSecurityPolicy",
        "PriorityClass",
        "PriorityLevelConfiguration",
        "RuntimeClass",
        "StorageClass",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration",
        "VolumeAttachment",
        "VolumeAttributesClass",
    ];
    KINDS.contains(&kind(object)) && is_built_in(object)
}

/// Whether the API server itself serves the object's group. Many other groups end in `k8s.io` too.
pub fn is_built_in(object: &Value) -> bool {
    const SUFFIXED: [&str; 17] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "internal.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    ];
    let group = group(object);
    matches!(group, "" | "apps" | "autoscaling" | "batch" | "extensions" | "policy")
        || group.strip_suffix(".k8s.io").is_some_and(|name| SUFFIXED.contains(&name))
}

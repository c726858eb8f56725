//! The fields in which one object names another.

use super::container::Role;
use super::identity::Name;
use super::resource;
use super::workload::Workload;
use crate::value::{Path, Value};

pub struct Reference<'a> {
    /// Where the name stands.
    pub path: Path,
    pub to: Name,
    /// The mapping that holds the name, and may hold a `namespace`, a `kind` or `optional` beside it.
    holder: &'a Value,
}

impl<'a> Reference<'a> {
    /// The namespace that the reference itself gives. Without one, it means that of its own object.
    pub fn namespace(&self) -> Option<&'a str> {
        Some(self.holder["namespace"].str()).filter(|namespace| !namespace.is_empty())
    }

    pub fn is_optional(&self) -> bool {
        self.holder["optional"].is_true()
    }
}

/// The kind that is named, and the keys that lead to the name. A list on the way stands for each of its items.
type ReferenceField = (&'static str, &'static str);

/// Stands for the `kind` beside the name.
const STATED: &str = "";

const OF_POD: [ReferenceField; 18] = [
    ("ServiceAccount", "serviceAccountName"),
    ("ServiceAccount", "serviceAccount"),
    ("PriorityClass", "priorityClassName"),
    ("RuntimeClass", "runtimeClassName"),
    ("Secret", "imagePullSecrets name"),
    ("ConfigMap", "volumes configMap name"),
    ("ConfigMap", "volumes projected sources configMap name"),
    ("Secret", "volumes secret secretName"),
    ("Secret", "volumes projected sources secret name"),
    ("Secret", "volumes csi nodePublishSecretRef name"),
    ("Secret", "volumes azureFile secretName"),
    ("Secret", "volumes cephfs secretRef name"),
    ("Secret", "volumes iscsi secretRef name"),
    ("Secret", "volumes rbd secretRef name"),
    ("PersistentVolumeClaim", "volumes persistentVolumeClaim claimName"),
    ("StorageClass", "volumes ephemeral volumeClaimTemplate spec storageClassName"),
    ("ResourceClaim", "resourceClaims resourceClaimName"),
    ("ResourceClaimTemplate", "resourceClaims resourceClaimTemplateName"),
];

const OF_CONTAINER: [ReferenceField; 4] = [
    ("ConfigMap", "env valueFrom configMapKeyRef name"),
    ("ConfigMap", "envFrom configMapRef name"),
    ("Secret", "env valueFrom secretKeyRef name"),
    ("Secret", "envFrom secretRef name"),
];

fn fields_of(kind: &str) -> &'static [ReferenceField] {
    match kind {
        "StatefulSet" => {
            &[("Service", "spec serviceName"), ("StorageClass", "spec volumeClaimTemplates spec storageClassName")]
        }
        "HorizontalPodAutoscaler" | "ScaledObject" => &[(STATED, "spec scaleTargetRef name")],
        "VerticalPodAutoscaler" => &[(STATED, "spec targetRef name")],
        "Rollout" => &[(STATED, "spec workloadRef name")],
        "RoleBinding" | "ClusterRoleBinding" => &[(STATED, "roleRef name"), (STATED, "subjects name")],
        "ServiceAccount" => &[("Secret", "imagePullSecrets name"), ("Secret", "secrets name")],
        "PersistentVolumeClaim" => {
            &[("PersistentVolume", "spec volumeName"), ("StorageClass", "spec storageClassName")]
        }
        "PersistentVolume" => &[("StorageClass", "spec storageClassName"), ("Secret", "spec azureFile secretName")],
        "StorageClass" => &[
            ("Secret", "parameters secretName"),
            ("Secret", "parameters adminSecretName"),
            ("Secret", "parameters userSecretName"),
            ("Secret", "parameters secretRef"),
        ],
        "Ingress" => &[
            ("IngressClass", "spec ingressClassName"),
            ("Service", "spec defaultBackend service name"),
            ("Service", "spec rules http paths backend service name"),
            ("Service", "spec backend serviceName"),
            ("Service", "spec rules http paths backend serviceName"),
            ("Secret", "spec tls secretName"),
            ("Secret", "metadata annotations ingress.kubernetes.io/auth-secret"),
            ("Secret", "metadata annotations nginx.ingress.kubernetes.io/auth-secret"),
            ("Secret", "metadata annotations nginx.ingress.kubernetes.io/auth-tls-secret"),
            ("ConfigMap", "metadata annotations nginx.ingress.kubernetes.io/fastcgi-params-configmap"),
        ],
        "HTTPRoute" | "GRPCRoute" | "TCPRoute" | "TLSRoute" | "UDPRoute" => {
            &[("Service", "spec rules backendRefs name")]
        }
        "APIService" => &[("Service", "spec service name")],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            &[("Service", "webhooks clientConfig service name")]
        }
        resource::CRD => &[("Service", "spec conversion webhook clientConfig service name")],
        "ValidatingAdmissionPolicyBinding" => &[("ValidatingAdmissionPolicy", "spec policyName")],
        _ => &[],
    }
}

/// The objects that a pod needs.
pub fn of_pod<'a>(workload: &'a Workload<'_>) -> Vec<Reference<'a>> {
    let (spec, mut found) = (workload.spec(), Vec::new());
    for (kind, keys) in OF_POD {
        collect(spec, &|| workload.spec_path(&[]), kind, keys, &mut found);
    }
    for list in Role::ALL.map(Role::list).into_iter().filter(|list| spec[list].has_children()) {
        for (kind, keys) in OF_CONTAINER {
            collect(&spec[list], &|| workload.spec_path(&[list]), kind, keys, &mut found);
        }
    }
    found
}

/// The objects that `object` names outside any pod template.
pub fn of_object(object: &Value) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    for (kind, keys) in fields_of(resource::kind(object)) {
        collect(object, &Path::default, kind, keys, &mut found);
    }
    if resource::group(object) == resource::RBAC_GROUP {
        for (at, rule) in object["rules"].items().iter().enumerate() {
            collect_granted(rule, &Path::of(&["rules"]).index(at), &mut found);
        }
    }
    found
}

/// `path` gives the place of `value`, which is only needed where a reference is found.
fn collect<'a>(value: &'a Value, path: &dyn Fn() -> Path, kind: &str, keys: &str, found: &mut Vec<Reference<'a>>) {
    for (at, item) in value.items().iter().enumerate() {
        collect(item, &|| path().index(at), kind, keys, found);
    }
    match keys.split_once(' ') {
        Some((key, rest)) if value[key].has_children() => collect(&value[key], &|| path().key(key), kind, rest, found),
        None if !value[keys].str().is_empty() => {
            // Only KEDA lets the kind be left out, and it then means a Deployment.
            let stated = value["kind"].as_text().map_or("Deployment", |kind| kind.as_str());
            let to = Name::new(if kind == STATED { stated } else { kind }, value[keys].str());
            found.push(Reference { path: path().key(keys), to, holder: value });
        }
        _ => {}
    }
}

/// The objects that one rule of a role names.
fn collect_granted<'a>(rule: &'a Value, path: &Path, found: &mut Vec<Reference<'a>>) {
    const KINDS: [(&str, &str); 4] = [
        ("configmaps", "ConfigMap"),
        ("secrets", "Secret"),
        ("persistentvolumes", "PersistentVolume"),
        ("podsecuritypolicies", resource::POD_SECURITY_POLICY),
    ];
    for (_, kind) in KINDS.iter().filter(|(plural, _)| rule["resources"].strings().any(|name| name == *plural)) {
        for (at, name) in rule["resourceNames"].strings().enumerate() {
            found.push(Reference {
                path: path.key("resourceNames").index(at),
                to: Name::new(kind, name),
                holder: rule,
            });
        }
    }
}

//! Who names or selects what. Removing, renaming and relabelling all ask this one table.

use caulk_yaml::{Path, Value};

use crate::container::Role;
use crate::identity::Name;
use crate::resource;
use crate::selector::Selector;
use crate::workload::Workload;

pub struct Reference<'a> {
    /// Where the name or the selector stands.
    pub path: Path,
    pub to: Wanted,
    /// What it needs in there, each with the place that says so.
    pub parts: Vec<(Path, Part<'a>)>,
    /// The mapping that holds the name or the selector, and may hold a `namespace`, a `kind` or `optional` beside it.
    holder: &'a Value,
    row: &'static Row,
}

pub enum Wanted {
    Named(Name),
    /// Objects of one kind, or [`PODS`].
    Selected(&'static str, Selector),
    /// The pod that has the reference.
    Itself,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// A port of a pod or of a Service, by its name or its number.
    Port(&'a Value),
    Container(&'a Value),
    /// A key of a ConfigMap or a Secret.
    Key(&'a Value),
}

impl<'a> Reference<'a> {
    pub fn name(&self) -> Option<&Name> {
        if let Wanted::Named(name) = &self.to { Some(name) } else { None }
    }

    /// The namespace that the reference itself gives. Without one, it means that of its own object.
    pub fn namespace(&self) -> Option<&'a str> {
        let stated = self.holder["namespace"].str();
        let before_the_name = || Some(self.holder[self.path.field()?].str().split_once('/')?.0);
        Some(stated)
            .filter(|namespace| !namespace.is_empty())
            .or_else(before_the_name)
            .filter(|_| self.name().is_some())
    }

    /// Whether a selector looks in other namespaces than its own object's.
    pub fn crosses_namespaces(&self) -> bool {
        self.holder.entries().iter().any(|(key, value)| key.to_lowercase().contains("namespace") && value.is_set())
    }

    /// Whether all is well without what it refers to.
    pub fn is_optional(&self) -> bool {
        self.row.is_optional || self.holder["optional"].is_true()
    }

    /// Whether it is rewritten when a patch renames its object.
    pub fn follows_renames(&self) -> bool {
        self.row.follows_renames
    }
}

/// Paths are keys with spaces between them. A list on the way stands for each of its items, and `a|b` for the first of
/// two keys that is set.
#[derive(Clone, Copy)]
struct Row {
    kind: &'static str,
    by: By,
    /// The mapping that the other paths start from.
    within: &'static str,
    keys: &'static str,
    parts: Parts,
    follows_renames: bool,
    is_optional: bool,
}

/// Each sort of part, with the keys that lead to its name.
type Parts = &'static [(fn(&Value) -> Part<'_>, &'static str)];

#[derive(Clone, Copy)]
enum By {
    Name,
    Selector,
    Nothing,
}

/// Stands for the `kind` beside the name.
const STATED: &str = "";
/// Stands for the pods of any workload.
pub const PODS: &str = "Pod";

/// A name that follows a rename.
const fn named(kind: &'static str, within: &'static str, keys: &'static str) -> Row {
    Row { kind, by: By::Name, within, keys, parts: &[], follows_renames: true, is_optional: false }
}

/// A name that kustomize leaves as it is, and so caulk does too.
const fn fixed(kind: &'static str, within: &'static str, keys: &'static str) -> Row {
    Row { follows_renames: false, ..named(kind, within, keys) }
}

const fn selected(kind: &'static str, within: &'static str, keys: &'static str) -> Row {
    Row { by: By::Selector, ..fixed(kind, within, keys) }
}

const fn itself(parts: Parts) -> Row {
    Row { by: By::Nothing, ..fixed(PODS, "", "").needing(parts) }
}

impl Row {
    const fn needing(self, parts: Parts) -> Self {
        Self { parts, ..self }
    }
}

const PORT: fn(&Value) -> Part<'_> = |value| Part::Port(value);
const CONTAINER: fn(&Value) -> Part<'_> = |value| Part::Container(value);
const KEY: fn(&Value) -> Part<'_> = |value| Part::Key(value);

static OF_POD: [Row; 20] = [
    named("ServiceAccount", "", "serviceAccountName"),
    named("ServiceAccount", "", "serviceAccount"),
    named("PriorityClass", "", "priorityClassName"),
    named("RuntimeClass", "", "runtimeClassName"),
    named("Secret", "imagePullSecrets", "name"),
    named("ConfigMap", "volumes configMap", "name").needing(&[(KEY, "items key")]),
    named("ConfigMap", "volumes projected sources configMap", "name").needing(&[(KEY, "items key")]),
    named("Secret", "volumes secret", "secretName").needing(&[(KEY, "items key")]),
    named("Secret", "volumes projected sources secret", "name").needing(&[(KEY, "items key")]),
    named("Secret", "volumes csi nodePublishSecretRef", "name"),
    named("Secret", "volumes azureFile", "secretName"),
    named("Secret", "volumes cephfs secretRef", "name"),
    named("Secret", "volumes iscsi secretRef", "name"),
    named("Secret", "volumes rbd secretRef", "name"),
    named("PersistentVolumeClaim", "volumes persistentVolumeClaim", "claimName"),
    named("StorageClass", "volumes ephemeral volumeClaimTemplate spec", "storageClassName"),
    named("ResourceClaim", "resourceClaims", "resourceClaimName"),
    named("ResourceClaimTemplate", "resourceClaims", "resourceClaimTemplateName"),
    selected(PODS, "affinity podAffinity requiredDuringSchedulingIgnoredDuringExecution", "labelSelector"),
    itself(&[(CONTAINER, "volumes downwardAPI items resourceFieldRef containerName")]),
];

static OF_CONTAINER: [Row; 5] = [
    named("ConfigMap", "env valueFrom configMapKeyRef", "name").needing(&[(KEY, "key")]),
    named("ConfigMap", "envFrom configMapRef", "name"),
    named("Secret", "env valueFrom secretKeyRef", "name").needing(&[(KEY, "key")]),
    named("Secret", "envFrom secretRef", "name"),
    itself(&[
        (CONTAINER, "env valueFrom resourceFieldRef containerName"),
        (PORT, "livenessProbe httpGet|tcpSocket port"),
        (PORT, "readinessProbe httpGet|tcpSocket port"),
        (PORT, "startupProbe httpGet|tcpSocket port"),
    ]),
];

static OF_ANY_OBJECT: [Row; 3] = [
    fixed("Namespace", "metadata", "namespace"),
    fixed("Certificate", "metadata annotations", "cert-manager.io/inject-ca-from"),
    fixed("Secret", "metadata annotations", "cert-manager.io/inject-ca-from-secret"),
];

const WEBHOOKS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
const ROUTES: &[&str] = &["HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"];
const SCRAPERS: &[&str] = &["Prometheus", "PrometheusAgent"];
const MONITORING: &[&str] = &["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"];
const BINDINGS: &[&str] = &["RoleBinding", "ClusterRoleBinding"];
const SCALED_CONTAINER: Parts =
    &[(CONTAINER, "metrics containerResource container"), (CONTAINER, "triggers metadata containerName")];

/// By the kinds that have them.
static OF_OBJECT: &[(&[&str], Row)] = &[
    (&["Service"], selected(PODS, "spec", "selector").needing(&[(PORT, "ports targetPort|port")])),
    (&["StatefulSet"], named("Service", "spec", "serviceName")),
    (&["StatefulSet"], named("StorageClass", "spec volumeClaimTemplates spec", "storageClassName")),
    (
        &["HorizontalPodAutoscaler", "ScaledObject"],
        named(STATED, "spec", "scaleTargetRef name").needing(SCALED_CONTAINER),
    ),
    (&["ScaledObject", "ScaledJob"], fixed("TriggerAuthentication", "spec triggers authenticationRef", "name")),
    (
        &["VerticalPodAutoscaler"],
        named(STATED, "spec", "targetRef name")
            .needing(&[(CONTAINER, "resourcePolicy containerPolicies containerName")]),
    ),
    (&["Rollout"], named(STATED, "spec workloadRef", "name")),
    (&["Rollout"], fixed("Service", "spec strategy canary|blueGreen", "stableService|activeService")),
    (&["Rollout"], fixed("Service", "spec strategy canary|blueGreen", "canaryService|previewService")),
    (&[resource::BUDGET], selected(PODS, "spec", "selector")),
    (&["NetworkPolicy"], selected(PODS, "spec", "podSelector").needing(&[(PORT, "ingress ports port")])),
    (&["NetworkPolicy"], selected(PODS, "spec ingress", "from podSelector")),
    (&["NetworkPolicy"], selected(PODS, "spec egress", "to podSelector").needing(&[(PORT, "ports port")])),
    (&["NetworkPolicy"], selected("Namespace", "spec ingress", "from namespaceSelector")),
    (&["NetworkPolicy"], selected("Namespace", "spec egress", "to namespaceSelector")),
    (&["CiliumNetworkPolicy"], selected(PODS, "spec", "endpointSelector")),
    (BINDINGS, named(STATED, "roleRef", "name")),
    (BINDINGS, named(STATED, "subjects", "name")),
    (&["ClusterRole"], selected("ClusterRole", "aggregationRule", "clusterRoleSelectors")),
    (&["ServiceAccount"], named("Secret", "imagePullSecrets", "name")),
    (&["ServiceAccount"], named("Secret", "secrets", "name")),
    (&["Secret"], fixed("ServiceAccount", "metadata annotations", "kubernetes.io/service-account.name")),
    (&["PersistentVolumeClaim"], named("PersistentVolume", "spec", "volumeName")),
    (&["PersistentVolumeClaim"], selected("PersistentVolume", "spec", "selector")),
    (&["PersistentVolumeClaim", "PersistentVolume"], named("StorageClass", "spec", "storageClassName")),
    (&["PersistentVolume"], named("Secret", "spec azureFile", "secretName")),
    (&["StorageClass"], named("Secret", "parameters", "secretName")),
    (&["StorageClass"], named("Secret", "parameters", "adminSecretName")),
    (&["StorageClass"], named("Secret", "parameters", "userSecretName")),
    (&["StorageClass"], named("Secret", "parameters", "secretRef")),
    (&["Ingress"], named("IngressClass", "spec", "ingressClassName")),
    (&["Ingress"], named("Service", "spec defaultBackend service", "name").needing(&[(PORT, "port name|number")])),
    (
        &["Ingress"],
        named("Service", "spec rules http paths backend service", "name").needing(&[(PORT, "port name|number")]),
    ),
    (&["Ingress"], named("Service", "spec backend", "serviceName").needing(&[(PORT, "servicePort")])),
    (&["Ingress"], named("Service", "spec rules http paths backend", "serviceName").needing(&[(PORT, "servicePort")])),
    (&["Ingress"], named("Secret", "spec tls", "secretName")),
    (&["Ingress"], named("Secret", "metadata annotations", "ingress.kubernetes.io/auth-secret")),
    (&["Ingress"], named("Secret", "metadata annotations", "nginx.ingress.kubernetes.io/auth-secret")),
    (&["Ingress"], named("Secret", "metadata annotations", "nginx.ingress.kubernetes.io/auth-tls-secret")),
    (&["Ingress"], named("ConfigMap", "metadata annotations", "nginx.ingress.kubernetes.io/fastcgi-params-configmap")),
    (&["Ingress"], fixed("Issuer", "metadata annotations", "cert-manager.io/issuer")),
    (&["Ingress"], fixed("ClusterIssuer", "metadata annotations", "cert-manager.io/cluster-issuer")),
    (ROUTES, named("Service", "spec rules backendRefs", "name").needing(&[(PORT, "port")])),
    (ROUTES, fixed("Gateway", "spec parentRefs", "name")),
    (&["Gateway"], fixed("Secret", "spec listeners tls certificateRefs", "name")),
    (&["Route"], fixed("Service", "spec", "to name").needing(&[(PORT, "port targetPort")])),
    (&["APIService"], named("Service", "spec service", "name").needing(&[(PORT, "port")])),
    (WEBHOOKS, named("Service", "webhooks clientConfig service", "name").needing(&[(PORT, "port")])),
    (WEBHOOKS, selected("Namespace", "webhooks", "namespaceSelector")),
    (WEBHOOKS, selected(PODS, "webhooks", "objectSelector")),
    (
        &[resource::CRD],
        named("Service", "spec conversion webhook clientConfig service", "name").needing(&[(PORT, "port")]),
    ),
    (&["ValidatingAdmissionPolicyBinding"], named("ValidatingAdmissionPolicy", "spec", "policyName")),
    (&["Certificate"], fixed("Issuer", "spec issuerRef", "name")),
    (&["Certificate"], fixed("ClusterIssuer", "spec issuerRef", "name")),
    (&["Issuer"], fixed("Secret", "spec ca", "secretName")),
    (
        &["ServiceMonitor", "VMServiceScrape"],
        selected("Service", "spec", "selector").needing(&[(PORT, "endpoints port")]),
    ),
    (&["PodMonitor", "VMPodScrape"], selected(PODS, "spec", "selector").needing(&[(PORT, "podMetricsEndpoints port")])),
    (SCRAPERS, selected("ServiceMonitor", "spec", "serviceMonitorSelector")),
    (SCRAPERS, selected("PodMonitor", "spec", "podMonitorSelector")),
    (SCRAPERS, selected("Probe", "spec", "probeSelector")),
    (SCRAPERS, selected("ScrapeConfig", "spec", "scrapeConfigSelector")),
    (SCRAPERS, fixed("Service", "spec alerting alertmanagers", "name").needing(&[(PORT, "port")])),
    (MONITORING, selected("PrometheusRule", "spec", "ruleSelector")),
    (MONITORING, selected("AlertmanagerConfig", "spec", "alertmanagerConfigSelector")),
    (MONITORING, fixed("ServiceAccount", "spec", "serviceAccountName")),
    (MONITORING, fixed("Secret", "spec", "secrets")),
    (MONITORING, fixed("ConfigMap", "spec", "configMaps")),
];

/// The objects that a role names, by their plural. A right to one that is gone does no harm.
static GRANTED: [(&str, Row); 4] = [
    granted("configmaps", "ConfigMap"),
    granted("secrets", "Secret"),
    granted("persistentvolumes", "PersistentVolume"),
    granted("podsecuritypolicies", resource::POD_SECURITY_POLICY),
];

const fn granted(plural: &'static str, kind: &'static str) -> (&'static str, Row) {
    (plural, Row { is_optional: true, ..named(kind, "", "resourceNames") })
}

/// What a pod needs.
pub fn of_pod<'a>(workload: &'a Workload<'_>) -> Vec<Reference<'a>> {
    let (spec, mut found) = (workload.spec(), Vec::new());
    for row in &OF_POD {
        row.collect(spec, &|| workload.spec_path(&[]), &mut found);
    }
    for list in Role::ALL.map(Role::list).into_iter().filter(|list| spec[list].has_children()) {
        for row in &OF_CONTAINER {
            row.collect(&spec[list], &|| workload.spec_path(&[list]), &mut found);
        }
    }
    found
}

/// What `object` needs outside any pod template.
pub fn of_object(object: &Value) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let of_its_kind = OF_OBJECT.iter().filter(|(kinds, _)| kinds.contains(&resource::kind(object)));
    for row in of_its_kind.map(|(_, row)| row).chain(&OF_ANY_OBJECT) {
        row.collect(object, &Path::default, &mut found);
    }
    for (at, rule) in
        object["rules"].items().iter().enumerate().filter(|_| resource::group(object) == resource::RBAC_GROUP)
    {
        for (_, row) in GRANTED.iter().filter(|(plural, _)| rule["resources"].strings().any(|name| name == *plural)) {
            row.collect(rule, &|| Path::of(&["rules"]).index(at), &mut found);
        }
    }
    found
}

/// Gives a place, which is only needed where a reference is found.
type Place<'p> = &'p dyn Fn() -> Path;

impl Row {
    fn collect<'a>(&'static self, value: &'a Value, place: Place<'_>, found: &mut Vec<Reference<'a>>) {
        walk(value, value, place, self.within, &mut |within, _, place| {
            walk(within, within, place, self.keys, &mut |stated, holder, own_place| {
                let Some(to) = self.wanted(stated, holder) else { return };
                let mut parts = Vec::new();
                for (part, keys) in self.parts {
                    walk(within, within, place, keys, &mut |value, _, place| parts.push((place(), part(value))));
                }
                if !matches!(to, Wanted::Itself) || !parts.is_empty() {
                    found.push(Reference { path: own_place(), to, parts, holder, row: self });
                }
            });
        });
    }

    fn wanted(&self, stated: &Value, holder: &Value) -> Option<Wanted> {
        match self.by {
            By::Nothing => Some(Wanted::Itself),
            By::Selector => stated.is_map().then(|| Wanted::Selected(self.kind, Selector::of(stated))),
            By::Name => {
                // Only KEDA lets the kind be left out, and it then means a Deployment.
                let beside = holder["kind"].as_text().map_or("Deployment", |kind| kind.as_str());
                // An annotation that can't be rewritten may have a namespace before the name.
                let name = stated.str().rsplit('/').next().filter(|_| !self.follows_renames).unwrap_or(stated.str());
                (!name.is_empty())
                    .then(|| Wanted::Named(Name::new(if self.kind == STATED { beside } else { self.kind }, name)))
            }
        }
    }
}

/// Visits each value that `keys` lead to, with the mapping that holds it.
fn walk<'a>(
    value: &'a Value,
    holder: &'a Value,
    place: Place<'_>,
    keys: &str,
    visit: &mut dyn FnMut(&'a Value, &'a Value, Place<'_>),
) {
    if value.is_list() {
        for (at, item) in value.items().iter().enumerate() {
            walk(item, holder, &|| place().index(at), keys, visit);
        }
    } else if keys.is_empty() {
        visit(value, holder, place);
    } else {
        let (choices, rest) = keys.split_once(' ').unwrap_or((keys, ""));
        if let Some(key) = choices.split('|').find(|key| value[key].is_set()) {
            walk(&value[key], value, &|| place().key(key), rest, visit);
        }
    }
}

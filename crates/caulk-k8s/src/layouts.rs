//! Where the resources of well-known operators keep the settings of their pods. One more is a few lines here.
//!
//! A field is left out if it isn't the pods' alone, or if its presence removes the operator's own defaults.

use caulk_yaml::Value;

use crate::resource;

/// Paths are keys with spaces between them.
#[derive(Debug)]
pub struct OperatorLayout {
    pub group: &'static str,
    pub kind: &'static str,
    /// The name of the container that the operator makes.
    pub container: &'static str,
    pub replicas: &'static str,
    /// A place in a pod template, and where the resource has it.
    pub pod: &'static [(&'static str, &'static str)],
    /// The same, for what is judged and never written.
    pub only_read: &'static [(&'static str, &'static str)],
    /// Where it asks for a claim for that container.
    pub claim: &'static str,
    /// Where it has the memory that the container's request must reach, in PostgreSQL's units.
    pub buffers: Option<&'static str>,
    /// A field of that container, and where the resource has it.
    pub main: &'static [(&'static str, &'static str)],
    /// A list that the operator merges over its containers by name, and the fields that may be added to its own there.
    pub containers: Option<(&'static str, &'static [&'static str])>,
    /// The label that the operator gives its pods with the resource's name as value, and any with a fixed value.
    pub name_label: &'static str,
    pub fixed_label: Option<(&'static str, &'static str)>,
    /// Whether the operator's container comes with no capabilities, no escalation and a read-only root.
    pub is_confined: bool,
}

const PROMETHEUS: OperatorLayout = OperatorLayout {
    group: "monitoring.coreos.com",
    kind: "Prometheus",
    container: "prometheus",
    replicas: "spec replicas",
    pod: &[
        ("metadata labels", "spec podMetadata labels"),
        ("metadata annotations", "spec podMetadata annotations"),
        ("spec tolerations", "spec tolerations"),
        ("spec nodeSelector", "spec nodeSelector"),
        ("spec affinity", "spec affinity"),
        ("spec topologySpreadConstraints", "spec topologySpreadConstraints"),
        ("spec priorityClassName", "spec priorityClassName"),
        ("spec imagePullSecrets", "spec imagePullSecrets"),
        ("spec securityContext", "spec securityContext"),
        ("spec serviceAccountName", "spec serviceAccountName"),
        ("spec volumes", "spec volumes"),
        ("spec initContainers", "spec initContainers"),
        ("spec hostNetwork", "spec hostNetwork"),
    ],
    only_read: &[],
    claim: "spec storage volumeClaimTemplate",
    buffers: None,
    main: &[("image", "spec image"), ("resources", "spec resources"), ("volumeMounts", "spec volumeMounts")],
    containers: Some(("spec containers", &["securityContext", "env", "envFrom"])),
    name_label: "app.kubernetes.io/instance",
    fixed_label: Some(("app.kubernetes.io/name", "prometheus")),
    is_confined: true,
};

pub static KNOWN: [OperatorLayout; 5] = [
    PROMETHEUS,
    OperatorLayout {
        kind: "PrometheusAgent",
        fixed_label: Some(("app.kubernetes.io/name", "prometheus-agent")),
        ..PROMETHEUS
    },
    OperatorLayout {
        kind: "Alertmanager",
        container: "alertmanager",
        fixed_label: Some(("app.kubernetes.io/name", "alertmanager")),
        ..PROMETHEUS
    },
    OperatorLayout {
        kind: "ThanosRuler",
        container: "thanos-ruler",
        fixed_label: Some(("app.kubernetes.io/name", "thanos-ruler")),
        ..PROMETHEUS
    },
    OperatorLayout {
        group: "postgresql.cnpg.io",
        kind: "Cluster",
        container: "postgres",
        replicas: "spec instances",
        pod: &[
            ("spec tolerations", "spec affinity tolerations"),
            ("spec nodeSelector", "spec affinity nodeSelector"),
            ("spec affinity nodeAffinity", "spec affinity nodeAffinity"),
            ("spec affinity podAffinity", "spec affinity additionalPodAffinity"),
            ("spec affinity podAntiAffinity", "spec affinity additionalPodAntiAffinity"),
            ("spec topologySpreadConstraints", "spec topologySpreadConstraints"),
            ("spec priorityClassName", "spec priorityClassName"),
            ("spec imagePullSecrets", "spec imagePullSecrets"),
        ],
        only_read: &[
            ("spec securityContext", "spec podSecurityContext"),
            ("spec containers securityContext", "spec securityContext"),
        ],
        claim: "spec storage",
        buffers: Some("spec postgresql parameters shared_buffers"),
        main: &[("resources", "spec resources")],
        containers: None,
        name_label: "cnpg.io/cluster",
        fixed_label: None,
        is_confined: false,
    },
];

pub fn find(group: &str, kind: &str) -> Option<&'static OperatorLayout> {
    KNOWN.iter().find(|layout| layout.group == group && layout.kind == kind)
}

/// The item of `workloadKinds` that makes caulk mend `object`, if it knows the layout.
pub fn line_for(object: &Value) -> Option<String> {
    let layout = find(resource::group(object), resource::kind(object))?;
    Some(format!("{{group: {}, kind: {}}}", layout.group, layout.kind))
}

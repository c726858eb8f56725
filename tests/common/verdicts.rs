//! The cases of `testdata/validity`: small changes to a valid object, each listed as `accepted` or `refused`.
//!
//! A case has a `kind`, which is Deployment by default, and JSON merge patches, each under the name of its place.

use serde_json::{Value, json};

use super::workloads::{merge_at, smallest, template_pointer};
use super::{entries, project, read, yaml};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Places that the smallest workload lacks: the name, what is merged into the pod's spec to make it, and where it is.
fn added_places() -> [(&'static str, Value, String); 8] {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let spread = json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"});
    let main = json!({"name": "main", "image": "main"});
    [
        ("second", json!({"containers": [main, {"name": "second", "image": "second"}]}), "containers/1".into()),
        (
            "mount",
            json!({"containers": [{"name": "main", "image": "main", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]}),
            "containers/0/volumeMounts/0".into(),
        ),
        ("init", json!({"initContainers": [{"name": "prepare", "image": "prepare"}]}), "initContainers/0".into()),
        ("volume", json!({"volumes": [{"name": "data"}]}), "volumes/0".into()),
        (
            "claim",
            json!({"volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}]}),
            "volumes/0/ephemeral/volumeClaimTemplate/spec".into(),
        ),
        ("spread", json!({"topologySpreadConstraints": [spread]}), "topologySpreadConstraints/0".into()),
        (
            "nodeTerm",
            json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}}}),
            format!("affinity/nodeAffinity/{REQUIRED}/nodeSelectorTerms/0"),
        ),
        (
            "podTerm",
            json!({"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}),
            format!("affinity/podAntiAffinity/{REQUIRED}/0"),
        ),
    ]
}

/// A valid object of a kind that has no pods.
fn smallest_other(kind: &str) -> Option<Value> {
    let scaled = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let (api_version, spec) = match kind {
        "ConfigMap" | "Secret" | "ServiceAccount" => ("v1", None),
        "Service" => ("v1", Some(json!({"ports": [{"port": 80}]}))),
        "PersistentVolumeClaim" => {
            ("v1", Some(json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})))
        }
        "PodDisruptionBudget" => ("policy/v1", Some(json!({"selector": {}}))),
        "HorizontalPodAutoscaler" => ("autoscaling/v2", Some(json!({"scaleTargetRef": scaled, "maxReplicas": 3}))),
        "Ingress" => {
            let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
            ("networking.k8s.io/v1", Some(json!({"defaultBackend": backend})))
        }
        "NetworkPolicy" => ("networking.k8s.io/v1", Some(json!({"podSelector": {}}))),
        _ => return None,
    };
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}});
    merge_at(&mut object, "", &json!({"spec": spec}));
    Some(object)
}

pub struct Case {
    /// As it is written.
    pub text: String,
    pub is_accepted: bool,
    pub before: Value,
    pub after: Value,
}

impl Case {
    fn new(written: &Value, is_accepted: bool) -> Self {
        let kind = written["kind"].as_str().unwrap_or("Deployment");
        let template = template_pointer(kind);
        let (spec, pod) = (template.trim_end_matches("/template"), format!("{template}/spec"));
        let before = smallest_other(kind).unwrap_or_else(|| smallest(kind, "web"));
        let mut after = before.clone();
        let mut places = vec![
            ("object", String::new()),
            ("spec", spec.into()),
            ("metadata", format!("{template}/metadata")),
            ("pod", pod.clone()),
            ("container", format!("{pod}/containers/0")),
        ];
        for (name, start, place) in added_places().into_iter().filter(|(name, ..)| written[name].is_object()) {
            merge_at(&mut after, &pod, &start);
            places.push((name, format!("{pod}/{place}")));
        }
        if written["failureRule"].is_object() {
            merge_at(&mut after, spec, &json!({"podFailurePolicy": {"rules": [{"action": "Ignore"}]}}));
            places.push(("failureRule", format!("{spec}/podFailurePolicy/rules/0")));
        }
        for (name, patch) in written.as_object().unwrap().iter().filter(|(name, _)| *name != "kind") {
            let (_, pointer) = places.iter().find(|(known, _)| known == name).unwrap_or_else(|| panic!("{name}?"));
            merge_at(&mut after, pointer, patch);
        }
        Self { text: written.to_string(), is_accepted, before, after }
    }
}

/// A policy that makes `after` of `before`.
pub fn policy_for(before: &Value, after: &Value) -> String {
    let spec = json!({"patches": [{"target": {}, "patch": json_patch::diff(before, after).to_string()}]});
    json!({"apiVersion": "caulk.dev/v1", "kind": "Policy", "spec": spec}).to_string()
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for table in entries(project("testdata/validity")).into_iter().map(|file| yaml(&read(file))) {
        for (verdict, is_accepted) in [("accepted", true), ("refused", false)] {
            cases.extend(table[verdict].as_array().unwrap().iter().map(|written| Case::new(written, is_accepted)));
        }
    }
    cases
}

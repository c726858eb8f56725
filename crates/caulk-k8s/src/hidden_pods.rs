//! Finds the pods that an object stands for without being a workload: an operator's resource, or a manifest as text.

use caulk_yaml::{Path, Value};

use crate::resource;

/// Kinds that make an operator run pods, even when they say nothing about those pods.
const OPERATED: [(&str, &[&str]); 12] = [
    ("monitoring.coreos.com", &["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"]),
    ("postgresql.cnpg.io", &["Cluster", "Pooler"]),
    ("elasticsearch.k8s.elastic.co", &["Elasticsearch"]),
    ("kibana.k8s.elastic.co", &["Kibana"]),
    ("apm.k8s.elastic.co", &["ApmServer"]),
    ("kafka.strimzi.io", &["Kafka", "KafkaNodePool", "KafkaConnect", "KafkaBridge", "KafkaMirrorMaker2"]),
    ("rabbitmq.com", &["RabbitmqCluster"]),
    ("opentelemetry.io", &["OpenTelemetryCollector", "TargetAllocator"]),
    (
        "operator.victoriametrics.com",
        &[
            "VMAgent",
            "VMAlert",
            "VMAlertmanager",
            "VMAnomaly",
            "VMAuth",
            "VMCluster",
            "VMDistributed",
            "VMSingle",
            "VLAgent",
            "VLCluster",
            "VLDistributed",
            "VLSingle",
            "VTCluster",
            "VTSingle",
        ],
    ),
    ("serving.knative.dev", &["Service", "Configuration"]),
    ("minio.min.io", &["Tenant"]),
    ("acid.zalan.do", &["postgresql"]),
];

/// Groups whose objects describe other people's pods, to judge, change or disturb them.
const ABOUT_OTHERS: [&str; 8] = [
    "kyverno.io",
    "gatekeeper.sh",
    "kubewarden.io",
    "autoscaling.k8s.io",
    "chaos-mesh.org",
    "karpenter.sh",
    "security.openshift.io",
    "kueue.x-k8s.io",
];

/// Any one of these is about a pod that the object runs.
const TELLING_FIELDS: [&str; 8] = [
    "podTemplate",
    "podSecurityContext",
    "containerSecurityContext",
    "securityContext",
    "topologySpreadConstraints",
    "priorityClassName",
    "imagePullPolicy",
    "volumeMounts",
];
/// Other objects have one of these too, but hardly two.
const HINTING_FIELDS: [&str; 10] = [
    "image",
    "imageName",
    "replicas",
    "replicaCount",
    "resources",
    "tolerations",
    "affinity",
    "nodeSelector",
    "imagePullSecrets",
    "hostNetwork",
];

pub enum HiddenPods {
    /// A list of containers.
    Containers(Path),
    /// Settings for the pods of an operator.
    Operated(Path),
    /// A string that holds a manifest with containers.
    Text(Path),
}

pub fn find(object: &Value) -> Option<HiddenPods> {
    let (group, kind) = (resource::group(object), resource::kind(object));
    if kind == resource::CRD || ABOUT_OTHERS.iter().any(|known| group.ends_with(known)) {
        return None;
    }
    if resource::is(object, "", "ConfigMap") {
        let (key, _) = object["data"].entries().iter().find(|(_, text)| spells_containers(text.str()))?;
        return Some(HiddenPods::Text(Path::of(&["data", key])));
    }
    if let Some(path) = search(object, &holds_containers) {
        return Some(HiddenPods::Containers(path));
    }
    if resource::is_built_in(object) {
        return None;
    }
    let spec = Path::of(&["spec"]);
    if OPERATED.iter().any(|(known, kinds)| *known == group && kinds.contains(&kind)) {
        return Some(HiddenPods::Operated(spec));
    }
    search(&object["spec"], &has_pod_settings).map(|path| HiddenPods::Operated(spec.join(&path)))
}

/// The first place below `value` for which `find_here` names the rest of a path.
fn search(value: &Value, find_here: &impl Fn(&Value) -> Option<Path>) -> Option<Path> {
    if value.is_map()
        && let Some(path) = find_here(value)
    {
        return Some(path);
    }
    for (key, child) in value.entries().iter().filter(|(_, child)| child.has_children()) {
        if let Some(rest) = search(child, find_here) {
            return Some(Path::of(&[key]).join(&rest));
        }
    }
    let in_item = |(at, item)| Some(Path::default().index(at).join(&search(item, find_here)?));
    value.items().iter().enumerate().find_map(in_item)
}

fn holds_containers(value: &Value) -> Option<Path> {
    let is_container = |item: &Value| item["name"].or(&item["image"]).is_set();
    for (name, list) in [("containers", &value["containers"]), ("initContainers", &value["initContainers"])] {
        if list.items().iter().any(is_container) {
            return Some(Path::of(&[name]));
        }
    }
    None
}

fn has_pod_settings(value: &Value) -> Option<Path> {
    let has = |field: &&&str| match **field {
        "resources" => value["resources"]["requests"].or(&value["resources"]["limits"]).is_set(),
        field => value[field].is_set(),
    };
    (TELLING_FIELDS.iter().any(|field| has(&field)) || HINTING_FIELDS.iter().filter(has).count() >= 2)
        .then(Path::default)
}

/// Whether `text` has a list under the key `containers`, with an image, in YAML or JSON.
///
/// It isn't parsed, since such a text is often a template.
fn spells_containers(text: &str) -> bool {
    /// It ends both `containers` and `initContainers`.
    const KEY: &str = "ontainers";
    /// How far to look before and after the key, which keeps the work linear.
    const BEFORE: usize = 200;
    const AFTER: usize = 4096;
    for at in memchr::memmem::find_iter(text.as_bytes(), KEY) {
        let Some(value) = value_after_key(&text[at + KEY.len()..]) else { continue };
        let before = &text[text.floor_char_boundary(at.saturating_sub(BEFORE))..at];
        let is_comment = before.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('#'));
        if !is_comment && is_list_with_an_image(&value[..value.floor_char_boundary(AFTER)]) {
            return true;
        }
    }
    false
}

/// `rest` follows a word. If that word is a key, this is what follows its colon.
fn value_after_key(rest: &str) -> Option<&str> {
    rest.trim_start_matches(['"', '\'']).trim_start_matches(' ').strip_prefix(':')
}

fn is_list_with_an_image(value: &str) -> bool {
    let is_remark = |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("{{");
    let first_line = value.lines().map(str::trim).find(|line| !is_remark(line));
    first_line.is_some_and(|line| line.starts_with(['-', '[']))
        && value.match_indices("image").any(|(at, key)| value_after_key(&value[at + key.len()..]).is_some())
}

#[cfg(test)]
mod tests {
    use super::spells_containers;

    #[test]
    fn a_pod_is_known_in_yaml_json_and_templates_but_not_in_talk_of_containers() {
        for text in [
            "spec:\n  containers:\n  - name: a\n    image: b",
            "initContainers: # first\n{{- if .On }}\n- image: {{ .Image }}",
            r#"{"containers": [{"name": "a", "image": "b"}]}"#,
        ] {
            assert!(spells_containers(text), "{text}");
        }
        for text in [
            "path: /var/log/containers/*.log\nimage: a",
            "containers: []\n",
            "containers:\n  enabled: true\n  image: a",
            "# containers:\n# - image: a",
            "containers:\n- name: exempt\n",
        ] {
            assert!(!spells_containers(text), "{text}");
        }
    }
}

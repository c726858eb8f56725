//! Turns a workload's template into a Pod that can run beside it and touch nothing of it.

use caulk_k8s::{Role, Workload, names, resource};
use caulk_yaml::{Path, Value, map};

use crate::subject::{Subject, is_storage};

/// Fields that would tie the pod to others, keep it from starting beside them, or let it push them off a node.
const DROPPED: [&str; 8] = [
    "ephemeralContainers",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "readinessGates",
    "schedulingGates",
    "setHostnameAsFQDN",
    "topologySpreadConstraints",
];

/// The pod, but for its name, label and deadline.
pub fn of(workload: &Workload<'_>) -> Value {
    let mut spec = DROPPED.iter().fold(workload.spec().clone(), |spec, field| spec.without(field));
    if spec["affinity"].is_set() {
        spec = spec.with("affinity", spec["affinity"].without("podAntiAffinity"));
    }
    // A program may save its data only as it stops.
    let most_grace = if workload.has_persistent_volume() { 5 } else { 1 };
    let grace = spec["terminationGracePeriodSeconds"].as_int().unwrap_or(most_grace).clamp(1, most_grace);
    // A failure is then final, and its log stays.
    spec = spec.with("restartPolicy", "Never").with("terminationGracePeriodSeconds", grace);
    for list in [Role::Init.list(), Role::Regular.list()] {
        if spec[list].is_list() {
            spec = spec.with(list, Value::list(spec[list].items().iter().map(container)));
        }
    }

    let scratch = |name: &str| map! {"name" => name, "emptyDir" => map! {}};
    let claimed: Vec<_> = workload.claim_templates().iter().map(resource::name).collect();
    let own = workload.volumes().iter().filter(|volume| !claimed.contains(&volume["name"].str()));
    let own = own.map(|volume| if is_storage(volume) { scratch(volume["name"].str()) } else { volume.clone() });
    spec = spec.with("volumes", Value::list(own.chain(claimed.iter().map(|name| scratch(name)))));

    let mut labels = workload.template_labels().values.clone();
    if workload.is("StatefulSet") {
        let first = format!("{}-0", workload.name());
        labels = labels.with("statefulset.kubernetes.io/pod-name", &*first).with("apps.kubernetes.io/pod-index", "0");
        if names::is_dns_label(&first) {
            // No Service selects the pod, so this gives it a full name and no DNS record.
            let service = workload.value["spec"]["serviceName"].as_text().filter(|name| names::is_dns_label(name));
            spec = spec.with("hostname", first).without("subdomain");
            spec = service.map_or(spec.clone(), |service| spec.with("subdomain", service.clone()));
        }
    }
    let mut annotations = workload.pod_annotations().clone();
    let spec = read_labels_from_annotations(&spec, &labels, &mut annotations);
    map! {"apiVersion" => "v1", "kind" => "Pod", "metadata" => map! {"annotations" => annotations}, "spec" => spec}
}

fn container(container: &Value) -> Value {
    let mut container = container.without("restartPolicyRules").without("resizePolicy");
    // Asking more often changes no answer.
    if container["readinessProbe"].has_children() {
        container.put(&Path::of(&["readinessProbe", "periodSeconds"]), 2.into());
    }
    if container["ports"].is_list() {
        let ports = container["ports"].items().iter().map(|port| port.without("hostPort").without("hostIP"));
        container = container.with("ports", Value::list(ports));
    }
    // Such a hook often takes a member out of its cluster, and this pod may pass for a real one.
    if container["lifecycle"].is_set() {
        container = container.with("lifecycle", container["lifecycle"].without("preStop"));
    }
    container
}

/// The pod has none of the workload's labels, so those that it reads through the downward API become annotations.
fn read_labels_from_annotations(value: &Value, labels: &Value, annotations: &mut Value) -> Value {
    let label = value["fieldPath"].str().strip_prefix("metadata.labels['").and_then(|rest| rest.strip_suffix("']"));
    if let Some(key) = label.filter(|key| labels[key].is_set()) {
        *annotations = annotations.with(key, labels[key].stringified());
        return value.with("fieldPath", format!("metadata.annotations['{key}']"));
    }
    let mut inner = |value: &Value| read_labels_from_annotations(value, labels, annotations);
    match value {
        Value::List(items) => Value::list(items.iter().map(inner)),
        Value::Map(map) => Value::Map(map.entries().iter().map(|(key, value)| (key.clone(), inner(value))).collect()),
        scalar => scalar.clone(),
    }
}

/// A pod that runs only a shell script in one container's image. It has no volume, variable or credential.
pub fn for_script(pod: &Value, container: &Value, script: &str, arguments: &[&str]) -> Value {
    const OF_THE_CONTAINER: [&str; 6] =
        ["name", "image", "imagePullPolicy", "workingDir", "securityContext", "resources"];
    let kept = OF_THE_CONTAINER.into_iter().map(|field| (field.into(), container[field].clone()));
    let command = Value::list(["sh", "-c", script, "sh"].iter().chain(arguments).copied());
    let container = Value::of_set_entries(kept).with("command", command);
    let spec = pod["spec"].without("initContainers").without("volumes").with("containers", Value::list([container]));
    let spec = spec.with("automountServiceAccountToken", false).with("enableServiceLinks", false);

    pod.with("metadata", map! {}).with("spec", spec)
}

/// The same pod, in which a container that ends is started again, if `restarts` are allowed.
pub fn restarting(pod: &Value, subject: &Subject, restarts: i64) -> Value {
    let policy = if subject.runs_to_completion { "OnFailure" } else { "Always" };
    if restarts == 0 { pod.clone() } else { pod.with("spec", pod["spec"].with("restartPolicy", policy)) }
}

/// A pod spec with the ids that OpenShift would fill in: a UID that no image knows, in root's group.
pub fn with_assigned_uid(spec: &Value, uid: i64) -> Value {
    let mut spec = spec.clone();
    for (field, id) in [("runAsUser", uid), ("runAsGroup", 0), ("fsGroup", uid)] {
        if spec["securityContext"][field].is_null() {
            spec.put(&Path::of(&["securityContext", field]), id.into());
        }
    }
    spec
}

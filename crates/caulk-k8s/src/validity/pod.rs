//! The pod's spec: its own fields, and where the other subjects hang.

use super::constraint::Constraint::{Also, ExactlyOne, May, Needs, Unique, With};
use super::constraint::Expected::{List, Map, OneOf, OrEmpty, Text};
use super::constraint::{Constraint, DNS_LABEL, LABELS, POSITIVE, QUALIFIED_NAME, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use super::{affinity, env, mounts, network, os, probes, resources, security, volumes};
use crate::{Class, toleration};

pub const SPEC: &[Constraint] = &[
    Needs("containers", List(&Map(REGULAR))),
    With("containers", container_names),
    With("containers", network::host_ports),
    May("initContainers", List(&Map(INIT))),
    With("ephemeralContainers", ephemeral_containers),
    May("volumes", List(&Map(volumes::VOLUME))),
    Unique("volumes", "name"),
    May("restartPolicy", OrEmpty(&OneOf(&["Always", "OnFailure", "Never"]))),
    May("activeDeadlineSeconds", POSITIVE),
    May("serviceAccountName", OrEmpty(&SUBDOMAIN)),
    With("serviceAccount", old_account_field),
    May("readinessGates", List(&Map(&[Needs("conditionType", QUALIFIED_NAME)]))),
    // Security
    May("securityContext", Map(security::POD)),
    With("containers", security::root_user),
    With("hostUsers", security::user_namespace),
    With("shareProcessNamespace", security::shared_processes),
    May("os", Map(&[Needs("name", OneOf(&["linux", "windows"]))])),
    With("os", os::foreign_fields),
    With("containers", os::host_processes),
    // Resources
    With("resources", resources::of_pod),
    With("overhead", overhead),
    May("resourceClaims", List(&Map(RESOURCE_CLAIM))),
    Unique("resourceClaims", "name"),
    // Network
    May("hostname", OrEmpty(&DNS_LABEL)),
    May("subdomain", OrEmpty(&DNS_LABEL)),
    May("hostAliases", List(&Map(network::HOST_ALIAS))),
    May("dnsConfig", Map(network::DNS_CONFIG)),
    May("dnsPolicy", OrEmpty(&OneOf(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]))),
    With("dnsPolicy", network::name_servers),
    // Scheduling
    May("nodeName", OrEmpty(&SUBDOMAIN)),
    May("nodeSelector", LABELS),
    May("affinity", Map(affinity::AFFINITY)),
    May("topologySpreadConstraints", List(&Map(affinity::SPREAD))),
    With("topologySpreadConstraints", affinity::distinct_spreads),
    With("tolerations", tolerations),
    May("schedulingGates", List(&Map(&[Needs("name", QUALIFIED_NAME)]))),
    Unique("schedulingGates", "name"),
    With("schedulingGates", gates_come_before_a_node),
    May("priorityClassName", OrEmpty(&SUBDOMAIN)),
    May("preemptionPolicy", OneOf(&["PreemptLowerPriority", "Never"])),
    May("runtimeClassName", SUBDOMAIN),
];

const RESOURCE_CLAIM: &[Constraint] = &[
    Needs("name", DNS_LABEL),
    May("resourceClaimName", SUBDOMAIN),
    May("resourceClaimTemplateName", SUBDOMAIN),
    ExactlyOne(&["resourceClaimName", "resourceClaimTemplateName"]),
];

fn container_names(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    for (later, earlier) in repeats(pod.containers().map(|container| (container.name(), container))) {
        inspector.add(&[later, earlier], format!("two containers are called `{}`", later.name()));
    }
}

/// A Pod that has them is one that runs already.
fn ephemeral_containers(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let list = pod.get("ephemeralContainers");
    if list.is_given() {
        inspector.refuse(list, "can only be added to a running pod");
    }
    if inspector.workload.kind.class == Class::Pod {
        inspector.expect(list, &List(&Map(EPHEMERAL)));
    }
}

/// It only counts where `serviceAccountName` is empty.
fn old_account_field(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    if !pod.get("serviceAccountName").is_given() {
        inspector.expect(pod.get("serviceAccount"), &OrEmpty(&SUBDOMAIN));
    }
}

fn overhead(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let overhead = pod.get("overhead");
    if overhead.value.has_children() && !pod.get("runtimeClassName").is_set() {
        inspector.refuse(overhead, "needs the `runtimeClassName` that it comes from");
    }
}

fn tolerations(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    for item in pod.get("tolerations").items() {
        if let Some((field, fault)) = toleration::fault(item.value) {
            // Without the one field it would tolerate something else, so the whole item is at fault.
            inspector.add(&[item], format!("`{field}` is wrong: {fault}"));
        }
    }
}

fn gates_come_before_a_node(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let (gates, node) = (pod.get("schedulingGates"), pod.get("nodeName"));
    if gates.is_given() && node.is_given() {
        inspector.conflict(gates, node, "can't be set beside `nodeName`");
    }
}

pub const REGULAR: &[Constraint] = &[Also(COMMON), Also(probes::OF_CONTAINER)];
pub const INIT: &[Constraint] = &[Also(COMMON), Constraint::Always(probes::of_init_container)];
pub const EPHEMERAL: &[Constraint] = COMMON;

const COMMON: &[Constraint] = &[
    Needs("name", DNS_LABEL),
    Needs("image", Text(|image| image.trim() == image, "a string with no space around it")),
    May("imagePullPolicy", OrEmpty(&OneOf(&["Always", "IfNotPresent", "Never"]))),
    May("terminationMessagePolicy", OrEmpty(&OneOf(&["File", "FallbackToLogsOnError"]))),
    May("ports", List(&Map(network::CONTAINER_PORT))),
    Unique("ports", "name"),
    May("env", List(&Map(env::VARIABLE))),
    May("envFrom", List(&Map(env::SOURCE))),
    May("volumeMounts", List(&Map(mounts::MOUNT))),
    Unique("volumeMounts", "mountPath"),
    With("volumeMounts", mounts::mounts),
    May("volumeDevices", List(&Map(mounts::DEVICE))),
    Unique("volumeDevices", "name"),
    Unique("volumeDevices", "devicePath"),
    With("volumeDevices", mounts::devices),
    May("resources", Map(resources::OF_CONTAINER)),
    May("resizePolicy", List(&Map(RESIZE_POLICY))),
    Unique("resizePolicy", "resourceName"),
    May("securityContext", Map(security::CONTAINER)),
    With("securityContext", security::privileges),
];

const RESIZE_POLICY: &[Constraint] = &[
    Needs("resourceName", OneOf(&["cpu", "memory"])),
    Needs("restartPolicy", OneOf(&["NotRequired", "RestartContainer"])),
    With("restartPolicy", resize_can_restart),
];

fn resize_can_restart(inspector: &mut Inspector<'_>, policy: Place<'_>) {
    let of_pod = inspector.pod.get("restartPolicy");
    if policy.get("restartPolicy").str() == "RestartContainer" && of_pod.str() == "Never" {
        inspector.conflict(policy, of_pod, "can't restart it, since the pod has `restartPolicy: Never`");
    }
}

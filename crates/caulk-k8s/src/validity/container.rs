//! A container's own fields, and where the other subjects hang.

use super::constraint::Constraint::{self, Also, May, Needs, Unique, With};
use super::constraint::DNS_LABEL;
use super::constraint::Expected::{List, Map, OneOf, OrEmpty, Text};
use super::inspector::Inspector;
use super::place::Place;
use super::{env, mounts, network, probes, resources, security};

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

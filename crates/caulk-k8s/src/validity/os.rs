//! What only one operating system has.

use super::constraint::Constraint::May;
use super::constraint::Expected::Text;
use super::constraint::{Constraint, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::Place;
use crate::names;

const LINUX_POD_FIELDS: [&str; 5] = ["hostIPC", "hostPID", "hostUsers", "resources", "shareProcessNamespace"];

const LINUX_CONTEXT_FIELDS: [&str; 16] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

pub const WINDOWS_OPTIONS: &[Constraint] = &[
    May("gmsaCredentialSpecName", SUBDOMAIN),
    May("gmsaCredentialSpec", Text(|spec| (1..=64 << 10).contains(&spec.len()), "a text of at most 64 KiB")),
    May("runAsUserName", Text(names::is_windows_user, "a user's name, after an optional domain and `\\`")),
];

pub fn foreign_fields(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let os = pod.get("os");
    let (of_pod, of_context, system): (&[&str], &[&str], _) = match os.name() {
        "windows" => (&LINUX_POD_FIELDS, &LINUX_CONTEXT_FIELDS, "Windows"),
        "linux" => (&[], &["windowsOptions"], "Linux"),
        _ => return,
    };
    let contexts = [pod].into_iter().chain(pod.containers()).map(|owner| owner.get("securityContext"));
    let in_contexts = contexts.flat_map(Place::entries).filter(|(key, _)| of_context.contains(key));
    for (key, field) in pod.entries().filter(|(key, _)| of_pod.contains(key)).chain(in_contexts) {
        let is_as_good_as_absent = match key {
            "hostIPC" | "hostPID" => field.value.is_false(),
            "sysctls" => !field.is_given(),
            _ => false,
        };
        if !is_as_good_as_absent {
            inspector.conflict(field, os, format_args!("can't be set on a {system} pod"));
        }
    }
}

fn host_process(owner: Place<'_>) -> Place<'_> {
    owner.get("securityContext").get("windowsOptions").get("hostProcess")
}

/// Either all the containers are processes of a Windows node, on its network, or none is.
pub fn host_processes(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let of_pod = host_process(pod);
    let flags = pod.containers().map(host_process);
    if !of_pod.value.is_true() && !flags.clone().any(|own| own.value.is_true()) {
        return;
    }
    let network = pod.get("hostNetwork");
    let mut parts: Vec<_> = flags.clone().chain([of_pod]).collect();
    if of_pod.value.is_false() || flags.clone().any(|own| !own.value.or(of_pod.value).is_true()) {
        parts.extend(pod.containers().filter(|container| !host_process(*container).is_set()));
        inspector.add(&parts, "`hostProcess` must be the same for the pod and all its containers".into());
    } else if !network.value.is_true() {
        parts.push(network);
        inspector.add(&parts, "`hostProcess` needs `hostNetwork: true`".into());
    }
}

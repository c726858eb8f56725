//! Security contexts, and the namespaces that a pod shares with its node.

use super::constraint::Constraint::{Also, May, Needs, Unique, With};
use super::constraint::Expected::{List, Map, OneOf, Text};
use super::constraint::{Constraint, NATURAL};
use super::inspector::{Fault, Inspector};
use super::place::Place;
use super::{os, profiles};
use crate::names;
use crate::pod_security::HOST_NAMESPACES;

/// Each of these is of the IPC namespace, as is all under `fs.mqueue`.
const IPC_SYSCTLS: [&str; 10] =
    ["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];

const COMMON: &[Constraint] = &[
    May("runAsUser", NATURAL),
    May("runAsGroup", NATURAL),
    May("seccompProfile", Map(profiles::SECCOMP)),
    May("appArmorProfile", Map(profiles::APPARMOR)),
    May("windowsOptions", Map(os::WINDOWS_OPTIONS)),
];

pub const POD: &[Constraint] = &[
    Also(COMMON),
    May("fsGroup", NATURAL),
    May("fsGroupChangePolicy", OneOf(&["Always", "OnRootMismatch"])),
    May("supplementalGroups", List(&NATURAL)),
    May("supplementalGroupsPolicy", OneOf(&["Merge", "Strict"])),
    // Kubernetes 1.34 takes `MountOption` behind a feature gate.
    May("seLinuxChangePolicy", OneOf(&["Recursive", "MountOption"])),
    May("sysctls", List(&Map(&[Needs("name", Text(names::is_sysctl_name, "the name of a sysctl"))]))),
    Unique("sysctls", "name"),
    With("sysctls", sysctls_stay_in_the_pod),
];

pub const CONTAINER: &[Constraint] =
    &[Also(COMMON), May("procMount", OneOf(&["Default", "Unmasked"])), With("procMount", unmasked_proc)];

fn sysctls_stay_in_the_pod(inspector: &mut Inspector<'_>, context: Place<'_>) {
    let sysctls = context.get("sysctls");
    for sysctl in sysctls.items() {
        let name = sysctl.name();
        let mut parts = name.split(['.', '/']);
        let namespace = match (parts.next(), parts.next(), parts.next()) {
            (Some("net"), Some(_), _) => "hostNetwork",
            (Some("fs"), Some("mqueue"), Some(_)) => "hostIPC",
            (Some("kernel"), Some(last), None) if IPC_SYSCTLS.contains(&last) => "hostIPC",
            _ => continue,
        };
        let shared = inspector.pod.get(namespace);
        if shared.value.is_true() {
            let message = format!("the sysctl {name} can't be set on a pod with `{namespace}`");
            inspector.add(&[sysctl, sysctls, shared], message);
        }
    }
}

fn unmasked_proc(inspector: &mut Inspector<'_>, context: Place<'_>) {
    let (mount, host_users) = (context.get("procMount"), inspector.pod.get("hostUsers"));
    if mount.str() == "Unmasked" && !host_users.value.is_false() {
        inspector.conflict(mount, host_users, "can only be `Unmasked` with `hostUsers: false`");
    }
}

pub fn user_namespace(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let host_users = pod.get("hostUsers");
    for namespace in HOST_NAMESPACES {
        if host_users.value.is_false() && pod.value[namespace].is_true() {
            inspector.add(&[host_users, pod.get(namespace)], format!("`hostUsers` conflicts with `{namespace}`"));
        }
    }
}

pub fn shared_processes(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let both = [pod.get("shareProcessNamespace"), pod.get("hostPID")];
    if both.iter().all(|flag| flag.value.is_true()) {
        inspector.add(&both, "`shareProcessNamespace` conflicts with `hostPID`".into());
    }
}

pub fn privileges(inspector: &mut Inspector<'_>, container: Place<'_>) {
    let context = container.get("securityContext");
    let escalation = context.get("allowPrivilegeEscalation");
    if !escalation.value.is_false() {
        return;
    }
    let privileged = Some(context.get("privileged")).filter(|privileged| privileged.value.is_true());
    let added = context.get("capabilities").get("add");
    // The API server knows only this spelling.
    let admin = added.value.strings().any(|name| name == "CAP_SYS_ADMIN").then_some(added);
    if privileged.is_some() || admin.is_some() {
        let parts: Vec<_> = [Some(escalation), privileged, admin].into_iter().flatten().collect();
        let message = format!("{container} is privileged, so it can't have `allowPrivilegeEscalation: false`");
        inspector.add(&parts, message);
    }
}

/// The one rule here that is the kubelet's: the API server takes such a pod, and it never starts.
pub fn root_user(inspector: &mut Inspector<'_>, _: Place<'_>) {
    for container in inspector.workload.containers() {
        if container.effective("runAsUser").as_int() == Some(0) && container.effective("runAsNonRoot").is_true() {
            let paths = ["runAsNonRoot", "runAsUser"].map(|field| container.effective_path(field)).into();
            let message = format!("{container} runs as UID 0, so it can't start with `runAsNonRoot: true`");
            inspector.found.push(Fault::new(paths, container, message));
        }
    }
}

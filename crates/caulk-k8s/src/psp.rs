//! What pods need of a PodSecurityPolicy, and whether a given one admits them.

use std::collections::BTreeSet;

use caulk_yaml::Value;

use crate::pod_security::{APPARMOR_ANNOTATION, CONTAINER_SECCOMP_ANNOTATION, HOST_NAMESPACES, POD_SECCOMP_ANNOTATION};
use crate::{Container, Version, Workload, names, pod_security, resource, volume_type};

/// The first version without the kind.
pub const REMOVED_IN: Version = Version(25);
pub const ALLOWED_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/allowedProfileNames";

/// The volume types of the manifest, in a policy's spelling.
pub fn volume_types<'a>(workload: &'a Workload<'_>) -> BTreeSet<&'a str> {
    let claims = workload.claim_templates().iter().map(|_| "persistentVolumeClaim");
    let stated = workload.volumes().iter().map(volume_type).map(|kind| if kind == "cephfs" { "cephFS" } else { kind });
    stated.chain(claims).collect()
}

/// Whether admission adds a volume with the ServiceAccount's token.
pub fn mounts_token(workload: &Workload<'_>) -> bool {
    !workload.spec()["automountServiceAccountToken"].is_false()
}

/// On the host's network, every container port is a host port.
pub fn host_ports(workload: &Workload<'_>) -> BTreeSet<i64> {
    let field = if workload.spec()["hostNetwork"].is_true() { "containerPort" } else { "hostPort" };
    workload
        .containers()
        .flat_map(Container::ports)
        .filter_map(|port| port[field].as_int())
        .filter(|&port| port > 0)
        .collect()
}

/// Each host path, and whether every mount of it is read-only.
pub fn host_paths<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = (&'a str, bool)> {
    workload.volumes().iter().filter(|volume| volume["hostPath"].is_set()).map(|volume| {
        let mounts = workload.containers().flat_map(|container| container.value["volumeMounts"].items());
        let is_read_only =
            mounts.filter(|mount| mount["name"] == volume["name"]).all(|mount| mount["readOnly"].is_true());
        (volume["hostPath"]["path"].str(), is_read_only)
    })
}

pub fn unsafe_sysctls<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = &'a str> {
    sysctls(workload).filter(|name| !pod_security::is_safe_sysctl(name, Version(24)))
}

fn sysctls<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = &'a str> {
    workload.security()["sysctls"].items().iter().map(|sysctl| sysctl["name"].str())
}

/// The seccomp profiles of the pod and of each container, as annotations spell them. An empty one is unset.
pub fn seccomp_profiles(workload: &Workload<'_>) -> BTreeSet<String> {
    let profile = |context: &Value, annotation: &str| match context["seccompProfile"]["type"].str() {
        "RuntimeDefault" => "runtime/default".to_owned(),
        "Unconfined" => "unconfined".to_owned(),
        "Localhost" => format!("localhost/{}", context["seccompProfile"]["localhostProfile"].str()),
        _ => workload.pod_annotations()[annotation].str().to_owned(),
    };
    let own =
        workload.containers().map(|c| profile(c.security(), &format!("{CONTAINER_SECCOMP_ANNOTATION}{}", c.name())));
    own.filter(|profile| !profile.is_empty()).chain([profile(workload.security(), POD_SECCOMP_ANNOTATION)]).collect()
}

/// Whether `policy` admits the workload's pods, be it by filling in their unset fields.
pub fn admits(policy: &Value, workload: &Workload<'_>) -> bool {
    let spec = &policy["spec"];
    let security = workload.security();
    HOST_NAMESPACES.iter().all(|field| spec[field].is_true() || !workload.spec()[field].is_true())
        && host_ports(workload).iter().all(|&port| in_ranges(&spec["hostPorts"], port))
        && admits_volumes(spec, workload)
        && admits_profiles(policy, workload)
        && admits_id(&spec["fsGroup"], &security["fsGroup"])
        && security["supplementalGroups"].items().iter().all(|group| admits_id(&spec["supplementalGroups"], group))
        && unsafe_sysctls(workload).all(|name| lists(&spec["allowedUnsafeSysctls"], name))
        && !sysctls(workload).any(|name| lists(&spec["forbiddenSysctls"], name))
        && workload.containers().all(|container| admits_container(spec, container))
}

/// Whether a list has `name`, or a prefix of it followed by `*`.
fn lists(list: &Value, name: &str) -> bool {
    list.strings().any(|entry| entry.strip_suffix('*').map_or(entry == name, |prefix| name.starts_with(prefix)))
}

fn in_ranges(ranges: &Value, number: i64) -> bool {
    ranges
        .items()
        .iter()
        .any(|range| range["min"].as_int().unwrap_or(0) <= number && Some(number) <= range["max"].as_int())
}

fn admits_id(strategy: &Value, id: &Value) -> bool {
    id.as_int().is_none_or(|id| match strategy["rule"].str() {
        "MustRunAs" | "MayRunAs" => in_ranges(&strategy["ranges"], id),
        "MustRunAsNonRoot" => id != 0,
        _ => true,
    })
}

fn admits_volumes(spec: &Value, workload: &Workload<'_>) -> bool {
    let allows = |kind: &str| lists(&spec["volumes"], kind);
    let prefixes = spec["allowedHostPaths"].items();
    let admits_path = |(path, is_read_only): (&str, bool)| {
        let mut covering = prefixes.iter().filter(|allowed| names::is_within(path, allowed["pathPrefix"].str()));
        prefixes.is_empty() || covering.any(|allowed| is_read_only || !allowed["readOnly"].is_true())
    };
    volume_types(workload).into_iter().all(allows)
        && (!mounts_token(workload) || allows("secret") || allows("projected"))
        && host_paths(workload).all(admits_path)
}

fn admits_profiles(policy: &Value, workload: &Workload<'_>) -> bool {
    let annotation = |key: &str| resource::annotation(policy, key).str();
    let allows = |names: &str, profile: &str| names.split(',').any(|name| name == "*" || same_profile(name, profile));
    let default_seccomp = annotation("seccomp.security.alpha.kubernetes.io/defaultProfileName");
    let apparmor = annotation("apparmor.security.beta.kubernetes.io/allowedProfileNames");
    let default_apparmor =
        &policy["metadata"]["annotations"]["apparmor.security.beta.kubernetes.io/defaultProfileName"];
    let apparmor_of = |container: Container<'_>| {
        workload.pod_annotations()[format!("{APPARMOR_ANNOTATION}{}", container.name()).as_str()]
            .or(default_apparmor)
            .str()
    };
    let admits_seccomp = seccomp_profiles(workload).iter().all(|profile| {
        let profile = if profile.is_empty() { default_seccomp } else { profile };
        allows(annotation(ALLOWED_SECCOMP), profile)
    });
    let admits_apparmor =
        apparmor.is_empty() || workload.containers().all(|container| allows(apparmor, apparmor_of(container)));
    admits_seccomp && admits_apparmor
}

fn same_profile(a: &str, b: &str) -> bool {
    a == b || [a, b].iter().all(|name| matches!(*name, "runtime/default" | "docker/default"))
}

fn admits_container(spec: &Value, container: Container<'_>) -> bool {
    let security = container.security();
    let may_add = |name| lists(&spec["allowedCapabilities"], name) || lists(&spec["defaultAddCapabilities"], name);
    let selinux = container.effective("seLinuxOptions");
    let refuses_privilege = !spec["privileged"].is_true() && security["privileged"].is_true();
    let refuses_escalation =
        spec["allowPrivilegeEscalation"].is_false() && security["allowPrivilegeEscalation"].is_true();
    let refuses_writing = spec["readOnlyRootFilesystem"].is_true() && security["readOnlyRootFilesystem"].is_false();
    let refuses_root =
        spec["runAsUser"]["rule"].str() == "MustRunAsNonRoot" && container.effective("runAsNonRoot").is_false();
    if refuses_privilege || refuses_escalation || refuses_writing || refuses_root {
        return false;
    }
    container.added_capabilities().all(may_add)
        && admits_id(&spec["runAsUser"], container.effective("runAsUser"))
        && admits_id(&spec["runAsGroup"], container.effective("runAsGroup"))
        && (matches!(security["procMount"].str(), "" | "Default") || lists(&spec["allowedProcMountTypes"], "Unmasked"))
        && (spec["seLinux"]["rule"].str() != "MustRunAs"
            || selinux.is_null()
            || *selinux == spec["seLinux"]["seLinuxOptions"])
}

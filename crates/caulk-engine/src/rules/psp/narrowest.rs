//! The narrowest PodSecurityPolicy that admits a pod as it is.
//!
//! A policy also fills in what a pod leaves unset, which can keep it from starting. So this one demands a thing only
//! where every container has it already.

use std::collections::BTreeSet;

use caulk_k8s::decode::Invalid;
use caulk_k8s::pod_security::HOST_NAMESPACES;
use caulk_k8s::{Container, Workload, psp};
use caulk_yaml::{Value, map};

/// k8s-openapi has no type for a kind that is gone.
const FIELDS: [&str; 24] = [
    "allowPrivilegeEscalation",
    "allowedCSIDrivers",
    "allowedCapabilities",
    "allowedFlexVolumes",
    "allowedHostPaths",
    "allowedProcMountTypes",
    "allowedUnsafeSysctls",
    "defaultAddCapabilities",
    "defaultAllowPrivilegeEscalation",
    "forbiddenSysctls",
    "fsGroup",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPorts",
    "privileged",
    "readOnlyRootFilesystem",
    "requiredDropCapabilities",
    "runAsGroup",
    "runAsUser",
    "runtimeClass",
    "seLinux",
    "supplementalGroups",
    "volumes",
];

pub fn check_spec(spec: &Value) -> Result<(), Invalid> {
    if spec.is_set() && !spec.is_map() {
        return Err(Invalid::new(
            format!("expected a mapping, found {}", spec.type_name()),
            "give fields of a PodSecurityPolicy",
        ));
    }
    let unknown = spec.entries().iter().find(|(key, _)| !FIELDS.contains(&key.as_str()));
    unknown.map_or(Ok(()), |(key, _)| Err(Invalid::unknown_key(key, &FIELDS)))
}

/// Lists of what is allowed grow, as do the ranges of one rule. Any other field of `wider` replaces that of `spec`.
pub fn widen(spec: &Value, wider: &Value) -> Value {
    let mut widened = spec.clone();
    for (key, theirs) in wider.entries() {
        let ours = &widened[key];
        widened = match theirs {
            Value::Null => widened.without(key),
            Value::List(_) if key != "requiredDropCapabilities" => widened.with(key, union(ours, theirs)),
            _ if theirs["ranges"].is_set() && ours["rule"] == theirs["rule"] => {
                widened.with(key, theirs.with("ranges", union(&ours["ranges"], &theirs["ranges"])))
            }
            _ => widened.with(key, theirs),
        };
    }
    // The API server refuses a capability that is both allowed and to be dropped.
    let (allowed, dropped) = (&widened["allowedCapabilities"], &widened["requiredDropCapabilities"]);
    let is_allowed = |name: &str| allowed.strings().any(|entry| entry == name || entry == "*");
    let still_dropped = Value::list(dropped.strings().filter(|name| !is_allowed(name)));
    if dropped.is_set() { widened.with("requiredDropCapabilities", still_dropped) } else { widened }
}

fn union(ours: &Value, theirs: &Value) -> Value {
    let new = theirs.items().iter().filter(|item| !ours.items().contains(item));
    Value::list(ours.items().iter().chain(new))
}

/// The value of the annotation that allows the pod's seccomp profiles, if it has any.
pub fn seccomp(workload: &Workload<'_>) -> Option<String> {
    let profiles = psp::seccomp_profiles(workload);
    match (profiles.contains(""), profiles.len()) {
        (true, 1) => None,
        // Only the wildcard allows a profile on one container and none on the pod.
        (true, _) => Some("*".into()),
        (false, _) => Some(Vec::from_iter(profiles).join(",")),
    }
}

pub fn spec(workload: &Workload<'_>) -> Value {
    let any = |test: fn(Container<'_>) -> bool| workload.containers().any(test);
    let all = |test: fn(Container<'_>) -> bool| workload.containers().all(test);
    let security = workload.security();
    let added: BTreeSet<_> = workload.containers().flat_map(Container::added_capabilities).collect();
    let first_drops =
        workload.containers().take(1).flat_map(|container| container.security()["capabilities"]["drop"].strings());
    let dropped = first_drops.filter(|name| workload.containers().all(|container| container.drops(name)));
    // The token's volume is a Secret's before Kubernetes 1.21, and projected from then on.
    let token = ["projected", "secret"].into_iter().filter(|_| psp::mounts_token(workload));
    let host_paths =
        psp::host_paths(workload).map(|(path, is_read_only)| map! {"pathPrefix" => path, "readOnly" => is_read_only});
    let sources = |kind: &'static str| {
        workload.volumes().iter().map(move |volume| &volume[kind]["driver"]).filter(|name| name.is_set())
    };
    let unmasks = any(|container| container.security()["procMount"].str() == "Unmasked");

    let spec = map! {
        "privileged" => any(|container| container.security()["privileged"].is_true()),
        "allowPrivilegeEscalation" => !all(|container| container.security()["allowPrivilegeEscalation"].is_false()),
        "readOnlyRootFilesystem" => all(|container| container.security()["readOnlyRootFilesystem"].is_true()),
        "allowedCapabilities" => list_if_any(added),
        "requiredDropCapabilities" => list_if_any(dropped),
        "allowedProcMountTypes" => unmasks.then(|| Value::list(["Default", "Unmasked"])),
        "allowedUnsafeSysctls" => list_if_any(psp::unsafe_sysctls(workload)),
        "hostPorts" => list_if_any(psp::host_ports(workload).into_iter().map(range)),
        "volumes" => list_if_any(psp::volume_types(workload).into_iter().chain(token).collect::<BTreeSet<_>>()),
        "allowedHostPaths" => list_if_any(host_paths),
        "allowedCSIDrivers" => list_if_any(sources("csi").map(|driver| map! {"name" => driver})),
        "allowedFlexVolumes" => list_if_any(sources("flexVolume").map(|driver| map! {"driver" => driver})),
        "runAsUser" => user_rule(workload),
        "runAsGroup" => must_run_as(workload.containers().map(|container| container.effective("runAsGroup"))),
        "fsGroup" => group_rule(std::slice::from_ref(&security["fsGroup"])),
        "supplementalGroups" => group_rule(security["supplementalGroups"].items()),
        "seLinux" => map! {"rule" => "RunAsAny"},
    };
    HOST_NAMESPACES.into_iter().fold(spec, |spec, field| spec.with(field, workload.spec()[field].is_true()))
}

/// `None` in place of an empty list.
fn list_if_any<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Option<Value> {
    Some(Value::list(items)).filter(Value::has_children)
}

fn range(number: i64) -> Value {
    map! {"min" => number, "max" => number}
}

/// A rule for exactly these ids, if there are some and all are set.
fn must_run_as<'a>(ids: impl Iterator<Item = &'a Value>) -> Option<Value> {
    let ids: BTreeSet<i64> = ids.map(Value::as_int).collect::<Option<_>>()?;
    Some(map! {"rule" => "MustRunAs", "ranges" => list_if_any(ids.into_iter().map(range))?})
}

fn user_rule(workload: &Workload<'_>) -> Value {
    let is_non_root = |container: Container<'_>| match container.effective("runAsUser").as_int() {
        Some(uid) => uid != 0 && !container.effective("runAsNonRoot").is_false(),
        None => container.effective("runAsNonRoot").is_true(),
    };
    must_run_as(workload.containers().map(|container| container.effective("runAsUser"))).unwrap_or_else(
        || map! {"rule" => if workload.containers().all(is_non_root) { "MustRunAsNonRoot" } else { "RunAsAny" }},
    )
}

/// `MayRunAs` keeps out root's group without giving the pod a group that it didn't ask for.
fn group_rule(groups: &[Value]) -> Value {
    must_run_as(groups.iter())
        .unwrap_or_else(|| map! {"rule" => "MayRunAs", "ranges" => Value::list([map! {"min" => 1, "max" => 65535}])})
}

//! The Pod Security Standards, at every version, as the API server's admission plugin judges them.

use caulk_yaml::{Path, Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Container, Extent, PROBES, Version, Violation, Workload, volume_type};

pub const POD_SECCOMP_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub const CONTAINER_SECCOMP_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
pub const HOST_NAMESPACES: [&str; 3] = ["hostNetwork", "hostPID", "hostIPC"];

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// The controls, by the names that findings and waivers use.
macro_rules! controls {
    ($($variant:ident $name:literal,)*) => {
                #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Control {
            $($variant,)*
        }

        impl Control {
            pub const NAMES: &[&str] = &[$($name),*];

            /// Upstream's id of the check.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

controls! {
    AllowPrivilegeEscalation "allowPrivilegeEscalation",
    AppArmorProfile "appArmorProfile",
    Capabilities "capabilities",
    HostNamespaces "hostNamespaces",
    HostPathVolumes "hostPathVolumes",
    HostPorts "hostPorts",
    HostProbesAndHostLifecycle "hostProbesAndHostLifecycle",
    Privileged "privileged",
    ProcMount "procMount",
    RestrictedVolumes "restrictedVolumes",
    RunAsNonRoot "runAsNonRoot",
    RunAsUser "runAsUser",
    SeLinuxOptions "seLinuxOptions",
    SeccompProfile "seccompProfile",
    Sysctls "sysctls",
    WindowsHostProcess "windowsHostProcess",
}

/// Allowed values, each with the version that it is allowed from.
type Allowed = &'static [(&'static str, u32)];

const SELINUX_TYPES: Allowed =
    &[("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];
const SAFE_SYSCTLS: Allowed = &[
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

fn allows(allowed: Allowed, value: &str, version: Version) -> bool {
    allowed.iter().any(|&(known, since)| known == value && version >= Version(since))
}

pub fn is_safe_sysctl(name: &str, version: Version) -> bool {
    allows(SAFE_SYSCTLS, name, version)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Forbids the known ways out of a container.
    Baseline,
    /// Also asks for a user other than root, no capabilities, no escalation and a seccomp profile.
    Restricted,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

/// A field that `restricted` wants set. All other checks only forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    NonRoot,
    NoEscalation,
    Seccomp,
    DropAll,
}

impl Demand {
    pub fn control(self) -> Control {
        match self {
            Self::NonRoot => Control::RunAsNonRoot,
            Self::NoEscalation => Control::AllowPrivilegeEscalation,
            Self::Seccomp => Control::SeccompProfile,
            Self::DropAll => Control::Capabilities,
        }
    }
}

#[derive(Debug)]
pub struct FailedCheck {
    pub control: Control,
    /// The lowest level that has the control.
    pub level: Level,
    pub path: Path,
    pub violation: Violation,
    /// Whether a field is merely absent, rather than set to what is forbidden.
    pub is_absence: bool,
}

impl FailedCheck {
    /// What must be otherwise in `workload`, as a clause.
    pub fn describe(&self, workload: &Workload<'_>) -> String {
        let (item, field) = (&self.violation.requirement.field, self.path.field().unwrap_or_default());
        let value = workload.value.at(&self.path);
        let demand = match (self.control, &self.violation.extent) {
            (Control::HostPathVolumes, _) => return format!("volume `{item}` must not be a hostPath"),
            (Control::RestrictedVolumes, _) => return format!("volume `{item}` must not be of type {field}"),
            (Control::AppArmorProfile | Control::SeccompProfile, _) if field != self.control.name() => {
                return format!("the annotation {field} must be runtime/default or localhost/*");
            }
            (Control::SeccompProfile, _) if self.is_absence => {
                "must set a `seccompProfile`, such as RuntimeDefault".into()
            }
            (Control::AppArmorProfile | Control::SeccompProfile, _) => {
                format!("must have a `{field}` of type RuntimeDefault or Localhost")
            }
            (Control::HostNamespaces | Control::Privileged | Control::WindowsHostProcess, _) => {
                format!("must not set `{field}: true`")
            }
            (Control::Sysctls, _) => format!("must not set the sysctl {item}"),
            (Control::SeLinuxOptions, _) => format!("must not set the SELinux {field} {}", value.str()),
            (Control::HostPorts, _) => format!("must not use host port {item}"),
            (Control::HostProbesAndHostLifecycle, _) => format!("must not set a `host` in `{item}`"),
            (Control::Capabilities, Extent::Names(names)) => format!("must not add {}", names.join(", ")),
            (Control::Capabilities, _) => "must set `capabilities.drop: [ALL]`".into(),
            (Control::ProcMount, _) => "must have `procMount: Default`".into(),
            (Control::RunAsUser, _) => "must not set `runAsUser: 0`".into(),
            (Control::RunAsNonRoot, _) if value.is_false() => "must not set `runAsNonRoot: false`".into(),
            (Control::RunAsNonRoot, _) => "must set `runAsNonRoot: true`".into(),
            (Control::AllowPrivilegeEscalation, _) => "must set `allowPrivilegeEscalation: false`".into(),
        };
        match workload.container_at(&self.path) {
            Some((container, _)) => format!("{container} {demand}"),
            None => format!("the pod {demand}"),
        }
    }
}

impl Standard {
    pub fn demands(self, demand: Demand, workload: &Workload<'_>) -> bool {
        let since = |minor| self.version >= Version(minor);
        let is_linux = || !(since(25) && workload.declares_windows());
        self.level == Level::Restricted
            && match demand {
                Demand::NonRoot => !self.trusts_user_namespace(workload),
                Demand::NoEscalation => since(8) && is_linux(),
                Demand::Seccomp => since(19) && is_linux(),
                Demand::DropAll => since(22) && is_linux(),
            }
    }

    fn trusts_user_namespace(self, workload: &Workload<'_>) -> bool {
        self.version >= Version(35) && workload.spec()["hostUsers"].is_false()
    }

    /// Baseline's violations come first.
    pub fn violations(self, workload: &Workload<'_>) -> Vec<FailedCheck> {
        let mut judge = Judge { standard: self, workload, level: Level::Baseline, found: Vec::new() };
        judge.baseline_pod();
        judge.baseline_context(None);
        for container in workload.containers() {
            judge.baseline_container(container);
            judge.baseline_context(Some(container));
        }
        if self.level == Level::Restricted {
            judge.level = Level::Restricted;
            judge.restricted_pod();
            workload.containers().for_each(|container| judge.restricted_container(container));
        }
        judge.found
    }
}

/// The strictest level that the workload meets, if it meets one.
pub fn level_of(workload: &Workload<'_>, version: Version) -> Option<Level> {
    match (Standard { level: Level::Restricted, version }).violations(workload).first() {
        None => Some(Level::Restricted),
        Some(FailedCheck { level: Level::Restricted, .. }) => Some(Level::Baseline),
        Some(_) => None,
    }
}

pub fn level_name(workload: &Workload<'_>, version: Version) -> &'static str {
    level_of(workload, version).map_or("privileged", Level::name)
}

struct Judge<'a> {
    standard: Standard,
    workload: &'a Workload<'a>,
    level: Level,
    found: Vec<FailedCheck>,
}

impl Judge<'_> {
    fn since(&self, minor: u32) -> bool {
        self.standard.version >= Version(minor)
    }

    /// `item` tells it from others of the control in the same container, where the field's name doesn't.
    #[cold]
    fn add(&mut self, control: Control, path: Path, item: Option<&str>) -> &mut Extent {
        let value = self.workload.value.at(&path);
        let container = self.workload.container_at(&path).map(|(container, _)| container.name());
        let extent = if value.is_list() || value.is_null() || control == Control::Capabilities {
            Extent::Whole
        } else {
            Extent::Exactly(value.clone())
        };
        let violation = Violation::new(control.name(), container, item.or(path.field()).unwrap_or_default()).by(extent);
        let failed = FailedCheck { control, level: self.level, is_absence: value.is_null(), path, violation };
        &mut self.found.push_mut(failed).violation.extent
    }

    /// A violation in the security context of a container, or of the pod.
    #[cold]
    fn in_context(&mut self, control: Control, owner: Option<Container<'_>>, keys: &[&str]) -> &mut Extent {
        let context =
            owner.map_or_else(|| self.workload.spec_path(&["securityContext"]), |it| it.path(&["securityContext"]));
        self.add(control, context.keys(keys), None)
    }

    fn baseline_pod(&mut self) {
        let workload = self.workload;
        for field in HOST_NAMESPACES.into_iter().filter(|field| workload.spec()[field].is_true()) {
            self.add(Control::HostNamespaces, workload.spec_path(&[field]), None);
        }
        for (at, volume) in workload.volumes().iter().enumerate().filter(|(_, volume)| volume["hostPath"].is_set()) {
            self.add(
                Control::HostPathVolumes,
                workload.spec_path(&["volumes"]).index(at).key("hostPath"),
                Some(volume["name"].str()),
            );
        }
        for name in workload.security()["sysctls"].items().iter().map(|sysctl| sysctl["name"].str()) {
            if !is_safe_sysctl(name, self.standard.version) {
                self.add(Control::Sysctls, workload.spec_path(&["securityContext", "sysctls"]), Some(name));
            }
        }
        for (key, profile) in workload.pod_annotations().entries() {
            let is_of_container = |name: &str| workload.containers().any(|container| container.name() == name);
            let is_seccomp = key == POD_SECCOMP_ANNOTATION
                || key.strip_prefix(CONTAINER_SECCOMP_ANNOTATION).is_some_and(is_of_container);
            let (control, also_allowed) = if key.starts_with(APPARMOR_ANNOTATION) {
                (Control::AppArmorProfile, "")
            } else if is_seccomp && !self.since(19) {
                (Control::SeccompProfile, "docker/default")
            } else {
                continue;
            };
            if ![also_allowed, "runtime/default"].contains(&profile.str()) && !profile.str().starts_with("localhost/") {
                let path = workload.template_path.keys(&["metadata", "annotations", key]);
                self.add(control, path, None);
            }
        }
    }

    /// The fields that a pod's security context and a container's have in common.
    fn baseline_context(&mut self, owner: Option<Container<'_>>) {
        let context = owner.map_or(self.workload.security(), Container::security);
        if context.is_null() {
            return;
        }
        if context["windowsOptions"]["hostProcess"].is_true() {
            self.in_context(Control::WindowsHostProcess, owner, &["windowsOptions", "hostProcess"]);
        }
        let is_unconfined =
            |profile: &Value| profile.is_set() && !matches!(profile["type"].str(), "RuntimeDefault" | "Localhost");
        for (control, since) in [(Control::AppArmorProfile, 0), (Control::SeccompProfile, 19)] {
            let field = control.name();
            if is_unconfined(&context[field]) && self.since(since) {
                self.in_context(control, owner, &[field]);
            }
        }
        let selinux = &context["seLinuxOptions"];
        for field in ["user", "role", "type"].into_iter().filter(|field| !selinux[field].str().is_empty()) {
            if field != "type" || !allows(SELINUX_TYPES, selinux[field].str(), self.standard.version) {
                self.in_context(Control::SeLinuxOptions, owner, &["seLinuxOptions", field]);
            }
        }
    }

    fn baseline_container(&mut self, container: Container<'_>) {
        let owner = Some(container);
        if container.security()["privileged"].is_true() {
            self.in_context(Control::Privileged, owner, &["privileged"]);
        }
        self.capabilities(container, |name| !BASELINE_CAPABILITIES.contains(&name));
        if !self.standard.trusts_user_namespace(self.workload) {
            self.proc_mount(container);
        }
        for (at, port) in container.ports().iter().enumerate() {
            if let Some(number) = port["hostPort"].as_int().filter(|&number| number != 0) {
                let path = container.path(&["ports"]).index(at).key("hostPort");
                self.add(Control::HostPorts, path, Some(&number.to_string()));
            }
        }
        let probes = PROBES.iter().map(std::slice::from_ref);
        for action in probes.chain([&["lifecycle", "postStart"][..], &["lifecycle", "preStop"]]) {
            let handlers = action.iter().fold(container.value, |value, key| &value[key]);
            if handlers.is_null() {
                continue;
            }
            for handler in ["httpGet", "tcpSocket"] {
                if !handlers[handler]["host"].str().is_empty() && self.since(34) {
                    self.add(
                        Control::HostProbesAndHostLifecycle,
                        container.path(action).keys(&[handler, "host"]),
                        Some(&action.join(".")),
                    );
                }
            }
        }
    }

    fn capabilities(&mut self, container: Container<'_>, is_forbidden: fn(&str) -> bool) {
        let forbidden: Vec<_> =
            container.added_capabilities().filter(|name| is_forbidden(name)).map(Text::from).collect();
        if !forbidden.is_empty() {
            *self.in_context(Control::Capabilities, Some(container), &["capabilities", "add"]) =
                Extent::Names(forbidden);
        }
    }

    fn proc_mount(&mut self, container: Container<'_>) {
        let mount = &container.security()["procMount"];
        if mount.is_set() && mount.str() != "Default" {
            self.in_context(Control::ProcMount, Some(container), &["procMount"]);
        }
    }

    fn restricted_pod(&mut self) {
        for (at, volume) in self.workload.volumes().iter().enumerate() {
            let kind = volume_type(volume);
            if kind != "hostPath" && !RESTRICTED_VOLUMES.contains(&kind) {
                self.add(
                    Control::RestrictedVolumes,
                    self.workload.spec_path(&["volumes"]).index(at).key(kind),
                    Some(volume["name"].str()),
                );
            }
        }
        self.root_user(None);
    }

    fn root_user(&mut self, owner: Option<Container<'_>>) {
        let context = owner.map_or(self.workload.security(), Container::security);
        if self.standard.demands(Demand::NonRoot, self.workload) {
            if context["runAsUser"].as_int() == Some(0) && self.since(23) {
                self.in_context(Control::RunAsUser, owner, &["runAsUser"]);
            }
            if context["runAsNonRoot"].is_false() {
                self.in_context(Control::RunAsNonRoot, owner, &["runAsNonRoot"]);
            }
        }
    }

    fn restricted_container(&mut self, container: Container<'_>) {
        let (owner, standard, workload) = (Some(container), self.standard, self.workload);
        let demands = |demand| standard.demands(demand, workload);
        self.root_user(owner);
        let non_root = container.effective("runAsNonRoot");
        if demands(Demand::NonRoot) && !non_root.is_true() && !non_root.is_false() {
            self.in_context(Control::RunAsNonRoot, owner, &["runAsNonRoot"]);
        }
        if demands(Demand::NoEscalation) && !container.security()["allowPrivilegeEscalation"].is_false() {
            self.in_context(Control::AllowPrivilegeEscalation, owner, &["allowPrivilegeEscalation"]);
        }
        if demands(Demand::Seccomp) && container.effective("seccompProfile").is_null() {
            self.in_context(Control::SeccompProfile, owner, &["seccompProfile"]);
        }
        if demands(Demand::DropAll) {
            if !container.drops("ALL") {
                self.in_context(Control::Capabilities, owner, &["capabilities", "drop"]);
            }
            self.capabilities(container, |name| name != "NET_BIND_SERVICE" && BASELINE_CAPABILITIES.contains(&name));
        }
        if standard.trusts_user_namespace(workload) {
            self.proc_mount(container);
        }
    }
}

//! One container of a pod.

use caulk_yaml::{Path, Value};

pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
pub const PROBE_HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];

/// The list that a container stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Init,
    Regular,
    Ephemeral,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Init, Self::Regular, Self::Ephemeral];

    pub fn list(self) -> &'static str {
        match self {
            Self::Init => "initContainers",
            Self::Regular => "containers",
            Self::Ephemeral => "ephemeralContainers",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    pub value: &'a Value,
    pub role: Role,
    pub(super) index: usize,
    pub(super) pod_spec: &'a Value,
    pub(super) template_path: &'a Path,
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.value["name"].str()
    }

    /// The last part of the image's name, which a mirror or a new tag leaves as it is.
    pub fn program_name(self) -> &'a str {
        program_name(self.value["image"].str())
    }

    /// The path, from the object's root, of something in this container.
    pub fn path(self, keys: &[&str]) -> Path {
        self.template_path.in_item(&["spec", self.role.list()], self.index, keys)
    }

    /// Whether it runs as long as the pod does: a regular container, or a native sidecar.
    pub fn is_long_lived(self) -> bool {
        self.role == Role::Regular || self.role == Role::Init && self.value["restartPolicy"].str() == "Always"
    }

    pub fn security(self) -> &'a Value {
        &self.value["securityContext"]
    }

    /// A field of the security context that the pod's stands in for.
    pub fn effective(self, field: &str) -> &'a Value {
        self.security()[field].or(&self.pod_spec["securityContext"][field])
    }

    /// Where [`Self::effective`] finds that field.
    pub fn effective_path(self, field: &str) -> Path {
        if self.security()[field].is_set() {
            self.path(&["securityContext", field])
        } else {
            self.template_path.keys(&["spec", "securityContext", field])
        }
    }

    pub fn added_capabilities(self) -> impl Iterator<Item = &'a str> {
        self.security()["capabilities"]["add"].strings()
    }

    pub fn drops(self, capability: &str) -> bool {
        self.security()["capabilities"]["drop"].strings().any(|dropped| dropped == capability)
    }

    pub fn ports(self) -> &'a [Value] {
        self.value["ports"].items()
    }

    /// The words of `command` and `args`.
    pub fn words(self) -> impl Iterator<Item = &'a str> + Clone {
        self.value["command"].strings().chain(self.value["args"].strings())
    }

    /// `side` is `requests` or `limits`.
    pub fn resource(self, side: &str, name: &str) -> &'a Value {
        &self.value["resources"][side][name]
    }
}

/// `redis`, for `mirror.example:5000/library/redis:7`.
pub fn program_name(image: &str) -> &str {
    let last = image.rsplit('/').next().unwrap_or_default();
    last.split([':', '@']).next().unwrap_or_default()
}

impl std::fmt::Display for Container<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "container `{}`", self.name())
    }
}

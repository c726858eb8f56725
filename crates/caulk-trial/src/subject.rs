//! A workload that is to be tried, and all that the render, the policy and the lock say of it.

use std::collections::BTreeSet;
use std::time::Duration;

use caulk_k8s::{Resource, Role, volume_type};
use caulk_yaml::{Text, Value, map};

#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// The object's place in the release.
    pub id: usize,
    pub resource: Resource,
    /// The `target` of a rule for it alone.
    pub target: Value,
    /// Its containers once the policy is applied, init containers first.
    pub members: Vec<Member>,
    /// The pod as rendered.
    pub control: Value,
    /// The TCP ports that its Services send to.
    pub service_ports: BTreeSet<u16>,
    /// Whether the chart's own probes tell when it is up.
    pub has_readiness_probe: bool,
    pub declares_low_port: bool,
    pub has_claim: bool,
    /// The pod's, before any trial.
    pub sysctls: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub name: Text,
    pub is_init: bool,
    /// The image that the result is tied to.
    pub image: Text,
    /// With the image that the policy gives it, and the security context of the chart.
    pub container: Value,
    /// Whether its security is for the trials to settle. It isn't if the policy exempts it, or the chart asks for root.
    pub is_on_trial: bool,
    /// Whether the chart names its UID.
    pub has_own_uid: bool,
    pub has_own_seccomp: bool,
    /// The UID that the policy fills.
    pub policy_uid: Option<u32>,
    /// By the lock, as are the next two.
    pub image_uid: Option<u32>,
    pub account: Option<u32>,
    pub empty_volumes: Vec<String>,
    /// Whether the policy gives it a read-only root.
    pub wants_read_only: bool,
    /// Those of the policy.
    pub writable_paths: Vec<String>,
    pub added_capabilities: Vec<String>,
    pub mounts: Vec<Mount>,
    pub guess: Option<Guess>,
}

impl Member {
    pub fn list(&self) -> &'static str {
        if self.is_init { Role::Init.list() } else { Role::Regular.list() }
    }
}

#[derive(Clone, Debug)]
pub struct Mount {
    pub path: String,
    pub is_claim: bool,
}

/// The TCP checks that the policy guesses for one container.
#[derive(Clone, Debug, Default)]
pub struct Guess {
    pub port: i64,
    /// By their fields, such as `readinessProbe`.
    pub probes: Value,
    /// How long a guessed liveness or startup probe may fail before the container is restarted.
    pub kills_after: Option<Duration>,
}

impl Guess {
    pub fn as_quick_probe(&self) -> Value {
        map! {"tcpSocket" => map! {"port" => self.port}, "periodSeconds" => 1}
    }
}

/// Whether a volume holds data that outlives the pod, which a trial must not touch.
pub fn is_storage(volume: &Value) -> bool {
    match volume_type(volume) {
        "configMap" | "downwardAPI" | "emptyDir" | "image" | "projected" | "secret" => false,
        "csi" => !volume["csi"]["readOnly"].is_true(),
        _ => true,
    }
}

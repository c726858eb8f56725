//! A workload that is to be tried, and all that the render, the policy and the lock say of it.

use std::collections::BTreeSet;
use std::time::Duration;

use caulk_engine::rules::Intent;
use caulk_k8s::names::is_within;
use caulk_k8s::{Resource, Role, volume_type};
use caulk_yaml::{Text, Value, map};

use crate::clues::Denied;

#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// The object's place in the release.
    pub id: usize,
    pub resource: Resource,
    /// The `target` of a rule for it alone.
    pub target: Value,
    /// Whether a render may lack it, as Helm 3's lacks hooks.
    pub is_optional: bool,
    pub judge: Judge,
    /// Whether the policy leaves anything for a trial to find.
    pub is_in_question: bool,
    pub runs_to_completion: bool,
    /// Its containers once the policy is applied, init containers first.
    pub members: Vec<Member>,
    /// The pod as rendered.
    pub control: Value,
    /// The TCP ports that its Services send to.
    pub service_ports: BTreeSet<u16>,
    /// Whether the chart's own probes tell when it is up.
    pub has_readiness_probe: bool,
    pub declares_low_port: bool,
    /// The volumes whose data outlives the pod.
    pub disks: Vec<DiskVolume>,
    /// Not if it has one, or OpenShift gives it one, or the policy leaves its security alone.
    pub may_get_fs_group: bool,
    /// Whether another workload mounts one of its claims.
    pub shares_a_claim: bool,
    /// Whether `serviceAccountToken` takes its token.
    pub loses_token: bool,
    /// The pod's, before any trial.
    pub sysctls: Value,
}

/// What can show that settings work for a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Judge {
    #[default]
    Trial,
    /// The rehearsal alone, if its pod doesn't run on its own.
    TrialAndRehearsal,
    /// Its pod would do harm out of its turn.
    Rehearsal,
}

#[derive(Clone, Debug)]
pub struct DiskVolume {
    pub name: Text,
    /// The spec of a claim like the real one.
    pub claim: Value,
}

impl Subject {
    /// Whether its pods have DNS records, under which they may look for themselves.
    pub fn has_own_record(&self) -> bool {
        ["hostname", "subdomain"].iter().all(|field| self.control["spec"][field].is_set())
    }

    /// What its pod does if all is well.
    pub fn success(&self) -> &'static str {
        if self.runs_to_completion { "completes" } else { "serves" }
    }

    pub fn has_disks(&self) -> bool {
        !self.disks.is_empty()
    }

    pub fn has_assigned_uid(&self) -> bool {
        self.members.iter().any(|member| member.intent.removes_fixed_ids)
    }

    /// The container whose data the volumes hold.
    pub fn writer(&self) -> Option<(usize, &Member)> {
        self.members.iter().enumerate().find(|(_, member)| !member.is_init && member.written_claims().next().is_some())
    }

    /// The UID that a pod of this workload starts that container with.
    pub fn writer_in(&self, pod: &Value) -> Option<u32> {
        let (_, member) = self.writer()?;
        let own = pod["spec"]["containers"].items().iter().find(|it| it["name"].str() == member.name)?;
        let uid = own["securityContext"]["runAsUser"].or(&pod["spec"]["securityContext"]["runAsUser"]).as_int();
        uid.and_then(|uid| uid.try_into().ok()).or(member.image_uid)
    }

    /// Whether there are any paths, and all are known to lie outside its volumes.
    pub fn is_all_off_its_claims(&self, denied: &[Denied]) -> bool {
        let claims = || self.members.iter().flat_map(Member::written_claims);
        let is_off = |it: &Denied| it.path.starts_with('/') && claims().all(|claim| !is_within(&it.path, &claim.path));
        !denied.is_empty() && denied.iter().all(is_off)
    }

    pub fn changes_writer(&self, pod: &Value) -> bool {
        self.writer_in(pod) != self.writer_in(&self.control)
    }

    /// Who owns the data of a release that runs with an earlier result, if that is somebody else.
    pub fn earlier_writer(&self, pod: &Value) -> Option<u32> {
        self.writer()?.1.earlier_uid.filter(|&uid| Some(uid) != self.writer_in(pod))
    }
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
    pub intent: Intent,
    /// Whether it is an init container that only sets the owner or the mode of a volume, and may be removed.
    pub only_sets_owner: bool,
    /// The UID that the chart names.
    pub own_uid: Option<u32>,
    /// The UID that an earlier result gave it.
    pub earlier_uid: Option<u32>,
    pub has_own_seccomp: bool,
    /// The UID that the policy fills.
    pub policy_uid: Option<u32>,
    /// By the lock, as are the next three.
    pub image_uid: Option<u32>,
    pub account: Option<u32>,
    pub empty_volumes: Vec<String>,
    pub healthcheck: Vec<String>,
    /// The TCP ports that the manifest or the image names for it.
    pub ports: Vec<u16>,
    /// Whether a readiness probe is to be found for it.
    pub wants_probe: bool,
    /// Whether the policy gives it a read-only root.
    pub wants_read_only: bool,
    /// Those of the policy.
    pub writable_paths: Vec<String>,
    pub added_capabilities: Vec<String>,
    pub mounts: Vec<Mount>,
    pub guess: Option<Guess>,
}

impl Member {
    pub fn written_claims(&self) -> impl Iterator<Item = &Mount> {
        self.mounts.iter().filter(|mount| mount.is_written_claim)
    }

    pub fn list(&self) -> &'static str {
        if self.is_init { Role::Init.list() } else { Role::Regular.list() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Mount {
    pub path: String,
    pub volume: Text,
    pub is_claim: bool,
    pub is_written_claim: bool,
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
    pub fn as_probe(&self) -> Value {
        map! {"tcpSocket" => map! {"port" => self.port}}
    }

    /// A readiness probe that was found takes the place of such a guess.
    pub fn is_only_for_readiness(&self) -> bool {
        self.probes.entries().iter().all(|(field, _)| field == "readinessProbe")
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

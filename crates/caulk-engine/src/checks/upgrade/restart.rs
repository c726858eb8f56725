//! What an upgrade does to the pods of a workload.

use caulk_k8s::{Class, Workload, resource};
use caulk_yaml::{NULL, Path, Value};

use super::comparison::describe;
use super::last_manifest::LastManifest;
use super::{refusal, template};
use crate::surroundings::Surroundings;

/// Each text says what the upgrade does to the pod template, as in `changes spec.containers[web].image`.
pub enum EffectOnPods {
    /// The cluster has none of its name.
    New,
    /// It is made anew each time that it runs.
    Hook,
    Unchanged,
    /// The API server refuses the object.
    Refused,
    Restarts(String),
    /// Its template changes, and no pod restarts, for this reason.
    Waits {
        changes: String,
        reason: &'static str,
    },
    /// Its template changes, and a program that caulk doesn't know decides what follows.
    Unknown(String),
}

pub fn effect_on(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> EffectOnPods {
    if resource::is_hook(&workload.value) {
        return EffectOnPods::Hook;
    }
    let Some(counterpart) = surroundings.counterpart(workload.id) else { return EffectOnPods::New };
    let version = surroundings.version();
    if !refusal::of(&workload.value, counterpart, surroundings.release).is_empty() {
        return EffectOnPods::Refused;
    }
    let live = workload.in_object(&counterpart.current.value);
    let last_manifest = match workload.kind {
        // The records of a scattered pod have other paths than its view.
        kind if kind.layout.is_some() => LastManifest::Unknown,
        kind if kind.class == Class::Pod => LastManifest::of_pod(counterpart),
        _ => LastManifest::of(counterpart),
    };
    if workload.borrows_template() {
        return EffectOnPods::Unknown("leaves its pods to the template of the workload that it refers to".into());
    }
    if live.template().is_null() {
        return EffectOnPods::New;
    }
    let upgrade = Upgrade { live: &live, new: workload, last_manifest: &last_manifest };
    let differences =
        template::differences(&live.value, &workload.value, &workload.template_path, &last_manifest, version);
    if differences.is_empty() {
        let is_resumed = upgrade.has_outdated_pods() && upgrade.was_held() && upgrade.reason_to_wait().is_none();
        return if is_resumed {
            EffectOnPods::Restarts("lets a rollout go on that was held".into())
        } else {
            EffectOnPods::Unchanged
        };
    }
    let changes = describe(&differences, &workload.value, &workload.template_path);
    let changes_an_image = differences.iter().any(|difference| difference.path.field() == Some("image"));
    match upgrade.reason_to_wait() {
        Some(reason) => EffectOnPods::Waits { changes, reason },
        None if workload.kind.class == Class::Pod && !changes_an_image => {
            EffectOnPods::Waits { changes, reason: "the Pod takes that while it runs" }
        }
        None if workload.kind.is_custom => EffectOnPods::Unknown(changes),
        None => EffectOnPods::Restarts(changes),
    }
}

/// Why a new template would restart none of the workload's pods, as far as its own manifest shows.
pub fn reason_to_wait(workload: &Workload<'_>) -> Option<&'static str> {
    Upgrade { live: workload, new: workload, last_manifest: &LastManifest::Unknown }.reason_to_wait()
}

struct Upgrade<'a> {
    live: &'a Workload<'a>,
    new: &'a Workload<'a>,
    last_manifest: &'a LastManifest<'a>,
}

impl Upgrade<'_> {
    /// A field after the upgrade. One that only the live object has was most likely set by hand, and stays.
    fn setting(&self, path: &Path) -> &Value {
        let is_dropped = self.last_manifest.has(&self.live.value, path) == Some(true);
        self.new.value.at(path).or(if is_dropped { &NULL } else { self.live.value.at(path) })
    }

    fn spec(&self, keys: &[&str]) -> &Value {
        self.setting(&Path::of(&["spec"]).keys(keys))
    }

    /// Why a new template restarts no pod.
    fn reason_to_wait(&self) -> Option<&'static str> {
        let replicas = self.new.kind.replicas.as_ref().and_then(|path| self.setting(path).as_int()).unwrap_or(1);
        // The pods that exist both before and after.
        let lasting = replicas.min(self.live.replicas());
        let partition = self.spec(&["updateStrategy", "rollingUpdate", "partition"]).as_int().unwrap_or(0);
        if self.new.kind.class == Class::Batch {
            Some("only its next run gets that")
        } else if self.new.is("ReplicaSet") || self.new.is("ReplicationController") {
            Some("it replaces no running pod")
        } else if lasting <= 0 {
            Some("it is scaled to zero")
        } else if self.spec(&["paused"]).is_true() {
            Some("it is paused")
        } else if self.spec(&["updateStrategy", "type"]).str() == "OnDelete" {
            Some("with OnDelete, a pod gets that once it is deleted")
        } else if self.new.is("StatefulSet") && partition >= lasting {
            Some("its partition holds every pod back")
        } else {
            None
        }
    }

    fn was_held(&self) -> bool {
        Upgrade { new: self.live, ..*self }.reason_to_wait().is_some()
    }

    fn has_outdated_pods(&self) -> bool {
        let status = &self.live.value["status"];
        let all = status["replicas"].or(&status["currentNumberScheduled"]).as_int().unwrap_or(0);
        let updated = status["updatedReplicas"].or(&status["updatedNumberScheduled"]).as_int().unwrap_or(0);
        updated < all
    }
}

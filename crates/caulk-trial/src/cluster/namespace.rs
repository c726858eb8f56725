//! The pods and claims of one namespace: creating those of a trial, reaching any, and above all deleting them again.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use caulk_k8s::{names, resource};
use caulk_yaml::{Path, Value, map};

use super::{Collection, LABEL, Refusal, TestCluster};
use crate::error::TrialError;

const PODS: &str = "pods";
const CLAIMS: &str = "persistentvolumeclaims";

pub struct Namespace<'a> {
    pub cluster: &'a TestCluster,
    pub name: String,
    created: AtomicUsize,
    alive: AtomicUsize,
}

impl<'a> Namespace<'a> {
    pub fn new(cluster: &'a TestCluster, name: &str) -> Self {
        Self { cluster, name: name.into(), created: AtomicUsize::new(0), alive: AtomicUsize::new(0) }
    }

    pub fn collection(&self, api_version: &str, plural: &str) -> Collection {
        Collection::new(api_version, plural, Some(&self.name))
    }

    pub fn list(&self, api_version: &str, plural: &str, labels: &str) -> Result<Vec<Value>, TrialError> {
        let listed = self.cluster.api.list(&self.collection(api_version, plural), labels, "");
        listed.map_err(|refusal| refusal.while_trying_to(&format!("list {plural}")))
    }

    /// A user who may not read namespaces passes, and learns it from the first pod.
    pub fn check_exists(&self) -> Result<(), TrialError> {
        match self.cluster.api.get(&Collection::namespaces(), &self.name) {
            Ok(Value::Null) => Err(self.absence()),
            _ => Ok(()),
        }
    }

    fn absence(&self) -> TrialError {
        TrialError::new(
            format!("the cluster of `{}` has no namespace `{}`", self.cluster.context, self.name),
            "pass the one that the chart is installed in with `--namespace`, or install it there first",
        )
    }

    pub fn check_rights(&self, needs_claims: bool) -> Result<(), TrialError> {
        const REMEDY: &str =
            "use a context that may create, get, list and delete pods and claims, read logs and forward ports";
        let check = |verb, plural, part| self.cluster.check_right(verb, &self.collection("v1", plural), part, REMEDY);
        for plural in [PODS].into_iter().chain(needs_claims.then_some(CLAIMS)) {
            ["create", "delete", "get", "list"].into_iter().try_for_each(|verb| check(verb, plural, ""))?;
        }
        // A WebSocket starts with a GET.
        check("get", PODS, "log").and_then(|()| check("get", PODS, "portforward"))
    }

    /// The UID that OpenShift gives the pods here, or one like it.
    pub fn assigned_uid(&self) -> i64 {
        const LIKE_OPENSHIFTS: i64 = 1_000_770_000;
        let own = self.cluster.api.get(&Collection::namespaces(), &self.name).unwrap_or_default();
        let range = resource::annotation(&own, "openshift.io/sa.scc.uid-range").str();
        range.split(['/', '-']).next().and_then(|first| first.parse().ok()).unwrap_or(LIKE_OPENSHIFTS)
    }

    /// The trial pods and claims of any run.
    fn trial_objects(&self, labels: &str) -> Result<Vec<(Collection, String)>, TrialError> {
        let mut found = Vec::new();
        for plural in [PODS, CLAIMS] {
            let collection = self.collection("v1", plural);
            match self.cluster.api.list(&collection, labels, "") {
                Ok(objects) => found.extend(objects.iter().map(|it| (collection.clone(), resource::name(it).into()))),
                // Then it has made none.
                Err(refusal) if plural == CLAIMS && refusal.code == Refusal::FORBIDDEN => {}
                Err(refusal) => return Err(refusal.while_trying_to(&format!("list {plural}"))),
            }
        }
        Ok(found)
    }

    /// The number of trial pods and claims from other runs.
    pub fn leftovers(&self) -> Result<usize, TrialError> {
        Ok(self.trial_objects(LABEL)?.len())
    }

    pub fn delete_leftovers(&self) -> Result<(), TrialError> {
        self.delete(LABEL)
    }

    /// Returns once all trial pods and claims of this run are gone.
    pub fn delete_all(&self) -> Result<(), TrialError> {
        self.delete(&format!("{LABEL}={}", self.cluster.run))
    }

    fn delete(&self, labels: &str) -> Result<(), TrialError> {
        let objects = self.trial_objects(labels)?;
        for (collection, name) in &objects {
            let deleted = self.cluster.api.delete(collection, name, Some(1));
            deleted.map_err(|refusal| refusal.while_trying_to(&format!("delete {name}")))?;
        }
        objects.iter().try_for_each(|(collection, name)| self.cluster.await_end(collection, name))
    }

    /// The trial pods that are being watched now.
    pub fn alive(&self) -> usize {
        self.alive.load(Ordering::Relaxed)
    }

    /// Gives an object a name and the label, and creates it. If other trial pods fill the quota, it waits for its turn.
    fn create(&self, plural: &str, workload: &str, object: &Value) -> Result<String, TrialError> {
        /// Enough for pods that were deleted to be gone, and for the quota to know.
        const TRIES_WHEN_ALONE: usize = 20;
        let number = self.created.fetch_add(1, Ordering::Relaxed);
        let stem = format!("caulk-try-{workload}").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        // A StatefulSet's program may take its ordinal from the end of its pod's name.
        let name = names::hashed(&stem, &format!("{}/{number}", self.cluster.run), names::LONGEST_LABEL - 2) + "-0";
        let mut object = object.clone();
        object.put(&Path::of(&["metadata", "name"]), name.as_str().into());
        object.put(&Path::of(&["metadata", "labels"]), map! {LABEL => self.cluster.run.as_str()});
        let mut tries_alone = 0;
        while !self.cluster.is_interrupted() {
            let Err(refusal) = self.cluster.api.create(&self.collection("v1", plural), &object) else {
                return Ok(name);
            };
            tries_alone = if self.alive() == 0 { tries_alone + 1 } else { 0 };
            let may_pass = refusal.code == Refusal::CONFLICT || refusal.message.contains("exceeded quota");
            if refusal.code == Refusal::NOT_FOUND {
                return Err(self.absence());
            } else if refusal.code == Refusal::FORBIDDEN && refusal.message.ends_with("not found") {
                return Err(TrialError::Lacks(refusal.message));
            } else if !may_pass || tries_alone > TRIES_WHEN_ALONE {
                return Err(refusal.while_trying_to(if plural == PODS { "create a pod" } else { "create a claim" }));
            }
            self.cluster.pause()?;
        }
        Err(TrialError::Interrupted)
    }

    /// Starts a pod that the kubelet stops after `lifetime`, should caulk be gone by then.
    pub fn start(&self, workload: &str, pod: &Value, lifetime: Duration) -> Result<Pod<'_>, TrialError> {
        let seconds = i64::try_from(lifetime.as_secs()).unwrap_or(i64::MAX);
        let name =
            self.create(PODS, workload, &pod.with("spec", pod["spec"].with("activeDeadlineSeconds", seconds)))?;
        self.alive.fetch_add(1, Ordering::Relaxed);
        Ok(Pod { namespace: self, name, created: Instant::now(), is_on_trial: true })
    }

    /// A pod of the release, which is only looked at.
    pub fn installed(&self, name: &str) -> Pod<'_> {
        Pod { namespace: self, name: name.into(), created: Instant::now(), is_on_trial: false }
    }

    pub fn claim(&self, workload: &str, spec: &Value) -> Result<Claim<'_>, TrialError> {
        let claim = map! {"apiVersion" => "v1", "kind" => "PersistentVolumeClaim", "spec" => spec};
        Ok(Claim { namespace: self, name: self.create(CLAIMS, workload, &claim)? })
    }

    /// The latest warning about an object, if the user may read events.
    pub fn warning_about(&self, name: &str) -> Option<String> {
        self.warnings_about(name).pop()
    }

    /// The probe for which the kubelet stopped a container of a pod, if it did. Its log shows only a clean end.
    pub fn fatal_probe(&self, pod: &str) -> Option<String> {
        self.warnings_about(pod)
            .into_iter()
            .rfind(|warning| warning.starts_with("Liveness probe") || warning.starts_with("Startup probe"))
    }

    fn warnings_about(&self, name: &str) -> Vec<String> {
        let fields = format!("involvedObject.name={name},type=Warning");
        let events = self.cluster.api.list(&self.collection("v1", "events"), "", &fields).unwrap_or_default();
        events.iter().map(|event| event["message"].str().into()).collect()
    }

    /// What a pod waits for in vain, by the latest warning about it. A claim may yet get its volume.
    pub fn lack(warning: Option<&str>) -> Result<(), TrialError> {
        match warning.filter(|it| it.ends_with("not found") && !it.to_lowercase().contains("persistentvolume")) {
            Some(missing) => Err(TrialError::Lacks(missing.into())),
            None => Ok(()),
        }
    }

    /// Why a pod waits for a claim, if it does.
    pub fn unbound_claim(&self, pod: &Value) -> Option<TrialError> {
        let names = pod["spec"]["volumes"].items().iter().map(|it| it["persistentVolumeClaim"]["claimName"].str());
        let mut claims = names.flat_map(|name| self.cluster.api.get(&self.collection("v1", CLAIMS), name));
        claims.find_map(|claim| self.why_unbound(&claim))
    }

    pub fn why_unbound(&self, claim: &Value) -> Option<TrialError> {
        let name = Some(resource::name(claim)).filter(|_| claim["status"]["phase"].str() == "Pending")?;
        let cause = self.warning_about(name).map(|cause| format!(": {cause}")).unwrap_or_default();
        Some(TrialError::new(
            format!("the claim `{name}` never got a volume{cause}"),
            "give the chart a storage class that the test cluster has; `kubectl get storageclass` lists them",
        ))
    }

    /// Whatever this misses, [`Self::delete_all`] takes, and reports if it can't.
    fn discard(&self, plural: &str, name: &str) {
        if !self.cluster.is_interrupted() {
            _ = self.cluster.api.delete(&self.collection("v1", plural), name, None);
        }
    }
}

/// A trial's own, which is deleted when this is dropped.
pub struct Claim<'a> {
    namespace: &'a Namespace<'a>,
    pub name: String,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.namespace.discard(CLAIMS, &self.name);
    }
}

/// A trial pod is deleted when this is dropped.
pub struct Pod<'a> {
    pub namespace: &'a Namespace<'a>,
    pub name: String,
    pub created: Instant,
    pub is_on_trial: bool,
}

impl Pod<'_> {
    pub fn read(&self) -> Result<Value, TrialError> {
        let pod = self.namespace.cluster.api.get(&self.namespace.collection("v1", PODS), &self.name);
        let pod = pod.map_err(|refusal| refusal.while_trying_to("read a pod"))?;
        if pod.is_null() || pod["metadata"]["deletionTimestamp"].is_set() {
            let remedy = "run one `caulk try` at a time in a namespace, and let nothing else delete pods there";
            return Err(TrialError::new(format!("something else deleted the pod {}", self.name), remedy));
        }
        Ok(pod)
    }

    /// Empty for a container that has none, or no longer.
    pub fn log(&self, container: &str) -> Result<String, TrialError> {
        match self.namespace.cluster.api.log(&self.namespace.name, &self.name, container) {
            Err(Refusal { code: Some(400 | 404), .. }) => Ok(String::new()),
            log => log.map_err(|refusal| refusal.while_trying_to("read a pod's log")),
        }
    }

    /// What a shell script prints in a container. Empty if it has no shell, or the user may not run one.
    pub fn ask(&self, container: &str, script: &str, arguments: &[&str]) -> String {
        let command = [&["sh", "-c", script, "sh"], arguments].concat();
        let run = || self.namespace.cluster.api.exec(&self.namespace.name, &self.name, container, &command);
        run().or_else(|_| run()).unwrap_or_default()
    }

    /// The start of the answer to `request`, or `None` if the port is closed.
    pub fn converse(&self, port: u16, request: &str, patience: Duration) -> Result<Option<String>, TrialError> {
        let send = || self.namespace.cluster.api.converse((&self.namespace.name, &self.name, port), request, patience);
        send().or_else(|_| {
            // It may have ended since it was last seen to run, which its status soon shows.
            (0..5).try_for_each(|_| self.namespace.cluster.pause())?;
            if self.read()?["status"]["phase"].str() != "Running" {
                return Ok(None);
            }
            send().map_err(|refusal| refusal.while_trying_to("forward a port"))
        })
    }

    /// Deletes a trial pod, and waits until its volumes are free. Gives the log of each container, up to its end.
    pub fn finish<'c>(self, containers: impl Iterator<Item = &'c str>) -> Result<Vec<String>, TrialError> {
        let (namespace, name) = (self.namespace, self.name.clone());
        let logs = Vec::from_iter(containers.map(|it| namespace.cluster.api.follow_log(&namespace.name, &name, it)));
        drop(self);
        namespace.cluster.pause()?;
        let logs = logs.into_iter().map(|read| read()).collect();
        namespace.cluster.await_end(&namespace.collection("v1", PODS), &name).map(|()| logs)
    }
}

impl Drop for Pod<'_> {
    fn drop(&mut self) {
        if self.is_on_trial {
            self.namespace.discard(PODS, &self.name);
            self.namespace.alive.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

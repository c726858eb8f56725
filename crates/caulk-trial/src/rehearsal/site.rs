//! The namespace of one install. It lists all that the install puts elsewhere, so that any run can clear it away.

use std::path::Path;
use std::time::Duration;

use caulk_k8s::pod_security::Level;
use caulk_k8s::resource;
use caulk_yaml::{Value, map};
use k8s_openapi::jiff::Timestamp;

use super::footprint::{self, Footprint, Outsider};
use super::workshop;
use crate::cluster::{Background, Collection, LABEL, Namespace, Refusal, ServedKind, TestCluster};
use crate::error::TrialError;

/// The [`Outsider`]s, as JSON.
const OUTSIDE: &str = "caulk.dev/outside";
/// Set once none of those was found to exist, so that any that does is this install's.
const CLAIMED: &str = "caulk.dev/claimed";
/// When the run was last known to live, in seconds since 1970.
const ALIVE: &str = "caulk.dev/alive";
/// The file that the run keeps locked on its own machine.
const LOCK: &str = "caulk.dev/lock";
const HEARTBEAT: Duration = Duration::from_secs(30);
/// In seconds. It allows for clocks that differ.
const SILENCE_OF_THE_DEAD: i64 = 600;

pub struct Site<'a> {
    pub namespace: Namespace<'a>,
    pub has_outsiders: bool,
    _heartbeat: Background,
}

fn annotated(annotations: Value) -> Value {
    map! {"metadata" => map! {"annotations" => annotations}}
}

fn heartbeat() -> Value {
    annotated(map! {ALIVE => Timestamp::now().as_second().to_string()})
}

impl<'a> Site<'a> {
    /// The namespace enforces `level`. `waiting` is called if another run has an object that this one needs.
    pub fn open(
        cluster: &'a TestCluster,
        footprint: &Footprint,
        level: Option<Level>,
        lock: &Path,
        waiting: &dyn Fn(&Outsider),
    ) -> Result<Self, TrialError> {
        let (name, namespaces) = (footprint.namespace.as_str(), Collection::namespaces());
        let annotations = heartbeat()["metadata"]["annotations"]
            .with(OUTSIDE, serde_json::to_string(&footprint.outsiders).unwrap_or_default())
            .with(LOCK, &*lock.to_string_lossy());
        let labels = map! {LABEL => cluster.run.as_str(), "pod-security.kubernetes.io/enforce" => level.map_or("privileged", Level::name)};
        let metadata = map! {"name" => name, "labels" => labels, "annotations" => annotations};
        cluster.pause()?;
        let own = cluster
            .api
            .create(&namespaces, &map! {"apiVersion" => "v1", "kind" => "Namespace", "metadata" => metadata});
        let own = Record(own.map_err(|refusal| refusal.while_trying_to("create a namespace"))?);
        let site = Self {
            namespace: Namespace::new(cluster, name),
            has_outsiders: !footprint.outsiders.is_empty(),
            _heartbeat: cluster.api.keep_merging(&namespaces, name, HEARTBEAT, heartbeat),
        };

        if site.has_outsiders {
            own.await_turn(cluster, waiting)?;
            check_absent(cluster, &footprint.outsiders)?;
            let claimed = cluster.api.merge(&namespaces, name, &annotated(map! {CLAIMED => "true"}));
            claimed.map_err(|refusal| refusal.while_trying_to("annotate a namespace"))?;
        }
        let mut kinds = Vec::new();
        footprint.supports.iter().try_for_each(|object| site.support(object, &mut kinds))?;
        site.await_account()?;
        Ok(site)
    }

    /// `kinds` are read again if they lack the object's.
    fn support(&self, object: &Value, kinds: &mut Vec<ServedKind>) -> Result<(), TrialError> {
        /// For a definition that was just created to be served.
        const TRIES: usize = 25;
        let (cluster, what) = (self.namespace.cluster, resource::Resource::of(object));
        let labels = object["metadata"]["labels"].with(LABEL, cluster.run.as_str());
        let metadata = ["resourceVersion", "uid", "ownerReferences"]
            .iter()
            .fold(object["metadata"].clone(), |all, it| all.without(it));
        let object = object.with("metadata", metadata.with("labels", labels));
        for _ in 0..TRIES {
            let Some(collection) = footprint::collection(&object, &self.namespace.name, kinds) else {
                cluster.pause()?;
                *kinds = cluster.kinds()?;
                continue;
            };
            return match cluster.api.create(&collection, &object) {
                Err(refusal) if refusal.code != Refusal::CONFLICT => {
                    Err(refusal.while_trying_to(&format!("create {what}")))
                }
                _ => Ok(()),
            };
        }
        Err(TrialError::new(
            format!("the cluster has no kind for {what}"),
            "pass its CustomResourceDefinition with `--with` too",
        ))
    }

    /// Until then, the namespace refuses a hook's pod.
    fn await_account(&self) -> Result<(), TrialError> {
        let (cluster, accounts) = (self.namespace.cluster, self.namespace.collection("v1", "serviceaccounts"));
        for _ in 0..150 {
            if !matches!(cluster.api.get(&accounts, "default"), Ok(Value::Null)) {
                break;
            }
            cluster.pause()?;
        }
        Ok(())
    }

    /// Returns once another install can be made. The namespace may take longer to go.
    pub fn close(self) -> Result<(), TrialError> {
        let cluster = self.namespace.cluster;
        records(cluster)?.iter().filter(|it| it.name() == self.namespace.name).try_for_each(|it| it.clear(cluster))
    }
}

/// Refuses to install over what somebody else has made. Helm would delete it, if the chart has it as a hook.
pub fn check_absent(cluster: &TestCluster, outsiders: &[Outsider]) -> Result<(), TrialError> {
    for outsider in outsiders.iter().filter(|outsider| !outsider.may_exist) {
        let found = cluster.api.get(&outsider.collection, &outsider.name);
        if found.map_err(|refusal| refusal.while_trying_to(&format!("look for {outsider}")))?.is_set() {
            return Err(TrialError::new(
                format!(
                    "the chart has {outsider}, which is on the cluster already, and caulk changes nothing that it didn't create"
                ),
                "use a test cluster on which the chart isn't installed, or turn that object off with the chart's values",
            ));
        }
    }
    Ok(())
}

/// The namespaces of runs that were killed.
pub fn abandoned(cluster: &TestCluster) -> Result<Vec<String>, TrialError> {
    Ok(records(cluster)?.iter().filter(|it| it.is_abandoned()).map(|it| it.name().into()).collect())
}

pub fn clear_abandoned(cluster: &TestCluster) -> Result<(), TrialError> {
    records(cluster)?.iter().filter(|it| it.is_abandoned()).try_for_each(|it| it.clear(cluster))
}

/// Returns once all that this run has made, or has begun to delete, is gone.
pub fn clear_all(cluster: &TestCluster, abandoned: &[String]) -> Result<(), TrialError> {
    let mut own = records(cluster)?;
    own.retain(|it| it.run() == cluster.run || abandoned.iter().any(|name| name == it.name()));
    // One that fails mustn't keep the others there.
    let cleared: Vec<_> = own.iter().map(|it| it.clear(cluster)).collect();
    cleared.into_iter().collect::<Result<(), _>>()?;
    own.iter().try_for_each(|it| cluster.await_end(&Collection::namespaces(), it.name()))
}

/// A site of any run, as the cluster has it.
struct Record(Value);

fn records(cluster: &TestCluster) -> Result<Vec<Record>, TrialError> {
    let all = cluster.api.list(&Collection::namespaces(), LABEL, "");
    let all = all.map_err(|refusal| refusal.while_trying_to("list namespaces"))?;
    Ok(all.into_iter().filter(|it| resource::annotation(it, ALIVE).is_set()).map(Record).collect())
}

impl Record {
    fn name(&self) -> &str {
        resource::name(&self.0)
    }

    fn run(&self) -> &str {
        self.0["metadata"]["labels"][LABEL].str()
    }

    fn lock(&self) -> &Path {
        Path::new(resource::annotation(&self.0, LOCK).str())
    }

    fn outsiders(&self) -> Vec<Outsider> {
        serde_json::from_str(resource::annotation(&self.0, OUTSIDE).str()).unwrap_or_default()
    }

    fn has_claimed(&self) -> bool {
        resource::annotation(&self.0, CLAIMED).is_set()
    }

    fn is_ending(&self) -> bool {
        self.0["metadata"]["deletionTimestamp"].is_set()
    }

    fn is_abandoned(&self) -> bool {
        let last = resource::annotation(&self.0, ALIVE).str().parse::<i64>();
        let is_silent = last.is_ok_and(|last| Timestamp::now().as_second().saturating_sub(last) > SILENCE_OF_THE_DEAD);
        !self.is_ending() && (is_silent || workshop::is_abandoned(self.lock(), self.run()))
    }

    /// Of two sites that need the same object, the older goes first.
    fn await_turn(&self, cluster: &TestCluster, waiting: &dyn Fn(&Outsider)) -> Result<(), TrialError> {
        let age = |it: &Self| (it.0["metadata"]["creationTimestamp"].str().to_owned(), it.name().to_owned());
        let own = self.outsiders();
        // Ages are in whole seconds, so all that are as old must be there first.
        (0..3).try_for_each(|_| cluster.pause())?;
        loop {
            clear_abandoned(cluster)?;
            let others = records(cluster)?;
            let ahead = others
                .iter()
                .filter(|it| it.run() != self.run() && !it.is_ending() && (it.has_claimed() || age(it) < age(self)));
            let Some(shared) = ahead.flat_map(Self::outsiders).find(|theirs| own.iter().any(|it| it.is(theirs))) else {
                return Ok(());
            };
            waiting(&shared);
            (0..5).try_for_each(|_| cluster.pause())?;
        }
    }

    fn has_made(&self, object: &Value, outsider: &Outsider) -> bool {
        object["metadata"]["labels"][LABEL].str() == self.run()
            || resource::annotation(object, "meta.helm.sh/release-namespace").str() == self.name()
            || !outsider.may_exist && resource::annotation(object, resource::HOOK).is_set()
    }

    /// The namespace goes last, as it is the only list of the rest.
    fn clear(&self, cluster: &TestCluster) -> Result<(), TrialError> {
        if self.is_ending() {
            return Ok(());
        }
        let delete = |collection: &Collection, name: &str, grace| {
            let deleted = cluster.api.delete(collection, name, grace);
            deleted.map_err(|refusal| refusal.while_trying_to(&format!("delete {}/{name}", collection.plural)))
        };
        let outsiders = if self.has_claimed() { self.outsiders() } else { Vec::new() };
        // An operator must still have its rights while its resources are deleted.
        let (definitions, others): (Vec<_>, Vec<_>) = outsiders.iter().partition(|it| it.kind == resource::CRD);
        for group in [definitions, others] {
            let mut deleted = Vec::new();
            for outsider in group {
                let found = cluster.api.get(&outsider.collection, &outsider.name);
                if self.has_made(&found.map_err(|it| it.while_trying_to(&format!("look for {outsider}")))?, outsider) {
                    delete(&outsider.collection, &outsider.name, None)?;
                    deleted.push(outsider);
                }
            }
            deleted.iter().try_for_each(|it| cluster.await_end(&it.collection, &it.name))?;
        }
        delete(&Collection::namespaces(), self.name(), None)?;
        // They would otherwise take their time, and keep the node busy meanwhile.
        for plural in ["pods", "persistentvolumeclaims"] {
            let collection = Collection::new("v1", plural, Some(self.name()));
            for object in cluster.api.list(&collection, "", "").unwrap_or_default() {
                _ = delete(&collection, resource::name(&object), Some(1));
            }
        }
        workshop::remove_abandoned(self.lock(), self.run());
        Ok(())
    }
}

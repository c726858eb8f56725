//! The trial pods of one run: creating them, watching them, and above all deleting them.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use caulk_k8s::{names, resource};
use caulk_yaml::Value;

use crate::kubectl::{Kubectl, TrialError};
use crate::pod;
use crate::pod::LABEL;

/// Between two looks at the pods.
const PAUSE: Duration = Duration::from_secs(1);

/// What a run needs to be allowed: a verb, and the pods' subresource if any.
const RIGHTS: [(&str, &str); 6] =
    [("create", ""), ("delete", ""), ("get", ""), ("list", ""), ("get", "log"), ("create", "portforward")];

pub struct TestCluster {
    pub kubectl: Kubectl,
    /// The address of the API server.
    pub server: String,
    /// The number of the signal that asked the run to stop, or 0.
    pub signal: Arc<AtomicUsize>,
    /// The value of this run's label.
    run: String,
    created: AtomicUsize,
    alive: AtomicUsize,
    /// One call lists the pods of all workloads. This is the latest list, and when it was asked for.
    listed: Mutex<Option<(Instant, Value)>>,
}

impl TestCluster {
    /// Reads the context from the kubeconfig. Without a `namespace`, the context's own is used.
    pub fn find(context: &str, namespace: Option<&str>) -> Result<Self, TrialError> {
        let mut kubectl = Kubectl { context: context.into(), namespace: String::new() };
        let config = kubectl.json(&["config", "view", "--minify"])?;
        let first = |list: &str| config[list].items().first().cloned().unwrap_or_default();
        let own = first("contexts")["context"]["namespace"].as_text().filter(|name| !name.is_empty()).cloned();
        kubectl.namespace = namespace.or(own.as_deref()).unwrap_or("default").into();
        Ok(Self {
            kubectl,
            server: first("clusters")["cluster"]["server"].str().into(),
            signal: Arc::default(),
            run: format!("r{:06x}", RandomState::new().hash_one(context) >> 40),
            created: AtomicUsize::new(0),
            alive: AtomicUsize::new(0),
            listed: Mutex::default(),
        })
    }

    /// A user who may not read namespaces passes, and learns it from the first pod.
    pub fn check_namespace(&self) -> Result<(), TrialError> {
        let arguments = ["get", "namespace", "--ignore-not-found", "--output=name", "--", &self.kubectl.namespace];
        let reply = self.kubectl.call(&arguments, String::new())?;
        if reply.is_success && reply.stdout.trim().is_empty() { Err(self.no_namespace()) } else { Ok(()) }
    }

    fn no_namespace(&self) -> TrialError {
        TrialError::Cluster {
            problem: format!("the cluster of `{}` has no namespace `{}`", self.kubectl.context, self.kubectl.namespace),
            remedy: "pass the one that the chart is installed in with `--namespace`, or install it there first",
        }
    }

    /// Asked before any pod exists, so that none is created that couldn't be deleted.
    pub fn check_rights(&self) -> Result<(), TrialError> {
        for (verb, part) in RIGHTS {
            let arguments = ["auth", "can-i", verb, "pods", &format!("--subresource={part}")];
            let reply = self.kubectl.call(&arguments, String::new())?;
            if reply.stdout.starts_with("no") {
                let what = format!("pods/{part}");
                return Err(TrialError::Cluster {
                    problem: format!("you may not {verb} {} in {}", what.trim_end_matches('/'), self.kubectl.namespace),
                    remedy: "use a context that may create, get, list and delete pods, read their logs and forward their ports",
                });
            } else if !reply.is_success {
                return Err(reply.error(&arguments));
            }
        }
        Ok(())
    }

    /// The number of trial pods from other runs.
    pub fn leftovers(&self) -> Result<usize, TrialError> {
        Ok(self.kubectl.json(&["get", "pods", &format!("--selector={LABEL}")])?["items"].items().len())
    }

    pub fn delete_leftovers(&self) -> Result<(), TrialError> {
        self.delete(&format!("--selector={LABEL}"), "--wait=true")
    }

    /// Returns once all pods of this run are gone.
    pub fn delete_all(&self) -> Result<(), TrialError> {
        self.delete(&format!("--selector={LABEL}={}", self.run), "--wait=true")
    }

    fn delete(&self, which: &str, wait_flag: &str) -> Result<(), TrialError> {
        self.kubectl.ask(&["delete", "pods", which, wait_flag, "--ignore-not-found", "--grace-period=1"]).map(drop)
    }

    /// The pods that are being watched now.
    pub fn alive(&self) -> usize {
        self.alive.load(Ordering::Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.signal.load(Ordering::Relaxed) != 0
    }

    pub fn pause(&self) -> Result<(), TrialError> {
        const SLICES: u32 = 10;
        for _ in 0..SLICES {
            if self.is_interrupted() {
                return Err(TrialError::Interrupted);
            }
            std::thread::sleep(PAUSE / SLICES);
        }
        Ok(())
    }

    /// Starts a pod that the kubelet stops after `lifetime`. If other trial pods fill the quota, it waits for its turn.
    pub fn start(&self, workload: &str, pod: &Value, lifetime: Duration) -> Result<Running<'_>, TrialError> {
        /// Enough for pods that were deleted to be gone, and for the quota to know.
        const TRIES_WHEN_ALONE: usize = 8;
        const CREATE: [&str; 3] = ["create", "--validate=false", "--filename=-"];
        let number = self.created.fetch_add(1, Ordering::Relaxed);
        // A StatefulSet's program may take its ordinal from the end of its pod's name.
        let stem = format!("caulk-try-{workload}").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = names::hashed(&stem, &format!("{}/{number}", self.run), names::LONGEST_LABEL - 2) + "-0";
        let pod = pod::named(pod, &name, &self.run, lifetime.as_secs().try_into().unwrap_or(i64::MAX));
        let mut tries_alone = 0;
        while !self.is_interrupted() {
            let reply = self.kubectl.call(&CREATE, pod.to_string())?;
            if reply.is_success {
                self.alive.fetch_add(1, Ordering::Relaxed);
                return Ok(Running { cluster: self, name, created: Instant::now() });
            }
            if reply.stderr.contains(&format!("namespaces \"{}\" not found", self.kubectl.namespace)) {
                return Err(self.no_namespace());
            }
            tries_alone = if self.alive() == 0 { tries_alone + 1 } else { 0 };
            let may_pass = reply.stderr.contains("exceeded quota") || reply.stderr.contains("(Conflict)");
            if !may_pass || tries_alone > TRIES_WHEN_ALONE {
                return Err(reply.error(&CREATE));
            }
            self.pause()?;
        }
        Err(TrialError::Interrupted)
    }

    /// This run's pods, as they were at `moment` or later.
    fn pods_since(&self, moment: Instant) -> Result<Value, TrialError> {
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, pods)) = listed.as_ref().filter(|(asked, _)| *asked >= moment) {
            return Ok(pods.clone());
        }
        let asked = Instant::now();
        let list = || self.kubectl.json(&["get", "pods", &format!("--selector={LABEL}={}", self.run)]);
        // One lost connection shouldn't cost the whole search.
        let pods = list().or_else(|_| self.pause().and_then(|()| list()))?;
        *listed = Some((asked, pods.clone()));
        Ok(pods)
    }
}

/// A trial pod, which is deleted when this is dropped.
pub struct Running<'a> {
    cluster: &'a TestCluster,
    pub name: String,
    pub created: Instant,
}

impl Running<'_> {
    /// The pod's status, after a pause.
    pub fn next_status(&self) -> Result<Value, TrialError> {
        let moment = Instant::now();
        self.cluster.pause()?;
        let pods = self.cluster.pods_since(moment)?;
        let own = pods["items"].items().iter().find(|pod| resource::name(pod) == self.name);
        match own {
            Some(pod) if pod["metadata"]["deletionTimestamp"].is_null() => Ok(pod["status"].clone()),
            _ => Err(TrialError::Cluster {
                problem: "something else deleted its trial pod".into(),
                remedy: "run one `caulk try` at a time in a namespace",
            }),
        }
    }

    /// The end of a container's log.
    pub fn log(&self, container: &str) -> Result<String, TrialError> {
        const MOST_BYTES: usize = 1 << 20;
        let (container, limit) = (format!("--container={container}"), format!("--limit-bytes={MOST_BYTES}"));
        let mut log = self.cluster.kubectl.ask(&["logs", &self.name, &container, "--tail=200", &limit])?;
        // Half a line may hold half a secret, which couldn't be masked.
        if log.len() >= MOST_BYTES {
            log.truncate(log.rfind('\n').unwrap_or(0));
        }
        Ok(log)
    }

    /// The latest warning about the pod, if the user may read events.
    pub fn warning(&self) -> Option<String> {
        let selector = format!("--field-selector=involvedObject.name={},type=Warning", self.name);
        let events = self.cluster.kubectl.json(&["get", "events", &selector]).ok()?;
        Some(events["items"].items().last()?["message"].str().into())
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        // Whatever this misses, `delete_all` takes, and reports if it can't.
        if !self.cluster.is_interrupted() {
            _ = self.cluster.delete(&self.name, "--wait=false");
        }
        self.cluster.alive.fetch_sub(1, Ordering::Relaxed);
    }
}

//! One install of the release, and each thing that a rehearsal does to it.

use std::process::Command;
use std::time::{Duration, Instant};

use caulk_k8s::{Quantity, resource};
use caulk_yaml::Value;

use super::helm::{self, Helm};
use super::monitor::{self, Leeway, Monitor, Trouble};
use super::post_render::Cue;
use super::process::Process;
use super::rollout::{self, Progress};
use super::site::Site;
use super::workshop::Workshop;
use crate::cluster::Namespace;
use crate::error::TrialError;
use crate::observe::Timing;
use crate::secrets::Secrets;

/// What a step ended in, where the cluster isn't at fault.
pub struct Failure {
    pub what: String,
    /// The pod that is the likely cause.
    pub trouble: Option<Trouble>,
}

pub type Outcome = Result<Option<Failure>, TrialError>;

pub struct Stage<'a> {
    pub site: Site<'a>,
    pub helm: &'a Helm,
    pub workshop: &'a Workshop,
    pub secrets: &'a Secrets,
    pub timing: Timing,
    pub leeway: Leeway,
    /// The tests and CronJobs that fail even unhardened.
    pub excused: Vec<String>,
    /// Of any pod so far.
    pub most_restarts: i64,
}

impl<'a> Stage<'a> {
    pub fn namespace(&self) -> &Namespace<'a> {
        &self.site.namespace
    }

    /// `verb` is `install` or `upgrade`.
    pub fn release(&mut self, verb: &str, cue: &Cue) -> Outcome {
        let mut command = self.helm.on_chart(verb, &self.namespace().name);
        // caulk's own watch ends it long before.
        command.args(["--wait", "--timeout=2h", "--skip-crds"]);
        self.workshop.post_render(&mut command, cue)?;
        let failure = self.watch(|_| Helm::start(command).map(Some))?;
        if let Some(objection) = self.workshop.objection(cue) {
            let problem = format!("the policy refuses what the chart renders for the {verb}: {objection}");
            return Err(TrialError::new(problem, "correct the policy; `caulk diff` shows what it does"));
        }
        if failure.is_some() || verb == "install" {
            return Ok(failure);
        }
        self.watch(|namespace| rollout::replace_held_pods(namespace).map(|()| None))
    }

    pub fn restart(&mut self) -> Outcome {
        self.watch(|namespace| rollout::restart(namespace).map(|()| None))
    }

    /// Runs the hooks for a deletion too.
    pub fn uninstall(&mut self) -> Outcome {
        let mut command = self.helm.on_release("uninstall", &self.namespace().name);
        command.arg("--timeout=2h");
        self.watch(|_| Helm::start(command).map(Some))
    }

    /// Helm's record of the release.
    pub fn record(&self) -> Result<Value, TrialError> {
        Helm::record(self.helm.on_release("status", &self.namespace().name))
    }

    /// The hooks for `helm test` that run a pod and aren't excused, in Helm's order.
    pub fn tests(&self) -> Result<Vec<Value>, TrialError> {
        let is_test = |hook: &&Value| {
            hook["events"].strings().any(|event| event == "test")
                && ["Pod", "Job"].contains(&resource::kind(hook))
                && !self.excused.iter().any(|name| name == hook["name"].str())
        };
        let mut tests: Vec<_> = self.record()?["hooks"].items().iter().filter(is_test).cloned().collect();
        tests.sort_by_key(|hook| (hook["weight"].as_int().unwrap_or(0), hook["name"].str().to_owned()));
        Ok(tests)
    }

    /// Runs one test, with the objects that the tests share.
    pub fn test(&mut self, name: &str) -> Outcome {
        let mut command = self.helm.on_release("test", &self.namespace().name);
        let hooks = self.record()?["hooks"].clone();
        let others =
            hooks.items().iter().filter(|it| it["name"].str() != name && ["Pod", "Job"].contains(&resource::kind(it)));
        command.arg("--timeout=2h").args(others.map(|other| format!("--filter=!name={}", other["name"].str())));
        self.watch(|_| Helm::start(command).map(Some))
    }

    pub fn run_cron_job(&mut self, cron_job: &Value) -> Outcome {
        let mut job = String::new();
        let failure =
            self.watch(|namespace| rollout::trigger(namespace, cron_job).map(|name| job = name).map(|()| None))?;
        self.remove("Job", &job).map(|()| failure)
    }

    /// Deletes a Job or a Pod, and waits until it is gone.
    pub fn remove(&self, kind: &str, name: &str) -> Result<(), TrialError> {
        let namespace = self.namespace();
        let collection =
            if kind == "Job" { namespace.collection("batch/v1", "jobs") } else { namespace.collection("v1", "pods") };
        rollout::delete(namespace, &collection, name).and_then(|()| namespace.cluster.await_end(&collection, name))
    }

    /// Runs the user's own test.
    pub fn check(&self, script: &str, stage: &str) -> Outcome {
        let (cluster, name) = (self.namespace().cluster, &self.namespace().name);
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command.args([flag, script]).env("CAULK_NAMESPACE", name).env("CAULK_STAGE", stage);
        // Its kubectl and its Helm must not reach the current context either.
        command.env("KUBECONFIG", self.workshop.kubeconfig()).env("HELM_KUBECONTEXT", &cluster.context);
        let unstarted =
            |cause| TrialError::new(format!("can't run `{shell}` for `--check`: {cause}"), "put it on the PATH");
        let (mut process, began) = (Process::spawn(&mut command).map_err(unstarted)?, Instant::now());
        let patience = self.timing.to_start() * 2;
        while !process.has_ended() {
            cluster.pause()?;
            if began.elapsed() > patience {
                return Ok(Some(Failure {
                    what: format!("it didn't end in {} seconds", patience.as_secs()),
                    trouble: None,
                }));
            }
        }
        let ended = process.wait();
        if ended.is_success {
            return Ok(None);
        }
        // Ctrl-C reaches it too.
        cluster.pause()?;
        self.learn_secrets();
        let said = ended.stdout.lines().chain(ended.stderr.lines()).rfind(|line| {
            // kubectl's own words say nothing of the cause.
            !["Defaulted container", "command terminated"].iter().any(|it| line.starts_with(it))
                && !line.trim().is_empty()
        });
        Ok(Some(Failure {
            what: said.map_or("it failed".into(), |said| format!("it failed, saying “{said}”")),
            trouble: None,
        }))
    }

    /// A chart, a hook or an operator may make some anew for each install.
    fn learn_secrets(&self) {
        let all = self.namespace().list("v1", "secrets", "owner!=helm").unwrap_or_default();
        self.secrets.learn(Vec::from_iter(all.iter().map(|secret| secret.with("kind", "Secret"))).iter());
    }

    /// Begins something, and watches until its program has ended and every rollout is done.
    fn watch(&mut self, begin: impl FnOnce(&Namespace<'_>) -> Result<Option<Process>, TrialError>) -> Outcome {
        let is_excused = |pod: &Value| {
            self.excused
                .iter()
                .any(|name| resource::name(pod).starts_with(name) && pod["spec"]["restartPolicy"].str() != "Always")
        };
        let mut monitor = Monitor::new(self.namespace(), self.timing, self.leeway, &is_excused)?;
        let what = begin(self.namespace()).and_then(|process| self.await_calm(process, &mut monitor));
        self.learn_secrets();
        let (trouble, restarts) = (monitor.trouble, monitor.most_restarts);
        self.most_restarts = self.most_restarts.max(restarts);
        Ok(what?.map(|what| Failure { what, trouble }))
    }

    fn await_calm(
        &self,
        mut process: Option<Process>,
        monitor: &mut Monitor<'_>,
    ) -> Result<Option<String>, TrialError> {
        let namespace = self.namespace();
        let mut open = String::from("Helm");
        while !monitor.has_stalled() {
            namespace.cluster.pause()?;
            let ended = process.take_if(|process| process.has_ended()).map(Process::wait);
            if monitor.look()? {
                return Ok(Some("a pod failed".into()));
            } else if let Some(ended) = ended.filter(|ended| !ended.is_success) {
                return refusal(helm::complaint(&ended)).map(Some);
            } else if process.is_none() {
                match rollout::progress(namespace)? {
                    Progress::Done => return Ok(None),
                    Progress::Failed(what) => return Ok(Some(what)),
                    Progress::Underway(name) => open = name,
                }
            }
        }
        self.stall(&open).map(Some)
    }

    /// Why nothing happens.
    fn stall(&self, open: &str) -> Result<String, TrialError> {
        let namespace = self.namespace();
        let claims = namespace.list("v1", "persistentvolumeclaims", "")?;
        if let Some(error) = claims.iter().find_map(|claim| namespace.why_unbound(claim)) {
            return Err(error);
        }
        let events = namespace.cluster.api.list(&namespace.collection("v1", "events"), "", "reason=FailedCreate");
        match events.unwrap_or_default().last() {
            Some(event) => refusal(event["message"].str().into()),
            None => Ok(format!("{open} never finished, though no pod failed")),
        }
    }

    /// Whether a second install can run beside this one, even on a small node.
    pub fn leaves_room_for_another(&self) -> Result<bool, TrialError> {
        let pods = self.running_pods()?;
        let containers = || pods.iter().flat_map(|pod| pod["spec"]["containers"].items());
        let is_modest = |(name, most): (&str, &str)| {
            let requested: Quantity =
                containers().filter_map(|it| Quantity::of(&it["resources"]["requests"][name])).sum();
            most.parse().is_ok_and(|most| requested <= most)
        };
        let holds_a_port = containers().flat_map(|it| it["ports"].items()).any(|port| port["hostPort"].is_set());
        let uses_the_node = |pod: &Value| {
            pod["spec"]["hostNetwork"].is_true()
                || pod["spec"]["volumes"].items().iter().any(|it| it["hostPath"].is_set())
        };
        Ok(!self.site.has_outsiders
            && !holds_a_port
            && !pods.iter().any(uses_the_node)
            && [("cpu", "250m"), ("memory", "512Mi")].into_iter().all(is_modest))
    }

    /// Those that are up, and aren't on trial.
    pub fn running_pods(&self) -> Result<Vec<Value>, TrialError> {
        let mut pods = monitor::pods(self.namespace())?;
        pods.retain(|pod| !monitor::is_ending(pod) && pod["status"]["phase"].str() == "Running");
        Ok(pods)
    }
}

/// What the cluster refuses the user, or has no room for, is no verdict on any settings.
fn refusal(complaint: String) -> Result<String, TrialError> {
    const OF_THE_CLUSTER: [(&str, &str); 5] = [
        ("is forbidden: User", "use a context that may install the chart"),
        ("attempting to grant RBAC", "use a context that may install the chart"),
        ("exceeded quota", "use a test cluster that puts no quota on new namespaces"),
        ("cluster unreachable", "check that the cluster is up, and that you are logged in to it"),
        ("ensure CRDs are installed", "pass the missing CustomResourceDefinitions with `--with`"),
    ];
    match OF_THE_CLUSTER.iter().find(|(phrase, _)| complaint.contains(phrase)) {
        Some((_, remedy)) => Err(TrialError::new(complaint, *remedy)),
        None => Ok(complaint),
    }
}

impl Leeway {
    /// For the chart as it is, of which nothing is known yet.
    pub fn at_first(timing: Timing) -> Self {
        Self { restarts: 4, time: timing.timeout, heeds_denials: false }
    }

    /// Once the unhardened install has shown what is usual. A program may end while one that it needs is restarted.
    pub fn after(restarts: i64, took: Duration, timing: Timing) -> Self {
        let time = (Duration::from_secs(30) + took * 3).min(timing.timeout.max(took * 2));
        Self { restarts: restarts + 2, time, heeds_denials: true }
    }
}

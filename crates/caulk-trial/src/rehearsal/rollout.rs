//! The controllers of a release: restarting them, and telling when they are done.

use caulk_k8s::{names, resource};
use caulk_yaml::{Value, map};
use k8s_openapi::jiff::Timestamp;

use super::monitor;
use crate::cluster::{Collection, Namespace};
use crate::error::TrialError;

fn controllers(namespace: &Namespace<'_>) -> Result<Vec<(Collection, Value)>, TrialError> {
    let mut all = Vec::new();
    for plural in ["deployments", "statefulsets", "daemonsets"] {
        let own = namespace.list("apps/v1", plural, "")?.into_iter().filter(|it| !monitor::is_ending(it));
        all.extend(own.map(|object| (namespace.collection("apps/v1", plural), object)));
    }
    Ok(all)
}

pub enum Progress {
    Done,
    /// With what isn't done.
    Underway(String),
    Failed(String),
}

pub fn progress(namespace: &Namespace<'_>) -> Result<Progress, TrialError> {
    // Helm waits for hooks, and a scheduled Job is no part of a rollout.
    let is_awaited = |job: &Value| {
        resource::annotation(job, resource::HOOK).is_null()
            && resource::controller(job).is_none()
            && !job["spec"]["suspend"].is_true()
            && !monitor::is_ending(job)
    };
    let jobs: Vec<_> = namespace.list("batch/v1", "jobs", "")?.into_iter().filter(is_awaited).collect();
    let has = |job: &Value, kind: &str| {
        job["status"]["conditions"].items().iter().any(|it| it["type"].str() == kind && it["status"].str() == "True")
    };
    if let Some(job) = jobs.iter().find(|job| has(job, "Failed")) {
        return Ok(Progress::Failed(format!("the Job {} failed", resource::name(job))));
    }
    let controllers = controllers(namespace)?;
    let mut open = controllers
        .iter()
        .map(|(_, it)| it)
        .filter(|it| !is_rolled_out(it))
        .chain(jobs.iter().filter(|job| !has(job, "Complete")));
    Ok(open.next().map_or(Progress::Done, |it| Progress::Underway(resource::name(it).into())))
}

fn is_rolled_out(controller: &Value) -> bool {
    let (spec, status) = (&controller["spec"], &controller["status"]);
    let count = |field: &str| status[field].as_int().unwrap_or(0);
    let (wanted, all, updated, ready) = match spec["replicas"].as_int() {
        Some(wanted) => (wanted, count("replicas"), count("updatedReplicas"), count("readyReplicas")),
        None => (
            count("desiredNumberScheduled"),
            count("currentNumberScheduled"),
            count("updatedNumberScheduled"),
            count("numberReady"),
        ),
    };
    let is_held_back = spec["paused"].is_true() || waits_for_deletion(controller);
    Some(count("observedGeneration")) >= controller["metadata"]["generation"].as_int()
        && [all, ready] == [wanted; 2]
        && (is_held_back || updated == wanted)
}

/// Whether some of its pods are replaced only when somebody deletes them.
fn waits_for_deletion(controller: &Value) -> bool {
    let strategy = &controller["spec"]["updateStrategy"];
    strategy["type"].str() == "OnDelete" || strategy["rollingUpdate"]["partition"].as_int() > Some(0)
}

/// Deletes the pods that no rollout replaces, as an operator of the real release would.
pub fn replace_held_pods(namespace: &Namespace<'_>) -> Result<(), TrialError> {
    let held: Vec<_> = controllers(namespace)?.into_iter().filter(|(_, it)| waits_for_deletion(it)).collect();
    let is_held = |pod: &&Value| {
        held.iter().any(|(_, it)| resource::controller(pod).is_some_and(|own| own["uid"] == it["metadata"]["uid"]))
    };
    for pod in monitor::pods(namespace)?.iter().filter(is_held) {
        delete(namespace, &namespace.collection("v1", "pods"), resource::name(pod))?;
        // A StatefulSet's next pod has the same name.
        while monitor::pods(namespace)?.iter().any(|it| it["metadata"]["uid"] == pod["metadata"]["uid"]) {
            namespace.cluster.pause()?;
        }
    }
    Ok(())
}

/// As `kubectl rollout restart` does.
pub fn restart(namespace: &Namespace<'_>) -> Result<(), TrialError> {
    let annotations = map! {"kubectl.kubernetes.io/restartedAt" => Timestamp::now().to_string()};
    let patch = map! {"spec" => map! {"template" => map! {"metadata" => map! {"annotations" => annotations}}}};
    for (collection, controller) in controllers(namespace)? {
        let patched = namespace.cluster.api.merge(&collection, resource::name(&controller), &patch);
        patched.map_err(|refusal| refusal.while_trying_to("restart a workload"))?;
    }
    replace_held_pods(namespace)
}

/// Those that the release would run.
pub fn cron_jobs(namespace: &Namespace<'_>) -> Result<Vec<Value>, TrialError> {
    Ok(namespace.list("batch/v1", "cronjobs", "")?.into_iter().filter(|it| !it["spec"]["suspend"].is_true()).collect())
}

/// Runs a CronJob out of its turn, and gives the Job's name.
pub fn trigger(namespace: &Namespace<'_>, cron_job: &Value) -> Result<String, TrialError> {
    let own = resource::name(cron_job);
    let name = format!("{}-now", &own[..own.floor_char_boundary(names::LONGEST_LABEL - 4)]);
    let spec = cron_job["spec"]["jobTemplate"]["spec"].without("ttlSecondsAfterFinished").with("backoffLimit", 1);
    let job = map! {"apiVersion" => "batch/v1", "kind" => "Job", "metadata" => map! {"name" => name.as_str()}, "spec" => spec};
    let created = namespace.cluster.api.create(&namespace.collection("batch/v1", "jobs"), &job);
    created.map(|_| name).map_err(|refusal| refusal.while_trying_to(&format!("run the CronJob {own}")))
}

pub fn delete(namespace: &Namespace<'_>, collection: &Collection, name: &str) -> Result<(), TrialError> {
    namespace
        .cluster
        .api
        .delete(collection, name, None)
        .map_err(|refusal| refusal.while_trying_to(&format!("delete {name}")))
}

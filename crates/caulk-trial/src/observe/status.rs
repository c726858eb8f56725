//! Reads a pod's status, and tells the pod's own failures from the cluster's.

use caulk_yaml::Value;

use super::watch::Symptom;
use crate::disks::PREPARER;
use crate::error::TrialError;
use crate::search::Cause;

#[derive(Debug, PartialEq, Eq)]
pub enum PodState {
    /// Some container is yet to run, with the cause if the status gives one.
    Starting(Option<String>),
    Running {
        is_ready: bool,
    },
    Completed,
    Failed(Symptom),
}

/// The statuses of init containers, and then of regular ones.
pub fn containers(status: &Value) -> impl Iterator<Item = &Value> {
    status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items())
}

pub fn container<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    containers(status).find(|container| container["name"].str() == name)
}

pub fn has_run(container: &Value) -> bool {
    container["state"]["running"].is_set()
        || container["state"]["terminated"].or(&container["lastState"]["terminated"]).is_set()
}

/// Of the container that has had the most.
pub fn restarts(status: &Value) -> i64 {
    containers(status).filter_map(|container| container["restartCount"].as_int()).max().unwrap_or(0)
}

fn condition<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"].str() == kind)
}

pub fn is_unschedulable(status: &Value) -> bool {
    condition(status, "PodScheduled").is_some_and(|scheduled| scheduled["status"].str() == "False")
}

/// A container may end `allowed_restarts` times before that is a failure.
pub fn read(status: &Value, allowed_restarts: i64, runs_to_completion: bool) -> Result<PodState, TrialError> {
    // Only the node gives the pod as a whole a reason: it refused it, or evicted it.
    if status["phase"].str() == "Failed" && status["reason"].is_set() {
        let problem = format!("the node stopped a pod: {}: {}", status["reason"].str(), status["message"].str());
        return Err(TrialError::new(problem, "check the node with `kubectl describe node`"));
    }
    let mut cause = condition(status, "PodScheduled").and_then(|scheduled| text(&scheduled["message"]));
    let inits = status["initContainerStatuses"].items().len();
    let mut failures = Vec::new();
    for (at, container) in containers(status).enumerate() {
        let allowed = if status["phase"].str() == "Failed" { 0 } else { allowed_restarts };
        failures.extend(failure(container, allowed, at < inits || runs_to_completion)?);
        cause = cause.or_else(|| text(&container["state"]["waiting"]["message"]));
    }
    // The first to end may have taken the others with it.
    if let Some((_, symptom)) = failures.into_iter().min_by_key(|(time, _)| *time) {
        if symptom.container.as_deref() == Some(PREPARER) {
            let problem = format!("a trial's volume couldn't be prepared: {}", symptom.message.unwrap_or(symptom.what));
            return Err(TrialError::new(problem, "use a storage class on which root may change owners and modes"));
        }
        return Ok(PodState::Failed(symptom));
    }
    let regular = status["containerStatuses"].items();
    if regular.is_empty() || !containers(status).all(has_run) {
        return Ok(PodState::Starting(cause));
    }
    if runs_to_completion && regular.iter().all(|it| it["state"]["terminated"]["exitCode"].as_int() == Some(0)) {
        return Ok(PodState::Completed);
    }
    let is_ready = condition(status, "Ready").is_some_and(|ready| ready["status"].str() == "True");
    Ok(PodState::Running { is_ready: is_ready && regular.iter().all(|it| it["state"]["running"].is_set()) })
}

/// With the time at which it ended. `may_end` is whether status 0 is a success.
fn failure(container: &Value, allowed_restarts: i64, may_end: bool) -> Result<Option<(&str, Symptom)>, TrialError> {
    let (state, earlier) = (&container["state"], &container["lastState"]["terminated"]);
    let is_bad = |end: &&Value| end.is_set() && !(may_end && end["exitCode"].as_int() == Some(0));
    let latest = Some(if state["waiting"].is_set() { earlier } else { &state["terminated"] }).filter(is_bad);
    let symptom = |what: &str, message| Symptom { message, ..Symptom::of(container["name"].str(), what) };
    if container["restartCount"].as_int().unwrap_or(0) + i64::from(latest.is_some()) > allowed_restarts {
        let end = latest.unwrap_or(earlier);
        let what = match end["reason"].str() {
            "OOMKilled" => "ran out of memory".into(),
            "StartError" => "couldn't be started".into(),
            _ => format!("exited with status {}", end["exitCode"].as_int().unwrap_or_default()),
        };
        return Ok(Some((end["finishedAt"].str(), symptom(&what, text(&end["message"])))));
    }
    // The rest names the pod, which will be gone.
    let message = state["waiting"]["message"].str().split(" (pod: ").next().map(String::from);
    Ok(refusal(&state["waiting"])?.map(|cause| ("", Symptom { cause, ..symptom("couldn't be started", message) })))
}

/// Why a container that waits will never start, through its own settings.
fn refusal(waiting: &Value) -> Result<Option<Cause>, TrialError> {
    /// What the kubelet, containerd and CRI-O say under load, before they try again.
    const PASSING: [&str; 6] =
        ["QPS exceeded", "Back-off pulling", "failed to sync", "deadline exceeded", "is reserved", "system load"];
    let message = waiting["message"].str();
    match waiting["reason"].str() {
        _ if PASSING.iter().any(|phrase| message.contains(phrase)) && !message.contains("not found") => Ok(None),
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => Err(TrialError::new(
            format!("an image can't be pulled: {message}"),
            "check the image's name, the pull secrets and the policy's mirrors",
        )),
        "CreateContainerConfigError" if message.contains("runAsNonRoot") || message.contains("non-root") => {
            Ok(Some(Cause::RefusedUser))
        }
        "CreateContainerConfigError" => Err(TrialError::Lacks(message.into())),
        "CreateContainerError" | "RunContainerError" => Ok(Some(Cause::Unknown)),
        _ => Ok(None),
    }
}

fn text(value: &Value) -> Option<String> {
    Some(value.str().trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(yaml: &str) -> Result<PodState, TrialError> {
        read(&serde_yaml::from_str(yaml).unwrap(), 0, false)
    }

    fn waiting(reason: &str, message: &str) -> Result<PodState, TrialError> {
        state(&format!(
            "containerStatuses: [{{name: a, state: {{waiting: {{reason: {reason}, message: '{message}'}}}}}}]"
        ))
    }

    #[test]
    fn the_clusters_faults_are_no_verdict() {
        assert!(waiting("ErrImagePull", "a:1: not found").is_err());
        assert!(waiting("CreateContainerConfigError", "secret \"db\" not found").is_err());
        assert!(state("{phase: Failed, reason: Evicted}").is_err());
        for (reason, message) in [
            ("ErrImagePull", "pull QPS exceeded"),
            ("CreateContainerError", "error reserving ctr name k8s_a for id 1: name is reserved"),
            ("CreateContainerError", "failed to reserve container name: name \"a\" is reserved for \"1\""),
        ] {
            assert_eq!(waiting(reason, message), Ok(PodState::Starting(Some(message.into()))));
        }
    }

    #[test]
    fn a_container_may_end_as_often_as_is_allowed() {
        let ended = "{terminated: {exitCode: 2}}";
        for (container, is_failure) in [
            (format!("restartCount: 0, state: {ended}"), false),
            (format!("restartCount: 1, state: {{running: {{}}}}, lastState: {ended}"), false),
            (format!("restartCount: 1, state: {{waiting: {{}}}}, lastState: {ended}"), true),
            (format!("restartCount: 2, state: {{running: {{}}}}, lastState: {ended}"), true),
        ] {
            let status = serde_yaml::from_str(&format!("containerStatuses: [{{name: a, {container}}}]")).unwrap();
            assert_eq!(matches!(read(&status, 1, false), Ok(PodState::Failed(_))), is_failure, "{container}");
        }
    }

    #[test]
    fn a_user_that_the_kubelet_refuses_is_a_verdict() {
        let message = "container has runAsNonRoot and image will run as root";
        let found = waiting("CreateContainerConfigError", &format!("{message} (pod: \"a\")"));
        assert!(
            matches!(found, Ok(PodState::Failed(Symptom { message: Some(said), cause: Cause::RefusedUser, .. })) if said == message)
        );
    }

    #[test]
    fn an_init_container_may_end_and_the_first_other_to_end_is_blamed() {
        let pod = |regular: &str| {
            state(&format!(
                "initContainerStatuses: [{{name: init, state: {{terminated: {{exitCode: 0}}}}}}]\ncontainerStatuses: {regular}"
            ))
        };
        assert_eq!(pod("[{name: a, state: {running: {}}}]"), Ok(PodState::Running { is_ready: false }));
        let ended = pod("[{name: a, state: {terminated: {exitCode: 1, finishedAt: '02'}}},
                          {name: b, state: {terminated: {exitCode: 0, finishedAt: '01'}}}]");
        assert_eq!(ended, Ok(PodState::Failed(Symptom::of("b", "exited with status 0"))));
    }
}

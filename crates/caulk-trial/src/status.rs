//! Reads a pod's status, and tells the pod's own failures from the cluster's.

use caulk_yaml::Value;

use crate::kubectl::TrialError;

#[derive(Debug, PartialEq, Eq)]
pub enum PodState {
    /// Some container is yet to run, with the cause if the status gives one.
    Starting(Option<String>),
    Running {
        is_ready: bool,
    },
    Failed {
        container: String,
        what: String,
        message: Option<String>,
    },
}

/// The statuses of init containers, and then of regular ones.
pub fn containers(status: &Value) -> impl Iterator<Item = &Value> {
    status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items())
}

pub fn container<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    containers(status).find(|container| container["name"].str() == name)
}

pub fn has_run(container: &Value) -> bool {
    container["state"]["running"].is_set() || container["state"]["terminated"].is_set()
}

fn condition<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"].str() == kind)
}

pub fn is_unschedulable(status: &Value) -> bool {
    condition(status, "PodScheduled").is_some_and(|scheduled| scheduled["status"].str() == "False")
}

pub fn read(status: &Value) -> Result<PodState, TrialError> {
    // Only the node gives the pod as a whole a reason: it refused it, or evicted it.
    if status["phase"].str() == "Failed" && status["reason"].is_set() {
        let problem =
            format!("the node stopped its trial pod: {}: {}", status["reason"].str(), status["message"].str());
        return Err(TrialError::Cluster { problem, remedy: "check the node with `kubectl describe node`" });
    }
    let mut cause = condition(status, "PodScheduled").and_then(|scheduled| text(&scheduled["message"]));
    let inits = status["initContainerStatuses"].items().len();
    let mut failures = Vec::new();
    for (at, container) in containers(status).enumerate() {
        let failed =
            |what: String, message| PodState::Failed { container: container["name"].str().into(), what, message };
        let (waiting, has_restarted) = (&container["state"]["waiting"], container["restartCount"].as_int() > Some(0));
        let ended = container["state"]["terminated"].or(&container["lastState"]["terminated"]);
        let code = ended["exitCode"].as_int().unwrap_or_default();
        if has_restarted || ended.is_set() && (at >= inits || code != 0) {
            let what = match ended["reason"].str() {
                "OOMKilled" => "ran out of memory".into(),
                "StartError" => "couldn't be started".into(),
                _ => format!("exited with status {code}"),
            };
            failures.push((ended["finishedAt"].str(), failed(what, text(&ended["message"]))));
        } else if is_refused(waiting)? {
            // The rest names the pod, which will be gone.
            let message = waiting["message"].str().split(" (pod: ").next().map(String::from);
            failures.push(("", failed("couldn't be started".into(), message)));
        }
        cause = cause.or_else(|| text(&waiting["message"]));
    }
    // The first to end may have taken the others with it.
    if let Some((_, failure)) = failures.into_iter().min_by_key(|(time, _)| *time) {
        return Ok(failure);
    }
    if !status["containerStatuses"].has_children() || !containers(status).all(has_run) {
        return Ok(PodState::Starting(cause));
    }
    Ok(PodState::Running { is_ready: condition(status, "Ready").is_some_and(|ready| ready["status"].str() == "True") })
}

/// Whether a container that waits will never start, through its own settings.
fn is_refused(waiting: &Value) -> Result<bool, TrialError> {
    let message = waiting["message"].str();
    let error = |what: &str, remedy| Err(TrialError::Cluster { problem: format!("{what}: {message}"), remedy });
    let is_passing = ["QPS exceeded", "Back-off pulling", "failed to sync", "deadline exceeded", "is reserved for"];
    match waiting["reason"].str() {
        _ if is_passing.iter().any(|phrase| message.contains(phrase)) && !message.contains("not found") => Ok(false),
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
            error("its image can't be pulled", "check the image's name, the pull secrets and the policy's mirrors")
        }
        "CreateContainerConfigError" if !message.contains("runAsNonRoot") && !message.contains("non-root") => {
            error("it needs something that the namespace lacks", INSTALL_FIRST)
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => Ok(true),
        _ => Ok(false),
    }
}

pub const INSTALL_FIRST: &str = "install the chart in that namespace first, and any objects that the policy adds";

fn text(value: &Value) -> Option<String> {
    Some(value.str().trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(yaml: &str) -> Result<PodState, TrialError> {
        read(&serde_yaml::from_str(yaml).unwrap())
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
        assert_eq!(
            waiting("ErrImagePull", "pull QPS exceeded"),
            Ok(PodState::Starting(Some("pull QPS exceeded".into())))
        );
    }

    #[test]
    fn a_user_that_the_kubelet_refuses_is_a_verdict() {
        let message = "container has runAsNonRoot and image will run as root";
        let found = waiting("CreateContainerConfigError", &format!("{message} (pod: \"a\")"));
        assert!(matches!(found, Ok(PodState::Failed { message: Some(said), .. }) if said == message));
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
        assert_eq!(
            ended,
            Ok(PodState::Failed { container: "b".into(), what: "exited with status 0".into(), message: None })
        );
    }
}

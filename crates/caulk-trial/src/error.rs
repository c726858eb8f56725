//! What stops a trial or a rehearsal without saying anything of a workload.

use caulk_engine::error::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialError {
    Interrupted,
    /// A pod needs an object that its namespace doesn't have, in the cluster's words.
    Lacks(String),
    /// The namespace's Pod Security level doesn't admit a pod, in the cluster's words.
    Refused(String),
    Cluster {
        problem: String,
        remedy: String,
    },
}

impl TrialError {
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Cluster { problem: problem.into(), remedy: remedy.into() }
    }

    /// The problem, which may quote the cluster, and the remedy, which doesn't.
    pub fn in_words(&self) -> (String, &str) {
        match self {
            Self::Interrupted => ("the run was interrupted".into(), "run it again"),
            Self::Lacks(what) => (
                format!("a pod needs something that the namespace lacks: {what}"),
                "install the chart in that namespace first, and any objects that the policy adds",
            ),
            Self::Refused(why) => {
                (format!("can't create a pod: {why}"), "use a namespace that admits the chart as it is")
            }
            Self::Cluster { problem, remedy } => (problem.clone(), remedy),
        }
    }
}

impl From<Error> for TrialError {
    fn from(error: Error) -> Self {
        let finding = error.into_finding();
        Self::new(finding.message, finding.help)
    }
}

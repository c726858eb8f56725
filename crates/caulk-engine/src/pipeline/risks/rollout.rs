//! A rollout that can't go through, as the old pod holds what the new one needs, or the cluster is too old for it.

use caulk_k8s::{Container, Count, Workload, resource, toleration};
use caulk_yaml::{Path, Value};

use super::{Edit, Risks};
use crate::report::{Finding, Id};

pub fn find(edit: &Edit<'_>, risks: &mut Risks) {
    let Edit { before, after, .. } = edit;
    let compares = |pod: &Workload<'_>| pod.spec()["tolerations"].items().iter().any(toleration::compares);
    if compares(after) && !compares(before) && edit.surroundings.version() < toleration::COMPARING {
        let message = format!("a toleration with `Gt` or `Lt` needs Kubernetes {}", toleration::COMPARING);
        let error =
            Finding::error(Id::InvalidResult, message).help("if the cluster has that, say so with `--kube-version`");
        risks.push((after.spec_path(&["tolerations"]), error));
    }
    let field = if after.is("Deployment") { "strategy" } else { "updateStrategy" };
    let (old, new) = (&before.value["spec"][field], &after.value["spec"][field]);
    if !surges(after, new) {
        return;
    }
    // A chart says `Recreate` for the sake of its claim, which need not be in the input.
    let doubts_any_claim = old["type"].str() == "Recreate";
    let Some(obstacle) = obstacle(after, doubts_any_claim, edit) else { return };
    if old != new || self::obstacle(before, false, edit).is_none() {
        let message = format!("a rollout starts a new pod before the old one has gone, and may never end: {obstacle}");
        risks.push((Path::of(&["spec", field]), Finding::warning(Id::SurgeBlocked, message)));
    }
}

fn surges(workload: &Workload<'_>, strategy: &Value) -> bool {
    let surge = Count::of(&strategy["rollingUpdate"]["maxSurge"]).map(|count| count.among(100) > 0);
    let by_default = workload.is("Deployment");
    (by_default || workload.is("DaemonSet"))
        && resource::is_built_in(&workload.value)
        && matches!(strategy["type"].str(), "" | "RollingUpdate")
        && surge.unwrap_or(by_default)
}

/// What only one pod at a time can have, as a clause.
fn obstacle(workload: &Workload<'_>, doubts_any_claim: bool, edit: &Edit<'_>) -> Option<String> {
    let is_for_one_node =
        |name: &&str| edit.surroundings.attaches_to_one_node(workload, name).unwrap_or(doubts_any_claim);
    if let Some(claim) = workload.claims().find(is_for_one_node) {
        return Some(format!("both need the claim `{claim}`, which may attach to one node at a time"));
    }
    let field = if workload.spec()["hostNetwork"].is_true() { "containerPort" } else { "hostPort" };
    let mut ports = workload.containers().flat_map(Container::ports).filter_map(|port| port[field].as_int());
    ports.find(|number| *number != 0).map(|number| format!("both need port {number} of their node"))
}

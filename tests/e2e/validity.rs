//! caulk refuses a change to an object exactly where the API server does.

use serde_json::Value;

use crate::cluster::Cluster;
use crate::common::workloads::{KINDS, made_from, smallest, template_pointer};
use crate::common::{generated, verdicts};

/// Why the API server refuses the workload, or an object that is made from it on the way to a pod.
pub fn refusal(cluster: &Cluster, namespace: &str, workload: &Value) -> Option<String> {
    let reply = cluster.dry_run(namespace, workload);
    if !reply.is_created() {
        assert!([400, 403, 422].contains(&reply.status), "{}", reply.body);
        return Some(reply.message().into());
    }
    refusal(cluster, namespace, &made_from(&reply.body)?)
}

/// `cargo test` holds caulk to them.
#[test]
fn each_recorded_verdict_is_the_api_servers() {
    let cluster = Cluster::for_validation();
    cluster.namespace("demo", None);
    let mut wrong = Vec::new();
    for case in verdicts::cases() {
        assert_eq!(refusal(&cluster, "demo", &case.before), None);
        let refusal = refusal(&cluster, "demo", &case.after);
        if refusal.is_none() != case.is_accepted {
            wrong.push(format!("{}\n  {}", case.text, refusal.unwrap_or("is accepted".into())));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn caulk_and_the_api_server_agree_on_workloads_of_several_parts() {
    let cluster = Cluster::for_validation();
    cluster.namespace("demo", None);
    let (mut refused, mut wrong) = (0, Vec::new());
    for mut after in generated::cases(1000).into_iter().flat_map(|case| case.objects) {
        let Some(kind) = KINDS.into_iter().find(|kind| after["kind"] == *kind) else { continue };
        // Admission gives a pod its account, and is switched off here.
        let pod = after.pointer_mut(&format!("{}/spec", template_pointer(kind))).unwrap();
        pod["serviceAccountName"] = "default".into();
        let before = smallest(kind, "web");
        let ours = caulk::filter(&before.to_string(), Some(&verdicts::policy_for(&before, &after))).err();
        let theirs = refusal(&cluster, "demo", &after);
        let is_the_kubelets = ours.as_ref().is_some_and(|error| error.to_string().contains("runs as UID 0"));
        refused += usize::from(theirs.is_some());
        if ours.is_some() != theirs.is_some() && !is_the_kubelets {
            wrong.push(format!("{after}\n  {}", theirs.or(ours.map(|error| error.to_string())).unwrap()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(refused > 20, "only {refused} workloads have parts that clash");
}

//! Budgets, judged by real evictions.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{ONE_CONTAINER, deployment, eventually, policy, project, read, run, stream, with_policy, yaml};
use crate::tools::{Era, Home};

/// Waits until `count` pods run, and their budget has seen them.
fn settle(cluster: &Cluster, namespace: &str, count: usize) -> Vec<Value> {
    let pods = eventually("the pods", || {
        Some(cluster.start_pods(namespace))
            .filter(|pods| pods.len() == count && pods.iter().all(|pod| pod["status"]["phase"] == "Running"))
    });
    eventually("the budgets", || {
        let is_current = |budget: &Value| {
            let status = &budget["status"];
            let selected = pods.iter().filter(|pod| is_selected(cluster, budget, pod)).count();
            status["conditions"][0]["reason"] == "SyncFailed"
                || status["currentHealthy"] == selected && status["observedGeneration"] == 1
        };
        // Of two budgets for one pod, the controller only keeps one current.
        let budgets = cluster.list(namespace, "policy/v1", "PodDisruptionBudget");
        (budgets.is_empty() || budgets.iter().any(is_current)).then_some(())
    });
    pods
}

/// The pods that a budget selects, by the API server's own selector.
pub fn selected_pods(cluster: &Cluster, budget: &Value) -> Vec<Value> {
    let selector = &budget["spec"]["selector"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let labels =
        selector["matchLabels"].as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", text(value)));
    let expressions =
        selector["matchExpressions"].as_array().into_iter().flatten().map(|it| match text(&it["operator"]).as_str() {
            "Exists" => text(&it["key"]),
            "DoesNotExist" => format!("!{}", text(&it["key"])),
            operator => format!(
                "{}+{}+({})",
                text(&it["key"]),
                operator.to_lowercase(),
                it["values"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(",")
            ),
        });
    let query = labels.chain(expressions).collect::<Vec<_>>().join(",");
    let path = format!("/api/v1/namespaces/{}/pods?labelSelector={query}", text(&budget["metadata"]["namespace"]));
    cluster.get(&path)["items"].as_array().unwrap().clone()
}

fn is_selected(cluster: &Cluster, budget: &Value, pod: &Value) -> bool {
    selected_pods(cluster, budget).iter().any(|selected| selected["metadata"]["name"] == pod["metadata"]["name"])
}

/// Mends `rendered` by the high-availability example's policy, and drains its pods one by one.
pub fn survives_a_drain(rendered: &str) {
    let cluster = Cluster::new();
    cluster.namespace("demo", None);
    let mended = with_policy(&read(project("examples/high-availability/policy.yaml")), &["-n", "demo"], rendered).ok();
    for object in crate::tools::read_by_kubectl(&mended) {
        if ["ServiceAccount", "Deployment", "PodDisruptionBudget"].iter().any(|kind| object["kind"] == *kind) {
            assert!(cluster.create("demo", &object).is_created());
        }
    }
    let pods = settle(&cluster, "demo", 2);
    let spec = &pods[0]["spec"];
    assert!(spec["tolerations"].as_array().unwrap().iter().any(|toleration| toleration["value"] == "platform"));
    assert!(spec["affinity"]["nodeAffinity"].to_string().contains("example.com/reserved-for"));

    assert_eq!(cluster.evict(&pods[0], ""), 201);
    eventually("the replacement", || cluster.pods("demo").into_iter().find(|pod| pod["status"]["phase"] == "Pending"));
    assert_eq!(cluster.evict(&pods[1], ""), 429);
    cluster.start_pods("demo");
    eventually("the second eviction", || (cluster.evict(&pods[1], "") == 201).then_some(()));
}

#[test]
fn the_second_pod_is_evicted_only_once_the_first_is_replaced() {
    survives_a_drain(
        &run(&mut Home::new(Era::Current).shell("helm template demo examples/high-availability/chart"), "").ok(),
    );
}

fn budget(name: &str, allowance: &str) -> Value {
    let mut spec = yaml(allowance);
    spec["selector"] = json!({"matchLabels": {"app": "web"}});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn each_trap_blocks_eviction_with_a_naive_budget_and_not_with_caulks_output() {
    let web = |replicas: usize| {
        let mut web = deployment("web", ONE_CONTAINER);
        web["spec"]["replicas"] = replicas.into();
        web
    };
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": yaml(&format!("restartPolicy: Never\n{ONE_CONTAINER}"))});
    let job =
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": template}});
    // The name, the chart, its pods, the budget that is asked for, the refusal, and caulk's finding on the naive one.
    let traps = [
        ("single", vec![web(1)], 1, "minAvailable: 1", 429, "budget-blocks"),
        ("rounding", vec![web(3)], 3, "minAvailable: 70%", 429, "budget-blocks"),
        ("overlap", vec![web(3), budget("own", "maxUnavailable: 1")], 3, "maxUnavailable: 1", 500, "budget-overlap"),
        ("job", vec![web(2), job], 3, "maxUnavailable: 1", 429, "budget-matches-job"),
    ];
    let cluster = Cluster::new();
    for (name, chart, pods, allowance, refusal, finding) in traps {
        let evict = |namespace: &str, manifests: &str| {
            cluster.namespace(namespace, None);
            cluster.apply(namespace, manifests);
            let pods = settle(&cluster, namespace, pods);
            pods.into_iter().find(|pod| pod["metadata"]["labels"]["job-name"].is_null()).unwrap()
        };
        let policy = policy(&format!("rules: [podDisruptionBudget: {{{allowance}}}]"));
        let naive = stream(&chart) + &stream(&[budget("naive", allowance)]);
        let pod = evict(&format!("{name}-naive"), &naive);
        eventually(name, || (cluster.evict(&pod, "?dryRun=All") == refusal).then_some(()));
        assert!(with_policy(&policy, &[], &naive).stderr.contains(finding), "{name}");

        let pod = evict(name, &with_policy(&policy, &[], stream(&chart)).ok());
        assert_eq!(cluster.evict(&pod, ""), 201, "{name}");
    }
    assert_eq!(cluster.list("job", "policy/v1", "PodDisruptionBudget").len(), 1);
}

//! The real API server calls `caulk serve`.

use base64::Engine;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::server::Server;
use crate::common::{
    ONE_CONTAINER, deployment, eventually, objects, policy, project, read, run, stream, with_policy, yaml,
};
use crate::tools::{Era, Home};

/// A cluster with the namespace `shop`, and no webhooks yet.
pub fn cluster_that_can_call() -> Cluster {
    let cluster = Cluster::start(Era::Current, "", true);
    cluster.namespace("shop", None);
    cluster
}

pub fn cluster_calling(server: &Server) -> Cluster {
    let cluster = cluster_that_can_call();
    register(&cluster, server, |_| ());
    cluster
}

/// Registers the example's webhooks, pointed at `server`. It takes a moment until they are called.
pub fn register(cluster: &Cluster, server: &Server, adjust: impl Fn(&mut Value)) {
    let mut configurations = objects(&read(project("examples/admission/webhooks.yaml")));
    for configuration in &mut configurations {
        let client = &mut configuration["webhooks"][0]["clientConfig"];
        let url = format!("{}{}", server.url, client["service"]["path"].as_str().unwrap());
        *client = json!({"url": url, "caBundle": base64::prelude::BASE64_STANDARD.encode(&server.certificate)});
        adjust(configuration);
    }
    cluster.apply("shop", &stream(&configurations));
}

fn pod(labels: &str, limits: &str) -> Value {
    yaml(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{generateName: pod-, labels: {{{labels}}}}}, spec: {{containers: [{{name: a, image: a, resources: {{limits: {{{limits}}}}}}}]}}}}"
    ))
}

#[test]
fn a_quota_holds_for_labelled_pods_and_follows_its_file() {
    const TENANT: &str = "vcluster.loft.sh/managed-by: team-a";
    let quota = read(project("examples/quotas/quota.yaml"));
    let server = Server::start(&quota);
    let cluster = cluster_calling(&server);
    let verdict = |labels: &str, limits: &str| cluster.dry_run("shop", &pod(labels, limits));
    eventually("the webhook", || verdict(TENANT, "").message().contains("must set limits.cpu").then_some(()));
    assert!(verdict(TENANT, "cpu: 501m, memory: 500Mi").message().contains("limits.cpu is 501m"));
    assert!(verdict(TENANT, "cpu: 500m, memory: 501Mi").message().contains("limits.memory is 501Mi"));
    assert!(verdict("", "cpu: 8").is_created() && verdict("", "").is_created());
    assert!(cluster.dry_run("kube-system", &pod(TENANT, "")).is_created());

    let admitted = cluster.create("shop", &pod(TENANT, "cpu: 0.5, memory: 500Mi"));
    assert!(admitted.is_created(), "{}", admitted.message());
    let mut larger = admitted.body["spec"]["containers"].clone();
    larger[0]["resources"] = yaml("{requests: {cpu: 1, memory: 500Mi}, limits: {cpu: 1, memory: 500Mi}}");
    let resize = format!("/api/v1/namespaces/shop/pods/{}/resize", admitted.body["metadata"]["name"].as_str().unwrap());
    assert!(
        cluster.call("PATCH", &resize, &json!({"spec": {"containers": larger}})).message().contains("limits.cpu is 1 ")
    );

    std::fs::write(server.path("policy.yaml"), quota.replace("500m", "600m")).unwrap();
    eventually("the new quota", || verdict(TENANT, "cpu: 501m, memory: 500Mi").is_created().then_some(()));
}

#[test]
fn a_deployment_gets_the_filters_template_and_settles_on_one_replica_set() {
    let policy = read(project("examples/tunnel/policy.yaml"));
    let server = Server::start(&policy);
    let cluster = cluster_calling(&server);
    let bare = objects(&read(project("examples/tunnel/cloudflared.yaml"))).remove(0);
    eventually("the webhook", || (cluster.dry_run("shop", &bare).body["spec"]["replicas"] == 2).then_some(()));

    // No webhook sees this namespace, so it only adds the API server's defaults.
    let filtered = cluster
        .dry_run("kube-system", &objects(&with_policy(&policy, &[], stream(std::slice::from_ref(&bare))).ok())[0]);
    let created = cluster.create("shop", &bare);
    assert!(created.is_created() && filtered.is_created(), "{}", created.message());
    assert_eq!(created.body["spec"]["template"], filtered.body["spec"]["template"]);

    let path = "/apis/apps/v1/namespaces/shop/deployments/tunnel";
    assert_eq!(
        cluster.call("PATCH", path, &json!({"spec": {"replicas": 3}})).body["spec"]["template"],
        created.body["spec"]["template"]
    );
    eventually("three ready pods", || {
        (cluster.start_pods("shop").len() == 3 && cluster.get(path)["status"]["readyReplicas"] == 3).then_some(())
    });
    assert_eq!(cluster.list("shop", "apps/v1", "ReplicaSet").len(), 1);
}

#[test]
fn the_examples_own_manifests_get_pods_under_restricted() {
    let cluster = Cluster::new();
    cluster.apply("caulk", &run(&mut Home::new(Era::Current).shell("kustomize build examples/admission"), "").ok());
    eventually("two pods", || (cluster.pods("caulk").len() == 2).then_some(()));
}

#[test]
fn a_pod_counts_as_much_as_in_a_resource_quota() {
    const MEASURES: [&str; 6] = [
        "requests.cpu",
        "limits.cpu",
        "requests.memory",
        "limits.memory",
        "requests.ephemeral-storage",
        "requests.example.com/gpu",
    ];
    let container = |name: &str, cpu: u32, more: &str| {
        format!(
            "{{name: {name}, image: a, resources: {{requests: {{cpu: {cpu}m}}, limits: {{cpu: {}m, memory: {cpu}Mi}}}}, {more}}}",
            cpu * 2
        )
    };
    let (small, large, sidecar) =
        (container("small", 100, ""), container("large", 700, ""), container("side", 250, "restartPolicy: Always"));
    let shapes = [
        format!("containers: [{small}, {large}]"),
        format!("{{initContainers: [{large}], containers: [{small}]}}"),
        format!("{{initContainers: [{small}], containers: [{large}]}}"),
        format!("{{initContainers: [{sidecar}, {large}], containers: [{small}]}}"),
        format!("{{initContainers: [{large}, {sidecar}], containers: [{small}]}}"),
        format!("{{runtimeClassName: heavy, overhead: {{cpu: 30m, memory: 1.5Mi}}, initContainers: [{sidecar}], containers: [{small}]}}"),
        format!("{{resources: {{requests: {{cpu: 1, memory: 1Gi}}, limits: {{cpu: 2, memory: 2Gi}}}}, containers: [{small}]}}"),
        format!("{{resources: {{limits: {{cpu: 2, memory: 2Gi}}}}, containers: [{small}]}}"),
        "{resources: {limits: {cpu: 2, memory: 2Gi}}, containers: [{name: a, image: a}]}".into(),
        "containers: [{name: a, image: a, resources: {limits: {cpu: 0.25, memory: 1e9, ephemeral-storage: 1Gi, example.com/gpu: 2}}}]".into(),
    ];
    let cluster = Cluster::new();
    cluster.apply("default", "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: heavy}\nhandler: heavy\noverhead: {podFixed: {cpu: 30m, memory: 1.5Mi}}");
    for (at, shape) in shapes.iter().enumerate() {
        let namespace = format!("shape-{at}");
        let hard: Value = MEASURES.iter().map(|measure| (*measure, "1T")).collect();
        cluster.namespace(&namespace, None);
        cluster.create(
            &namespace,
            &json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all"}, "spec": {"hard": hard}}),
        );
        // A pod that is admitted before the server knows of the quota is counted only minutes later.
        let unlimited =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": yaml(ONE_CONTAINER)});
        eventually("the quota", || {
            cluster.dry_run(&namespace, &unlimited).message().contains("must specify").then_some(())
        });
        let mut workload = deployment("web", shape);
        workload["spec"]["replicas"] = 1.into();
        assert!(cluster.create(&namespace, &workload).is_created());
        let used = eventually(shape, || {
            Some(cluster.list(&namespace, "v1", "ResourceQuota")[0]["status"]["used"].clone())
                .filter(|used| used["limits.cpu"].as_str().is_some_and(|cpu| cpu != "0"))
        });

        // With a cap of nothing, each message tells what caulk counts.
        let zero: Value = MEASURES.iter().map(|measure| (*measure, 0)).collect();
        let report = yaml(
            &with_policy(
                &policy(&format!("quotas: [perPod: {zero}]")),
                &["check", "--format=json"],
                stream(&[workload]),
            )
            .stdout,
        );
        let counted = report["findings"].as_array().unwrap().iter().map(|finding| {
            let words: Vec<_> = finding["message"].as_str().unwrap().split(' ').collect();
            (words[0], words[2])
        });
        let counted: Value = counted.collect();
        for measure in MEASURES {
            let [ours, theirs] =
                [&counted, &used].map(|amounts| in_thousandths(amounts[measure].as_str().unwrap_or("0")));
            assert_eq!(ours, theirs, "{measure} of {shape}");
        }
    }
}

fn in_thousandths(quantity: &str) -> u64 {
    let units = [
        ("m", 1),
        ("Ki", 1000 << 10),
        ("Mi", 1000 << 20),
        ("Gi", 1000 << 30),
        ("G", 1_000_000_000_000),
        ("e9", 1_000_000_000_000),
        ("", 1000),
    ];
    units.iter().find_map(|(suffix, unit)| Some(quantity.strip_suffix(suffix)?.parse::<u64>().ok()? * unit)).unwrap()
}

#[test]
fn an_owner_counts_only_where_a_controller_names_it() {
    let cluster = cluster_that_can_call();
    let on_the_node = "{hostPID: true, containers: [{name: a, image: a}]}";
    assert!(cluster.create("shop", &deployment("old", on_the_node)).is_created());
    eventually("its pods", || (cluster.pods("shop").len() == 2).then_some(()));
    let owners = cluster.pods("shop")[0]["metadata"]["ownerReferences"].clone();
    let forged = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "forged", "ownerReferences": owners}, "spec": yaml(on_the_node)});

    let server = Server::start(&policy("rules: [podSecurity: {level: baseline, enforce: true}]"));
    register(&cluster, &server, |_| ());
    eventually("a refusal", || cluster.dry_run("shop", &forged).message().contains("hostPID").then_some(()));
    cluster.kubectl("delete pods --all --namespace shop", "").ok();
    eventually("new pods", || (cluster.pods("shop").len() == 2).then_some(()));
}

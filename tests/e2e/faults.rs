//! The results of `testdata/faults`, held against the API server and kustomize.

use serde_json::{Value, json};

use crate::admission::cluster_calling;
use crate::cluster::Cluster;
use crate::common::faults::Fault;
use crate::common::server::Server;
use crate::common::workloads::made_from;
use crate::common::{entries, eventually, find, folder, objects, policy, project, read, run, with_policy};
use crate::tools::{read_by_kubectl, tool};
use crate::validity::refusal;

#[test]
fn the_server_refuses_what_the_first_release_wrote_and_takes_what_caulk_writes() {
    let cluster = Cluster::for_validation();
    let mut confirmed = 0;
    for fault in Fault::all() {
        let name = fault.path.file_stem().unwrap().to_str().unwrap();
        let old = project("testdata/faults/refused").join(fault.path.file_name().unwrap());
        if !old.exists() {
            continue;
        }
        cluster.namespace(name, None);
        for range in objects(&fault.input).iter().filter(|object| object["kind"] == "LimitRange") {
            assert!(cluster.create(name, range).is_created());
        }
        let verdict = |stream: &str| refusal(&cluster, name, find(&objects(stream), "Deployment"));
        let applies = |stream: &str| {
            cluster.kubectl(&format!("apply --server-side --dry-run=server -n {name} -f -"), stream).status == 0
        };

        assert_eq!(verdict(&fault.input), None, "{name}");
        eventually(name, || (verdict(&read(&old)).is_some() || !applies(&read(&old))).then_some(()));
        let ran = fault.run(&[], &fault.input);
        if ran.status == 0 {
            assert_eq!(verdict(&ran.stdout), None, "{name}");
            assert!(applies(&ran.stdout), "{name}");
        } else {
            ran.fails(1, "invalid-result");
        }
        confirmed += 1;
    }
    assert_eq!(confirmed, entries(project("testdata/faults/refused")).len());
}

#[test]
fn a_pod_keeps_the_pull_secret_that_its_account_gave_it() {
    let (cluster, fault) = (Cluster::new(), Fault::named("harm/pull-secret-shadows-account"));
    cluster.namespace("shop", None);
    assert!(cluster.create("shop", find(&objects(&fault.input), "ServiceAccount")).is_created());
    let secrets = |stream: &str| {
        let mut pod = find(&objects(stream), "Deployment").clone();
        while let Some(next) = made_from(&cluster.dry_run("shop", &pod).body) {
            pod = next;
        }
        cluster.dry_run("shop", &pod).body["spec"]["imagePullSecrets"].clone()
    };
    eventually("the account", || (secrets(&fault.input) == json!([{"name": "vendor-registry"}])).then_some(()));
    assert_eq!(secrets(&fault.run(&[], &fault.input).ok()), json!([{"name": "vendor-registry"}, {"name": "mirror"}]));
}

#[test]
fn a_budget_beside_a_job_with_its_own_selector_allows_an_eviction() {
    let (cluster, fault) = (Cluster::new(), Fault::named("harm/job-manual-selector"));
    cluster.namespace("shop", None);
    cluster.apply("shop", &fault.run(&[], &fault.input).ok());
    eventually("all pods", || (cluster.start_pods("shop").len() == 4).then_some(()));
    let budget = cluster.list("shop", "policy/v1", "PodDisruptionBudget").remove(0);
    let pods = crate::budgets::selected_pods(&cluster, &budget);
    assert_eq!(pods.len(), 3);
    eventually("an eviction", || (cluster.evict(&pods[0], "?dryRun=All") == 201).then_some(()));
}

#[test]
fn a_bare_pod_whose_token_the_webhook_turns_off_has_none() {
    let fault = Fault::named("harm/webhook-automount-bare-pod");
    let server = Server::start(&fault.policies[0]);
    let cluster = cluster_calling(&server);
    let pod = objects(&fault.input).remove(0);
    let spec = |namespace: &str| cluster.dry_run(namespace, &pod).body["spec"].clone();
    let mended =
        eventually("the webhook", || Some(spec("shop")).filter(|spec| spec["automountServiceAccountToken"] == false));
    assert_eq!((&mended["volumes"], &mended["containers"][0]["volumeMounts"]), (&Value::Null, &Value::Null));
    // No webhook sees this namespace.
    eventually("a token", || spec("kube-system")["volumes"][0]["projected"].is_object().then_some(()));
}

#[test]
fn a_rename_is_followed_as_kustomize_follows_it() {
    // kustomize also renames a User that is called like a ServiceAccount, which hands its rights to a stranger.
    let input = read(project("testdata/cases/references/input.yaml")).replace(", {kind: User, name: web}", "");
    for kind in ["ServiceAccount", "Secret", "ConfigMap", "Service", "Deployment"] {
        let patches = format!(
            "patches: [{{target: {{kind: {kind}}}, patch: '- {{op: replace, path: /metadata/name, value: new}}'}}]"
        );
        let base = folder(&[
            ("kustomization.yaml", &format!("resources: [input.yaml]\nsortOptions: {{order: fifo}}\n{patches}")),
            ("input.yaml", &input),
        ]);
        let theirs = read_by_kubectl(&run(tool("kustomize").arg("build").arg(base.path()), "").ok());
        let ours = read_by_kubectl(&with_policy(&policy(&patches), &[], &input).ok());
        assert_eq!(ours, theirs, "{kind}");
        assert!(json!(ours).to_string().matches("\"new\"").count() > 1, "{kind}");
    }
}

#[test]
fn the_server_refuses_the_patched_service_that_caulk_refuses() {
    let (cluster, fault) = (Cluster::for_validation(), Fault::named("harm/service-type-patched"));
    fault.run(&[], &fault.input).fails(1, "invalid-result");
    let mut service = objects(&fault.input).remove(0);
    assert!(cluster.dry_run("default", &service).is_created());
    service["spec"]["type"] = "ClusterIP".into();
    assert!(cluster.dry_run("default", &service).message().contains("nodePort"));
}

#[test]
fn a_block_that_starts_on_the_next_line_is_read_as_kubectl_reads_it() {
    let input = Fault::named("harm/block-indicator-on-its-own-line").input;
    let rewritten = with_policy(
        &policy("patches: [{target: {}, patch: '[{op: copy, from: /data/a.conf, path: /data/b}]'}]"),
        &[],
        &input,
    );
    let (before, after) = (read_by_kubectl(&input).remove(0), read_by_kubectl(&rewritten.ok()).remove(0));
    assert_eq!([&after["data"]["a.conf"], &after["data"]["b"]], [&before["data"]["a.conf"]; 2]);
}

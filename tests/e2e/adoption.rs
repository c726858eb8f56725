//! Bringing caulk to a release that is installed already, under Helm 3 and Helm 4.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::workloads::{KINDS, merge_at, smallest, template_pointer};
use crate::common::{ONE_CONTAINER, Ran, deployment, eventually, policy, project, read, run, stream, yaml};
use crate::tools::{Era, Home};

const GET: &str = "kubectl get deploy,sts,rs,job,cronjob,pod,pdb,svc,pvc,cm,secret -o yaml";
const CAULK: &str = "--post-renderer caulk --post-renderer-args --config=policy.yaml";
const EXISTING: &str = "--post-renderer-args --existing=live.yaml";

/// A chart of one template, and a namespace of its own to install it in.
struct Shop<'a> {
    cluster: &'a Cluster,
    home: Home,
    namespace: &'static str,
}

impl<'a> Shop<'a> {
    fn new(cluster: &'a Cluster, era: Era, mode: Option<&str>, rules: &str) -> Self {
        let namespace = if era == Era::Old { "helm3" } else { "helm4" };
        cluster.namespace(namespace, mode);
        let shop = Self { cluster, home: Home::with_post_renderer(era), namespace };
        std::fs::create_dir_all(shop.home.path("chart/templates")).unwrap();
        shop.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
        shop.write("policy.yaml", &policy(rules));
        shop
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.home.path(name), text).unwrap();
    }

    fn set_chart(&self, objects: &[Value]) {
        self.write("chart/templates/all.yaml", &stream(objects));
    }

    fn sh(&self, script: &str) -> Ran {
        let namespace = self.namespace;
        let script = format!("kubectl() {{ command kubectl -n {namespace} \"$@\"; }}; {script}");
        let mut shell = self.home.shell(&script);
        run(shell.env("KUBECONFIG", self.cluster.kubeconfig()).env("HELM_NAMESPACE", namespace), "")
    }

    fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        self.cluster.list(self.namespace, api_version, kind)
    }

    /// Plays the kubelet until every rollout has ended or is held, and returns the pods.
    fn settle(&self) -> Vec<Value> {
        eventually("the rollouts", || {
            self.cluster.start_pods(self.namespace);
            let mut workloads = self.list("apps/v1", "Deployment");
            workloads.extend(self.list("apps/v1", "StatefulSet"));
            workloads.iter().all(is_settled).then(|| self.cluster.pods(self.namespace))
        })
    }

    fn budget_names(&self) -> Vec<String> {
        self.list("policy/v1", "PodDisruptionBudget").iter().map(name).collect()
    }

    /// Waits until the API server answers an eviction of one of the app's pods with `status`.
    fn expect_eviction(&self, app: &str, status: u16) {
        eventually(&format!("{status} for {app}"), || {
            let pod = self.settle().into_iter().find(|pod| pod["metadata"]["labels"]["app"] == app)?;
            (self.cluster.evict(&pod, "?dryRun=All") == status).then_some(())
        });
    }
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().into()
}

fn is_settled(workload: &Value) -> bool {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let is_full = |field: &str| status[field].as_u64().unwrap_or(0) == spec["replicas"];
    let strategy = &spec["updateStrategy"];
    let is_held =
        spec["paused"] == true || strategy["type"] == "OnDelete" || strategy["rollingUpdate"]["partition"] == 1;
    status["observedGeneration"] == workload["metadata"]["generation"]
        && is_full("replicas")
        && is_full("readyReplicas")
        && (is_held || is_full("updatedReplicas"))
}

/// The names of the objects that a report has this finding for.
fn subjects(report: &Value, id: &str) -> BTreeSet<String> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == id);
    findings.map(|finding| finding["resource"]["name"].as_str().unwrap().into()).collect()
}

fn budget(name: &str, app: &str) -> Value {
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn a_release_adopted_beside_a_hand_made_budget_can_still_be_drained() {
    let cluster = Cluster::new();
    for era in [Era::Old, Era::Current] {
        let shop = Shop::new(&cluster, era, None, "rules: [podDisruptionBudget: true]");
        let workloads = ["web", "api"].map(|name| deployment(name, ONE_CONTAINER));
        shop.set_chart(&[&workloads[..], &[budget("of-the-chart", "api")]].concat());
        shop.sh("helm install shop chart").ok();
        cluster.apply(shop.namespace, &stream(&[budget("by-hand", "web")]));
        let upgrade = format!("{GET} > live.yaml; helm upgrade shop chart {CAULK} {EXISTING}");

        // The chart gives up its own budget, so that one is no reason to go without.
        shop.set_chart(&workloads);
        shop.sh(&upgrade).ok();
        assert_eq!(shop.budget_names(), ["api", "by-hand"]);
        shop.expect_eviction("web", 201);
        shop.expect_eviction("api", 201);

        // Blind, caulk adds a second budget. The next upgrade with `--existing` takes it away, and keeps the other.
        shop.sh(&format!("helm upgrade shop chart {CAULK}")).ok();
        shop.expect_eviction("web", 500);
        shop.sh(&upgrade).ok();
        assert_eq!(shop.budget_names(), ["api", "by-hand"]);
        shop.expect_eviction("web", 201);
    }
}

/// One side of a case of `testdata/upgrades.yaml`.
fn object_of(case: &Value, side: &str) -> Value {
    let (kind, name) = (case["kind"].as_str().unwrap(), case["name"].as_str().unwrap());
    let mut object = match KINDS.contains(&kind) {
        true => smallest(kind, name),
        false => json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}),
    };
    let template = template_pointer(kind);
    for patches in [&case["both"], &case[side]] {
        for (part, pointer) in
            [("object", ""), ("pod", template), ("container", &format!("{template}/spec/containers/0"))]
        {
            if !patches[part].is_null() {
                merge_at(&mut object, pointer, &patches[part]);
            }
        }
    }
    object
}

fn preview_is_what_happens(era: Era) {
    let cluster = Cluster::new();
    let shop =
        Shop::new(&cluster, era, None, "rules: [{target: {name: mended.*}, podSecurity: {assumeNonRoot: true}}]");
    let cases = yaml(&read(project("testdata/upgrades.yaml"))).as_array().unwrap().clone();
    let chart = |side: &str| Vec::from_iter(cases.iter().map(|case| object_of(case, side)));
    shop.set_chart(&chart("before"));
    shop.sh("helm install shop chart").ok();
    for case in &cases {
        if let Some(command) = case["byHand"].as_str() {
            let mut words: Vec<_> = command.split(' ').collect();
            let target = format!("deployment/{}", case["name"].as_str().unwrap());
            words.insert(2, &target);
            shop.sh(&format!("kubectl {}", words.join(" "))).ok();
        }
    }
    let old_pods = shop.settle();

    shop.set_chart(&chart("after"));
    shop.sh(&format!(
        "helm template shop chart > render.yaml; helm get manifest shop > manifest.yaml
         {GET} > live.yaml; {GET} --show-managed-fields > fields.yaml"
    ))
    .ok();
    let upgrade = shop.sh(&format!("helm upgrade shop chart {CAULK} {EXISTING}"));
    let new_pods: BTreeSet<_> = shop.settle().iter().map(|pod| pod["metadata"]["uid"].to_string()).collect();

    let mut restarted = BTreeSet::new();
    for pod in old_pods.iter().filter(|pod| !new_pods.contains(&pod["metadata"]["uid"].to_string())) {
        restarted.insert(pod["metadata"]["labels"]["app"].as_str().unwrap().to_owned());
    }
    let invalid = regex_lite::Regex::new(r#""([a-z-]+)\\?" is invalid"#).unwrap();
    let refused: BTreeSet<_> = invalid.captures_iter(&upgrade.stderr).map(|found| found[1].to_owned()).collect();

    for files in ["live.yaml", "fields.yaml", "manifest.yaml", "live.yaml --existing manifest.yaml"] {
        shop.sh(&format!("caulk diff -c policy.yaml render.yaml --report report.json --existing {files}")).ok();
        let report = yaml(&read(shop.home.path("report.json")));
        let mut expected = restarted.clone();
        if files == "live.yaml" {
            let untold = cases.iter().filter(|case| case["needsRecord"] == true);
            expected.extend(untold.map(|case| case["name"].as_str().unwrap().to_owned()));
        }
        assert_eq!(subjects(&report, "pods-restart"), expected, "with {files}: {}", upgrade.stderr);
        assert_eq!(subjects(&report, "immutable-change"), refused, "with {files}: {}", upgrade.stderr);
    }
    assert_eq!((cases.len(), restarted.len(), refused.len()), (47, 13, 11), "{restarted:?} {refused:?}");
}

#[test]
fn a_change_to_recreate_previews_as_refused_where_helm_is_refused() {
    let cluster = Cluster::for_validation();
    for era in [Era::Old, Era::Current] {
        let shop = Shop::new(&cluster, era, None, "rules: [strategy: {type: Recreate}]");
        shop.set_chart(&[deployment("web", ONE_CONTAINER)]);
        shop.sh(&format!(
            "helm install shop chart; {GET} --show-managed-fields > live.yaml
             helm template shop chart | caulk diff -c policy.yaml --existing live.yaml --report report.json"
        ))
        .ok();
        let predicted = subjects(&yaml(&read(shop.home.path("report.json"))), "immutable-change");
        let upgrade = shop.sh(&format!("helm upgrade shop chart {CAULK}"));
        assert_eq!([upgrade.status != 0, !predicted.is_empty()], [era == Era::Current; 2], "{}", upgrade.stderr);
    }
}

#[test]
fn what_diff_predicts_is_what_helm3_does() {
    preview_is_what_happens(Era::Old);
}

#[test]
fn what_diff_predicts_is_what_helm4_does() {
    preview_is_what_happens(Era::Current);
}

#[test]
fn the_gate_for_helm3_fails_for_the_hook_that_the_cluster_refuses() {
    let cluster = Cluster::new();
    let mut hook = smallest("Pod", "migrate");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    hook["spec"]["restartPolicy"] = "Never".into();
    let mut outcomes = BTreeMap::new();
    for (era, host) in [(Era::Old, "--host helm3"), (Era::Current, "")] {
        let shop =
            Shop::new(&cluster, era, Some("enforce"), "rules: [podSecurity: {assumeNonRoot: true, enforce: true}]");
        shop.set_chart(&[hook.clone(), deployment("web", ONE_CONTAINER)]);
        let gate = shop.sh(&format!("helm template shop chart | caulk diff -c policy.yaml {host}"));
        // Nothing runs the hook, so Helm gives up on one that was admitted.
        let install = shop.sh(&format!("helm install shop chart --timeout 1s {CAULK}"));
        let is_admitted = shop.list("v1", "Pod").iter().any(|pod| name(pod) == "migrate");
        assert_eq!(install.stderr.contains("violates PodSecurity"), !is_admitted, "{}", install.stderr);
        outcomes.insert(shop.namespace, (gate.status, is_admitted));
    }
    assert_eq!(outcomes, [("helm3", (1, false)), ("helm4", (0, true))].into());
}

#[test]
fn diff_for_helm3_changes_the_objects_that_helm3_lets_caulk_change() {
    let home = Home::with_post_renderer(Era::Old);
    let mut hook = smallest("Job", "web");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "post-upgrade"});
    std::fs::write(home.path("examples/quickstart/chart/templates/hook.yaml"), stream(&[hook])).unwrap();
    let script = "helm template examples/quickstart/chart | caulk diff --host helm3 --report predicted.json
                  helm template examples/quickstart/chart --post-renderer caulk --post-renderer-args --report=real.json";
    run(&mut home.shell(script), "").ok();
    let [predicted, real] = ["predicted.json", "real.json"].map(|file| yaml(&read(home.path(file)))["changes"].clone());
    assert_eq!(predicted, real);
    assert!(!real.as_array().unwrap().is_empty());
}

//! Public charts and upstream's Pod Security fixtures, from the folder `CAULK_CORPUS`. `docs/testing.md` describes it.

mod gates;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{
    caulk, entries, eventually, folder, loses_nothing, policy, project, read, run, stream, with_policy, yaml,
};
use crate::export::{self, Exports};
use crate::tools::{read_by_kubectl, tool};

pub fn corpus(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CAULK_CORPUS").expect("set CAULK_CORPUS, or pass `--skip corpus::`")).join(name)
}

pub fn charts() -> Vec<(String, String)> {
    let charts: Vec<_> = entries(corpus("charts"))
        .iter()
        .map(|path| (path.file_stem().unwrap().to_string_lossy().into(), read(path)))
        .collect();
    assert_eq!(charts.len(), 223);
    charts
}

fn is_workload(object: &Value) -> bool {
    let kinds =
        ["Pod", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"];
    kinds.iter().any(|kind| object["kind"] == *kind)
        && ["v1", "apps/v1", "batch/v1"].iter().any(|version| object["apiVersion"] == *version)
}

/// Mends a chart, and checks that a second run changes nothing.
#[track_caller]
pub fn mend(name: &str, policy: &str, chart: &str) -> String {
    let filter = |input: &str| {
        let ran = with_policy(policy, &["-n", "demo"], input);
        assert_eq!(ran.status, 0, "{name}: {}", ran.stderr);
        ran.stdout
    };
    let output = filter(chart);
    assert!(filter(&output) == output, "{name} changes on a second run");
    output
}

/// How many workloads the API server accepts, and how many of those are restricted.
pub fn admitted(cluster: &Cluster, objects: &[Value]) -> [usize; 2] {
    let replies: Vec<_> =
        objects.iter().filter(|object| is_workload(object)).map(|object| cluster.dry_run("demo", object)).collect();
    [
        replies.iter().filter(|reply| reply.is_created()).count(),
        replies.iter().filter(|reply| reply.is_restricted()).count(),
    ]
}

#[test]
fn filling_loses_nothing_keeps_all_valid_and_reaches_restricted_where_it_can() {
    let cluster = Cluster::for_validation();
    cluster.namespace("demo", Some("warn"));
    let (built_in, restricted) =
        (run(&mut caulk(&["init"]), "").ok(), policy("rules: [podSecurity: {assumeNonRoot: true}]"));
    let mut all: [Vec<Value>; 3] = Default::default();
    for (name, chart) in charts() {
        assert!(mend(&name, &policy("{}"), &chart) == chart, "{name}");
        let before = read_by_kubectl(&chart);
        for (policy, all) in [&built_in, &restricted].into_iter().zip(&mut all[1..]) {
            let after = read_by_kubectl(&mend(&name, policy, &chart));
            assert!(loses_nothing(&before, &after), "{name}");
            all.extend(after);
        }
        all[0].extend(before);
    }
    let [as_rendered, by_built_in, by_restricted] = all.map(|objects| admitted(&cluster, &objects));
    assert_eq!((as_rendered, by_built_in[0], by_restricted), ([297, 100], 297, [297, 263]));
}

#[test]
fn every_pod_security_fixture_gets_its_verdict() {
    let mut standards: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for line in read(corpus("pod-security-fixtures.jsonl")).lines() {
        let fixture: Value = serde_json::from_str(line).unwrap();
        standards
            .entry(format!("{{level: {}, version: {}}}", fixture["level"], fixture["version"]))
            .or_default()
            .push(fixture);
    }
    assert_eq!(standards.values().map(Vec::len).sum::<usize>(), 4537);
    for (standard, mut fixtures) in standards {
        fixtures
            .iter_mut()
            .enumerate()
            .for_each(|(at, fixture)| fixture["pod"]["metadata"]["name"] = at.to_string().into());
        let pods: Vec<_> = fixtures.iter().map(|fixture| fixture["pod"].clone()).collect();
        let report = yaml(
            &with_policy(
                &policy(&format!("rules: [podSecurity: {standard}]")),
                &["check", "--format=json"],
                stream(&pods),
            )
            .stdout,
        );
        for (fixture, pod) in fixtures.iter().zip(&pods) {
            let is_violation = |finding: &Value| {
                finding["id"] == "pod-security-violation" && finding["resource"]["name"] == pod["metadata"]["name"]
            };
            let fails = report["findings"].as_array().unwrap().iter().any(is_violation);
            assert_eq!(fails, fixture["verdict"] == "fail", "{} at {standard}", fixture["name"]);
        }
    }
}

#[test]
fn every_key_at_once_leaves_no_workload_invalid() {
    let cluster = Cluster::for_validation();
    cluster.namespace("demo", None);
    let mut all = Vec::new();
    for (name, chart) in charts() {
        let mut policy = read(project("testdata/every-key.yaml"));
        for workload in read_by_kubectl(&chart).iter().filter(|object| is_workload(object)) {
            let first = &workload["spec"]["template"]["spec"]["containers"][0];
            if first["args"].as_array().is_some_and(|args| !args.is_empty()) {
                let target = json!({"kind": workload["kind"], "name": workload["metadata"]["name"]});
                policy += &format!(
                    "    - {}\n",
                    json!({"target": target, "containers": [first["name"]], "extraArgs": ["--extra", "1"]})
                );
            }
        }
        let objects = read_by_kubectl(&mend(&name, &policy, &chart));
        all.extend(objects);
    }
    assert_eq!(admitted(&cluster, &all)[0], 297);
}

#[test]
fn init_gives_a_working_policy_for_every_chart() {
    for (name, chart) in charts() {
        let policy = run(&mut caulk(&["init", "-"]), &chart).ok().replace("# enforce", "enforce");
        mend(&name, &policy, &chart);
        let without_hooks: Vec<_> =
            chart.split("\n---\n").filter(|document| !document.contains("helm.sh/hook")).collect();
        mend(&name, &policy, &without_hooks.join("\n---\n"));
    }
}

/// kustomize drops a field that is written as a bare `key:`, and caulk keeps it.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            map.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, without_nulls(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}

#[test]
fn patches_give_what_kustomize_gives() {
    let patches = read(project("testdata/kustomize-patches.yaml"));
    let (mut compared, mut changed, mut disagreements) = (0, 0, Vec::new());
    for (name, chart) in charts() {
        let build = |input: &str, patches: &str| {
            let folder = folder(&[
                ("kustomization.yaml", &format!("resources: [input.yaml]\n{patches}")),
                ("input.yaml", input),
            ]);
            run(tool("kustomize").arg("build").arg(folder.path()), "")
        };
        // Both start from kustomize's reading of the chart, which it refuses for a repeated key.
        let Some(input) = Some(build(&chart, "")).filter(|ran| ran.status == 0).map(|ran| ran.stdout) else { continue };
        let before = read_by_kubectl(&input);
        // Patches for one container need its name.
        let own: String = before
            .iter()
            .filter(|object| is_workload(object) && object["kind"] != "Pod")
            .filter_map(own_patch)
            .chain(before.iter().filter_map(port_patch))
            .collect();
        let patches = format!("{patches}{own}");
        let theirs = read_by_kubectl(&build(&input, &patches).ok());
        let ours = read_by_kubectl(&with_policy(&policy(&format!("optional: true\n{patches}")), &[], &input).ok());
        assert_eq!(ours.len(), theirs.len(), "{name}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            compared += 1;
            changed += usize::from(!before.contains(ours));
            let difference = json_patch::diff(&without_nulls(ours), &without_nulls(theirs));
            if !difference.is_empty() && !is_a_documented_difference(ours) {
                disagreements.push(format!("{name} {} {}: {difference}", ours["kind"], ours["metadata"]["name"]));
            }
        }
    }
    println!("{changed} of {compared} objects were patched");
    assert_eq!(disagreements, [""; 0]);
    assert!(compared > 1200 && changed > 1200, "{changed} of {compared}");
}

/// One more port, for a Service whose ports have the names that several need.
fn port_patch(object: &Value) -> Option<String> {
    let ports = object["spec"]["ports"].as_array().filter(|_| object["kind"] == "Service")?;
    let patch = "{kind: Any, metadata: {name: any}, spec: {ports: [{name: added, port: 9999, protocol: TCP}]}}";
    let entry = json!({"target": {"kind": "Service", "name": object["metadata"]["name"]}, "patch": patch});
    ports.iter().all(|port| port["name"].is_string()).then(|| format!("  - {entry}\n"))
}

/// A patch without a target, for the last container of a workload and that container's last variable.
fn own_patch(workload: &Value) -> Option<String> {
    let container = workload["spec"]["template"]["spec"]["containers"].as_array()?.last()?;
    let last = container["env"]
        .as_array()
        .and_then(|env| env.last())
        .map(|variable| json!({"name": variable["name"], "$patch": "delete"}));
    let env: Value = last.into_iter().chain([json!({"name": "ADDED", "value": "1"})]).collect();
    let mut patch = json!({
        "apiVersion": workload["apiVersion"],
        "kind": workload["kind"],
        "metadata": {"name": workload["metadata"]["name"], "namespace": workload["metadata"]["namespace"]},
        "spec": {"template": {"spec": {"containers": [{
            "name": container["name"], "env": env, "args": ["replaced"], "ports": [{"containerPort": 9999, "protocol": "TCP"}],
        }]}}},
    });
    patch = without_nulls(&patch);
    if container["volumeMounts"][0].is_object() {
        patch["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
            json!([{"$patch": "replace"}, container["volumeMounts"][0]]);
    }
    patch["spec"]["template"]["spec"]["containers"][0]["livenessProbe"] = Value::Null;
    Some(format!("  - {}\n", json!({"patch": serde_yaml::to_string(&patch).unwrap()})))
}

/// kustomize collapses the items of a keyed list that share a key, or would but for a missing protocol.
fn is_a_documented_difference(object: &Value) -> bool {
    let repeats = |list: &Value, key: &str| {
        let items = list.as_array().map_or(&[][..], Vec::as_slice);
        let collide = |a: &Value, b: &Value| {
            a[key] == b[key] && (a["protocol"] == b["protocol"] || a["protocol"].is_null() || b["protocol"].is_null())
        };
        items.iter().enumerate().any(|(at, item)| items[..at].iter().any(|earlier| collide(earlier, item)))
    };
    let mut containers = ["containers", "initContainers"]
        .iter()
        .filter_map(|list| object["spec"]["template"]["spec"][list].as_array())
        .flatten();
    containers.any(|container| repeats(&container["env"], "name") || repeats(&container["ports"], "containerPort"))
}

#[test]
fn every_generated_budget_allows_an_eviction_and_shares_no_pod() {
    let cluster = Cluster::new();
    let policy = policy(
        "rules:\n- podDisruptionBudget: true\n- {target: {kind: Deployment|StatefulSet}, optional: true, replicas: 2}",
    );
    for (at, (name, chart)) in charts().iter().enumerate() {
        let namespace = format!("chart-{at}");
        cluster.namespace(&namespace, None);
        for mut object in read_by_kubectl(&mend(name, &policy, chart)) {
            if object["kind"] == "Deployment" || object["kind"] == "StatefulSet" {
                // Old API versions are no longer served, and took the template's labels for a missing selector.
                object["apiVersion"] = "apps/v1".into();
                if object["spec"]["selector"].is_null() {
                    object["spec"]["selector"] =
                        json!({"matchLabels": object["spec"]["template"]["metadata"]["labels"]});
                }
            }
            if is_workload(&object) && object["kind"] != "CronJob" {
                // Only labels and counts matter here, and a real spec needs the rest of its chart.
                let holder = if object["kind"] == "Pod" { &mut object } else { &mut object["spec"]["template"] };
                holder["spec"] = json!({"restartPolicy": holder["spec"]["restartPolicy"], "containers": [{"name": "a", "image": "a"}]});
                object["spec"].as_object_mut().unwrap().remove("volumeClaimTemplates");
            } else if object["kind"] == "PodDisruptionBudget" {
                object["apiVersion"] = "policy/v1".into();
            } else {
                continue;
            }
            let reply = cluster.create(&namespace, &object);
            assert!(reply.is_created(), "{name}: {}", reply.message());
        }
    }
    let is_generated = |budget: &Value| budget["metadata"]["annotations"]["caulk.dev/generated-for"].is_string();
    let generated = eventually("every budget to allow an eviction", || {
        cluster.start_pods("");
        let generated: Vec<_> =
            cluster.list("", "policy/v1", "PodDisruptionBudget").into_iter().filter(is_generated).collect();
        generated.iter().all(|budget| budget["status"]["disruptionsAllowed"] == 1).then_some(generated)
    });
    println!("{} budgets were generated", generated.len());
    assert!(generated.len() > 100);
    for budget in &generated {
        let pods = crate::budgets::selected_pods(&cluster, budget);
        assert_eq!(pods.len(), 2, "{budget}");
        // A pod under two budgets would get a 500.
        assert!(pods.iter().all(|pod| cluster.evict(pod, "?dryRun=All") == 201), "{budget}");
    }
}

#[test]
fn approver_policy_survives_a_drain() {
    crate::budgets::survives_a_drain(&read(corpus("charts/cert-manager-approver-policy.yaml")));
}

#[test]
fn postgres_and_minio_get_pods_only_after_caulk() {
    crate::pod_security::gets_pods_only_after_caulk(
        &["postgres", "minio"].map(|name| read(corpus(&format!("cf-for-k8s-{name}.yaml")))),
    );
}

#[test]
fn an_unchanged_release_previews_as_no_restart_and_no_refusal() {
    let cluster = Cluster::for_validation();
    cluster.namespace("demo", None);
    let has_immutable_fields = |object: &Value| {
        is_workload(object) || ["Service", "PersistentVolumeClaim", "Secret"].iter().any(|kind| object["kind"] == *kind)
    };
    let all: Vec<_> = charts().into_iter().map(|(_, chart)| chart).collect();
    let (mut rendered, mut live) = (Vec::new(), Vec::new());
    for mut object in read_by_kubectl(&all.join("\n---\n")).into_iter().filter(has_immutable_fields) {
        // Charts share names, and a hook would not be compared.
        object["metadata"]["name"] = format!("object-{}", rendered.len()).into();
        object["metadata"]["namespace"] = "demo".into();
        if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
            annotations.retain(|key, _| !key.ends_with("/hook"));
        }
        let reply = cluster.dry_run("demo", &object);
        if reply.is_created() {
            rendered.push(object);
            live.push(reply.body);
        }
    }
    let mut without_fields = live.clone();
    without_fields.iter_mut().for_each(|object| object["metadata"]["managedFields"] = Value::Null);

    let list = |items: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    for items in [live, without_fields] {
        let files = folder(&[("live.json", &list(&items)), ("policy.yaml", &policy("{}"))]);
        let mut diff = caulk(&["diff", "--verbose", "--config=policy.yaml", "--existing=live.json"]);
        let ran = run(diff.current_dir(&files), list(&rendered));
        assert!(!ran.stderr.contains("immutable-change"), "{}", ran.stderr);
        let table = ran.ok();
        // A changed template that restarts nothing would have its reason on such a line too.
        assert_eq!(Vec::from_iter(table.lines().filter(|line| line.starts_with("  the upgrade"))), [""; 0]);
        assert_eq!(table.lines().filter(|line| line.ends_with("  no restart")).count(), 297);
    }
}

#[test]
fn kustomize_makes_of_each_export_what_the_filter_makes_of_its_chart() {
    let more =
        "    - {metadata: {labels: {team: a}, annotations: {owner: b}}, tolerations: [{key: c, operator: Exists}]}
    - {target: {kind: ServiceMonitor|PodSecurityPolicy}, remove: true}
    - {target: {kind: DaemonSet}, remove: {env: [POD_NAME], args: [--v=*]}, strategy: {type: RollingUpdate}}
  mark: true
  registries: {mirrors: {'*': mirror.example}}";
    let policy = read(project("testdata/every-key.yaml")) + more;
    let results: Vec<_> = (charts().into_par_iter())
        .filter(|(_, chart)| export::is_readable(chart))
        .map(|(name, chart)| {
            let expected = export::filtered(&policy, &chart).unwrap_or_else(|| panic!("the filter refuses {name}"));
            let fault = Exports::of(&policy, &chart, export::HELM_RELEASE).map_or_else(Some, |exports| {
                export::fault(exports.by_kustomize(&chart), &expected)
                    .or_else(|| export::fault(exports.by_flux(&chart), &expected))
            });
            fault.map(|fault| format!("{name}: {fault}\n"))
        })
        .collect();
    assert_eq!((String::from_iter(results.iter().flatten().map(String::as_str)), results.len()), (String::new(), 219));
}

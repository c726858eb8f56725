//! The README's commands and every folder of `examples/`, as they are written.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{caulk, entries, find, keeps, objects, project, read, run, yaml};
use crate::tools::{Era, Home};

pub fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn every_example_runs_as_its_readme_says() {
    for example in entries(project("examples")) {
        let (home, name) = (Home::new(Era::Current), example.file_name().unwrap().to_str().unwrap());
        let script = blocks(&read(example.join("README.md")), "sh").concat();
        let output = run(home.shell(&script).current_dir(home.path("examples").join(name)), "").ok();
        let sign = match name {
            "admission" => "no gaps to fill in 1 workload",
            "aks" => "readinessProbe:",
            "openshift" => "runAsNonRoot: true",
            "scanner" => "automountServiceAccountToken: false",
            "quotas" => "failed with status 1",
            "pod-security" => "kind: PodSecurityPolicy",
            "tainted-nodes" => "- operator: Exists",
            _ => "kind: PodDisruptionBudget",
        };
        assert!(output.contains(sign), "{name}: {output}");
    }
    let output = run(&mut Home::new(Era::Old).shell("cd examples/helmfile; helmfile template"), "").ok();
    assert!(output.contains("kind: PodDisruptionBudget"));
}

#[test]
fn the_readmes_commands_work_and_show_what_it_says() {
    let (readme, home) = (read(project("README.md")), Home::new(Era::Current));
    // Installing has a test of its own, and the tests can't run themselves.
    let commands = blocks(&readme, "sh").concat();
    let script: Vec<_> =
        commands.lines().filter(|line| !line.starts_with("cargo ") && !line.starts_with("scripts/")).collect();
    let ran = run(&mut home.shell(&script.join("\n")), "");
    assert!(!ran.stderr.contains("warning["), "{}", ran.stderr);
    let output = ran.ok();
    let shown = blocks(&readme, "diff").concat();
    assert!(shown.lines().count() > 10);
    for line in shown.lines() {
        assert!(output.lines().any(|real| real == &line[1..]), "the output lacks `{line}`");
    }
    let rendered = run(&mut Home::new(Era::Old).shell("helm template shop examples/quickstart/chart"), "").ok();
    assert_eq!(rendered, read(project("examples/quickstart/rendered.yaml")));
}

fn mended(example: &str, configs: &[&str], input: &str) -> Vec<Value> {
    let folder = project("examples").join(example);
    let mut command = caulk(&configs.iter().flat_map(|config| ["--config", config]).collect::<Vec<_>>());
    objects(&run(command.current_dir(&folder), read(folder.join(input))).ok())
}

#[test]
fn the_tunnel_gets_all_that_its_policy_says_and_is_restricted() {
    let output = mended("tunnel", &["policy.yaml"], "cloudflared.yaml");
    let cluster = Cluster::for_validation();
    cluster.namespace("edge", Some("warn"));
    assert!(cluster.create("edge", find(&output, "PodDisruptionBudget")).is_created());
    let stored = cluster.create("edge", find(&output, "Deployment"));
    assert!(stored.is_restricted(), "{} {}", stored.message(), stored.warnings);
    let expected = yaml(
        "replicas: 2
template:
  metadata: {labels: {app: tunnel, team: edge}, annotations: {prometheus.io/port: '44483'}}
  spec:
    securityContext: {runAsUser: 65532, runAsNonRoot: true, sysctls: [{name: net.ipv4.ping_group_range}]}
    volumes: [{name: token}]
    containers:
    - args: [tunnel, --no-autoupdate, --metrics, '0.0.0.0:44483', run, --token-file, /etc/tunnel/token]
      resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {cpu: 500m, memory: 128Mi}}
      livenessProbe: &ready {httpGet: {path: /ready, port: 44483}}
      readinessProbe: *ready
      startupProbe: *ready
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: token}]
    - {name: logs, securityContext: {readOnlyRootFilesystem: true}}",
    );
    assert!(keeps(&stored.body["spec"], &expected), "{:#}", stored.body);
}

#[test]
fn the_agent_keeps_its_toleration_and_gets_its_clusters() {
    let own =
        json!({"key": "node.cloudprovider.kubernetes.io/uninitialized", "operator": "Exists", "effect": "NoSchedule"});
    let gpu = json!({"key": "gpu", "operator": "Equal", "value": "true", "effect": "NoSchedule"});
    for (config, added) in [("gpu-cluster.yaml", gpu), ("edge-cluster.yaml", json!({"operator": "Exists"}))] {
        let output = mended("tainted-nodes", &["policy.yaml", config], "agent.yaml");
        assert_eq!(output[0]["spec"]["template"]["spec"]["tolerations"], json!([own, added]));
    }
}

//! Seeded workloads and policies, put together from parts that tend to clash.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{deployment, yaml};

const POD_PARTS: [&str; 12] = [
    "hostNetwork: true",
    "hostPID: true",
    "os: {name: windows}",
    "nodeSelector: {kubernetes.io/os: windows}",
    "securityContext: {runAsUser: 1000, fsGroup: 1000}",
    "securityContext: {runAsUser: 0}",
    "securityContext: null",
    "{hostNetwork: true, securityContext: {sysctls: []}}",
    "volumes: [{name: main-tmp, hostPath: {path: /tmp}}]",
    "tolerations: [{operator: Exists, effect: NoExecute}]",
    "resources: {limits: {memory: 32Mi}}",
    "initContainers: [{name: prepare, image: prepare}, {name: side, image: side, restartPolicy: Always, ports: [{containerPort: 1}]}]",
];

const CONTAINER_PARTS: [&str; 11] = [
    "securityContext: {privileged: true}",
    "securityContext: {capabilities: {add: [CAP_SYS_ADMIN], drop: [NET_RAW]}}",
    "securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: false}",
    "securityContext: {}",
    "ports: [{name: http, containerPort: 80}, {containerPort: 53, protocol: UDP}]",
    "livenessProbe: {exec: {command: [up]}, terminationGracePeriodSeconds: 3}",
    "resources: {requests: {cpu: '2'}}",
    "resources: {limits: {cpu: 1m, memory: 1Mi}}",
    "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
    "args: [run]",
    "args: []",
];

const FILLING_RULES: [&str; 13] = [
    "podSecurity: true",
    "podSecurity: {runAsUser: 65532, readOnlyRootFilesystem: true, writablePaths: [/tmp, /run/app]}",
    "podSecurity: {assumeNonRoot: false}",
    "{containers: [main], podSecurity: false}",
    "probes: {readiness: auto, liveness: auto, startup: auto}",
    "probes: {liveness: {httpGet: {path: /, port: http}}}",
    "resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {cpu: 1, memory: 48Mi}}",
    "tolerations: [{key: a, operator: Exists, effect: NoExecute}, {key: b, value: c}]",
    "topologySpreadConstraints: [{topologyKey: zone}]",
    "podDisruptionBudget: {minAvailable: 50%}",
    "podDefaults: {spec: {securityContext: {runAsNonRoot: true, sysctls: [{name: net.ipv4.tcp_syncookies, value: '1'}]}}}",
    "podDefaults: {spec: {containers: [{name: '*', env: [{name: A, value: a}], securityContext: {allowPrivilegeEscalation: false}}]}}",
    "podDefaults: {metadata: {labels: {app: other, team: a}}, spec: {initContainers: [{name: '*', readinessProbe: {tcpSocket: {port: 1}}}]}}",
];

const OVERRIDING_RULES: [&str; 5] = [
    "{target: {kind: Deployment}, optional: true, replicas: 3}",
    "podTemplate: {spec: {containers: [{name: '*', command: [run], env: [{name: A, value: b}]}, {name: extra, image: extra}]}}",
    "podTemplate: {spec: {tolerations: null, nodeSelector: {disk: ssd}}}",
    "{podTemplate: {spec: {containers: [{name: main, args: [serve]}]}}, containers: [main], extraArgs: [--fast]}",
    "podSecurity: {removeFixedIds: true}",
];

fn merged(base: &str, parts: &[&str]) -> Value {
    let mut map = yaml(base);
    map.as_object_mut().unwrap().extend(parts.iter().flat_map(|part| yaml(part).as_object().unwrap().clone()));
    map
}

fn workload() -> impl Strategy<Value = Value> {
    let kinds = select(vec!["Deployment", "StatefulSet", "DaemonSet", "Job"]);
    (kinds, subsequence(POD_PARTS.to_vec(), 0..4), subsequence(CONTAINER_PARTS.to_vec(), 0..4)).prop_map(
        |(kind, pod, container)| {
            let mut workload = deployment("web", "{}");
            let mut spec = merged("{}", &pod);
            spec["containers"] = json!([merged("{name: main, image: main}", &container)]);
            if kind == "Job" {
                spec["restartPolicy"] = "Never".into();
                workload["apiVersion"] = "batch/v1".into();
                workload["spec"] = json!({"template": {"metadata": {"labels": {"app": "web"}}}});
            }
            workload["kind"] = kind.into();
            workload["spec"]["template"]["spec"] = spec;
            workload
        },
    )
}

pub struct Case {
    pub workload: Value,
    pub policy: String,
    pub only_fills: bool,
}

/// The same `count` cases on every run.
pub fn cases(count: usize) -> Vec<Case> {
    let rules =
        (subsequence(FILLING_RULES.to_vec(), 1..6).prop_shuffle(), subsequence(OVERRIDING_RULES.to_vec(), 0..2));
    let strategy = (workload(), rules).prop_map(|(workload, (fills, overrides))| {
        let items: String = fills.iter().chain(&overrides).map(|rule| format!("- {rule}\n")).collect();
        (workload, super::policy(&format!("rules:\n{items}")), overrides.is_empty())
    });
    let mut runner = TestRunner::deterministic();
    let case = |(workload, policy, only_fills)| Case { workload, policy, only_fills };
    (0..count).map(|_| case(strategy.new_tree(&mut runner).unwrap().current())).collect()
}

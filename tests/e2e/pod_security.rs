//! Pods that admission refuses as the chart has them, and admits after caulk.

use serde_json::Value;

use crate::cluster::Cluster;
use crate::common::{eventually, keeps, policy, project, read, with_policy, yaml};
use crate::tools::{Era, read_by_kubectl};

fn with_pod_security_policy() -> Cluster {
    Cluster::start(Era::Old, "--enable-admission-plugins=PodSecurityPolicy", true)
}

/// Puts every object in `namespace`, whichever it names.
fn install(cluster: &Cluster, namespace: &str, manifests: &str) {
    for object in read_by_kubectl(manifests).iter().filter(|object| object["kind"] != "Namespace") {
        let reply = match object["kind"].as_str().unwrap() {
            "PodSecurityPolicy" => cluster.call("POST", "/apis/policy/v1beta1/podsecuritypolicies", object),
            "ServiceAccount" | "Role" | "RoleBinding" | "Deployment" | "StatefulSet" | "Job" => {
                cluster.create(namespace, object)
            }
            _ => continue,
        };
        assert!(reply.is_created(), "{}", reply.message());
    }
}

/// Each of `charts` has one workload.
pub fn gets_pods_only_after_caulk(charts: &[String]) {
    let eras = [
        (with_pod_security_policy as fn() -> Cluster, "1.24", None, "PodSecurityPolicy"),
        (Cluster::new, "1.34", Some("enforce"), "violates PodSecurity"),
    ];
    for (start, version, mode, refusal) in eras {
        let cluster = start();
        for (at, chart) in charts.iter().enumerate() {
            let (before, after) = (format!("before-{at}"), format!("after-{at}"));
            cluster.namespace(&before, mode);
            install(&cluster, &before, chart);
            eventually(refusal, || {
                cluster
                    .list(&before, "v1", "Event")
                    .into_iter()
                    .find(|event| event["message"].to_string().contains(refusal))
            });
            assert_eq!(cluster.pods(&before), [] as [Value; 0]);

            cluster.namespace(&after, mode);
            let mended = with_policy(
                &read(project("examples/pod-security/policy.yaml")),
                &["-n", &after, "--kube-version", version],
                chart,
            )
            .ok();
            install(&cluster, &after, &mended);
            eventually("a pod", || cluster.pods(&after).pop());
        }
    }
}

#[test]
fn the_example_gets_pods_on_both_clusters_only_after_caulk() {
    gets_pods_only_after_caulk(&[read(project("examples/pod-security/database.yaml"))]);
}

#[test]
fn a_generated_pod_security_policy_admits_its_pod_and_does_not_change_it() {
    let shapes = [
        "containers: [{name: a, image: a}]",
        "{hostNetwork: true, hostPID: true, containers: [{name: a, image: a, ports: [{containerPort: 80}], securityContext: {privileged: true}}]}",
        "{volumes: [{name: v, hostPath: {path: /v}}, {name: c, csi: {driver: d}}], containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v}]}]}",
        "containers: [{name: a, image: a, securityContext: {runAsUser: 0, capabilities: {add: [NET_ADMIN], drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}, {name: b, image: b}]",
        "{securityContext: {runAsNonRoot: true, supplementalGroups: [4], sysctls: [{name: net.core.somaxconn, value: '9'}]}, containers: [{name: a, image: a}]}",
        "{securityContext: {runAsUser: 5, runAsGroup: 6, fsGroup: 7}, containers: [{name: a, image: a, securityContext: {runAsUser: 8, readOnlyRootFilesystem: true}}, {name: b, image: b}]}",
    ];
    let cluster = with_pod_security_policy();
    for (at, shape) in shapes.iter().enumerate() {
        let namespace = format!("shape-{at}");
        let input = crate::common::stream(&[crate::common::deployment("web", shape)]);
        let args = ["-n", &namespace, "--kube-version", "1.24"];
        let mended = with_policy(&policy("rules: [podSecurityPolicy: true]"), &args, &input).ok();
        cluster.namespace(&namespace, None);
        install(&cluster, &namespace, &mended);
        let (pod, own) = (eventually(shape, || cluster.pods(&namespace).pop()), yaml(shape));
        let contexts = |spec: &Value| {
            let holders = spec["containers"].as_array().unwrap().iter().chain([spec]);
            Value::from_iter(
                holders.map(|holder| Some(holder["securityContext"].clone()).filter(|it| *it != serde_json::json!({}))),
            )
        };
        // A container may be given the ids that it inherits anyway.
        let mut allowed = contexts(&own);
        for context in allowed
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .filter(|context| own["securityContext"].is_object() || context.is_object())
        {
            for id in ["runAsUser", "runAsGroup"] {
                context[id] =
                    if context[id].is_null() { own["securityContext"][id].clone() } else { context[id].clone() };
            }
        }
        assert!(keeps(&allowed, &contexts(&pod["spec"])), "{shape}\n{}", contexts(&pod["spec"]));

        // Taken for the chart's own, that policy must be seen to admit the pod.
        let as_the_charts = mended.replace("caulk.dev/generated-for", "example.com/for");
        assert_eq!(with_policy(&policy("rules: [podSecurityPolicy: true]"), &args, &as_the_charts).ok(), as_the_charts);
    }
}

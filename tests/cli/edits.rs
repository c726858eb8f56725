//! The everyday edits go by name, and a checksum by data alone.

use serde_json::{Value, json};

use crate::common::{deployment, find, keeps, objects, policy, project, read, stream, with_policy, yaml};

/// `value` with each list of containers, ports, mounts, volumes and arguments passed through `change`.
fn with_lists(value: &Value, change: fn(&mut Vec<Value>)) -> Value {
    match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| {
                let mut child = with_lists(child, change);
                if let Some(items) = child
                    .as_array_mut()
                    .filter(|_| ["containers", "ports", "args", "volumes", "volumeMounts"].contains(&&**key))
                {
                    change(items);
                }
                (key, child)
            })
            .collect(),
        Value::Array(items) => items.iter().map(|item| with_lists(item, change)).collect(),
        scalar => scalar.clone(),
    }
}

#[test]
fn the_ten_edits_have_the_same_effect_on_a_chart_that_reorders_its_lists() {
    let (policy, chart) =
        (read(project("examples/everyday/policy.yaml")), read(project("examples/everyday/rendered.yaml")));
    assert!(!policy.contains("patches"));
    let mend = |chart: &str| json!(objects(&with_policy(&policy, &["--fail-on=warning"], chart).ok()));
    let reordered: String = (chart.split("---\n").skip(1))
        .map(|text| {
            format!(
                "---\n{}\n{}",
                text.lines().next().unwrap(),
                serde_yaml::to_string(&with_lists(&yaml(text), |items| items.reverse())).unwrap()
            )
        })
        .collect();
    assert_ne!(objects(&reordered), objects(&chart));
    let sorted = |value: &Value| with_lists(value, |items| items.sort_by_key(Value::to_string));
    let output = mend(&chart);
    assert_eq!(sorted(&mend(&reordered)), sorted(&output));

    let output = output.as_array().unwrap();
    let kinds: Vec<_> = output.iter().map(|object| &object["kind"]).collect();
    assert_eq!(kinds, ["ConfigMap", "Service", "Deployment", "PodDisruptionBudget", "DaemonSet"]);
    assert!(output.iter().all(|object| object["metadata"]["labels"]["team"] == "observability"));
    assert_eq!(find(output, "Service")["metadata"]["annotations"], json!({"example.com/load-balancer": "internal"}));
    let spec = &find(output, "Deployment")["spec"];
    assert!(keeps(
        spec,
        &yaml("{strategy: {rollingUpdate: {maxUnavailable: 0}}, template: {spec: {nodeSelector: {pool: platform}}}}")
    ));
    assert!(spec["template"]["metadata"]["annotations"]["caulk.dev/config-checksum"].is_string());
    let pod = &spec["template"]["spec"];
    assert_eq!(
        [&pod["containers"], &pod["volumes"], &pod["containers"][0]["volumeMounts"]]
            .map(|list| list.as_array().unwrap().len()),
        [1; 3]
    );
    assert_eq!(pod["containers"][0]["args"], json!(["--config=/etc/grafana/grafana.ini", "--log-level=warn"]));
    assert_eq!(pod["containers"][0]["env"], json!([{"name": "TZ", "value": "UTC"}]));
    assert_eq!(find(output, "DaemonSet")["spec"]["template"]["spec"]["nodeSelector"], Value::Null);
}

#[test]
fn the_checksum_follows_the_data_however_a_pod_uses_it_and_nothing_else() {
    let checksum = |pod: &str, secret: &str, patches: &str| {
        let secret = yaml(&format!("{{apiVersion: v1, kind: Secret, {secret}}}"));
        let policy = policy(&format!("patches: [{patches}]\nrules: [restartOnChange: true]"));
        let output = objects(&with_policy(&policy, &[], stream(&[secret, deployment("web", pod)])).ok());
        output[1]["spec"]["template"]["metadata"]["annotations"]["caulk.dev/config-checksum"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let plain = "metadata: {name: keys}, stringData: {a: b, c: d}";
    let pods = [
        "containers: [{name: a, image: a, envFrom: [secretRef: {name: keys}]}]",
        "{containers: [{name: a, image: a}], initContainers: [{name: b, image: b, env: [{name: A, valueFrom: {secretKeyRef: {name: keys, key: a}}}]}]}",
        "{containers: [{name: a, image: a}], volumes: [{name: v, projected: {sources: [secret: {name: keys, optional: true}]}}]}",
    ];
    for pod in pods {
        // sha256sum of the digest of each key and value, with its length in eight bytes before it. Stored pods depend on it.
        let expected = "017905587eaa92d4df5790ef8f54b175637995cc88970a2fba0dc8a868badd56";
        assert_eq!(checksum(pod, plain, ""), expected);
        assert_eq!(
            checksum(pod, "metadata: {name: keys, labels: {chart: v2}}, data: {c: ZA==, a: Yg==}", ""),
            expected
        );
        assert_ne!(checksum(pod, "metadata: {name: keys}, stringData: {a: bc, '': d}", ""), expected);
        assert_ne!(checksum(pod, plain, "{target: {kind: Secret}, patch: 'stringData: {a: z}'}"), expected);
    }
}

#[test]
fn a_program_beside_a_mount_is_not_taken_for_one_of_its_files() {
    // Anyone may read the files, but only root may run them.
    let gets_a_uid = |program: &str| {
        let spec = format!(
            "{{containers: [{{name: main, image: main, command: [{program}], volumeMounts: [{{name: v, mountPath: /app}}]}}], \
             volumes: [{{name: v, configMap: {{name: scripts, defaultMode: 0o744}}}}]}}"
        );
        let input = stream(&[deployment("web", &spec)]);
        with_policy(&policy("rules: [podSecurity: {runAsUser: 7}]"), &[], input).ok().contains("runAsUser")
    };
    assert!(!gets_a_uid("/app/run"));
    assert!(gets_a_uid("/app2/run"));
}

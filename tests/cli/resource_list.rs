//! caulk as a KRM function, by the function specification and what kpt adds to it.

use serde_json::{Value, json};

use crate::common::{ONE_CONTAINER, Ran, caulk, deployment, policy, run, stream, with_policy, yaml};

fn items() -> Value {
    let mut workload = deployment("web", ONE_CONTAINER);
    workload["metadata"]["annotations"] = yaml(
        "{internal.config.kubernetes.io/path: web.yaml, internal.config.kubernetes.io/index: '1', internal.config.kubernetes.io/kpt-resource-id: '7'}",
    );
    let mut local = deployment("local", ONE_CONTAINER);
    local["metadata"]["annotations"] = json!({"config.kubernetes.io/local-config": "true"});
    json!([yaml("{apiVersion: kpt.dev/v1, kind: Kptfile, metadata: {name: package}}"), local, workload])
}

fn list(config: &str) -> String {
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items()});
    format!("{}functionConfig: {config}\n", stream(&[list]))
}

fn with_data(data: &str) -> Ran {
    run(
        &mut caulk(&[]),
        list(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: function-input}}, data: {data}}}")),
    )
}

#[test]
fn local_config_is_left_alone_and_generated_items_copy_no_annotations() {
    let config = "{apiVersion: caulk.dev/v1, kind: Policy, spec: {rules: [{podSecurity: {assumeNonRoot: true}, podDisruptionBudget: true}], patches: [{target: {}, patch: 'metadata: {labels: {a: b}}'}]}}";
    let output = yaml(&run(&mut caulk(&[]), list(config)).ok());
    assert_eq!((&output["items"][0], &output["items"][1]), (&items()[0], &items()[1]));
    assert_eq!(output["items"][2]["metadata"]["annotations"], items()[2]["metadata"]["annotations"]);
    assert_eq!(
        output["items"][3]["metadata"],
        json!({"name": "web", "annotations": {"caulk.dev/generated-for": "Deployment/web"}})
    );

    let result = &output["results"][0];
    assert_eq!((&result["severity"], &result["tags"]["id"]), (&json!("warning"), &json!("image-user-unknown")));
    assert_eq!(result["resourceRef"], json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}));
    assert_eq!(result["field"]["path"], "spec.template.spec.containers[0].image");
    assert_eq!(result["file"], json!({"path": "web.yaml", "index": 1}));
}

#[test]
fn a_config_map_is_a_policy_even_with_unquoted_values() {
    let output = yaml(
        &with_data(
            "{podSecurity: restricted, runAsUser: 7, probes: auto, guess: true, minAvailable: 1, kubeVersion: 1.20}",
        )
        .ok(),
    );
    let pod = &output["items"][2]["spec"]["template"]["spec"];
    assert_eq!(pod["securityContext"]["runAsUser"], 7);
    assert_eq!(pod["containers"][0]["readinessProbe"]["tcpSocket"]["port"], 8080);
    assert_eq!(
        (&output["items"][3]["apiVersion"], &output["items"][3]["spec"]["minAvailable"]),
        (&json!("policy/v1beta1"), &json!(1))
    );
}

#[test]
fn a_config_map_that_names_only_the_cluster_gets_the_built_in_policy() {
    for data in ["{}", "{kubeVersion: '1.30', namespace: shop}"] {
        assert_eq!(yaml(&with_data(data).ok())["items"][3]["kind"], "PodDisruptionBudget");
    }
    assert_eq!(yaml(&with_data(&json!({"policy": policy("{}")}).to_string()).ok())["items"], items());
}

#[test]
fn a_function_config_refines_the_config_flag() {
    let input = list("{apiVersion: v1, kind: ConfigMap, data: {minAvailable: 50%}}");
    let output = yaml(
        &with_policy(&policy("rules: [podDisruptionBudget: {maxUnavailable: 1, labels: {a: b}}]"), &[], input).ok(),
    );
    let budget = &output["items"][3];
    assert_eq!((&budget["spec"]["minAvailable"], &budget["spec"]["maxUnavailable"]), (&json!("50%"), &Value::Null));
    assert_eq!(budget["metadata"]["labels"]["a"], "b");
}

#[test]
fn a_failed_run_returns_the_items_unchanged_with_its_results() {
    for (data, status, id) in [
        ("{probes: auto, guess: true, limitCPU: 1, labelSelector: ''}", 1, "quota-required"),
        ("{probs: auto}", 2, "invalid-policy"),
    ] {
        let ran = with_data(data);
        ran.fails(status, id);
        let output = yaml(&ran.stdout);
        assert_eq!(output["items"], items());
        let error = output["results"].as_array().unwrap().iter().find(|result| result["severity"] == "error").unwrap();
        assert_eq!(error["tags"]["id"], id);
    }
}

#[test]
fn a_list_without_items_gets_the_extra_objects() {
    let extra = policy("extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}]");
    let output = with_policy(&extra, &[], r#"{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}"#).ok();
    assert_eq!(serde_json::from_str::<Value>(&output).unwrap()["items"][0]["metadata"]["name"], "extra");
}

#[test]
fn check_answers_with_the_items_as_they_came_and_its_results() {
    let check =
        |data: &str| run(&mut caulk(&["check"]), list(&format!("{{apiVersion: v1, kind: ConfigMap, data: {data}}}")));
    for (data, status, id) in [("{probes: auto, guess: true}", 1, "gap"), ("{probs: auto}", 2, "invalid-policy")] {
        let ran = check(data);
        ran.fails(status, id);
        let output = yaml(&ran.stdout);
        assert_eq!((&output["items"], &output["results"][0]["tags"]["id"]), (&items(), &json!(id)));
    }
    assert_eq!(yaml(&check(&json!({"policy": policy("{}")}).to_string()).ok())["items"], items());
}

//! Manifests and policies as people really save them give the same result as clean ones.

use serde_json::{Value, json};

use crate::common::{FAILED, ONE_CONTAINER, caulk, deployment, objects, policy, run, stream, with_policy, yaml};

const RULES: &str = "rules:\n  - podSecurity: {runAsUser: 7}\n    probes: {readiness: auto, guess: true}\n    tolerations:\n      - operator: Exists\n    podDisruptionBudget: true";

type Form = (&'static str, fn(&str) -> String);

const FORMS: [Form; 10] = [
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("a byte order mark", |text| format!("\u{feff}{text}")),
    ("no final newline", |text| text.trim_end().into()),
    ("end markers", |text| format!("{text}...\n")),
    ("empty documents", |text| format!("---\n# nothing\n---\n{text}---\n")),
    ("comments", |text| text.replace('\n', " # naïve ☃\n  # 注\n")),
    ("JSON", |text| format!("{:#}\n", yaml(text))),
    ("compact JSON", |text| yaml(text).to_string()),
    ("unindented lists", |text| serde_yaml::to_string(&yaml(text)).unwrap()),
    ("four spaces", |text| {
        let widen = |line: &str| {
            format!(
                "{0}{0}{1}\n",
                &line[..line.len() - line.trim_start().len()],
                line.trim_start().replacen("- ", "-   ", 1)
            )
        };
        text.lines().map(widen).collect()
    }),
];

fn clean() -> String {
    serde_yaml::to_string(&deployment("web", ONE_CONTAINER)).unwrap()
}

fn meaning(output: &str) -> Vec<Value> {
    if output.starts_with('{') {
        serde_json::Deserializer::from_str(output).into_iter().map(Result::unwrap).collect()
    } else {
        objects(output.trim_start_matches('\u{feff}'))
    }
}

#[test]
fn every_form_of_a_manifest_and_a_policy_gives_the_same_objects() {
    let policy = policy(RULES);
    let expected = with_policy(&policy, &[], clean()).ok();
    assert_eq!(objects(&expected).len(), 2);
    for (name, form) in FORMS {
        let output = with_policy(&policy, &[], form(&clean())).ok();
        assert_eq!(meaning(&output), objects(&expected), "a manifest with {name}");
        assert_eq!(with_policy(&policy, &[], &output).ok(), output, "a second run with {name}");
        assert_eq!(with_policy(&form(&policy), &[], clean()).ok(), expected, "a policy with {name}");
    }
}

#[test]
fn line_ends_and_the_byte_order_mark_are_kept() {
    let output = with_policy(&policy(RULES), &[], format!("\u{feff}{}", clean().replace('\n', "\r\n"))).ok();
    assert_eq!(output, format!("\u{feff}{}", with_policy(&policy(RULES), &[], clean()).ok().replace('\n', "\r\n")));
}

#[test]
fn a_quoted_count_or_port_is_read_as_its_number() {
    let quoted =
        clean().replace("replicas: 2", "replicas: \"2\"").replace("containerPort: 8080", "containerPort: '8080'");
    let output = objects(&with_policy(&policy(RULES), &[], quoted).ok());
    assert_eq!(output[0]["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]["tcpSocket"]["port"], 8080);
    assert_eq!(output[1]["kind"], "PodDisruptionBudget");
}

#[test]
fn a_dump_of_a_cluster_gets_one_budget_for_a_deployment_and_its_replica_set() {
    let mut replica_set = deployment("web", ONE_CONTAINER);
    replica_set["kind"] = "ReplicaSet".into();
    replica_set["metadata"] = yaml(
        "{name: web-5d, creationTimestamp: null, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}",
    );
    let list = json!({"apiVersion": "v1", "items": [deployment("web", ONE_CONTAINER), replica_set], "kind": "List", "metadata": {"resourceVersion": ""}});
    let output = yaml(&with_policy(&policy(RULES), &[], stream(&[list])).ok());
    let kinds: Vec<_> = output["items"].as_array().unwrap().iter().map(|item| &item["kind"]).collect();
    assert_eq!(kinds, ["Deployment", "PodDisruptionBudget", "ReplicaSet"]);
    assert_eq!(output["items"][1]["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
}

#[test]
fn a_schema_that_no_rule_reads_is_still_checked_and_can_be_patched() {
    let crd = |spec: &str| format!("kind: CustomResourceDefinition\nspec:\n  names:\n{spec}metadata:\n  name: a\n");
    let plain = crd("    kind: A\n");
    assert_eq!(run(&mut caulk(&[]), &plain).ok(), plain);
    assert!(run(&mut caulk(&[]), crd("    kind: A\n    kind: B\n")).stderr.contains("duplicate-key"));
    run(&mut caulk(&[]), crd("    kind: .inf\n")).fails(2, "stdin:4");
    let patch = policy("patches: [{target: {}, patch: 'spec: {names: {plural: as}}'}]");
    assert_eq!(with_policy(&patch, &[], &plain).ok(), crd("    kind: A\n    plural: as\n"));
}

#[test]
fn empty_input_is_no_error_even_for_a_rule_with_a_target() {
    for input in ["", "\n", "---\n# Source: chart/templates/off.yaml\n"] {
        assert_eq!(
            with_policy(&policy("rules: [{target: {name: web}, probes: {readiness: auto, guess: true}}]"), &[], input)
                .ok(),
            input
        );
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let utf16: Vec<u8> = "\u{feff}a: 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let inputs: [(&[u8], &str); 7] = [
        ("a:\u{a0}1\nb: 2\n".as_bytes(), "no-break space"),
        (&utf16, "stdin:1: this is not UTF-8"),
        (b"a: 1\nb: caf\xe9\n", "stdin:2: this is not UTF-8"),
        (b"a: 1\n---\nb: [1\nc: 2\n", "not valid YAML"),
        (b"[{\"kind\": \"Pod\"}]", "`kind: List`"),
        (b"a: 1\n---\nrelease installed\n", "stdin:3"),
        (b"a: \"x\"#c\n", "put a space before the `#`"),
    ];
    for (input, cause) in inputs {
        let ran = run(&mut caulk(&[]), input);
        ran.fails(2, cause);
        assert_eq!(ran.stdout, FAILED);
    }
}

//! Typical mistakes in a policy. Each must name its line and its fix.

use crate::common::{FAILED, ONE_CONTAINER, deployment, find, objects, policy, stream, with_policy};

const IN_A_SPEC: [(&str, &str); 31] = [
    ("a misspelt key", "rules:\n  - podSecurty: true"),
    ("a misspelt nested key", "rules:\n  - podSecurity:\n      runasUser: 1"),
    ("a wrong level", "rules:\n  - podSecurity: {level: Restricted}"),
    ("a level as the whole value", "rules:\n  - podSecurity: restricted"),
    ("too little indentation", "rules:\n  - podSecurity:\n    level: restricted"),
    ("broken indentation", "rules:\n  - podSecurity: true\n      probes: true"),
    ("a tab", "rules:\n\t- podSecurity: true"),
    ("rules as a mapping", "rules:\n  podSecurity: true"),
    ("a rule's key outside rules", "podSecurity: true"),
    ("a repeated key", "rules:\n  - probes: true\n    probes: false"),
    ("a target in an item of its own", "rules:\n  - target: {name: web}\n  - probes: true"),
    ("a glob for a regex", "rules:\n  - target: {name: \"*-web\"}\n    probes: true"),
    ("apiVersion in a target", "rules:\n  - target: {apiVersion: apps/v1}\n    probes: true"),
    ("a bad selector", "rules:\n  - target: {labelSelector: \"app: web\"}\n    probes: true"),
    ("both counts in a budget", "rules:\n  - podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}"),
    ("replicas without a target", "rules:\n  - replicas: 2"),
    ("a quoted number", "rules:\n  - target: {name: web}\n    replicas: \"2\""),
    ("a number as an argument", "rules:\n  - extraArgs: [--port, 8080]"),
    ("a boolean as a label", "rules:\n  - podTemplate: {metadata: {labels: {audit: on}}}"),
    ("a bad quantity", "rules:\n  - resources:\n      limits: {memory: 512MB}"),
    (
        "a misspelt field of a pod",
        "rules:\n  - podTemplate:\n      spec:\n        containers:\n          - name: main\n            volumeMount: []",
    ),
    ("a pod's field outside spec", "rules:\n  - podDefaults:\n      nodeSelector: {disk: ssd}"),
    ("a toleration without its dash", "rules:\n  - tolerations:\n      key: pool"),
    ("a wrong effect", "rules:\n  - tolerations: [{key: pool, effect: NoSchedul}]"),
    ("a misspelt auto", "rules:\n  - probes: {readiness: true}"),
    ("an unknown id", "rules:\n  - ignore: [single-replicas]"),
    ("root as the user", "rules:\n  - podSecurity: {runAsUser: 0}"),
    ("a patch that is no text", "patches:\n  - target: {name: web}\n    patch:\n      - {op: remove, path: /spec}"),
    ("a JSON patch without a target", "patches:\n  - patch: '[{\"op\": \"remove\", \"path\": \"/spec\"}]'"),
    ("a missing patch file", "patches:\n  - path: absent.yaml"),
    ("a quota on what pods don't have", "quotas:\n  - total: {limit.cpu: 1}"),
];

const WHOLE_FILES: [(&str, &str); 6] = [
    ("a manifest as the policy", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"),
    ("no header", "rules:\n  - probes: true\n"),
    ("a wrong version", "apiVersion: caulk.dev/v2\nkind: Policy\n"),
    ("rules outside spec", "apiVersion: caulk.dev/v1\nkind: Policy\nrules: []\n"),
    ("a wrong level in a ConfigMap", "apiVersion: v1\nkind: ConfigMap\ndata:\n  podSecurity: strict\n"),
    ("a limit without a selector", "apiVersion: v1\nkind: ConfigMap\ndata:\n  limitCPU: 1\n"),
];

#[test]
fn each_mistake_is_refused_with_its_line_and_a_fix() {
    let policies = IN_A_SPEC
        .map(|(name, spec)| (name, policy(spec)))
        .into_iter()
        .chain(WHOLE_FILES.map(|(name, text)| (name, text.into())));
    let mut messages = String::new();
    for (name, text) in policies {
        let ran = with_policy(&text, &[], stream(&[deployment("web", ONE_CONTAINER)]));
        ran.fails(2, "policy.yaml:");
        assert!(ran.stdout == FAILED && ran.stderr.contains("help: "), "{name}");
        messages += &format!("# {name}\n{}\n", ran.stderr.rsplit_once("\ncaulk: ").unwrap().0);
    }
    // The system words this one.
    insta::assert_snapshot!(messages.replace(&std::io::Error::from_raw_os_error(2).to_string(), "(not found)"));
}

#[test]
fn an_unquoted_version_means_what_it_spells() {
    let input = stream(&[deployment("web", ONE_CONTAINER)]);
    for (version, api_version) in [("1.30", "policy/v1"), ("1.20", "policy/v1beta1")] {
        let output =
            with_policy(&policy(&format!("kubeVersion: {version}\nrules: [podDisruptionBudget: true]")), &[], &input)
                .ok();
        assert_eq!(find(&objects(&output), "PodDisruptionBudget")["apiVersion"], api_version);
    }
}

#[test]
fn a_bare_word_for_a_key_gets_help_about_that_key() {
    let said =
        |rule: &str| crate::common::with_policy(&crate::common::policy(&format!("rules: [{rule}]")), &[], "").stderr;
    assert!(said("probes: auto").contains("{readiness: auto}"));
    assert!(said("resources: auto").contains("{requests: ") && !said("resources: auto").contains("readiness"));
}

//! A waiver accepts what it names, and nothing else.

use serde_json::{Value, json};

use crate::common::{Ran, deployment, findings, objects, stream, with_specs, yaml};

const FLOOR: &str = "rules: [{locked: true, podSecurity: {level: restricted, enforce: true, assumeNonRoot: true}}]";
const HOST_PATH: &str = "volumes: [{name: logs, hostPath: {path: /var/log}}]";

fn agent(context: &str) -> Value {
    deployment(
        "agent",
        &format!("{{containers: [{{name: main, image: main, securityContext: {{{context}}}}}], {HOST_PATH}}}"),
    )
}

fn waived(waiver: &str, command: &[&str], input: &str) -> (Ran, Value) {
    let overlay = format!("extends: [floor.yaml]\nwaivers: [{{{waiver}}}]");
    with_specs(&[("floor.yaml", FLOOR), ("p.yaml", &overlay)], &[command, &["-c", "p.yaml"]].concat(), input)
}

fn for_agent(controls: &str) -> String {
    format!("target: {{name: agent}}, reason: SEC-12, controls: [{controls}]")
}

/// The security contexts of the pod and of its first container.
fn contexts(output: &str) -> [Value; 2] {
    let pod = &objects(output)[0]["spec"]["template"]["spec"];
    [pod["securityContext"].clone(), pod["containers"][0]["securityContext"].clone()]
}

#[test]
fn what_is_waived_is_not_filled_and_the_rest_is() {
    let (seccomp, all) = (json!({"type": "RuntimeDefault"}), json!({"drop": ["ALL"]}));
    let cases = [
        (
            "",
            "hostPathVolumes",
            json!({"runAsNonRoot": true, "seccompProfile": seccomp}),
            json!({"allowPrivilegeEscalation": false, "capabilities": all}),
        ),
        (
            "",
            "hostPathVolumes, runAsNonRoot, capabilities",
            json!({"seccompProfile": seccomp}),
            json!({"allowPrivilegeEscalation": false}),
        ),
        (
            "runAsUser: 0",
            "hostPathVolumes, runAsNonRoot, runAsUser, seccompProfile",
            Value::Null,
            json!({"runAsUser": 0, "allowPrivilegeEscalation": false, "capabilities": all}),
        ),
        (
            "privileged: true",
            "hostPathVolumes, privileged, allowPrivilegeEscalation, capabilities, runAsNonRoot",
            json!({"seccompProfile": seccomp}),
            json!({"privileged": true}),
        ),
    ];
    for (context, controls, of_pod, of_container) in cases {
        let (ran, report) = waived(&for_agent(controls), &[], &stream(&[agent(context)]));
        let output = ran.ok();
        assert_eq!(contexts(&output), [of_pod, of_container], "{controls}");
        assert_eq!(findings(&report, "waiver-stale"), [] as [&Value; 0], "{controls}");
        assert_eq!(findings(&report, "waiver-used").len(), 1);
        assert_eq!(waived(&for_agent(controls), &[], &output).0.ok(), output);
        waived(&for_agent(controls), &["check", "--fail-on=warning"], &output).0.ok();
    }
}

#[test]
fn a_waived_workload_still_fails_for_any_other_control_and_another_workload_for_that_one() {
    waived(&for_agent("hostPathVolumes"), &[], &stream(&[agent("privileged: true")])).0.fails(1, "(privileged)");
    waived(&for_agent("hostPathVolumes, runAsNonRoot"), &[], &stream(&[agent("runAsUser: 0")]))
        .0
        .fails(1, "(runAsUser)");
    let mut other = agent("");
    other["metadata"]["name"] = "other".into();
    let (ran, report) = waived(&for_agent("hostPathVolumes"), &[], &stream(&[agent(""), other]));
    assert_eq!(ran.status, 1);
    assert!(findings(&report, "pod-security-violation").iter().all(|error| error["resource"]["name"] == "other"));
}

#[test]
fn a_waiver_for_one_container_leaves_the_others_hardened() {
    let pod = "{containers: [{name: main, image: main}], initContainers: [{name: chown, image: a, securityContext: {runAsUser: 0}}]}";
    let waiver = format!("{}, containers: [chown]", for_agent("runAsNonRoot, runAsUser, capabilities"));
    let output = waived(&waiver, &[], &stream(&[deployment("agent", pod)])).0.ok();
    let [of_pod, of_main] = contexts(&output);
    assert_eq!((&of_pod["runAsNonRoot"], &of_main["runAsNonRoot"]), (&Value::Null, &json!(true)));
    let as_root = pod.replace("image: main", "image: main, securityContext: {runAsUser: 0}");
    waived(&waiver, &[], &stream(&[deployment("agent", &as_root)])).0.fails(1, "`main` must not set `runAsUser: 0`");
}

#[test]
fn a_namespace_that_enforces_a_level_heeds_no_waiver() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: logs, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let (ran, report) = waived(&for_agent("hostPathVolumes"), &["-n", "logs"], &stream(&[yaml(namespace), agent("")]));
    ran.fails(1, "the cluster heeds no waiver");
    assert_eq!(report["exemptions"], json!([]));
}

#[test]
fn a_waiver_that_accepts_nothing_is_stale() {
    let input = stream(&[agent("")]);
    let stale = |waiver: &str| {
        let (ran, report) = waived(waiver, &[], &input);
        (findings(&report, "waiver-stale")[0]["message"].as_str().unwrap().to_owned(), ran.stderr)
    };
    assert!(stale(&for_agent("hostPorts")).0.contains("break none of its controls"));
    assert!(stale(&for_agent("hostPathVolumes, hostPorts")).0.ends_with("no workload needs it for hostPorts"));
    let elsewhere = "target: {name: absent}, reason: r, controls: [hostPorts]";
    assert!(stale(elsewhere).1.contains("note[waiver-stale]"));
    assert!(!stale(&format!("{elsewhere}, optional: true")).1.contains("note[waiver-stale]"));
}

#[test]
fn an_expired_waiver_fails_the_check_and_no_deployment() {
    let expiring = |day: &str| format!("{}, expires: {day}", for_agent("hostPathVolumes"));
    let output = waived(&expiring("2020-01-31"), &["--fail-on=error"], &stream(&[agent("")])).0.ok();
    for day in ["2020-01-31", "2020-01-31T00:00:00Z"] {
        let (ran, report) = waived(&expiring(day), &["check"], &output);
        assert_eq!((ran.status, findings(&report, "waiver-expired").len()), (1, 1));
    }
    waived(&expiring("2999-01-31"), &["check"], &output).0.ok();

    let unrelated = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    assert_eq!(waived(&expiring("2020-01-31"), &["check"], unrelated).0.status, 1);
    waived(&format!("{}, optional: true", expiring("2020-01-31")), &["check"], unrelated).0.ok();
}

#[test]
fn a_waiver_that_an_auditor_could_not_read_is_refused() {
    let mistakes = [
        ("target: {name: agent}, controls: [hostPorts]", "`reason` is missing"),
        ("target: {name: agent}, controls: [hostPorts], reason: ' '", "needs a reason"),
        ("target: {name: agent}, controls: [], reason: r", "the list is empty"),
        ("target: {name: agent}, controls: [hostPath], reason: r", "did you mean `hostPathVolumes`?"),
        ("target: {}, controls: [hostPorts], reason: r", "matches every workload"),
        ("controls: [hostPorts], reason: r", "`target` is missing"),
        ("target: {name: agent}, controls: [hostPorts], reason: r, expires: 2027-02-30", "not a day"),
        ("target: {name: agent}, controls: [hostPorts], reason: r, expires: 30.06.2027", "not a day"),
    ];
    for (waiver, saying) in mistakes {
        waived(waiver, &[], "").0.fails(2, saying);
    }
}

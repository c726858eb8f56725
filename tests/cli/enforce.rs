//! `enforce: true` beside `check`, floors, trials and admission, and the examples that use it.

use serde_json::json;

use crate::common::{
    ONE_CONTAINER, deployment, findings, keeps, objects, policy, project, read, stream, with_policy, with_specs, yaml,
};

const PROBED: &str = "rules: [{enforce: true, probes: {readiness: auto, guess: false}}]";
const WAIVER: &str = "waivers: [{target: {name: web}, controls: [readinessProbe], reason: it has no port}]";

fn web(spec: &str) -> String {
    stream(&[deployment("web", spec)])
}

#[test]
fn check_fails_for_what_caulk_cannot_fill_and_counts_each_exemption() {
    let check = |own: &str| {
        with_specs(
            &[("a.yaml", PROBED), ("b.yaml", own)],
            &["check", "-c", "a.yaml", "-c", "b.yaml"],
            web(ONE_CONTAINER),
        )
    };
    let (ran, report) = check("{}");
    assert_eq!((ran.status, findings(&report, "requirement-unmet").len()), (1, 1));
    for own in [WAIVER, "rules: [{target: {name: web}, probes: false}]", "rules: [{target: {name: web}, skip: true}]"] {
        let (ran, report) = check(own);
        assert_eq!((ran.status, report["exemptions"].as_array().unwrap().len()), (0, 1), "{own}: {}", ran.stdout);
    }
    assert_eq!(check("rules: [ignore: [probe-skipped]]").0.status, 1);
    check("rules: [{target: {name: web}, enforce: false}]").0.fails(2, "nothing to enforce");
}

#[test]
fn check_says_why_a_default_was_left_out() {
    let heavy = web("containers: [{name: a, image: a, args: [-Xmx2g]}]");
    let ran = with_policy(&policy("rules: [{enforce: true, resources: {limits: {memory: 64Mi}}}]"), &["check"], heavy);
    assert!(ran.status == 1 && ran.stdout.contains("for its heap"), "{}", ran.stdout);
}

#[test]
fn a_default_of_a_key_without_controls_may_not_be_left_out_either() {
    let rule = "podDefaults: {spec: {containers: [{name: a, resources: {limits: {memory: 64Mi}}}]}}";
    for (enforce, status) in [(false, 0), (true, 1)] {
        let own = policy(&format!("rules: [{{enforce: {enforce}, {rule}}}]"));
        with_policy(&own, &[], web("containers: [{name: a, image: a, args: [-Xmx2g]}]"))
            .fails(status, "default-skipped");
    }
}

#[test]
fn a_floor_holds_what_it_enforces_unless_it_is_waivable() {
    let floor = |waivable: &str| format!("{waivable}\n{}", PROBED.replace("enforce", "locked: true, enforce"));
    let run = |floor: &str, own: &str| {
        with_specs(
            &[("floor.yaml", floor), ("own.yaml", own)],
            &["-c", "floor.yaml", "-c", "own.yaml"],
            web(ONE_CONTAINER),
        )
        .0
    };
    run(&floor(""), WAIVER).ok();
    run(&floor("waivable: [readinessProbe]"), WAIVER).ok();
    run(&floor("waivable: [limits]"), WAIVER).fails(1, "isn't `waivable`");
    run(&floor(""), "rules: [probes: false]").fails(1, "locked-rule");
    run(&floor(""), "rules: [probes: {readiness: {tcpSocket: {port: 8080}}}]").ok();
}

#[test]
fn a_constraint_that_selects_other_pods_spreads_nothing() {
    let own = policy("rules: [{enforce: true, topologySpreadConstraints: [topologyKey: zone]}]");
    for (app, status) in [("web", 0), ("other", 1)] {
        let constraint = format!("{{topologyKey: zone, maxSkew: 1, labelSelector: {{matchLabels: {{app: {app}}}}}}}");
        assert_eq!(
            with_policy(&own, &[], web(&format!("{ONE_CONTAINER}\ntopologySpreadConstraints: [{constraint}]"))).status,
            status
        );
    }
}

#[test]
fn a_waiver_for_another_scc_keeps_the_charts_user() {
    let rules = "rules: [{enforce: true, podSecurity: {removeFixedIds: true}}]";
    for (uid, controls) in [(0, "runAsUser, runAsNonRoot"), (1001, "runAsUser")] {
        let own =
            policy(&format!("{rules}\nwaivers: [{{target: {{name: web}}, controls: [{controls}], reason: anyuid}}]"));
        let ran = with_policy(&own, &[], web(&format!("{ONE_CONTAINER}\nsecurityContext: {{runAsUser: {uid}}}")));
        assert!(!ran.stderr.contains("waiver-stale"), "{}", ran.stderr);
        assert_eq!(objects(&ran.ok())[0]["spec"]["template"]["spec"]["securityContext"]["runAsUser"], uid);
    }
}

#[test]
fn a_trials_rule_makes_no_exception() {
    let rules = "rules:\n- {enforce: true, podSecurity: {level: baseline, readOnlyRootFilesystem: true}}\n\
                 - {triedWith: {main: main}, podSecurity: {readOnlyRootFilesystem: false}}";
    with_policy(&policy(rules), &[], web(ONE_CONTAINER)).fails(1, "has a writable root");
}

#[cfg(feature = "serve")]
#[test]
fn admission_refuses_a_new_lack_and_judges_nothing_that_it_cannot_see() {
    use crate::common::server::{Server, request};
    let keys = "probes: true, podDisruptionBudget: true, serviceAccountToken: auto, replicas: {min: 2}";
    let server = Server::start(&policy(&format!("rules: [{{enforce: true, {keys}}}]")));
    let [bare, probed] =
        [ONE_CONTAINER, "containers: [{name: main, image: a, readinessProbe: {tcpSocket: {port: 1}}}]"]
            .map(|spec| deployment("web", spec));
    let allows = |new, old| server.review("/validate", &request(new, old))["allowed"] == true;
    assert_eq!([allows(&bare, None), allows(&bare, Some(&probed))], [false; 2]);
    assert_eq!([allows(&probed, None), allows(&bare, Some(&bare))], [true; 2]);
    assert_eq!(server.review("/mutate", &request(&probed, None))["patch"], json!(null));
}

#[test]
fn a_minimum_that_a_limit_range_forbids_is_left_out_whole() {
    let range = yaml(
        "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}",
    );
    let input = stream(&[
        range,
        deployment(
            "web",
            "containers: [{name: a, image: a, resources: {requests: {memory: 8Mi}, limits: {memory: 32Mi}}}]",
        ),
    ]);
    let ran = with_policy(&policy("rules: [resources: {min: {memory: 100Mi}}]"), &[], &input);
    ran.fails(0, "default-skipped");
    assert_eq!(objects(&ran.stdout), objects(&input));
}

#[test]
fn each_platforms_example_gives_what_its_docs_ask_or_fails() {
    let run = |example: &str, edit: (&str, &str)| {
        let folder = project("examples").join(example);
        with_policy(&read(folder.join("policy.yaml")), &[], read(folder.join("shop.yaml")).replace(edit.0, edit.1))
    };
    let pod = |example| objects(&run(example, ("", "")).ok())[0]["spec"]["template"]["spec"].clone();
    let for_aks = "{topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}], containers: [{readinessProbe: {httpGet: {port: 8080}}, \
                   resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {cpu: 500m, memory: 256Mi}}}]}";
    assert!(keeps(&pod("aks"), &yaml(for_aks)), "{}", pod("aks"));
    run("aks", ("livenessProbe", "readinessProbe")).fails(1, "has no livenessProbe");

    assert_eq!(
        pod("openshift")["securityContext"],
        json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    run("openshift", ("fsGroup: 1001", "seLinuxOptions: {level: 's0:c1'}")).fails(1, "fixed SELinux level");
    run("openshift", ("fsGroup: 1001", "seccompProfile: {type: Localhost, localhostProfile: a}")).fails(1, "Localhost");
}

#[test]
fn containers_that_caulk_cannot_judge_fail_unless_they_are_exempt() {
    let input =
        "{apiVersion: example.com/v1, kind: Fleet, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    let run = |rules: &str| with_policy(&policy(&format!("rules: [{rules}]")), &[], input);
    run("probes: true").fails(0, "warning[unhandled-pod-spec]");
    run("{enforce: true, probes: true}").fails(1, "error[unhandled-pod-spec]");
    assert_eq!(run("{enforce: true, probes: true}, {target: {kind: Fleet}, skip: true}").status, 0);
}

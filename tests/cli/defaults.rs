//! No pod stops and no data goes unless the policy states the bet.

use serde_json::{Value, json};

use crate::common::workloads::{merge_at, smallest};
use crate::common::{
    FAILED, ONE_CONTAINER, caulk, deployment, findings, folder, objects, policy, run, stream, with_policy, with_specs,
    yaml,
};

const NO_BET: &str = "rules: [{podSecurity: true}]";

fn with_image(name: &str, image: &str) -> Value {
    deployment(name, &format!("containers: [{{name: main, image: '{image}'}}]"))
}

fn pod_of(output: &str) -> Value {
    objects(output)[0]["spec"]["template"]["spec"].clone()
}

/// The exit status, and the ids of the errors and warnings.
pub fn verdict(spec: &str, input: &[Value]) -> (i32, Vec<String>) {
    let (ran, report) = with_specs(&[("p.yaml", spec)], &["-c", "p.yaml"], stream(input));
    let serious = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    let mut ids: Vec<_> = serious.map(|finding| finding["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids.dedup();
    (ran.status, ids)
}

#[test]
fn unknown_images_get_one_message_with_the_lines_to_paste() {
    let input = stream(&[with_image("a", "nginx:1"), with_image("b", "redis:7"), with_image("c", "nginx:1")]);
    let ran = with_policy(&policy(NO_BET), &[], &input);
    assert_eq!((ran.status, ran.stdout.as_str(), ran.stderr.matches("error[").count()), (1, FAILED, 1));
    for wanted in ["nginx:1", "redis:7", "caulk lock", "assumeNonRoot: true", "assumeNonRoot: false"] {
        assert_eq!(ran.stderr.matches(wanted).count(), 1, "{wanted} in {}", ran.stderr);
    }
}

#[test]
fn check_and_diff_show_their_whole_result_without_a_bet() {
    let mut on_the_node = with_image("b", "redis:7");
    on_the_node["spec"]["template"]["spec"]["hostPID"] = true.into();
    let input = stream(&[with_image("a", "nginx:1"), on_the_node]);
    let diff = with_policy(&policy(NO_BET), &["diff"], &input);
    diff.fails(1, "image-user-unknown");
    assert_eq!(diff.stdout.matches("allowPrivilegeEscalation: false").count(), 2, "{}", diff.stdout);
    let check = with_policy(&policy(NO_BET), &["check"], &input);
    assert_eq!(check.status, 1);
    for wanted in ["image-user-unknown", "hostPID", "runAsNonRoot"] {
        assert!((check.stdout.clone() + &check.stderr).contains(wanted), "no {wanted} in {check:?}");
    }
}

#[test]
fn a_pod_that_needs_no_risky_change_passes_without_a_bet() {
    let context = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
    let input =
        stream(&[deployment("web", &format!("containers: [{{name: a, image: a, securityContext: {context}}}]"))]);
    let output = with_policy(&policy(NO_BET), &[], &input).ok();
    assert_eq!(pod_of(&output)["securityContext"], json!({"seccompProfile": {"type": "RuntimeDefault"}}));
    let bare = [with_image("web", "nginx")];
    assert_eq!(verdict("rules: [{podSecurity: {level: baseline}}]", &bare), (0, vec![]));
}

#[test]
fn the_config_map_form_states_the_bet_too() {
    let with = |data: &str| {
        let config = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata: {data}");
        with_policy(&config, &[], stream(&[with_image("web", "nginx")]))
    };
    with("{podSecurity: restricted}").fails(1, "image-user-unknown");
    let hardened = pod_of(&with("{podSecurity: restricted, assumeNonRoot: 'true'}").ok());
    assert_eq!(hardened["containers"][0]["securityContext"]["capabilities"], json!({"drop": ["ALL"]}));
    let spared = pod_of(&with("{podSecurity: restricted, assumeNonRoot: 'false'}").ok());
    assert_eq!(spared["containers"][0]["securityContext"], Value::Null);
}

#[test]
fn the_built_in_policy_says_what_it_no_longer_takes_from_a_container_with_the_charts_uid() {
    let input = [deployment("web", "containers: [{name: a, image: a, securityContext: {runAsUser: 7}}]")];
    let ran = run(&mut caulk(&[]), stream(&input));
    ran.fails(0, "warning[capabilities-kept]");
    assert!(ran.stderr.contains("assumeNonRoot: true"), "{}", ran.stderr);
    let pod = pod_of(&ran.stdout);
    assert_eq!(pod["containers"][0]["securityContext"], json!({"runAsUser": 7}));
    assert_eq!(pod["securityContext"], json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}));
}

#[test]
fn a_program_that_builds_a_sandbox_gets_no_seccomp_profile() {
    for (fields, builds_one) in [
        ("image: moby/buildkit:rootless", true),
        ("image: a, args: [--oci-worker-no-process-sandbox]", true),
        ("image: a, command: [sh, -c, 'cd /src && exec buildah bud .']", true),
        ("image: a, securityContext: {appArmorProfile: {type: Unconfined}}", true),
        ("image: a, resources: {limits: {github.com/fuse: 1}}", true),
        ("image: a, args: [--runtime, podman]", false),
    ] {
        let input = stream(&[deployment("ci", &format!("containers: [{{name: main, {fields}}}]"))]);
        assert_eq!(run(&mut caulk(&[]), input).ok().contains("seccompProfile"), !builds_one, "{fields}");
    }
}

#[test]
fn a_probe_is_guessed_only_where_the_policy_says_so() {
    let input = stream(&[deployment("web", ONE_CONTAINER)]);
    let unstated = with_policy(&policy("rules: [{probes: true}]"), &["--verbose"], &input);
    unstated.fails(0, "guess: true");
    assert_eq!(unstated.stdout, input);
    assert_eq!(run(&mut caulk(&[]), &input).ok().matches("readinessProbe").count(), 0);
    let guessed = with_policy(&policy("rules: [{probes: {readiness: auto, guess: true}}]"), &[], &input).ok();
    assert_eq!(pod_of(&guessed)["containers"][0]["readinessProbe"]["tcpSocket"], json!({"port": 8080}));
}

#[test]
fn a_guess_takes_the_port_that_the_policy_probes_as_a_second_run_would() {
    let spec = policy("rules: [{probes: {liveness: auto, guess: true, readiness: {tcpSocket: {port: 81}}}}]");
    let output = with_policy(&spec, &[], stream(&[deployment("web", ONE_CONTAINER)])).ok();
    assert_eq!(pod_of(&output)["containers"][0]["livenessProbe"], json!({"tcpSocket": {"port": 81}}));
}

fn database(pod: &str) -> Value {
    let mut set = smallest("StatefulSet", "db");
    let claim = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    merge_at(&mut set, "/spec", &yaml(&format!("volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {claim}}}]")));
    let mount = "containers: [{name: main, image: db, volumeMounts: [{name: data, mountPath: /data}]}]";
    merge_at(&mut set, "/spec/template/spec", &yaml(mount));
    merge_at(&mut set, "/spec/template/spec", &yaml(pod));
    set
}

#[test]
fn a_uid_for_everything_stays_off_a_claim_that_no_group_owns() {
    let read_only =
        "containers: [{name: main, image: db, volumeMounts: [{name: data, mountPath: /data, readOnly: true}]}]";
    for rule in [
        "podSecurity: {runAsUser: 1000}",
        "podDefaults: {spec: {securityContext: {runAsUser: 1000}}}",
        "podTemplate: {spec: {securityContext: {runAsUser: 1000}}}",
    ] {
        let everywhere = format!("rules: [{{{rule}}}]");
        with_policy(&policy(&everywhere), &[], stream(&[database("{}")])).fails(1, "error[volume-ownership]");
        for pod in ["securityContext: {fsGroup: 5}", read_only] {
            with_policy(&policy(&everywhere), &[], stream(&[database(pod)])).fails(0, "warning[user-replaced]");
        }
        assert_eq!(verdict(&format!("rules: [{{target: {{name: db}}, {rule}}}]"), &[database("{}")]).0, 0, "{rule}");
    }
    let with_a_group =
        "rules: [{podSecurity: {runAsUser: 1000}, podDefaults: {spec: {securityContext: {fsGroup: 1000}}}}]";
    assert_eq!(verdict(with_a_group, &[database("{}")]).0, 0);
}

#[test]
fn a_uid_or_a_read_only_root_that_nothing_vouches_for_warns_whatever_set_it() {
    let input = [deployment("web", ONE_CONTAINER)];
    for (context, id) in
        [("{runAsUser: 1000}", "user-replaced"), ("{readOnlyRootFilesystem: true}", "read-only-unproven")]
    {
        let containers = format!("{{spec: {{containers: [{{name: main, securityContext: {context}}}]}}}}");
        let operation =
            format!("[{{op: add, path: /spec/template/spec/containers/0/securityContext, value: {context}}}]");
        for spec in [
            format!("rules: [{{podSecurity: {}}}]", context.replacen('{', "{assumeNonRoot: true, ", 1)),
            format!("rules: [{{podDefaults: {containers}}}]"),
            format!("rules: [{{podTemplate: {containers}}}]"),
            format!("patches: [{{target: {{kind: Deployment}}, patch: '{operation}'}}]"),
        ] {
            let (status, ids) = verdict(&spec, &input);
            assert!(status == 0 && ids.iter().any(|found| found == id), "{spec}: {ids:?}");
        }
    }
}

#[test]
fn the_line_of_a_failed_run_is_no_input_for_the_next_one() {
    let ran = run(&mut caulk(&[]), FAILED);
    ran.fails(2, "an earlier run of caulk failed");
    assert_eq!(ran.stdout, FAILED);
    assert_eq!(run(&mut caulk(&["--no-such-flag"]), "").stdout, FAILED);
}

#[test]
fn a_checksum_over_a_secret_is_on_the_pod_and_nowhere_else() {
    let user = deployment("web", "containers: [{name: a, image: a, envFrom: [{secretRef: {name: login}}]}]");
    let secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: abc}}");
    let (input, spec) = (stream(&[user, secret]), [("p.yaml", "rules: [{restartOnChange: true}]")]);
    let (filtered, report) = with_specs(&spec, &["-c", "p.yaml", "--verbose"], &input);
    let annotations = objects(&filtered.stdout)[0]["spec"]["template"]["metadata"]["annotations"].clone();
    let checksum = annotations.as_object().unwrap().values().next().unwrap().as_str().unwrap();
    assert!(checksum.len() >= 16);
    let shown = ["diff", "check"].map(|command| with_specs(&spec, &[command, "-c", "p.yaml"], &input).0);
    assert!(shown[0].stdout.contains("checksum"), "{}", shown[0].stdout);
    assert!(!format!("{shown:?} {report} {}", filtered.stderr).contains(checksum));
}

const LOCK: &str = "\
apiVersion: caulk.dev/v1
kind: ImageLock
images:
  - {name: docker.io/library/app:1, digest: 'sha256:1111111111111111111111111111111111111111111111111111111111111111', platforms: {linux/amd64: {user: '1000', uid: 1000}}}
  - {name: docker.io/library/chown:1, digest: 'sha256:2222222222222222222222222222222222222222222222222222222222222222', platforms: {linux/amd64: {user: root, uid: 0}}}
";

#[test]
fn init_pins_what_the_lock_saw_and_hardens_the_containers_beside_a_root_one() {
    let pod = "{initContainers: [{name: own, image: 'chown:1'}], containers: [{name: app, image: 'app:1'}]}";
    let (input, home) = (stream(&[deployment("web", pod)]), folder(&[("caulk.lock", LOCK)]));
    let written = run(caulk(&["init", "-"]).current_dir(&home), &input).ok();
    assert_eq!(yaml(&written)["spec"]["pinDigests"], true, "{written}");
    std::fs::write(home.path().join("policy.yaml"), &written).unwrap();
    let ran = run(caulk(&["-c", "policy.yaml", "--report", "report.json"]).current_dir(&home), &input);
    let report = yaml(&crate::common::read(home.path().join("report.json")));
    assert!(findings(&report, "pod-security-violation").iter().any(|found| found["severity"] == "warning"), "{report}");
    let pod = pod_of(&ran.ok());
    let app = &pod["containers"][0];
    assert!(app["image"].as_str().unwrap().ends_with(&"1".repeat(64)));
    assert_eq!(app["securityContext"]["capabilities"], json!({"drop": ["ALL"]}));
    assert_eq!(pod["securityContext"]["seccompProfile"], json!({"type": "RuntimeDefault"}));
}

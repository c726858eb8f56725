//! `caulk try` up to its first pod, against a stand-in for the API server.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::stub::{Reply, Request, Stub};
use crate::common::{ONE_CONTAINER, Ran, caulk, deployment, folder, policy, run, stream, with_policy, yaml};

/// Allows every verb but `denied`, lists nothing, and creates no pod.
fn api_server(denied: &'static str) -> Stub {
    let server = Stub::start();
    server.behave(move |request, _| {
        let refusal = |code: u16, message: &str| {
            Reply::new(code, json!({"kind": "Status", "code": code, "message": message}).to_string())
        };
        match (
            request.method.as_str(),
            request.path.split('?').next().unwrap().trim_start_matches("/api/v1/namespaces/"),
        ) {
            ("POST", path) if path.ends_with("reviews") => {
                let is_allowed = yaml(&request.body)["spec"]["resourceAttributes"]["verb"] != denied;
                Reply::new(201, json!({"status": {"allowed": is_allowed}}).to_string())
            }
            ("GET", "absent") | ("POST", "unseen/pods") => refusal(404, "no such namespace"),
            ("GET", "unseen") => refusal(403, "forbidden"),
            ("POST", path) if path.starts_with("strict/") && request.body.contains("runAsUser\":0") => {
                refusal(403, "violates PodSecurity")
            }
            ("POST", _) => refusal(400, "no room"),
            _ => Reply::new(200, r#"{"items": []}"#),
        }
    });
    server
}

/// A folder whose `kubeconfig` has the context `test`. The current one is another, which no call may reach.
pub fn home(server: &Stub, files: &[(&str, &str)]) -> TempDir {
    let cluster =
        |name: &str, path: &str| json!({"name": name, "cluster": {"server": format!("http://{}{path}", server.host)}});
    let context = |name: &str| json!({"name": name, "context": {"cluster": name, "user": "me", "namespace": "own"}});
    let config = json!({
        "current-context": "production",
        "clusters": [cluster("test", ""), cluster("production", "/production")],
        "contexts": [context("test"), context("production")],
        "users": [{"name": "me", "user": {}}],
    });
    folder(&[&[("kubeconfig", config.to_string().as_str())], files].concat())
}

struct Tried {
    ran: Ran,
    calls: Vec<Request>,
    pods: Vec<Value>,
    home: TempDir,
}

fn try_with(flags: &[&str], objects: &[Value], answer: &str, denied: &'static str) -> Tried {
    const EARLIER: &str =
        "{apiVersion: caulk.dev/v1, kind: Policy, spec: {rules: [{name: web as tried, triedWith: {}}]}}";
    let server = api_server(denied);
    let home = home(&server, &[("render.yaml", &stream(objects)), ("earlier.yaml", EARLIER)]);
    let mut command = caulk(&["try", "render.yaml"]);
    let ran = run(command.args(flags).current_dir(&home).env("KUBECONFIG", "kubeconfig"), answer);
    let calls = server.requests();
    assert!(calls.iter().all(|call| !call.path.starts_with("/production")), "{calls:?}");
    let creations = calls.iter().filter(|call| call.method == "POST" && call.path.contains("/pods"));
    Tried { ran, pods: creations.map(|call| yaml(&call.body)).collect(), calls, home }
}

fn web() -> [Value; 1] {
    [deployment("web", ONE_CONTAINER)]
}

#[test]
fn the_current_context_is_never_used() {
    for flags in [&["--yes"][..], &["--yes", "--context="]] {
        let tried = try_with(flags, &web(), "", "");
        tried.ran.fails(2, "--context");
        assert_eq!(tried.calls.len(), 0);
    }
    let tried = try_with(&["--yes", "--context=test"], &web(), "", "");
    assert!(
        tried.calls.iter().any(|call| call.method == "POST" && call.path.starts_with("/api/v1/namespaces/own/pods"))
    );
    try_with(&["--yes", "--context=tset"], &web(), "", "").ran.fails(2, "can't use the context `tset`");
}

#[test]
fn it_says_where_it_will_start_pods_and_waits_for_a_yes() {
    for (answer, pods) in [("", 0), ("\n", 0), ("no\n", 0), ("y\n", 1)] {
        let tried = try_with(&["--context=test", "-n", "shop"], &web(), answer, "");
        for part in ["test (http://127.0.0.1:", "Namespace  shop", "Deployment/web", "Go on?"] {
            tried.ran.fails(2, part);
        }
        assert_eq!(tried.pods.len(), pods, "{answer:?}");
    }
}

#[test]
fn no_pod_is_created_that_could_not_be_deleted() {
    let tried = try_with(&["--yes", "--context=test"], &web(), "", "delete");
    tried.ran.fails(2, "you may not delete pods in own");
    assert_eq!(tried.pods.len(), 0);
}

#[test]
fn a_wrong_namespace_or_an_empty_render_gives_no_policy() {
    let mut elsewhere = web();
    elsewhere[0]["metadata"]["namespace"] = "shop".into();
    for objects in [&elsewhere[..], &[]] {
        let tried = try_with(&["--yes", "--context=test", "-n", "shpo"], objects, "", "");
        tried.ran.fails(2, "no workload in the namespace `shpo`");
        assert_eq!(tried.ran.stdout, "");
    }
}

#[test]
fn a_namespace_that_does_not_exist_is_named_even_to_a_user_who_may_not_read_namespaces() {
    for namespace in ["absent", "unseen"] {
        let tried = try_with(&["--yes", "--context=test", "-n", namespace], &web(), "", "");
        tried.ran.fails(2, &format!("the cluster of `test` has no namespace `{namespace}`"));
        assert_eq!(tried.pods.len(), usize::from(namespace == "unseen"));
    }
}

#[test]
fn a_quiet_run_shows_only_its_question_and_what_makes_it_fail() {
    let ran = try_with(&["--quiet", "--yes", "--context=test"], &web(), "", "").ran;
    ran.fails(2, "Deployment/web was not tried: can't create a pod: no room");
    assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);
    try_with(&["--quiet", "--context=test"], &web(), "no\n", "").ran.fails(2, "test (http://127.0.0.1:");
}

#[test]
fn a_run_that_fails_leaves_nothing_that_passes_for_a_result() {
    assert_eq!(try_with(&["--yes", "--context=test"], &web(), "", "").ran.stdout, "");
    for file in ["earlier.yaml", "new.yaml"] {
        let tried = try_with(&["--yes", "--context=test", "--output", file], &web(), "", "");
        tried.ran.fails(2, "no room");
        let text = std::fs::read_to_string(tried.home.path().join(file)).ok();
        assert_eq!(text.map(|text| text.ends_with("triedWith: {}}]}}")), (file == "earlier.yaml").then_some(true));
    }
    let tried = try_with(&["--yes", "--context=test", "--output=render.yaml"], &web(), "", "");
    tried.ran.fails(2, "render.yaml is there already, and is not a policy");
}

#[test]
fn what_is_unsafe_or_settled_is_left_out_with_the_reason() {
    let with = |name: &str, security: &str| {
        deployment(
            name,
            &format!(
                "containers: [{{name: a, image: a, securityContext: {security}, readinessProbe: {{grpc: {{port: 1}}}}}}]"
            ),
        )
    };
    let changed = |name: &str, change: fn(&mut Value)| {
        let mut object = deployment(name, ONE_CONTAINER);
        change(&mut object);
        object
    };
    let restricted = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
    let cases = [
        (
            changed("hook", |it| it["metadata"]["annotations"] = yaml("helm.sh/hook: pre-delete")),
            "it is a hook for when",
        ),
        (changed("far", |it| it["metadata"]["namespace"] = json!("other")), "it is in the namespace other"),
        (deployment("net", &format!("hostNetwork: true\n{ONE_CONTAINER}")), "it asks for the host"),
        (
            deployment("disk", &format!("volumes: [{{name: a, hostPath: {{path: /}}}}]\n{ONE_CONTAINER}")),
            "it asks for the host",
        ),
        (with("mighty", "{privileged: true}"), "it asks for privileges"),
        (with("admin", "{capabilities: {add: [NET_ADMIN]}}"), "it asks for privileges"),
        (with("root", "{runAsUser: 0}"), "it asks for root"),
        (with("done", restricted), "the policy leaves no question open"),
    ];
    let tried = try_with(&["--context=test"], &cases.each_ref().map(|(object, _)| object.clone()), "", "");
    for (object, reason) in &cases {
        tried.ran.fails(0, &format!("/{}: {reason}", object["metadata"]["name"].as_str().unwrap()));
    }
    assert_eq!(tried.pods.len(), 0);
    with_policy(&tried.ran.stdout, &[], stream(&web())).ok();
}

#[test]
fn a_trial_pod_touches_nothing_of_the_installed_one() {
    let spec = "
priorityClassName: high
subdomain: web
affinity: {podAntiAffinity: {}}
containers:
  - {name: a, image: a, ports: [{containerPort: 80, hostPort: 80}], lifecycle: {preStop: {exec: {command: [leave]}}},
     resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}
volumes:
  - {name: claim, persistentVolumeClaim: {claimName: data}}
  - {name: made, ephemeral: {volumeClaimTemplate: {spec: {}}}}
  - {name: share, nfs: {server: files, path: /}}
  - {name: settings, configMap: {name: web}}";
    // The first is the pod that looks for a shell as root, which this namespace refuses.
    let tried = try_with(&["--yes", "--context=test", "-n", "strict"], &[deployment("web", spec)], "", "");
    let [_, pod] = &tried.pods[..] else { panic!("{}", tried.ran.stderr) };
    assert_eq!(Vec::from_iter(pod["metadata"]["labels"].as_object().unwrap().keys()), ["caulk.dev/trial"]);
    let expected = "
affinity: {}
containers: [{name: a, image: a, ports: [{containerPort: 80}], lifecycle: {}}]
volumes: [{name: claim, emptyDir: {}}, {name: made, emptyDir: {}}, {name: share, emptyDir: {}}, {name: settings, configMap: {name: web}}]
subdomain: web
restartPolicy: Always
terminationGracePeriodSeconds: 5
activeDeadlineSeconds: 380";
    assert_eq!(pod["spec"], yaml(expected));
}

#[test]
fn a_selector_that_would_adopt_a_trial_pod_stops_the_run() {
    let [mut greedy] = web();
    greedy["spec"]["selector"] = yaml("matchExpressions: [{key: tier, operator: DoesNotExist}]");
    let tried = try_with(&["--yes", "--context=test"], &[greedy], "", "");
    tried.ran.fails(2, "would take in the trial pods");
    assert_eq!(tried.calls.len(), 0);
}

#[test]
fn a_result_holds_through_mirrors_and_pins_until_the_lock_has_another_digest() {
    let digest = |digit: &str| format!("sha256:{}", digit.repeat(64));
    let mend = |locked: &str, input: &str| {
        let image = format!(
            "{{name: docker.io/library/main:latest, digest: {}, platforms: {{linux/amd64: {{uid: 0}}}}}}",
            digest(locked)
        );
        let spec = format!(
            "lock: {{apiVersion: caulk.dev/v1, kind: ImageLock, images: [{image}]}}
pinDigests: true
registries: {{mirrors: {{'*': mirror.example}}}}
rules: [{{triedWith: {{main: 'docker.io/library/main:latest@{}'}}}}]",
            digest("a")
        );
        with_policy(&crate::common::policy(&spec), &[], input)
    };
    let mended = mend("a", &stream(&web())).ok();
    assert!(mended.contains("mirror.example/docker.io/library/main") && mended.contains(&digest("a")), "{mended}");
    assert_eq!(mend("a", &mended).ok(), mended);
    mend("b", &stream(&web())).fails(1, "try again");
}

#[test]
fn scratch_space_never_hides_a_volume_that_the_chart_has_gained() {
    let scratch = "{containers: [{name: a, volumeMounts: [{name: scratch-kv, mountPath: /var/kv}]}], \
                   volumes: [{name: scratch-kv, emptyDir: {}}]}";
    let rule = format!("rules: [{{triedWith: {{a: a}}, podTemplate: {{spec: {scratch}}}}}]");
    let home = folder(&[("proven.yaml", &policy(&rule))]);
    for (place, status) in [("/var/kv", 1), ("/var", 1), ("/var/kv/below", 0), ("/data", 0)] {
        let pod = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, image: a, volumeMounts: \
             [{{name: data, mountPath: {place}}}]}}], volumes: [{{name: data, persistentVolumeClaim: {{claimName: a}}}}]}}}}"
        );
        let ran = run(caulk(&["-c", "proven.yaml"]).current_dir(&home), &pod);
        assert_eq!((ran.status, ran.stderr.contains("trial-outdated")), (status, status == 1), "{}", ran.stderr);
    }
}

#[test]
fn a_result_is_not_tried_on_top_of_itself() {
    let home = folder(&[("proven.yaml", &policy("rules: [{name: a as tried, triedWith: {a: a}}]"))]);
    let mut command = caulk(&["try", "--context=a", "-c", "proven.yaml", "--output", "proven.yaml"]);
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    run(command.current_dir(&home), pod).fails(2, "the rules that `--output` would replace");
}

//! The webhook, as a client sees it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::server::{Server, client, request, review, write_certificate};
use crate::common::{ONE_CONTAINER, caulk, deployment, eventually, folder, policy, project, read, run, yaml};

const QUOTA: &str = "quotas: [{selector: {matchLabels: {tenant: a}}, perPod: {limits.cpu: 500m}}]";

fn pod(cpu: &str) -> Value {
    yaml(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{generateName: web-, labels: {{tenant: a}}}}, spec: {{containers: [{{name: main, image: main, resources: {{limits: {{cpu: {cpu}}}}}}}]}}}}"
    ))
}

fn owned(mut object: Value, api_version: &str, kind: &str) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": api_version, "kind": kind, "name": "o", "uid": "1", "controller": true}]);
    object
}

fn mutated(server: &Server, object: &Value, old: Option<&Value>) -> Value {
    let response = server.review("/mutate", &request(object, old));
    assert_eq!(response["allowed"], true, "{response}");
    let mut object = object.clone();
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&base64::Engine::decode(&base64::prelude::BASE64_STANDARD, patch).unwrap()).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
    }
    object
}

fn allows(server: &Server, request: &Value) -> bool {
    server.review("/validate", request)["allowed"].as_bool().unwrap()
}

#[test]
fn mutation_leaves_to_kubernetes_what_is_its_own() {
    let server = Server::start(&policy(
        "rules:\n- {tolerations: [operator: Exists], podDisruptionBudget: true}\n- {target: {kind: Deployment, namespace: shop}, replicas: 5}\n- {target: {name: absent}, probes: true}\n\
         patches:\n- {target: {kind: Deployment}, patch: '[{op: add, path: /spec/paused, value: true}]'}\n- {target: {kind: Deployment}, patch: 'spec: {selector: {matchExpressions: [{key: app, operator: Exists}]}}'}",
    ));
    let tolerations = json!([{"operator": "Exists"}]);
    assert_eq!(mutated(&server, &pod("1"), None)["spec"]["tolerations"], tolerations);
    assert_eq!(
        mutated(&server, &owned(pod("1"), "example.com/v1", "Tunnel"), None)["spec"]["tolerations"],
        tolerations
    );
    let controlled = owned(pod("1"), "apps/v1", "DaemonSet");
    let mut by_its_controller = request(&controlled, None);
    by_its_controller["userInfo"]["username"] = "system:serviceaccount:kube-system:daemon-set-controller".into();
    assert_eq!(server.review("/mutate", &by_its_controller)["patch"], Value::Null);
    assert_eq!(mutated(&server, &controlled, None)["spec"]["tolerations"], tolerations);
    assert_eq!(mutated(&server, &pod("1"), Some(&pod("1"))), pod("1"));

    let web = deployment("web", ONE_CONTAINER);
    let (created, updated) = (&mutated(&server, &web, None)["spec"], &mutated(&server, &web, Some(&web))["spec"]);
    assert_eq!((&created["replicas"], &created["paused"]), (&json!(5), &json!(true)));
    assert_eq!(
        (&updated["replicas"], &updated["paused"], &updated["selector"]),
        (&json!(2), &Value::Null, &web["spec"]["selector"])
    );
    assert_eq!(updated["template"]["spec"]["tolerations"], tolerations);
    assert!(
        server.log().contains("creates no objects") && server.log().contains("no effect here: podDisruptionBudget")
    );
}

#[test]
fn validation_refuses_errors_and_passes_warnings_on() {
    let server = Server::start(&policy(&format!("{QUOTA}\nrules: [podSecurity: {{assumeNonRoot: false}}]")));
    let response = server.review("/validate", &request(&pod("500m"), None));
    assert_eq!(response["allowed"], true);
    assert!(response["warnings"][0].as_str().unwrap().contains("pod-security-violation"));
    let response = server.review("/validate", &request(&owned(pod("501m"), "apps/v1", "ReplicaSet"), None));
    assert!(
        response["allowed"] == false && response["status"]["message"].as_str().unwrap().contains("limits.cpu is 501m")
    );

    let mut resize = request(&pod("2"), Some(&pod("100m")));
    resize["subResource"] = "resize".into();
    assert!(!allows(&server, &resize));
    resize["subResource"] = "status".into();
    assert!(allows(&server, &resize));

    let mut held = pod("2");
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    assert!(allows(&server, &request(&pod("2"), Some(&held))));
    assert!(!allows(&server, &request(&pod("3"), Some(&held))));
}

#[test]
fn bad_requests_are_answered_and_harm_no_other() {
    let server = Server::start(&policy(QUOTA));
    let mut silent = TcpStream::connect(server.url.trim_start_matches("https://")).unwrap();
    let deep = review(&request(&pod("1"), None)).replace("\"main\"", &"[".repeat(100_000));
    for body in ["", "{}", "{\"password\": \"hunter2\"", &deep, &review(&Value::Null)] {
        assert_eq!(server.post("/mutate", body.as_bytes()).0, 400);
    }
    assert_eq!(server.post("/other", b"").0, 404);
    let huge =
        server
            .client
            .post(format!("{}/mutate", server.url))
            .header("expect", "100-continue")
            .send(&vec![b' '; (8 << 20) + 1]);
    assert_eq!(huge.unwrap().status(), 413);
    for route in ["healthz", "readyz"] {
        assert_eq!(server.client.get(format!("{}/{route}", server.url)).call().unwrap().status(), 200);
    }
    assert!(allows(&server, &request(&pod("1m"), None)) && !server.log().contains("hunter2"));

    // A client that stalls in its handshake is cut off.
    silent.write_all(&[0x16]).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
#[cfg(unix)]
fn a_mounted_policy_and_the_certificate_are_reloaded_and_a_bad_policy_is_not() {
    use std::os::unix::fs::symlink;
    let files = folder(&[
        ("mount/..1/limitCPU", "500m"),
        ("mount/..2/limitCPU", "many"),
        ("mount/..3/limitCPU", "2"),
        ("mount/labelSelector", ""),
    ]);
    let mount = files.path().join("mount");
    // As the kubelet does it.
    let publish = |revision: &str| {
        symlink(revision, mount.join("..new"))
            .and_then(|()| std::fs::rename(mount.join("..new"), mount.join("..data")))
            .unwrap()
    };
    publish("..1");
    symlink("..data/limitCPU", mount.join("limitCPU")).unwrap();
    let server = Server::start_in(files, "mount", &[]);
    let is_allowed = || allows(&server, &request(&pod("1"), None));
    assert!(!is_allowed());

    publish("..2");
    eventually("the complaint", || server.log().contains("keeping the old policy").then_some(()));
    assert!(server.log().contains("`many` is not a quantity") && !is_allowed());
    publish("..3");
    eventually("the new policy", || is_allowed().then_some(()));

    let renewed = client(&write_certificate(server.folder.path()));
    eventually("the new certificate", || renewed.get(format!("{}/healthz", server.url)).call().ok());
}

#[test]
#[cfg(unix)]
fn an_open_request_is_answered_after_sigterm() {
    /// A body that waits until the server has been told to stop.
    struct Late<'a>(&'a Server, &'a [u8]);
    impl Read for Late<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            if !self.0.log().contains("stopping") {
                run(Command::new("sh").args(["-c", &format!("kill -TERM {}", self.0.process.0.id())]), "").ok();
                eventually("the signal", || self.0.log().contains("stopping").then_some(()));
            }
            self.1.read(buffer)
        }
    }
    let mut server = Server::start(&policy(QUOTA));
    let body = review(&request(&pod("1m"), None));
    let mut late = Late(&server, body.as_bytes());
    let post = server.client.post(format!("{}/validate", server.url)).header("expect", "100-continue");
    assert_eq!(post.send(ureq::SendBody::from_reader(&mut late)).unwrap().status(), 200);
    assert!(server.process.0.wait().unwrap().success());
}

#[test]
fn a_bad_start_is_fatal() {
    let files = folder(&[("bad.yaml", &policy("rules: 1")), ("empty.yaml", ""), ("good.yaml", &policy("{}"))]);
    write_certificate(files.path());
    let serve = |args: &[&str]| {
        run(caulk(&["serve", "--listen", "127.0.0.1:0", "--tls-cert", "tls.crt"]).args(args).current_dir(&files), "")
    };
    serve(&["--tls-key", "tls.key"]).fails(2, "needs a policy");
    serve(&["--tls-key", "tls.key", "-c", "absent.yaml"]).fails(2, "can't read absent.yaml");
    serve(&["--tls-key", "tls.key", "-c", "bad.yaml"]).fails(2, "bad.yaml:4");
    serve(&["--tls-key", "tls.key", "-c", "empty.yaml"]).fails(2, "empty.yaml is empty");
    serve(&["--tls-key", "tls.crt", "-c", "good.yaml"]).fails(2, "no PEM private key");
}

#[test]
fn an_owner_counts_only_on_the_word_of_a_controller() {
    let files = folder(&[("policy.yaml", &policy("rules: [podSecurity: {level: baseline, enforce: true}]"))]);
    let server = Server::start_in(files, "policy.yaml", &["--controller=system:serviceaccount:argo:rollouts"]);
    let from = |user: &str, object: &Value, old: Option<&Value>| {
        let mut request = request(object, old);
        request["userInfo"]["username"] = user.into();
        allows(&server, &request)
    };
    let mut on_the_host = owned(pod("1"), "apps/v1", "ReplicaSet");
    on_the_host["spec"]["hostPID"] = true.into();
    for (user, is_a_controller) in [
        ("system:serviceaccount:kube-system:replicaset-controller", true),
        ("system:kube-controller-manager", true),
        ("system:serviceaccount:argo:rollouts", true),
        ("system:serviceaccount:shop:replicaset-controller", false),
        ("system:serviceaccount:kube-system:default", false),
        ("someone", false),
    ] {
        assert_eq!(from(user, &on_the_host, None), is_a_controller, "{user}");
    }

    let mut plain = owned(deployment("web", ONE_CONTAINER), "apps/v1", "Deployment");
    plain["kind"] = "ReplicaSet".into();
    let mut worse = plain.clone();
    worse["spec"]["template"]["spec"]["hostPID"] = true.into();
    assert!(from("someone", &plain, None) && !from("someone", &worse, Some(&plain)));
    assert!(from("someone", &worse, Some(&worse)));
}

const LOCK: &str =
    "apiVersion: caulk.dev/v1\nkind: ImageLock\nimages:\n  - name: docker.io/library/other:1\n    excluded: true\n";

#[test]
fn files_that_would_make_it_refuse_pods_are_refused_at_the_start_and_on_a_reload() {
    let floor = policy("rules: [{locked: true, podSecurity: {runAsUser: 1000}, resources: {limits: {cpu: 1}}}]");
    let overlay = |more: &str| policy(&format!("extends: [floor.yaml]\nlock: caulk.lock\n{more}"));
    let patch = r#"[{op: add, path: /spec/template/spec/hostPID, value: true}]"#;
    let bad = [
        ("caulk.lock", String::new(), "the lock has no image"),
        ("caulk.lock", LOCK.replace("excluded", "exclude"), "unknown key `exclude`"),
        ("p.yaml", overlay("rules: [podSecurity: false]"), "switches off `podSecurity`"),
        (
            "p.yaml",
            overlay("rules: [{target: {kind: Pod, name: '(a|b)-.*', labelSelector: c=d}, skip: true}]"),
            "skips it",
        ),
        ("p.yaml", overlay("rules: [{containers: [web], resources: {limits: {cpu: 2}}}]"), "gets round"),
        ("p.yaml", overlay(&format!("patches: [{{target: {{name: web}}, patch: '{patch}'}}]")), "gets round"),
        ("p.yaml", policy("rules: [{target: {name: web}, podSecurity: true}]"), "`podSecurity: {assumeNonRoot: true}`"),
    ];
    let good = overlay("rules: [{target: {name: web}, podSecurity: {readOnlyRootFilesystem: true}}]");
    let files = || folder(&[("floor.yaml", &floor), ("p.yaml", &good), ("caulk.lock", LOCK)]);
    let server = Server::start_in(files(), "p.yaml", &[]);
    for (file, text, cause) in bad {
        let at_the_start = files();
        write_certificate(at_the_start.path());
        std::fs::write(at_the_start.path().join(file), &text).unwrap();
        let mut serve =
            caulk(&["serve", "--listen=127.0.0.1:0", "--tls-cert=tls.crt", "--tls-key=absent", "-c", "p.yaml"]);
        run(serve.current_dir(&at_the_start), "").fails(2, cause);

        let (before, logged) = (read(server.path(file)), server.log().len());
        std::fs::write(server.path(file), &text).unwrap();
        eventually(cause, || server.log()[logged..].contains(cause).then_some(()));
        assert!(server.log()[logged..].contains("keeping the old policy"));
        let web = mutated(&server, &deployment("web", ONE_CONTAINER), None);
        assert_eq!(web["spec"]["template"]["spec"]["securityContext"]["runAsUser"], 1000);
        std::fs::write(server.path(file), before).unwrap();
    }
}

#[test]
fn a_flag_that_does_nothing_here_is_warned_of() {
    let flags = ["--report=report.json", "--fail-on=warning", "--verbose"];
    let server = Server::start_in(folder(&[("policy.yaml", &policy(QUOTA))]), "policy.yaml", &flags);
    for flag in ["`--report`", "`--fail-on`", "`--verbose`"] {
        assert!(server.log().lines().any(|line| line.contains("warning") && line.contains(flag)), "{}", server.log());
    }
    assert!(!Server::start(&policy(QUOTA)).log().contains("warning"));
}

#[test]
fn one_review_cannot_take_the_server_down() {
    let server = Server::start(&policy(QUOTA));
    let mut dense = pod("1m");
    dense["spec"]["dense"] = "VALUES".into();
    let with = |values: String| review(&request(&dense, None)).replace("\"VALUES\"", &values);
    let (status, answer) = server.post("/mutate", with(format!("[{}0]", "0,".repeat(300_000))).as_bytes());
    assert_eq!((status, answer.as_str()), (413, "the body has more than 250000 values\n"));
    assert_eq!(server.post("/mutate", with(json!("\"0,".repeat(300_000)).to_string()).as_bytes()).0, 200);

    // Tests always unwind, so only the manifest can tell that a release build survives a panic.
    assert!(!read(project("Cargo.toml")).lines().any(|line| line.starts_with("panic = \"abort")));
}

#[test]
fn an_update_is_refused_only_for_what_it_makes_worse() {
    let server = Server::start(&policy(QUOTA));
    let update = |old: &Value, new: &Value| allows(&server, &request(new, Some(old)));
    let mut labelled = pod("2");
    labelled["metadata"]["labels"]["team"] = "shop".into();
    assert!(update(&pod("2"), &labelled) && update(&pod("2"), &pod("1")));
    assert!(!update(&pod("2"), &pod("2001m")) && !update(&pod("500m"), &pod("501m")));

    // A label that brings a pod under a quota is a change for the worse.
    labelled["metadata"]["labels"]["tenant"] = "b".into();
    assert!(!update(&labelled, &pod("2")));
}

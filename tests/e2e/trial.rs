//! `caulk try` on a real kubelet. What it proposes is then installed, and judged by the cluster.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{Ran, eventually, objects, policy, project, read, run, stream, yaml};
use crate::node::{NINE, Namespace, Node, REGISTRY};

const FURTHER: &str = "testdata/programs-further.yaml";

fn command(namespace: &Namespace<'_>, flags: &str) -> String {
    format!("exec caulk try --context local --namespace {} --yes --settle 3s {flags} render.yaml", namespace.name)
}

/// All that a user put in a namespace, and its pods, without what changes by itself.
fn contents(namespace: &Namespace<'_>) -> Vec<Value> {
    let kinds = "pods,services,deployments,replicasets,statefulsets,persistentvolumeclaims,secrets,configmaps";
    let lasting =
        |it: Value| json!([it["kind"], it["metadata"]["uid"], it["metadata"]["labels"], it["spec"], it["data"]]);
    namespace.list(kinds).into_iter().map(lasting).collect()
}

fn trial_pods(namespace: &Namespace<'_>) -> Vec<Value> {
    namespace.list("pods --selector caulk.dev/trial")
}

/// The objects of `render` with these names.
fn only(render: &str, names: &[&str]) -> String {
    let mut objects = objects(render);
    objects.retain(|object| names.iter().any(|name| object["metadata"]["name"] == *name));
    stream(&objects)
}

/// The pod spec of a workload.
fn spec(render: &str, name: &str) -> Value {
    let is_it = |object: &Value| object["metadata"]["name"] == name && object["kind"] != "Service";
    objects(render).into_iter().find(is_it).unwrap()["spec"]["template"]["spec"].clone()
}

fn mount_paths(spec: &Value) -> Vec<&str> {
    let mounts = spec["containers"][0]["volumeMounts"].as_array().into_iter().flatten();
    mounts.map(|mount| mount["mountPath"].as_str().unwrap()).collect()
}

#[test]
fn the_steps_by_hand_take_the_nine_programs_from_a_chart_to_a_restricted_install() {
    let node = Node::take();
    let namespace = node.namespace();
    node.run("mkdir -p chart/templates", "").ok();
    node.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    node.write("chart/templates/all.yaml", &node.push(NINE));

    let guide = read(project("docs/try.md"));
    let blocks: Vec<_> = guide.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let script = blocks.concat().replace("kind-test", "local").replace("-n shop", &format!("-n {}", namespace.name));
    let script = script.replace("caulk lock", &format!("caulk lock --plain-http {REGISTRY}"));
    assert!(script.contains("caulk try") && script.contains("helm upgrade"), "{script}");
    let ran = node.run(&script, "y\n");
    assert_eq!(ran.status, 0, "{}", ran.stderr);

    namespace.kubectl("delete pods --field-selector status.phase=Running --grace-period 1 --selector app", "").ok();
    let seen = namespace.watch();
    assert_eq!((seen.failing(), seen.restricted().len()), (vec![], 9), "{}", ran.stderr);
    assert_eq!(trial_pods(&namespace), [] as [Value; 0]);

    let mend = "caulk -c policy.yaml -c proven.yaml --fail-on warning";
    let mended = node.run(&format!("{mend} <render.yaml"), "").ok();
    assert_eq!(node.run(mend, &mended).ok(), mended);
    assert_eq!(spec(&mended, "numeric-user")["securityContext"]["runAsUser"], Value::Null);
    assert_eq!(spec(&mended, "steps-down")["securityContext"]["runAsUser"], 990);
    assert_eq!(mount_paths(&spec(&mended, "idle-root")), [""; 0]);
    assert_eq!(mount_paths(&spec(&mended, "root-writes")), ["/srv/alerts"]);
}

#[test]
fn further_programs_meet_a_strict_policy_without_a_lock() {
    let node = Node::take();
    let render = node.push(FURTHER) + &only(&node.push(NINE), &["named-user", "file-capability"]);
    node.write("render.yaml", &render);
    let strict = "{level: restricted, enforce: true, runAsUser: 65532, readOnlyRootFilesystem: true}";
    let exception = "{target: {name: edits-itself}, podSecurity: {level: baseline}}";
    node.write(
        "policy.yaml",
        &policy(&format!("rules: [{{podSecurity: {strict}, probes: {{readiness: auto, guess: false}}}}, {exception}]")),
    );
    let namespace = node.namespace();
    let proven = node.run(&command(&namespace, "-c policy.yaml"), "").ok();
    node.write("proven.yaml", &proven);

    let mend = "caulk -c policy.yaml -c proven.yaml --fail-on warning";
    let mended = node.run(mend, &render).ok();
    namespace.kubectl("apply --filename -", &mended).ok();
    let seen = namespace.watch();
    assert_eq!(seen.failing(), [], "{proven}");
    assert_eq!(
        seen.restricted(),
        ["balancer", "database", "file-capability", "named-user", "no-shell", "pid-file", "silent"]
    );
    assert_eq!(mount_paths(&spec(&mended, "silent")), ["/opt/store"]);
    let needs_root = spec(&mended, "edits-itself");
    let capabilities = &needs_root["containers"][0]["securityContext"]["capabilities"];
    assert_eq!(*capabilities, yaml("{drop: [ALL], add: [SETGID, SETUID]}"));
    assert_eq!(mount_paths(&needs_root), [""; 0]);
    assert!(proven.contains("/opt/cache/started"), "{proven}");

    node.run(mend, &render.replace("pid-file:1", "pid-file:2")).fails(1, "try again");
}

#[test]
fn awkward_workloads_are_tried_beside_their_install_and_leave_it_as_it_was() {
    let node = Node::take();
    node.push(NINE);
    let render = read(project("testdata/programs-awkward.yaml"));
    node.write("render.yaml", &render);
    let namespace = node.install(&render);
    let starts = || namespace.kubectl("exec stateful-0 -- cat /store/starts", "").ok();
    assert_eq!(namespace.watch().failing(), []);
    let before = contents(&namespace);

    let (ran, pods) = std::thread::scope(|scope| {
        let mut command = node.shell(&command(&namespace, ""));
        let trial = scope.spawn(move || run(&mut command, ""));
        let mut pods = Vec::new();
        while !trial.is_finished() {
            pods.extend(namespace.list("pods").into_iter().filter(|pod| pod["metadata"]["ownerReferences"].is_null()));
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        (trial.join().unwrap(), pods)
    });
    ran.fails(1, "inconclusive");
    assert_eq!(contents(&namespace), before);
    assert_eq!(starts(), "started\n");
    assert!(pods.iter().any(|pod| pod["spec"]["hostname"] == "stateful-0"));
    for pod in &pods {
        assert_eq!(Vec::from_iter(pod["metadata"]["labels"].as_object().unwrap().keys()), ["caulk.dev/trial"]);
        assert!(pod["spec"]["activeDeadlineSeconds"].is_u64());
        assert!(!["hostPort", "store-stateful-0"].iter().any(|field| pod["spec"].to_string().contains(field)));
    }
    let Ran { stdout: proven, stderr, .. } = ran;
    for text in [&proven, &stderr] {
        assert!(
            text.contains("(hidden)") && !text.contains("correct-horse") && !text.contains(['\x1b', '\r']),
            "{text}"
        );
    }
    let rules = yaml(&proven)["spec"]["rules"].clone();
    let targets: Vec<_> = rules.as_array().unwrap().iter().map(|rule| &rule["target"]["name"]).collect();
    assert_eq!(targets, ["several", "stateful", "never-bound", "broken"]);

    node.write("proven.yaml", &proven);
    node.run("caulk -c proven.yaml", &render).fails(1, "the trial found no settings");
    node.run("yq -i 'del(.spec.rules[3])' proven.yaml", "").ok();
    let mended = node.run("caulk init >policy.yaml; caulk -c policy.yaml -c proven.yaml", &render).ok();
    assert_eq!(spec(&mended, "never-bound")["containers"][0]["readinessProbe"]["tcpSocket"]["port"], 4222);
    assert_eq!(spec(&mended, "stateful")["containers"][0]["readinessProbe"]["tcpSocket"]["port"], 4222);
    namespace.kubectl("delete deployments,statefulsets --all", "").ok();
    namespace.kubectl("delete pods --all --grace-period 1", "").ok();

    namespace.kubectl("apply --filename -", &mended).ok();
    let seen = namespace.watch();
    assert_eq!((seen.failing(), seen.restricted()), (vec![], vec!["several", "stateful"]), "{proven}");
    assert_eq!(starts(), "started\nstarted\n");
}

#[test]
fn a_worker_that_stays_up_but_is_denied_its_work_keeps_its_user() {
    let node = Node::take();
    let mut worker = objects(&only(&node.push(NINE), &["idle-root"]));
    worker.retain(|object| object["kind"] == "Deployment");
    let container = &mut worker[0]["spec"]["template"]["spec"]["containers"][0];
    let script = "trap exit TERM; while :; do date >>/etc/passwd; sleep 1; done";
    *container = json!({"name": "worker", "image": container["image"], "command": ["sh", "-c", script]});
    node.write("render.yaml", &stream(&worker));
    let proven = node.run(&command(&node.namespace(), "--timeout 10s"), "").ok();
    assert_eq!(yaml(&proven)["spec"]["rules"][0]["podSecurity"]["level"], "baseline", "{proven}");
    assert!(proven.contains("logged a denial") && !proven.contains("runAsUser"), "{proven}");
}

#[test]
fn no_pod_outlasts_an_interrupt_or_the_next_run() {
    let node = Node::take();
    node.write("render.yaml", &only(&node.push(NINE), &["idle-root", "low-port"]));
    // kubectl would then delete nothing.
    node.run("mkdir .kube", "").ok();
    let interactive = "defaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]";
    node.write(".kube/kuberc", &format!("apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n{interactive}"));
    let namespace = node.namespace();
    let stopped_by = |signal: &str| {
        let mut caulk = node.shell(&command(&namespace, ""));
        let before = trial_pods(&namespace);
        let child = caulk.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let is_new = |pod: &Value| before.iter().all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"]);
        eventually("a trial pod", || trial_pods(&namespace).into_iter().find(is_new));
        node.run(&format!("kill -{signal} {}", child.id()), "").ok();
        child.wait_with_output().unwrap()
    };
    stopped_by("KILL");
    assert_ne!(trial_pods(&namespace), [] as [Value; 0]);

    let output = stopped_by("INT");
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&output.status), Some(2));
    assert_eq!((output.stdout, namespace.list("pods")), (vec![], vec![]));
    node.run("rm .kube/kuberc", "").ok();
}

#[test]
fn the_clusters_faults_are_no_verdict() {
    let node = Node::take();
    let render = only(&node.push(NINE), &["idle-root"]);
    let namespace = node.namespace();
    let is_not_tried = |render: &str, saying: &str| {
        node.write("render.yaml", render);
        let ran = node.run(&command(&namespace, ""), "");
        ran.fails(2, saying);
        assert!(ran.stderr.contains("not tried") && !ran.stderr.contains("inconclusive"), "{}", ran.stderr);
        assert_eq!((ran.stdout.as_str(), namespace.list("pods")), ("", vec![]));
    };
    is_not_tried(&render.replace("idle-root:1", "idle-root:absent"), "can't be pulled");

    namespace.kubectl("create quota full --hard pods=0", "").ok();
    eventually("the quota", || namespace.list("quota")[0]["status"]["used"].as_object().map(drop));
    is_not_tried(&render, "make room in the namespace's quota");

    let token = namespace.kubectl("create token default", "").ok();
    let as_nobody =
        "kubectl config view --flatten >own; export KUBECONFIG=own; kubectl config set-credentials admin --token";
    let ran = node.run(&format!("{as_nobody} {}; {}", token.trim(), command(&namespace, "")), "");
    ran.fails(2, "you may not create pods");
}

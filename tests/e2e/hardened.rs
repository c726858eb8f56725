//! Hardened pods start: what `podSecurity` does with a lock, on a real kubelet.

use serde_json::json;

use crate::common::{objects, policy, stream};
use crate::node::{NINE, Node, REGISTRY};

const NOT_ROOT: [&str; 4] = ["file-capability", "named-owner", "named-user", "numeric-user"];

fn lock(node: &Node, flags: &str, render: &str) {
    node.run(&format!("caulk lock --plain-http {REGISTRY} {flags}"), render).ok();
}

#[test]
fn the_nine_programs_serve_as_rendered_and_a_bet_on_non_root_stops_most() {
    let node = Node::take();
    let render = node.push(NINE);
    let seen = node.install(&render).watch();
    assert_eq!((seen.failing(), seen.serving().len()), (vec![], 9));
    assert_eq!(seen.restricted(), [""; 0]);

    node.write("policy.yaml", &policy("rules: [{podSecurity: {assumeNonRoot: true}}]"));
    let seen = node.install(&node.run("caulk --config policy.yaml", &render).ok()).watch();
    assert_eq!((seen.serving(), seen.restricted().len()), (vec!["numeric-user"], 9));
}

#[test]
fn with_a_lock_all_nine_serve_and_those_that_are_not_root_are_restricted() {
    let node = Node::take();
    let render = node.push(NINE);
    // The chart's registry can't be reached, so only a mirror gets the images locked and pulled.
    let chart = render.replace(REGISTRY, "chart.invalid");
    let spec = format!(
        "lock: caulk.lock\npinDigests: true\nregistries: {{mirrors: {{chart.invalid: '{REGISTRY}'}}, allowed: ['{REGISTRY}']}}\n\
         rules: [{{podSecurity: {{level: restricted}}, probes: {{readiness: auto, guess: true}}}}]"
    );
    node.write("policy.yaml", &policy(&spec));
    lock(&node, "--config policy.yaml", &chart);
    let mended = node.run("caulk --config policy.yaml", &chart).ok();
    assert_eq!(mended.matches(":1@sha256:").count(), 9);

    let seen = node.install(&mended).watch();
    assert_eq!((seen.failing(), seen.serving().len()), (vec![], 9));
    assert_eq!(seen.restricted(), NOT_ROOT);
}

#[test]
fn the_policy_that_init_writes_leaves_all_nine_serving_with_or_without_a_lock() {
    let node = Node::take();
    let render = node.push(NINE);
    node.write("render.yaml", &render);
    for restricted in [&[][..], &NOT_ROOT] {
        let mended = node.run("caulk init render.yaml > policy.yaml; caulk --config policy.yaml", &render).ok();
        let seen = node.install(&mended).watch();
        assert_eq!((seen.failing(), seen.serving().len()), (vec![], 9));
        assert_eq!(seen.restricted(), restricted);
        lock(&node, "", &render);
    }
}

#[test]
fn a_setuid_helper_and_a_builders_sandbox_keep_what_they_need() {
    let node = Node::take();
    let render = node.push("testdata/programs-privileged.yaml");
    node.write("render.yaml", &render);
    node.write("blind.yaml", &policy("rules: [podSecurity: {assumeNonRoot: true}]"));
    let blind = node.install(&node.run("caulk --config blind.yaml", &render).ok());
    lock(&node, "", &render);
    let ran = node.run("caulk init render.yaml > policy.yaml; caulk --config policy.yaml", &render);
    ran.fails(0, "which is setuid");
    let seen = node.install(&ran.stdout).watch();
    assert_eq!((seen.failing(), seen.restricted()), (vec![], vec!["idle-setuid"]));
    assert_eq!(blind.watch().serving(), ["idle-setuid"]);
}

#[test]
fn images_that_are_packed_in_other_ways_serve_under_a_read_only_root_too() {
    let node = Node::take();
    let render = node.push("testdata/programs-not-root.yaml");
    node.write("policy.yaml", &policy(
        "lock: caulk.lock\nrules:\n- podSecurity: {runAsUser: 65532, readOnlyRootFilesystem: true}\n- {target: {name: only-command}, extraArgs: [-v]}",
    ));
    lock(&node, "--config policy.yaml", &render);
    let seen = node.install(&node.run("caulk --config policy.yaml", &render).ok()).watch();
    assert_eq!((seen.failing(), seen.serving().len()), (vec![], 6));
    assert_eq!(seen.restricted(), ["behind-script", "only-command", "own-volume", "root-on-80", "stray-ping"]);
}

#[test]
fn with_no_lock_and_no_bet_every_program_serves_or_the_run_is_refused() {
    let node = Node::take();
    node.write("policy.yaml", &policy("rules: [podSecurity: true]"));
    for (file, count) in [(NINE, 9), ("testdata/programs-not-root.yaml", 6), ("testdata/programs-further.yaml", 6)] {
        let mut render = objects(&node.push(file));
        // As a chart does that names the image's own user.
        for workload in render.iter_mut().filter(|object| object["kind"] == "Deployment") {
            if ["file-capability", "raw-sockets"].iter().any(|name| workload["metadata"]["name"] == *name) {
                workload["spec"]["template"]["spec"]["securityContext"] = json!({"runAsUser": 1000});
            }
        }
        node.run("caulk --config policy.yaml", &stream(&render)).fails(1, "image-user-unknown");
        let mended = node.run("caulk", &stream(&render)).ok();
        assert_eq!(mended.matches("RuntimeDefault").count(), count);
        let seen = node.install(&mended).watch();
        assert_eq!((seen.failing(), seen.serving().len()), (vec![], count));
    }
}

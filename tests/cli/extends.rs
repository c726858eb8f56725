//! `extends`, the note about `CAULK_CONFIG`, and `mark`.

use serde_json::{Value, json};

use crate::common::{
    ONE_CONTAINER, caulk, deployment, findings, folder, objects, policy, read, run, stream, with_policy, with_specs,
    yaml,
};

fn web() -> String {
    stream(&[deployment("web", "containers: [{name: main, image: main, args: [serve]}]")])
}

fn args(output: &str) -> Value {
    objects(output)[0]["spec"]["template"]["spec"]["containers"][0]["args"].clone()
}

/// What the filter makes of the workload by `p.yaml`, among these files.
fn filtered_in(files: &[(&str, &str)]) -> String {
    let files = folder(files);
    run(caulk(&["-c", "p.yaml"]).current_dir(&files), web()).ok()
}

const DIAMOND: [(&str, &str); 4] = [
    ("org.yaml", "rules: [extraArgs: [org]]"),
    ("clusters/a.yaml", "extends: [../org.yaml]\nrules: [extraArgs: [a]]"),
    ("clusters/b.yaml", "extends: [../clusters/../org.yaml]\nrules: [extraArgs: [b]]"),
    ("charts/web/policy.yaml", "extends: [../../clusters/a.yaml, ../../clusters/b.yaml]\nrules: [extraArgs: [web]]"),
];

#[test]
fn files_apply_in_order_and_once_however_they_are_reached() {
    let calls: [&[&str]; 3] = [
        &["-c", "charts/web/policy.yaml"],
        &["-c", "org.yaml", "-c", "charts/web/policy.yaml"],
        &["-c", "charts/web/policy.yaml", "-c", "org.yaml"],
    ];
    for call in calls {
        assert_eq!(args(&with_specs(&DIAMOND, call, web()).0.ok()), json!(["serve", "org", "a", "b", "web"]));
    }
    let named_twice = with_specs(&DIAMOND, &["-c", "org.yaml", "-c", "org.yaml"], web()).0.ok();
    assert_eq!(args(&named_twice), json!(["serve", "org", "org"]));
}

#[test]
fn the_paths_in_an_extended_file_start_from_its_own_folder() {
    let base = policy("patches: [{path: patch.yaml, target: {kind: Deployment}}]");
    let files = [
        ("base/org.yaml", &*base),
        ("base/patch.yaml", "spec: {paused: true}"),
        ("p.yaml", &policy("extends: [base/org.yaml]")),
    ];
    let output = filtered_in(&files);
    assert_eq!(objects(&output)[0]["spec"]["paused"], true);
}

#[test]
fn a_cycle_a_missing_file_and_an_endless_chain_are_errors() {
    let refused = |specs: &[(&str, &str)], saying| with_specs(specs, &["-c", "0.yaml"], web()).0.fails(2, saying);
    refused(&[("0.yaml", "extends: [1.yaml]"), ("1.yaml", "extends: [./0.yaml]")], "0.yaml → 1.yaml → 0.yaml");
    refused(&[("0.yaml", "extends: [0.yaml]")], "extend each other");
    refused(&[("0.yaml", "extends: [absent.yaml]")], "0.yaml:4");
    refused(&[("0.yaml", "extends: [1.yaml]"), ("1.yaml", "rules: [podSecurty: true]")], "1.yaml:4");
    refused(&[("0.yaml", "extends: ['https://example.com/p.yaml']")], "fetches nothing");
    let chain: Vec<_> = (0..40).map(|at| (format!("{at}.yaml"), format!("extends: [{}.yaml]", at + 1))).collect();
    refused(&Vec::from_iter(chain.iter().map(|(name, spec)| (&**name, &**spec))), "more than 32 files");
}

#[test]
fn the_keys_of_a_config_map_extend_each_other_whether_it_is_mounted_or_not() {
    let (chart, org) =
        (policy("extends: [org.yaml]\nrules: [extraArgs: [chart]]"), policy("rules: [extraArgs: [org]]"));
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"chart.yaml": chart, "org.yaml": org}});
    let files =
        folder(&[("mount/chart.yaml", &chart), ("mount/org.yaml", &org), ("map.json", &config_map.to_string())]);
    for config in ["mount", "map.json"] {
        let output = run(caulk(&["-c", config]).current_dir(&files), web()).ok();
        assert_eq!(args(&output), json!(["serve", "org", "chart"]), "{config}");
    }
}

#[cfg(feature = "serve")]
#[test]
fn the_webhook_follows_a_file_that_its_policy_extends() {
    use crate::common::server::{Server, request};
    let files = folder(&[("policy.yaml", &policy("extends: [org/floor.yaml]")), ("org/floor.yaml", &policy("{}"))]);
    let server = Server::start_in(files, "policy.yaml", &[]);
    let allows = || server.review("/validate", &request(&deployment("web", ONE_CONTAINER), None))["allowed"] == true;
    assert!(allows());
    std::fs::write(server.path("org/floor.yaml"), policy("rules: [podSecurity: {enforce: true, runAsUser: 1}]"))
        .unwrap();
    crate::common::eventually("the reload", || (!allows()).then_some(()));
}

#[test]
fn a_flag_that_leaves_out_the_variables_policy_gets_a_note() {
    let (empty, extending) = (policy("{}"), policy("extends: [org.yaml]"));
    let files = folder(&[("org.yaml", &empty), ("alone.yaml", &empty), ("extending.yaml", &extending)]);
    let calls: [(&[&str], usize); 4] = [
        (&[], 0),
        (&["-c", "alone.yaml"], 1),
        (&["-c", "extending.yaml"], 0),
        (&["-c", "./org.yaml", "-c", "alone.yaml"], 0),
    ];
    for (call, notes) in calls {
        let ran =
            run(caulk(call).args(["--report", "r.json"]).env("CAULK_CONFIG", "org.yaml").current_dir(&files), web());
        assert_eq!(findings(&yaml(&read(files.path().join("r.json"))), "config-replaced").len(), notes, "{call:?}");
        assert_eq!(ran.stderr.contains("org.yaml doesn't apply"), notes == 1);
    }
}

#[test]
fn an_empty_file_of_a_policy_is_an_error_unless_it_has_a_comment() {
    let (extending, patching) = (policy("extends: [part.yaml]"), policy("patches: [path: part.yaml]"));
    for config in ["part.yaml", "extending.yaml", "patching.yaml"] {
        let with_part = |text: &str| {
            let files = folder(&[("part.yaml", text), ("extending.yaml", &extending), ("patching.yaml", &patching)]);
            run(caulk(&["-c", config, "--fail-on", "warning"]).current_dir(&files), web())
        };
        for blank in ["", "\u{feff}\r\n"] {
            with_part(blank).fails(2, "error[empty-policy]: part.yaml is empty");
        }
        assert_eq!(with_part("# nothing yet\n").ok(), web());
    }
}

fn mark(output: &str) -> Value {
    objects(output)[0]["metadata"]["annotations"]["caulk.dev/policy"].clone()
}

#[test]
fn a_mark_is_the_reports_digest_and_leaves_the_pods_alone() {
    let (ran, report) = with_specs(&[("p.yaml", "mark: true\nrules: [skip: true]")], &["-c", "p.yaml"], web());
    let output = ran.ok();
    assert_eq!(mark(&output), report["policy"]);
    assert_eq!(objects(&output)[0]["spec"], objects(&web())[0]["spec"]);

    let other = policy("mark: true");
    with_policy(&other, &["check"], &output).ok();
    assert_eq!(with_policy(&other, &["check"], web()).status, 1, "one without a mark is a gap");
}

#[test]
fn the_digest_follows_what_the_policy_says_and_not_how() {
    let digest = |files: &[(&str, &str)]| mark(&filtered_in(files));
    let plain = policy("mark: true\nrules: [{name: a, extraArgs: [x]}]");
    // From `printf '[{"mark":true,"rules":[{"extraArgs":["x"],"name":"a"}]}]' | sha256sum`.
    assert_eq!(
        digest(&[("p.yaml", &plain)]),
        "sha256:6ce4631bb931e046270364ca816bf8ba3dab3db17d38ef34cfdc9a0de580b016"
    );

    let restyled = policy("# A comment.\nrules:\n- extraArgs:\n  - 'x'\n  name: a\nmark: true").replace('\n', "\r\n");
    assert_eq!(digest(&[("p.yaml", &format!("\u{feff}{restyled}"))]), digest(&[("p.yaml", &plain)]));
    assert_eq!(digest(&[("p.yaml", &policy("extends: [q.yaml]")), ("q.yaml", &plain)]), digest(&[("p.yaml", &plain)]));

    let patching = policy("mark: true\npatches: [{path: patch.yaml, target: {kind: Deployment}}]");
    let [on, off] = ["spec: {paused: true}", "spec: {paused: false}"];
    assert_ne!(
        digest(&[("p.yaml", &patching), ("patch.yaml", on)]),
        digest(&[("p.yaml", &patching), ("patch.yaml", off)])
    );
}

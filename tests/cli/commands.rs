//! Flags, exit codes, and the commands other than the filter.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{
    FAILED, ONE_CONTAINER, caulk, deployment, entries, find, folder, objects, policy, project, read, run, stream,
    with_policy, yaml,
};

fn web() -> String {
    format!(
        "---\n# Source: shop/templates/web.yaml\n{}",
        serde_yaml::to_string(&deployment("web", ONE_CONTAINER)).unwrap()
    )
}

#[test]
fn the_filter_takes_no_file() {
    let ran = run(&mut caulk(&["policy.yaml"]), web());
    ran.fails(2, "--config=policy.yaml");
    assert_eq!(ran.stdout, FAILED);
    run(&mut caulk(&["chek"]), "").fails(2, "did you mean `caulk check`?");
}

#[test]
fn the_built_in_policy_applies_only_without_another() {
    let built_in = run(&mut caulk(&["init"]), "").ok();
    let output = run(caulk(&[]).env("CAULK_CONFIG", ""), web()).ok();
    assert_eq!(output, with_policy(&built_in, &[], web()).ok());
    assert!(output.contains("RuntimeDefault") && !output.contains("runAsNonRoot"));
    assert!(output.contains("---\n# Source: shop/templates/web.yaml\napiVersion: policy/v1\n"));
    assert_eq!(with_policy("# nothing", &[], web()).ok(), web());
    run(&mut caulk(&["--config", ""]), web()).fails(2, "`--config` needs a value");
}

#[test]
fn later_configs_refine_earlier_ones_and_a_flag_beats_them() {
    let files = folder(&[
        ("first.yaml", &policy("kubeVersion: '1.34'\nrules: [{probes: true, podDisruptionBudget: true}]")),
        ("sub/second.yaml", &policy("rules: [probes: false]\npatches: [path: patch.yaml]")),
        ("sub/patch.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4}}"),
    ]);
    let args = ["-c", "first.yaml", "-c", "sub/second.yaml", "--kube-version", "v1.20.3-eks-1", "-n", "shop"];
    let output = run(caulk(&args).current_dir(&files), web()).ok();
    assert!(output.contains("replicas: 4") && output.contains("policy/v1beta1"));
    let around = run(caulk(&["-c", "first.yaml", "diff", "-c", "sub/second.yaml"]).current_dir(&files), web()).ok();
    assert!(around.contains("replicas: 4") && around.contains("PodDisruptionBudget"));
    assert!(!output.contains("readinessProbe") && !output.contains("namespace"));
}

#[test]
fn a_mounted_config_map_is_a_policy() {
    let mount = folder(&[("limitCPU", "500m\r\n"), ("labelSelector", "app=web"), ("..data/limitCPU", "ignored")]);
    run(caulk(&["--config"]).arg(mount.path()), web()).fails(1, "must set limits.cpu");
}

#[test]
fn the_report_is_written_on_success_and_on_failure() {
    let files = folder(&[("policy.yaml", &policy("rules: [{name: all, podSecurity: {assumeNonRoot: true}}]"))]);
    let report = |args: &[&str], input: &str| {
        let ran = run(
            caulk(args).env("CAULK_CONFIG", "policy.yaml").env("CAULK_REPORT", "report.json").current_dir(&files),
            input,
        );
        (ran.status, ran.stdout == FAILED, yaml(&read(files.path().join("report.json"))))
    };
    let (status, is_empty, written) = report(&[], &web());
    assert_eq!((status, is_empty), (0, false));
    insta::assert_snapshot!(format!("{written:#}"));
    assert_eq!(report(&["--fail-on", "warning"], &web()), (1, true, written));
    let (status, is_empty, written) = report(&[], "a: [");
    assert_eq!((status, is_empty, &written["findings"][0]["id"]), (2, true, &json!("invalid-input")));
    assert_eq!(report(&["--confg=policy.yaml"], "").2["findings"][0]["id"], "invalid-call");

    let unwritable = run(&mut caulk(&["--report", "/absent/report.json"]), web());
    unwritable.fails(2, "can't write /absent/report.json");
    assert_eq!(unwritable.stdout, FAILED);
}

#[test]
fn check_fails_on_gaps_and_passes_what_the_filter_wrote() {
    let policy = policy("rules: [{podSecurity: {runAsUser: 7}, podDisruptionBudget: true}]");
    let ran = with_policy(&policy, &["check"], web());
    assert_eq!(ran.status, 1);
    insta::assert_snapshot!(ran.stdout);
    let mended = with_policy(&policy, &[], web()).ok();
    assert_eq!(
        with_policy(&policy, &["check", "-"], mended).ok(),
        "caulk: the check passes, with no gaps to fill in 1 workload; 0 exemptions.\n"
    );
}

#[test]
fn check_reads_folders_as_one_release_and_writes_sarif() {
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 2, selector: {}}}";
    let files = folder(&[
        ("all/a b/web.yml", &web()),
        ("all/budget.json", &yaml(budget).to_string()),
        ("all/.git/x.yaml", "["),
        ("all/notes.txt", "["),
    ]);
    let ran = run(caulk(&["check", "--format", "sarif", "all"]).current_dir(&files), "");
    let sarif: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.status, &sarif["version"]), (1, &json!("2.1.0")));
    let place = |id: &str| {
        let result =
            sarif["runs"][0]["results"].as_array().unwrap().iter().find(|result| result["ruleId"] == id).unwrap();
        assert_eq!(
            sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            id
        );
        result["locations"][0]["physicalLocation"].clone()
    };
    assert_eq!(
        place("budget-blocks"),
        json!({"artifactLocation": {"uri": "all/budget.json"}, "region": {"startLine": 1}})
    );
    assert_eq!(place("pod-security-violation")["artifactLocation"]["uri"], "all/a%20b/web.yml");
    run(caulk(&["check"]).arg(project("examples/quickstart/chart")), "").fails(2, "is a chart");
}

#[test]
fn diff_gives_each_change_its_reason_and_ends_in_a_table() {
    let policy = policy(
        "rules: [{name: all, podSecurity: {assumeNonRoot: true}, probes: {readiness: auto, guess: true}, podDisruptionBudget: true}]",
    );
    insta::assert_snapshot!(with_policy(&policy, &["diff"], web()).ok());
}

#[test]
fn a_secrets_values_appear_in_no_diff_message_or_report() {
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}\nstringData:\n  a: hunter1\n  a: hunter2\n  b: hunter3\n";
    let policy = policy(
        "patches: [{target: {name: keys}, patch: 'stringData: {b: hunter4}'}]\nextraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: more}, data: {c: hunter5}}]",
    );
    let list = json!({"kind": "List", "items": [yaml("{kind: Secret, metadata: {name: keys}, data: {a: hunter6}}"), deployment("web", ONE_CONTAINER)]});
    let runs = [
        with_policy(&policy, &["diff", "-v"], secret),
        with_policy(&policy, &["check", "--format", "json"], secret),
        with_policy(&policy, &["check"], format!("{secret}  c: hunter7: broken\n")),
        with_policy(&policy.replace("extraObjects: [", "extraObjects: [[], "), &["check"], secret),
        run(&mut caulk(&["diff", "-v"]), list.to_string()),
        run(&mut caulk(&["diff"]), "kind: SecretList\nitems:\n- stringData:\n    a: hunter8\n    a: hunter9\n"),
    ];
    assert!(runs[0].stdout.contains("+  b: (hidden, new)"), "{}", runs[0].stdout);
    for ran in runs {
        assert!(
            !ran.stdout.contains("hunter") && !ran.stderr.contains("hunter") && ran.stderr.len() + ran.stdout.len() > 0,
            "{ran:?}"
        );
    }
}

#[test]
fn forty_workloads_give_one_warning_and_a_summary() {
    let input = stream(&(0..40).map(|at| deployment(&format!("web-{at}"), ONE_CONTAINER)).collect::<Vec<_>>());
    let stderr =
        |args: &[&str]| with_policy(&policy("rules: [podSecurity: {assumeNonRoot: true}]"), args, &input).stderr;
    assert!(stderr(&[]).lines().count() < 20 && stderr(&[]).contains("40 warnings"));
    assert_eq!(stderr(&["--verbose"]).matches("warning[image-user-unknown]").count(), 40);
    assert_eq!(stderr(&["--quiet"]), "");
}

#[test]
fn colour_follows_the_environment_and_manifests_cannot_add_any() {
    let mut sneaky = deployment("web", ONE_CONTAINER);
    sneaky["metadata"]["name"] = "web\u{1b}[2J\nerror: forged".into();
    let diff =
        |variable: &str| run(caulk(&["diff"]).env("CLICOLOR_FORCE", "1").env(variable, "1"), stream(&[sneaky.clone()]));
    let (coloured, plain) = (diff("CLICOLOR_FORCE"), diff("NO_COLOR"));
    assert!(coloured.stdout.contains("\u{1b}[32m+") && coloured.stderr.contains('\u{1b}'));
    assert!(!plain.stdout.contains('\u{1b}') && !plain.stderr.contains('\u{1b}'));
    assert!(
        [coloured.stdout, coloured.stderr]
            .iter()
            .all(|text| !text.contains("\u{1b}[2J") && !text.contains("\nerror: forged"))
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = caulk(&["schema"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn init_writes_a_policy_that_holds_for_its_render() {
    for case in entries(project("testdata/cases")) {
        let input = read(case.join("input.yaml"));
        let policy = run(&mut caulk(&["init", "-"]), &input).ok();
        with_policy(&policy.replace("# enforce", "enforce"), &[], &input).ok();
    }

    let mut hook = deployment("setup.v1", "containers: [{name: main, image: main, securityContext: {runAsUser: 0}}]");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    let agent = deployment("agent", &format!("hostPID: true\n{ONE_CONTAINER}"));
    let policy = run(&mut caulk(&["init", "-", "-n", "shop"]), web() + &stream(&[agent, hook])).ok();
    insta::assert_snapshot!(policy);
    let without_hooks = objects(&with_policy(&policy, &[], web()).ok());
    let security = &find(&without_hooks, "Deployment")["spec"]["template"]["spec"]["securityContext"];
    assert_eq!(*security, json!({"seccompProfile": {"type": "RuntimeDefault"}}));
}

#[test]
fn explain_and_completions_know_their_words() {
    assert!(run(&mut caulk(&["explain", "budget-blocks"]), "").ok().contains("What to do: "));
    run(&mut caulk(&["explain", "budget-block"]), "").fails(2, "did you mean `budget-blocks`?");
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&mut caulk(&["completions", shell]), "").ok().contains("kube-version"));
    }
}

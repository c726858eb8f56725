//! The cases in `testdata/cases` and `testdata/faults`. Each input has the right result stated at its top, and each
//! policy a snapshot of the messages and of what changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::faults::Fault;
use crate::common::{FAILED, Ran, caulk, entries, folder, objects, policy, project, read, run, with_policy, yaml};

fn policies() -> Vec<PathBuf> {
    let is_policy = |path: &PathBuf| path.extension().is_some_and(|end| end == "yaml") && !path.ends_with("input.yaml");
    entries(project("testdata/cases")).iter().flat_map(entries).filter(is_policy).collect()
}

fn filter(policy: &Path, input: &str) -> Ran {
    run(caulk(&["--verbose", "--config"]).arg(policy.file_name().unwrap()).current_dir(policy.parent().unwrap()), input)
}

/// Holds a run against the snapshot beside `file`.
fn assert_golden(file: &Path, input: &str, filter: impl Fn(&str) -> Ran) {
    let Ran { status, stdout, stderr } = filter(input);
    let outcome = if status == 0 {
        assert_eq!(filter(&stdout).ok(), stdout, "a second run changes {}", file.display());
        similar::TextDiff::from_lines(input, &stdout).unified_diff().context_radius(2).to_string()
    } else {
        assert_eq!(stdout, FAILED, "{}", file.display());
        String::new()
    };
    insta::with_settings!({snapshot_path => file.parent().unwrap(), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(file.file_stem().unwrap().to_str(), format!("exit {status}\n\n{stderr}\n{outcome}"));
    });
}

#[test]
fn cases_give_their_snapshots_and_a_second_run_changes_nothing() {
    for policy in policies() {
        assert_golden(&policy, &read(policy.with_file_name("input.yaml")), |input| filter(&policy, input));
    }
}

#[test]
fn faults_give_their_snapshots_and_a_second_run_changes_nothing() {
    let faults = Fault::all();
    assert_eq!(faults.len(), 82);
    for fault in faults {
        let input = fault.prepared_input();
        assert_golden(&fault.path, &input, |input| fault.run(&["--verbose"], input));
    }
}

#[test]
fn an_empty_policy_returns_every_case_byte_for_byte() {
    // That one isn't valid YAML until its alias is written out.
    for case in entries(project("testdata/cases")).iter().filter(|case| !case.ends_with("helm4-list-anchors")) {
        let input = read(case.join("input.yaml"));
        assert_eq!(with_policy(&policy("{}"), &[], &input).ok(), input);
    }
}

/// The output, and the ids and objects of the findings, for a policy that stands in the folder of `case`.
fn effect(policy: &Value, case: &Path) -> (String, Vec<(Value, Value)>) {
    let scratch = folder(&[]);
    for file in entries(case) {
        std::fs::copy(&file, scratch.path().join(file.file_name().unwrap())).unwrap();
    }
    std::fs::write(scratch.path().join("tried.json"), policy.to_string()).unwrap();
    let mut command = caulk(&["--config", "tried.json", "--report", "report.json"]);
    let output = run(command.current_dir(&scratch), read(case.join("input.yaml"))).stdout;
    let findings = yaml(&read(scratch.path().join("report.json")))["findings"].as_array().unwrap().clone();
    (output, findings.iter().map(|finding| (finding["id"].clone(), finding["resource"].clone())).collect())
}

/// `policy` without `key` in any mapping at `place`, in which `*` stands for each item of a list.
fn without(policy: &Value, place: &[&str], key: &str) -> Value {
    let mut policy = policy.clone();
    match (place, &mut policy) {
        ([], Value::Object(map)) => _ = map.shift_remove(key),
        (["*", rest @ ..], Value::Array(items)) => items.iter_mut().for_each(|item| *item = without(item, rest, key)),
        ([step, rest @ ..], Value::Object(map)) if map.contains_key(*step) => {
            map[*step] = without(&map[*step], rest, key)
        }
        _ => {}
    }
    policy
}

#[test]
fn every_key_has_a_case_whose_result_depends_on_it() {
    let schema: Value = serde_json::from_str(&run(&mut caulk(&["schema"]), "").ok()).unwrap();
    let cases: Vec<_> = policies().into_iter().map(|path| (objects(&read(&path)).remove(0), path)).collect();
    let places: [(&str, &[&str]); 4] = [
        ("Spec", &["spec"]),
        ("Rule", &["spec", "rules", "*"]),
        ("PodSecurity", &["spec", "rules", "*", "podSecurity"]),
        ("Probes", &["spec", "rules", "*", "probes"]),
    ];
    let mut idle = Vec::new();
    for (definition, place) in places {
        for key in schema["definitions"][definition]["properties"].as_object().unwrap().keys() {
            let depends_on_it = |(policy, path): &(Value, PathBuf)| {
                let (lesser, case) = (without(policy, place, key), path.parent().unwrap());
                if lesser == *policy {
                    return false;
                }
                let lesser = effect(&lesser, case);
                lesser.1.iter().all(|(id, _)| id != "invalid-policy") && lesser != effect(policy, case)
            };
            idle.extend((!cases.iter().any(depends_on_it)).then_some(key.as_str()));
        }
    }
    assert_eq!(
        idle,
        ["waivable", "name", "locked"],
        "a name changes only messages, and a lock only what other files may say"
    );
}

#[test]
fn every_finding_has_a_case_that_gives_it() {
    let from_cases = policies().into_iter().map(|policy| filter(&policy, &read(policy.with_file_name("input.yaml"))));
    let runs =
        from_cases.chain(Fault::all().into_iter().map(|fault| fault.run(&["--verbose"], &fault.prepared_input())));
    let heading = regex_lite::Regex::new(r"(?m)^(?:note|warning|error)\[([a-z-]+)\]").unwrap();
    let given: BTreeSet<String> = runs
        .flat_map(|ran| Vec::from_iter(heading.captures_iter(&ran.stderr).map(|found| found[1].to_owned())))
        .collect();

    let index = run(&mut caulk(&["explain"]), "").ok();
    let ids = index.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split(' ').next());
    let without_case: BTreeSet<_> = ids.filter(|id| !given.contains(*id)).collect();
    assert_eq!(
        without_case,
        [
            "budget-exists",
            "config-replaced",
            "empty-input",
            "empty-policy",
            "existing-elsewhere",
            "export-impossible",
            "export-stale",
            "rehearsal-failed",
            "gap",
            "image-unreadable",
            "immutable-change",
            "invalid-call",
            "invalid-lock",
            "pods-restart",
            "second-run-differs",
            "trial-impossible",
            "waiver-expired",
        ]
        .into(),
        "other tests cover these"
    );
}

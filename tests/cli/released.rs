//! What users stored with an earlier release keeps its meaning. `testdata/released/README.md` describes the files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{caulk, entries, findings, folder, keeps, objects, policy, project, read, run, yaml};

/// The folders of all releases that have the file `name`.
fn stored_with(name: &str) -> Vec<PathBuf> {
    let releases = entries(project("testdata/released")).into_iter().filter(|path| path.is_dir());
    let folders: Vec<_> = releases.flat_map(entries).filter(|folder| folder.join(name).exists()).collect();
    assert!(!folders.is_empty());
    folders
}

/// The step that the changelog gives for a policy which left guessing to the default.
const GUESSING: &str = "rules: [probes: {guess: true}]";
/// The warnings that the changelog says a policy now gets for its bets.
const NEW_WARNINGS: [&str; 2] = ["user-replaced", "read-only-unproven"];

/// The output and the report, after the changelog's step if the run asks for it.
fn filter(case: &Path, input: &str) -> (String, Value) {
    let scratch = folder(&[("step.yaml", &policy(GUESSING))]);
    let report = scratch.path().join("report.json");
    let with = |more: &[PathBuf]| {
        let mut command = caulk(&["--config", "policy.yaml", "--report"]);
        command.arg(&report).args(more.iter().flat_map(|file| [Path::new("--config"), file])).current_dir(case);
        (run(&mut command, read(case.join(input))).ok(), yaml(&read(&report)))
    };
    let as_stored = with(&[]);
    let asks = |note: &&Value| note["help"].as_str().unwrap().contains("add `guess: true` to `probes`");
    if !findings(&as_stored.1, "probe-skipped").iter().any(asks) {
        return as_stored;
    }
    assert!(!case.join("proven.yaml").exists(), "a trial's result needs no step");
    with(&[scratch.path().join("step.yaml")])
}

#[test]
fn a_released_policy_gives_the_bytes_that_it_gave_and_leaves_them_alone() {
    for case in stored_with("output.yaml") {
        for input in ["input.yaml", "output.yaml"] {
            assert_eq!(filter(&case, input).0, read(case.join("output.yaml")), "{input} of {}", case.display());
        }
    }
}

#[test]
fn a_report_has_all_that_it_had_and_no_warning_that_the_changelog_lacks() {
    for case in stored_with("report.json") {
        let (old, new) = (yaml(&read(case.join("report.json"))), filter(&case, "input.yaml").1);
        for list in ["findings", "changes"] {
            for mut entry in old[list].as_array().unwrap().clone() {
                let fields: Vec<_> = entry.as_object().unwrap().keys().cloned().collect();
                // The wording may change, but the fields stay.
                let rules = entry["rule"].as_str().unwrap_or_default().to_owned();
                let is_prose = |field: &str| ["message", "help", "reason", "rule"].contains(&field);
                entry.as_object_mut().unwrap().retain(|field, _| !is_prose(field));
                let is_same = |now: &Value| {
                    keeps(now, &entry)
                        && now["rule"].as_str().unwrap_or_default().starts_with(&rules)
                        && fields.iter().all(|field| now.get(field).is_some())
                };
                assert!(new[list].as_array().unwrap().iter().any(is_same), "{}: {entry}", case.display());
            }
        }
        let warnings = |report: &Value| {
            let is_old = |finding: &&Value| !NEW_WARNINGS.iter().any(|id| finding["id"] == *id);
            report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|finding| finding["severity"] != "info")
                .filter(is_old)
                .count()
        };
        assert_eq!(warnings(&new), warnings(&old), "{}", case.display());
    }
}

#[test]
fn the_objects_in_a_released_package_are_known_again_and_updated_in_place() {
    for package in stored_with("Kptfile") {
        let items: Vec<Value> = entries(&package).iter().flat_map(|file| objects(&read(file))).collect();
        let render = |config: &Value| {
            let list = json!({
                "apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items, "functionConfig": config,
            });
            yaml(&run(&mut caulk(&[]), list.to_string()).ok())["items"].as_array().unwrap().clone()
        };
        let mut config = yaml(&read(package.join("caulk.yaml")));
        assert_eq!(render(&config), items);

        config["spec"]["extraObjects"][0]["data"]["mode"] = "strict".into();
        config["spec"]["rules"][0]["podDisruptionBudget"] = json!({"maxUnavailable": "50%"});
        let updated = render(&config);
        assert_eq!(updated.len(), items.len());
        assert_eq!(crate::common::find(&updated, "ConfigMap")["data"]["mode"], "strict");
        assert_eq!(crate::common::find(&updated, "PodDisruptionBudget")["spec"]["maxUnavailable"], "50%");
    }
}

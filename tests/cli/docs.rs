//! The files that are derived from the code stay current. Run with `UPDATE=1` to rewrite them.

use serde_json::Value;

use crate::common::{caulk, entries, folder, objects, project, read, run};

#[track_caller]
fn is_current(path: &str, expected: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(project(path), expected).unwrap();
    }
    assert!(read(project(path)) == expected, "{path} is out of date; run `UPDATE=1 cargo test docs`");
}

fn schema() -> String {
    run(&mut caulk(&["schema"]), "").ok()
}

#[test]
fn the_schema_file_is_current() {
    is_current("functions/policy.schema.json", &schema());
}

#[test]
fn the_list_of_findings_is_current() {
    let mut page = "# Findings\n\n`caulk explain ID` says why each matters, and what to do. Ids are permanent. A rule's `ignore` accepts warnings and\nnotes, but no errors.\n\n| Id | Meaning |\n|---|---|\n".to_owned();
    let index = run(&mut caulk(&["explain"]), "").ok();
    for id in index.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split(' ').next()) {
        let text = run(&mut caulk(&["explain", id]), "").ok();
        let heading = text.trim().split("\n\n").next().unwrap().replace('\n', " ");
        page += &format!("| `{id}` | {} |\n", heading.split_once(": ").unwrap().1);
    }
    is_current("docs/findings.md", &page);
}

fn files_under(folder: &str) -> impl Iterator<Item = std::path::PathBuf> {
    walkdir::WalkDir::new(project(folder))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
}

/// The YAML blocks of the README and the docs that are whole policies.
fn documented_policies() -> Vec<String> {
    let pages: String = entries(project("docs")).into_iter().chain([project("README.md")]).map(read).collect();
    let blocks = pages.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap().to_owned());
    blocks.filter(|block| block.contains("kind: Policy\n")).collect()
}

#[test]
fn every_policy_in_the_project_fits_the_schema_and_mistakes_do_not() {
    let validator = jsonschema::validator_for(&serde_json::from_str(&schema()).unwrap()).unwrap();
    let files = ["examples", "functions", "testdata", "bench"].into_iter().flat_map(files_under);
    let texts = files
        .filter(|path| path.extension().is_some_and(|end| end == "yaml"))
        .map(read)
        .filter(|text| text.contains("\nkind: Policy\n"));
    let policies: Vec<Value> = texts.chain(documented_policies()).flat_map(|text| objects(&text)).collect();
    assert!(policies.len() > 60);
    for policy in &policies {
        validator.validate(policy).unwrap_or_else(|error| panic!("{error} at {}", error.instance_path()));
    }
    for rule in [
        "podSecurty: true",
        "podSecurity: {level: strict}",
        "tolerations: true",
        "podTemplate: {spec: {volume: []}}",
        "ignore: [x]",
    ] {
        assert!(!validator.is_valid(&objects(&crate::common::policy(&format!("rules: [{rule}]")))[0]), "{rule}");
    }
}

#[test]
fn the_policies_in_the_docs_compile() {
    let policies = documented_policies();
    assert!(!policies.is_empty());
    for policy in policies {
        // The files that the pages name, as seen from a folder beside them and from their own.
        let (org, lock) =
            (read(project("examples/organisation/org.yaml")), read(project("examples/organisation/caulk.lock")));
        let files = folder(&[
            ("org.yaml", &org),
            ("caulk.lock", &lock),
            ("own/caulk.lock", &lock),
            ("own/policy.yaml", &policy),
        ]);
        run(caulk(&["--config=own/policy.yaml"]).current_dir(&files), "").ok();
    }
}

#[test]
fn the_plugin_manifests_have_the_crates_version() {
    for manifest in ["plugin.yaml", "functions/helm/plugin.yaml"] {
        assert_eq!(objects(&read(project(manifest)))[0]["version"], env!("CARGO_PKG_VERSION"));
    }
}

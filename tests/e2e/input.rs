//! caulk reads and writes as kubectl does.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::common::{Ran, folder, policy, project, read, run, with_policy, yaml};
use crate::tools::{read_by_kubectl, tool};

fn sample(name: &str) -> String {
    read(project("testdata/input").join(name))
}

fn patched(patch: &Value, args: &[&str], input: &str) -> Ran {
    with_policy(&policy(&format!("patches: [{}]", json!({"target": {}, "patch": patch.to_string()}))), args, input)
}

#[test]
fn kubectl_applies_what_caulk_makes_of_odd_input() {
    let cluster = Cluster::for_validation();
    for name in ["marker-comment.yaml", "trailing-comma.json", "json-comment.json", "typed-list.json", "block-eof.yaml"]
    {
        let namespace = name.replace('.', "-");
        cluster.namespace(&namespace, Some("warn"));
        cluster
            .apply(&namespace, &with_policy(&read(project("examples/quickstart/policy.yaml")), &[], sample(name)).ok());
        let [workloads, budgets] = [("apps/v1", "Deployment"), ("policy/v1", "PodDisruptionBudget")]
            .map(|(api_version, kind)| cluster.list(&namespace, api_version, kind));
        assert_eq!((workloads.len(), budgets.len()), (1, 1), "{name}");
        assert_eq!(workloads[0]["spec"]["template"]["spec"]["securityContext"]["runAsUser"], 65532);
    }
}

#[test]
fn kubectl_kustomize_and_yq_read_the_same_last_value() {
    let output = patched(&json!({"data": {"f": "a\nb\n"}}), &[], &sample("eof.yaml")).ok();
    let files = folder(&[("kustomization.yaml", "resources: [all.yaml]"), ("all.yaml", &output)]);
    let readings = [
        read_by_kubectl(&output).remove(0),
        yaml(&run(tool("kustomize").arg("build").arg(files.path()), "").ok()),
        yaml(&run(tool("yq").arg("--output-format=json"), &output).ok()),
    ];
    assert_eq!(readings.map(|object| object["data"]["f"].clone()), ["a\nb\n"; 3]);
}

#[test]
fn an_edit_leaves_to_kubectl_what_a_binary_alias_meant() {
    let output = patched(&json!({"data": {"a": "z"}}), &[], &sample("binary.yaml")).ok();
    assert_eq!(read_by_kubectl(&output)[0]["data"]["b"], read_by_kubectl(&sample("binary.yaml"))[0]["data"]["b"]);
}

mod corpus {
    use super::*;
    use crate::common::entries;
    use crate::corpus::{charts, corpus};

    /// The JSON pointer of each value.
    fn pointers(value: &Value, at: &str) -> Vec<String> {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(map) => {
                map.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
            }
            Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
            _ => Vec::new(),
        };
        children.iter().flat_map(|(step, child)| pointers(child, &format!("{at}/{step}"))).chain([at.into()]).collect()
    }

    #[test]
    fn each_case_of_the_yaml_suite_is_edited_as_kubectl_reads_it_or_refused_with_its_line() {
        let mut refused = Vec::new();
        for path in entries(corpus("yaml-suite")) {
            let (name, text) = (path.file_stem().unwrap().to_str().unwrap().to_owned(), read(&path));
            let unedited = with_policy(&policy("{}"), &[], &text);
            if unedited.status != 0 {
                unedited.fails(2, "--> stdin:");
                refused.push(name);
                continue;
            }
            let meaning = read_by_kubectl(&text).remove(0);
            let mut edits = vec![json!({"op": "copy", "from": "/x", "path": "/copy"})];
            for pointer in pointers(&meaning["x"], "/x") {
                edits.push(json!({"op": "remove", "path": pointer}));
                for value in [json!("on"), json!({"new": "two\nlines\n"})] {
                    edits.push(json!({"op": "replace", "path": pointer, "value": value}));
                }
            }
            for edit in edits {
                let (patch, mut expected) = (json!([edit]), meaning.clone());
                json_patch::patch(&mut expected, &serde_json::from_value::<json_patch::Patch>(patch.clone()).unwrap())
                    .unwrap();
                assert_eq!(read_by_kubectl(&patched(&patch, &[], &text).ok()), [expected], "{name}: {patch}");
            }
        }
        assert_eq!(refused, ["4ABK", "565N", "652Z", "HM87-01", "Y2GN"]);
    }

    /// The report of a patch that deletes everything has each object as caulk read it.
    #[test]
    fn every_object_of_every_chart_is_read_as_kubectl_reads_it() {
        let comparable = |mut object: Value| {
            // On its way through, kubectl drops empty annotations and a namespace that is null.
            let metadata = object["metadata"].as_object_mut()?;
            metadata.retain(|key, value| key != "annotations" && !value.is_null());
            // The report masks a checksum of a Secret.
            let of_pods = object.pointer_mut("/spec/template/metadata/annotations").and_then(Value::as_object_mut);
            of_pods.into_iter().for_each(|annotations| annotations.retain(|key, _| !key.contains("checksum")));
            Some(object).filter(|object| object["kind"] != "Secret")
        };
        let mut compared = 0;
        for (name, chart) in charts() {
            let report = patched(&json!({"$patch": "delete"}), &["check", "--format=json"], &chart).stdout;
            let report: Value = serde_json::from_str(&report).unwrap();
            let ours = report["changes"].as_array().unwrap().iter().map(|change| change["before"].clone());
            let ours: Vec<_> = ours.filter_map(comparable).collect();
            assert!(ours == read_by_kubectl(&chart).into_iter().filter_map(comparable).collect::<Vec<_>>(), "{name}");
            compared += ours.len();
        }
        assert!(compared > 1000, "only {compared} objects were compared");
    }
}

//! What the verdicts in `testdata/validity` can't show: the fields that a fault names.

use caulk_yaml::{Path, Value};

use super::new_faults;
use crate::{Kinds, Workload};

/// The paths of each fault that a Deployment gets when its template becomes `template`.
fn paths(template: &str) -> Vec<Vec<String>> {
    let read = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
    let given =
        "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}";
    let (value, kinds) = (read(given), Kinds::default());
    let kind = kinds.of(&value).unwrap();
    let before =
        Workload { id: 0, value, kind, template_path: std::borrow::Cow::Borrowed(&kind.templates[0]), namespace: None };
    let mut after = before.clone();
    after.value.put(&before.template_path, read(template));
    let short = |path: &Path| path.to_string().replace("spec.template.", "");
    new_faults(&before, &after).iter().map(|fault| fault.paths.iter().map(short).collect()).collect()
}

#[test]
fn a_conflict_names_each_of_its_sides() {
    assert_eq!(
        paths("spec: {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}]}]}"),
        [["spec.containers[0].ports[0].hostPort", "spec.hostNetwork"]]
    );
    assert_eq!(
        paths(
            "spec: {resources: {requests: {cpu: 1}}, containers: [{name: a, image: a, resources: {requests: {cpu: 1}}},
               {name: b, image: b}, {name: c, image: c, resources: {limits: {cpu: 1}}}]}"
        ),
        [[
            "spec.resources.requests.cpu",
            "spec.containers[0].resources.requests.cpu",
            "spec.containers[2].resources.limits.cpu"
        ]]
    );
}

#[test]
fn a_missing_field_is_stood_for_by_the_map_that_lacks_it() {
    assert_eq!(
        paths("spec: {containers: [{name: a, image: a, env: [{name: A}, {value: b}]}]}"),
        [["spec.containers[0].env[1]"]]
    );
    assert_eq!(paths("metadata: {}"), [["spec"]]);
}

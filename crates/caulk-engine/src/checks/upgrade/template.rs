//! Compares a pod template with the live one.

use caulk_k8s::Version;
use caulk_yaml::{Path, Value};

use super::comparison::{Comparison, Difference};
use super::last_manifest::LastManifest;

/// The first version that gives the ports of a pod on the host's network their `hostPort` in the Pod alone.
const HOST_PORTS_LEFT_OUT: Version = Version(28);
/// The server fills each from the other.
const ACCOUNT_FIELDS: [&str; 2] = ["serviceAccountName", "serviceAccount"];

pub fn differences(
    live: &Value,
    new: &Value,
    template: &Path,
    last_manifest: &LastManifest<'_>,
    version: Version,
) -> Vec<Difference> {
    let (mut live, mut new, spec) = (live.clone(), new.clone(), template.key("spec"));
    settle_account(&mut live, &mut new, &spec, last_manifest);
    if version < HOST_PORTS_LEFT_OUT {
        fill_host_ports(&mut live, &spec);
        fill_host_ports(&mut new, &spec);
    }
    let comparison = Comparison { live: &live, new: &new, last_manifest, template: Some(template) };
    let mut found = comparison.at(&spec);
    // The metadata of a Pod is that of an object, which changes freely.
    if !template.is_empty() {
        found.extend(comparison.at(&template.key("metadata")));
    }
    found
}

/// Leaves one name on each side. A manifest that drops only one of the two fields gets it back from the other.
fn settle_account(live: &mut Value, new: &mut Value, spec: &Path, last_manifest: &LastManifest<'_>) {
    let name_in = |object: &Value| {
        let names = ACCOUNT_FIELDS.map(|field| object.at(spec)[field].clone());
        names.into_iter().find(|name| !name.str().is_empty())
    };
    let is_cleared = |field: &str| last_manifest.surely_has(live, &spec.key(field)) || new.at(spec)[field].is_set();
    let before = name_in(live);
    let after = match name_in(new) {
        None if !ACCOUNT_FIELDS.into_iter().all(is_cleared) => before.clone(),
        None => before.as_ref().map(|_| "default".into()),
        name => name,
    };
    for (object, name) in [(live, before), (new, after)] {
        object.put(&spec.key(ACCOUNT_FIELDS[0]), name.into());
        object.put(&spec.key(ACCOUNT_FIELDS[1]), Value::Null);
    }
}

fn fill_host_ports(object: &mut Value, spec: &Path) {
    let pod = object.at(spec).clone();
    if !pod["hostNetwork"].is_true() {
        return;
    }
    for list in ["initContainers", "containers"] {
        for (index, container) in pod[list].items().iter().enumerate() {
            for (at, port) in container["ports"].items().iter().enumerate() {
                let path = spec.key(list).index(index).key("ports").index(at).key("hostPort");
                object.put(&path, port["containerPort"].clone());
            }
        }
    }
}

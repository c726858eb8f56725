//! The annotations and labels that keep an object, and its data, in the cluster when its release no longer has it.

use caulk_yaml::{Path, Value};

use crate::resource;

const HELM: &str = "helm.sh/resource-policy";
/// Helm's, Argo CD's, Flux's, kpt's two and kapp's.
const KEYS: [&str; 6] = [
    HELM,
    "argocd.argoproj.io/sync-options",
    "kustomize.toolkit.fluxcd.io/prune",
    "cli-utils.sigs.k8s.io/on-remove",
    "client.lifecycle.config.k8s.io/deletion",
    "kapp.k14s.io/delete-strategy",
];

pub fn is_kept_by_helm(object: &Value) -> bool {
    resource::annotation(object, HELM).str().trim().eq_ignore_ascii_case("keep")
}

/// Gives `object` back those that `earlier` had, unless `is_meant` says that the policy names the key. Tells where.
pub fn restore(object: &mut Value, earlier: &Value, is_meant: impl Fn(&str) -> bool) -> Vec<Path> {
    let mut restored = Vec::new();
    if object.is_null() || object["metadata"] == earlier["metadata"] {
        return restored;
    }
    for field in ["annotations", "labels"] {
        for (key, value) in earlier["metadata"][field].entries() {
            if KEYS.contains(&key.as_str()) && object["metadata"][field][key].is_null() && !is_meant(key) {
                let path = Path::of(&["metadata", field, key]);
                object.put(&path, value.clone());
                restored.push(path);
            }
        }
    }
    restored
}

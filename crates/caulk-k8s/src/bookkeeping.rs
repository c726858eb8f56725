//! The annotations by which Helm, kustomize and kpt keep track of an object while it passes through caulk.
//!
//! Without them, references go stale, generated names lose their hash, and the object moves to another file.

use caulk_yaml::{Path, Value};

use crate::resource::HELM_TEMPLATE;

const PREFIXES: [&str; 3] = ["internal.config.kubernetes.io/", "internal.config.k8s.io/", "internal.kpt.dev/"];
const KEYS: [&str; 7] = [
    HELM_TEMPLATE,
    "alpha.config.kubernetes.io/transformations",
    "config.k8s.io/id",
    "config.kubernetes.io/index",
    "config.kubernetes.io/origin",
    "config.kubernetes.io/path",
    "kustomize.config.k8s.io/id",
];

pub fn is_bookkeeping(key: &str) -> bool {
    KEYS.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether `path` leads to one of them.
pub fn is_at(path: &Path) -> bool {
    matches!(path.fields().collect::<Vec<_>>()[..], ["metadata", "annotations", key] if is_bookkeeping(key))
}

/// Gives `object` the bookkeeping that `earlier` had, unless it is removed.
pub fn restore(object: &mut Value, earlier: &Value) {
    let annotations = &earlier["metadata"]["annotations"];
    if annotations.is_null() || object.is_null() || object["metadata"]["annotations"] == *annotations {
        return;
    }
    for (key, text) in annotations.entries().iter().filter(|(key, _)| is_bookkeeping(key)) {
        object.put(&Path::of(&["metadata", "annotations", key]), text.clone());
    }
}

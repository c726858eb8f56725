//! Keeps a Secret's values out of reports and diffs.

use crate::k8s::resource;
use crate::value::{Path, Value};

/// Two states of an object, fit to be shown. A Secret's values are hidden, but it still shows which of them differ.
pub fn pair(before: &Value, after: &Value) -> (Value, Value) {
    if !resource::is_secret(before) && !resource::is_secret(after) {
        return (before.clone(), after.clone());
    }
    (hide(before, before), hide(after, before))
}

fn hide(secret: &Value, original: &Value) -> Value {
    let mask = |value: &Value, old: &Value| Value::from(if value == old { "(hidden)" } else { "(hidden, new)" });
    let mut hidden = secret.clone();
    // kubectl keeps a copy of the whole Secret in this annotation.
    let copy = Path::of(&["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]);
    for path in [Path::of(&["data"]), Path::of(&["stringData"]), copy] {
        let old = original.at(&path);
        let masked = match secret.at(&path) {
            Value::Null => continue,
            Value::Map(map) => {
                Value::Map(map.entries().iter().map(|(key, value)| (key.clone(), mask(value, &old[key]))).collect())
            }
            other => mask(other, old),
        };
        hidden.put(&path, masked);
    }
    hidden
}

//! Whether a webhook will add containers to a pod, as service meshes and secret agents do.

use caulk_k8s::Workload;
use caulk_yaml::{NULL, Value};

use super::Surroundings;

/// Switches that don't have the word "inject" in their name.
const OTHER_SWITCHES: [&str; 3] = ["istio.io/rev", "dapr.io/enabled", "gke-gcsfuse/volumes"];
/// Names with that word which only concern certificates.
const NO_SWITCHES: [&str; 2] = ["inject-ca", "cainjector"];

impl Surroundings<'_> {
    /// The label or annotation, of the pod or else of its Namespace, that asks for it.
    pub fn injector_of<'w>(&'w self, workload: &'w Workload<'_>) -> Option<&'w str> {
        let mut own = switches(workload.template()).peekable();
        let of_namespace = || switches(self.namespace_of(workload).unwrap_or(&NULL));
        let is_on = |(key, is_on)| Some(key).filter(|_| is_on);
        if own.peek().is_some() { own.find_map(is_on) } else { of_namespace().find_map(is_on) }
    }
}

fn switches(object: &Value) -> impl Iterator<Item = (&str, bool)> {
    let is_switch = |key: &str| {
        OTHER_SWITCHES.contains(&key) || key.contains("inject") && !NO_SWITCHES.iter().any(|word| key.contains(word))
    };
    let metadata = &object["metadata"];
    let entries = metadata["labels"].entries().iter().chain(metadata["annotations"].entries());
    entries.filter(move |(key, _)| is_switch(key)).map(|(key, value)| {
        (key.as_str(), !value.is_false() && !matches!(value.str(), "false" | "disabled" | "off" | "no"))
    })
}

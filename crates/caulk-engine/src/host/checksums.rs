//! Keeps the checksum of a Secret out of diffs and reports. With it, a reader could test guesses at a weak password.

use caulk_k8s::{Workload, references, resource};
use caulk_yaml::{Text, Value};
use foldhash::HashMap;

use crate::release::Release;
use crate::report::Change;
use crate::report::redact::{NEW, OLD};
use crate::surroundings::Surroundings;

/// By the id of an object, each checksum of its pods that covers a Secret, with what is shown in its place.
#[derive(Default)]
pub struct Checksums(HashMap<usize, Vec<(Text, &'static str)>>);

impl Checksums {
    pub fn of(release: &Release<'_>) -> Self {
        let (surroundings, mut found) = (Surroundings::new(release), Self::default());
        for (id, object) in release.objects.iter().enumerate() {
            let states = [(&object.original, OLD), (&object.value, NEW)];
            let pods = || {
                states.into_iter().flat_map(|(state, mask)| release.workloads_in(id, state).map(move |pod| (pod, mask)))
            };
            let has_ours = pods().any(|(pod, _)| pod.pod_annotations()[resource::CHECKSUM].is_set());
            let covers_a_secret = has_ours && pods().any(|(pod, _)| uses_a_secret(&pod, &surroundings));
            for (pod, mask) in pods() {
                let is_of_a_secret = |key: &str| {
                    if key == resource::CHECKSUM {
                        covers_a_secret
                    } else {
                        key.contains("checksum") && key.contains("secret")
                    }
                };
                let checksums = pod.pod_annotations().entries().iter().filter(|(key, _)| is_of_a_secret(key));
                for checksum in checksums.filter_map(|(_, value)| value.as_text()).filter(|text| text.len() >= SHORTEST)
                {
                    found.0.entry(id).or_default().push((checksum.clone(), mask));
                }
            }
        }
        found
    }

    pub fn hide_in_text(&self, id: usize, text: String) -> String {
        self.0.get(&id).into_iter().flatten().fold(text, |text, (checksum, mask)| text.replace(checksum.as_str(), mask))
    }

    pub fn hide_in(&self, changes: &mut [Change]) {
        for change in changes {
            if let Some(checksums) = self.0.get(&change.object) {
                change.before = hidden(&change.before, checksums);
                change.after = hidden(&change.after, checksums);
            }
        }
    }
}

/// Anything shorter is no hash, and could stand in other words too.
const SHORTEST: usize = 16;

fn uses_a_secret(pod: &Workload<'_>, surroundings: &Surroundings<'_>) -> bool {
    let references = references::of_pod(pod);
    let mut secrets = references.iter().filter_map(|reference| reference.name()).filter(|name| name.kind == "Secret");
    secrets.any(|name| surroundings.config(pod, name.clone()).is_some())
}

fn hidden(value: &Value, checksums: &[(Text, &'static str)]) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(|item| hidden(item, checksums))),
        Value::Map(map) => {
            Value::Map(map.entries().iter().map(|(key, inner)| (key.clone(), hidden(inner, checksums))).collect())
        }
        _ => checksums
            .iter()
            .find(|(checksum, _)| checksum == value.str())
            .map_or(value.clone(), |(_, mask)| (*mask).into()),
    }
}

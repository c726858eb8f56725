//! Which fields of a live object its last manifest had.
//!
//! An upgrade removes those that the new manifest drops, and leaves alone what anybody else has set.

use caulk_k8s::{merge_keys, resource};
use caulk_yaml::{NULL, Path, Step, Value};

use crate::surroundings::Counterpart;

/// What is known of the manifest that a live object was last installed from.
pub enum LastManifest<'a> {
    /// As `helm get manifest` prints it, or as `kubectl apply` noted it on the object.
    Whole(Value),
    /// The sets of `managedFields`: those of the program that installs the release, and the rest.
    ManagedFields {
        own: Vec<&'a Value>,
        others: Vec<&'a Value>,
    },
    Unknown,
}

impl<'a> LastManifest<'a> {
    pub fn of(counterpart: Counterpart<'a>) -> Self {
        if let Some(manifest) = counterpart.manifest {
            return Self::Whole(manifest.clone());
        }
        let live = &counterpart.current.value;
        let is_helms = counterpart.current.release.is_some();
        if !is_helms && let Ok(applied) = serde_json::from_str(resource::annotation(live, resource::LAST_APPLIED).str())
        {
            return Self::Whole(applied);
        }
        let entries = live["metadata"]["managedFields"].items();
        let Some(installer) = installer(entries) else { return Self::Unknown };
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for entry in entries {
            if entry["manager"].str() == installer {
                own.push(&entry["fieldsV1"]);
            } else {
                others.push(&entry["fieldsV1"]);
            }
        }
        Self::ManagedFields { own, others }
    }

    /// For a Pod, `managedFields` counts the server's defaults among its creator's fields, so it tells nothing.
    pub fn of_pod(counterpart: Counterpart<'a>) -> Self {
        match Self::of(counterpart) {
            Self::ManagedFields { .. } => Self::Unknown,
            last_manifest => last_manifest,
        }
    }

    /// Whether a manifest shows that it had what is at `path` in `live`.
    pub fn surely_has(&self, live: &Value, path: &Path) -> bool {
        matches!(self, Self::Whole(_)) && self.has(live, path) == Some(true)
    }

    /// Whether the last manifest had what is at `path` in `live`. `None` if nothing tells.
    pub fn has(&self, live: &Value, path: &Path) -> Option<bool> {
        match self {
            Self::Whole(manifest) => Some(follow(manifest, live, path, RecordFormat::Object) == Presence::Itself),
            Self::Unknown => None,
            Self::ManagedFields { own, others } => {
                let any_has = |sets: &[&Value], wanted: Presence| {
                    sets.iter().any(|set| follow(set, live, path, RecordFormat::ManagedFields) == wanted)
                };
                if any_has(own, Presence::Itself) {
                    return Some(true);
                }
                // To own a whole map or list is to own each part of it that nobody else claims.
                Some(any_has(own, Presence::Enclosing) && !any_has(others, Presence::Itself))
            }
        }
    }
}

/// Helm if it has written the object, and otherwise whoever wrote the most of its `spec`.
fn installer(entries: &[Value]) -> Option<&str> {
    let weight = |entry: &&Value| (entry["manager"].str().starts_with("helm"), size(&entry["fieldsV1"]["f:spec"]));
    entries.iter().max_by_key(weight).map(|entry| entry["manager"].str())
}

fn size(fields: &Value) -> usize {
    fields.entries().iter().map(|(_, inner)| 1 + size(inner)).sum()
}

#[derive(Clone, Copy, PartialEq)]
enum RecordFormat {
    Object,
    /// A field is `f:NAME`, and an item `k:` with the JSON of its keys.
    ManagedFields,
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Itself,
    /// Only a place that holds it, and that lists no parts.
    Enclosing,
    Nothing,
}

/// Looks in `record` for what is at `path` in `live`, where the items of a list may stand in another order.
fn follow(mut record: &Value, mut live: &Value, path: &Path, format: RecordFormat) -> Presence {
    let (mut parent, mut field) = ("", "");
    for step in path.steps() {
        if !record.has_children() {
            return Presence::Enclosing;
        }
        match step {
            Step::Key(key) => {
                (parent, field, live) = (field, key.as_str(), &live[key.as_str()]);
                record = match format {
                    RecordFormat::Object => &record[field],
                    RecordFormat::ManagedFields => &record[format!("f:{key}").as_str()],
                };
            }
            Step::Index(index) => {
                live = live.items().get(*index).unwrap_or(&NULL);
                let key = merge_keys::of("", parent, field).and_then(merge_keys::MergeKey::field);
                record = item_of(record, live, key, *index, format).unwrap_or(&NULL);
            }
        }
        if record.is_null() {
            return Presence::Nothing;
        }
    }
    Presence::Itself
}

fn item_of<'r>(
    list: &'r Value,
    item: &Value,
    key: Option<&str>,
    index: usize,
    format: RecordFormat,
) -> Option<&'r Value> {
    let Some(key) = key else { return list.items().get(index) };
    if format == RecordFormat::Object {
        return list.items().iter().find(|other| other[key] == item[key]);
    }
    for (name, fields) in list.entries() {
        let keys = name.strip_prefix("k:").and_then(|json| serde_json::from_str::<Value>(json).ok());
        if keys.is_some_and(|keys| keys[key] == item[key]) {
            return Some(fields);
        }
    }
    None
}

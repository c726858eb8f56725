//! `metadata`: sets and deletes the labels and annotations of the object itself, whatever its kind.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{bookkeeping, decode, keeping, names};
use caulk_yaml::{Finder, MapEditor, Path, Text, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::editor::ObjectEditor;
use super::grounds::Grounds;
use super::key::{Declaration, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::report::{Finding, Id};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Metadata {
    /// Labels to set. `null` deletes one, or in the place of the mapping all.
    #[schemars(with = "Option<BTreeMap<String, Option<String>>>")]
    labels: Edits,
    /// Annotations to set. `null` deletes one, or in the place of the mapping all.
    #[schemars(with = "Option<BTreeMap<String, Option<String>>>")]
    annotations: Edits,
}

#[derive(Clone, Debug, Default)]
struct Edits {
    /// Whether all that the object has go first.
    clears: bool,
    /// Null for a key to delete.
    values: Value,
}

impl<'de> Deserialize<'de> for Edits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|values| Self { clears: values.is_null(), values })
    }
}

impl Edits {
    fn names(&self, key: &str) -> bool {
        self.values.entries().iter().any(|(own, _)| own == key)
    }
}

/// The warning for a label or annotation that a change of them all would have taken along.
pub fn kept_from_deletion(path: &Path) -> Finding {
    let message = format!("`{path}` is left as it is, since it keeps the object and its data from being deleted");
    Finding::warning(Id::MetadataKept, message).help("to remove it all the same, name it, with the value `null`")
}

/// For a mapping of labels, or of annotations, which may have any value.
pub fn check_entries(map: &Value, is_valid_value: fn(&str) -> bool) -> Result<(), Invalid> {
    decode::check::<BTreeMap<String, String>>(map)?;
    let is_invalid = |(key, value): &(Text, Value)| !names::is_qualified_name(key) || !is_valid_value(value.str());
    let Some((key, _)) = map.entries().iter().find(|entry| is_invalid(entry)) else { return Ok(()) };
    let help = "use at most 63 letters, digits, `-`, `_` and `.`";
    Err(Invalid::new("Kubernetes doesn't take this name or value", help).at(key))
}

impl Setting for Metadata {
    fn check(&self) -> Result<(), Invalid> {
        check_entries(&self.labels.values, names::is_label_value).at("labels")?;
        check_entries(&self.annotations.values, |_| true).at("annotations")
    }

    fn refine(&mut self, later: &Self) {
        for (earlier, later) in [(&mut self.labels, &later.labels), (&mut self.annotations, &later.annotations)] {
            if later.clears {
                *earlier = later.clone();
            }
            let mut values = MapEditor::new(&earlier.values);
            later.values.entries().iter().for_each(|(key, value)| values.insert(key, value.clone()));
            earlier.values = values.finish();
        }
    }
}

impl Key for Metadata {
    const DECLARATION: Declaration = Declaration::new(Effect::Overrides, Reach::AnyObject);

    fn relabel(resolved: &Resolved<'_, Self>, object: &mut Value, _: Option<&Path>) {
        if let Some(settings) = resolved.get() {
            settings.apply(object);
        }
    }

    fn edit_object(resolved: &Resolved<'_, Self>, editor: &mut ObjectEditor<'_>) {
        let Some(settings) = resolved.get() else { return };
        let mut object = editor.object().clone();
        for path in settings.apply(&mut object) {
            let message =
                format!("`{path}` is left as it is, since Helm, the host or caulk keeps track of the object by it");
            editor.tell(path, Finding::warning(Id::MetadataKept, message));
        }
        let is_named = |key: &str| [&settings.labels, &settings.annotations].iter().any(|edits| edits.names(key));
        for path in keeping::restore(&mut object, editor.object(), is_named) {
            editor.tell(path.clone(), kept_from_deletion(&path));
        }
        editor.replace(object, "the policy sets this");
    }

    /// It overrides, whatever else the object has.
    fn grounds(_: &Resolved<'_, Self>, _: &mut Grounds<'_>) {}
}

impl Metadata {
    /// Returns the places that the policy names, but that aren't its to change.
    fn apply(&self, object: &mut Value) -> Vec<Path> {
        let mut kept = Vec::new();
        for (field, edits) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            let place = Path::of(&["metadata", field]);
            let held = object.at(&place).clone();
            let (in_held, in_edits) = (Finder::new(held.entries()), Finder::new(edits.values.entries()));
            let mut map = MapEditor::new(&held);
            for (key, value) in held.entries().iter().filter(|_| edits.clears) {
                if !is_reserved(key, value) && in_edits.value(key).is_null() {
                    map.remove(key);
                }
            }
            for (key, value) in edits.values.entries().iter().filter(|(key, value)| in_held.value(key) != value) {
                match value {
                    _ if is_reserved(key, in_held.value(key)) => kept.push(place.key(key)),
                    Value::Null => map.remove(key),
                    _ => map.insert(key, value.clone()),
                }
            }
            let map = map.finish();
            if map.entries() != held.entries() {
                object.put(&place, Some(map).filter(Value::has_children).into());
            }
        }
        kept
    }
}

fn is_reserved(key: &str, held: &Value) -> bool {
    const PREFIXES: [&str; 3] = ["helm.sh/hook", "meta.helm.sh/", "caulk.dev/"];
    bookkeeping::is_bookkeeping(key)
        || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        || key == "app.kubernetes.io/managed-by" && held.str() == "Helm"
}

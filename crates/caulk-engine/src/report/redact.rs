//! Keeps a Secret's values out of reports and diffs. `secrets` keeps them out of quoted lines.

use caulk_k8s::resource;
use caulk_yaml::{Finder, NULL, Path, Text, Value};
use foldhash::{HashMap, HashSet};

use super::change::Change;

/// Two states of an object, fit to be shown. A Secret's values are hidden, but it still shows which of them differ.
pub fn pair(before: &Value, after: &Value) -> (Value, Value) {
    if !resource::is_secret(before) && !resource::is_secret(after) {
        return (before.clone(), after.clone());
    }
    (hide(before, before), hide(&without_copies(after, before, &values(before, after)), before))
}

/// Where a Secret has its values. kubectl keeps a copy of the whole object in the annotation.
pub(super) const PLACES: [&[&str]; 3] =
    [&["data"], &["stringData"], &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]];
pub const OLD: &str = "(hidden)";
pub const NEW: &str = "(hidden, new)";

/// The values that two states of a Secret hold, as the text that they would be in a label.
pub(super) fn values(before: &Value, after: &Value) -> HashSet<Text> {
    let mut values = HashSet::default();
    for place in PLACES.map(Path::of) {
        for held in [before.at(&place), after.at(&place)] {
            let all = held.entries().iter().map(|(_, value)| value).chain([held]);
            values.extend(all.filter_map(|value| value.stringified().as_text().cloned()));
        }
    }
    values
}

/// A patch can copy or move a value anywhere. One that stood there in `original` too is no copy.
pub(super) fn without_copies(value: &Value, original: &Value, values: &HashSet<Text>) -> Value {
    match value {
        _ if value == original => value.clone(),
        Value::List(items) => Value::list(items.iter().map(|item| without_copies(item, &Value::Null, values))),
        Value::Map(map) => {
            let old = Finder::new(original.entries());
            let entry = |(at, (key, value)): (usize, &(Text, Value))| {
                (key.clone(), without_copies(value, old.get(key, at).unwrap_or(&NULL), values))
            };
            Value::Map(map.entries().iter().enumerate().map(entry).collect())
        }
        _ if value.stringified().as_text().is_some_and(|text| values.contains(text)) => NEW.into(),
        _ => value.clone(),
    }
}

pub(super) fn hide(secret: &Value, original: &Value) -> Value {
    let mask = |value: &Value, old: &Value| Value::from(if value == old { OLD } else { NEW });
    let mut hidden = secret.clone();
    for path in PLACES.map(Path::of) {
        let old = original.at(&path);
        let masked = match secret.at(&path) {
            Value::Null => continue,
            Value::Map(map) => {
                let old = Finder::new(old.entries());
                let entries = map.entries().iter().enumerate();
                Value::Map(
                    entries
                        .map(|(at, (key, value))| (key.clone(), mask(value, old.get(key, at).unwrap_or(&NULL))))
                        .collect(),
                )
            }
            other => mask(other, old),
        };
        hidden.put(&path, masked);
    }
    hidden
}

/// `original` gives an object as it came in.
pub fn hide_copied_secrets<'a>(changes: &mut [Change], original: impl Fn(usize) -> &'a Value) {
    let places = PLACES.map(Path::of);
    let mut secrets = HashMap::default();
    for change in changes.iter_mut().filter(|change| resource::is_secret(original(change.object))) {
        let secret = original(change.object);
        let (shown, values) =
            secrets.entry(change.object).or_insert_with(|| (hide(secret, secret), values(secret, &NULL)));
        // A key of `data` has only a mask to compare with, and there may be too many to look each up.
        let is_held = places.iter().any(|place| change.path.below(place).is_some_and(|rest| !rest.is_empty()));
        let old = if is_held { &NULL } else { shown.at(&change.path) };
        change.before = without_copies(&change.before, old, values);
        change.after = without_copies(&change.after, old, values);
    }
}

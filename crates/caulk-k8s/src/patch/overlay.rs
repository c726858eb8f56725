//! Lays a fragment of a pod template over a pod template, or over another fragment.
//!
//! Lists merge by Kubernetes' keys and keep their order, with new items last. Tolerations append.

use caulk_yaml::{Finder, MapEditor, NULL, Text, Value};

use crate::merge_keys::{ItemIndex, MergeKey};
use crate::{PROBE_HANDLERS, PROBES, merge_keys, toleration};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The fragment wins, and its nulls delete.
    Override,
    /// The base wins.
    Fill,
    /// The fragment wins, and its nulls stay, to delete later.
    Layer,
}

/// Merges two values of the field `field` of a pod template. For the template itself, that is `""`.
pub fn overlay(base: &Value, top: &Value, mode: Mode, field: &str) -> Value {
    mode.merge(base, top, field, merge_keys::of("Pod", "", field))
}

impl Mode {
    fn merge(self, base: &Value, top: &Value, field: &str, list_key: Option<MergeKey>) -> Value {
        let is_other_type = base.is_set() && (base.is_map(), base.is_list()) != (top.is_map(), top.is_list());
        match top {
            _ if self == Self::Fill && is_other_type => base.clone(),
            Value::Map(_) => self.merge_maps(base, top, field),
            Value::List(items) if field == "tolerations" => toleration::append(base.items(), items),
            Value::List(items) => match list_key {
                Some(key) => self.merge_lists(base.items(), items, key, field),
                None if self == Self::Fill && (base.has_children() || items.is_empty() && base.is_set()) => {
                    base.clone()
                }
                None => top.clone(),
            },
            _ if self == Self::Fill && base.is_set() => base.clone(),
            _ => top.clone(),
        }
    }

    fn merge_maps(self, base: &Value, top: &Value, field: &str) -> Value {
        if describes_another_thing(base, top, field) {
            return if self == Self::Fill { base.clone() } else { self.merge_maps(&NULL, top, field) };
        }
        let (mut merged, in_base) = (MapEditor::new(base), Finder::new(base.entries()));
        // Only small maps have alternatives, so no large one is searched for them.
        let may_be_rivals = if has_alternatives(field) { base.entries() } else { &[] };
        for (key, value) in top.entries() {
            // A fragment may well spell out the alternative that it doesn't use, as an empty string.
            let is_own = |other: &str| self != Self::Fill && top[other].is_set();
            let is_rival = |(other, held): &&(Text, Value)| {
                other != key && are_alternatives(field, key, other) && held.is_set() && !is_own(other)
            };
            let mut rivals = may_be_rivals.iter().filter(is_rival).peekable();
            match (self, value) {
                (Self::Override, Value::Null) => merged.remove(key),
                (Self::Layer, Value::Null) => merged.insert(key, Value::Null),
                (Self::Fill, _) if value.is_null() || rivals.peek().is_some() => {}
                _ => {
                    let held = in_base.value(key);
                    let result = self.merge(held, value, key, merge_keys::of("Pod", field, key));
                    // Deleting inside a map that doesn't exist must not create it.
                    if held.is_set() || result.has_children() || !value.has_children() {
                        rivals.for_each(|(rival, _)| merged.remove(rival));
                        merged.insert(key, result);
                    }
                }
            }
        }
        merged.finish()
    }

    fn merge_lists(self, base: &[Value], top: &[Value], key: MergeKey, field: &str) -> Value {
        let (mut merged, mut index) = (base.to_vec(), ItemIndex::new(key, base));
        for item in top {
            let mut places = index.find(&merged, item);
            if self == Self::Override && field == "env" && places.len() > 1 {
                places = vec![keep_one_variable(&mut merged, places, item)];
                index = ItemIndex::new(key, &merged);
            }
            if places.is_empty() {
                index.add(merged.len(), item);
                merged.push(self.merge(&NULL, item, field, Some(key)));
            }
            for at in places {
                merged[at] = self.merge(&merged[at], item, field, Some(key));
            }
        }
        Value::list(merged)
    }
}

/// Removes the repeats of a variable that is overridden, which server-side apply refuses. Returns where the one stands.
///
/// `$(NAME)` sees only earlier variables. So the first place serves those that refer to this one, unless its new
/// value refers to others.
fn keep_one_variable(variables: &mut Vec<Value>, places: Vec<usize>, new: &Value) -> usize {
    let (first, last) = (places[0], places[places.len() - 1]);
    let winner = variables[last].clone();
    let kept = if new["value"].str().contains("$(") { last + 1 - places.len() } else { first };
    for at in places.into_iter().rev() {
        variables.remove(at);
    }
    variables.insert(kept, winner);
    kept
}

fn has_alternatives(field: &str) -> bool {
    PROBES.contains(&field)
        || matches!(
            field,
            "postStart" | "preStop" | "valueFrom" | "volumes" | "env" | "resourceClaims" | "volumeMounts"
        )
}

/// Whether two different keys of the map `field` exclude each other.
fn are_alternatives(field: &str, a: &str, b: &str) -> bool {
    let both_in = |keys: &[&str]| keys.contains(&a) && keys.contains(&b);
    match field {
        _ if PROBES.contains(&field) => both_in(&PROBE_HANDLERS),
        "postStart" | "preStop" | "valueFrom" => true,
        "volumes" | "env" | "resourceClaims" => a != "name" && b != "name",
        "volumeMounts" => both_in(&["subPath", "subPathExpr"]),
        _ => false,
    }
}

/// Whether the other fields of `base` make no sense with `top`: a profile of another type, a mount of another volume.
fn describes_another_thing(base: &Value, top: &Value, field: &str) -> bool {
    let deciding_key = match field {
        "seccompProfile" | "appArmorProfile" => "type",
        "volumeMounts" => "name",
        _ => return false,
    };
    base[deciding_key].is_set() && top[deciding_key].is_set() && base[deciding_key] != top[deciding_key]
}

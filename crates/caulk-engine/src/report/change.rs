//! One field that was added, replaced or removed, and why.

use std::sync::Arc;

use caulk_k8s::Resource;
use caulk_yaml::{Finder, NULL, Path, Text, Value, align};
use indexmap::IndexSet;
use serde::Serialize;

use super::redact;

/// What a change rests on, beside the policy. Each is less sure than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Manifest,
    /// What the lock says of an image.
    Lock,
    /// Something about an image that neither says.
    Guess,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// The policy key, in kebab-case.
    pub id: &'static str,
    pub reason: Text,
    /// The rules or the patch that asked for it.
    pub rule: Text,
    pub basis: Basis,
}

impl Cause {
    /// Of a change that rests on the manifest alone.
    pub fn new(id: &'static str, reason: impl Into<Text>, rule: impl Into<Text>) -> Self {
        Self { id, reason: reason.into(), rule: rule.into(), basis: Basis::Manifest }
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        (self.id, &self.reason, &self.rule) == (other.id, &other.reason, &other.rule)
    }

    /// The rules that asked for it, or failing those the key.
    pub fn origin(&self) -> &str {
        if self.rule.is_empty() { self.id } else { &self.rule }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub cause: Cause,
    #[serde(skip)]
    pub object: usize,
    #[serde(serialize_with = "as_itself")]
    pub resource: Arc<Resource>,
    /// Empty where the whole object came or went.
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

fn as_itself<S: serde::Serializer>(resource: &Arc<Resource>, serializer: S) -> Result<S::Ok, S::Error> {
    Resource::serialize(resource, serializer)
}

/// The fields that changes are to, in brief and each once.
pub fn fields<'a>(changes: impl Iterator<Item = &'a Change>) -> String {
    let mut names = IndexSet::new();
    for change in changes {
        let name = match change.path.field() {
            Some(list @ ("add" | "drop")) => format!("capabilities.{list}"),
            Some(field) => field.to_owned(),
            None => change.resource.kind.to_string(),
        };
        names.insert(name);
    }
    caulk_yaml::words::list(names, 6)
}

pub fn between(object: usize, before: &Value, after: &Value, cause: &Cause) -> Vec<Change> {
    let resource = Resource::of(after.or(before));
    let (before, after) = redact::pair(before, after);
    below(object, resource, &Path::default(), (&before, &after), cause)
}

/// The changes between two states of what an object has at `path`, which hold no secret.
pub fn below(object: usize, resource: Resource, path: &Path, states: (&Value, &Value), cause: &Cause) -> Vec<Change> {
    let (resource, mut changes) = (Arc::new(resource), Vec::new());
    differences(path, states.0, states.1, &mut |path, before, after| {
        let (before, after) = (before.clone(), after.clone());
        changes.push(Change {
            cause: cause.clone(),
            object,
            resource: resource.clone(),
            path: path.clone(),
            before,
            after,
        });
    });
    changes
}

/// Goes down through maps, and through lists whose items stay where they are.
fn differences(path: &Path, before: &Value, after: &Value, found: &mut dyn FnMut(&Path, &Value, &Value)) {
    let stays_in_place = |old: &[Value], new: &[Value]| align(old, new).into_iter().eq((0..old.len()).map(Some));
    match (before, after) {
        _ if before == after => {}
        (Value::List(old), Value::List(new)) if old.iter().all(Value::is_map) && stays_in_place(old, new) => {
            for (at, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                differences(&path.index(at), old, new, found);
            }
        }
        (Value::Map(_) | Value::Null, Value::Map(_))
            if before.is_set() || after.has_children() && is_grouping(path) =>
        {
            let (in_old, in_new) = (Finder::new(before.entries()), Finder::new(after.entries()));
            for (at, (key, new)) in after.entries().iter().enumerate() {
                let old = in_old.get(key, at).unwrap_or(&NULL);
                if old != new {
                    differences(&path.key(key), old, new, found);
                }
            }
            for (at, (key, old)) in before.entries().iter().enumerate() {
                if in_new.get(key, at).is_none() {
                    differences(&path.key(key), old, &NULL, found);
                }
            }
        }
        _ => found(path, before, after),
    }
}

/// A new security context is reported by its fields, as one that was there already is.
fn is_grouping(path: &Path) -> bool {
    matches!(path.field(), Some("securityContext" | "capabilities"))
}

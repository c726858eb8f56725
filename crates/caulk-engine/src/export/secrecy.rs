//! Tells which values of a chart may hold one of its Secrets', and so must stay out of an export.

use aho_corasick::AhoCorasick;
use caulk_k8s::secret;
use caulk_yaml::{Path, Value};
use foldhash::HashSet;

/// These say what something is or is called. `postgres` is a name there, though a Secret has it as a user.
const NAMING: [&str; 17] = [
    "add",
    "claimName",
    "drop",
    "effect",
    "image",
    "imagePullPolicy",
    "key",
    "kind",
    "medium",
    "mountPath",
    "name",
    "operator",
    "port",
    "protocol",
    "secretName",
    "topologyKey",
    "type",
];

pub struct Secrecy {
    /// `None` if there are too many, and then all text counts as secret.
    long: Option<AhoCorasick>,
    /// These count only as the whole of a value.
    short: HashSet<String>,
}

impl Secrecy {
    pub fn of<'a>(objects: impl Iterator<Item = &'a Value>) -> Self {
        let (short, long): (HashSet<_>, HashSet<_>) =
            objects.flat_map(secret::forms).partition(|it| it.len() < secret::SHORT);
        Self { long: AhoCorasick::new(long).ok(), short }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.short.contains(text) || self.long.as_ref().is_none_or(|long| long.is_match(text))
    }

    /// Whether the value at `path` has one, at any depth.
    pub fn is_under(&self, path: &Path, value: &Value) -> bool {
        let is_naming = |field: &str| NAMING.contains(&field);
        match value {
            _ if path.fields().any(|field| ["labels", "matchLabels", "selector"].contains(&field)) => false,
            Value::String(text) => !path.field().is_some_and(is_naming) && self.is_in(text),
            Value::List(items) => items.iter().any(|item| self.is_under(path, item)),
            _ => value.entries().iter().any(|(key, inner)| self.is_under(&path.key(key), inner)),
        }
    }
}

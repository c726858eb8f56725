//! Tells which values of a chart may hold one of its Secrets', and so must stay out of an export.

use aho_corasick::AhoCorasick;
use caulk_k8s::secret;
use caulk_yaml::{Path, Value};
use foldhash::HashSet;

/// These say what something is or is called. `postgres` is a name there, though a Secret has it as a user.
const NAMING: [&str; 18] = [
    caulk_k8s::resource::GENERATED_FOR,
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
    /// These count only as the whole of a value, and the longest of them as a word too.
    short: HashSet<String>,
}

impl Secrecy {
    pub fn of<'a>(objects: impl Iterator<Item = &'a Value>) -> Self {
        let (short, long): (HashSet<_>, HashSet<_>) =
            objects.flat_map(secret::forms).partition(|it| it.len() < secret::SHORT);
        Self { long: AhoCorasick::new(long).ok(), short }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.is_plainly_in(text) || secret::basic_logins(text).any(|login| self.is_plainly_in(&login))
    }

    fn is_plainly_in(&self, text: &str) -> bool {
        let mut words = text.split([' ', '\n', '=', '"', '\'']).filter(|word| word.len() == secret::SHORT - 1);
        self.short.contains(text)
            || words.any(|word| self.short.contains(word))
            || self.long.as_ref().is_none_or(|long| long.is_match(text))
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

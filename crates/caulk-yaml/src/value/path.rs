//! Names a place in a value, and reads or writes it.

use std::fmt;

use super::{Map, NULL, Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Key(Text),
    Index(usize),
}

/// Shown as Kubernetes shows fields: `spec.containers[0].image`, `metadata.labels["example.com/team"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn of(keys: &[&str]) -> Self {
        Self::default().keys(keys)
    }

    /// Reads an RFC 6901 pointer whose steps are all keys.
    pub fn from_pointer(pointer: &str) -> Option<Self> {
        let pointer = json_patch::jsonptr::Pointer::parse(pointer).ok()?;
        Some(Self(pointer.tokens().map(|token| Step::Key(token.decoded().into())).collect()))
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.keys(&[key])
    }

    #[must_use]
    pub fn keys(&self, keys: &[&str]) -> Self {
        self.extended(keys.iter().map(|&key| Step::Key(key.into())))
    }

    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.extended([Step::Index(index)].into_iter())
    }

    /// The same as `key(field).keys(keys)`, in one step.
    #[must_use]
    pub fn in_field(&self, field: &str, keys: &[&str]) -> Self {
        self.extended([field].iter().chain(keys).map(|&key| Step::Key(key.into())))
    }

    /// The same as `keys(list).index(index).keys(keys)`, in one step.
    #[must_use]
    pub fn in_item(&self, list: &[&str], index: usize, keys: &[&str]) -> Self {
        let key = |&key: &&str| Step::Key(key.into());
        self.extended(list.iter().map(key).chain([Step::Index(index)]).chain(keys.iter().map(key)))
    }

    #[must_use]
    pub fn join(&self, rest: &Self) -> Self {
        self.extended(rest.0.iter().cloned())
    }

    fn extended(&self, rest: impl Iterator<Item = Step>) -> Self {
        Self(self.0.iter().cloned().chain(rest).collect())
    }

    /// The parent, then its parent, and so on up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (0..self.0.len()).rev().map(|length| Self(self.0[..length].to_vec()))
    }

    /// The last key.
    pub fn field(&self) -> Option<&str> {
        self.fields().next_back()
    }

    /// The keys, without the indexes between them.
    pub fn fields(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Index(_) => None,
        })
    }

    /// Whether this is `outer`, or a place inside it.
    pub fn starts_with(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    /// The rest of the way, if this is `outer` or a place inside it.
    pub fn below(&self, outer: &Self) -> Option<Self> {
        self.0.strip_prefix(outer.0.as_slice()).map(|rest| Self(rest.to_vec()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-$".contains(c));
        for (at, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if !is_word(key) => write!(f, "[{key:?}]")?,
                Step::Key(key) if at == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Value {
    /// The value at `path`; null where there is none.
    pub fn at(&self, path: &Path) -> &Self {
        path.0.iter().fold(self, |value, step| match step {
            // From the end, where `spec` and `template` stand as a rule.
            Step::Key(key) => value.entries().iter().rfind(|(name, _)| name == key).map_or(&NULL, |(_, value)| value),
            Step::Index(index) => value.items().get(*index).unwrap_or(&NULL),
        })
    }

    /// The place at `path`, with maps made on the way. `None` where another kind of value is in the way.
    pub fn slot(&mut self, path: &Path) -> Option<&mut Self> {
        self.descend(&path.0)
    }

    fn descend(&mut self, steps: &[Step]) -> Option<&mut Self> {
        steps.iter().try_fold(self, |value, step| {
            if value.is_null() && matches!(step, Step::Key(_)) {
                *value = Self::Map(Map::default());
            }
            match (value, step) {
                (Self::Map(map), Step::Key(key)) => Some(map.slot(key)),
                (Self::List(items), Step::Index(index)) => items.make_mut().get_mut(*index),
                _ => None,
            }
        })
    }

    /// Writes `value` at `path`, or removes the entry there if `value` is null. False where something is in the way.
    pub fn put(&mut self, path: &Path, value: Self) -> bool {
        if value.is_set() {
            return self.slot(path).map(|slot| *slot = value).is_some();
        }
        if self.at(path).is_set()
            && let Some((Step::Key(key), parent)) = path.0.split_last()
            && let Some(Self::Map(map)) = self.descend(parent)
        {
            map.remove(key);
        }
        self.at(path).is_null()
    }
}

//! An ordered map. Kubernetes' maps are small, so a scan beats a hash.
//!
//! [`Finder`] and [`MapEditor`] cover the large ones.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{NULL, Text, Value};

/// `a == b`, without the call to the C library, which takes longer than comparing a key does.
#[inline(always)]
pub fn is_same_key(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match (a.last_chunk::<4>(), b.last_chunk::<4>()) {
        _ if a.len() != b.len() => false,
        (Some(end), Some(other_end)) => {
            end == other_end && a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0).all(|(a, b)| a == b)
        }
        _ => a.iter().zip(b).all(|(a, b)| a == b),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Map(Arc<[(Text, Value)]>);

impl Map {
    pub fn entries(&self) -> &[(Text, Value)] {
        &self.0
    }

    /// Null if there is no such key.
    // Inlined at each of its many uses, it would crowd the processor's cache.
    #[inline(never)]
    pub(super) fn get(&self, key: &str) -> &Value {
        self.0.iter().find(|(name, _)| is_same_key(name, key)).map_or(&NULL, |(_, value)| value)
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|(name, _)| is_same_key(name, key))
    }

    /// The place of `key`, which is added last, as null, if it is new.
    pub fn slot(&mut self, key: &str) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| {
            let added = [(key.into(), Value::Null)];
            self.0 = match Arc::get_mut(&mut self.0) {
                Some(unshared) => unshared.iter_mut().map(std::mem::take).chain(added).collect(),
                None => self.0.iter().cloned().chain(added).collect(),
            };
            self.0.len() - 1
        });
        &mut Arc::make_mut(&mut self.0)[position].1
    }

    pub fn insert(&mut self, key: &str, value: Value) {
        *self.slot(key) = value;
    }

    pub fn remove(&mut self, key: &str) {
        if let Some(position) = self.position(key) {
            self.0 = self.0[..position].iter().chain(&self.0[position + 1..]).cloned().collect();
        }
    }
}

/// The keys must be distinct.
impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.entries(), other.entries());
        if std::ptr::eq(ours, theirs) {
            return true;
        }
        if ours.len() != theirs.len() {
            return false;
        }
        let finder = Finder::new(theirs);
        ours.iter().enumerate().all(|(at, (key, value))| finder.get(key, at) == Some(value))
    }
}

/// Looks up many keys in one map, in constant time each whatever its size.
pub struct Finder<'a> {
    entries: &'a [(Text, Value)],
    index: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> Finder<'a> {
    const LONGEST_SCAN: usize = 32;

    pub fn new(entries: &'a [(Text, Value)]) -> Self {
        Self { entries, index: OnceCell::new() }
    }

    /// Where `key` stands. `hint` is tried first, since most maps are compared with an edit of themselves.
    #[inline]
    pub fn position(&self, key: &Text, hint: usize) -> Option<usize> {
        if self.entries.get(hint).is_some_and(|(name, _)| name == key) { Some(hint) } else { self.search(key) }
    }

    pub fn search(&self, key: &str) -> Option<usize> {
        if self.entries.len() <= Self::LONGEST_SCAN {
            return self.entries.iter().position(|(name, _)| is_same_key(name, key));
        }
        let build = || self.entries.iter().enumerate().map(|(at, (name, _))| (name.as_str(), at)).collect();
        self.index.get_or_init(build).get(key).copied()
    }

    pub fn get(&self, key: &Text, hint: usize) -> Option<&'a Value> {
        self.position(key, hint).map(|at| &self.entries[at].1)
    }

    /// Null for a key that is absent, as with indexing.
    pub fn value(&self, key: &str) -> &'a Value {
        self.search(key).map_or(&NULL, |at| &self.entries[at].1)
    }
}

/// A map that takes many changes, in constant time each. A key keeps its place, and a new one goes last.
pub struct MapEditor(IndexMap<Text, Option<Value>, RandomState>);

impl MapEditor {
    /// Anything but a map counts as an empty one.
    pub fn new(map: &Value) -> Self {
        Self(map.entries().iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect())
    }

    pub fn insert(&mut self, key: &Text, value: Value) {
        self.0.insert(key.clone(), Some(value));
    }

    pub fn remove(&mut self, key: &str) {
        if let Some(value) = self.0.get_mut(key) {
            *value = None;
        }
    }

    pub fn finish(self) -> Value {
        Value::Map(self.0.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_differ_by_any_one_byte_and_by_their_length() {
        for length in 0..14 {
            let key = "a".repeat(length);
            assert!(is_same_key(&key, &key.clone()) && !is_same_key(&key, &format!("{key}a")));
            for at in 0..length {
                assert!(!is_same_key(&key, &format!("{}b{}", &key[..at], &key[at + 1..])), "{length} {at}");
            }
        }
    }
}

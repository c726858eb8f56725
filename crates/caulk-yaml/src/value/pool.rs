//! Lets equal values share their memory. A large release repeats its labels, its ports and all that a policy adds.

use std::hash::{BuildHasher, Hash, Hasher};
use std::vec::Drain;

use foldhash::fast::FixedState;

use super::{Finder, NULL, Text, Value};
use crate::parallel::Load;

/// The lengths of the strings to share. A shorter one takes no memory of its own, and a longer one seldom repeats.
const WORTH_IT: std::ops::Range<usize> = 24..300;

/// Values that were seen lately, each in the slot of its hash. Their children are shared already, so comparing two
/// looks only one level down.
#[derive(Default)]
pub struct Pool(Vec<Value>);

impl Pool {
    /// One that does nothing, unless there is enough to gain.
    pub fn for_load(load: Load) -> Self {
        const SLOTS: usize = 1024;
        const MANY_OBJECTS: usize = 2000;
        // Sharing is cheap while text is read. For objects that exist it is a pass of its own, which saves only memory.
        let is_worth_it = match load {
            Load::Bytes(_) => load.is_heavy(),
            Load::Objects(objects) => objects > MANY_OBJECTS,
        };
        Self(vec![Value::Null; if is_worth_it { SLOTS } else { 0 }])
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> Text {
        if WORTH_IT.contains(&text.len()) { self.shared_text(text) } else { text.into() }
    }

    fn shared_text(&mut self, text: &str) -> Text {
        let Some(slot) = self.slot(|hasher| text.hash(hasher)) else { return text.into() };
        if slot.str() != text {
            *slot = text.into();
        }
        slot.as_text().cloned().unwrap_or_default()
    }

    pub fn list(&mut self, items: Drain<'_, Value>) -> Value {
        let new = items.as_slice();
        let is_it = |old: &[Value]| old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_same(a, b));
        match self.slot(|hasher| new.iter().for_each(|item| identify(item, hasher))) {
            Some(slot) if slot.is_list() && is_it(slot.items()) => slot.clone(),
            slot => keep(Value::List(items.collect()), slot),
        }
    }

    pub fn map(&mut self, entries: Drain<'_, (Text, Value)>) -> Value {
        let new = entries.as_slice();
        let is_it = |old: &[(Text, Value)]| {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| a.0 == b.0 && is_same(&a.1, &b.1))
        };
        let hash = |hasher: &mut Hashing| {
            for (key, value) in new {
                key.len().hash(hasher);
                identify(value, hasher);
            }
        };
        match self.slot(hash) {
            Some(slot) if slot.is_map() && is_it(slot.entries()) => slot.clone(),
            slot => keep(Value::Map(entries.collect()), slot),
        }
    }

    /// The same value. What it doesn't share with `original` is taken from the pool, where that has it.
    pub fn share(&mut self, edited: &Value, original: &Value) -> Value {
        if self.0.is_empty() { edited.clone() } else { self.shared(edited, original, &mut Vec::with_capacity(16)) }
    }

    /// `entries` holds those of all open maps, so that a map which the pool has takes no allocation.
    fn shared(&mut self, edited: &Value, original: &Value, entries: &mut Vec<(Text, Value)>) -> Value {
        match edited {
            Value::List(_) | Value::Map(_) if is_same(edited, original) => edited.clone(),
            Value::List(items) => {
                let originals = original.items().iter().chain(std::iter::repeat(&NULL));
                let mut shared: Vec<_> =
                    items.iter().zip(originals).map(|(new, old)| self.shared(new, old, entries)).collect();
                self.list(shared.drain(..))
            }
            Value::Map(map) => {
                let (originals, first) = (Finder::new(original.entries()), entries.len());
                for (at, (key, new)) in map.entries().iter().enumerate() {
                    let value = self.shared(new, originals.get(key, at).unwrap_or(&NULL), entries);
                    entries.push((key.clone(), value));
                }
                self.map(entries.drain(first..))
            }
            Value::String(text) if original.is_null() && WORTH_IT.contains(&text.len()) => {
                self.shared_text(text).into()
            }
            _ => edited.clone(),
        }
    }

    fn slot(&mut self, hash: impl FnOnce(&mut Hashing)) -> Option<&mut Value> {
        let last = self.0.len().checked_sub(1)?;
        let mut hasher = FixedState::default().build_hasher();
        hash(&mut hasher);
        self.0.get_mut(hasher.finish() as usize & last)
    }
}

type Hashing = <FixedState as BuildHasher>::Hasher;

fn keep(value: Value, slot: Option<&mut Value>) -> Value {
    if let Some(slot) = slot {
        *slot = value.clone();
    }
    value
}

/// Collections are the same only if they share their memory.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()),
        (Value::Map(a), Value::Map(b)) => std::ptr::eq(a.entries(), b.entries()),
        // Zero and minus zero are equal, and aren't written alike.
        (Value::Number(a), Value::Number(b)) => a == b && !a.is_f64(),
        (Value::String(a), Value::String(b)) => a == b,
        _ => a == b,
    }
}

fn identify(value: &Value, hasher: &mut Hashing) {
    match value {
        Value::Null => {}
        Value::Bool(flag) => flag.hash(hasher),
        Value::Number(number) => number.hash(hasher),
        Value::String(text) => text.hash(hasher),
        Value::List(items) => items.as_ptr().hash(hasher),
        Value::Map(map) => map.entries().as_ptr().hash(hasher),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn shares_what_is_equal_and_keeps_the_order_of_keys() {
        let mut pool = Pool::for_load(Load::Objects(usize::MAX));
        let mut share = |value: Value| pool.share(&value, &NULL);
        let first = share(map! {"a" => Value::list([1]), "b" => Value::list([1])});
        assert!(is_same(&first, &share(map! {"a" => Value::list([1]), "b" => Value::list([1])})));
        assert_eq!(share(map! {"b" => Value::list([1]), "a" => Value::list([1])}).to_string(), r#"{"b":[1],"a":[1]}"#);
        assert_eq!([share(map! {}), share(Value::list([0; 0]))].map(|it| it.to_string()), ["{}", "[]"]);
    }
}

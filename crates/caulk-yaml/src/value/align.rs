//! Tells which item of an edited list is which item of the original.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::Value;

/// For each item of `new`, the index in `old` that it descends from, if any. Linear in the size of the lists.
///
/// Items are known by their name, or else by their content. A wrong guess costs a larger edit, never a wrong one.
pub fn align(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let common = old.iter().zip(new).take_while(|(old, new)| is_same_item(old, new)).count();
    let mut sources: Vec<_> = (0..common).map(Some).collect();
    if common == old.len() {
        sources.resize(new.len(), None);
        return sources;
    }

    let mut unclaimed: HashMap<u64, VecDeque<usize>> = HashMap::default();
    for (at, item) in old.iter().enumerate().skip(common) {
        unclaimed.entry(identity(item)).or_default().push_back(at);
    }
    sources.extend(new[common..].iter().map(|item| unclaimed.get_mut(&identity(item))?.pop_front()));

    // What is left over on both sides, in the same place, is an item that was edited.
    let mut is_free = vec![false; old.len()];
    unclaimed.into_values().flatten().for_each(|at| is_free[at] = true);
    let mut next = 0;
    for (source, item) in sources.iter_mut().zip(new) {
        let may_be_edited = name(item).is_null() || old.len() == new.len();
        if source.is_none() && may_be_edited && is_free.get(next) == Some(&true) {
            is_free[next] = false;
            *source = Some(next);
        }
        next = source.map_or(next, |at| at + 1);
    }
    sources
}

fn name(item: &Value) -> &Value {
    item["name"].or(&item["metadata"]["name"])
}

fn naming(item: &Value) -> [&Value; 3] {
    [name(item), &item["kind"], &item["metadata"]["namespace"]]
}

fn is_same_item(old: &Value, new: &Value) -> bool {
    if name(old).is_set() { naming(old) == naming(new) } else { old == new }
}

fn identity(item: &Value) -> u64 {
    if name(item).is_set() { FixedState::default().hash_one(naming(item).map(fingerprint)) } else { fingerprint(item) }
}

/// A hash that, like equality, ignores the order of keys.
pub fn fingerprint(value: &Value) -> u64 {
    let hasher = FixedState::default();
    match value {
        Value::Null => 0,
        Value::Bool(flag) => hasher.hash_one(flag),
        Value::Number(number) => hasher.hash_one(number),
        Value::String(text) => hasher.hash_one(text),
        Value::List(items) => items.iter().fold(1, |sum, item| hasher.hash_one((sum, fingerprint(item)))),
        Value::Map(map) => map
            .entries()
            .iter()
            .map(|(key, value)| hasher.hash_one((key, fingerprint(value))))
            .fold(2, u64::wrapping_add),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    fn named(names: &str) -> Vec<Value> {
        names.split(' ').map(|name| map! {"name" => name}).collect()
    }

    #[test]
    fn follows_names_through_insertions_deletions_and_moves() {
        assert_eq!(align(&named("a b c"), &named("a x b c")), [Some(0), None, Some(1), Some(2)]);
        assert_eq!(align(&named("a b c"), &named("a c")), [Some(0), Some(2)]);
        assert_eq!(align(&named("a b c"), &named("c a b")), [Some(2), Some(0), Some(1)]);
    }

    #[test]
    fn pairs_an_edited_item_by_its_place() {
        let (old, new) = (Value::list(["a", "b", "c"]), Value::list(["a", "B", "c", "d"]));
        assert_eq!(align(old.items(), new.items()), [Some(0), Some(1), Some(2), None]);
    }
}

//! Finds items by key, and items that share one. Short lists are scanned, and long ones hashed to stay linear.

use std::cell::OnceCell;
use std::hash::Hash;

use caulk_yaml::Value;
use foldhash::HashMap;

use super::place::Place;

const LONGEST_SCAN: usize = 24;

pub struct ListIndex<'a> {
    list: Place<'a>,
    key: fn(&Value) -> &str,
    index: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> ListIndex<'a> {
    pub fn new(list: Place<'a>, key: fn(&Value) -> &str) -> Self {
        Self { list, key, index: OnceCell::new() }
    }

    pub fn by_name(list: Place<'a>) -> Self {
        Self::new(list, |item| item["name"].str())
    }

    pub fn find(&self, wanted: &str) -> Option<Place<'a>> {
        let mut keys = self.list.value.items().iter().map(self.key);
        let position = if keys.len() <= LONGEST_SCAN {
            keys.position(|key| key == wanted)
        } else {
            self.index.get_or_init(|| keys.zip(0..).collect()).get(wanted).copied()
        };
        self.list.item(position?)
    }
}

/// Each item whose key an earlier one has, with the first that has it.
pub fn repeats<K: Copy + Eq + Hash, T: Copy>(keyed: impl Iterator<Item = (K, T)> + Clone) -> Vec<(T, T)> {
    let mut first_keys = [None; LONGEST_SCAN];
    let mut may_repeat = false;
    for (at, (key, _)) in keyed.clone().enumerate() {
        may_repeat = at == LONGEST_SCAN || first_keys[..at].contains(&Some(key));
        if may_repeat {
            break;
        }
        first_keys[at] = Some(key);
    }
    let mut found = Vec::new();
    if may_repeat {
        let mut firsts = HashMap::default();
        for (key, item) in keyed {
            match firsts.get(&key) {
                Some(&first) => found.push((item, first)),
                None => drop(firsts.insert(key, item)),
            }
        }
    }
    found
}

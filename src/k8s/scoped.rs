//! A multimap that knows namespaces.

use std::hash::Hash;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shelf<'a> {
    All,
    Unknown,
    Named(&'a str),
}

/// Things by namespace and key.
///
/// Charts name the namespace on some objects and not on others. An unknown namespace may therefore be any other,
/// which errs on the side of seeing an overlap or a collision.
pub struct Scoped<'a, K, T>(HashMap<(Shelf<'a>, K), Vec<T>>);

impl<K, T> Default for Scoped<'_, K, T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<'a, K: Clone + Eq + Hash, T: Clone> Scoped<'a, K, T> {
    pub fn insert(&mut self, namespace: Option<&'a str>, key: K, thing: T) {
        for shelf in [Shelf::All, namespace.map_or(Shelf::Unknown, Shelf::Named)] {
            self.0.entry((shelf, key.clone())).or_default().push(thing.clone());
        }
    }

    /// What may share `namespace`, in two parts.
    pub fn get(&self, namespace: Option<&'a str>, key: K) -> [&[T]; 2] {
        let on = |shelf| self.0.get(&(shelf, key.clone())).map_or(&[][..], Vec::as_slice);
        match namespace {
            Some(name) => [on(Shelf::Named(name)), on(Shelf::Unknown)],
            None => [on(Shelf::All), &[]],
        }
    }

    pub fn first(&self, namespace: Option<&'a str>, key: K) -> Option<&T> {
        self.get(namespace, key).into_iter().flatten().next()
    }
}

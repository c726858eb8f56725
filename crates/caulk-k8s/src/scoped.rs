//! A multimap that knows namespaces.

use std::hash::Hash;

use caulk_yaml::Text;
use foldhash::HashMap;

/// Things by namespace and key.
///
/// Charts name the namespace on some objects and not on others. An unknown namespace may therefore be any other,
/// which errs on the side of seeing an overlap or a collision.
pub struct Scoped<K, T>(HashMap<K, Things<T>>);

/// All that have one key.
struct Things<T> {
    all: Vec<T>,
    homes: Homes<T>,
}

enum Homes<T> {
    /// As nearly always, they are all in one namespace, or all in an unknown one.
    One(Option<Text>),
    Several(Box<HashMap<Option<Text>, Vec<T>>>),
}

impl<K, T> Default for Scoped<K, T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + Hash, T: Clone> Scoped<K, T> {
    pub fn insert(&mut self, namespace: Option<&str>, key: K, thing: T) {
        let namespace = namespace.map(Text::from);
        let first = || Things { all: Vec::with_capacity(1), homes: Homes::One(namespace.clone()) };
        let Things { all, homes } = self.0.entry(key).or_insert_with(first);
        if let Homes::One(home) = homes
            && *home != namespace
        {
            *homes = Homes::Several(Box::new(HashMap::from_iter([(home.take(), all.clone())])));
        }
        if let Homes::Several(by_home) = homes {
            by_home.entry(namespace).or_default().push(thing.clone());
        }
        all.push(thing);
    }

    /// What may share `namespace`, in two parts.
    pub fn get(&self, namespace: Option<&str>, key: K) -> [&[T]; 2] {
        let Some(Things { all, homes }) = self.0.get(&key) else { return [&[], &[]] };
        match (namespace, homes) {
            (Some(wanted), Homes::One(Some(home))) if home != wanted => [&[], &[]],
            (Some(wanted), Homes::Several(by_home)) => {
                [Some(wanted.into()), None].map(|home| by_home.get(&home).map_or(&[][..], Vec::as_slice))
            }
            _ => [all, &[]],
        }
    }

    pub fn all(&self, namespace: Option<&str>, key: K) -> impl Iterator<Item = &T> + use<'_, K, T> {
        self.get(namespace, key).into_iter().flatten()
    }

    pub fn first(&self, namespace: Option<&str>, key: K) -> Option<&T> {
        self.all(namespace, key).next()
    }
}

//! Finds the pods or objects that a selector matches, without trying them all.

use caulk_yaml::Text;

use crate::kinds;
use crate::scoped::Scoped;
use crate::selector::{Labels, Requirement, Selector, Test};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Shelf {
    Every,
    Label(Text, Text),
}

/// Places in a list of things that have labels.
pub struct LabelIndex(Scoped<Shelf, usize>);

impl LabelIndex {
    /// Each with its namespace.
    pub fn new<'a>(labelled: impl Iterator<Item = (Option<&'a str>, Labels<'a>)>) -> Self {
        let mut index = Scoped::default();
        for (place, (namespace, labels)) in labelled.enumerate() {
            for shelf in labels.iter().map(|(key, value)| Shelf::Label(key.clone(), value)).chain([Shelf::Every]) {
                index.insert(namespace, shelf, place);
            }
        }
        Self(index)
    }

    /// Those with the selector's rarest label, so that labels that all of them share cost nothing.
    pub fn candidates(&self, namespace: Option<&str>, selector: &Selector) -> impl Iterator<Item = usize> + use<'_> {
        let with_label = |Requirement { key, test }: &Requirement| {
            let value = match test {
                Test::Equals(value) => value,
                Test::In(values) if values.len() == 1 => &values[0],
                _ => return None,
            };
            let candidates = self.0.get(namespace, Shelf::Label(key.clone(), value.clone()));
            (!kinds::is_controller_label(key)).then_some(candidates)
        };
        let rarest =
            selector.0.iter().filter_map(with_label).min_by_key(|[named, unknown]| named.len() + unknown.len());
        rarest.unwrap_or_else(|| self.0.get(namespace, Shelf::Every)).into_iter().flatten().copied()
    }
}

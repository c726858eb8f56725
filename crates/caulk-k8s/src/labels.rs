//! Indexes of labels, so that a selector is not tried on every object.

use caulk_yaml::Text;
use foldhash::HashMap;

use crate::kinds;
use crate::scoped::Scoped;
use crate::selector::{Labels, Requirement, Selector, Test};
use crate::workload::Workload;

#[derive(Default)]
pub struct LabelCensus {
    workloads: usize,
    keys: HashMap<Text, usize>,
    labels: HashMap<(Text, Text), usize>,
    /// The keys whose values only a controller knows.
    unknown: foldhash::HashSet<Text>,
}

impl LabelCensus {
    pub fn new<'a>(workloads: impl Iterator<Item = &'a Workload<'a>>) -> Self {
        let mut census = Self::default();
        for workload in workloads {
            census.workloads += 1;
            let labels = workload.pod_labels();
            census.unknown.extend(labels.controller_keys.iter().map(|key| Text::from(*key)));
            for (key, value) in labels.iter() {
                *census.keys.entry(key.clone()).or_default() += 1;
                *census.labels.entry((key.clone(), value)).or_default() += 1;
            }
        }
        census
    }

    /// A selector for the same pods, without what all of them meet and in a fixed order.
    pub fn simplify(&self, selector: Selector) -> Selector {
        let mut kept = Vec::new();
        for Requirement { key, test } in selector.0 {
            if self.unknown.contains(&key) {
                kept.push(Requirement { key, test });
                continue;
            }
            let test = match test {
                Test::Equals(value) => Test::In(self.in_use(&key, vec![value])),
                Test::In(values) => Test::In(self.in_use(&key, values)),
                Test::NotIn(values) => Test::NotIn(self.in_use(&key, values)),
                other => other,
            };
            if !self.is_met_by_all(&key, &test) {
                kept.push(Requirement { key, test });
            }
        }
        kept.sort();
        kept.dedup();
        Selector(kept)
    }

    fn count(&self, key: &Text, value: &Text) -> usize {
        self.labels.get(&(key.clone(), value.clone())).copied().unwrap_or(0)
    }

    fn in_use(&self, key: &Text, mut values: Vec<Text>) -> Vec<Text> {
        values.retain(|value| self.count(key, value) > 0);
        values.sort();
        values.dedup();
        values
    }

    fn is_met_by_all(&self, key: &Text, test: &Test) -> bool {
        match test {
            Test::In(values) => values.iter().map(|value| self.count(key, value)).sum::<usize>() == self.workloads,
            Test::NotIn(values) => values.is_empty(),
            Test::Exists => self.keys.get(key) == Some(&self.workloads),
            Test::DoesNotExist => !self.keys.contains_key(key),
            _ => false,
        }
    }
}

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

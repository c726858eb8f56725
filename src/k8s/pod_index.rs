//! Finds the workloads whose pods a selector matches, without trying them all.

use super::kinds;
use super::scoped::Scoped;
use super::selector::{Requirement, Selector, Test};
use super::workload::Workload;
use crate::value::Text;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Shelf {
    Every,
    Label(Text, Text),
}

/// Places in a list of workloads.
pub struct PodIndex(Scoped<Shelf, usize>);

impl PodIndex {
    pub fn new<'a>(workloads: impl Iterator<Item = &'a Workload<'a>>) -> Self {
        let mut index = Scoped::default();
        for (place, workload) in workloads.enumerate() {
            let labels = workload.template_labels().iter().map(|(key, value)| Shelf::Label(key.clone(), value));
            for shelf in labels.chain([Shelf::Every]) {
                index.insert(workload.namespace.as_deref(), shelf, place);
            }
        }
        Self(index)
    }

    /// The workloads with the selector's rarest label, so that labels that all of them share cost nothing.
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

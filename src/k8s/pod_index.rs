//! Finds the workloads whose pods a selector matches, without trying them all.

use super::selector::{Requirement, Test};
use super::{Scoped, Selector, Workload, kinds};
use crate::value::Text;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Every,
    Label(Text, Text),
}

pub struct PodIndex<'a>(Scoped<'a, Key, &'a Workload<'a>>);

impl<'a> PodIndex<'a> {
    pub fn new(workloads: impl IntoIterator<Item = &'a Workload<'a>>) -> Self {
        let mut index = Scoped::default();
        for workload in workloads {
            let labels = workload.template_labels().iter().map(|(key, value)| Key::Label(key.clone(), value));
            for key in labels.chain([Key::Every]) {
                index.insert(workload.namespace.as_deref(), key, workload);
            }
        }
        Self(index)
    }

    /// Only the workloads with the selector's rarest label are tried, so labels that all of them share cost nothing.
    pub fn select<'s>(
        &'s self,
        namespace: Option<&'a str>,
        selector: &'s Selector,
    ) -> impl Iterator<Item = &'a Workload<'a>> + 's {
        let with_label = |Requirement { key, test }: &Requirement| {
            let value = match test {
                Test::Equals(value) => value,
                Test::In(values) if values.len() == 1 => &values[0],
                _ => return None,
            };
            let candidates = self.0.get(namespace, Key::Label(key.clone(), value.clone()));
            (!kinds::is_controller_label(key)).then_some(candidates)
        };
        let rarest =
            selector.0.iter().filter_map(with_label).min_by_key(|[named, unknown]| named.len() + unknown.len());
        let candidates = rarest.unwrap_or_else(|| self.0.get(namespace, Key::Every)).into_iter().flatten().copied();
        candidates.filter(|workload| selector.matches(workload.pod_labels()))
    }
}

//! Finds the few targets that may match an object, without trying them all.

use std::collections::BTreeSet;

use caulk_k8s::Labels;
use caulk_yaml::{Text, Value};
use foldhash::HashMap;

use super::matchable::Matchable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Name,
    Namespace,
    Source,
}

/// Something that every object which a target matches has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Is(Attribute, Text),
    StartsWith(Attribute, Text),
    EndsWith(Attribute, Text),
    /// A label or an annotation, of the object or of a pod of it.
    Label(Text, Text),
}

impl Handle {
    pub fn name(name: &str) -> Self {
        Self::Is(Attribute::Name, name.into())
    }
}

/// Places in a list of things that have a target, each under its rarest handle.
#[derive(Clone, Debug, Default)]
pub struct TargetIndex {
    without_handle: Vec<usize>,
    by_handle: HashMap<Handle, Vec<usize>>,
    /// The lengths of the starts and ends among the handles.
    lengths: BTreeSet<usize>,
    has_labels: bool,
}

impl TargetIndex {
    pub fn new(entries: impl Iterator<Item = Vec<Handle>>) -> Self {
        let entries: Vec<_> = entries.collect();
        let mut uses: HashMap<&Handle, usize> = HashMap::default();
        entries.iter().flatten().for_each(|handle| *uses.entry(handle).or_default() += 1);

        let mut index = Self::default();
        for (place, handles) in entries.iter().enumerate() {
            let Some(rarest) = handles.iter().min_by_key(|handle| uses.get(handle)) else {
                index.without_handle.push(place);
                continue;
            };
            match rarest {
                Handle::StartsWith(_, text) | Handle::EndsWith(_, text) => _ = index.lengths.insert(text.len()),
                Handle::Label(..) => index.has_labels = true,
                Handle::Is(..) => {}
            }
            index.by_handle.entry(rarest.clone()).or_default().push(place);
        }
        index
    }

    /// In order. All that match `object` are among them.
    pub fn candidates(&self, object: Matchable<'_>) -> Vec<usize> {
        let mut places = self.without_handle.clone();
        if !self.by_handle.is_empty() {
            places.extend(self.handles_of(object).iter().filter_map(|handle| self.by_handle.get(handle)).flatten());
            places.sort_unstable();
            places.dedup();
        }
        places
    }

    fn handles_of(&self, object: Matchable<'_>) -> Vec<Handle> {
        let names = object.identity.names().map(|name| (Attribute::Name, name));
        let namespaces = object.identity.namespaces().map(|name| (Attribute::Namespace, name));
        let mut handles = Vec::new();
        for (field, text) in names.chain(namespaces).chain(object.source.map(|source| (Attribute::Source, source))) {
            handles.push(Handle::Is(field, text.into()));
            for &length in self.lengths.range(..=text.len()) {
                handles.extend(text.get(..length).map(|start| Handle::StartsWith(field, start.into())));
                handles.extend(text.get(text.len() - length..).map(|end| Handle::EndsWith(field, end.into())));
            }
        }
        if self.has_labels {
            let mut add = |map: &Value| {
                handles.extend(Labels::of(map).iter().map(|(key, value)| Handle::Label(key.clone(), value)))
            };
            let metadata = &object.identity.object()["metadata"];
            add(&metadata["labels"]);
            add(&metadata["annotations"]);
            object.templates().iter().for_each(|template| add(&template["metadata"]["labels"]));
        }
        handles
    }
}

//! All the objects of one run, as they came and as they are now.

use crate::k8s::{Cluster, Kinds, Workload, resource};
use crate::value::{Path, Text, Value};

/// How an object came to be in the release, which tells a host where to write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Input,
    /// Added at the end.
    Last,
    /// Added before the object with this id, which needs it in place first.
    Before(usize),
    After(usize),
}

#[derive(Clone, Debug)]
pub struct Object {
    /// Null for an object that was added.
    pub original: Value,
    /// Null once the object is removed.
    pub value: Value,
    pub origin: Origin,
}

impl Object {
    pub fn is_changed(&self) -> bool {
        self.original != self.value
    }

    /// `value`, with the annotations by which the host keeps track of the object that it is to replace.
    pub fn successor(&self, mut value: Value) -> Value {
        let annotations = self.value["metadata"]["annotations"].entries();
        for (key, text) in annotations.iter().filter(|(key, _)| resource::is_host_annotation(key)) {
            value.put(&Path::of(&["metadata", "annotations", key]), text.clone());
        }
        value
    }
}

/// An object's id is its index, which never changes.
#[derive(Clone)]
pub struct Release<'p> {
    pub objects: Vec<Object>,
    pub cluster: &'p Cluster,
    pub kinds: &'p Kinds,
}

impl<'p> Release<'p> {
    pub fn new(input: impl IntoIterator<Item = Value>, cluster: &'p Cluster, kinds: &'p Kinds) -> Self {
        let object = |value: Value| Object { original: value.clone(), value, origin: Origin::Input };
        Self { objects: input.into_iter().map(object).collect(), cluster, kinds }
    }

    pub fn add(&mut self, value: Value, origin: Origin) -> usize {
        self.objects.push(Object { original: Value::Null, value, origin });
        self.objects.len() - 1
    }

    /// The objects that aren't removed, with their ids.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Value)> + Clone {
        self.objects.iter().map(|object| &object.value).enumerate().filter(|(_, value)| value.is_set())
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.present().map(|(_, value)| value)
    }

    pub fn of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = (usize, &'a Value)> {
        self.present().filter(move |(_, value)| resource::is(value, group, kind))
    }

    /// `value` as a workload, if it is of a workload kind and has a pod spec.
    pub fn as_workload(&self, id: usize, value: &Value) -> Option<Workload<'p>> {
        let kind = self.kinds.of(value)?;
        let namespace = self.cluster.namespace_of(value).map(Text::from);
        Some(Workload { id, value: value.clone(), kind, namespace }).filter(|workload| workload.spec().is_map())
    }

    pub fn workloads(&self) -> Vec<Workload<'p>> {
        self.present().filter_map(|(id, value)| self.as_workload(id, value)).collect()
    }

    /// Whether the workload stands for pods of its own. A dump of a cluster lists those of a Deployment three times.
    pub fn is_top_level(&self, workload: &Workload<'_>) -> bool {
        !self.kinds.controls(&workload.value)
    }
}

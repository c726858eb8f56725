//! What a key's result rests on, besides the fields that it has changed. An export fails once any of that is different.

use std::collections::BTreeMap;

use caulk_k8s::{Container, Name, Role, Workload};
use caulk_yaml::{Path, Text, Value};

use super::layering::Resolved;
use super::switch::Setting;
use crate::surroundings::Surroundings;

/// What must stay true of a place in the chart's object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    /// It has the same value, or still none.
    Same,
    /// It is a list with items of the same names.
    Names,
    /// It still has some value.
    Held,
    /// It has the same value if anything was filled in there, and otherwise still has all its fields.
    Filled,
}

/// Those of a whole release.
#[derive(Default)]
pub struct AllGrounds {
    /// By the id of the object.
    pub places: BTreeMap<usize, Vec<(Ground, Path)>>,
    /// The kinds of which a new object would matter, each with pointers to the fields that do.
    pub kinds: BTreeMap<&'static str, &'static [&'static str]>,
    /// The objects whose data went into a checksum, each with the id of the workload and the rules that asked for it.
    pub digested: Vec<(Name, usize, Text)>,
}

/// Where a key notes those of one workload.
pub struct Grounds<'a> {
    /// As the chart has it.
    pub workload: &'a Workload<'a>,
    pub surroundings: &'a Surroundings<'a>,
    pub all: &'a mut AllGrounds,
}

impl<'a> Grounds<'a> {
    pub fn note(&mut self, ground: Ground, path: Path) {
        let workload = self.workload;
        let (ground, path) = match workload.kind.layout.map(|layout| layout.real_path(&path)) {
            None => (ground, path),
            // An operator's resource has no such field.
            Some(real) if real.steps().len() < 2 => return,
            Some(real) if workload.value.at(&real).is_list() && !workload.value.at(&path).is_list() => {
                (Ground::Names, real)
            }
            Some(real) => (ground, real),
        };
        self.all.places.entry(workload.id).or_default().push((ground, path));
    }

    /// These fields of the object's own `spec` stay the same.
    pub fn spec(&mut self, fields: &[&str]) {
        fields.iter().for_each(|field| self.note(Ground::Same, Path::of(&["spec", field])));
    }

    /// The same for the pod's.
    pub fn pod(&mut self, fields: &[&str]) {
        fields.iter().for_each(|field| self.note(Ground::Same, self.workload.spec_path(&[field])));
    }

    pub fn container(&mut self, container: Container<'_>, fields: &[&str]) {
        fields.iter().for_each(|field| self.note(Ground::Same, container.path(&[field])));
    }

    /// Each container that a key applies to, with its settings.
    pub fn containers<'r, S: Setting>(&self, resolved: &'r Resolved<'_, S>) -> Vec<(Container<'a>, &'r S)> {
        let containers = self.workload.containers().filter(|container| container.role != Role::Ephemeral);
        containers.filter_map(|container| Some((container, resolved.for_container(container.name())?))).collect()
    }

    pub fn image_if_locked(&mut self, container: Container<'_>) {
        if self.surroundings.release.images.lock.is_some() {
            self.container(container, &["image"]);
        }
    }

    /// How many pods there are, and which.
    pub fn scale(&mut self) {
        let kind = self.workload.kind;
        kind.replicas.iter().chain(&kind.selector).for_each(|path| self.note(Ground::Same, path.clone()));
        self.autoscalers();
    }

    pub fn autoscalers(&mut self) {
        self.all
            .kinds
            .insert("HorizontalPodAutoscaler", &["/spec/scaleTargetRef", "/spec/minReplicas", "/spec/maxReplicas"]);
        self.all
            .kinds
            .insert("ScaledObject", &["/spec/scaleTargetRef", "/spec/minReplicaCount", "/spec/maxReplicaCount"]);
    }

    /// Each field that `fragment` has under `path`, and that the chart has already. The rest is a change, and guarded so.
    pub fn fields_of(&mut self, ground: Ground, path: &Path, fragment: &Value) {
        let own = self.workload.value.at(path);
        match fragment {
            Value::Map(_) if own.is_map() => {
                fragment.entries().iter().for_each(|(key, inner)| self.fields_of(ground, &path.key(key), inner));
            }
            Value::List(items) if own.is_list() && items.iter().all(|item| item["name"].is_set()) => {
                for item in items.iter() {
                    if let Some(at) = own.items().iter().position(|it| it["name"] == item["name"]) {
                        self.note(Ground::Same, path.index(at).key("name"));
                        self.fields_of(ground, &path.index(at), &item.without("name"));
                    }
                }
            }
            Value::Null if own.is_null() => self.note(Ground::Same, path.clone()),
            Value::List(_) if own.is_list() => self.note(Ground::Same, path.clone()),
            _ if own.is_set() && (ground == Ground::Held || own == fragment) => self.note(ground, path.clone()),
            _ => {}
        }
    }
}

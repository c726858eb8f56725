//! The targets that name objects of a release, and no others.

use caulk_k8s::resource;
use caulk_yaml::{Value, map};
use foldhash::HashMap;

use crate::targeting::literal;

pub struct Targets<'a> {
    /// How many objects have each kind and name.
    counts: HashMap<(&'a str, &'a str), usize>,
}

fn key(object: &Value) -> (&str, &str) {
    (resource::kind(object), resource::name(object))
}

impl<'a> Targets<'a> {
    pub fn among(objects: impl Iterator<Item = &'a Value>) -> Self {
        let mut counts = HashMap::default();
        objects.for_each(|object| *counts.entry(key(object)).or_default() += 1);
        Self { counts }
    }

    /// It says no more than it must, since the host may render into another namespace.
    pub fn of(&self, object: &Value) -> Value {
        let target = map! {"kind" => literal(resource::kind(object)), "name" => literal(resource::name(object))};
        if self.counts.get(&key(object)) == Some(&1) {
            return target;
        }
        // To kustomize, an object with no namespace is in `default`, and an empty expression matches all.
        let namespace = resource::namespace(object).map_or("default", |namespace| namespace.as_str());
        let group = Some(literal(resource::group(object))).filter(|group| !group.is_empty()).unwrap_or("()".into());
        target.with("group", group).with("namespace", (!resource::is_cluster_scoped(object)).then_some(namespace))
    }
}

/// Fewer targets for the same objects: those that differ only in their names become one.
pub fn joined(targets: impl Iterator<Item = Value>) -> Vec<Value> {
    /// More would make a line that nobody can review.
    const MOST_NAMES: usize = 8;
    let mut groups: indexmap::IndexMap<String, (Value, Vec<String>)> = indexmap::IndexMap::new();
    for target in targets {
        let group = groups.entry(target.without("name").to_string()).or_insert_with(|| (target.clone(), Vec::new()));
        group.1.push(target["name"].str().into());
    }
    groups
        .values()
        .flat_map(|(target, names)| names.chunks(MOST_NAMES).map(|names| target.with("name", names.join("|"))))
        .collect()
}

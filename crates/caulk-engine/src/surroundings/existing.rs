//! Sorts the cluster's objects into those that the release replaces or deletes, and its neighbours, which stay.

use caulk_k8s::resource::GENERATED_FOR;
use caulk_k8s::{Name, Scoped, resource};
use caulk_yaml::Value;
use foldhash::{HashMap, HashSet};

use crate::existing::{Existing, HelmRelease};
use crate::release::Release;

/// An object of the release, as the cluster has it now.
#[derive(Clone, Copy)]
pub struct Counterpart<'a> {
    /// The live object, or failing that the manifest.
    pub current: &'a Existing,
    /// What Helm last sent for it.
    pub manifest: Option<&'a Value>,
}

#[derive(Default)]
pub(super) struct ClusterObjects<'a> {
    /// By the id of the object that replaces each.
    pub counterparts: HashMap<usize, Counterpart<'a>>,
    /// By a workload's id, what an earlier run generated for it.
    pub generated: HashMap<usize, Vec<&'a Value>>,
    pub neighbours: Vec<&'a Value>,
    /// Places among the neighbours.
    pub named: Scoped<Name, usize>,
    /// The one namespace that the objects are from, if there is just one.
    pub namespace: Option<&'a str>,
}

impl<'a> ClusterObjects<'a> {
    pub fn new(release: &Release<'a>) -> Self {
        let mut sorted = Self::default();
        let Some(existing) = release.existing else { return sorted };
        sorted.namespace = sole_namespace(existing);
        let ids = release.by_name();

        // Live objects come first, so that they win where a manifest shows the same object.
        let mut objects: Vec<&Existing> = existing.iter().collect();
        objects.sort_by_key(|object| object.is_manifest());
        let mut own_releases: HashSet<&HelmRelease> = HashSet::default();
        let mut others = Vec::new();
        for object in objects {
            let Some(id) = successor(&object.value, &ids, release) else {
                others.push(object);
                continue;
            };
            let counterpart = sorted.counterparts.entry(id).or_insert(Counterpart { current: object, manifest: None });
            if object.is_manifest() {
                counterpart.manifest = Some(&object.value);
            }
            // Charts share Namespaces and CRDs, so those don't tell which release this is.
            if !resource::is_cluster_scoped(&object.value) {
                own_releases.extend(&object.release);
            }
        }
        for object in others {
            let is_of_this_release = object.release.as_ref().is_some_and(|its| own_releases.contains(its));
            if let Some(workload) = generated_for(&object.value, &ids, release) {
                sorted.generated.entry(workload).or_default().push(&object.value);
            } else if !is_of_this_release || object.may_outlast_its_release() {
                sorted.add_neighbour(&object.value, release);
            }
        }
        sorted
    }

    /// Two files may show one object.
    fn add_neighbour(&mut self, object: &'a Value, release: &Release<'_>) {
        let identity = release.identity(object);
        let is_the_same = |&place: &usize| release.identity(self.neighbours[place]).may_be(identity);
        if !self.named.all(identity.namespace(), identity.name()).any(is_the_same) {
            self.named.insert(identity.namespace(), identity.name(), self.neighbours.len());
            self.neighbours.push(object);
        }
    }
}

/// The id of the object that takes the place of `object`. What caulk generates replaces only its like.
fn successor(object: &Value, ids: &Scoped<Name, usize>, release: &Release<'_>) -> Option<usize> {
    if resource::name(object).is_empty() {
        return None;
    }
    let identity = release.identity(object);
    ids.all(identity.namespace(), identity.name()).copied().find(|&id| {
        let candidate = &release.objects[id].value;
        let is_someone_elses = resource::is_generated(candidate) && !resource::is_generated(object);
        release.identity(candidate).may_be(identity) && !is_someone_elses
    })
}

/// The id of the workload that an earlier run generated `object` for. A copy under another name doesn't count.
fn generated_for(object: &Value, ids: &Scoped<Name, usize>, release: &Release<'_>) -> Option<usize> {
    let (kind, workload) = resource::annotation(object, GENERATED_FOR).str().split_once('/')?;
    let name = resource::name(object);
    let has_a_generated_name = name == workload
        || name.starts_with(&format!("{workload}-{}", kind.to_lowercase()))
        || resource::is_cluster_scoped(object);
    ids.first(release.home_of_owner(object), Name::new(kind, workload)).copied().filter(|_| has_a_generated_name)
}

fn sole_namespace(existing: &[Existing]) -> Option<&str> {
    let objects = || existing.iter().map(|object| &object.value);
    let mut names: HashSet<&str> = objects().filter_map(resource::namespace).map(|name| name.as_str()).collect();
    if names.is_empty() {
        names.extend(objects().filter(|object| resource::is(object, "", "Namespace")).map(resource::name));
    }
    if names.len() == 1 { names.into_iter().next() } else { None }
}

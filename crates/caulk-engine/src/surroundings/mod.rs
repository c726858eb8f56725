//! All that is known around a pod: its autoscaler, Services, budgets, Namespace and the rest.
//!
//! Keys and checks ask here, and build no index of their own. Each index is built when it is first asked for.
//!
//! A neighbour is an object that the cluster has beside the release. Their ids follow those of the release's objects.

mod budgets;
mod configs;
mod existing;
mod grants;
mod images;
mod injection;
mod services;

use std::sync::{LazyLock, Mutex, OnceLock};

pub use budgets::{Budget, Coverage, budget_of_each};
use caulk_k8s::{Autoscaler, LabelIndex, Name, Scoped, Selector, Version, Workload, resource};
use caulk_yaml::Value;
pub use configs::{Config, EVERYTHING, data as config_data};
use existing::ClusterObjects;
pub use existing::Counterpart;
use foldhash::HashMap;
pub use grants::Grant;
pub use images::{ImageOf, LockedImage};

use crate::release::Release;

pub struct Surroundings<'a> {
    pub release: &'a Release<'a>,
    workloads: Box<dyn LazyWorkloads + 'a>,
    existing: existing::ClusterObjects<'a>,
    /// The neighbours' workloads, and those of the release whose running pods have other labels than the next will.
    running: Vec<Workload<'a>>,
    pods: OnceLock<LabelIndex>,
    /// The ids of objects of built-in kinds.
    named: OnceLock<Scoped<Name, usize>>,
    limit_ranges: OnceLock<Scoped<(), usize>>,
    /// The ids of autoscalers, by their target.
    autoscalers: OnceLock<Scoped<Name, usize>>,
    services: OnceLock<services::ServiceIndex>,
    headless_services: OnceLock<services::ServiceIndex>,
    grants: OnceLock<grants::GrantIndex>,
    bindings: OnceLock<grants::BindingIndex>,
    /// By the id of a ConfigMap or Secret.
    checksums: OnceLock<Vec<configs::Checksum>>,
    has_changed_configs: OnceLock<bool>,
    /// By the addresses of a ConfigMap's data and of a sieve, the places of the entries that pass.
    sifted: Mutex<HashMap<(usize, usize), Vec<usize>>>,
    budget_ids: OnceLock<HashMap<usize, Option<usize>>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(release: &'a Release<'a>) -> Self {
        let existing = existing::ClusterObjects::new(release);
        let own = LazyLock::new(|| own(release));
        Self {
            release,
            running: running(&own, release, &existing),
            workloads: Box::new(own),
            existing,
            pods: OnceLock::new(),
            named: OnceLock::new(),
            limit_ranges: OnceLock::new(),
            autoscalers: OnceLock::new(),
            services: OnceLock::new(),
            headless_services: OnceLock::new(),
            grants: OnceLock::new(),
            bindings: OnceLock::new(),
            checksums: OnceLock::new(),
            has_changed_configs: OnceLock::new(),
            sifted: Mutex::default(),
            budget_ids: OnceLock::new(),
        }
    }

    pub fn version(&self) -> Version {
        self.release.cluster.version()
    }

    /// Those that stand for pods of their own.
    pub fn workloads(&self) -> &[Workload<'_>] {
        self.workloads.get()
    }

    fn object(&self, id: usize) -> &'a Value {
        match self.release.objects.get(id) {
            Some(object) => &object.value,
            None => self.existing.neighbours[id - self.release.objects.len()],
        }
    }

    /// The release's objects and its neighbours, with their ids.
    fn all_objects(&self) -> impl Iterator<Item = (usize, &Value)> {
        self.release.present().chain((self.release.objects.len()..).zip(self.neighbours().iter().copied()))
    }

    pub fn neighbours(&self) -> &[&'a Value] {
        &self.existing.neighbours
    }

    pub fn is_neighbour(&self, workload: &Workload<'_>) -> bool {
        workload.id >= self.release.objects.len()
    }

    /// What the cluster has in the place of the object `id`.
    pub fn counterpart(&self, id: usize) -> Option<Counterpart<'a>> {
        self.existing.counterparts.get(&id).copied()
    }

    /// The object of this kind that an earlier run generated for the workload, and that only the cluster has.
    pub fn generated_earlier(&self, workload: &Workload<'_>, kind: &str) -> Option<&'a Value> {
        self.existing.generated.get(&workload.id)?.iter().copied().find(|object| resource::kind(object) == kind)
    }

    /// All the workloads whose pods a selector may meet.
    fn pod_owners(&self) -> impl Iterator<Item = &Workload<'_>> {
        self.workloads().iter().chain(&self.running)
    }

    /// The workloads, neighbours included, whose pods `selector` may match.
    pub fn candidates<'s>(
        &'s self,
        namespace: Option<&str>,
        selector: &Selector,
    ) -> impl Iterator<Item = &'s Workload<'s>> + use<'s, 'a> {
        let pods = || self.pod_owners().map(|workload| (workload.namespace.as_deref(), workload.template_labels()));
        let places = self.pods.get_or_init(|| LabelIndex::new(pods())).candidates(namespace, selector);
        let own = self.workloads();
        places.map(|place| own.get(place).unwrap_or_else(|| &self.running[place - own.len()]))
    }

    fn selected<'s>(&'s self, namespace: Option<&str>, selector: &Selector) -> impl Iterator<Item = &'s Workload<'s>> {
        self.candidates(namespace, selector).filter(|workload| selector.matches(workload.pod_labels()))
    }

    /// The release's object of a built-in kind that a reference from `namespace` may mean.
    pub fn find(&self, namespace: Option<&str>, kind: &str, name: &str) -> Option<&'a Value> {
        self.find_id(namespace, Name::new(kind, name)).map(|id| self.object(id))
    }

    /// Like [`Self::find`], and among the neighbours too.
    fn find_anywhere(&self, namespace: Option<&str>, kind: &str, name: &str) -> Option<&'a Value> {
        let places = self.existing.named.all(namespace, Name::new(kind, name));
        let mut neighbours = places.map(|&place| self.existing.neighbours[place]);
        self.find(namespace, kind, name).or_else(|| neighbours.find(|object| resource::is_built_in(object)))
    }

    fn find_id(&self, namespace: Option<&str>, name: Name) -> Option<usize> {
        let index = self.named.get_or_init(|| {
            // Nothing looks up a workload, and they are the most numerous.
            let is_wanted = |object: &Value| self.release.kinds.of(object).is_none() && resource::is_built_in(object);
            let wanted = || self.release.present().filter(|(_, object)| is_wanted(object));
            let mut index = Scoped::default();
            for (id, object) in wanted() {
                let identity = self.release.identity(object);
                index.insert(identity.namespace(), identity.name(), id);
            }
            // kustomize brings references up to date only after caulk has run.
            for (id, object) in wanted() {
                let identity = self.release.identity(object);
                for earlier in identity.names().filter(|name| *name != resource::name(object)) {
                    index.insert(identity.namespace(), Name::new(resource::kind(object), earlier), id);
                }
            }
            index
        });
        index.first(namespace, name).copied()
    }

    /// The workload's Namespace, if the input or the cluster shows it.
    pub fn namespace_of(&self, workload: &Workload<'_>) -> Option<&'a Value> {
        self.find_anywhere(None, "Namespace", workload.namespace.as_deref().or(self.existing.namespace)?)
    }

    pub fn account_of(&self, workload: &Workload<'_>) -> Option<&'a Value> {
        self.find_anywhere(workload.namespace.as_deref(), "ServiceAccount", workload.service_account())
    }

    pub fn limit_ranges_of(&self, workload: &Workload<'_>) -> Vec<&'a Value> {
        let index = self.limit_ranges.get_or_init(|| {
            let mut index = Scoped::default();
            for (id, range) in self.all_objects().filter(|(_, object)| resource::is(object, "", "LimitRange")) {
                index.insert(self.release.cluster.namespace_of(range), (), id);
            }
            index
        });
        index.all(workload.namespace.as_deref(), ()).map(|&id| self.object(id)).collect()
    }

    /// A claim that several pods of the workload share, although it attaches to one node.
    pub fn single_node_claim_of<'w>(&self, workload: &'w Workload<'_>) -> Option<&'w str> {
        let claim = workload.claims().find(|name| self.attaches_to_one_node(workload, name) == Some(true));
        claim.filter(|_| self.replica_range(workload).1 > 1)
    }

    /// `None` for a claim that is out of sight.
    pub fn attaches_to_one_node(&self, workload: &Workload<'_>, claim: &str) -> Option<bool> {
        let claim = self.find_anywhere(workload.namespace.as_deref(), "PersistentVolumeClaim", claim)?;
        let modes = &claim["spec"]["accessModes"];
        Some(modes.has_children() && modes.strings().all(|mode| mode.starts_with("ReadWriteOnce")))
    }

    pub fn autoscaler_of(&self, workload: &Workload<'_>) -> Option<Autoscaler<'a>> {
        let index = self.autoscalers.get_or_init(|| {
            let mut index = Scoped::default();
            for (id, object) in self.all_objects() {
                if let Some(autoscaler) = Autoscaler::of(object) {
                    index.insert(self.release.cluster.namespace_of(object), autoscaler.target(), id);
                }
            }
            index
        });
        // The release's own comes before the one that KEDA makes from it.
        let id = index.all(workload.namespace.as_deref(), Name::new(&workload.kind.kind, workload.name())).min()?;
        Autoscaler::of(self.object(*id))
    }

    /// The fewest and the most pods that a workload will have, rollouts aside.
    pub fn replica_range(&self, workload: &Workload<'_>) -> (i64, i64) {
        self.autoscaler_of(workload).map_or((workload.replicas(), workload.replicas()), Autoscaler::range)
    }
}

/// A list that is made when it is first asked for. Behind a trait, the cell doesn't pin its holder to one lifetime.
pub(super) trait LazyWorkloads: Sync {
    fn get(&self) -> &[Workload<'_>];
}

impl<'a, F: FnOnce() -> Vec<Workload<'a>> + Send> LazyWorkloads for LazyLock<Vec<Workload<'a>>, F> {
    fn get(&self) -> &[Workload<'_>] {
        self
    }
}

/// Those of the release that stand for pods of their own.
fn own<'a>(release: &Release<'a>) -> Vec<Workload<'a>> {
    let mut workloads = release.workloads();
    workloads.retain(|workload| release.is_top_level(workload));
    workloads
}

/// Those of the neighbours, and those of the release whose running pods have other labels than the next will.
fn running<'a>(
    own: &LazyLock<Vec<Workload<'a>>, impl FnOnce() -> Vec<Workload<'a>>>,
    release: &Release<'a>,
    existing: &ClusterObjects<'a>,
) -> Vec<Workload<'a>> {
    let mut running = Vec::new();
    for (id, neighbour) in (release.objects.len()..).zip(&existing.neighbours) {
        running.extend(release.workloads_in(id, neighbour).filter(|workload| release.is_top_level(workload)));
    }
    if existing.counterparts.is_empty() {
        return running;
    }
    for workload in own.iter() {
        let Some(counterpart) = existing.counterparts.get(&workload.id) else { continue };
        let before = workload.in_object(&counterpart.current.value);
        if before.template().is_set() && before.template_labels().values != workload.template_labels().values {
            running.push(before);
        }
    }
    running
}

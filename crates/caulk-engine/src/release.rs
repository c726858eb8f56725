//! All the objects of one run, as they came and as they are now.

use caulk_k8s::{Cluster, Identity, Kinds, Name, Scoped, Workload, resource};
use caulk_yaml::{Path, Text, Value};

use crate::existing::Existing;
use crate::images::Images;
use crate::targeting::{Matchable, Pods};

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
    /// Whether a key made or remade it in this run.
    pub is_computed: bool,
    /// The workload that this run has generated it for.
    pub owner: Option<usize>,
    /// The chart's template or the package's file, if the host tells and the policy asks.
    pub source: Option<Text>,
    /// Whether the host will install it as it is, without showing it to caulk.
    pub is_withheld: bool,
}

impl Object {
    pub fn of_input(value: Value) -> Self {
        Self {
            original: value.clone(),
            value,
            origin: Origin::Input,
            is_computed: false,
            owner: None,
            source: None,
            is_withheld: false,
        }
    }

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

/// What a host can tell about the objects that it hands over.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    /// Whether they are all that belong together, and others can be added. Otherwise the rest is out of sight.
    pub is_whole_release: bool,
    /// Whether they have been through the API server, which fills in defaults and runs controllers.
    pub is_live: bool,
    /// Whether they exist already, and somebody is changing them.
    pub is_update: bool,
    /// Whether an object's owner is what made it. Anyone who creates an object can name any owner.
    pub trusts_owners: bool,
    /// Whether Helm 3 will install them, which upgrades with patches of its own making.
    pub is_helm_3: bool,
}

impl Situation {
    /// Manifests on their way to a cluster.
    pub const RENDER: Self =
        Self { is_whole_release: true, is_live: false, is_update: false, trusts_owners: true, is_helm_3: false };
    /// One object that the API server is about to store.
    pub const ADMISSION: Self = Self { is_whole_release: false, is_live: true, trusts_owners: false, ..Self::RENDER };
}

/// An object's id is its index, which never changes.
#[derive(Clone)]
pub struct Release<'p> {
    pub objects: Vec<Object>,
    pub cluster: &'p Cluster,
    pub kinds: &'p Kinds,
    pub images: &'p Images,
    pub situation: Situation,
    /// What the cluster has already, if the user said.
    pub existing: Option<&'p [Existing]>,
    /// The ids of the objects that rules are applied to, sorted. `None` for all.
    pub focus: Option<&'p [usize]>,
}

impl<'p> Release<'p> {
    pub fn add(&mut self, value: Value, origin: Origin) -> usize {
        let source = match origin {
            Origin::Before(owner) | Origin::After(owner) if resource::is_generated(&value) => {
                self.objects[owner].source.clone()
            }
            _ => None,
        };
        self.objects.push(Object { value, origin, source, ..Object::of_input(Value::Null) });
        self.objects.len() - 1
    }

    /// False for empty input, against which no target is held.
    pub fn has_input(&self) -> bool {
        self.objects.iter().any(|object| object.original.is_set())
    }

    /// Whether a workload that the existing objects lack can be taken as new. A list of budgets alone doesn't tell.
    pub fn sees_live_workloads(&self) -> bool {
        let Some(existing) = self.existing else { return false };
        existing.is_empty() || existing.iter().any(|object| self.kinds.of(&object.value).is_some())
    }

    pub fn has_withheld_objects(&self) -> bool {
        self.objects.iter().any(|object| object.is_withheld)
    }

    /// The objects that aren't removed, with their ids.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Value)> + Clone {
        self.objects.iter().map(|object| &object.value).enumerate().filter(|(_, value)| value.is_set())
    }

    pub fn is_in_focus(&self, id: usize) -> bool {
        self.focus.is_none_or(|ids| ids.binary_search(&id).is_ok())
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> + Clone {
        self.present().map(|(_, value)| value)
    }

    pub fn of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = (usize, &'a Value)> {
        self.present().filter(move |(_, value)| resource::is(value, group, kind))
    }

    pub fn identity<'a>(&'a self, object: &'a Value) -> Identity<'a> {
        Identity::of(object, self.cluster)
    }

    /// A state of the object `id`, for targets.
    pub fn matchable<'a>(&'a self, id: usize, object: &'a Value) -> Matchable<'a> {
        Matchable {
            identity: self.identity(object),
            source: self.objects[id].source.as_deref(),
            pods: Pods::Any(self.kinds),
        }
    }

    /// The namespace of the workload that an object was generated for. One that has none itself starts its name with it.
    pub fn home_of_owner<'a>(&'a self, generated: &'a Value) -> Option<&'a str> {
        match resource::is_cluster_scoped(generated) {
            true => resource::name(generated).split('.').next(),
            false => self.cluster.namespace_of(generated),
        }
    }

    /// One workload for each pod template that `value` holds, if it is of a workload kind.
    pub fn workloads_in(&self, id: usize, value: &Value) -> impl Iterator<Item = Workload<'p>> {
        self.kinds.of(value).into_iter().flat_map(move |kind| {
            let (view, namespace) = (kind.view_of(value), self.cluster.namespace_of(value).map(Text::from));
            let paths = kind.templates_in(&view).into_iter();
            paths.map(move |template_path| Workload {
                id,
                value: view.clone(),
                kind,
                template_path,
                namespace: namespace.clone(),
            })
        })
    }

    /// In the order of their objects.
    pub fn workloads(&self) -> Vec<Workload<'p>> {
        self.workloads_where(|_| true)
    }

    pub fn workloads_where(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Workload<'p>> {
        let mut workloads = Vec::new();
        let mut lenders = None;
        for (id, value) in self.present().filter(|(id, _)| is_wanted(*id)) {
            if resource::kind(value) == "Rollout" && value["spec"]["workloadRef"].is_set() {
                let lenders = lenders.get_or_insert_with(|| self.by_name());
                workloads.extend(self.workloads_in(id, &self.with_borrowed_template(value, lenders)));
            } else {
                workloads.extend(self.workloads_in(id, value));
            }
        }
        workloads
    }

    /// The ids of all objects.
    pub fn by_name(&self) -> Scoped<Name, usize> {
        let mut index = Scoped::default();
        for (id, object) in self.present() {
            let identity = self.identity(object);
            index.insert(identity.namespace(), identity.name(), id);
        }
        index
    }

    /// A Rollout as it behaves: with the template of the workload that it refers to, if that is in the input.
    fn with_borrowed_template(&self, rollout: &Value, lenders: &Scoped<Name, usize>) -> Value {
        let (spec, reference) = (&rollout["spec"], &rollout["spec"]["workloadRef"]);
        let name = Name::new(resource::kind(reference), reference["name"].str());
        let Some(&lender) = lenders.first(self.cluster.namespace_of(rollout), name) else { return rollout.clone() };
        let lent = &self.objects[lender].value["spec"];
        rollout.with(
            "spec",
            spec.with("template", &lent["template"]).with("selector", spec["selector"].or(&lent["selector"])),
        )
    }

    /// Brings workloads up to date with their objects.
    pub fn refresh<'w, 'k: 'w>(&self, workloads: impl Iterator<Item = &'w mut Workload<'k>>) {
        let mut lenders = None;
        for workload in workloads {
            workload.value = workload.kind.view_of(&self.objects[workload.id].value);
            if workload.borrows_template() {
                workload.value =
                    self.with_borrowed_template(&workload.value, lenders.get_or_insert_with(|| self.by_name()));
            }
        }
    }

    /// The same pod template of the same object, as it came in.
    pub fn original_of(&self, workload: &Workload<'_>) -> Option<Workload<'p>> {
        let original = &self.objects[workload.id].original;
        self.workloads_in(workload.id, original).find(|earlier| earlier.template_path == workload.template_path)
    }

    /// Whether a live controller made the object from a template that was mended, or exempt. Changing it would
    /// fight that controller.
    pub fn had_its_turn(&self, object: &Value) -> bool {
        self.situation.is_live && self.is_controlled(object)
    }

    /// Whether a workload makes this object from its own template.
    pub fn is_controlled(&self, object: &Value) -> bool {
        self.situation.trusts_owners && resource::controller(object).is_some_and(|owner| self.kinds.of(owner).is_some())
    }

    /// Whether the workload stands for pods of its own. A dump of a cluster lists those of a Deployment three times.
    pub fn is_top_level(&self, workload: &Workload<'_>) -> bool {
        !self.is_controlled(&workload.value)
    }
}

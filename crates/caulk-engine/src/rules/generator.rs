//! Names generated objects, and settles them with those that an earlier run generated.

use caulk_k8s::resource::{ARGO_WAVE, GENERATED_FOR, HELM_TEMPLATE};
use caulk_k8s::{Name, Scoped, Workload, names, resource};
use caulk_yaml::parallel::Load;
use caulk_yaml::{Text, Value, map, parallel};
use foldhash::HashMap;
use smol_str::format_smolstr;

use crate::release::{Origin, Release};
use crate::report::Cause;
use crate::surroundings::Surroundings;

/// A change to the release.
pub struct Generated {
    pub destination: Destination,
    /// Null to remove the object.
    pub value: Value,
    pub cause: Cause,
    /// The workload that it is made for.
    pub owner: Option<usize>,
}

pub enum Destination {
    New(Origin),
    Existing(usize),
}

/// What is to be generated, but for its name.
pub struct Draft {
    pub api_version: &'static str,
    pub labels: Value,
    pub annotations: Value,
    /// The fields beside `metadata`.
    pub body: Value,
    pub origin: Origin,
}

/// Names are given one after another, and all else about an object can then be settled beside the others.
struct NamedDraft<'a> {
    workload: &'a Workload<'a>,
    draft: Draft,
    name: Text,
    /// The object of an earlier run that it replaces.
    earlier: Option<usize>,
    cause: Cause,
}

/// Generates objects of one kind, at most one for each workload.
pub struct Generator<'a> {
    release: &'a Release<'a>,
    surroundings: &'a Surroundings<'a>,
    kind: &'static str,
    is_cluster_wide: bool,
    /// By workload, what an earlier run generated for it.
    earlier: HashMap<usize, usize>,
    taken: Scoped<Text, ()>,
    named: Vec<NamedDraft<'a>>,
}

impl<'a> Generator<'a> {
    pub fn new(surroundings: &'a Surroundings<'a>, kind: &'static str, workloads: &[&'a Workload<'a>]) -> Self {
        let release = surroundings.release;
        let is_cluster_wide = resource::is_cluster_scoped(&map! {"kind" => kind});
        let is_of_the_kind = |object: &Value| resource::kind(object) == kind && resource::is_built_in(object);
        let existing = || release.present().filter(|(_, object)| is_of_the_kind(object));
        let mut generator = Self {
            release,
            surroundings,
            kind,
            is_cluster_wide,
            earlier: HashMap::default(),
            taken: Scoped::default(),
            named: Vec::new(),
        };
        for object in release.values().chain(surroundings.neighbours().iter().copied()).filter(|it| is_of_the_kind(it))
        {
            let namespace = release.cluster.namespace_of(object).filter(|_| !is_cluster_wide);
            generator.taken.insert(namespace, resource::name(object).into(), ());
        }
        if existing().any(|(_, object)| resource::is_generated(object)) {
            let owners = by_every_name(workloads, release);
            for (id, object) in existing() {
                let namespace = release.home_of_owner(object);
                if let Some(&owner) =
                    owners.first(namespace, resource::annotation(object, GENERATED_FOR).str().to_owned())
                {
                    generator.earlier.entry(owner).or_insert(id);
                }
            }
        }
        generator
    }

    /// Takes an object of an earlier run for the workload's, although it names another. The workload was renamed.
    pub fn adopt(&mut self, workload: &Workload<'_>, id: usize) {
        self.earlier.entry(workload.id).or_insert(id);
    }

    /// The objects of an earlier run that this one recomputes or removes.
    pub fn superseded(&self) -> impl Iterator<Item = usize> {
        self.earlier.values().copied()
    }

    /// The first free name of: the one that it has in the cluster, the workload's, that with its kind, and that with a hash.
    fn name(&mut self, workload: &'a Workload<'a>) -> Text {
        let own_namespace = workload.namespace.as_deref();
        // A namespace has no dot in its name, so no two workloads get the same name this way.
        let (plain, namespace) = match own_namespace {
            Some(namespace) if self.is_cluster_wide => (format_smolstr!("{namespace}.{}", workload.name()), None),
            _ => (workload.name().into(), own_namespace),
        };
        let with_kind = || format!("{plain}-{}", workload.kind.kind.to_lowercase());
        let candidate = |attempt: usize| match attempt {
            0 => plain.clone(),
            1 => with_kind().into(),
            _ => names::hashed(&with_kind(), &format!("{}/{attempt}", with_kind()), names::LONGEST_SUBDOMAIN).into(),
        };
        let is_free =
            |name: &Text| name.len() <= names::LONGEST_SUBDOMAIN && self.taken.first(namespace, name.clone()).is_none();
        // Ids are distinct, so that many workloads of one name don't all try the same hashes.
        let attempts = (0..3).chain(3 + workload.id..);
        let live = self.surroundings.generated_earlier(workload, self.kind).map(|object| resource::name(object).into());
        let name = live.into_iter().chain(attempts.map(candidate)).find(is_free).unwrap_or_default();
        self.taken.insert(namespace, name.clone(), ());
        name
    }

    /// Returns the object's name.
    pub fn emit(&mut self, workload: &'a Workload<'a>, draft: Draft, cause: Cause) -> Text {
        let earlier = self.earlier.remove(&workload.id);
        let name = match earlier {
            Some(id) => resource::name(&self.release.objects[id].value).into(),
            None => self.name(workload),
        };
        self.named.push(NamedDraft { workload, draft, name: name.clone(), earlier, cause });
        name
    }

    fn complete(&self, NamedDraft { workload, draft, name, earlier, cause }: NamedDraft<'_>) -> Generated {
        let mut annotations = draft.annotations.with(GENERATED_FOR, workload.resource().to_string());
        // With these, Helm 4 files the object under its workload's template, and Argo CD applies the two together.
        let template = resource::annotation(&self.release.objects[workload.id].original, HELM_TEMPLATE);
        let wave = resource::annotation(&workload.value, ARGO_WAVE);
        for (key, inherited) in [(HELM_TEMPLATE, template), (ARGO_WAVE, wave)] {
            if inherited.is_set() && annotations[key].is_null() {
                annotations = annotations.with(key, inherited.stringified());
            }
        }
        let metadata = map! {
            "name" => name,
            "namespace" => resource::namespace(&workload.value).filter(|_| !self.is_cluster_wide).cloned(),
            "labels" => Some(draft.labels).filter(Value::has_children),
            "annotations" => annotations,
        };
        let head = [("apiVersion", draft.api_version.into()), ("kind", self.kind.into()), ("metadata", metadata)];
        let head = head.into_iter().map(|(key, value)| (Text::from(key), value));
        let value = Value::Map(head.chain(draft.body.entries().iter().cloned()).collect());
        match earlier {
            Some(id) => {
                let value = self.release.objects[id].successor(value);
                Generated { destination: Destination::Existing(id), value, cause, owner: Some(workload.id) }
            }
            None => Generated { destination: Destination::New(draft.origin), value, cause, owner: Some(workload.id) },
        }
    }

    /// What was emitted, and the removal of what an earlier run generated and this one didn't.
    pub fn finish(mut self, id: &'static str) -> Vec<Generated> {
        let named = std::mem::take(&mut self.named);
        let mut generated = parallel::map(Load::Objects(named.len()), named, |draft| self.complete(draft));
        let mut stale: Vec<_> = self.superseded().collect();
        stale.sort_unstable();
        let cause = Cause::new(id, "its workload no longer qualifies", "");
        for id in stale {
            generated.push(Generated {
                destination: Destination::Existing(id),
                value: Value::Null,
                cause: cause.clone(),
                owner: None,
            });
        }
        generated
    }
}

/// The ids of workloads by `Kind/name`. A current name comes before one that kustomize or a patch has replaced.
fn by_every_name(workloads: &[&Workload<'_>], release: &Release<'_>) -> Scoped<String, usize> {
    let mut owners = Scoped::default();
    for workload in workloads {
        owners.insert(workload.namespace.as_deref(), workload.resource().to_string(), workload.id);
    }
    for workload in workloads {
        let identity = release.identity(&workload.value).formerly(&release.objects[workload.id].original);
        for name in identity.names().filter(|name| *name != workload.name()) {
            owners.insert(workload.namespace.as_deref(), Name::new(&workload.kind.kind, name).to_string(), workload.id);
        }
    }
    owners
}

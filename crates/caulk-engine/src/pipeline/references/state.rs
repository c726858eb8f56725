//! The objects of a release at one time, as references see them.

use caulk_k8s::references::{PODS, Part};
use caulk_k8s::{Container, LabelIndex, Labels, Name, Scoped, Selector, Workload, resource};
use caulk_yaml::{Text, Value};
use foldhash::HashMap;

use crate::release::Release;

/// An object, or the pods of one of its templates.
pub struct Referent<'a> {
    pub id: usize,
    pub object: &'a Value,
    pub pods: Option<Workload<'a>>,
    pub namespace: Option<&'a str>,
}

impl<'a> Referent<'a> {
    /// The object itself, and then its pods.
    pub fn all_in(id: usize, object: &'a Value, release: &'a Release<'_>) -> impl Iterator<Item = Self> {
        let namespace = release.identity(object).namespace();
        let pods = release.workloads_in(id, object).map(Some);
        object.is_set().then_some(None).into_iter().chain(pods).map(move |pods| Self { id, object, pods, namespace })
    }

    /// What a selector calls it. To one, a bare Pod counts as the pods of its template.
    pub fn kind(&self) -> &str {
        match resource::kind(self.object) {
            _ if self.pods.is_some() => PODS,
            PODS => "",
            kind => kind,
        }
    }

    pub fn labels(&self) -> Labels<'_> {
        self.pods.as_ref().map_or(Labels::of(&self.object["metadata"]["labels"]), Workload::pod_labels)
    }

    /// Whether the two are one thing at two times.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id
            && match (&self.pods, &other.pods) {
                (Some(ours), Some(theirs)) => {
                    ours.kind.has_one_template() || ours.template_path == theirs.template_path
                }
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            }
    }

    fn containers(&self) -> impl Iterator<Item = Container<'_>> {
        self.pods.iter().flat_map(Workload::containers)
    }

    fn has_container(&self, name: &str) -> bool {
        self.containers().any(|container| container.name() == name)
    }

    /// Whether it had `part`, and `later` doesn't.
    pub fn loses(&self, part: Part<'_>, later: &Self) -> bool {
        match part {
            Part::Container(name) => self.has_container(name.str()) && !later.has_container(name.str()),
            Part::Key(key) => {
                let has = |it: &Self| {
                    ["data", "stringData", "binaryData"].iter().any(|map| it.object[*map][key.str()].is_set())
                };
                has(self) && !has(later)
            }
            Part::Port(port) if self.pods.is_some() => {
                let has = |container: &Container<'_>| has_port(container.ports(), "containerPort", port);
                let has_gone = |container: Container<'_>| {
                    port.as_int().is_none()
                        || !later.has_container(container.name())
                        || later.declares_another_number(container, port)
                };
                self.containers().find(has).is_some_and(has_gone) && !later.containers().any(|it| has(&it))
            }
            Part::Port(port) => {
                let has = |it: &Self| has_port(it.object["spec"]["ports"].items(), "port", port);
                has(self) && !has(later)
            }
        }
    }

    /// A program listens on a number whether or not its container declares that.
    pub fn lacks_port(&self, port: &Value) -> bool {
        match self.pods {
            Some(_) => {
                port.as_int().is_none() && !self.containers().any(|it| has_port(it.ports(), "containerPort", port))
            }
            None => !has_port(self.object["spec"]["ports"].items(), "port", port),
        }
    }

    /// Whether the port that `earlier` had under this number is still there by its name.
    fn declares_another_number(&self, earlier: Container<'_>, number: &Value) -> bool {
        let old = earlier.ports().iter().find(|port| port["containerPort"].as_int() == number.as_int());
        let name = old.map(|port| &port["name"]).filter(|name| name.is_set());
        name.is_some_and(|name| self.containers().any(|container| has_port(container.ports(), "containerPort", name)))
    }

    /// Whether `later` may fail a reference that this met.
    pub fn may_fall_short_as(&self, later: &Self) -> bool {
        let (old, new) = (self.object, later.object);
        match self.pods.as_ref().zip(later.pods.as_ref()) {
            Some((old, new)) => {
                let are_same =
                    |(old, new): (Container<'_>, Container<'_>)| (old.name(), old.ports()) == (new.name(), new.ports());

                old.template_labels().values != new.template_labels().values
                    || old.containers().count() != new.containers().count()
                    || !old.containers().zip(new.containers()).all(are_same)
            }
            None => {
                let differs = |keys: &[&str]| {
                    keys.iter().fold(old, |it, key| &it[*key]) != keys.iter().fold(new, |it, key| &it[*key])
                };
                let of_metadata = ["name", "namespace", "labels"].into_iter().any(|key| differs(&["metadata", key]));
                of_metadata
                    || differs(&["spec", "ports"])
                    || ["kind", "data", "stringData", "binaryData"].into_iter().any(|key| differs(&[key]))
            }
        }
    }
}

fn has_port(ports: &[Value], number_field: &str, wanted: &Value) -> bool {
    match wanted.as_int() {
        Some(number) => ports.iter().any(|port| port[number_field].as_int() == Some(number)),
        None => ports.iter().any(|port| port["name"] == *wanted),
    }
}

/// Referents in the order of their objects, to be found by name and by label.
pub struct State<'a> {
    all: Vec<Referent<'a>>,
    named: Scoped<Name, usize>,
    /// By kind, the places of those that have it, and an index into that list.
    labelled: HashMap<Text, (Vec<usize>, LabelIndex)>,
}

impl<'a> State<'a> {
    pub fn new(all: Vec<Referent<'a>>, release: &Release<'_>) -> Self {
        let (mut named, mut by_kind) = (Scoped::default(), HashMap::<Text, Vec<usize>>::default());
        for (place, referent) in all.iter().enumerate() {
            by_kind.entry(referent.kind().into()).or_default().push(place);
            // kustomize brings references up to date only after caulk has run, so its earlier names count too.
            for name in release.identity(referent.object).names() {
                named.insert(referent.namespace, Name::new(resource::kind(referent.object), name), place);
            }
        }
        let index = |places: &[usize]| LabelIndex::new(places.iter().map(|&at| (all[at].namespace, all[at].labels())));
        let labelled = by_kind.into_iter().map(|(kind, places)| {
            let index = index(&places);
            (kind, (places, index))
        });
        Self { labelled: labelled.collect(), all, named }
    }

    /// The object of this name, and its pods.
    pub fn named(&self, namespace: Option<&str>, name: &Name) -> impl Iterator<Item = &Referent<'a>> {
        self.named.all(namespace, name.clone()).map(|&place| &self.all[place])
    }

    pub fn selected<'s>(
        &'s self,
        namespace: Option<&'s str>,
        kind: &str,
        selector: &'s Selector,
    ) -> impl Iterator<Item = &'s Referent<'a>> + use<'s, 'a> {
        let candidates = self
            .labelled
            .get(kind)
            .into_iter()
            .flat_map(move |(places, index)| index.candidates(namespace, selector).map(|at| &self.all[places[at]]));
        candidates.filter(|referent| selector.matches(referent.labels()))
    }

    pub fn of_object(&self, id: usize) -> &[Referent<'a>] {
        let start = |id| self.all.partition_point(|referent| referent.id < id);
        &self.all[start(id)..start(id + 1)]
    }

    /// What `other` of another state is in this one.
    pub fn counterpart(&self, other: &Referent<'a>) -> Option<&Referent<'a>> {
        self.of_object(other.id).iter().find(|own| own.is(other))
    }
}

//! Which object an object is: its group, kind, namespace and name, now and before something renamed it.

use caulk_yaml::{NULL, Text, Value};

use crate::cluster::Cluster;
use crate::resource;

/// The fields that say which object this is.
pub const FIELDS: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

/// Where kustomize lists what its own transformers changed.
const PREVIOUS_KINDS: &str = "internal.config.kubernetes.io/previousKinds";
const PREVIOUS_NAMES: &str = "internal.config.kubernetes.io/previousNames";
const PREVIOUS_NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";

/// The version is no part of it: one object can be read in several.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    object: &'a Value,
    /// The object before a patch of this run, or null.
    former: &'a Value,
    cluster: &'a Cluster,
}

/// What objects are looked up by, within a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub kind: Text,
    pub name: Text,
}

impl Name {
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into() }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl<'a> Identity<'a> {
    pub fn of(object: &'a Value, cluster: &'a Cluster) -> Self {
        Self { object, former: &NULL, cluster }
    }

    /// The same identity, which also answers to what `former` was called.
    #[must_use]
    pub fn formerly(self, former: &'a Value) -> Self {
        Self { former, ..self }
    }

    pub fn object(self) -> &'a Value {
        self.object
    }

    pub fn name(self) -> Name {
        Name::new(resource::kind(self.object), resource::name(self.object))
    }

    /// Where the object will land. `None` if that isn't known, or if its kind has no namespace.
    pub fn namespace(self) -> Option<&'a str> {
        self.cluster.namespace_of(self.object).filter(|_| !resource::is_cluster_scoped(self.object))
    }

    /// The kinds that it answers to, the current one last.
    pub fn kinds(self) -> impl Iterator<Item = &'a str> {
        self.history(PREVIOUS_KINDS, resource::kind)
    }

    /// The names that it answers to. One that has only a `generateName` answers to that.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.history(PREVIOUS_NAMES, |object| object["metadata"]["name"].or(&object["metadata"]["generateName"]).str())
    }

    /// The namespaces that it answers to. As in kustomize, one without any is in `default`.
    pub fn namespaces(self) -> impl Iterator<Item = &'a str> {
        self.history(PREVIOUS_NAMESPACES, move |object| match self.cluster.namespace_of(object) {
            _ if resource::is_cluster_scoped(object) => "",
            namespace => namespace.unwrap_or("default"),
        })
    }

    fn history(self, annotation: &str, read: impl Fn(&'a Value) -> &'a str) -> impl Iterator<Item = &'a str> {
        let states = [self.former, self.object].into_iter().filter(|state| state.is_set());
        resource::annotation(self.object, annotation).str().split_terminator(',').chain(states.map(read))
    }

    /// Whether the two are of one group, and may land in one namespace.
    pub fn is_beside(self, other: Identity<'_>) -> bool {
        resource::group(self.object) == resource::group(other.object)
            && self.namespace().zip(other.namespace()).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether the two would be one object in the cluster, or might, where a namespace isn't known.
    pub fn may_be(self, other: Identity<'_>) -> bool {
        self.name() == other.name() && self.is_beside(other)
    }

    /// Whether the two are known to be one object.
    pub fn is(self, other: Identity<'_>) -> bool {
        self.may_be(other) && self.namespace() == other.namespace()
    }
}

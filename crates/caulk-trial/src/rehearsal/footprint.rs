//! What an install creates outside its own namespace, and what must be there before it.

use caulk_engine::error::Error;
use caulk_engine::report::Id;
use caulk_k8s::resource;
use caulk_yaml::{Dialect, Source, Value, map};
use serde::{Deserialize, Serialize};

use crate::cluster::{Collection, ServedKind};

/// An object that doesn't go when the rehearsal's namespace is deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outsider {
    pub collection: Collection,
    pub kind: String,
    pub name: String,
    /// Whether one that is there already serves as it is. Helm treats a chart's `crds/` so.
    pub may_exist: bool,
}

impl Outsider {
    pub fn is(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            (it.collection.group().to_owned(), it.kind.clone(), it.collection.namespace.clone(), it.name.clone())
        };
        key(self) == key(other)
    }
}

impl std::fmt::Display for Outsider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)?;
        self.collection.namespace.iter().try_for_each(|namespace| write!(f, " in the namespace {namespace}"))
    }
}

pub struct Footprint {
    pub namespace: String,
    pub outsiders: Vec<Outsider>,
    /// What caulk creates before Helm runs: namespaces that the chart only names, its `crds/`, and the objects of `--with`.
    pub supports: Vec<Value>,
}

impl Footprint {
    /// `installed` is what Helm creates. `given` are the objects of `crds/` and `--with`.
    pub fn of(namespace: &str, installed: &[Value], given: &[Value], kinds: &[ServedKind]) -> Self {
        let named = installed.iter().chain(given).filter_map(|object| collection(object, namespace, kinds)?.namespace);
        let is_made = |name: &String| {
            installed.iter().chain(given).any(|it| resource::is(it, "", "Namespace") && resource::name(it) == name)
        };
        let others = std::collections::BTreeSet::from_iter(named.filter(|name| name != namespace && !is_made(name)));
        let others = others
            .into_iter()
            .map(|name| map! {"apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! {"name" => name}});
        let mut supports: Vec<_> = others.chain(given.iter().cloned()).collect();
        supports.sort_by_key(|object| !["Namespace", resource::CRD].contains(&resource::kind(object)));

        let mut outsiders: Vec<Outsider> = Vec::new();
        for (object, is_support) in supports.iter().map(|it| (it, true)).chain(installed.iter().map(|it| (it, false))) {
            // A kind that isn't served yet comes with a definition, and its objects go with that.
            let Some(collection) = collection(object, namespace, kinds) else { continue };
            let (kind, name) = (resource::kind(object), resource::name(object));
            let is_inside =
                collection.namespace.as_deref() == Some(namespace) || kind == "Namespace" && name == namespace;
            let may_exist = is_support && ["Namespace", resource::CRD].contains(&kind);
            let outsider = Outsider { collection, kind: kind.into(), name: name.into(), may_exist };
            if !is_inside && !name.is_empty() && !outsiders.iter().any(|known| known.is(&outsider)) {
                outsiders.push(outsider);
            }
        }
        Self { namespace: namespace.into(), outsiders, supports }
    }
}

/// Where an object lands if the release is installed in `namespace`.
pub fn collection(object: &Value, namespace: &str, kinds: &[ServedKind]) -> Option<Collection> {
    let kind =
        kinds.iter().find(|it| it.kind == resource::kind(object) && it.api_version == object["apiVersion"].str())?;
    let own = resource::namespace(object).map_or(namespace, |own| own.as_str());
    Some(Collection::new(&kind.api_version, &kind.plural, kind.is_namespaced.then_some(own)))
}

/// Those of a stream, with the items of its lists.
pub fn objects(source: &std::sync::Arc<Source>) -> Result<Vec<Value>, Error> {
    let documents =
        caulk_yaml::read(source, Dialect::Kubectl).map_err(|error| Error::of_yaml(Id::InvalidInput, error))?;
    let flattened =
        documents.iter().map(|document| document.value()).flat_map(|value| match value["items"].is_list() {
            true => value["items"].items(),
            false => std::slice::from_ref(value),
        });
    Ok(flattened.filter(|object| object.is_set()).cloned().collect())
}

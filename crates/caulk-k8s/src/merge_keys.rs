//! Which lists of the built-in kinds merge, and by what key. An end-to-end test holds this against the API server.

use caulk_yaml::{Value, fingerprint};
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeKey {
    Field(&'static str),
    /// A field, and a second one that tells items with the same first apart, with its default.
    Pair(&'static str, &'static str, &'static str),
    /// A set of strings.
    Itself,
}

/// The key of the list `field`, which stands in the map or list `parent` of an object of `kind`.
///
/// A recursive walk passes this result down, and not `parent`. LLVM 22 miscompiles a function that calls itself with `field`
/// as the next `parent`, if both start as the same constant (its bug 219503).
pub fn of(kind: &str, parent: &str, field: &str) -> Option<MergeKey> {
    use MergeKey::{Field, Itself, Pair};
    Some(match (kind, parent, field) {
        (_, "containers" | "initContainers" | "ephemeralContainers", _) => match field {
            "env" => Field("name"),
            "ports" => Pair("containerPort", "protocol", "TCP"),
            "volumeMounts" => Field("mountPath"),
            "volumeDevices" => Field("devicePath"),
            _ => return None,
        },
        (_, "metadata", "finalizers") | ("Node", "spec", "podCIDRs") => Itself,
        (_, "metadata", "ownerReferences") | (_, "status", "reservedFor") => Field("uid"),
        (_, "spec", "containers" | "initContainers" | "ephemeralContainers" | "volumes" | "imagePullSecrets")
        | (_, "spec", "resourceClaims" | "schedulingGates" | "variables")
        | (_, _, "matchConditions" | "allocatedResourcesStatus" | "resourceClaimStatuses")
        | (_, "", "webhooks")
        | ("ServiceAccount", "", "secrets")
        | ("CSINode", "spec", "drivers") => Field("name"),
        (_, "spec", "hostAliases") | (_, "status", "hostIPs" | "podIPs") => Field("ip"),
        (_, "spec", "topologySpreadConstraints") => Pair("topologyKey", "whenUnsatisfiable", ""),
        ("Service", "spec", "ports") => Pair("port", "protocol", "TCP"),
        ("CertificateSigningRequest" | "CustomResourceDefinition" | "ValidatingAdmissionPolicy", _, "conditions") => {
            return None;
        }
        (_, "status", "conditions") | ("ComponentStatus", "", "conditions") | ("Node", "status", "addresses") => {
            Field("type")
        }
        ("CustomResourceDefinition", _, "x-kubernetes-validations") => Field("rule"),
        _ => return None,
    })
}

impl MergeKey {
    /// The field that every item must have.
    pub fn field(self) -> Option<&'static str> {
        match self {
            Self::Field(field) | Self::Pair(field, ..) => Some(field),
            Self::Itself => None,
        }
    }

    /// The part of an item that all which may be the same have in common.
    fn of(self, item: &Value) -> &Value {
        self.field().map_or(item, |field| &item[field])
    }
}

/// Finds the items of a list by their merge key.
pub struct ItemIndex {
    key: MergeKey,
    /// By a hash of the key's first field.
    places: HashMap<u64, Vec<usize>>,
}

impl ItemIndex {
    pub fn new(key: MergeKey, items: &[Value]) -> Self {
        let mut index = Self { key, places: HashMap::default() };
        items.iter().enumerate().for_each(|(at, item)| index.add(at, item));
        index
    }

    pub fn add(&mut self, at: usize, item: &Value) {
        self.places.entry(fingerprint(self.key.of(item))).or_default().push(at);
    }

    /// The places in `items` of what `patch` names. There are several where a chart repeats an `env` name.
    pub fn find(&self, items: &[Value], patch: &Value) -> Vec<usize> {
        let wanted = self.key.of(patch);
        let mut alike = self.places.get(&fingerprint(wanted)).cloned().unwrap_or_default();
        alike.retain(|&at| self.key.of(&items[at]) == wanted);
        let MergeKey::Pair(_, second, default) = self.key else { return alike };
        let default = Value::from(default);
        let is_exact = |&at: &usize| items[at][second].or(&default) == patch[second].or(&default);
        if patch[second].is_set() || alike.iter().any(is_exact) {
            alike.retain(is_exact);
        }
        alike
    }
}

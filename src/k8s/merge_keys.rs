//! Which lists of the built-in kinds merge, and by what key. An end-to-end test holds this against the API server.

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeKey {
    Field(&'static str),
    /// A field, and a second one that tells items with the same first apart, with its default.
    Pair(&'static str, &'static str, &'static str),
    /// A set of strings.
    Itself,
}

/// The key of the list `field`, which stands in the map or list `parent` of an object of `kind`.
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

    /// The places in `items` of what `patch` names. There are several where a chart repeats an `env` name.
    pub fn find(self, items: &[Value], patch: &Value) -> Vec<usize> {
        let matching =
            |is_match: &dyn Fn(&Value) -> bool| (0..items.len()).filter(|&at| is_match(&items[at])).collect::<Vec<_>>();
        match self {
            Self::Itself => matching(&|item| item == patch),
            Self::Field(field) => matching(&|item| item[field] == patch[field]),
            Self::Pair(first, second, default) => {
                let default = Value::from(default);
                let exact = matching(&|item| {
                    item[first] == patch[first] && item[second].or(&default) == patch[second].or(&default)
                });
                if exact.is_empty() && patch[second].is_null() {
                    matching(&|item| item[first] == patch[first])
                } else {
                    exact
                }
            }
        }
    }
}

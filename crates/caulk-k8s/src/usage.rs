//! What a pod takes of a resource, as the scheduler and ResourceQuota count it.

use caulk_yaml::Text;

use crate::container::{Container, Role};
use crate::names;
use crate::quantity::Quantity;
use crate::workload::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Requests,
    Limits,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Requests, Self::Limits];

    pub fn other(self) -> Self {
        if self == Self::Requests { Self::Limits } else { Self::Requests }
    }

    pub fn noun(self) -> &'static str {
        self.key().trim_end_matches('s')
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Requests => "requests",
            Self::Limits => "limits",
        }
    }
}

/// Whether a container can ask for a resource of this name.
pub fn is_container_resource(name: &str) -> bool {
    can_overcommit(name) || names::is_qualified_name(name) && (name.starts_with("hugepages-") || name.contains('/'))
}

pub const STANDARD_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Whether the request may be below the limit. For huge pages and devices the two must be equal.
pub fn can_overcommit(name: &str) -> bool {
    STANDARD_RESOURCES.contains(&name)
}

/// Something that a quota can cap, in ResourceQuota's spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Pods,
    Resource(Side, Text),
}

impl Measure {
    pub fn parse(text: &str) -> Option<Self> {
        let (side, name) = match text.split_once('.') {
            _ if text == "pods" || text == "count/pods" => return Some(Self::Pods),
            _ if text.starts_with("count/") || text.contains(".storageclass.") => return None,
            Some(("requests", name)) => (Side::Requests, name),
            Some(("limits", name)) => (Side::Limits, name),
            _ => (Side::Requests, text),
        };
        is_container_resource(name).then(|| Self::Resource(side, name.into()))
    }

    /// What one pod of the workload takes.
    pub fn of_pod(&self, workload: &Workload<'_>) -> Quantity {
        let Self::Resource(side, name) = self else { return Quantity::ONE };
        let of_pod = |side: Side| Quantity::of(&workload.spec()["resources"][side.key()][name]);
        let own = of_pod(*side).or_else(|| of_containers(workload, *side, name)).or_else(|| of_pod(Side::Limits));
        let overhead = Quantity::of(&workload.spec()["overhead"][name]).unwrap_or_default();
        // No limit stays no limit.
        if own.is_none() && *side == Side::Limits { Quantity::ZERO } else { own.unwrap_or_default() + overhead }
    }

    /// The containers that don't set it. There are none if the pod sets it for them all.
    pub fn unset_in<'a>(&self, workload: &'a Workload<'_>) -> Vec<Container<'a>> {
        let Self::Resource(side, name) = self else { return Vec::new() };
        if [*side, Side::Limits].iter().any(|side| workload.spec()["resources"][side.key()][name].is_set()) {
            return Vec::new();
        }
        workload.containers().filter(|c| c.role != Role::Ephemeral && of_container(*c, *side, name).is_none()).collect()
    }
}

impl std::fmt::Display for Measure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pods => f.write_str("pods"),
            Self::Resource(side, name) => write!(f, "{}.{name}", side.key()),
        }
    }
}

/// A limit stands in for an absent request.
fn of_container(container: Container<'_>, side: Side, name: &str) -> Option<Quantity> {
    Quantity::of(container.resource(side.key(), name).or(container.resource("limits", name)))
}

/// What the containers take together, if any of them sets it.
pub fn of_containers(workload: &Workload<'_>, side: Side, name: &str) -> Option<Quantity> {
    let is_set = workload.containers().any(|container| of_container(container, side, name).is_some());
    is_set.then(|| aggregate(workload, side, name))
}

/// The long-lived containers run together. Each other init container runs alone, beside the sidecars before it.
pub fn aggregate(workload: &Workload<'_>, side: Side, name: &str) -> Quantity {
    let (mut running, mut peak) = (Quantity::ZERO, Quantity::ZERO);
    for container in workload.containers().filter(|container| container.role != Role::Ephemeral) {
        let with_it = running + of_container(container, side, name).unwrap_or_default();
        peak = peak.max(with_it);
        if container.is_long_lived() {
            running = with_it;
        }
    }
    peak
}

//! What rules may know of the rest of the release.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::k8s::{Autoscalers, PodIndex, Selector, Version, Workload, resource};
use crate::release::Release;
use crate::value::Value;

/// What caulk is called for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "serve"), expect(dead_code))]
pub enum Occasion {
    /// A whole release, on its way to a cluster.
    Render,
    /// One object, at admission.
    Create,
    Update,
}

pub struct Context<'a> {
    pub release: &'a Release<'a>,
    pub occasion: Occasion,
    pub autoscalers: Autoscalers<'a>,
    namespaces: HashMap<&'a str, &'a Value>,
    /// By workload. Few containers have several ports to choose from, so this is built on demand.
    service_ports: OnceLock<HashMap<usize, Vec<Value>>>,
}

impl<'a> Context<'a> {
    pub fn new(release: &'a Release<'a>, occasion: Occasion) -> Self {
        Self {
            release,
            occasion,
            autoscalers: Autoscalers::new(release.values(), release.cluster),
            namespaces: release.of_kind("", "Namespace").map(|(_, value)| (resource::name(value), value)).collect(),
            service_ports: OnceLock::new(),
        }
    }

    pub fn version(&self) -> Version {
        self.release.cluster.version()
    }

    /// The workload's Namespace, if the input has it.
    pub fn namespace_of(&self, workload: &Workload<'_>) -> Option<&'a Value> {
        self.namespaces.get(workload.namespace.as_deref()?).copied()
    }

    /// The ports of the Services that select the workload's pods.
    pub fn service_ports(&self, workload: &Workload<'_>) -> &[Value] {
        self.service_ports.get_or_init(|| self.index_service_ports()).get(&workload.id).map_or(&[], Vec::as_slice)
    }

    fn index_service_ports(&self) -> HashMap<usize, Vec<Value>> {
        let workloads = self.release.workloads();
        let pods = PodIndex::new(&workloads);
        let mut ports: HashMap<_, Vec<_>> = HashMap::default();
        for (_, service) in
            self.release.of_kind("", "Service").filter(|(_, value)| value["spec"]["selector"].has_children())
        {
            let selector = Selector::of_labels(&service["spec"]["selector"]);
            for workload in pods.select(self.release.cluster.namespace_of(service), &selector) {
                ports.entry(workload.id).or_default().extend_from_slice(service["spec"]["ports"].items());
            }
        }
        ports
    }
}

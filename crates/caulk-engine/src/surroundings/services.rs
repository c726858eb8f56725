//! Which Services select a pod, by the labels that it has when the question is asked.

use caulk_k8s::{Labels, Scoped, Selector, Workload, is_controller_label};
use caulk_yaml::{Text, Value};
use foldhash::HashMap;

use super::Surroundings;
use crate::release::Release;

/// Each Service under its rarest label, or under `None` if it selects only by those that a controller adds.
pub(super) type ServiceIndex = Scoped<Option<(Text, Text)>, usize>;

impl<'a> Surroundings<'a> {
    pub fn services_of(&self, workload: &Workload<'_>) -> Vec<&'a Value> {
        self.selecting(workload, self.services.get_or_init(|| index(self.release, |_| true)))
    }

    /// They are few, so asking for them alone spares most runs the index of all.
    pub fn headless_services_of(&self, workload: &Workload<'_>) -> Vec<&'a Value> {
        let is_headless = |service: &Value| service["spec"]["clusterIP"].str() == "None";
        self.selecting(workload, self.headless_services.get_or_init(|| index(self.release, is_headless)))
    }

    fn selecting(&self, workload: &Workload<'_>, index: &ServiceIndex) -> Vec<&'a Value> {
        let labels = workload.template_labels().iter().map(|(key, value)| Some((key.clone(), value)));
        let mut services = Vec::new();
        for label in labels.chain([None]) {
            for &id in index.all(workload.namespace.as_deref(), label) {
                let service = self.object(id);
                if Selector::of_labels(&service["spec"]["selector"]).matches(workload.pod_labels()) {
                    services.push(service);
                }
            }
        }
        services
    }
}

fn index(release: &Release<'_>, is_wanted: fn(&Value) -> bool) -> ServiceIndex {
    let selects = |service: &Value| service["spec"]["selector"].has_children();
    let services: Vec<_> = release.of_kind("", "Service").filter(|(_, it)| is_wanted(it) && selects(it)).collect();
    let mut uses: HashMap<(Text, Text), usize> = HashMap::default();
    for label in services.iter().flat_map(|(_, service)| fixed_labels(service)) {
        *uses.entry(label).or_default() += 1;
    }
    let mut index = ServiceIndex::default();
    for (id, service) in services {
        let rarest = fixed_labels(service).min_by_key(|label| uses.get(label));
        index.insert(release.cluster.namespace_of(service), rarest, id);
    }
    index
}

fn fixed_labels(service: &Value) -> impl Iterator<Item = (Text, Text)> {
    let labels = Labels::of(&service["spec"]["selector"]).iter();
    labels.filter(|(key, _)| !is_controller_label(key)).map(|(key, value)| (key.clone(), value))
}

//! The autoscalers that own a workload's replica count: HorizontalPodAutoscaler and KEDA's ScaledObject.

use super::{Cluster, Resource, Scoped, Workload, resource};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub struct Autoscaler<'a>(&'a Value);

impl<'a> Autoscaler<'a> {
    fn of(object: &'a Value) -> Option<Self> {
        let is_one = resource::is(object, "autoscaling", "HorizontalPodAutoscaler")
            || resource::is(object, "keda.sh", "ScaledObject");
        is_one.then_some(Self(object))
    }

    fn is_keda(self) -> bool {
        resource::kind(self.0) == "ScaledObject"
    }

    pub fn resource(self) -> Resource {
        Resource::of(self.0)
    }

    /// The fewest and the most pods, with each kind's defaults.
    fn range(self) -> (i64, i64) {
        let count = |field: &str, default: i64| self.0["spec"][field].as_int().unwrap_or(default);
        if self.is_keda() {
            (count("minReplicaCount", 0), count("maxReplicaCount", 100))
        } else {
            (count("minReplicas", 1), count("maxReplicas", 1))
        }
    }

    /// Whether it scales on the use of `name` as a share of the request.
    pub fn measures(self, name: &str) -> bool {
        let spec = &self.0["spec"];
        if self.is_keda() {
            let is_share =
                |trigger: &Value| trigger["metricType"].or(&trigger["metadata"]["type"]).str() == "Utilization";
            return spec["triggers"].items().iter().any(|trigger| trigger["type"].str() == name && is_share(trigger));
        }
        let is_share =
            |source: &Value| source["target"]["averageUtilization"].or(&source["targetAverageUtilization"]).is_set();
        let mut sources =
            spec["metrics"].items().iter().map(|metric| metric["resource"].or(&metric["containerResource"]));
        // With no metrics, it aims at a share of the CPU request.
        spec["metrics"].items().is_empty() && name == "cpu"
            || sources.any(|source| source["name"].str() == name && is_share(source))
    }
}

/// Autoscalers by the kind and name of their target.
pub struct Autoscalers<'a>(Scoped<'a, (&'a str, &'a str), Autoscaler<'a>>);

impl<'a> Autoscalers<'a> {
    pub fn new(objects: impl Iterator<Item = &'a Value>, cluster: &'a Cluster) -> Self {
        let mut index = Scoped::default();
        for autoscaler in objects.filter_map(Autoscaler::of) {
            let target = &autoscaler.0["spec"]["scaleTargetRef"];
            let kind = target["kind"].as_text().map_or("Deployment", |kind| kind.as_str());
            index.insert(cluster.namespace_of(autoscaler.0), (kind, target["name"].str()), autoscaler);
        }
        Self(index)
    }

    pub fn of<'w>(&'w self, workload: &'w Workload<'_>) -> Option<Autoscaler<'w>> {
        let index: &Scoped<'w, (&str, &str), Autoscaler<'w>> = &self.0;
        index.first(workload.namespace.as_deref(), (&workload.kind.kind, workload.name())).copied()
    }

    /// The fewest and the most pods that a workload will have, rollouts aside.
    pub fn range(&self, workload: &Workload<'_>) -> (i64, i64) {
        self.of(workload).map_or((workload.replicas(), workload.replicas()), Autoscaler::range)
    }
}

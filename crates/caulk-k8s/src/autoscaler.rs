//! The autoscalers that own a workload's replica count: HorizontalPodAutoscaler and KEDA's ScaledObject.

use caulk_yaml::Value;

use crate::identity::Name;
use crate::resource;
use crate::resource::Resource;

#[derive(Clone, Copy, Debug)]
pub struct Autoscaler<'a>(&'a Value);

impl<'a> Autoscaler<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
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

    /// The workload that it scales.
    pub fn target(self) -> Name {
        let target = &self.0["spec"]["scaleTargetRef"];
        Name::new(target["kind"].as_text().map_or("Deployment", |kind| kind.as_str()), target["name"].str())
    }

    /// The fewest and the most pods, with each kind's defaults.
    pub fn range(self) -> (i64, i64) {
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

//! The settings of `podDisruptionBudget`.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{Count, names};
use caulk_yaml::{Value, map};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::budgets::Allowance;
use crate::rules::metadata::check_entries;
use crate::rules::switch::Setting;

type Strings = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct PodDisruptionBudget {
    /// How many pods must stay: a number or a percentage.
    #[schemars(with = "IntOrString")]
    min_available: Value,
    /// How many pods may go: a number or a percentage. The default is 1.
    #[schemars(with = "IntOrString")]
    max_unavailable: Value,
    /// Written where the cluster has the field. The default, `AlwaysAllow`, keeps a broken pod from blocking a drain.
    unhealthy_pod_eviction_policy: Option<EvictionPolicy>,
    /// Labels for the budget.
    #[schemars(with = "Strings")]
    pub labels: Value,
    /// Annotations for the budget.
    #[schemars(with = "Strings")]
    pub annotations: Value,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
enum EvictionPolicy {
    AlwaysAllow,
    IfHealthyBudget,
}

impl PodDisruptionBudget {
    pub fn allowance(&self) -> Allowance {
        Allowance::of(&self.min_available, &self.max_unavailable).unwrap_or(Allowance::MaxUnavailable(Count::Pods(1)))
    }

    pub fn eviction_policy(&self) -> &'static str {
        match self.unhealthy_pod_eviction_policy {
            Some(EvictionPolicy::IfHealthyBudget) => "IfHealthyBudget",
            Some(EvictionPolicy::AlwaysAllow) | None => "AlwaysAllow",
        }
    }
}

impl Setting for PodDisruptionBudget {
    fn when_true() -> Option<Self> {
        Some(Self { max_unavailable: 1.into(), ..Self::default() })
    }

    fn check(&self) -> Result<(), Invalid> {
        if self.min_available.is_set() && self.max_unavailable.is_set() {
            return Err(Invalid::new("both `minAvailable` and `maxUnavailable` are set", "keep one of them")
                .at("maxUnavailable"));
        }
        check_count(&self.min_available).at("minAvailable")?;
        check_count(&self.max_unavailable).at("maxUnavailable")?;
        check_entries(&self.labels, names::is_label_value).at("labels")?;
        check_entries(&self.annotations, |_| true).at("annotations")
    }

    fn refine(&mut self, later: &Self) {
        let counted = if later.min_available.or(&later.max_unavailable).is_set() { later } else { &*self };
        let merged = |earlier, later: &Value| overlay(earlier, later.or(&map! {}), Mode::Override, "labels");
        *self = Self {
            min_available: counted.min_available.clone(),
            max_unavailable: counted.max_unavailable.clone(),
            unhealthy_pod_eviction_policy: later.unhealthy_pod_eviction_policy.or(self.unhealthy_pod_eviction_policy),
            labels: merged(&self.labels, &later.labels),
            annotations: merged(&self.annotations, &later.annotations),
        };
    }
}

fn check_count(count: &Value) -> Result<(), Invalid> {
    match Count::of(count) {
        Some(Count::Pods(0..=0x7fff_ffff) | Count::Percent(0..=100)) => Ok(()),
        _ if count.is_null() => Ok(()),
        _ => Err(Invalid::new("this is not a count of pods", "write a whole number, or a percentage such as 50%")),
    }
}

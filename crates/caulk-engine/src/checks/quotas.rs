//! Quotas that select pods by label, which ResourceQuota can't.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::usage::{Measure, Side};
use caulk_k8s::{Class, Count, Extent, Quantity, Selector, Violation, Workload, decode, names};
use caulk_yaml::{Path, Text, Value, words};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as QuantityField;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::report::{Finding, Id, Report};
use crate::surroundings::Surroundings;

/// Caps on the pods that a label selector matches. They are judged after all changes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Quota")]
pub struct QuotaSettings {
    /// Shown in messages. A later quota with the same name takes this one's place.
    name: Option<Text>,
    /// Which pods, by their labels. Without it, all.
    #[serde(default)]
    #[schemars(with = "Option<LabelSelector>")]
    selector: Value,
    /// What every container must set, such as `limits.cpu`.
    #[serde(default)]
    required: Vec<Text>,
    /// Caps on one pod.
    #[serde(default)]
    per_pod: BTreeMap<Text, QuantityField>,
    /// Caps on the sum over the input, in each namespace.
    #[serde(default)]
    total: BTreeMap<Text, QuantityField>,
}

type Caps = Vec<(Measure, Quantity)>;

#[derive(Clone, Debug)]
pub struct Quota {
    pub name: Option<Text>,
    selector: Selector,
    required: Vec<Measure>,
    per_pod: Caps,
    total: Caps,
}

impl TryFrom<QuotaSettings> for Quota {
    type Error = Invalid;

    fn try_from(written: QuotaSettings) -> Result<Self, Invalid> {
        check_selector(&written.selector).at("selector")?;
        let required = written.required.iter().enumerate().map(|(at, name)| measure(name).at_index(at).at("required"));
        Ok(Self {
            selector: Selector::of(&written.selector),
            required: required.collect::<Result<_, _>>()?,
            per_pod: caps(&written.per_pod).at("perPod")?,
            total: caps(&written.total).at("total")?,
            name: written.name,
        })
    }
}

fn measure(name: &str) -> Result<Measure, Invalid> {
    const COMMON: [&str; 6] =
        ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "limits.ephemeral-storage", "pods"];
    Measure::parse(name)
        .ok_or_else(|| Invalid::new(format!("`{name}` is not a resource of pods"), words::did_you_mean(name, &COMMON)))
}

fn caps(written: &BTreeMap<Text, QuantityField>) -> Result<Caps, Invalid> {
    let cap = |name: &str, amount: &str| Ok((measure(name)?, amount.trim().parse::<Quantity>()?));
    written.iter().map(|(name, amount)| cap(name, &amount.0).at(name)).collect()
}

/// A selector that the API server would refuse would here select nothing, in silence.
fn check_selector(selector: &Value) -> Result<(), Invalid> {
    const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];
    decode::check::<LabelSelector>(selector)?;
    let check = |expression: &Value| match expression["operator"].str() {
        _ if !names::is_qualified_name(expression["key"].str()) => {
            Err(Invalid::new("this is not a label key", "write one like `app` or `example.com/team`").at("key"))
        }
        operator if !OPERATORS.contains(&operator) => {
            Err(Invalid::new(format!("unknown operator `{operator}`"), words::did_you_mean(operator, &OPERATORS))
                .at("operator"))
        }
        operator if operator.ends_with("In") != expression["values"].has_children() => {
            Err(Invalid::new("`values` don't suit the operator", "give `In` and `NotIn` some, and the others none"))
        }
        _ => Ok(()),
    };
    decode::each(selector["matchExpressions"].items(), check).at("matchExpressions")
}

impl Quota {
    pub fn has_total(&self) -> bool {
        !self.total.is_empty()
    }

    /// Whether it is for the same pods as `other`, and asks at least as much of them.
    pub fn is_within(&self, other: &Self) -> bool {
        let are_within = |ours: &Caps, theirs: &Caps| {
            theirs.iter().all(|(measure, cap)| ours.iter().any(|own| own.0 == *measure && own.1 <= *cap))
        };
        (self.selector == other.selector || self.selector.is_empty())
            && other.required.iter().all(|measure| self.required.contains(measure))
            && are_within(&self.per_pod, &other.per_pod)
            && are_within(&self.total, &other.total)
    }

    pub fn selects(&self, workload: &Workload<'_>) -> bool {
        self.selector.matches(workload.pod_labels())
    }

    pub fn label(&self) -> String {
        self.name.as_ref().map_or("the quota".into(), |name| format!("quota `{name}`"))
    }

    /// Judges `required` and `perPod`.
    pub fn judge_pod(&self, workload: &Workload<'_>, report: &mut Report) {
        if !self.selects(workload) {
            return;
        }
        let mut tell = |path: Path, error: Finding, violation| {
            report.add(error.about(workload.id, &workload.value, path).of_violation(violation));
        };
        let capped = self.per_pod.iter().chain(&self.total).map(|(measure, _)| measure);
        // A pod without a limit can take any amount, so no cap on that limit would hold.
        let mut required: Vec<_> =
            self.required.iter().chain(capped.filter(|m| matches!(m, Measure::Resource(Side::Limits, _)))).collect();
        required.sort();
        required.dedup();
        for measure in required {
            for container in measure.unset_in(workload) {
                let message = format!("{container} must set {measure} to a valid quantity, for {}", self.label());
                tell(
                    container.path(&["resources"]),
                    Finding::error(Id::QuotaRequired, message),
                    Violation::new(self.label(), Some(container.name()), measure.to_string()),
                );
            }
        }
        for (measure, cap) in &self.per_pod {
            let used = measure.of_pod(workload);
            if used > *cap {
                let message = format!("{measure} is {used} for one pod, over the {cap} of {}", self.label());
                let excess = Violation::new(self.label(), None, format!("{measure} {cap}")).by(Extent::Amount(used));
                tell(workload.spec_path(&["containers"]), Finding::error(Id::QuotaExceeded, message), excess);
            }
        }
    }

    pub fn judge_totals(&self, surroundings: &Surroundings<'_>, report: &mut Report) {
        let selected = || surroundings.workloads().iter().filter(|workload| self.selects(workload));
        // Where the chart names one namespace, the objects that name none are bound for it too.
        let mut named = selected().filter_map(|workload| workload.namespace.as_deref());
        let only_namespace = named.next().filter(|first| named.all(|other| other == *first));
        let mut namespaces: BTreeMap<Option<&str>, Vec<Share<'_>>> = BTreeMap::new();
        for workload in selected() {
            if workload.kind.class == Class::Daemon {
                let note = Finding::note(Id::QuotaDaemonSet, format!("it counts as one pod towards {}", self.label()));
                report.add(note.about(workload.id, &workload.value, Path::default()));
            }
            let namespace = workload.namespace.as_deref().or(only_namespace);
            namespaces.entry(namespace).or_default().push(Share::of(workload, surroundings));
        }
        for (namespace, shares) in &namespaces {
            let place = namespace.map_or(String::new(), |name| format!(" in namespace `{name}`"));
            for (measure, cap) in &self.total {
                let over = |pods: fn(&Share<'_>) -> i64| excess(shares, measure, *cap, pods);
                let message = |sum: Quantity, when: &str, parts: String| {
                    format!("the total of {measure}{place} is {sum}{when}, over the {cap} of {}: {parts}", self.label())
                };
                let (largest, finding) = if let Some((sum, largest, parts)) = over(|share| share.steady) {
                    (largest, Finding::error(Id::QuotaExceeded, message(sum, "", parts)))
                } else if let Some((sum, largest, parts)) = over(|share| share.peak) {
                    let when = " at the peak of a rollout or an autoscaler";
                    (largest, Finding::warning(Id::QuotaPeak, message(sum, when, parts)))
                } else {
                    continue;
                };
                report.add(finding.about(
                    largest.id,
                    &largest.value,
                    largest.kind.replicas.clone().unwrap_or_default(),
                ));
            }
        }
    }
}

/// How many pods a workload has as a rule, and at most.
struct Share<'a> {
    workload: &'a Workload<'a>,
    steady: i64,
    peak: i64,
}

impl<'a> Share<'a> {
    fn of(workload: &'a Workload<'a>, surroundings: &Surroundings<'_>) -> Self {
        let (mut steady, mut most) = surroundings.replica_range(workload);
        let spec = &workload.value["spec"];
        if workload.kind.class == Class::Batch {
            let job = spec["jobTemplate"]["spec"].or(&spec["jobTargetRef"]).or(spec);
            steady = steady.min(job["completions"].as_int().unwrap_or(steady));
            let jobs = if workload.is("ScaledJob") { spec["maxReplicaCount"].as_int().unwrap_or(100) } else { 1 };
            most = steady.saturating_mul(jobs);
        }
        Self { workload, steady, peak: most.saturating_add(surge(workload).among(most)) }
    }
}

/// The pods that a rollout adds before it takes any away.
fn surge(workload: &Workload<'_>) -> Count {
    let spec = &workload.value["spec"];
    let strategy = spec["strategy"].or(&spec["updateStrategy"]);
    let details = strategy["rollingUpdate"].or(&strategy["rollingParams"]).or(&strategy["canary"]).or(strategy);
    let surges_by_default = ["Deployment", "Rollout", "DeploymentConfig"].iter().any(|kind| workload.is(kind));
    match Count::of(&details["maxSurge"]) {
        _ if strategy["type"].str() == "Recreate" => Count::Pods(0),
        _ if strategy["blueGreen"].is_set() => Count::Percent(100),
        Some(count) => count,
        None => Count::Percent(if surges_by_default { 25 } else { 0 }),
    }
}

/// If the shares add up to more than `cap`: the sum, the largest workload, and the largest parts in words.
fn excess<'a>(
    shares: &[Share<'a>],
    measure: &Measure,
    cap: Quantity,
    pods: fn(&Share<'_>) -> i64,
) -> Option<(Quantity, &'a Workload<'a>, String)> {
    let mut parts: Vec<_> =
        shares.iter().map(|share| (share.workload, pods(share), measure.of_pod(share.workload))).collect();
    let sum = Some(parts.iter().map(|(_, pods, each)| each.times(*pods)).sum()).filter(|sum| *sum > cap)?;
    parts.sort_by_key(|(_, pods, each)| std::cmp::Reverse(each.times(*pods)));
    let shown = parts.iter().map(|(workload, pods, each)| format!("{} ({pods} × {each})", workload.resource()));
    Some((sum, parts.first()?.0, words::list(shown, 3)))
}

//! `topologySpreadConstraints`: appends a constraint for each topology key that the chart has none for.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Class, Selector, Version, Workload, decode, names};
use caulk_yaml::{Value, map, words};
use k8s_openapi::api::core::v1::TopologySpreadConstraint;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::report::{Finding, Id};
use crate::surroundings::Surroundings;

const FIELD: &str = "topologySpreadConstraints";
/// The first version that has `matchLabelKeys` without a feature gate.
const MATCH_LABEL_KEYS: Version = Version(27);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Spread(#[schemars(with = "Vec<TopologySpreadConstraint>")] Vec<Value>);

impl Setting for Spread {
    fn check(&self) -> Result<(), Invalid> {
        decode::each(&self.0, check_constraint)
    }

    fn refine(&mut self, later: &Self) {
        for constraint in &later.0 {
            match self.0.iter_mut().find(|earlier| earlier["topologyKey"] == constraint["topologyKey"]) {
                Some(earlier) => *earlier = with_fields_of(earlier, constraint),
                None => self.0.push(constraint.clone()),
            }
        }
    }
}

fn check_constraint(constraint: &Value) -> Result<(), Invalid> {
    const ACTIONS: [&str; 2] = ["ScheduleAnyway", "DoNotSchedule"];
    decode::decode::<TopologySpreadConstraint>(constraint)?;
    if !names::is_qualified_name(constraint["topologyKey"].str()) {
        let help = "name a node label, such as topology.kubernetes.io/zone";
        return Err(Invalid::new("a constraint needs a `topologyKey`", help));
    }
    let action = constraint["whenUnsatisfiable"].str();
    if !action.is_empty() && !ACTIONS.contains(&action) {
        let help = words::did_you_mean(action, &ACTIONS);
        return Err(Invalid::new(format!("unknown value `{action}`"), help).at("whenUnsatisfiable"));
    }
    if constraint["maxSkew"].as_int().is_some_and(|skew| skew < 1) {
        return Err(Invalid::new("`maxSkew` is below 1", "use 1 or more").at("maxSkew"));
    }
    if constraint["minDomains"].is_set() && action != "DoNotSchedule" {
        let help = "add `whenUnsatisfiable: DoNotSchedule`";
        return Err(Invalid::new("`minDomains` only works on a hard constraint", help).at("minDomains"));
    }
    Ok(())
}

fn with_fields_of(base: &Value, top: &Value) -> Value {
    top.entries().iter().fold(base.clone(), |merged, (key, value)| merged.with(key, value))
}

impl Key for Spread {
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Pod)
        .falling_short_with(&[Id::SpreadSkipped])
        .with_controls(&[Control(FIELD)]);

    fn is_stricter(&self, &Departure { path, wanted, found, workload, surroundings }: &Departure<'_>) -> bool {
        // A later file may relabel the pods.
        if let Some(selector) =
            path.ancestors().chain([path.clone()]).find(|outer| outer.field() == Some("labelSelector"))
        {
            return workload.is_some_and(|workload| Selector::of(workload.value.at(&selector)) == workload.selector());
        }
        match path.field().unwrap_or_default() {
            "maxSkew" => found.as_int().is_some_and(|skew| Some(skew) <= wanted.as_int()),
            "minDomains" => found.as_int() >= wanted.as_int(),
            "whenUnsatisfiable" => found.str() == "DoNotSchedule",
            field => field == "matchLabelKeys" && surroundings.version() < MATCH_LABEL_KEYS,
        }
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let workload = editor.snapshot();
        let Some(wanted) = resolved.get().filter(|_| workload.kind.class != Class::Daemon) else { return };
        let (path, selector) = (workload.spec_path(&[FIELD]), workload.selector());
        for constraint in &wanted.0 {
            let key = &constraint["topologyKey"];
            if editor.snapshot().spec()[FIELD].items().iter().any(|held| held["topologyKey"] == *key) {
                continue;
            }
            if let Some(obstacle) = obstacle(constraint, &workload, editor.surroundings) {
                editor.tell(path.clone(), obstacle);
                if selector.is_empty() { continue } else { return }
            }
            let complete = completed(constraint, &workload, &selector, editor.surroundings.version());
            editor.append(&path, [complete], format_args!("the chart doesn't spread by {}", key.str()));
        }
    }

    /// Only for pods that have replicas to spread. An anti-affinity by the same key serves too.
    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let terms =
            workload.spec()["affinity"]["podAntiAffinity"].entries().iter().flat_map(|(_, terms)| terms.items());
        let held = terms.map(|term| term["podAffinityTerm"].or(term)).chain(workload.spec()[FIELD].items());
        let lack = |constraint: &Value| {
            let key = constraint["topologyKey"].str();
            let lack =
                Lack::new(Control(FIELD), workload.spec_path(&[FIELD]), format!("its pods aren't spread by {key}"));
            let counts_its_pods = |own: &Value| {
                let selector = &own["labelSelector"];
                selector.is_set()
                    && (*selector == constraint["labelSelector"]
                        || Selector::of(selector).matches(workload.pod_labels()))
            };
            let is_idle = workload.spec()[FIELD].items().iter().any(|it| it["topologyKey"].str() == key);
            let why = || match is_idle {
                true => Some("the chart's own constraint for that key doesn't select them".into()),
                false => obstacle(constraint, workload, surroundings).map(|finding| finding.message),
            };
            let is_spread = held.clone().any(|it| it["topologyKey"].str() == key && counts_its_pods(it));
            (!is_spread).then(|| lack.of_item(key).because(why()))
        };
        let wanted = resolved.get().filter(|_| workload.kind.class == Class::Replicated);
        wanted.into_iter().flat_map(|wanted| &wanted.0).filter_map(lack).collect()
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.pod(&["topologySpreadConstraints", "volumes"]);
        grounds.spec(&["selector"]);
    }
}

fn obstacle(constraint: &Value, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<Finding> {
    if constraint["labelSelector"].is_null() && workload.selector().is_empty() {
        return Some(Finding::note(Id::SpreadSkipped, "its pods have no labels to spread them by"));
    }
    let claim = surroundings.single_node_claim_of(workload)?;
    let message = format!("it isn't spread, as its pods share the claim `{claim}`, which attaches to one node");
    Some(
        Finding::warning(Id::SpreadSkipped, message)
            .help("give each pod a claim of its own, or use a ReadWriteMany one"),
    )
}

fn completed(constraint: &Value, workload: &Workload<'_>, own: &Selector, version: Version) -> Value {
    let stated = &constraint["labelSelector"];
    let selector = if stated.is_set() { Selector::of(stated) } else { own.clone() };
    // A rollout runs two revisions side by side. Counted together, the new one ends up skewed.
    let revision = workload.kind.controller_labels.first().filter(|label| label.ends_with("pod-template-hash"));
    let revision =
        revision.filter(|label| version >= MATCH_LABEL_KEYS && selector.0.iter().all(|rule| rule.key != **label));
    let defaults = map! {
        "maxSkew" => 1,
        "topologyKey" => &constraint["topologyKey"],
        "whenUnsatisfiable" => "ScheduleAnyway",
        "labelSelector" => selector.to_value(),
        "matchLabelKeys" => revision.map(|label| Value::list([*label])),
    };
    Value::of_set_entries(with_fields_of(&defaults, constraint).entries().iter().cloned())
}

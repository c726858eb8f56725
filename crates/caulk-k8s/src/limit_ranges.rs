//! What the LimitRanges of a namespace make of a pod: their defaults, and then their bounds.

use caulk_yaml::{Path, Value, map};
use foldhash::HashSet;

use crate::usage::Side;
use crate::validity::Fault;
use crate::{Container, Quantity, Role, Workload, resource, usage, validity};

/// Why admission would refuse the pods of `after`, where it took those of `before`.
pub fn new_faults(before: &Workload<'_>, after: &Workload<'_>, ranges: &[&Value]) -> Vec<Fault> {
    if ranges.is_empty() {
        return Vec::new();
    }
    let mut new = Fault::only_new(faults(after, ranges), || faults(before, ranges));
    // Each order of the ranges may give the same fault.
    let mut seen = HashSet::default();
    new.retain(|fault| seen.insert(fault.violation.requirement.clone()));
    new
}

/// The LimitRange that itself names a default for one side of a resource.
pub fn stating_default<'a>(ranges: &[&'a Value], side: Side, name: &str) -> Option<&'a Value> {
    let field = if side == Side::Limits { "default" } else { "defaultRequest" };
    ranges.iter().copied().find(|range| items(range, "Container").any(|item| item[field][name].is_set()))
}

fn items<'a>(range: &'a Value, of_type: &str) -> impl Iterator<Item = &'a Value> {
    range["spec"]["limits"].items().iter().filter(move |item| item["type"].str() == of_type)
}

fn faults(workload: &Workload<'_>, ranges: &[&Value]) -> Vec<Fault> {
    let mut found = Vec::new();
    // Admission takes the ranges in no fixed order, and the first default wins.
    for first in ranges {
        let pod = with_defaults(workload, std::iter::once(first).chain(ranges).copied());
        for fault in validity::new_faults(workload, &pod) {
            let message = format!("with the defaults of LimitRange/{}, {}", resource::name(first), fault.message);
            found.push(Fault { message, ..fault });
        }
        for range in ranges {
            judge_containers(range, &pod, &mut found);
            judge_pod(range, &pod, &mut found);
        }
    }
    found
}

fn counted<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = Container<'a>> {
    workload.containers().filter(|container| container.role != Role::Ephemeral)
}

/// The pod as the API server has it when it checks the bounds.
fn with_defaults<'a, 'k>(workload: &Workload<'k>, ranges: impl Iterator<Item = &'a Value>) -> Workload<'k> {
    let mut pod = workload.clone();
    let mut fill = |resources: Path, side: Side, amounts: &Value| {
        for (name, amount) in amounts.entries() {
            let path = resources.keys(&[side.key(), name]);
            if pod.value.at(&path).is_null() {
                pod.value.put(&path, amount.clone());
            }
        }
    };
    // Before any range has its turn, a limit stands in for an absent request.
    for container in counted(workload) {
        fill(container.path(&["resources"]), Side::Requests, &container.value["resources"]["limits"]);
    }
    // A pod with any limit of its own requests what its containers do by then. Their huge pages count as such a limit.
    let own = &workload.spec()["resources"];
    let has_huge_pages = |container: Container<'_>| {
        container.value["resources"]["limits"]
            .entries()
            .iter()
            .any(|(name, _)| name.starts_with("hugepages-") && own["requests"][name].is_null())
    };
    if own["limits"].has_children() || own["requests"].has_children() && counted(workload).any(has_huge_pages) {
        let sum = |name| usage::of_containers(workload, Side::Requests, name).map(|sum| sum.to_string());
        for amounts in [&map! {"cpu" => sum("cpu"), "memory" => sum("memory")}, &own["limits"]] {
            fill(workload.spec_path(&["resources"]), Side::Requests, amounts);
        }
    }
    for item in ranges.flat_map(|range| items(range, "Container")) {
        for container in counted(workload) {
            for field in ["default", "max"] {
                fill(container.path(&["resources"]), Side::Limits, &item[field]);
            }
            for field in ["defaultRequest", "default", "max", "min"] {
                fill(container.path(&["resources"]), Side::Requests, &item[field]);
            }
        }
    }
    pod
}

fn judge_containers(range: &Value, pod: &Workload<'_>, found: &mut Vec<Fault>) {
    for item in items(range, "Container") {
        for container in counted(pod) {
            let amount = |side: Side, name: &str| Quantity::of(container.resource(side.key(), name));
            for Breach { name, side, bound, what } in breaches(item, amount) {
                let message =
                    format!("the {name} {} of {container} {what} LimitRange/{}", side.noun(), resource::name(range));
                let mut paths = Vec::from(both_sides(&container.path(&["resources"]), side, name));
                paths.push(container.path(&[]));
                found.push(Fault::new(
                    paths,
                    format_args!("{} {bound} {name} {container}", resource::name(range)),
                    message,
                ));
            }
        }
    }
}

fn judge_pod(range: &Value, pod: &Workload<'_>, found: &mut Vec<Fault>) {
    let amount = |side: Side, name: &str| {
        Quantity::of(&pod.spec()["resources"][side.key()][name]).or_else(|| usage::of_containers(pod, side, name))
    };
    for Breach { name, side, bound, what } in items(range, "Pod").flat_map(|item| breaches(item, amount)) {
        let message =
            format!("the {name} {} of the whole pod {what} LimitRange/{}", side.noun(), resource::name(range));
        let mut paths = Vec::from(both_sides(&pod.spec_path(&["resources"]), side, name));
        paths.extend(counted(pod).flat_map(|container| both_sides(&container.path(&["resources"]), side, name)));
        paths.extend(counted(pod).map(|container| container.path(&[])));
        found.push(Fault::new(paths, format_args!("{} {bound} {name}", resource::name(range)), message));
    }
}

/// Either side can be the cause, as one stands in for the other.
fn both_sides(resources: &Path, first: Side, name: &str) -> [Path; 2] {
    [first, first.other()].map(|side| resources.keys(&[side.key(), name]))
}

struct Breach<'a> {
    name: &'a str,
    side: Side,
    /// The range's field.
    bound: &'static str,
    /// What is wrong, in words that the range's name completes.
    what: String,
}

fn breaches(item: &Value, amount: impl Fn(Side, &str) -> Option<Quantity>) -> Vec<Breach<'_>> {
    let bounds =
        |field| item[field].entries().iter().filter_map(|(name, bound)| Some((name.as_str(), Quantity::of(bound)?)));
    let mut found = Vec::new();
    for (name, min) in bounds("min") {
        let is_below = |side| amount(side, name).map_or(side == Side::Requests, |amount| amount < min);
        if let Some(side) = Side::BOTH.into_iter().find(|&side| is_below(side)) {
            found.push(Breach { name, side, bound: "min", what: format!("is below the minimum, {min}, of") });
        }
    }
    for (name, max) in bounds("max") {
        let is_above = |side| amount(side, name).map_or(side == Side::Limits, |amount| amount > max);
        if let Some(side) = Side::BOTH.into_iter().rfind(|&side| is_above(side)) {
            found.push(Breach { name, side, bound: "max", what: format!("is above the maximum, {max}, of") });
        }
    }
    for (name, ratio) in bounds("maxLimitRequestRatio") {
        let [request, limit] = Side::BOTH.map(|side| amount(side, name).unwrap_or_default());
        if request == Quantity::ZERO || limit == Quantity::ZERO || limit > request.scaled_by(ratio) {
            found.push(Breach {
                name,
                side: Side::Requests,
                bound: "maxLimitRequestRatio",
                what: format!("is further from its limit than the ratio, {ratio}, of"),
            });
        }
    }
    found
}

//! Requests and limits, of a container and of the pod as a whole.

use caulk_yaml::Value;

use super::constraint::Constraint::{Always, May, Needs, With};
use super::constraint::Expected::{Any, Entries, List, Map, OrEmpty, Such};
use super::constraint::{Constraint, DNS_LABEL, Expected};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use crate::usage::Side;
use crate::{Quantity, names, usage};

pub const AMOUNT: Expected = Such(|amount| !is_negative(amount), "0 or more");

pub const OF_CONTAINER: &[Constraint] = &[
    May("requests", Entries(is_container_resource, &AMOUNT)),
    May("limits", Entries(is_container_resource, &AMOUNT)),
    Always(amounts),
    May("claims", List(&Map(&[Needs("name", Any), May("request", OrEmpty(&DNS_LABEL))]))),
    With("claims", claims),
];

const OF_POD: &[Constraint] = &[
    May("requests", Entries(is_pod_resource, &AMOUNT)),
    May("limits", Entries(is_pod_resource, &AMOUNT)),
    Always(amounts),
    May("claims", Such(|_| false, "left out")),
];

/// Most amounts needn't be parsed to tell.
fn is_negative(amount: &Value) -> bool {
    match amount {
        Value::Number(number) => number.as_f64() < Some(0.0),
        _ => amount.str().starts_with('-') && Quantity::of(amount) < Some(Quantity::ZERO),
    }
}

fn is_container_resource(name: &str) -> bool {
    usage::is_container_resource(name) && !(is_extended(name) && name.starts_with("requests."))
}

fn is_pod_resource(name: &str) -> bool {
    name == "cpu" || name == "memory" || is_huge_pages(name) && names::is_qualified_name(name)
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// A device, or something else that Kubernetes itself doesn't define.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn amounts(inspector: &mut Inspector<'_>, resources: Place<'_>) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    for (name, request) in requests.entries() {
        let limit = limits.get(name);
        let is_exact = is_huge_pages(name) || is_extended(name);
        if request.value == limit.value || !limit.is_set() && !is_exact {
            continue;
        }
        let fault = match (Quantity::of(request.value), Quantity::of(limit.value)) {
            (Some(request), Some(limit)) if limit < request => "is below its request",
            (request, limit) if is_exact && request != limit => "must equal its request",
            _ => continue,
        };
        inspector.add(&[limit, request], format!("the {name} limit in {resources} {fault}"));
    }
    for (name, limit) in limits.entries().filter(|(name, _)| is_huge_pages(name) || is_extended(name)) {
        let unit = name.strip_prefix("hugepages-").map_or(Some(Quantity::ONE), |size| size.parse().ok());
        if !unit.zip(Quantity::of(limit.value)).is_some_and(|(unit, limit)| limit.is_multiple_of(unit)) {
            inspector.conflict(limit, requests.get(name), "must be a whole number of pages or devices");
        }
        let has = |name: &str| requests.get(name).is_set() || limits.get(name).is_set();
        if is_huge_pages(name) && !has("cpu") && !has("memory") {
            inspector.conflict(limit, requests.get(name), "needs a request or a limit for cpu or memory beside it");
        }
    }
}

fn claims(inspector: &mut Inspector<'_>, resources: Place<'_>) {
    let claims = resources.get("claims").items();
    for claim in claims.clone() {
        if inspector.resource_claims.find(claim.name()).is_none() {
            inspector.refuse(claim, "is not among the pod's `resourceClaims`");
        }
    }
    for (later, earlier) in repeats(claims.clone().map(|claim| ((claim.name(), claim.value["request"].str()), claim))) {
        inspector.conflict(later, earlier, "is there twice");
    }
    for (later, earlier) in repeats(claims.map(|claim| (claim.name(), claim))) {
        if later.get("request").is_given() != earlier.get("request").is_given() {
            inspector.conflict(later, earlier, "is there both whole and for one `request`");
        }
    }
}

pub fn of_pod(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let resources = pod.get("resources");
    inspector.expect(resources, &Map(OF_POD));
    for side in Side::BOTH {
        for (name, bound) in resources.get(side.key()).entries().filter(|(name, _)| is_pod_resource(name)) {
            holds_the_requests(inspector, side, name, bound);
            if side == Side::Limits {
                holds_each_limit(inspector, name, bound);
            }
        }
    }
}

/// This binds a limit too, since a pod with no request of its own gets the sum of its containers'.
fn holds_the_requests(inspector: &mut Inspector<'_>, side: Side, name: &str, bound: Place<'_>) {
    let requested = usage::aggregate(inspector.workload, Side::Requests, name);
    if Quantity::of(bound.value).is_some_and(|bound| bound < requested) {
        let mut parts = vec![bound];
        for resources in inspector.pod.containers().map(|container| container.get("resources")) {
            let request = resources.get("requests").get(name);
            parts.push(if request.is_set() { request } else { resources.get("limits").get(name) });
        }
        inspector.add(&parts, format!("the containers request more {name} than the pod's own {}", side.key()));
    }
}

fn holds_each_limit(inspector: &mut Inspector<'_>, name: &str, bound: Place<'_>) {
    let Some(most) = Quantity::of(bound.value) else { return };
    for container in inspector.pod.get("containers").items() {
        let limit = container.get("resources").get("limits").get(name);
        if Quantity::of(limit.value) > Some(most) {
            inspector.add(&[limit, bound], format!("the {name} limit of {container} is above the pod's own"));
        }
    }
}

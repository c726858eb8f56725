//! The objects beside a workload that charts have, and that people patch.

use base64::Engine;
use caulk_yaml::Value;

use super::constraint::Constraint::{Also, Always, AtMostOne, ExactlyOne, May, Needs};
use super::constraint::Expected::{Entries, Flag, List, Map, OneOf, OrEmpty, Such, Text};
use super::constraint::{Constraint, DNS_LABEL, Expected, PORT, POSITIVE, SUBDOMAIN, TEXT};
use super::controllers::SHARE;
use super::inspector::Inspector;
use super::place::Place;
use super::services::{PORT_OR_NAME, PROTOCOL};
use super::{metadata, selectors, services, volumes};
use crate::{names, resource};

/// Kinds differ in the names that they take.
pub const ANY: &[Constraint] =
    &[May("metadata", Map(&[May("namespace", OrEmpty(&DNS_LABEL)), Also(metadata::COMMON)]))];

pub fn rules(object: &Value) -> &'static [Constraint] {
    match (object["apiVersion"].str(), resource::kind(object)) {
        ("v1", "Service") => services::SERVICE,
        ("v1", "ConfigMap") => {
            &[NAME, May("data", PLAIN_DATA), May("binaryData", ENCODED_DATA), May("immutable", Flag)]
        }
        ("v1", "Secret") => &[NAME, May("stringData", PLAIN_DATA), May("data", ENCODED_DATA), May("immutable", Flag)],
        ("v1", "ServiceAccount") => &[NAME, May("automountServiceAccountToken", Flag)],
        ("v1", "PersistentVolumeClaim") => &[NAME, Needs("spec", Map(volumes::CLAIM))],
        ("policy/v1" | "policy/v1beta1", resource::BUDGET) => &[May("spec", Map(BUDGET))],
        ("autoscaling/v1" | "autoscaling/v2", "HorizontalPodAutoscaler") => &[NAME, Needs("spec", Map(AUTOSCALER))],
        ("networking.k8s.io/v1", "Ingress") => &[NAME, Needs("spec", Map(INGRESS))],
        ("networking.k8s.io/v1", "NetworkPolicy") => &[NAME, May("spec", Map(NETWORK_POLICY))],
        _ => &[],
    }
}

const NAME: Constraint = May("metadata", Map(&[May("name", OrEmpty(&SUBDOMAIN))]));
const SELECTOR: Expected = Map(selectors::LABEL_SELECTOR);

const PLAIN_DATA: Expected = Entries(names::is_data_key, &TEXT);
const ENCODED_DATA: Expected = Entries(names::is_data_key, &Text(is_base64, "base64"));

fn is_base64(text: &str) -> bool {
    base64::prelude::BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")).is_ok()
}

const BUDGET: &[Constraint] = &[
    May("minAvailable", SHARE),
    May("maxUnavailable", SHARE),
    AtMostOne(&["minAvailable", "maxUnavailable"]),
    May("selector", SELECTOR),
    May("unhealthyPodEvictionPolicy", OneOf(&["AlwaysAllow", "IfHealthyBudget"])),
];

const AUTOSCALER: &[Constraint] = &[
    Needs("scaleTargetRef", Map(&[Needs("kind", TEXT), Needs("name", TEXT)])),
    May("minReplicas", POSITIVE),
    Needs("maxReplicas", POSITIVE),
    Always(has_a_range),
];

fn has_a_range(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let (fewest, most) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    if most.is_set() && most.value.as_int() < fewest.value.as_int() {
        inspector.conflict(most, fewest, "must be at least `minReplicas`");
    }
}

const INGRESS: &[Constraint] = &[
    May("ingressClassName", SUBDOMAIN),
    May("defaultBackend", Map(BACKEND)),
    May("rules", List(&Map(&[May("host", OrEmpty(&HOST)), May("http", Map(&[Needs("paths", List(&Map(ROUTE)))]))]))),
    May("tls", List(&Map(&[May("hosts", List(&HOST))]))),
    Always(has_a_backend),
];

const HOST: Expected = Text(
    |host| names::is_dns_subdomain(host.strip_prefix("*.").unwrap_or(host)),
    "a host's name in lower case, which may start with `*.`",
);

const ROUTE: &[Constraint] = &[
    Needs("pathType", OneOf(&["Exact", "Prefix", "ImplementationSpecific"])),
    May("path", OrEmpty(&Such(|path| path.str().starts_with('/'), "a path that starts with `/`"))),
    Needs("backend", Map(BACKEND)),
];

const BACKEND: &[Constraint] = &[
    ExactlyOne(&["service", "resource"]),
    May("service", Map(&[Needs("name", DNS_LABEL), Needs("port", Map(BACKEND_PORT))])),
];

const BACKEND_PORT: &[Constraint] = &[
    ExactlyOne(&["name", "number"]),
    May("name", OrEmpty(&Text(names::is_port_name, "the name of a port"))),
    May("number", PORT),
];

fn has_a_backend(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    if !spec.get("rules").is_given() && !spec.get("defaultBackend").is_set() {
        inspector.refuse(spec, "needs `rules` or a `defaultBackend`");
    }
}

const NETWORK_POLICY: &[Constraint] = &[
    May("podSelector", SELECTOR),
    May("policyTypes", List(&OneOf(&["Ingress", "Egress"]))),
    May("ingress", List(&Map(&[May("from", PEERS), May("ports", PORTS)]))),
    May("egress", List(&Map(&[May("to", PEERS), May("ports", PORTS)]))),
];

const PEERS: Expected = List(&Map(&[
    May("podSelector", SELECTOR),
    May("namespaceSelector", SELECTOR),
    AtMostOne(&["ipBlock", "podSelector"]),
    AtMostOne(&["ipBlock", "namespaceSelector"]),
]));
const PORTS: Expected = List(&Map(&[May("port", PORT_OR_NAME), May("protocol", PROTOCOL)]));

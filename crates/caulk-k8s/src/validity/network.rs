//! Ports, DNS and host names.

use super::constraint::Constraint::{Longest, May, Needs, With};
use super::constraint::Expected::{Any, List, Map, OneOf, OrEmpty, Range, Text};
use super::constraint::{Constraint, Expected, PORT, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use crate::names;

const MOST_SEARCH_BYTES: usize = 2048;

const IP: Expected = Text(names::is_ip, "an IP address");

pub const CONTAINER_PORT: &[Constraint] = &[
    May("name", OrEmpty(&Text(names::is_port_name, "at most 15 lower-case letters, digits and `-`, with a letter"))),
    Needs("containerPort", PORT),
    May("hostPort", Range(0, 65535)),
    May("protocol", OrEmpty(&OneOf(&["TCP", "UDP", "SCTP"]))),
];

pub const HOST_ALIAS: &[Constraint] = &[Needs("ip", IP), May("hostnames", List(&SUBDOMAIN))];

pub const DNS_CONFIG: &[Constraint] = &[
    May("nameservers", List(&IP)),
    Longest("nameservers", 3),
    May("searches", List(&Text(names::is_search_domain, "a domain"))),
    Longest("searches", 32),
    With("searches", searches_fit),
    May("options", List(&Map(&[Needs("name", Any)]))),
];

fn searches_fit(inspector: &mut Inspector<'_>, config: Place<'_>) {
    let searches = config.get("searches");
    let with_spaces: usize = searches.value.strings().map(|domain| domain.len() + 1).sum();
    if with_spaces > MOST_SEARCH_BYTES + 1 {
        inspector.refuse(searches, format_args!("can have at most {MOST_SEARCH_BYTES} characters"));
    }
}

pub fn name_servers(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let policy = pod.get("dnsPolicy");
    if policy.str() == "None" && !pod.get("dnsConfig").get("nameservers").is_given() {
        inspector.add(&[policy], "`dnsPolicy: None` needs `dnsConfig.nameservers`".into());
    }
}

/// The regular containers share the node's ports, and each init container is judged alone.
pub fn host_ports(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let network = pod.get("hostNetwork");
    let regular = pod.get("containers").items().flat_map(|container| container.get("ports").items());
    if network.value.is_true() {
        for port in regular.clone().filter(|port| host_port(*port, true) != port.value["containerPort"].as_int()) {
            inspector.conflict(port.get("hostPort"), network, "must equal `containerPort` on a pod with `hostNetwork`");
        }
    }
    distinct_host_ports(inspector, regular, network);
    for container in pod.get("initContainers").items() {
        distinct_host_ports(inspector, container.get("ports").items(), network);
    }
}

/// On the node's network, a pod's `hostPort` is its `containerPort` by default.
fn host_port(port: Place<'_>, has_host_network: bool) -> Option<i64> {
    let stated = port.value["hostPort"].as_int().filter(|&number| number != 0);
    if has_host_network { stated.or(port.value["containerPort"].as_int()) } else { stated }
}

fn distinct_host_ports<'a>(
    inspector: &mut Inspector<'_>,
    ports: impl Iterator<Item = Place<'a>> + Clone,
    network: Place<'a>,
) {
    let bound = ports.filter_map(|port| {
        let number = host_port(port, network.value.is_true())?;
        let protocol = Some(port.value["protocol"].str()).filter(|protocol| *protocol != "TCP").unwrap_or_default();
        Some(((number, protocol, port.value["hostIP"].str()), (number, port)))
    });
    for ((number, later), (_, earlier)) in repeats(bound) {
        let mut parts = vec![later.get("hostPort"), earlier.get("hostPort"), later, earlier];
        if network.value.is_true() {
            parts.push(network);
        }
        inspector.add(&parts, format!("two ports take the node's port {number}"));
    }
}

//! Services.

use caulk_yaml::Value;

use super::constraint::Constraint::{Always, May, Needs, Unique};
use super::constraint::Expected::{Flag, List, Map, OneOf, OrEmpty, Range, Such, Text};
use super::constraint::{Constraint, DNS_LABEL, Expected, LABELS, PORT, QUALIFIED_NAME};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use super::tables::is_within;
use crate::names;

pub const SERVICE: &[Constraint] = &[May("metadata", Map(&[May("name", OrEmpty(&NAME))])), Needs("spec", Map(SPEC))];

const NAME: Expected = Text(
    |name| names::is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase()),
    "at most 63 lower-case letters, digits and `-`, starting with a letter",
);
const TRAFFIC_POLICY: Expected = OrEmpty(&OneOf(&["Cluster", "Local"]));
pub const PROTOCOL: Expected = OrEmpty(&OneOf(&["TCP", "UDP", "SCTP"]));
pub const PORT_OR_NAME: Expected = Such(is_port_or_name, "a port's number without quotes, or its name");

const SPEC: &[Constraint] = &[
    May("type", OrEmpty(&OneOf(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]))),
    May("selector", LABELS),
    May("ports", List(&Map(SERVICE_PORT))),
    Unique("ports", "name"),
    May("clusterIP", OrEmpty(&Text(|address| address == "None" || names::is_ip(address), "an IP address or `None`"))),
    May("externalIPs", List(&Text(names::is_ip, "an IP address"))),
    May("externalTrafficPolicy", TRAFFIC_POLICY),
    May("internalTrafficPolicy", TRAFFIC_POLICY),
    May("trafficDistribution", OneOf(&["PreferClose", "PreferSameZone", "PreferSameNode"])),
    May("sessionAffinity", OrEmpty(&OneOf(&["None", "ClientIP"]))),
    May("ipFamilyPolicy", OneOf(&["SingleStack", "PreferDualStack", "RequireDualStack"])),
    May("ipFamilies", List(&OneOf(&["IPv4", "IPv6"]))),
    May("loadBalancerClass", QUALIFIED_NAME),
    May("loadBalancerSourceRanges", List(&Text(is_network, "a network, such as 10.0.0.0/8"))),
    May("healthCheckNodePort", Range(0, 65535)),
    May("allocateLoadBalancerNodePorts", Flag),
    May("publishNotReadyAddresses", Flag),
    Always(fields_suit_the_type),
    Always(ports_differ),
    Always(affinity_ends),
];

const SERVICE_PORT: &[Constraint] = &[
    May("name", OrEmpty(&DNS_LABEL)),
    Needs("port", PORT),
    May("protocol", PROTOCOL),
    May("appProtocol", QUALIFIED_NAME),
    May(
        "targetPort",
        OrEmpty(&Such(
            |port| is_within(port, 0, 0) || is_port_or_name(port),
            "a port's number without quotes, or its name",
        )),
    ),
    May("nodePort", Range(0, 65535)),
];

fn is_port_or_name(port: &Value) -> bool {
    is_within(port, 1, 65535) || names::is_port_name(port.str())
}

fn is_network(text: &str) -> bool {
    let (address, bits) = text.trim().split_once('/').unwrap_or_default();
    names::is_ip(address) && bits.parse::<u8>().is_ok_and(|bits| bits <= if address.contains(':') { 128 } else { 32 })
}

/// Go can't tell a port of 0 from none.
fn is_stated(field: Place<'_>) -> bool {
    field.is_given() && field.value.as_int() != Some(0)
}

fn fields_suit_the_type(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let kind = spec.get("type");
    let (is_balanced, is_a_name) = (kind.str() == "LoadBalancer", kind.str() == "ExternalName");
    let is_on_nodes = is_balanced || kind.str() == "NodePort";
    let is_headless = spec.get("clusterIP").str() == "None";
    let is_external = is_on_nodes || !is_a_name && spec.get("externalIPs").is_given();
    let is_local = spec.get("externalTrafficPolicy").str() == "Local";
    let ranges = inspector
        .object
        .get("metadata")
        .get("annotations")
        .get("service.beta.kubernetes.io/load-balancer-source-ranges");
    let with_a_balancer = ["loadBalancerClass", "loadBalancerSourceRanges", "allocateLoadBalancerNodePorts"];
    let mut fields = vec![
        (
            spec.get("externalTrafficPolicy"),
            is_external,
            "needs the type `NodePort` or `LoadBalancer`, or `externalIPs`",
        ),
        (
            spec.get("healthCheckNodePort"),
            is_balanced && is_local,
            "needs the type `LoadBalancer` and `externalTrafficPolicy: Local`",
        ),
        (spec.get("clusterIP"), !(is_headless && is_on_nodes), "can be `None` only with the type `ClusterIP`"),
    ];
    let of_a_balancer = with_a_balancer.map(|field| spec.get(field)).into_iter().chain([ranges]);
    fields.extend(of_a_balancer.map(|field| (field, is_balanced, "needs the type `LoadBalancer`")));
    let of_an_address = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"].map(|field| spec.get(field));
    fields.extend(of_an_address.map(|field| (field, !is_a_name, "doesn't go with the type `ExternalName`")));
    let node_ports = spec.get("ports").items().map(|port| port.get("nodePort"));
    fields.extend(
        node_ports.map(|field| (field, is_on_nodes || is_a_name, "needs the type `NodePort` or `LoadBalancer`")),
    );
    for (field, _, demand) in fields.into_iter().filter(|(field, is_allowed, _)| is_stated(*field) && !is_allowed) {
        inspector.conflict(field, kind, demand);
    }

    if is_a_name && !names::is_dns_subdomain(spec.get("externalName").str().trim_end_matches('.')) {
        inspector.conflict(kind, spec.get("externalName"), "needs a host's name in `externalName`");
    } else if !is_a_name && !is_headless && !spec.get("ports").is_given() {
        inspector.refuse(spec, "needs `ports`");
    }
}

fn ports_differ(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let ports = spec.get("ports").items();
    if let Some(port) = ports.clone().find(|port| port.name().is_empty()).filter(|_| ports.clone().count() > 1) {
        inspector.add(&[port], "with several ports, each needs a `name`".into());
    }
    for field in ["port", "nodePort"] {
        let numbered = ports.clone().filter(|port| is_stated(port.get(field))).map(|port| {
            let protocol = Some(port.value["protocol"].str()).filter(|protocol| *protocol != "TCP").unwrap_or_default();
            ((port.value[field].as_int(), protocol), port.get(field))
        });
        for (later, earlier) in repeats(numbered) {
            inspector.add(&[later, earlier], format!("two ports have the `{field}` {}", later.value));
        }
    }
}

fn affinity_ends(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let timeout = spec.get("sessionAffinityConfig").get("clientIP").get("timeoutSeconds");
    if timeout.is_set() && spec.get("sessionAffinity").str() == "ClientIP" {
        inspector.expect(timeout, &Range(1, 86_400));
    }
}

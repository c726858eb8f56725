//! Which port of a container a TCP check can rely on.

use caulk_k8s::{Container, Role, Workload};
use caulk_yaml::Value;

use crate::lock::Protocol;
use crate::surroundings::Surroundings;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
/// Parts of port names, the most telling first.
const SERVING_NAMES: [&str; 7] = ["http", "web", "grpc", "api", "health", "server", "tcp"];

fn is_for_metrics(name: &str) -> bool {
    ["metrics", "exporter", "telemetry"].iter().any(|word| name.contains(word))
}

/// Whether the container only exports metrics, beside another that does the work.
pub fn is_metrics_sidecar(container: Container<'_>, workload: &Workload<'_>) -> bool {
    let only_exports = |container: Container<'_>| {
        let ports = container.ports();
        is_for_metrics(container.name())
            || !ports.is_empty() && ports.iter().all(|port| is_for_metrics(port["name"].str()))
    };
    only_exports(container) && workload.containers().any(|other| other.role == Role::Regular && !only_exports(other))
}

/// The number of the serving port, or why there is none.
pub fn serving(
    container: Container<'_>,
    workload: &Workload<'_>,
    surroundings: &Surroundings<'_>,
) -> Result<i64, &'static str> {
    let mut ports: Vec<(i64, &Value)> =
        container.ports().iter().filter_map(|port| Some((port["containerPort"].as_int()?, port))).collect();
    ports.retain(|(number, _)| (1..=65535).contains(number));
    if ports.is_empty() {
        return Err("it declares no port");
    }
    ports.retain(|(_, port)| is_tcp(port));
    if ports.is_empty() {
        return Err("it has only UDP or SCTP ports");
    }
    ports.retain(|&(number, port)| !is_on_loopback(container, number, port));

    let services = if ports.len() > 1 { surroundings.services_of(workload) } else { Vec::new() };
    let service_ports = || services.iter().flat_map(|service| service["spec"]["ports"].items());
    let image = surroundings.image_of(container, workload);
    let is_exposed = |number: i64| {
        image.in_lock().is_some_and(|image| {
            image.ports().any(|port| i64::from(port.number) == number && port.protocol == Protocol::Tcp)
        })
    };
    let rank = |&&(number, port): &&(i64, &Value)| {
        let name = port["name"].str();
        let targets_it = |service: &Value| {
            let target = service["targetPort"].or(&service["port"]);
            is_tcp(service) && (target.as_int() == Some(number) || *target == port["name"])
        };
        let naming = SERVING_NAMES.iter().position(|word| name.contains(word)).unwrap_or(SERVING_NAMES.len());
        (!is_exposed(number), !service_ports().any(targets_it), is_for_metrics(name), naming)
    };
    ports
        .iter()
        .min_by_key(rank)
        .map(|(number, _)| *number)
        .ok_or("its ports are bound to loopback, out of the kubelet's reach")
}

/// The port that a probe of the container shows to be bound.
pub fn probed(probe: &Value, container: Container<'_>) -> Option<i64> {
    let handlers = probe.entries().iter().map(|(_, handler)| handler);
    handlers.filter(|handler| handler["host"].str().is_empty() && handler["port"].is_set()).find_map(|handler| {
        let named = container.ports().iter().find(|port| port["name"] == handler["port"]);
        named.map_or(&handler["port"], |port| &port["containerPort"]).as_int()
    })
}

fn is_tcp(port: &Value) -> bool {
    matches!(port["protocol"].str(), "" | "TCP")
}

/// Whether the manifest suggests that the port listens on loopback. In doubt it does, since no probe beats a wrong one.
fn is_on_loopback(container: Container<'_>, number: i64, port: &Value) -> bool {
    let variables =
        container.value["env"].items().iter().map(|variable| (variable["name"].str(), variable["value"].str()));
    let words = container.words();
    let assignments = words.clone().filter_map(|word| word.split_once('='));
    // Any word may be the value of the one before it, as in `--bind localhost`.
    let flags_with_values = std::iter::once("").chain(words.clone()).zip(words);
    for (name, value) in variables.chain(assignments).chain(flags_with_values) {
        let is_loopback = LOOPBACK.contains(&value) || value == "::1";
        if is_loopback && is_bind_setting(name) || names_loopback_port(value, number) {
            return true;
        }
    }
    LOOPBACK.contains(&port["hostIP"].str())
}

/// Whether `text` has an address such as `localhost:8080` in it.
fn names_loopback_port(text: &str, number: i64) -> bool {
    text.match_indices(':').any(|(colon, _)| {
        let digits = text[colon + 1..].split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        LOOPBACK.iter().any(|host| text[..colon].ends_with(host)) && digits.parse() == Ok(number)
    })
}

fn is_bind_setting(name: &str) -> bool {
    let name = name.trim_start_matches('-').to_lowercase();
    name.contains("bind") || name.contains("listen") || matches!(name.as_str(), "host" | "address" | "addr")
}

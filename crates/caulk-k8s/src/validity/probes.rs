//! Probes and lifecycle hooks.

use super::constraint::Constraint::{Also, ExactlyOne, May, Needs, With};
use super::constraint::Expected::{Any, List, Map, OneOf, OrEmpty, Range, Such, Text};
use super::constraint::{Constraint, Expected, NATURAL, PORT, SECONDS};
use super::inspector::Inspector;
use super::place::Place;
use super::tables::is_within;
use crate::{PROBES, names};

const DEFAULT_GRACE_SECONDS: i64 = 30;

pub const OF_CONTAINER: &[Constraint] = &[
    May("livenessProbe", Map(RESTARTING_PROBE)),
    May("startupProbe", Map(RESTARTING_PROBE)),
    May("readinessProbe", Map(READINESS_PROBE)),
    May("lifecycle", Map(&[May("postStart", Map(HOOK)), May("preStop", Map(HOOK))])),
];

const RESTARTING_PROBE: &[Constraint] = &[
    Also(PROBE),
    // 0 stands for the default.
    May("successThreshold", Such(|threshold| is_within(threshold, 0, 1), "1")),
    May("terminationGracePeriodSeconds", Range(1, i64::MAX)),
];

const READINESS_PROBE: &[Constraint] =
    &[Also(PROBE), May("successThreshold", NATURAL), May("terminationGracePeriodSeconds", Such(|_| false, "left out"))];

const PROBE: &[Constraint] = &[
    ExactlyOne(&["httpGet", "tcpSocket", "grpc", "exec"]),
    Also(HANDLERS),
    May("grpc", Map(&[Needs("port", PORT)])),
    May("initialDelaySeconds", NATURAL),
    May("timeoutSeconds", NATURAL),
    May("periodSeconds", NATURAL),
    May("failureThreshold", NATURAL),
];

const HOOK: &[Constraint] = &[
    ExactlyOne(&["httpGet", "tcpSocket", "sleep", "exec"]),
    Also(HANDLERS),
    May("sleep", Map(&[May("seconds", SECONDS)])),
    With("sleep", sleep_ends_in_time),
];

const HANDLERS: &[Constraint] = &[
    May("exec", Map(&[Needs("command", Any)])),
    May("tcpSocket", Map(&[Needs("port", PORT_OR_NAME)])),
    May("httpGet", Map(HTTP_GET)),
];

const HTTP_GET: &[Constraint] = &[
    Needs("port", PORT_OR_NAME),
    May("scheme", OrEmpty(&OneOf(&["HTTP", "HTTPS"]))),
    May("httpHeaders", List(&Map(&[Needs("name", Text(names::is_header_name, "letters, digits and `-`"))]))),
];

const PORT_OR_NAME: Expected = Such(
    |port| is_within(port, 1, 65535) || names::is_port_name(port.str()),
    "a port's name, or its number without quotes",
);

pub fn of_init_container(inspector: &mut Inspector<'_>, container: Place<'_>) {
    if container.get("restartPolicy").str() == "Always" {
        return inspector.apply(container, OF_CONTAINER);
    }
    for (_, field) in container.entries().filter(|(key, _)| PROBES.contains(key) || *key == "lifecycle") {
        inspector.refuse(field, "belongs on a regular container or a sidecar");
    }
}

fn sleep_ends_in_time(inspector: &mut Inspector<'_>, hook: Place<'_>) {
    let grace = inspector.pod.get("terminationGracePeriodSeconds");
    if hook.value["sleep"]["seconds"].as_int() > grace.value.as_int().or(Some(DEFAULT_GRACE_SECONDS)) {
        let message = format!("{hook} sleeps for longer than the pod's `terminationGracePeriodSeconds`");
        inspector.add(&[hook.get("sleep"), hook, grace], message);
    }
}

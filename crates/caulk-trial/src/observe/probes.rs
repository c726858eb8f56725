//! Finds the readiness probes that a running container would pass, the most telling first.

use std::time::Duration;

use caulk_yaml::{Value, map};

use crate::cluster::Pod;
use crate::error::TrialError;
use crate::search::Survey;
use crate::subject::{Member, Subject};

/// Those for readiness come before those that only say that the program lives.
const HEALTH_PATHS: [&str; 16] = [
    "/readyz",
    "/ready",
    "/-/ready",
    "/health/ready",
    "/healthz/ready",
    "/actuator/health/readiness",
    "/q/health/ready",
    "/minio/health/ready",
    "/healthz",
    "/health",
    "/-/healthy",
    "/api/health",
    "/actuator/health",
    "/healthcheck",
    "/livez",
    "/ping",
];
const NO_SUCH_PATH: &str = "/caulk-no-such-page";
const MOST_PORTS: usize = 4;

pub fn candidates(pod: &Pod<'_>, subject: &Subject, at: usize, survey: &Survey) -> Result<Vec<Value>, TrialError> {
    let member = &subject.members[at];
    let ports = bound_ports(pod, subject, member, survey)?;
    let mut found = Vec::new();
    for &port in &ports {
        if let Some(path) = health_path(pod, port)? {
            found.push(map! {"httpGet" => map! {"path" => path, "port" => i64::from(port)}, "timeoutSeconds" => 5});
            break;
        }
    }
    if !member.healthcheck.is_empty() {
        // The kubelet would fill in what looks like a variable of the pod.
        let command = member.healthcheck.iter().map(|word| word.replace("$$", "$$$$").replace("$(", "$$("));
        found.push(map! {"exec" => map! {"command" => Value::list(command)}, "timeoutSeconds" => 10});
    }
    if !member.intent.probe.shuns_tcp {
        found.extend(ports.iter().map(|&port| map! {"tcpSocket" => map! {"port" => i64::from(port)}}));
    }
    Ok(found.into_iter().map(|probe| probe.with("periodSeconds", 5)).collect())
}

/// All containers share one network, so a port is a container's only if the manifest or its image says so.
fn bound_ports(pod: &Pod<'_>, subject: &Subject, member: &Member, survey: &Survey) -> Result<Vec<u16>, TrialError> {
    /// From here on the kernel hands them out, and the next start has others.
    const EPHEMERAL: u16 = 32768;
    let mut ports = member.ports.clone();
    if subject.members.iter().filter(|other| !other.is_init).count() == 1 {
        ports.extend(&subject.service_ports);
        if ports.iter().all(|port| !survey.listening.contains(port)) {
            ports.extend(survey.listening.iter().filter(|&&port| port < EPHEMERAL));
        }
    }
    ports.sort_by_key(|port| !subject.service_ports.contains(port));
    let mut bound = Vec::new();
    for port in ports {
        if bound.len() < MOST_PORTS
            && !bound.contains(&port)
            && (survey.listening.contains(&port) || pod.converse(port, "", Duration::from_secs(1))?.is_some())
        {
            bound.push(port);
        }
    }
    Ok(bound)
}

/// A server that answers every path, as that of a single-page app does, tells nothing by answering one.
fn health_path(pod: &Pod<'_>, port: u16) -> Result<Option<&'static str>, TrialError> {
    let status = |path: &str| {
        let request = format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n");
        let answer = pod.converse(port, &request, Duration::from_secs(2))?.unwrap_or_default();
        Ok::<_, TrialError>(answer.strip_prefix("HTTP/").and_then(|rest| rest.split(' ').nth(1)?.parse::<u16>().ok()))
    };
    if let Some(300..) = status(NO_SUCH_PATH)? {
        for path in HEALTH_PATHS {
            if let Some(200..300) = status(path)? {
                return Ok(Some(path));
            }
        }
    }
    Ok(None)
}

/// In a few words, for a person.
pub fn describe(probe: &Value) -> String {
    match (&probe["httpGet"], &probe["tcpSocket"]) {
        (http, _) if http.is_set() => format!("GET {} on {}", http["path"].str(), http["port"]),
        (_, tcp) if tcp.is_set() => format!("port {}", tcp["port"]),
        _ => "HEALTHCHECK".into(),
    }
}

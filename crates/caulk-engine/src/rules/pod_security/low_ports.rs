//! Ports below 1024, which a container without root or capabilities can bind only if its pod lowers the bound.

use caulk_k8s::pod_security::Demand;
use caulk_k8s::{PROBES, Version, Workload};
use caulk_yaml::{Path, map};

use super::candidate::Candidate;
use crate::report::{Basis, Finding, Id};
use crate::rules::editor::Editor;

const SYSCTL: &str = "net.ipv4.ip_unprivileged_port_start";
const USUAL_BOUND: i64 = 1024;
/// Before it, a kubelet refuses the sysctl unless it is told otherwise.
const SYSCTL_IS_SAFE: Version = Version(22);

/// `candidates` are as they were before their capabilities were dropped.
pub fn open(candidates: &[Candidate<'_>], workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    let version = editor.surroundings.version();
    let own = workload.security()["sysctls"].items().iter().find(|sysctl| sysctl["name"].str() == SYSCTL);
    let bound = own.and_then(|sysctl| sysctl["value"].as_int()).unwrap_or(USUAL_BOUND);
    let may_set = own.is_none() && version >= SYSCTL_IS_SAFE && !workload.spec()["hostNetwork"].is_true();

    let mut at_risk = Vec::new();
    for candidate in candidates {
        let wants_it = candidate.settings.low_ports.unwrap_or(candidate.in_lock().is_some());
        let Some(LowPort { path, number: port, basis }) = low_port(candidate, bound, wants_it, editor) else {
            continue;
        };
        // Asked last, since few containers have a low port.
        if candidate.non_root().is_none() || workload.is_windows() {
            continue;
        }
        let is_confined = candidate.settings.run_as_user.is_some()
            || candidate.settings.standard(version).demands(Demand::DropAll, workload);
        if wants_it && may_set && (is_confined || candidate.settings.low_ports.is_some()) {
            let who = candidate.in_lock().map_or_else(|| candidate.container.to_string(), |image| image.name.clone());
            let sysctl = map! {"name" => SYSCTL, "value" => "0"};
            return editor.append_by(
                basis,
                &workload.spec_path(&["securityContext", "sysctls"]),
                [sysctl],
                format_args!("{who} serves port {port}"),
            );
        }
        at_risk.push((candidate.container, path, port));
    }
    for (container, path, port) in at_risk {
        let was_dropped = !container.drops("ALL")
            && editor
                .at(&container.path(&["securityContext", "capabilities", "drop"]))
                .strings()
                .any(|name| name == "ALL");
        if was_dropped && container.added_capabilities().next().is_none() {
            let message =
                format!("{container} may no longer be able to bind port {port}, now that its capabilities are dropped");
            let warning = Finding::warning(Id::PrivilegedPort, message);
            editor.tell(
                path,
                if may_set {
                    warning
                } else {
                    warning.help("use a higher port, as `lowPorts` can't set its sysctl here")
                },
            );
        }
    }
}

struct LowPort {
    /// Where a message about it points.
    path: Path,
    number: i64,
    basis: Basis,
}

/// A low port that the container declares, that its image exposes, or with `asks_services` that is sent requests.
fn low_port(candidate: &Candidate<'_>, bound: i64, asks_services: bool, editor: &Editor<'_, '_>) -> Option<LowPort> {
    let container = candidate.container;
    for (at, port) in container.ports().iter().enumerate() {
        if let Some(number) = port["containerPort"].as_int().filter(|number| *number < bound) {
            let path = container.path(&["ports"]).index(at).key("containerPort");
            return Some(LowPort { path, number, basis: Basis::Manifest });
        }
    }
    let is_low = |number: &i64| (1..bound).contains(number);
    let found = |number, basis| LowPort { path: container.path(&["image"]), number, basis };
    let exposed = candidate.in_lock().into_iter().flat_map(|image| image.ports());
    if let Some(number) = exposed.map(|port| i64::from(port.number)).find(is_low) {
        return Some(found(number, Basis::Lock));
    }
    if !asks_services {
        return None;
    }
    let services = editor.surroundings.services_of(candidate.workload);
    let service_ports = services.iter().flat_map(|service| service["spec"]["ports"].items());
    let targeted = service_ports.filter_map(|port| port["targetPort"].or(&port["port"]).as_int());
    let handlers = PROBES.iter().flat_map(|probe| container.value[probe].entries());
    let probed = handlers.filter_map(|(_, handler)| handler["port"].as_int());
    targeted.chain(probed).find(is_low).map(|number| found(number, Basis::Manifest))
}

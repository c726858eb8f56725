//! Reasons that a manifest gives to doubt a probe that the chart didn't write.

use caulk_k8s::{Container, Role, Workload, resource};
use caulk_yaml::Value;

use super::port;
use crate::checks::program;
use crate::surroundings::{EVERYTHING, Surroundings};

/// What the manifest allows of a readiness probe that a trial finds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub takes_one: bool,
    /// Whether a bare check of a port would do harm.
    pub shuns_tcp: bool,
    /// Only a whole release can show that they don't.
    pub may_wait_for_peers: bool,
}

pub fn room(container: Container<'_>, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Room {
    let mut ports = container.ports().iter().filter_map(|port| port["containerPort"].as_int()).chain([0]);
    Room {
        takes_one: container.role == Role::Regular
            && !workload.runs_to_completion()
            && !port::is_metrics_sidecar(container, workload),
        shuns_tcp: ports.any(|port| is_mysql(container, port))
            || program::elects_a_leader(container, workload, surroundings),
        may_wait_for_peers: about_peers(container, workload, surroundings).is_some(),
    }
}

/// Why the port may stay closed in a healthy pod, or why connecting to it may do harm.
pub fn about(
    container: Container<'_>,
    port: i64,
    workload: &Workload<'_>,
    surroundings: &Surroundings<'_>,
) -> Option<String> {
    if is_mysql(container, port) {
        return Some(
            "MySQL counts each connection without a handshake against its client, and in the end blocks it".into(),
        );
    }
    if program::elects_a_leader(container, workload, surroundings) {
        let why =
            "it elects a leader, and a port that opens only in the leader would keep a new pod from ever being ready";
        return Some(why.into());
    }
    about_peers(container, workload, surroundings)
}

/// Why its pods may wait for each other, so that none would ever pass a probe that is made soon.
pub fn about_peers(
    container: Container<'_>,
    workload: &Workload<'_>,
    surroundings: &Surroundings<'_>,
) -> Option<String> {
    let is_a_set = workload.is("StatefulSet") && surroundings.replica_range(workload).1 > 1;
    let services = surroundings.headless_services_of(workload);
    let (open, closed): (Vec<_>, Vec<_>) = services.into_iter().partition(|service| lists_unready_pods(service));
    let is_named = |service: &&Value| mentions(container, resource::name(service), workload, surroundings);
    // Peers often work out each other's names from their own, and then the manifest names no Service.
    let may_have_peers = is_a_set && open.is_empty();
    if let Some(service) = closed.iter().copied().find(is_named).or(closed.first().copied().filter(|_| may_have_peers))
    {
        return Some(format!(
            "it may wait for its peers in the headless Service `{}`, which lists only ready pods unless it sets \
             `publishNotReadyAddresses`",
            resource::name(service)
        ));
    }
    let finds_unready_peers = !open.is_empty() && workload.value["spec"]["podManagementPolicy"].str() == "Parallel";
    let second = (is_a_set && !finds_unready_peers).then(|| format!("{}-1", workload.name()))?;
    mentions(container, &second, workload, surroundings)
        .then(|| format!("it may wait for its peer `{second}`, which may not be there until the first pod is ready"))
}

fn is_mysql(container: Container<'_>, number: i64) -> bool {
    const PORTS: [i64; 2] = [3306, 33060];
    let is_named_so = |port: &Value| {
        port["containerPort"].as_int() == Some(number) && ["mysql", "mariadb"].contains(&port["name"].str())
    };
    PORTS.contains(&number)
        || container.ports().iter().any(is_named_so)
        || ["mysql", "mysql-server", "mariadb", "percona-server"].contains(&container.program_name())
}

fn lists_unready_pods(service: &Value) -> bool {
    service["spec"]["publishNotReadyAddresses"].is_true()
        || resource::annotation(service, "service.alpha.kubernetes.io/tolerate-unready-endpoints").str() == "true"
}

/// Whether `name` stands as a word of its own in the container's arguments, variables or files.
fn mentions(container: Container<'_>, name: &str, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> bool {
    let variables = surroundings.variables_of(container, workload, EVERYTHING).into_iter().map(|(_, value)| value);
    // An init container may write the program's files from those of any volume.
    let files = workload.volumes().iter().flat_map(|volume| surroundings.config_files_in(volume, workload, EVERYTHING));
    let mut texts = container.words().chain(variables).chain(files);
    texts.any(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word == name))
}

//! `replicas`: overrides the count, or raises it to a minimum, unless an autoscaler owns it.

use caulk_k8s::decode::{Invalid, decode};
use caulk_k8s::{Class, Count, Version, Workload, resource, volume_type};
use caulk_yaml::{Path, Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::report::{Finding, Id};
use crate::surroundings::Surroundings;

const CONTROL: Control = Control("replicas");
/// Two of these behind one Service would each have half of the data.
const STORES: &str = "alertmanager cassandra couchdb elasticsearch etcd grafana influxdb mariadb memcached minio mongo \
    mongodb mysql nats percona postgres postgresql prometheus pushgateway rabbitmq redis registry valkey zookeeper";
/// Ends of the names of workloads that others follow, or that start work by the clock.
const ROLES: [&str; 7] = ["beat", "coordinator", "cron", "hub", "master", "primary", "scheduler"];

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Written")]
pub enum Replicas {
    Exactly(u32),
    AtLeast(u32),
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it is only a schema")]
enum Written {
    Count(u32),
    Minimum(Minimum),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Minimum {
    /// A lower count is raised to this. Without a `target`, not that of a workload that can't safely run twice.
    min: u32,
}

impl TryFrom<Value> for Replicas {
    type Error = Invalid;

    fn try_from(value: Value) -> Result<Self, Invalid> {
        if value.is_map() {
            decode(&value).map(|Minimum { min }| Self::AtLeast(min))
        } else {
            decode(&value).map(Self::Exactly)
        }
    }
}

impl Replicas {
    fn count(self) -> i64 {
        let (Self::Exactly(count) | Self::AtLeast(count)) = self;
        count.into()
    }
}

impl Setting for Replicas {
    fn check(&self) -> Result<(), Invalid> {
        i32::try_from(self.count())
            .map(drop)
            .map_err(|_| Invalid::new("this number is out of range", "use fewer replicas"))
    }

    fn refine(&mut self, later: &Self) {
        *self = match (*self, *later) {
            (Self::Exactly(count), Self::AtLeast(least)) if count >= least => Self::Exactly(count),
            _ => *later,
        };
    }

    fn below(&self, floor: &Self, _: Version) -> Vec<Text> {
        Vec::from_iter((matches!(floor, Self::AtLeast(_)) && self.count() < floor.count()).then(|| "min".into()))
    }
}

impl Key for Replicas {
    const DECLARATION: Declaration = Declaration::new(Effect::Overrides, Reach::Workload).with_controls(&[CONTROL]);

    fn declaration(&self) -> Declaration {
        Declaration { needs_target: matches!(self, Self::Exactly(_)), ..Self::DECLARATION }
    }

    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        departure.found.as_int() >= departure.wanted.as_int()
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        // On an update, the count is somebody's decision to scale.
        let Some(&setting) = resolved.get().filter(|_| !editor.surroundings.release.situation.is_update) else {
            return;
        };
        let (workload, wanted) = (editor.snapshot(), setting.count());
        let is_minimum = matches!(setting, Self::AtLeast(_));
        let Some(path) = count_of(&workload) else {
            if !is_minimum {
                let note = Finding::note(Id::ReplicasSkipped, format!("a {} has no replica count", workload.kind.kind));
                editor.tell(Path::default(), note.help("narrow the rule's target"));
            }
            return;
        };
        if is_minimum && editor.surroundings.replica_range(&workload).0 >= wanted {
            return;
        } else if let Some(obstacle) = obstacle(resolved, &workload, editor.surroundings) {
            return editor.tell(path, obstacle);
        }
        let current = workload.replicas();
        if *workload.value.at(&path) != Value::from(wanted) {
            editor.set(
                &path,
                wanted,
                if is_minimum { "the count was below the minimum" } else { "the policy sets the count" },
            );
        }
        if wanted < current {
            let message = format!("replicas go down from {current} to {wanted}");
            editor.tell(path, Finding::warning(Id::ReplicasLowered, message));
        } else if wanted > current && (workload.is("StatefulSet") || workload.claims().next().is_some()) {
            let state =
                if workload.is("StatefulSet") { "a StatefulSet" } else { "pods that share a persistent volume" };
            let message = format!("replicas go up from {current} to {wanted}, on {state}");
            editor.tell(path, Finding::warning(Id::ReplicasStateful, message));
        } else if wanted > current && !is_targeted(resolved) {
            editor.tell(path, Finding::note(Id::ReplicasRaised, format!("replicas go up from {current} to {wanted}")));
        }
    }

    /// A workload that is switched off lacks nothing.
    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let (Some(wanted), Some(path)) = (resolved.get().map(|it| it.count()), count_of(workload)) else {
            return Vec::new();
        };
        let (fewest, most) = surroundings.replica_range(workload);
        let is_judged = most > 0 && !resource::is_hook(&workload.value) && !surroundings.release.situation.is_update;
        let lack = || {
            let why = obstacle(resolved, workload, surroundings).map(|finding| finding.message);
            Lack::new(CONTROL, path, format!("it has fewer than {wanted} replicas")).because(why)
        };
        Vec::from_iter((is_judged && fewest < wanted).then(lack))
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        let Some(path) = count_of(grounds.workload) else { return };
        grounds.note(Ground::Same, path);
        grounds.autoscalers();
        if !is_targeted(resolved) && resolved.get().is_some_and(|it| grounds.workload.replicas() < it.count()) {
            grounds.spec(&["strategy"]);
            grounds.pod(&["volumes", "hostNetwork"]);
            grounds.workload.containers().for_each(|container| grounds.container(container, &["ports"]));
        }
    }
}

fn count_of(workload: &Workload<'_>) -> Option<Path> {
    workload.kind.replicas.clone().filter(|_| workload.kind.class != Class::Batch)
}

/// Whether a rule for this workload in particular asks for as many as it is to have.
fn is_targeted(resolved: &Resolved<'_, Replicas>) -> bool {
    resolved
        .sources()
        .any(|(scope, own)| scope.target.is_some() && Some(own.count()) >= resolved.get().map(|it| it.count()))
}

/// Why its count stays.
fn obstacle(
    resolved: &Resolved<'_, Replicas>,
    workload: &Workload<'_>,
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    if let Some(autoscaler) = surroundings.autoscaler_of(workload) {
        let message = format!("`replicas` isn't set, as {} owns the count", autoscaler.resource());
        let finding = if is_targeted(resolved) { Finding::warning } else { Finding::note };
        return Some(finding(Id::ReplicasSkipped, message));
    }
    let sign = sign_of_a_singleton(workload).filter(|_| !is_targeted(resolved))?;
    let note = Finding::note(Id::ReplicasSkipped, format!("its count isn't raised, as it {sign}"));
    Some(note.help("if more of it can run, say so in a rule with a `target`, or with the chart's values"))
}

/// What shows that it can't safely run twice: a clause that starts with a verb.
fn sign_of_a_singleton(workload: &Workload<'_>) -> Option<&'static str> {
    const PASSING: [&str; 7] = ["configMap", "downwardAPI", "emptyDir", "image", "projected", "secret", "csi"];
    let strategy = &workload.value["spec"]["strategy"];
    let never_surges = Count::of(&strategy["rollingUpdate"]["maxSurge"]).is_some_and(|surge| surge.among(100) == 0);
    let takes_a_port = workload.containers().flat_map(|it| it.ports()).any(|port| port["hostPort"].as_int() > Some(0));
    let is_for_data = |volume: &Value| ["data", "storage"].iter().any(|word| volume["name"].str().contains(word));
    let shuns_elections = |word: &str| word.contains("leader-elect") && word.ends_with("=false");
    let signs = [
        (workload.replicas() == 0, "is scaled to zero"),
        (workload.is("StatefulSet"), "is a StatefulSet"),
        (workload.has_persistent_volume(), "has a claim"),
        (
            workload.volumes().iter().any(|it| !PASSING.contains(&volume_type(it)) && it.entries().len() > 1),
            "has a volume that outlives its pod",
        ),
        (strategy["type"].str() == "Recreate", "has the strategy `Recreate`"),
        (never_surges && workload.replicas() == 1, "has `maxSurge: 0`, and so never runs two pods"),
        (takes_a_port || workload.spec()["hostNetwork"].is_true(), "takes ports of its node"),
        (resource::is_hook(&workload.value), "is a hook"),
        (workload.borrows_template() || workload.is_partial(), "doesn't show its whole pod"),
        (
            workload
                .containers()
                .any(|it| it.is_long_lived() && STORES.split(' ').any(|name| name == it.program_name())),
            "runs a program that keeps data",
        ),
        (
            workload.volumes().iter().any(|it| it["emptyDir"].is_set() && is_for_data(it)),
            "keeps its data in an emptyDir",
        ),
        (workload.containers().flat_map(|it| it.words()).any(shuns_elections), "has leader election turned off"),
        (
            workload.name().rsplit('-').next().is_some_and(|end| ROLES.contains(&end)),
            "is named like one that runs alone",
        ),
    ];
    signs.into_iter().find_map(|(is_there, sign)| is_there.then_some(sign))
}

//! The changes to a live object that the API server refuses.

use caulk_k8s::{Quantity, Version, immutable, names, resource};
use caulk_yaml::{NULL, Path, Text, Value, map};

use super::comparison::{Comparison, Difference, Verb};
use super::last_manifest::LastManifest;
use super::template;
use crate::release::{Release, Situation};
use crate::surroundings::{Counterpart, config_data};

/// From this version on, a StatefulSet is known to take a new `revisionHistoryLimit`.
const MUTABLE_HISTORY: Version = Version(34);

const ROLLING: &str = "rollingUpdate";

pub fn of(new: &Value, counterpart: Counterpart<'_>, release: &Release<'_>) -> Vec<Difference> {
    let version = release.cluster.version();
    // A hook is deleted and made anew.
    if resource::is_hook(new) || !resource::is_built_in(new) {
        return Vec::new();
    }
    let (live, last_manifest) = (&counterpart.current.value, LastManifest::of(counterpart));
    match resource::kind(new) {
        "Pod" => of_pod(live, new, counterpart, version),
        "ConfigMap" | "Secret" if live["immutable"].is_true() && config_data(live) != config_data(new) => {
            vec![Difference { verb: Verb::Changes, path: Path::of(&["data"]) }]
        }
        _ => {
            let mut refused = of_fields(live, new, &last_manifest, version);
            let others =
                of_amounts(live, new).or_else(|| of_strategy(new, counterpart, &last_manifest, release.situation));
            refused.extend(others.map(|path| Difference { verb: Verb::Changes, path }));
            refused
        }
    }
}

/// Whether an object that was installed with the strategy `held` has a `rollingUpdate` that no manifest owns. An
/// upgrade may then leave that in place, and the API server refuses it beside `new_type`.
pub fn leaves_a_default(kind: &str, held: &Value, new_type: &str) -> bool {
    match (kind, new_type) {
        ("Deployment", "Recreate") => held["type"].str() != new_type && !held[ROLLING].has_children(),
        ("StatefulSet", "OnDelete") => held["type"].is_null() && !held[ROLLING].has_children(),
        _ => false,
    }
}

fn strategy_of(object: &Value) -> Path {
    Path::of(&["spec", if resource::kind(object) == "Deployment" { "strategy" } else { "updateStrategy" }])
}

fn of_strategy(
    new: &Value,
    counterpart: Counterpart<'_>,
    last_manifest: &LastManifest<'_>,
    situation: Situation,
) -> Option<Path> {
    let (kind, path, live) = (resource::kind(new), strategy_of(new), &counterpart.current.value);
    let (held, new_type) = (live.at(&path), new.at(&path)["type"].str());
    let is_left = if counterpart.current.is_manifest() {
        leaves_a_default(kind, held, new_type)
    } else {
        let is_owned = |key: &(Text, Value)| last_manifest.has(live, &path.keys(&[ROLLING, &key.0])) == Some(true);
        let tunings = held[ROLLING].entries();
        leaves_a_default(kind, &NULL, new_type) && !tunings.is_empty() && !tunings.iter().any(is_owned)
    };
    // A patch from the client replaces a Deployment's whole strategy. Helm 4 goes on as the release was installed.
    let is_helm_3 = |entry: &Value| entry["manager"].str() == "helm" && entry["operation"].str() == "Update";
    let is_patched = situation.is_helm_3 || live["metadata"]["managedFields"].items().iter().any(is_helm_3);
    (is_left && !(kind == "Deployment" && is_patched)).then_some(path)
}

/// What to do first, if `refused` is the object's strategy.
pub fn command_that_clears(object: &Value, refused: &Path) -> Option<String> {
    let field = refused.field().filter(|_| *refused == strategy_of(object))?;
    let patch =
        map! {"spec" => map! {field => map! {"type" => &object.at(refused)["type"]}.with(ROLLING, Value::Null)}};
    // A name that isn't a valid one must not get into a command that someone will paste.
    let name = Some(resource::name(object)).filter(|name| names::is_dns_subdomain(name)).unwrap_or("NAME");
    let kind = resource::kind(object).to_lowercase();
    Some(format!("first run, once: kubectl patch {kind} {name} --type merge --patch '{patch}'"))
}

/// The field of an amount that may change only at times: a claim may grow, and an indexed Job may be scaled.
fn of_amounts(live: &Value, new: &Value) -> Option<Path> {
    match resource::kind(new) {
        "PersistentVolumeClaim" => {
            let path = Path::of(&["spec", "resources", "requests", "storage"]);
            (Quantity::of(new.at(&path))? < Quantity::of(live.at(&path))?).then_some(path)
        }
        "Job" if live["spec"]["completionMode"].str() != "Indexed" => {
            let path = Path::of(&["spec", "completions"]);
            let by_default = live["spec"]["parallelism"].is_null().then_some(1);
            (Some(new.at(&path).as_int()?) != live.at(&path).as_int().or(by_default)).then_some(path)
        }
        _ => None,
    }
}

fn of_fields(live: &Value, new: &Value, last_manifest: &LastManifest<'_>, version: Version) -> Vec<Difference> {
    let comparison = Comparison { live, new, last_manifest, template: None };
    let mut refused = Vec::new();
    for path in immutable::fields(new) {
        let field = path.field().unwrap_or_default();
        let (before, after) = (live.at(&path), new.at(&path));
        let may_change = match (resource::kind(new), field) {
            ("Job", "template") => {
                refused.extend(of_job_template(live, new, &path, last_manifest, version));
                continue;
            }
            ("Job", "selector") => !new["spec"]["manualSelector"].is_true(),
            ("StatefulSet", "revisionHistoryLimit") => version >= MUTABLE_HISTORY,
            ("Service", _) => service_takes(live, new, field),
            // The cluster fills these in. A claim without a class may get one once.
            ("PersistentVolumeClaim", "storageClassName" | "volumeName" | "dataSource" | "dataSourceRef") => {
                let may_be_filled_in = before.is_null() && !field.starts_with("dataSource");
                let is_left_to_the_cluster = after.is_null() && !last_manifest.surely_has(live, &path);
                may_be_filled_in || is_left_to_the_cluster
            }
            ("PersistentVolume", "nodeAffinity") => before.is_null(),
            // Its `spec` isn't read.
            (resource::CRD, _) => before.is_null() || after.is_null(),
            _ => false,
        };
        if !may_change {
            refused.extend(comparison.at(&path));
        }
    }
    refused
}

/// The server keeps what it has allocated where a manifest says nothing, and gives it up with the type that needs it.
fn service_takes(live: &Value, new: &Value, field: &str) -> bool {
    let (before, after) = (&live["spec"], &new["spec"]);
    let is_either = |of_type: &str| before["type"].str() == of_type || after["type"].str() == of_type;
    let first = |spec: &Value| spec[field].items().first().unwrap_or(&spec[field]).stringified().str().to_owned();
    let (old, wanted) = (first(before), first(after));
    match field {
        _ if is_either("ExternalName") => true,
        "loadBalancerClass" => before["type"].str() != "LoadBalancer" || after["type"].str() != "LoadBalancer",
        // A manifest doesn't show the address that the Service got, but it did get one.
        "clusterIP" if old.is_empty() => wanted != "None",
        _ => old.is_empty() || wanted.is_empty() || wanted == "0" || old == wanted,
    }
}

/// A suspended Job that has never started may still be sent to other nodes.
fn of_job_template(
    live: &Value,
    new: &Value,
    path: &Path,
    last_manifest: &LastManifest<'_>,
    version: Version,
) -> Vec<Difference> {
    const PLACEMENT: [&[&str]; 5] = [
        &["metadata"],
        &["spec", "nodeSelector"],
        &["spec", "tolerations"],
        &["spec", "schedulingGates"],
        &["spec", "affinity"],
    ];
    let mut refused = template::differences(live, new, path, last_manifest, version);
    if live["spec"]["suspend"].is_true() && live["status"]["startTime"].is_null() {
        refused.retain(|difference| !PLACEMENT.iter().any(|keys| difference.path.starts_with(&path.keys(keys))));
    }
    refused
}

fn of_pod(live: &Value, new: &Value, counterpart: Counterpart<'_>, version: Version) -> Vec<Difference> {
    const MUTABLE: [&str; 3] = ["tolerations", "activeDeadlineSeconds", "schedulingGates"];
    let mut refused = template::differences(live, new, &Path::default(), &LastManifest::of_pod(counterpart), version);
    refused.retain(|difference| match difference.path.fields().collect::<Vec<_>>()[..] {
        ["spec", "containers" | "initContainers", "image"] => false,
        ["spec", field, ..] => !MUTABLE.contains(&field),
        _ => true,
    });
    refused
}

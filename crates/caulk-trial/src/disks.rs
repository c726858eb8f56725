//! Gives a pod volumes that act as a cloud's disks do, whatever the test cluster's storage is like.
//!
//! Such a disk belongs to root and obeys `fsGroup`. That of kind is open to anybody and ignores it. So a first init
//! container, the *preparer*, does by hand what the storage and the kubelet would have done.

use caulk_yaml::{Path, Value, map};

use crate::cluster::Claim;
use crate::subject::Subject;

pub const PREPARER: &str = "caulk-prepare";
/// Succeeds in an image that has what the preparer needs.
pub const HAS_TOOLS: &str = "for tool in cat chgrp chmod chown cp ls mkdir rm; do command -v $tool || exit; done";
const SCRIPT: &str = include_str!("prepare.sh");
const HOSTS: &str = "caulk-hosts";

/// What a trial pod finds on its volumes. The claims are in the order of [`Subject::disks`].
#[derive(Clone, Copy)]
pub enum Disk<'a> {
    New {
        on: &'a [Claim<'a>],
        has_lost_and_found: bool,
    },
    /// New, and open to anybody.
    Lax {
        on: &'a [Claim<'a>],
    },
    /// What the last pod left there.
    Kept {
        on: &'a [Claim<'a>],
    },
    /// The claims stay as they are, so one pod's data serves any number of trials.
    Copy {
        of: &'a [Claim<'a>],
        owner: Option<u32>,
    },
}

/// The parts of a container that say which image to prepare with.
pub fn image_of(container: &Value) -> Value {
    Value::of_set_entries(
        ["image", "imagePullPolicy", "resources"].map(|field| (field.into(), container[field].clone())),
    )
}

pub fn as_root() -> Value {
    map! {"runAsUser" => 0, "runAsGroup" => 0, "runAsNonRoot" => false}
}

fn mount(name: &str, path: String) -> Value {
    map! {"name" => name, "mountPath" => path}
}

fn disk_mount(volume: &str) -> Value {
    mount(volume, format!("/caulk/disks/{volume}"))
}

/// The pod spec `spec` with the preparer in front. `variables` are those of its script.
fn with_preparer(spec: &Value, image: &Value, variables: Value, mounts: Vec<Value>) -> Value {
    let security = &spec["securityContext"];
    let variables = variables.with("GROUP", &security["fsGroup"]).with("WHEN", &security["fsGroupChangePolicy"]);
    let set = variables.entries().iter().filter(|(_, value)| value.is_set());
    let env = set.map(|(name, value)| map! {"name" => name.clone(), "value" => value.stringified()});
    let address = map! {"name" => "ADDRESS", "valueFrom" => map! {"fieldRef" => map! {"fieldPath" => "status.podIP"}}};
    let preparer = image
        .with("name", PREPARER)
        .with("command", Value::list(["sh", "-ec", SCRIPT]))
        .with("env", Value::list(env.chain([address])))
        .with("securityContext", as_root())
        .with("terminationMessagePolicy", "FallbackToLogsOnError")
        .with("volumeMounts", Value::list(mounts));
    spec.with("initContainers", Value::list([&preparer].into_iter().chain(spec["initContainers"].items())))
}

/// For a pod of a release: has its `fsGroup` open these volumes, where the storage would ignore it.
pub fn obeying_fs_group<'a>(spec: &Value, image: &Value, volumes: impl Iterator<Item = &'a str>) -> Value {
    with_preparer(spec, image, map! {"STATE" => "kept"}, volumes.map(disk_mount).collect())
}

/// A trial pod on `disk`. It also finds its own address under the names of the replica that it stands in for.
pub fn prepared(pod: &Value, subject: &Subject, image: &Value, disk: Disk<'_>, namespace: &str) -> Value {
    let (state, claims) = match disk {
        Disk::New { on, .. } => ("new", on),
        Disk::Lax { on } => ("lax", on),
        Disk::Kept { on } => ("kept", on),
        Disk::Copy { of, .. } => ("copy", of),
    };
    let mut spec = pod["spec"].clone();
    let (mut volumes, mut mounts) = (spec["volumes"].items().to_vec(), Vec::new());
    for (at, (own, claim)) in subject.disks.iter().zip(claims).enumerate() {
        let Some(volume) = volumes.iter_mut().find(|volume| volume["name"].str() == own.name) else { continue };
        let source = map! {"claimName" => claim.name.as_str()};
        mounts.push(disk_mount(&own.name));
        if let Disk::Copy { .. } = disk {
            // The kubelet leaves the group of a claim alone if it is read-only.
            let name = format!("caulk-old-{at}");
            mounts.push(mount(&name, format!("/caulk/old/{}", own.name)));
            volumes.push(map! {"name" => name, "persistentVolumeClaim" => source.with("readOnly", true)});
        } else {
            *volume = map! {"name" => own.name.as_str(), "persistentVolumeClaim" => source};
        }
    }

    let host = format!("{}.{}", spec["hostname"].str(), spec["subdomain"].str());
    let names = subject.has_own_record().then(|| format!("{host} {host}.{namespace} {host}.{namespace}.svc"));
    if names.is_some() {
        volumes.push(map! {"name" => HOSTS, "emptyDir" => map! {}});
        mounts.push(mount(HOSTS, "/caulk/hosts".into()));
        for list in ["initContainers", "containers"] {
            for (at, container) in pod["spec"][list].items().iter().enumerate() {
                let own = container["volumeMounts"].items();
                let hosts = Some(mount(HOSTS, "/etc/hosts".into()).with("subPath", "hosts"));
                let hosts = hosts.filter(|hosts| own.iter().all(|it| it["mountPath"] != hosts["mountPath"]));
                spec.put(
                    &Path::of(&[list]).index(at).key("volumeMounts"),
                    Value::list(own.iter().cloned().chain(hosts)),
                );
            }
        }
    }
    let variables = map! {
        "STATE" => state,
        "NAMES" => names,
        "HAS_LOST_AND_FOUND" => matches!(disk, Disk::New { has_lost_and_found: true, .. }).then_some(true),
        "OWNER" => if let Disk::Copy { owner, .. } = disk { owner.map(i64::from) } else { None },
    };
    pod.with("spec", with_preparer(&spec.with("volumes", Value::list(volumes)), image, variables, mounts))
}

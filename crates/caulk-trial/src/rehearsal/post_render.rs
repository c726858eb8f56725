//! What Helm calls as its post-renderer in a rehearsal: the filter, and the few changes that a test cluster needs.

use std::path::Path;

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::policy::Policy;
use caulk_engine::release::Origin;
use caulk_engine::report::{Id, Listing, Severity};
use caulk_engine::rules::Intent;
use caulk_engine::surroundings::Surroundings;
use caulk_k8s::{Workload, resource};
use caulk_yaml::{Dialect, Source, Value};
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use crate::{disks, pod, select};

/// The hidden command of the binary that does this.
pub const COMMAND: &str = "rehearsal-filter";

#[derive(Serialize, Deserialize)]
pub struct Cue {
    pub draft: Draft,
    /// The rehearsal's own.
    pub namespace: String,
    /// `None` for the chart as it is, which gets only the policy's images.
    pub hardening: Option<Hardening>,
}

#[derive(Serialize, Deserialize)]
pub struct Hardening {
    /// For pods whose ids are left to OpenShift.
    pub assigned_uid: i64,
    /// The workloads whose storage ignores `fsGroup`, each with a container that has a shell.
    pub on_lax_storage: Vec<(String, String)>,
}

/// Mends `render` by the cue in a file. Helm 4 hides what a post-renderer says, so an error goes into a file beside it too.
pub fn run(cue: &Path, render: &str) -> Result<String, Error> {
    let read = std::fs::read_to_string(cue).ok().and_then(|text| serde_json::from_str::<Cue>(&text).ok());
    let read = read
        .ok_or_else(|| Error::new(Id::InvalidCall, "there is no rehearsal", "leave this command to `caulk harden`"))?;
    read.mend(render).inspect_err(|error| _ = std::fs::write(cue.with_extension("error"), error.to_string()))
}

/// The render with no object in `namespace` by name. The policy then takes them for the real release's, and Helm puts them
/// where it installs.
pub fn without_namespace(render: &str, namespace: &str) -> Result<String, Error> {
    let invalid = |error| Error::of_yaml(Id::InvalidInput, error);
    let mut text = String::new();
    for document in caulk_yaml::read(&Source::new("the render", render), Dialect::Kubectl).map_err(invalid)? {
        text += &document.rewrite(&leaving(namespace, document.value())).map_err(invalid)?;
    }
    Ok(text)
}

pub fn leaving(namespace: &str, object: &Value) -> Value {
    let is_there = resource::namespace(object).is_some_and(|own| own == namespace);
    if is_there { object.with("metadata", object["metadata"].without("namespace")) } else { object.clone() }
}

impl Cue {
    fn mend(&self, render: &str) -> Result<String, Error> {
        let (input, policy) = self.draft.open(&without_namespace(render, &self.namespace)?)?;
        let mut run = input.filter(&policy, Listing::Findings);
        let error = run.report.findings.iter().find(|finding| finding.severity == Severity::Error);
        if let Some(error) = error.filter(|_| self.hardening.is_some()) {
            return Err(error.clone().into());
        }
        let values = match &self.hardening {
            Some(hardening) => hardening.applied(&run, &policy),
            None => unhardened(&run),
        };
        for (object, value) in run.release.objects.iter_mut().zip(values) {
            let value = if object.origin == Origin::Input { value } else { leaving(&self.draft.namespace, &value) };
            object.value = kept_inside(&value);
        }
        Ok(run.output()?.concat())
    }
}

/// Each object as the chart has it, with the policy's images, since the cluster may reach only a mirror.
/// What the policy adds or removes whole may be what lets the chart be installed at all.
pub fn unhardened(run: &Run<'_>) -> Vec<Value> {
    let objects = run.release.objects.iter().enumerate();
    let values = objects.map(|(id, object)| match object.origin {
        Origin::Input if object.value.is_set() => {
            let mut value = object.original.clone();
            for mended in run.release.workloads_in(id, &object.value) {
                if let Some(original) = run.release.original_of(&mended) {
                    select::with_images_of(&original.in_object(&value), &mended).write_into(&mut value);
                }
            }
            value
        }
        _ if resource::is_generated(&object.value) => Value::Null,
        _ => object.value.clone(),
    });
    values.collect()
}

impl Hardening {
    fn applied(&self, run: &Run<'_>, policy: &Policy) -> Vec<Value> {
        let surroundings = Surroundings::new(&run.release);
        let mut values: Vec<_> = run.release.objects.iter().map(|object| object.value.clone()).collect();
        for workload in surroundings.workloads().iter().filter(|workload| !workload.is_partial()) {
            let mut spec = workload.spec().clone();
            if workload.containers().any(|it| Intent::of(&policy.rules, it, workload, &surroundings).removes_fixed_ids)
            {
                spec = pod::with_assigned_uid(&spec, self.assigned_uid);
            }
            let had_group = run
                .release
                .original_of(workload)
                .is_some_and(|it| it.security()["fsGroup"] == spec["securityContext"]["fsGroup"]);
            if let Some(image) = self.shell_of(workload).filter(|_| !had_group) {
                spec = disks::obeying_fs_group(&spec, &image, written_claims(workload).into_iter());
            }
            let mut changed = workload.clone();
            changed.value.put(&workload.spec_path(&[]), spec);
            changed.write_into(&mut values[workload.id]);
        }
        values
    }

    fn shell_of(&self, workload: &Workload<'_>) -> Option<Value> {
        let (_, name) = self
            .on_lax_storage
            .iter()
            .find(|(own, _)| *own == format!("{}/{}", workload.kind.kind, workload.name()))?;
        Some(disks::image_of(workload.containers().find(|container| container.name() == name)?.value))
    }
}

/// A rehearsal asks for no load balancer, which costs money or never comes, and for no port that another may hold.
fn kept_inside(object: &Value) -> Value {
    const OF_A_BALANCER: [&str; 5] = [
        "allocateLoadBalancerNodePorts",
        "healthCheckNodePort",
        "loadBalancerClass",
        "loadBalancerIP",
        "loadBalancerSourceRanges",
    ];
    let spec = &object["spec"];
    if !resource::is(object, "", "Service") || !["LoadBalancer", "NodePort"].contains(&spec["type"].str()) {
        return object.clone();
    }
    let ports = Value::list(spec["ports"].items().iter().map(|port| port.without("nodePort")));
    object.with(
        "spec",
        OF_A_BALANCER.iter().fold(spec.with("type", "NodePort").with("ports", ports), |spec, it| spec.without(it)),
    )
}

/// The names of those volumes.
fn written_claims<'a>(workload: &'a Workload<'_>) -> std::collections::BTreeSet<&'a str> {
    let mounts = workload.containers().flat_map(|container| container.value["volumeMounts"].items());
    mounts
        .filter(|it| !it["readOnly"].is_true())
        .map(|it| it["name"].str())
        .filter(|name| workload.is_claim(name))
        .collect()
}

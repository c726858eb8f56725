//! Data that goes with an object, or that a pod no longer reaches.

use foldhash::HashSet;

use super::{Edit, Risks};
use crate::checks::storage;
use crate::k8s::{Workload, keeping, resource};
use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::value::{Path, Value};
use crate::words;

pub fn find(Edit { before, after, containers, .. }: &Edit<'_>, risks: &mut Risks) {
    if !before.has_persistent_volume() {
        return;
    }
    let kept: HashSet<_> = mounted_claims(after).collect();
    let mut dropped: Vec<_> = mounted_claims(before).filter(|claim| !kept.contains(claim)).collect();
    dropped.sort_unstable();
    dropped.dedup();
    if !dropped.is_empty() {
        let names = words::list(dropped.iter().map(|claim| format!("`{claim}`")), 5);
        let message = format!("its pods no longer mount the claim {names}, and so start without the data there");
        risks.push((after.spec_path(&["volumes"]), Finding::warning(Id::StorageDropped, message)));
    }
    for (old, new) in containers.iter().filter_map(|(old, new)| Some(((*old)?, *new))) {
        let own: HashSet<_> = after.claims_mounted_by(new).map(|(claim, _)| claim).collect();
        let mut lost = before.claims_mounted_by(old).map(|(claim, _)| claim);
        if let Some(claim) = lost.find(|claim| kept.contains(claim) && !own.contains(claim)) {
            let message = format!("{new} no longer mounts the claim `{claim}`, and so starts without the data there");
            risks.push((new.path(&["volumeMounts"]), Finding::warning(Id::StorageDropped, message)));
        }
    }
    let retention = &after.value["spec"]["persistentVolumeClaimRetentionPolicy"];
    if retention["whenScaled"].str() == "Delete" && after.replicas() < before.replicas() {
        let message = "it has fewer replicas, and with `whenScaled: Delete` the claims of the others are deleted";
        risks.push((Path::of(&["spec", "replicas"]), Finding::warning(Id::StorageDropped, message)));
    }
}

fn mounted_claims<'a>(workload: &'a Workload<'_>) -> impl Iterator<Item = &'a str> {
    workload.containers().flat_map(|container| workload.claims_mounted_by(container)).map(|(claim, _)| claim)
}

/// To Helm, an object with another name is a new one, and the old one is deleted.
pub fn report_lost_objects(release: &Release<'_>, unpatched: &[Value], report: &mut Report) {
    for (id, (before, object)) in unpatched.iter().zip(&release.objects).enumerate() {
        let after = &object.value;
        let fate = if after.is_null() {
            "removed"
        } else if before["metadata"] != after["metadata"] && !release.identity(before).may_be(release.identity(after)) {
            "renamed or moved"
        } else {
            continue;
        };
        let warning = match storage::going_with(before) {
            Some(data) if !keeping::is_kept_by_helm(before) => Finding::warning(
                Id::ObjectRemoved,
                format!("it is {fate}, so Helm deletes an installed one at the next upgrade, and with it {data}"),
            ),
            _ if after.is_set()
                && resource::kind(before) == "StatefulSet"
                && before["spec"]["volumeClaimTemplates"].has_children() =>
            {
                Finding::warning(Id::StorageDropped, format!("it is {fate}, so its pods get new, empty claims"))
            }
            _ => continue,
        };
        report.add(warning.about(id, before, Path::default()));
    }
}

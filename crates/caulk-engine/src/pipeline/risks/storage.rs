//! Data that goes with an object, or that a pod no longer reaches.

use caulk_k8s::{Container, Workload, keeping, names, resource, storage, volume_type};
use caulk_yaml::{Path, Value, words};
use foldhash::{HashMap, HashSet};

use super::{Edit, Risks};
use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::rules::SCRATCH_PREFIX;

pub fn find(edit: &Edit<'_>, risks: &mut Risks) {
    let Edit { before, after, containers, .. } = edit;
    risks.extend(containers.iter().filter_map(|(old, new)| lost_place((*old)?, *new, edit)));
    if edit.plan.settings.are_tried() {
        risks.extend(containers.iter().filter_map(|(old, new)| hidden_by_scratch((*old)?, *new, before)));
    }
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

/// A trial puts no scratch space on a volume, so the chart has gained that volume since, as by turning persistence on.
fn hidden_by_scratch(old: Container<'_>, new: Container<'_>, before: &Workload<'_>) -> Option<(Path, Finding)> {
    let were = old.value["volumeMounts"].items();
    let is_scratch = |mount: &&Value| mount["name"].str().starts_with(SCRATCH_PREFIX) && !were.contains(mount);
    new.value["volumeMounts"].items().iter().filter(is_scratch).find_map(|scratch| {
        let place = scratch["mountPath"].str();
        let around = were.iter().filter(|mount| names::is_within(place, mount["mountPath"].str()));
        let name = around.max_by_key(|mount| mount["mountPath"].str().len())?["name"].str();
        let is_temporary = before.volumes().iter().any(|it| it["name"].str() == name && volume_type(it) == "emptyDir");
        let message =
            format!("{new} now has the volume `{name}` at {place}, which the trial's scratch space would hide");
        (!is_temporary).then(|| (new.path(&["volumeMounts"]), Finding::error(Id::TrialOutdated, message)))
    })
}

/// A mount that is gone or shows something else, while the program looks there for its data or for a file that it names.
fn lost_place(
    old: Container<'_>,
    new: Container<'_>,
    Edit { before, after, .. }: &Edit<'_>,
) -> Option<(Path, Finding)> {
    let (were, are) = (old.value["volumeMounts"].items(), new.value["volumeMounts"].items());
    if are.starts_with(were) {
        return None;
    }
    let texts = || new.words().chain(new.value["env"].items().iter().map(|variable| variable["value"].str()));
    let now = HashMap::from_iter(are.iter().map(|mount| (mount["mountPath"].str(), mount)));
    were.iter().find_map(|mount| {
        let (place, name) = (mount["mountPath"].str(), mount["name"].str());
        let successor = now.get(place);
        let is_same =
            successor.is_some_and(|it| ["name", "subPath", "subPathExpr"].iter().all(|key| it[key] == mount[key]));
        let names_it =
            |text: &str| text.split(['=', ' ', ',', ':']).any(|word| std::path::Path::new(word).starts_with(place));
        let finding = if !is_same
            && before.is_claim(name)
            && after.is_claim(name)
            && are.iter().any(|it| it["name"].str() == name)
        {
            Finding::warning(Id::StorageDropped, format!("{new} no longer finds the data of `{name}` at {place}"))
        } else if successor.is_none() && place.len() > 1 && texts().any(names_it) {
            Finding::warning(
                Id::ReferenceBroken,
                format!("{new} names {place}, from which the policy takes `{name}` away"),
            )
        } else {
            return None;
        };
        Some((new.path(&["volumeMounts"]), finding))
    })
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

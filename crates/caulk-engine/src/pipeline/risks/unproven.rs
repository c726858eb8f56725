//! A UID or a read-only root that neither the lock nor a trial vouches for.

use caulk_k8s::Container;
use caulk_yaml::words;
use foldhash::HashSet;

use super::{Edit, Risks};
use crate::report::{Finding, Id, Report};
use crate::rules::{Fills, Plan, Settings};

const READ_ONLY: &str = "readOnlyRootFilesystem";

pub fn find(edit: &Edit<'_>, risks: &mut Risks) {
    let mut replaced = Vec::new();
    let mut read_only = Vec::new();
    for &(old, new) in &edit.containers {
        if let Some(uid) = uid_of(new).filter(|uid| *uid != 0 && old.and_then(uid_of) != Some(*uid)) {
            let image = edit.surroundings.image_of(new, edit.after);
            let own = image.in_lock().and_then(|image| *image.same(|facts| &facts.uid)?);
            replaced.extend((own.map(i64::from) != Some(uid)).then_some((uid, new)));
        }
        if new.security()[READ_ONLY].is_true() && old.is_none_or(|old| !old.security()[READ_ONLY].is_true()) {
            read_only.push(new);
        }
    }
    // A trial that has run on real volumes says so with `ignore`.
    ownership(edit, &replaced, risks);
    if replaced.is_empty() && read_only.is_empty() || edit.plan.settings.are_tried() {
        return;
    }
    for alike in replaced.chunk_by(|a, b| a.0 == b.0) {
        let (uid, first) = alike[0];
        let names = words::list(alike.iter().map(|(_, container)| container), 5);
        let message = format!("UID {uid} is set for {names}, and nothing shows that the image works as that user");
        risks.push((first.effective_path("runAsUser"), Finding::warning(Id::UserReplaced, message)));
    }
    if let Some(first) = read_only.first() {
        let names = words::list(&read_only, 5);
        let message = format!("the root of {names} is made read-only, and nothing shows where the program writes");
        risks.push((first.path(&["securityContext", READ_ONLY]), Finding::warning(Id::ReadOnlyUnproven, message)));
    }
}

fn uid_of(container: Container<'_>) -> Option<i64> {
    container.effective("runAsUser").as_int()
}

/// A new disk belongs to root, and an old one to the user that wrote it. Only an `fsGroup` opens either to a new user.
fn ownership(edit: &Edit<'_>, replaced: &[(i64, Container<'_>)], risks: &mut Risks) {
    let workload = edit.after;
    let Some(&(uid, first)) = replaced.first().filter(|_| workload.has_persistent_volume()) else { return };
    if workload.security()["fsGroup"].is_null() {
        let chosen = uids_chosen_for_it(edit);
        for &(uid, container) in replaced.iter().filter(|(uid, it)| !chosen.contains(&(it.name().into(), *uid))) {
            if let Some(volume) = workload.claim_written_by(container) {
                let message = format!(
                    "a rule for all workloads would run {container} as UID {uid}, which may not be able to write to \
                     its claim `{volume}`, as the pod has no `fsGroup`"
                );
                let help = format!(
                    "add `podDefaults: {{spec: {{securityContext: {{fsGroup: {uid}}}}}}}` to a rule for it; or, if \
                     that user owns the data, give it the UID in a rule with a `target`"
                );
                return risks.push((
                    container.effective_path("runAsUser"),
                    Finding::error(Id::VolumeOwnership, message).help(help),
                ));
            }
        }
    }
    let message = format!("it now runs as UID {uid}, which may not own the files on its persistent volume");
    let mut warning = Finding::warning(Id::VolumeOwnership, message);
    if workload.security()["fsGroup"].is_set() {
        warning = warning.help(
            "its `fsGroup` lets it write there; if the program needn't own the files, add `ignore: [volume-ownership]`",
        );
    }
    risks.push((first.effective_path("runAsUser"), warning));
}

/// The containers and UIDs that the patches and the rules with a target would give it by themselves.
fn uids_chosen_for_it(edit: &Edit<'_>) -> HashSet<(String, i64)> {
    let mut rules = edit.plan.settings.rules.clone();
    rules.retain(|rule| rule.scope.target.as_ref().is_some_and(|target| !target.is_empty()));
    let plan = Plan { settings: Settings::resolve(rules, edit.surroundings.version()).into(), ..edit.plan.clone() };
    let workload = plan.mend(Fills::Unchecked, edit.surroundings, &mut Report::default()).workload;
    workload.containers().filter_map(|container| Some((container.name().into(), uid_of(container)?))).collect()
}

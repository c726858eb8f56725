//! A pod that loses the pull secrets of its account, and an image that parts from its copies in the same pod.

use caulk_k8s::Class;

use super::{Edit, Risks};
use crate::images::tokens_in;
use crate::report::{Finding, Id};

const SECRETS: &str = "imagePullSecrets";

pub fn find(edit: &Edit<'_>, risks: &mut Risks) {
    shadowed_secrets(edit, risks);
    parted_copies(edit, risks);
}

/// Admission copies an account's pull secrets only to a pod that has none.
fn shadowed_secrets(Edit { before, after, surroundings, .. }: &Edit<'_>, risks: &mut Risks) {
    let own = after.spec()[SECRETS].items();
    let has_inherited = surroundings.release.situation.is_live && after.kind.class == Class::Pod;
    if own.is_empty() || before.spec()[SECRETS].has_children() || has_inherited {
        return;
    }
    let name = after.service_account();
    let message = match surroundings.account_of(after) {
        Some(account) if account[SECRETS].items().iter().all(|secret| own.contains(secret)) => return,
        Some(_) => format!("it gets its first pull secret, and so stops inheriting those of ServiceAccount/{name}"),
        None => format!(
            "it gets its first pull secret, and so stops inheriting any of ServiceAccount/{name}, which is not in the input"
        ),
    };
    risks.push((after.spec_path(&[SECRETS]), Finding::warning(Id::PullSecretsLost, message)));
}

/// The keys for images keep an image and its copies together. A patch or a fragment changes just the one field.
fn parted_copies(edit: &Edit<'_>, risks: &mut Risks) {
    for &(old, new) in &edit.containers {
        let Some(image) = old.map(|old| old.value["image"].str()).filter(|image| *image != new.value["image"].str())
        else {
            continue;
        };
        let variables = new.value["env"].items().iter().map(|variable| variable["value"].str());
        if image.contains(':') && new.words().chain(variables).flat_map(tokens_in).any(|token| token == image) {
            let message = format!("{new} gets another image, and its arguments or variables still name {image}");
            let help = "replace the image with `images`, which reaches those too";
            risks.push((new.path(&["image"]), Finding::warning(Id::ImageNotMoved, message).help(help)));
        }
    }
}

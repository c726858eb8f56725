//! `triedWith`: ties a rule to the images that a trial saw it work with.
//!
//! Settings that suit one image can keep another from starting, and leaving them out would quietly undo the hardening.
//! So another image is an error.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Container, Image, Role, Workload};
use caulk_yaml::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Keys;
use super::grounds::Grounds;
use super::key::{Declaration, Effect, Key, Reach};
use super::layering::Resolved;
use super::probes::Probes;
use super::switch::{Setting, Switch};
use super::waiver::Waivers;
use crate::images::Knowledge;
use crate::report::{Finding, Id, Report};
use crate::surroundings::Surroundings;

/// How the names of the volumes start that a trial adds.
pub const SCRATCH_PREFIX: &str = "scratch-";

/// The image of each container, by its name.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TriedWith(BTreeMap<Text, Text>);

impl TriedWith {
    /// What to tie a container to: its image without mirror or pin, and with the digest that the lock has for it.
    pub fn tie(container: Container<'_>, surroundings: &Surroundings<'_>) -> Text {
        let written = container.value["image"].str();
        let name = surroundings.image_name(written);
        match surroundings.release.images.knowledge(written) {
            Knowledge::Known(known) if !name.contains('@') => format!("{name}@{}", known.digest).into(),
            _ => name.into(),
        }
    }
}

impl Keys {
    /// A rule with `triedWith` is evidence for its settings. Under `ignore` it lists the doubts that its trial answered.
    pub fn take_trial_as_evidence(&mut self) {
        if !matches!(self.tried_with, Some(Switch::Set(_))) {
            return;
        }
        if let Some(Switch::Set(settings)) = &mut self.pod_security {
            settings.is_tried = true;
        }
        if matches!(&self.ignore, Some(Switch::Set(ids)) if ids.0.contains(&Id::ProbeGuessed))
            && let Switch::Set(settings) = self.probes.get_or_insert_with(|| Switch::Set(Probes::default()))
        {
            settings.is_guess_proven = true;
        }
    }
}

/// A digest counts only where both have one, so that a rule holds with and without a lock.
fn is_same(tried: &str, present: &str) -> bool {
    let parse = |text: &str| text.parse::<Image>().map(|image| image.canonical().with_default_tag());
    let (Ok(tried), Ok(present)) = (parse(tried), parse(present)) else { return tried == present };
    match tried.digest().zip(present.digest()) {
        Some((one, other)) => one == other,
        None => tried.with_digest(None) == present.with_digest(None),
    }
}

impl Setting for TriedWith {
    fn check(&self) -> Result<(), Invalid> {
        match self.0.iter().find(|(_, image)| image.is_empty()) {
            Some((name, _)) => Err(Invalid::new("this image is empty", "write the one that was tried").at(name)),
            None => Ok(()),
        }
    }

    fn refine(&mut self, later: &Self) {
        self.0.extend(later.0.clone());
    }
}

impl Key for TriedWith {
    const DECLARATION: Declaration = Declaration::new(Effect::Reports, Reach::Pod);

    fn judge(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
        report: &mut Report,
    ) {
        let Some(tried) = resolved.get() else { return };
        for container in workload.containers().filter(|container| container.role != Role::Ephemeral) {
            let present = Self::tie(container, surroundings);
            let message = match tried.0.get(container.name()) {
                Some(image) if is_same(image, &present) => continue,
                Some(image) => format!("{container} was tried with {image}, and now has {present}; try again"),
                None if tried.0.is_empty() => format!("the trial found no settings for {container}; try again"),
                None => format!("{container} is new since its settings were tried; try again"),
            };
            report.add(Finding::error(Id::TrialOutdated, message).about(
                workload.id,
                &workload.value,
                container.path(&["image"]),
            ));
        }
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.workload.containers().for_each(|container| grounds.container(container, &["image"]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_compared_as_a_runtime_would() {
        let [one, other] = ["a", "b"].map(|digit| format!("redis:7@sha256:{}", digit.repeat(64)));
        assert!(is_same("redis", "docker.io/library/redis:latest"));
        assert!(is_same(&one, "redis:7") && is_same("redis:7", &one));
        assert!(!is_same(&one, &other) && !is_same(&one, "redis:8"));
        assert!(!is_same(&one.replace(":7", ""), &other.replace(":7", "")));
    }
}

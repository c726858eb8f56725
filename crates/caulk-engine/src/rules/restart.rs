//! `restartOnChange`: a checksum, on the pod template, of the ConfigMaps and Secrets in the input that the pod uses.

use std::collections::BTreeSet;

use caulk_k8s::{Class, Name, Workload, references, resource};
use caulk_yaml::{Value, words};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::editor::Editor;
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::Waivers;
use crate::checks::upgrade;
use crate::report::{Finding, Id, Report};
use crate::surroundings::{Config, Surroundings};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RestartOnChange {}

impl Setting for RestartOnChange {
    fn when_true() -> Option<Self> {
        Some(Self {})
    }

    fn refine(&mut self, _: &Self) {}
}

impl Key for RestartOnChange {
    const DECLARATION: Declaration =
        Declaration { needs_whole_release: true, ..Declaration::new(Effect::Overrides, Reach::Pod) };

    /// The checksum follows the data, which isn't locked.
    fn is_stricter(&self, _: &Departure<'_>) -> bool {
        true
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let workload = editor.snapshot();
        if resolved.get().is_none() || !is_restarted(&workload) {
            return;
        }
        let used = configs(&workload, editor.surroundings);
        let mut all = Sha256::new();
        used.iter().for_each(|(_, config)| all.update(config.checksum()));
        let checksum = words::hex(&all.finalize());
        let path = workload.template_path.keys(&["metadata", "annotations", resource::CHECKSUM]);
        let names = words::list(used.iter().map(|(name, _)| name), 3);
        if used.is_empty() {
            return editor.set(&path, Value::Null, "its pods use no ConfigMap or Secret of the input");
        }
        editor.set(&path, checksum, format_args!("its pods restart when the data of {names} changes"));
        if let Some(reason) = upgrade::reason_to_wait(&workload).filter(|_| workload.replicas() > 0) {
            let message = format!("a new checksum won't restart its pods when the data of {names} changes: {reason}");
            let help = "delete its pods yourself after such a change, or leave it out of the rule";
            editor.tell(path, Finding::warning(Id::NoRestart, message).help(help));
        }
    }

    fn judge(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
        report: &mut Report,
    ) {
        if !surroundings.has_changed_configs() || !is_restarted(workload) || resolved.get().is_some() {
            return;
        }
        let changed: Vec<_> =
            configs(workload, surroundings).into_iter().filter(|(_, config)| config.is_changed()).collect();
        if !changed.is_empty() {
            let names = words::list(changed.iter().map(|(name, _)| name), 3);
            let note = Finding::note(
                Id::NoRestart,
                format!("a patch changes the data of {names}, and its pods won't restart for that"),
            );
            report.add(note.about(workload.id, &workload.value, workload.spec_path(&[])));
        }
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        let workload = grounds.workload;
        if !is_restarted(workload) {
            return;
        }
        let used = configs(workload, grounds.surroundings);
        grounds.all.digested.extend(used.into_iter().map(|(name, _)| (name, workload.id, resolved.label())));
        grounds.pod(&["volumes"]);
        workload.containers().for_each(|container| grounds.container(container, &["envFrom"]));
    }
}

/// A Job's template can't change, and a bare Pod is never replaced.
fn is_restarted(workload: &Workload<'_>) -> bool {
    !matches!(workload.kind.class, Class::Batch | Class::Pod)
}

/// In an order that doesn't depend on where the pod names them.
fn configs<'s>(workload: &Workload<'_>, surroundings: &'s Surroundings<'_>) -> Vec<(Name, Config<'s>)> {
    let names: BTreeSet<Name> =
        references::of_pod(workload).iter().filter_map(|reference| reference.name().cloned()).collect();
    names.into_iter().filter_map(|name| Some((name.clone(), surroundings.config(workload, name)?))).collect()
}

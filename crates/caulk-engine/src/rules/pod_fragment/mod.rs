//! `podTemplate` and `podDefaults`: any part of a pod template, to override or to fill.

mod containers;
mod settings;
mod side_effects;

use caulk_k8s::Workload;
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_yaml::{Path, Value, map};
use settings::Fragment;

use super::editor::Editor;
use super::key::{Declaration, Effect, Key, Reach, Shortfall};
use super::layers::Layers;
use super::shortfall;
use super::waiver::Waivers;
use crate::surroundings::Surroundings;

pub type PodTemplate = Fragment<true>;
pub type PodDefaults = Fragment<false>;

impl<const OVERRIDES: bool> Key for Fragment<OVERRIDES> {
    const DECLARATION: Declaration = if OVERRIDES {
        Declaration::new("pod-template", Effect::Overrides, Reach::Pod).per_container()
    } else {
        Declaration::new("pod-defaults", Effect::Fills, Reach::Pod).per_container()
    };

    fn relabel(layers: &Layers<'_, Self>, object: &mut Value, template: Option<&Path>) {
        if let Some((fragment, path)) =
            layers.for_pod().zip(template).filter(|(fragment, _)| fragment.0["metadata"].is_set())
        {
            object.put(path, overlay(object.at(path), &map! {"metadata" => &fragment.0["metadata"]}, Self::MODE, ""));
        }
    }

    fn choose_containers(layers: &Layers<'_, Self>, editor: &mut Editor<'_, '_>) {
        containers::add_new(layers, editor);
    }

    fn mend(layers: &Layers<'_, Self>, editor: &mut Editor<'_, '_>) {
        let Some(fragment) = layers.for_pod() else { return };
        let before = editor.snapshot();
        containers::report_unmatched(layers, &fragment.0, editor);
        let merged = overlay(before.template(), &containers::written_out(layers, &fragment.0, &before), Self::MODE, "");
        if merged == *before.template() || !merged.has_children() {
            return;
        }
        editor.set(
            &before.template_path,
            merged,
            if OVERRIDES { "the policy sets this" } else { "the chart leaves this out" },
        );
        side_effects::keep_pull_secrets(&before, editor);
        side_effects::unmount_token(&before, editor);
        if !OVERRIDES {
            side_effects::warn_of_injection(&before, editor);
        }
    }

    /// A default gives way to any value, so applying it again doesn't show that it has been replaced.
    fn shortfalls(
        layers: &Layers<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        _: &Surroundings<'_>,
    ) -> Vec<Shortfall> {
        let Some(fragment) = layers.for_pod().filter(|_| !OVERRIDES) else { return Vec::new() };
        let forced =
            overlay(workload.template(), &containers::written_out(layers, &fragment.0, workload), Mode::Override, "");
        shortfall::differing(workload, &forced)
    }
}

impl<const OVERRIDES: bool> Fragment<OVERRIDES> {
    const MODE: Mode = if OVERRIDES { Mode::Override } else { Mode::Fill };
}

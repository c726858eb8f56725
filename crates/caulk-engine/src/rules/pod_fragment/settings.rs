//! A fragment of a pod template as a rule writes it: what it may hold, and how a later one refines it.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{decode, merge_keys};
use caulk_yaml::{NULL, Step, Value};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rules::switch::Setting;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Fragment<const OVERRIDES: bool>(#[schemars(with = "PodTemplateSpec")] pub(super) Value);

impl<const OVERRIDES: bool> Setting for Fragment<OVERRIDES> {
    fn check(&self) -> Result<(), Invalid> {
        decode::check::<PodTemplateSpec>(&self.0).map_err(with_help_if_misplaced)?;
        if let Some((key, _)) = self.0["metadata"].entries().iter().find(|(key, _)| key == "name" || key == "namespace")
        {
            return Err(Invalid::new(format!("a pod template has no `{key}`"), "choose workloads with `target`")
                .at(key)
                .at("metadata"));
        }
        check_merge_keys(&self.0, "")
    }

    fn refine(&mut self, later: &Self) {
        self.0 = overlay(&self.0, &later.0, Mode::Layer, "");
    }
}

/// A key that belongs one level down is a slip of indentation rather than of spelling.
fn with_help_if_misplaced(invalid: Invalid) -> Invalid {
    let is_of_spec = |key: &str| decode::check::<PodTemplateSpec>(&NULL.with("spec", NULL.with(key, &NULL))).is_ok();
    let help = match invalid.path.steps() {
        [Step::Key(key)] if key == "labels" || key == "annotations" => "put it under `metadata:`",
        [Step::Key(key)] if is_of_spec(key) => "put it under `spec:`",
        _ => return invalid,
    };
    Invalid { help: help.into(), ..invalid }
}

/// An item without its key would match nothing, and be added again on every run.
fn check_merge_keys(map: &Value, parent: &str) -> Result<(), Invalid> {
    for (field, value) in map.entries() {
        let merge_key = merge_keys::of("Pod", parent, field).and_then(|key| key.field());
        for (at, item) in value.items().iter().enumerate() {
            if let Some(key) = merge_key
                && item[key].is_null()
            {
                let invalid =
                    Invalid::new(format!("this item has no `{key}`"), format!("add `{key}`, which it is merged by"));
                return Err(invalid.at_index(at).at(field));
            }
            check_merge_keys(item, field).at_index(at).at(field)?;
        }
        check_merge_keys(value, field).at(field)?;
    }
    Ok(())
}

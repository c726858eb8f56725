//! A fragment of a pod template as a rule writes it: what it may hold, and how a later one refines it.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::decode::{self, Invalid, Within};
use crate::k8s::merge_keys;
use crate::patch::overlay::{Mode, overlay};
use crate::rules::switch::Setting;
use crate::value::{NULL, Step, Value};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Fragment<const OVERRIDES: bool>(#[schemars(with = "PodTemplateSpec")] pub(super) Value);

impl<const OVERRIDES: bool> Setting for Fragment<OVERRIDES> {
    fn check(&self) -> Result<(), Invalid> {
        decode::check::<PodTemplateSpec>(&self.0).map_err(|invalid| match invalid.path.steps() {
            [Step::Key(key)] if key == "labels" || key == "annotations" => {
                Invalid { help: "put it under `metadata:`".into(), ..invalid }
            }
            [Step::Key(key)] if decode::check::<PodTemplateSpec>(&NULL.with("spec", NULL.with(key, &NULL))).is_ok() => {
                Invalid { help: "put it under `spec:`".into(), ..invalid }
            }
            _ => invalid,
        })?;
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

/// An item without its key would match nothing, and be added again on every run.
fn check_merge_keys(map: &Value, parent: &str) -> Result<(), Invalid> {
    map.entries().iter().try_for_each(|(field, value)| {
        let key = merge_keys::of("Pod", parent, field).and_then(|key| key.field());
        let check_item = |item: &Value| match key {
            Some(key) if item[key].is_null() => {
                Err(Invalid::new(format!("this item has no `{key}`"), format!("add `{key}`, which it is merged by")))
            }
            _ => check_merge_keys(item, field),
        };
        decode::each(value.items(), check_item).and_then(|()| check_merge_keys(value, field)).at(field)
    })
}

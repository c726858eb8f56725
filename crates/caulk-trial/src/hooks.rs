//! When Helm runs a hook.

use caulk_k8s::resource;
use caulk_yaml::Value;

pub fn events(object: &Value) -> impl Iterator<Item = &str> {
    resource::annotation(object, resource::HOOK).str().split(',').map(str::trim).filter(|event| !event.is_empty())
}

/// Whether it runs only as the release is deleted. Such a hook cleans up, and so can't be tried beside the release.
pub fn is_for_the_end(object: &Value) -> bool {
    events(object).next().is_some() && events(object).all(|event| event.ends_with("-delete"))
}

/// A rehearsal installs, upgrades, tests and deletes. It never rolls back.
pub fn is_rehearsed(object: &Value) -> bool {
    events(object).next().is_none() || events(object).any(|event| !event.ends_with("-rollback"))
}

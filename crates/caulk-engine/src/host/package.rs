//! What kpt tells about a package through annotations, and what it needs to be told.

use caulk_k8s::resource;
use caulk_yaml::{Path, Text, Value, words};
use foldhash::HashSet;

use super::input::Item;
use crate::policy::Policy;
use crate::release::{Object, Origin};
use crate::report::{Finding, Id};

/// An object's file. It is relative to [`PACKAGE`] in a render, and to the root package otherwise.
const FILE: &str = "internal.config.kubernetes.io/path";
const PACKAGE: &str = "internal.config.kubernetes.io/package-path";
/// On each item that selectors picked, so that kpt can put it back among the rest.
const SELECTED: &str = "internal.config.k8s.io/kpt-resource-id";

/// Whether selectors hide the rest of the package, and with it what an earlier run added.
pub fn is_partly_visible(items: &[Value]) -> bool {
    items.iter().any(|item| resource::annotation(item, SELECTED).is_set())
}

/// The warning for a policy that asks for more than can be done with a part of a package.
pub fn idle_keys(policy: &Policy) -> Option<Finding> {
    let keys = Some(policy.keys_for_a_whole_release()).filter(|keys| !keys.is_empty())?;
    let keys = words::list(keys.iter().map(|key| format!("`{key}`")), usize::MAX);
    Some(Finding::warning(
        Id::PartialInput,
        format!("selectors hide part of the package, so this run leaves out {keys}"),
    ))
}

/// The file of a functionConfig. `kpt fn eval` names it only on the same object among the items.
pub fn file_of<'a>(config: &'a Value, items: &'a [Value]) -> Option<&'a Text> {
    let is_the_config = |item: &&Value| ["kind", "spec", "data"].iter().all(|key| item[*key] == config[*key]);
    std::iter::once(config)
        .chain(items.iter().filter(is_the_config))
        .find_map(|object| resource::annotation(object, FILE).as_text())
}

/// The objects, with each new one that was made for a workload given a file in that workload's folder and package.
pub fn beside_their_workloads(objects: &[Object], items: &[Item<'_>]) -> Vec<Object> {
    let place = |object: &Value| [PACKAGE, FILE].map(|key| Text::from(resource::annotation(object, key).str()));
    let mut taken: HashSet<_> = items.iter().map(|item| place(item.cursor.value)).collect();
    let mut placed = objects.to_vec();
    for object in placed.iter_mut().filter(|object| resource::is_generated(&object.value)) {
        let (Origin::Before(owner) | Origin::After(owner)) = object.origin else { continue };
        let [package, file] = place(&objects[owner].original);
        let folder = &file[..file.rfind('/').map_or(0, |slash| slash + 1)];
        // Left alone, the host takes the root package, and there a folder that is named after the namespace.
        let is_left_to_the_host =
            package.is_empty() && folder.is_empty() && resource::namespace(&object.value).is_none();
        if file.is_empty() || is_left_to_the_host {
            continue;
        }
        let stem = format!("{}_{}", resource::kind(&object.value).to_lowercase(), resource::name(&object.value))
            .replace('/', "_");
        let mut path = Text::from(format!("{folder}{stem}.yaml"));
        for number in 2.. {
            if taken.insert([package.clone(), path.clone()]) {
                break;
            }
            path = format!("{folder}{stem}_{number}.yaml").into();
        }
        for (key, text) in [(FILE, path), (PACKAGE, package)].into_iter().filter(|(_, text)| !text.is_empty()) {
            object.value.put(&Path::of(&["metadata", "annotations", key]), text.into());
        }
    }
    placed
}

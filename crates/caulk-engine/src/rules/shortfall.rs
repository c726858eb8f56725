//! Where a workload isn't as one key asks, which is how a locked rule sees through patches and overrides.

use caulk_k8s::Workload;
use caulk_yaml::{Path, Value};
use foldhash::HashSet;

use super::editor::{Editor, Fills};
use super::key::{Key, Shortfall};
use super::layers::Layers;
use super::waiver::Waivers;
use crate::report;
use crate::report::Report;
use crate::surroundings::Surroundings;

/// What the key would still change in the pod, and what it says is worse than its own value.
pub fn of_key<K: Key>(
    layers: &Layers<'_, K>,
    workload: &Workload<'_>,
    waivers: &Waivers<'_>,
    surroundings: &Surroundings<'_>,
) -> Vec<Shortfall> {
    let mut unread = Report::default();
    let mut editor = Editor::new(workload.clone(), waivers, Fills::Checked, surroundings, &mut unread);
    editor.choose_containers(layers);
    editor.apply(layers);
    let mut found = K::shortfalls(layers, workload, waivers, surroundings);
    let unfilled = differing(workload, editor.finish().workload.template());
    // A key that names the same field says it better.
    let named: HashSet<Path> = found.iter().map(|own| own.path.clone()).collect();
    found.extend(unfilled.into_iter().filter(|it| !named.contains(&it.path)));
    found
}

/// One for each field in which the pod differs from the template `wanted`.
pub fn differing(workload: &Workload<'_>, wanted: &Value) -> Vec<Shortfall> {
    let mut found = Vec::new();
    for within in report::differing_paths(workload.template(), wanted) {
        let path = workload.template_path.join(&within);
        let dotted = |path: &Path| Vec::from_iter(path.fields()).join(".");
        let what = match workload.container_at(&path) {
            Some((container, rest)) => format!("{container} differs in `{}`", dotted(&rest)),
            None => format!("the pod differs in `{}`", dotted(&within)),
        };
        found.push(Shortfall { path, what });
    }
    found
}

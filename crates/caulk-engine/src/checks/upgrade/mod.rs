//! What an upgrade does to the objects that the cluster has: which pods restart, and what the API server refuses.

mod comparison;
mod last_manifest;
mod refusal;
mod restart;
mod template;

use caulk_k8s::resource;
use caulk_yaml::Path;
pub use refusal::{command_that_clears, leaves_a_default};
pub use restart::{EffectOnPods, effect_on, reason_to_wait};

use crate::report::{Finding, Id, Report};
use crate::surroundings::Surroundings;

pub fn judge(surroundings: &Surroundings<'_>, report: &mut Report) {
    let release = surroundings.release;
    for (id, object) in release.present() {
        let Some(counterpart) = surroundings.counterpart(id) else { continue };
        let refused = refusal::of(object, counterpart, release);
        let Some(first) = refused.first() else { continue };
        let message = format!(
            "the API server will refuse the upgrade, which {}",
            comparison::describe(&refused, object, &Path::default())
        );
        let mut warning = Finding::warning(Id::ImmutableChange, message);
        let original = &release.objects[id].original;
        if original.is_set() && refusal::of(original, counterpart, release).is_empty() {
            warning = warning.help(format!(
                "the policy causes this; leave the {} out of it, or delete the live one first",
                resource::kind(object)
            ));
        }
        if let Some(command) = refusal::command_that_clears(object, &first.path) {
            warning = warning.help(command);
        }
        report.add(warning.about(id, object, first.path.clone()));
    }
    for workload in surroundings.workloads() {
        if let EffectOnPods::Restarts(why) = effect_on(workload, surroundings) {
            let note = Finding::note(Id::PodsRestart, format!("its pods restart, as the upgrade {why}"));
            report.add(note.about(workload.id, &workload.value, Path::clone(&workload.template_path)));
        }
    }
}

//! `podSecurity`: fills the security context fields that a Pod Security level needs, and reports what is left.

mod candidate;
mod capabilities;
mod inherited;
mod level;
mod low_ports;
mod namespaces;
mod settings;
mod start;
mod user;
mod verdict;
mod writable;

use caulk_k8s::Workload;
pub use settings::PodSecurity;

use super::editor::Editor;
use super::generator::Generated;
use super::key::{Declaration, Effect, Key, Reach, Shortfall};
use super::layers::Layers;
use super::waiver::Waivers;
use crate::report::{Id, Report};
use crate::surroundings::{ImageOf, Surroundings};

impl Key for PodSecurity {
    const DECLARATION: Declaration = Declaration::new("pod-security", Effect::Fills, Reach::Pod)
        .per_container()
        .falling_short_with(&[Id::PodSecurityViolation, Id::FileCapability, Id::CapabilitiesKept]);

    fn mend(layers: &Layers<'_, Self>, editor: &mut Editor<'_, '_>) {
        let (waivers, surroundings) = (editor.waivers, editor.surroundings);
        let given = editor.snapshot();
        let candidates = candidate::all(&given, layers, waivers, surroundings);
        for candidate in &candidates {
            if let ImageOf::Failed(finding) = &candidate.image {
                editor.tell(candidate.container.path(&["image"]), finding.clone());
            }
        }
        // The user comes first, since what else is safe depends on whether it is known.
        user::remove_fixed_ids(&candidates, &given, editor);
        let new_uids = user::fill(&candidates, &given, editor);

        let with_user = editor.snapshot();
        let candidates = if with_user.value == given.value {
            candidates
        } else {
            candidate::all(&with_user, layers, waivers, surroundings)
        };
        level::fill(&candidates, &with_user, &new_uids, editor);
        low_ports::open(&candidates, &with_user, editor);
        writable::read_only_root(&candidates, &with_user, editor);
    }

    fn generate<'a>(
        plans: &[(&'a Workload<'a>, Layers<'a, Self>)],
        general: &Layers<'_, Self>,
        surroundings: &'a Surroundings<'_>,
        _: &mut Report,
    ) -> Vec<Generated> {
        namespaces::label(plans, general, surroundings, Self::DECLARATION.id)
    }

    fn judge(
        layers: &Layers<'_, Self>,
        workload: &Workload<'_>,
        waivers: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
        report: &mut Report,
    ) {
        verdict::judge(layers, workload, waivers, surroundings, report);
        if surroundings.release.images.lock.is_some() {
            start::judge(&candidate::all(workload, layers, waivers, surroundings), report);
        }
    }

    fn shortfalls(
        layers: &Layers<'_, Self>,
        workload: &Workload<'_>,
        waivers: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Shortfall> {
        let mut found = verdict::shortfalls(layers, workload, waivers, surroundings.version());
        found.extend(writable::shortfalls(&candidate::all(workload, layers, waivers, surroundings)));
        found
    }
}

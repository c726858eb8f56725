//! `podSecurity`: fills the security context fields that a Pod Security level needs, and reports what is left.

mod candidate;
mod capabilities;
mod inherited;
mod level;
mod low_ports;
mod namespaces;
mod openshift;
mod settings;
mod start;
mod user;
mod verdict;
mod writable;

use caulk_k8s::{Container, Workload};
pub use settings::PodSecurity;

use super::editor::Editor;
use super::enforcement::Lack;
use super::generator::Generated;
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::waiver::Waivers;
use crate::report::{Id, Report};
use crate::surroundings::{ImageOf, Surroundings};

impl Key for PodSecurity {
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Containers)
        .falling_short_with(&[Id::PodSecurityViolation, Id::FileCapability, Id::CapabilitiesKept, Id::SccViolation])
        .with_controls(&[writable::CONTROL]);

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let (waivers, surroundings) = (editor.waivers, editor.surroundings);
        let given = editor.snapshot();
        let candidates = candidate::all(&given, resolved, waivers, surroundings);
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
            candidate::all(&with_user, resolved, waivers, surroundings)
        };
        level::fill(&candidates, &with_user, &new_uids, editor);
        low_ports::open(&candidates, &with_user, editor);
        writable::read_only_root(&candidates, &with_user, editor);
    }

    fn generate<'a>(
        plans: &[(&'a Workload<'a>, &'a Resolved<'a, Self>)],
        general: &Resolved<'_, Self>,
        surroundings: &'a Surroundings<'_>,
        report: &mut Report,
    ) -> Vec<Generated> {
        namespaces::label(plans, general, surroundings, report)
    }

    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        let Departure { path, wanted, found, .. } = *departure;
        let is_not_root = |container: Container<'_>| match container.effective("runAsUser").as_int() {
            Some(uid) => uid != 0,
            None => container.effective("runAsNonRoot").is_true(),
        };
        match path.field().unwrap_or_default() {
            "runAsUser" => wanted.is_set() && departure.container().is_some_and(is_not_root),
            "seccompProfile" => found["type"].str() == "Localhost" || found["type"].str() == "RuntimeDefault",
            "drop" => found.strings().any(|name| name == "ALL"),
            _ if path.fields().any(|field| field == "labels") => found.str() == "restricted",
            // These only let a hardened program work.
            _ => path.fields().any(|field| matches!(field, "add" | "sysctls" | "volumes" | "volumeMounts")),
        }
    }

    fn judge(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        waivers: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
        report: &mut Report,
    ) {
        verdict::judge(resolved, workload, waivers, surroundings, report);
        if surroundings.release.images.lock.is_some() {
            start::judge(&candidate::all(workload, resolved, waivers, surroundings), report);
        }
    }

    /// The level is for `judge`.
    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        waivers: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let mut lacks = writable::lacks(resolved, workload, waivers);
        lacks.extend(openshift::refusals(resolved, workload, waivers, surroundings.version()));
        lacks
    }

    fn warns(&self) -> bool {
        self.removes_fixed_ids()
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.pod(&["securityContext", "hostNetwork", "hostPID", "hostIPC", "volumes", "os"]);
        for (container, settings) in grounds.containers(resolved) {
            grounds.container(container, &["securityContext", "ports"]);
            grounds.image_if_locked(container);
            if settings.wants_read_only_root() || !settings.writable_paths().is_empty() {
                grounds.container(container, &["volumeMounts"]);
            }
        }
    }
}

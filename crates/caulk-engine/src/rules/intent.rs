//! What a policy wants for one container, as far as a trial must know that to stay within it.

use caulk_k8s::pod_security::Level;
use caulk_k8s::{Container, Workload};

use super::probes::{self, Room};
use super::{Rule, Settings};
use crate::surroundings::Surroundings;
use crate::targeting::Pods;

#[derive(Clone, Copy, Debug, Default)]
pub struct Intent {
    /// Whether `podSecurity` is on, at any level.
    pub has_pod_security: bool,
    /// The level below which the run fails.
    pub enforced: Option<Level>,
    pub removes_fixed_ids: bool,
    /// Which readiness probe it could be given, if it has none.
    pub probe: Room,
}

impl Intent {
    pub fn of(
        rules: &[Rule],
        container: Container<'_>,
        workload: &Workload<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Self {
        let mut object = surroundings.release.matchable(workload.id, &workload.value);
        object.pods = Pods::One(workload.template());
        let rules: Vec<_> = rules.iter().filter(|rule| rule.scope.matches(object)).collect();
        let scopes = || rules.iter().map(|rule| &rule.scope);
        let is_skipped =
            [None, Some(container.name())].iter().any(|it| super::layering::skipper(scopes(), *it).is_some());
        let last_word = rules.iter().rev().filter(|rule| rule.scope.covers(Some(container.name())));
        let has_no_probes =
            last_word.filter_map(|rule| rule.keys.probes.as_ref()).next().is_some_and(|it| it.setting().is_none());

        let version = surroundings.version();
        let settings = Settings::resolve(rules, version);
        let security = settings.pod_security.for_container(container.name());
        let shuns_readiness = settings.probes.for_container(container.name()).is_some_and(|it| it.shun_readiness());
        let is_left_alone = is_skipped || has_no_probes || shuns_readiness;
        Self {
            has_pod_security: security.is_some(),
            enforced: security.filter(|it| it.enforces()).map(|it| it.standard(version).level),
            removes_fixed_ids: security.is_some_and(|it| it.removes_fixed_ids()),
            probe: if is_left_alone { Room::default() } else { probes::room(container, workload, surroundings) },
        }
    }
}

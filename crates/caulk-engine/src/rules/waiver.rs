//! A waiver: Pod Security controls that some workloads may break, and why.

use caulk_k8s::pod_security::{Control, FailedCheck};
use caulk_k8s::{Container, Workload};
use caulk_yaml::Text;
use k8s_openapi::jiff::civil::Date;

use super::scope::Scope;
use crate::report::{Exemption, Finding, Means};

#[derive(Clone, Debug)]
pub struct Waiver {
    pub scope: Scope,
    pub controls: Vec<Control>,
    pub reason: Text,
    /// The last day on which `check` accepts it.
    pub expires: Option<Date>,
}

impl Waiver {
    /// The record that it has accepted `violation`.
    pub fn exemption(&self, workload: &Workload<'_>, control: Control, violation: Finding) -> Exemption {
        Exemption {
            reason: Some(self.reason.clone()),
            expires: self.expires,
            location: self.scope.location.clone(),
            accepted: vec![violation],
            ..self.scope.exemption(
                Means::Waiver(self.scope.number),
                Some((workload.id, &workload.value)),
                control.name().into(),
            )
        }
    }
}

/// The waivers that match one workload.
#[derive(Clone, Debug, Default)]
pub struct Waivers<'p>(pub Vec<&'p Waiver>);

impl<'p> Waivers<'p> {
    /// What is wrong with the pod itself, as a host path is, is waived whatever containers the waiver names.
    fn find(&self, control: Control, container: Option<Container<'_>>) -> Option<&'p Waiver> {
        let covers = |waiver: &Waiver| container.is_none_or(|container| waiver.scope.covers(Some(container.name())));
        // The latest, so that a waiver can be renewed in another file.
        self.0.iter().rev().copied().find(|waiver| waiver.controls.contains(&control) && covers(waiver))
    }

    pub fn accept_for_pod(&self, control: Control) -> bool {
        self.find(control, None).is_some()
    }

    pub fn accept(&self, control: Control, container: Container<'_>) -> bool {
        self.find(control, Some(container)).is_some()
    }

    pub fn accepting(&self, violation: &FailedCheck, workload: &Workload<'_>) -> Option<&'p Waiver> {
        if self.0.is_empty() {
            return None;
        }
        self.find(violation.control, workload.container_at(&violation.path).map(|(container, _)| container))
    }
}

//! A waiver: controls that some workloads may break, and why.

use std::borrow::Cow;
use std::sync::LazyLock;

use caulk_k8s::pod_security::{self, FailedCheck};
use caulk_k8s::{Container, Workload};
use caulk_yaml::Text;
use k8s_openapi::jiff::civil::Date;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, de};

use super::Keys;
use super::key::{Declaration, Reach};
use super::scope::Scope;
use crate::report::{Exemption, Finding, Means};

/// One requirement: of a Pod Security level, or of a key that declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Control(pub &'static str);

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let of_keys = Keys::DECLARATIONS.iter().flat_map(|key| key.controls).map(|control| control.0);
    pod_security::Control::NAMES.iter().copied().chain(of_keys).collect()
});

impl Control {
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl From<pod_security::Control> for Control {
    fn from(control: pod_security::Control) -> Self {
        Self(control.name())
    }
}

impl<'de> Deserialize<'de> for Control {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let known = NAMES.iter().find(|name| **name == written);
        known.map(|name| Self(name)).ok_or_else(|| de::Error::unknown_variant(&written, &NAMES))
    }
}

impl JsonSchema for Control {
    fn schema_name() -> Cow<'static, str> {
        "Control".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "enum": *NAMES})
    }
}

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
    pub fn find(&self, control: Control, container: Option<Container<'_>>) -> Option<&'p Waiver> {
        let covers = |waiver: &Waiver| container.is_none_or(|container| waiver.scope.covers(Some(container.name())));
        // The latest, so that a waiver can be renewed in another file.
        self.0.iter().rev().copied().find(|waiver| waiver.controls.contains(&control) && covers(waiver))
    }

    pub fn accept_for_pod(&self, control: impl Into<Control>) -> bool {
        self.find(control.into(), None).is_some()
    }

    pub fn accept(&self, control: impl Into<Control>, container: Container<'_>) -> bool {
        self.find(control.into(), Some(container)).is_some()
    }

    /// Whether they accept the one control of a key that is for a whole pod or workload, which then does nothing.
    pub fn cancel(&self, key: Declaration) -> bool {
        key.reach != Reach::Containers && key.controls.iter().any(|control| self.accept_for_pod(*control))
    }

    pub fn accepting(&self, violation: &FailedCheck, workload: &Workload<'_>) -> Option<&'p Waiver> {
        if self.0.is_empty() {
            return None;
        }
        self.find(violation.control.into(), workload.container_at(&violation.path).map(|(container, _)| container))
    }
}

//! Whom a rule is for.

use caulk_k8s::Resource;
use caulk_yaml::{Location, Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::report::{EntryNumber, Exemption, Means};
use crate::targeting::{Matchable, Target};

/// The place of a policy file in the order in which the files of a run apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileNumber(pub usize);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Scope {
    /// Shown in messages, and as the reason for an exemption.
    pub name: Option<Text>,
    /// Which workloads, or for `metadata`, `remove` and `ignore` which objects. Without it, all.
    pub target: Option<Target>,
    /// Targets that are left out: an object that matches any of them.
    #[serde(default)]
    pub exclude: Vec<Target>,
    /// Narrows the rule's container-level settings to these containers.
    pub containers: Option<Vec<Text>>,
    /// Makes it a note, not an error, if the target or a container matches nothing.
    #[serde(default)]
    pub optional: bool,
    /// With `true`, no rule changes the workload, or just the named `containers`.
    pub skip: Option<bool>,
    /// With `true`, no later file may switch off, skip or lower what this rule sets, or ignore its findings.
    #[serde(default)]
    pub locked: bool,
    /// With `true`, what this rule asks must hold in the output, or the run fails.
    #[serde(default)]
    pub enforce: bool,
    #[serde(skip)]
    pub number: EntryNumber,
    #[serde(skip)]
    pub file: FileNumber,
    #[serde(skip)]
    pub written: Value,
    /// Where each of its keys stands.
    #[serde(skip)]
    pub places: Vec<(Text, Location)>,
    /// How messages call the rule: its name, or its place in the policy.
    #[serde(skip)]
    pub label: Text,
    #[serde(skip)]
    pub location: Option<Location>,
}

impl Scope {
    pub const NAMES: &[&str] = &["name", "target", "exclude", "containers", "optional", "skip", "locked", "enforce"];

    pub fn place(&self, key: &str) -> Option<&Location> {
        self.places.iter().find(|(name, _)| name == key).map(|(_, place)| place)
    }

    /// Whether the rule has this field of a key. `true` or a number stands for all of them.
    pub fn writes(&self, key: &str, field: &str) -> bool {
        self.written[key].is_true() || self.written[key].as_int().is_some() || self.written[key][field].is_set()
    }

    pub fn place_of(&self, key: &str) -> Option<Location> {
        self.place(key).cloned()
    }

    /// How a message that has no second place names a locked rule.
    pub fn as_locked(&self) -> String {
        let place = self.place_of("locked").map(|place| format!(" at {place}")).unwrap_or_default();
        match &self.name {
            Some(name) => format!("the locked rule \"{name}\"{place}"),
            None => format!("the locked rule{place}"),
        }
    }

    /// The record that this rule exempts an object, given with its id, from `what`. Its place is for the caller to give.
    pub fn exemption(&self, means: Means, object: Option<(usize, &Value)>, what: Text) -> Exemption {
        Exemption {
            object: object.map(|(id, _)| id),
            resource: object.map(|(_, value)| Resource::of(value)),
            means,
            exempts: vec![what],
            containers: self.containers.clone(),
            reason: self.name.clone(),
            expires: None,
            rule: self.label.clone(),
            location: None,
            accepted: Vec::new(),
        }
    }

    /// In `containers`, or in a fragment of a pod.
    pub fn names_container(&self, name: &str) -> bool {
        let lists = |value: &Value| {
            let mut items = caulk_k8s::Role::ALL.iter().flat_map(|role| value[role.list()].items());
            items.any(|item| item["name"].or(item).str() == name)
        };
        lists(&self.written) || self.written.entries().iter().any(|(_, key)| lists(&key["spec"]))
    }

    pub fn matches(&self, object: Matchable<'_>) -> bool {
        self.target.as_ref().is_none_or(|target| target.matches(object))
            && !self.exclude.iter().any(|target| target.matches(object))
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.target.iter().chain(&self.exclude)
    }

    pub fn selects_by_labels(&self) -> bool {
        self.targets().any(Target::selects_by_labels)
    }

    /// Whether the rule is for some workloads or containers, and not for all.
    pub fn is_narrow(&self) -> bool {
        self.target.is_some() || self.containers.is_some()
    }

    /// Whether the rule is for `container`. For `None`, whether it is for all of them.
    pub fn covers(&self, container: Option<&str>) -> bool {
        self.containers.as_ref().is_none_or(|names| names.iter().any(|name| Some(name.as_str()) == container))
    }
}

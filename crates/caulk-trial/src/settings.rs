//! What one trial pod is given, apart from how a policy says it.

use std::collections::{BTreeMap, BTreeSet};

use caulk_yaml::{Value, words};

use crate::subject::{Member, Subject};

/// How far a container is hardened, the tightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// An init container whose work the pod's `fsGroup` does.
    Removed,
    Restricted,
    /// The image's own user, root or not, with no escalation and only the capabilities that are named.
    FewCapabilities,
    SeccompOnly,
    AsRendered,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerSettings {
    pub grade: Grade,
    /// `None` leaves the user to the chart, the policy and the image.
    pub uid: Option<u32>,
    pub capabilities: BTreeSet<&'static str>,
    /// The folders that get an emptyDir.
    pub scratch: BTreeSet<String>,
    /// The `HOME` that it had, where another user's would lead away from its data.
    pub home: Option<String>,
    /// Whether it has the read-only root that the policy asks for.
    pub is_read_only: bool,
}

impl ContainerSettings {
    pub const fn of(grade: Grade) -> Self {
        Self {
            grade,
            uid: None,
            capabilities: BTreeSet::new(),
            scratch: BTreeSet::new(),
            home: None,
            is_read_only: false,
        }
    }

    pub fn drops_capabilities(&self) -> bool {
        matches!(self.grade, Grade::Restricted | Grade::FewCapabilities)
    }

    pub fn is_hardened(&self) -> bool {
        self.grade != Grade::AsRendered || self.is_read_only
    }

    fn describe(&self, member: &Member) -> String {
        let mut parts = vec![match (self.grade, self.uid) {
            (Grade::Removed, _) => "removed".into(),
            (Grade::Restricted, Some(uid)) => format!("UID {uid}"),
            (Grade::Restricted, None) if member.intent.removes_fixed_ids => "an arbitrary UID".into(),
            (Grade::Restricted, None) => "its own user".into(),
            (Grade::FewCapabilities, _) if self.capabilities.is_empty() => "image's user, no capabilities".into(),
            (Grade::FewCapabilities, _) => "image's user".into(),
            (Grade::SeccompOnly, _) => "seccomp only".into(),
            (Grade::AsRendered, _) => "unhardened".into(),
        }];
        parts.extend(self.capabilities.iter().map(|name| format!("+{name}")));
        parts.extend(self.home.iter().map(|home| format!("HOME {home}")));
        if self.is_read_only {
            parts.push("read-only".into());
        }
        if !self.scratch.is_empty() {
            parts.push(format!("scratch {}", Vec::from_iter(self.scratch.iter().map(String::as_str)).join(" ")));
        }
        parts.join(", ")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// In the order of [`Subject::members`].
    pub containers: Vec<ContainerSettings>,
    /// Whether the pod binds a port below 1024.
    pub binds_low_port: bool,
    /// The containers whose guessed probes are left out.
    pub refuted: BTreeSet<usize>,
    /// The readiness probes that were found.
    pub probes: BTreeMap<usize, Value>,
    pub fs_group: Option<u32>,
    /// Whether it gets the token that `serviceAccountToken` would take.
    pub keeps_token: bool,
}

impl Settings {
    pub fn opens_low_ports(&self) -> bool {
        self.binds_low_port && self.containers.iter().any(ContainerSettings::drops_capabilities)
    }

    /// In a few words, for a person.
    pub fn describe(&self, subject: &Subject) -> String {
        let mut parts = Vec::new();
        let members = subject.members.iter().zip(&self.containers);
        for (member, settings) in members.filter(|(member, settings)| member.is_on_trial || settings.is_hardened()) {
            let name = if subject.members.len() > 1 { format!("{}: ", member.name) } else { String::new() };
            parts.push(name + &settings.describe(member));
        }
        let text = if parts.is_empty() { "the policy as it is".into() } else { parts.join("; ") };
        let group = self.fs_group.map(|group| format!(", fsGroup {group}")).unwrap_or_default();
        let token = if self.keeps_token { ", its token" } else { "" };
        words::printable(&text) + &group + token + if self.opens_low_ports() { ", low ports" } else { "" }
    }
}

//! What one trial pod is given, apart from how a policy says it.

use std::collections::BTreeSet;

use caulk_yaml::words;

use crate::subject::Subject;

/// How far a container is hardened, the tightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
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
    /// Whether it has the read-only root that the policy asks for.
    pub is_read_only: bool,
}

impl ContainerSettings {
    pub const fn of(grade: Grade) -> Self {
        Self { grade, uid: None, capabilities: BTreeSet::new(), scratch: BTreeSet::new(), is_read_only: false }
    }

    pub fn drops_capabilities(&self) -> bool {
        matches!(self.grade, Grade::Restricted | Grade::FewCapabilities)
    }

    fn describe(&self) -> String {
        let mut parts = vec![match (self.grade, self.uid) {
            (Grade::Restricted, Some(uid)) => format!("UID {uid}"),
            (Grade::Restricted, None) => "no new UID".into(),
            (Grade::FewCapabilities, _) if self.capabilities.is_empty() => "image's user, no capabilities".into(),
            (Grade::FewCapabilities, _) => "image's user".into(),
            (Grade::SeccompOnly, _) => "seccomp only".into(),
            (Grade::AsRendered, _) => "unhardened".into(),
        }];
        parts.extend(self.capabilities.iter().map(|name| format!("+{name}")));
        if self.is_read_only {
            parts.push("read-only".into());
        }
        if !self.scratch.is_empty() {
            parts.push(format!("scratch {}", Vec::from_iter(self.scratch.iter().map(String::as_str)).join(" ")));
        }
        parts.join(", ")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// In the order of [`Subject::members`].
    pub containers: Vec<ContainerSettings>,
    /// Whether the pod binds a port below 1024.
    pub binds_low_port: bool,
    /// The containers whose guessed probes are left out.
    pub refuted: BTreeSet<usize>,
}

impl Settings {
    pub fn opens_low_ports(&self) -> bool {
        self.binds_low_port && self.containers.iter().any(ContainerSettings::drops_capabilities)
    }

    /// In a few words, for a person.
    pub fn describe(&self, subject: &Subject) -> String {
        let mut parts = Vec::new();
        for (member, settings) in subject.members.iter().zip(&self.containers).filter(|(member, _)| member.is_on_trial)
        {
            let name = if subject.members.len() > 1 { format!("{}: ", member.name) } else { String::new() };
            parts.push(name + &settings.describe());
        }
        let text = if parts.is_empty() { "the policy as it is".into() } else { parts.join("; ") };
        words::printable(&text) + if self.opens_low_ports() { ", low ports" } else { "" }
    }
}

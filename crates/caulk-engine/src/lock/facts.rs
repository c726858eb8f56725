//! What an image is, on one platform.

use std::fmt;
use std::str::FromStr;

use caulk_k8s::decode::{Invalid, Within};
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Facts {
    /// `USER` as written, with any group. Empty if the image has none.
    pub user: String,
    /// `None` for a name that the image's `/etc/passwd` lacks.
    pub uid: Option<u32>,
    /// The account that a root image seems built for. It is a guess.
    pub account: Option<Account>,
    pub entrypoint: Vec<String>,
    pub command: Vec<String>,
    /// The command of its `HEALTHCHECK`, which the kubelet doesn't run by itself.
    pub healthcheck: Vec<String>,
    /// Empty if the image names none.
    pub working_dir: String,
    pub ports: Vec<Port>,
    pub volumes: Vec<Volume>,
    pub file_capabilities: Vec<CapableProgram>,
    /// With the setgid ones, and without those that every base image has.
    pub setuid: Vec<SetuidProgram>,
    /// The program or the variable that shows that it builds a sandbox of its own.
    pub sandbox: Option<String>,
}

/// Who an image runs as, as far as the kubelet's check of `runAsNonRoot` goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunsAs<'a> {
    /// UID 0, under any name or none.
    Root,
    /// Another UID, written as a number. The kubelet can check that.
    Number(u32),
    /// Another UID, written as a name. The kubelet needs `runAsUser`.
    Name(&'a str, u32),
    /// A name without a UID.
    Unknown(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// `None` for a UID that `/etc/passwd` lacks.
    pub name: Option<String>,
    /// Never 0.
    pub uid: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Port {
    pub number: u16,
    pub protocol: Protocol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Tcp,
    Udp,
    Sctp,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Volume {
    /// Absolute, with no slash at its end.
    pub path: String,
    /// Whether a mount there would hide anything, be it only a folder.
    pub has_files: bool,
}

/// A program that carries file capabilities.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CapableProgram {
    pub path: String,
    /// The permitted ones, named as in a securityContext: `NET_BIND_SERVICE`.
    pub capabilities: Vec<String>,
    /// Whether they are `+e`. The kernel then refuses to run the program in a container that lacks any of them.
    pub effective: bool,
    /// Whether the image's entrypoint or command runs it.
    pub started: bool,
}

/// A program that runs as its file's owner or group, unless the container forbids escalation.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetuidProgram {
    pub path: String,
    /// Whether the image's entrypoint or command may run it.
    pub started: bool,
}

impl Facts {
    /// `USER` without its group, which runtimes drop.
    pub fn user_name(&self) -> &str {
        self.user.split(':').next().unwrap_or_default()
    }

    /// The UID that `USER` gives without `/etc/passwd`.
    pub fn written_uid(&self) -> Option<u32> {
        if self.user_name().is_empty() { Some(0) } else { self.user_name().parse().ok() }
    }

    pub fn runs_as(&self) -> RunsAs<'_> {
        match (self.written_uid(), self.uid) {
            (Some(0), _) | (None, Some(0)) => RunsAs::Root,
            (Some(uid), _) => RunsAs::Number(uid),
            (None, Some(uid)) => RunsAs::Name(self.user_name(), uid),
            (None, None) => RunsAs::Unknown(self.user_name()),
        }
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        if self.written_uid().is_some_and(|uid| self.uid != Some(uid)) {
            return Err(Invalid::without_remedy("`uid` doesn't agree with `user`").at("uid"));
        }
        if self.account.as_ref().is_some_and(|account| account.uid == 0) {
            return Err(Invalid::without_remedy("root is no account to step down to").at("account"));
        }
        match self.volumes.iter().position(|volume| !volume.path.starts_with('/')) {
            Some(at) => Err(Invalid::without_remedy("this path is not absolute").at_index(at).at("volumes")),
            None => Ok(()),
        }
    }
}

/// `` `redis` (999) ``, or `UID 999`.
impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "`{name}` ({})", self.uid),
            None => write!(f, "UID {}", self.uid),
        }
    }
}

impl FromStr for Port {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const MISTAKE: &str = "this is not a port, such as 80/tcp";
        let (number, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
        let protocol = match protocol.to_ascii_lowercase().as_str() {
            "tcp" => Protocol::Tcp,
            "udp" => Protocol::Udp,
            "sctp" => Protocol::Sctp,
            _ => return Err(MISTAKE),
        };
        Ok(Self { number: number.parse().ok().filter(|&number| number > 0).ok_or(MISTAKE)?, protocol })
    }
}

impl TryFrom<String> for Port {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = match self.protocol {
            Protocol::Tcp => "tcp",
            Protocol::Udp => "udp",
            Protocol::Sctp => "sctp",
        };
        write!(f, "{}/{protocol}", self.number)
    }
}

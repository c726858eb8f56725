//! One image of a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use caulk_k8s::decode::{Invalid, Within, decode};
use caulk_k8s::{Digest, Image};
use caulk_yaml::{Value, words};
use serde::Deserialize;

use super::facts::Facts;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// With a tag, a digest or both.
    pub name: Image,
    /// `None` for an image that is excluded.
    pub known: Option<Known>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    /// That of the index, if the image has one.
    pub digest: Digest,
    /// Which facts were sought. An older one lacks some, though its image may have them.
    pub revision: u32,
    /// Empty for an image that is only mounted as a volume.
    pub platforms: BTreeMap<Platform, Facts>,
    /// The platforms that were sought and that the image isn't built for, so that nobody asks again.
    pub lacks: BTreeSet<Platform>,
}

impl Known {
    /// The second has setuid programs, sandboxes and health checks.
    pub const REVISION: u32 = 2;
    /// That of an entry that names none.
    pub const FIRST_REVISION: u32 = 1;

    /// With no facts yet.
    pub fn of(digest: Digest) -> Self {
        Self { digest, revision: Self::REVISION, platforms: BTreeMap::new(), lacks: BTreeSet::new() }
    }

    /// Whether each of `platforms` has been sought.
    pub fn covers<'a>(&self, platforms: impl IntoIterator<Item = &'a Platform>) -> bool {
        platforms.into_iter().all(|platform| self.platforms.contains_key(platform) || self.lacks.contains(platform))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawEntry {
    name: String,
    #[serde(default)]
    excluded: bool,
    digest: Option<Digest>,
    revision: Option<u32>,
    #[serde(default)]
    mounted: bool,
    #[serde(default)]
    platforms: BTreeMap<Platform, Facts>,
    #[serde(default)]
    lacks: BTreeSet<Platform>,
}

impl Entry {
    pub(super) fn of(value: &Value) -> Result<Self, Invalid> {
        let RawEntry { name: written, excluded, digest, revision, mounted, platforms, lacks } = decode(value)?;
        let revision = revision.unwrap_or(Known::FIRST_REVISION);
        let name = written.parse::<Image>().at("name")?.with_default_tag();
        if name.to_string() != written {
            return Err(Invalid::new("this name is not written in full", format!("write `{name}`")).at("name"));
        }
        for (platform, facts) in &platforms {
            facts.check().at(&platform.0).at("platforms")?;
        }
        let known = match digest {
            None if excluded && platforms.is_empty() && lacks.is_empty() => None,
            Some(digest) if name.digest().is_some_and(|pinned| *pinned != digest) => {
                return Err(Invalid::without_remedy("this is not the digest in the image's name").at("digest"));
            }
            Some(digest) if !excluded && mounted && platforms.is_empty() => Some(Known::of(digest)),
            Some(digest) if !excluded && !mounted && !platforms.is_empty() => {
                Some(Known { digest, revision, platforms, lacks })
            }
            _ => {
                return Err(Invalid::without_remedy(
                    "an entry has `digest` with `platforms` or `mounted: true`, or else `excluded: true`",
                ));
            }
        };
        Ok(Self { name, known })
    }
}

pub(super) fn is_full_name(name: &str) -> bool {
    name.parse::<Image>().is_ok_and(|image| image.with_default_tag().to_string() == name)
}

/// An operating system and an architecture, perhaps with its variant: `linux/amd64`, `linux/arm/v7`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Platform(String);

impl Platform {
    pub fn os(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn architecture(&self) -> &str {
        self.0.split('/').nth(1).unwrap_or_default()
    }

    pub fn variant(&self) -> Option<&str> {
        self.0.split('/').nth(2)
    }
}

impl Default for Platform {
    fn default() -> Self {
        Self("linux/amd64".into())
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            (1..=32).contains(&part.len()) && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.'))
        };
        if (2..=3).contains(&text.split('/').count()) && text.split('/').all(is_part) {
            Ok(Self(text.into()))
        } else {
            Err(format!("`{}` is not a platform; write OS/ARCH, such as linux/arm64", words::printable(text)))
        }
    }
}

impl TryFrom<String> for Platform {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

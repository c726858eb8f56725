//! The cluster that objects are for: its version, and the namespace where they land.

use std::fmt;
use std::str::FromStr;

use caulk_yaml::{Text, Value};

use crate::decode::Invalid;
use crate::resource;

/// Kubernetes 1.N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// Fixed for good, so that a new caulk gives an old command line the same output.
    pub const DEFAULT: Self = Self(34);
    pub const LATEST: Self = Self(u32::MAX);

    /// Reads the version of a Pod Security Standard: `v1.N` or `latest`.
    pub fn of_standard(text: &str) -> Option<Self> {
        if text == "latest" {
            return Some(Self::LATEST);
        }
        let minor = text.strip_prefix("v1.")?;
        minor.parse().ok().filter(|number: &u32| number.to_string() == minor).map(Self)
    }

    /// The inverse of [`Self::of_standard`].
    pub fn as_standard(self) -> String {
        if self == Self::LATEST { "latest".into() } else { format!("v{self}") }
    }
}

impl FromStr for Version {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        /// Older ones are what a YAML reader makes of an unquoted 1.30 or 1.40.
        const OLDEST: u32 = 8;
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        match rest.and_then(|rest| rest.split(['.', '-', '+']).next()?.parse().ok()) {
            Some(minor @ OLDEST..) => Ok(Self(minor)),
            Some(minor) => Err(Invalid::new(
                format!("Kubernetes 1.{minor} is older than caulk supports"),
                format!("if you meant 1.{minor}0, put it in quotes"),
            )),
            None => Err(Invalid::is_not(text, "a Kubernetes version", "write one like 1.34, v1.34.3 or v1.34.3-eks-1")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// The cluster that the objects are meant for.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// `None` where the user named none.
    pub stated_version: Option<Version>,
    /// Where objects without a namespace will land, if the user said.
    pub namespace: Option<Text>,
}

impl Cluster {
    /// With what `flags` say in the place of its own.
    #[must_use]
    pub fn under(&self, flags: &Self) -> Self {
        Self {
            stated_version: flags.stated_version.or(self.stated_version),
            namespace: flags.namespace.clone().or(self.namespace.clone()),
        }
    }

    pub fn version(&self) -> Version {
        self.stated_version.unwrap_or(Version::DEFAULT)
    }

    /// The namespace that `object` will land in, if that is known.
    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> Option<&'a str> {
        resource::namespace(object).or(self.namespace.as_ref()).map(Text::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_as_clusters_report_them() {
        for text in ["1.34", "v1.34.3", "v1.34.3-eks-1", "1.34+", "v1.34.1+k3s1"] {
            assert_eq!(text.parse(), Ok(Version(34)));
        }
        let too_old =
            Invalid::new("Kubernetes 1.3 is older than caulk supports", "if you meant 1.30, put it in quotes");
        assert_eq!("1.3".parse::<Version>(), Err(too_old));
        assert!(["2.0", "1", "1.x", ""].iter().all(|text| text.parse::<Version>().is_err()));
    }

    #[test]
    fn a_standard_has_no_patch_number_or_leading_zero() {
        assert_eq!(Version::of_standard("v1.0"), Some(Version(0)));
        assert_eq!(["v1.034", "v1.34.1", "1.34"].map(Version::of_standard), [None; 3]);
    }
}

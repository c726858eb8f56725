//! What the user has said of the cluster: its version, and the namespace to install in.

use caulk_yaml::{Text, Value};

use crate::resource;
use crate::version::Version;

/// The cluster that the objects are meant for.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// `None` where the user named none.
    pub stated_version: Option<Version>,
    /// Where objects without a namespace will land, if the user said.
    pub namespace: Option<Text>,
}

impl Cluster {
    pub fn version(&self) -> Version {
        self.stated_version.unwrap_or(Version::DEFAULT)
    }

    /// The namespace that `object` will land in, if that is known.
    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> Option<&'a str> {
        resource::namespace(object).or(self.namespace.as_ref()).map(Text::as_str)
    }
}

//! One YAML document that holds a policy, and the places in it that messages point to.

use caulk_k8s::decode::Invalid;
use caulk_yaml::{Cursor, Location, Path, Text};

use crate::error::Error;
use crate::report::Id;

/// Where a policy stands, for its errors and its relative paths.
#[derive(Clone, Copy)]
pub struct PolicyDocument<'a> {
    pub root: Cursor<'a>,
    pub folder: &'a std::path::Path,
    /// The ConfigMap in which it is a key, if any.
    pub config_map: Option<Cursor<'a>>,
}

impl PolicyDocument<'_> {
    pub fn locate(self, path: &Path) -> Location {
        self.root.nearest(path).location()
    }

    pub fn error(self, invalid: Invalid) -> Error {
        let place = match invalid.path.ancestors().next().filter(|_| invalid.is_unknown_key()) {
            Some(parent) => parent,
            None => invalid.path.clone(),
        };
        let message = if place.is_empty() { invalid.message } else { format!("{place}: {}", invalid.message) };
        Error::new(Id::InvalidPolicy, message, invalid.help).located(self.locate(&invalid.path))
    }

    /// What messages call the item `at` of a list of the spec.
    pub fn label(self, list: &str, at: usize) -> Text {
        let source = self.root.location().source;
        format!("{list}[{at}] of {}", source.name.rsplit('/').next().unwrap_or_default()).into()
    }
}

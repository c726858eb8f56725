//! Reads the policies that one extends, each once.

use caulk_k8s::decode::{Invalid, Within};
use caulk_yaml::Text;

use super::Policy;
use super::document::PolicyDocument;
use super::file::{NamedBy, PolicyFile};
use crate::error::Error;

impl Policy {
    pub(super) fn add_extended(&mut self, names: &[Text], document: PolicyDocument<'_>) -> Result<(), Error> {
        for (at, name) in names.iter().enumerate() {
            let refuse = |invalid: Invalid| document.error(invalid.at_index(at).at("extends").at("spec"));
            let (file, config_map) = match key_beside(name, document) {
                Some(key) => (key, document.config_map),
                None => (read(name, document).map_err(refuse)?, None),
            };
            self.files.check_nesting(&file).map_err(refuse)?;
            self.add_file(&file, NamedBy::Extends, config_map)?;
        }
        Ok(())
    }
}

/// A policy in a ConfigMap finds the other keys as if they were files beside it.
fn key_beside(name: &str, document: PolicyDocument<'_>) -> Option<PolicyFile> {
    let (config_map, key) = (document.config_map?, name.strip_prefix("./").unwrap_or(name));
    Some(PolicyFile::of_key(config_map, key, config_map.value["data"][key].as_text()?, document.folder))
}

fn read(name: &str, document: PolicyDocument<'_>) -> Result<PolicyFile, Invalid> {
    if name.is_empty() || name.contains("://") {
        return Err(Invalid::new(
            "this is not the path of a file",
            "caulk fetches nothing, so check the policy out first",
        ));
    }
    PolicyFile::read(&document.folder.join(name)).map_err(|error| {
        Invalid::new(error.into_finding().message, "the path starts from this file's folder; a container sees no files")
    })
}

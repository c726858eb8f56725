//! Finds policies in files, folders and a functionConfig, and those that they extend.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Cluster, resource};
use caulk_yaml::{Cursor, Dialect, Source, Text};

use super::Policy;
use super::file::{NamedBy, PolicyDocument, PolicyFile, check_is_not_blank};
use super::written::{API_VERSION, KIND};
use crate::error::Error;
use crate::report::{Finding, Id};

pub const BUILT_IN: &str = include_str!("built-in.yaml");

impl Policy {
    /// Reads files, or the folders that mounted ConfigMaps become. `standing` is the one of `CAULK_CONFIG`: the others
    /// take its place, unless it is a floor.
    pub fn load(standing: Option<&Path>, paths: &[PathBuf], lock_flag: Option<PathBuf>) -> Result<Self, Error> {
        let mut policy = Self::default();
        if let Some(path) = standing {
            // The others may well name it too.
            policy.add_file(&PolicyFile::read(path)?, NamedBy::Extends, None)?;
        }
        if policy.floors.is_empty() && !paths.is_empty() {
            policy = Self::default();
        }
        for path in paths {
            policy.add_file(&PolicyFile::read(path)?, NamedBy::Caller, None)?;
        }
        if let Some(path) = standing.filter(|path| !policy.files.include(path)) {
            let message = format!("`--config` replaces CAULK_CONFIG, so {} doesn't apply", path.display());
            policy.findings.push(Finding::note(Id::ConfigReplaced, message));
        }
        Ok(Self { lock_flag, ..policy })
    }

    /// `config_map` is the one that has the file as a key, if any.
    pub(super) fn add_file(
        &mut self,
        file: &PolicyFile,
        named_by: NamedBy,
        config_map: Option<Cursor<'_>>,
    ) -> Result<(), Error> {
        if self.files.is_repeat(file, named_by) {
            return Ok(());
        }
        // A key changes only with its ConfigMap, so it is no source of its own.
        if config_map.is_none() {
            self.sources.push(file.source.clone());
        }

        self.files.enter(file, named_by);
        self.add_documents(&file.source, &file.folder, config_map)?;
        self.files.leave();
        Ok(())
    }

    /// Takes in each Policy or ConfigMap of a text. A text with only comments is a policy that does nothing.
    pub fn add_source(&mut self, source: &Arc<Source>, folder: &Path) -> Result<(), Error> {
        self.sources.push(source.clone());
        self.add_documents(source, folder, None)
    }

    /// `config_map` is the one that holds the text, if any.
    fn add_documents(
        &mut self,
        source: &Arc<Source>,
        folder: &Path,
        config_map: Option<Cursor<'_>>,
    ) -> Result<(), Error> {
        check_is_not_blank(source)?;
        let documents =
            caulk_yaml::read(source, Dialect::Kubectl).map_err(|error| Error::of_yaml(Id::InvalidPolicy, error))?;
        self.is_given |= documents.iter().all(|document| document.value().is_null());
        for document in documents.iter().filter(|document| document.value().is_set()) {
            if let Some(key) = document.repeated_keys().next() {
                let error = Error::new(
                    Id::InvalidPolicy,
                    "this key is repeated, so the first would be lost",
                    "merge the two, or start a new item with `- `",
                );
                return Err(error.located(key));
            }
            self.add_object(PolicyDocument { root: document.root(), folder, config_map })?;
        }
        Ok(())
    }

    /// Relative paths start from the working directory, which kustomize sets to the kustomization's.
    pub fn add_function_config(&mut self, config: Cursor<'_>) -> Result<(), Error> {
        self.add_object(PolicyDocument { root: config, folder: Path::new(""), config_map: None })
    }

    fn add_object(&mut self, document: PolicyDocument<'_>) -> Result<(), Error> {
        let object = document.root.value;
        let opening = format!("a policy starts with `apiVersion: {API_VERSION}` and `kind: {KIND}`");
        let invalid = match (object["apiVersion"].str(), resource::kind(object)) {
            (API_VERSION, KIND) => return self.add_document(document),
            ("v1", "ConfigMap") if document.config_map.is_none() => return self.add_config_map(document),
            (_, "") => Invalid::new("this has no `kind`, so it is not a policy", opening),
            (version, KIND) => {
                Invalid::new(format!("unknown version `{version}`"), format!("write `apiVersion: {API_VERSION}`"))
                    .at("apiVersion")
            }
            (API_VERSION, kind) => {
                Invalid::new(format!("unknown kind `{kind}`"), format!("write `kind: {KIND}`")).at("kind")
            }
            (_, kind) => Invalid::new(
                format!("this is a {kind}, not a policy"),
                format!("manifests go on standard input; {opening}"),
            )
            .at("kind"),
        };
        Err(Error::new(Id::InvalidPolicy, invalid.message, invalid.help).located(document.locate(&invalid.path)))
    }

    /// Adds the built-in policy if no other was given, and lets the flags have the last word.
    pub fn complete(mut self, flags: &Cluster) -> Result<Self, Error> {
        if !self.is_given {
            self.add_documents(&Source::new("built-in policy", BUILT_IN), Path::new(""), None)?;
        }
        self.hold_floors(flags);
        self.cluster = self.cluster.under(flags);
        Ok(self)
    }
}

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

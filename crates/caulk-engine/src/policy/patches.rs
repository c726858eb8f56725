//! Reads the entries of `patches`.

use std::sync::Arc;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::{JsonPatch, Patch, StrategicPatch};
use caulk_k8s::{Resource, resource};
use caulk_yaml::{Dialect, Location, Path, Source, Text, Value};

use super::file::{PolicyDocument, check_is_not_blank};
use super::written::Spec;
use super::{Policy, written};
use crate::error::Error;
use crate::files::Purpose;
use crate::report::Id;
use crate::rules::FileNumber;
use crate::targeting::Target;

#[derive(Clone, Debug)]
pub struct PatchEntry {
    pub patch: Patch,
    pub as_written: Value,
    pub recipient: Recipient,
    pub exclude: Vec<Target>,
    pub optional: bool,
    pub label: Text,
    pub location: Location,
    pub file: FileNumber,
}

impl PatchEntry {
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        let own = match &self.recipient {
            Recipient::Target(target) => Some(&**target),
            Recipient::Named(_) => None,
        };
        own.into_iter().chain(&self.exclude)
    }

    /// Whether the patch speaks of this label or annotation itself, as a key or in a pointer.
    pub fn names(&self, key: &str) -> bool {
        let text = self.as_written.to_string();
        text.contains(key) || text.contains(&key.replace('/', "~1"))
    }

    pub fn selects_by_labels(&self) -> bool {
        self.targets().any(Target::selects_by_labels)
    }
}

#[derive(Clone, Debug)]
pub enum Recipient {
    Target(Box<Target>),
    /// The one object that a strategic merge patch names.
    Named(Resource),
}

impl Policy {
    pub(super) fn add_patches(&mut self, spec: &Spec, document: PolicyDocument<'_>) -> Result<(), Error> {
        for (at, written) in spec.patches.iter().flatten().enumerate() {
            let path = Path::of(&["spec", "patches"]).index(at);
            let refuse = |invalid: Invalid| document.error(invalid.under(|| path.clone()));
            let source = self.patch_source(written, document, &refuse)?;
            let in_patch = |invalid: Invalid, location: Location| match written.path {
                Some(_) => Error::new(Id::InvalidPolicy, invalid.message, invalid.help).located(location),
                None => {
                    let message = format!("{}, on line {} of the patch", invalid.message, location.line());
                    refuse(Invalid::new(message, invalid.help).at("patch"))
                }
            };
            for (patch, as_written) in read_patches(&source, written, &in_patch)? {
                self.digest_patch(&as_written);
                let recipient = recipient(written, &patch).map_err(refuse)?;
                let (optional, label) = (written.optional || spec.optional, document.label("patches", at));
                self.patches.push(PatchEntry {
                    patch,
                    as_written,
                    recipient,
                    exclude: written.exclude.clone(),
                    optional,
                    label,
                    location: document.locate(&path),
                    file: self.current_file,
                });
            }
        }
        Ok(())
    }

    fn patch_source(
        &mut self,
        written: &written::Patch,
        document: PolicyDocument<'_>,
        refuse: &dyn Fn(Invalid) -> Error,
    ) -> Result<Arc<Source>, Error> {
        match (&written.patch, &written.path) {
            // kustomize trims an inline patch, and leaves a file as it is.
            (Value::String(text), None) => Ok(Source::new("patch", text.trim_end())),
            (Value::Null, Some(path)) => {
                let source = Purpose::Policy.read_file(&document.folder.join(path)).map_err(|error| {
                    let help = "the path starts from the policy's folder; a container sees no files";
                    refuse(Invalid::new(error.into_finding().message, help).at("path"))
                })?;
                check_is_not_blank(&source)?;
                self.sources.push(source.clone());
                Ok(source)
            }
            (Value::List(_) | Value::Map(_), _) => {
                Err(refuse(Invalid::new("a patch is text", "write `patch: |-`").at("patch")))
            }
            _ => Err(refuse(Invalid::new(
                "an entry needs exactly one of `patch` and `path`",
                "give the patch as text, or name its file",
            ))),
        }
    }
}

/// The content tells the type: a list is a JSON patch, and each mapping a strategic merge.
fn read_patches(
    source: &Arc<Source>,
    written: &written::Patch,
    refuse: &dyn Fn(Invalid, Location) -> Error,
) -> Result<Vec<(Patch, Value)>, Error> {
    let read = |dialect| {
        caulk_yaml::read(source, dialect)
            .map_err(|error| refuse(Invalid::new(error.to_string(), error.problem.help()), error.location))
    };
    let mut patches = Vec::new();
    for (document, in_kubectls_dialect) in read(Dialect::Kustomize)?.iter().zip(read(Dialect::Kubectl)?) {
        // kubectl would end the last line, and kustomize doesn't.
        let is_unended = document.ends_in_block_scalar() && !document.text().ends_with('\n');
        let meaning = |value: &Value| if is_unended { without_last_newline(value) } else { value.clone() };
        let patch = match document.value() {
            Value::Null => continue,
            Value::List(operations) if operations.is_empty() => continue,
            Value::List(_) => JsonPatch::new(meaning(in_kubectls_dialect.value()).items()).map(Patch::Json),
            Value::Map(_) => StrategicPatch::new(meaning(document.value()), written.options).map(Patch::Strategic),
            _ => Err(Invalid::new(
                "this is not a patch",
                "write a mapping or a list of operations; a file's name goes in `path`",
            )),
        };
        if let Some(key) = document.repeated_keys().next() {
            return Err(refuse(Invalid::new("a key is repeated", "merge the two"), key));
        }
        let patch = patch.map_err(|invalid| {
            let location = document.root().nearest(&invalid.path).location();
            refuse(invalid, location)
        })?;
        patches.push((patch, document.value().clone()));
    }
    Ok(patches)
}

fn without_last_newline(value: &Value) -> Value {
    if let Some((key, last)) = value.entries().last() {
        value.with(key, without_last_newline(last))
    } else if let Some((last, others)) = value.items().split_last() {
        Value::list(others.iter().cloned().chain([without_last_newline(last)]))
    } else {
        value.str().strip_suffix('\n').map_or(value.clone(), Value::from)
    }
}

fn recipient(written: &written::Patch, patch: &Patch) -> Result<Recipient, Invalid> {
    match (&written.target, patch) {
        (Some(target), _) => Ok(Recipient::Target(Box::new(target.clone()))),
        (None, Patch::Strategic(StrategicPatch { body, .. }))
            if ![resource::kind(body), resource::name(body)].contains(&"") =>
        {
            Ok(Recipient::Named(Resource::of(body)))
        }
        (None, Patch::Strategic(_)) => {
            Err(Invalid::new("the patch names no object", "add a `target`, or give it `kind` and `metadata.name`"))
        }
        (None, Patch::Json(_)) => {
            Err(Invalid::new("a JSON patch needs a `target`", "add one like `target: {kind: Service, name: web}`"))
        }
    }
}

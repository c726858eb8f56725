//! Reads what a policy says of images, and opens its lock.

use std::collections::BTreeMap;
use std::path::PathBuf;

use caulk_k8s::decode;
use caulk_k8s::decode::{Invalid, Within};
use caulk_yaml::{Location, Path, Value};

use super::Policy;
use super::file::PolicyDocument;
use super::written::{Registries, Spec};
use crate::error::Error;
use crate::files::Purpose;
use crate::images::{Prefix, Replacement};
use crate::lock::Lock;
use crate::report::Id;
use crate::rules;

/// A lock that a policy names. It is opened last, since a flag may replace it and `caulk lock` may be about to write it.
#[derive(Clone, Debug)]
pub enum NamedLock {
    File(PathBuf, Location),
    Inline(Lock),
}

impl Policy {
    pub(super) fn add_images(&mut self, spec: &Spec, document: PolicyDocument<'_>) -> Result<(), Error> {
        let locate = |key: &str| document.locate(&Path::of(&["spec", key]));
        self.named_lock = match &spec.lock {
            Value::Null => self.named_lock.take(),
            Value::String(path) if !path.is_empty() => {
                Some(NamedLock::File(document.folder.join(path), locate("lock")))
            }
            Value::Map(_) => Some(NamedLock::Inline(Lock::read_inline(document.root.get("spec").get("lock"))?)),
            _ => {
                let invalid = Invalid::new("expected a file's name, or an ImageLock", "write `lock: caulk.lock`");
                return Err(document.error(invalid.at("lock").at("spec")));
            }
        };
        if let Some(pins) = spec.pin_digests {
            self.images.pins_digests = pins;
        }
        let refuse = |invalid: Invalid| document.error(invalid.at("spec"));
        self.add_replacements(spec, document).at("images").map_err(refuse)?;
        if let Some(registries) = &spec.registries {
            self.add_registries(registries).at("registries").map_err(refuse)?;
        }
        Ok(())
    }

    fn add_replacements(&mut self, spec: &Spec, document: PolicyDocument<'_>) -> Result<(), Invalid> {
        for (at, entry) in spec.images.iter().flatten().enumerate() {
            entry.check().at_index(at)?;
            let mut entry: Replacement = entry.clone();
            entry.optional |= spec.optional;
            entry.label = document.label("images", at);
            entry.location = Some(document.locate(&Path::of(&["spec", "images"]).index(at)));
            self.images.replacements.push(entry);
        }
        Ok(())
    }

    fn add_registries(&mut self, registries: &Registries) -> Result<(), Invalid> {
        decode::check::<BTreeMap<String, String>>(&registries.mirrors).at("mirrors")?;
        for (from, to) in registries.mirrors.entries() {
            let prefix = |text: &str| Prefix::try_from(text.to_owned()).at(from).at("mirrors");
            let source = (from != "*").then(|| prefix(from)).transpose()?;
            self.images.mirrors.set(source, to.as_text().map(|to| prefix(to)).transpose()?);
        }
        if let Some(mirror) = self.images.mirrors.in_a_chain() {
            let message = format!("{mirror} is a mirror and has one too, so each run would move its images on");
            return Err(Invalid::new(message, "send both registries to the last mirror").at("mirrors"));
        }
        if let Some(allowed) = &registries.allowed {
            self.images.allowed = Some(allowed.clone());
        }
        Ok(())
    }

    /// The file that `--lock` or the policy names.
    pub fn lock_file(&self) -> Option<&PathBuf> {
        match &self.named_lock {
            Some(NamedLock::File(path, _)) => self.lock_flag.as_ref().or(Some(path)),
            _ => self.lock_flag.as_ref(),
        }
    }

    pub fn open_lock(mut self) -> Result<Self, Error> {
        self.images.lock = match (self.lock_file().cloned(), &self.named_lock) {
            (Some(path), _) => {
                let source = Purpose::Lock.read_file(&path).map_err(|error| self.unreadable_lock(error))?;
                let lock = Lock::read(&source)?;
                self.sources.push(source);
                Some(lock)
            }
            (None, Some(NamedLock::Inline(lock))) => Some(lock.clone()),
            (None, _) if self.images.pins_digests => {
                let help = "run `caulk lock`, and add `lock: caulk.lock` to the policy";
                return Err(Error::new(Id::InvalidPolicy, "`pinDigests` needs a lock", help));
            }
            (None, _) => None,
        };
        for at in 0..self.floors.len() {
            self.floors[at].images.lock = self.lock_of_floor(at)?;
        }
        Ok(self)
    }

    /// A later file may name a lock with more images. For those that the floor's knows, the floor's has the say.
    fn lock_of_floor(&mut self, at: usize) -> Result<Option<Lock>, Error> {
        let floor = &self.floors[at];
        let own_rules = || &self.rules[..self.rules.partition_point(|rule| rule.scope.file <= floor.file())];
        match &floor.named_lock {
            Some(NamedLock::File(path, location)) if self.lock_flag.is_none() && self.lock_file() != Some(path) => {
                let source = Purpose::Lock.read_file(path).map_err(|error| error.located(location.clone()))?;
                self.sources.push(source.clone());
                Lock::read(&source).map(Some)
            }
            Some(NamedLock::Inline(lock)) if self.lock_flag.is_none() => Ok(Some(lock.clone())),
            // A floor that states its bet has decided without a lock.
            None if self.lock_flag.is_none()
                && (self.images.lock.is_none() || rules::lacking_a_bet(own_rules()).is_none()) =>
            {
                Ok(None)
            }
            _ => Ok(self.images.lock.clone()),
        }
    }

    /// Adds the remedy, and points to the policy's `lock` unless the flag has replaced that.
    fn unreadable_lock(&self, error: Error) -> Error {
        let help =
            "write it with `caulk lock`; a policy's path starts from its own folder, and a container sees no files";
        let error = Error::from(error.into_finding().help(help));
        match &self.named_lock {
            Some(NamedLock::File(_, location)) if self.lock_flag.is_none() => error.located(location.clone()),
            _ => error,
        }
    }
}

//! Reads a lock, strictly, from a file or from inside a policy.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use caulk_k8s::decode::{Invalid, Mistake, Within, decode};
use caulk_yaml::{Cursor, Dialect, Location, Source};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::outline::LazyEntry;
use super::{API_VERSION, Contents, Entry, KIND, Lock, outline};
use crate::error::Error;
use crate::files::Purpose;
use crate::report::Id;

/// The keys of a lock. Only their shapes are checked here.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code)]
struct Outside {
    api_version: String,
    kind: String,
    /// Tools that take the lock for a Kubernetes object add this.
    metadata: Option<IgnoredAny>,
    images: Option<Vec<IgnoredAny>>,
}

impl Lock {
    pub fn read_file(path: &Path) -> Result<Self, Error> {
        Self::read(&Purpose::Lock.read_file(path)?)
    }

    pub fn read(source: &Arc<Source>) -> Result<Self, Error> {
        match outline::entries(&source.text) {
            Some(entries) => Ok(Self::new(source.clone(), entries)),
            None => Self::read_whole(source),
        }
    }

    /// Reads an ImageLock that stands inside another document.
    pub fn read_inline(root: Cursor<'_>) -> Result<Self, Error> {
        if root.value["kind"].str() != KIND || root.value["apiVersion"].str() != API_VERSION {
            let help = format!("a lock starts with `apiVersion: {API_VERSION}` and `kind: {KIND}`");
            return Err(Error::new(Id::InvalidLock, "this is not a lock", help).located(root.location()));
        }
        decode::<Outside>(root.value).map_err(|invalid| refusal(root, invalid))?;
        let mut items: Vec<_> = root.get("images").items().map(|item| (item.value["name"].str(), item)).collect();
        items.sort_by_key(|(name, _)| *name);

        let mut names = String::new();
        let mut entries = Vec::with_capacity(items.len());
        for (at, &(name, item)) in items.iter().enumerate() {
            if at > 0 && !name.is_empty() && items[at - 1].0 == name {
                let invalid = Invalid::new("this image has an entry already", "remove one of the two").at("name");
                return Err(refusal(item, invalid));
            }
            let entry = Entry::of(item.value).map_err(|invalid| refusal(item, invalid).into_finding());
            entries.push(LazyEntry {
                name: names.len()..names.len() + name.len(),
                text: 0..0,
                entry: Box::new(entry).into(),
            });
            names.push_str(name);
        }
        Ok(Self::new(Source::new("names", names), entries))
    }

    fn new(source: Arc<Source>, entries: Vec<LazyEntry>) -> Self {
        Self(Arc::new(Contents { source, entries, misnamed: OnceLock::new() }))
    }

    fn read_whole(source: &Arc<Source>) -> Result<Self, Error> {
        let documents = caulk_yaml::read(source, Dialect::Kubectl).map_err(|error| {
            let has_conflict = source.text.contains("\n<<<<<<< ");
            let help = if has_conflict { "settle the merge conflict in it" } else { error.problem.help() };
            Error::new(Id::InvalidLock, error.to_string(), help).located(error.location)
        })?;
        let mut documents = documents.iter().filter(|document| document.value().is_set());
        let Some(document) = documents.next() else { return Ok(Self::new(source.clone(), Vec::new())) };
        if let Some(second) = documents.next() {
            return Err(refusal(second.root(), Invalid::new("a lock is one document", "remove this one")));
        }
        if let Some(key) = document.repeated_keys().next() {
            return Err(Error::new(Id::InvalidLock, "this key is repeated", "remove one of the two").located(key));
        }
        Self::read_inline(document.root())
    }

    /// Parses only the lines of the entry. If anything is amiss there, the whole text tells what and where.
    pub(super) fn read_entry(&self, lazy: &LazyEntry) -> Result<Entry, Error> {
        let lines = Source::new("entry", &self.0.source.text[lazy.text.clone()]);
        if let Ok([document]) = caulk_yaml::read(&lines, Dialect::Kubectl).as_deref()
            && document.repeated_keys().next().is_none()
            && let [item] = document.value().items()
            && let Ok(entry) = Entry::of(item)
        {
            return Ok(entry);
        }
        let whole = Self::read_whole(&self.0.source)?;
        match whole.0.entries.iter().find(|other| whole.name(other) == self.name(lazy)) {
            Some(same) => whole.entry(same).cloned(),
            None => {
                let place = Location { source: self.0.source.clone(), span: lazy.name.clone() };
                Err(Error::new(Id::InvalidLock, "this is not an image's name", Id::InvalidLock.remedy()).located(place))
            }
        }
    }
}

fn refusal(within: Cursor<'_>, invalid: Invalid) -> Error {
    // The schema is the policy's, and says nothing of a lock.
    let help = if invalid.mistake == Mistake::WithoutRemedy { Id::InvalidLock.remedy() } else { &invalid.help };
    Error::new(Id::InvalidLock, &invalid.message, help).located(within.nearest(&invalid.path).location())
}

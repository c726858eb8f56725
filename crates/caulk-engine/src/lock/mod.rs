//! The `ImageLock`: what each image is, as `caulk lock` found it, so that rendering needs no registry.
//!
//! One lock may serve a whole company while a render uses three of its images, so an entry is read when it is asked for.

mod entry;
mod facts;
mod outline;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::sync::{Arc, OnceLock};

use caulk_k8s::Image;
use caulk_yaml::Source;
pub use entry::{Entry, Known, Platform};
pub use facts::{Account, CapableProgram, Facts, Port, Protocol, RunsAs, SetuidProgram, Volume};
use outline::LazyEntry;
pub use write::to_text;

use crate::error::Error;

pub const API_VERSION: &str = "caulk.dev/v1";
pub const KIND: &str = "ImageLock";
/// The file that holds the lock unless another is named.
pub const DEFAULT_FILE: &str = "caulk.lock";

/// Copies share their entries.
#[derive(Clone, Debug)]
pub struct Lock(Arc<Contents>);

#[derive(Debug)]
struct Contents {
    /// The text that the entries point into.
    source: Arc<Source>,
    /// Sorted by name.
    entries: Vec<LazyEntry>,
    /// The first entry whose name no image can match, sought when an image is first missed.
    misnamed: OnceLock<Option<usize>>,
}

/// What a lock says of an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup<'a> {
    Known(&'a Known),
    /// Recorded as deliberately unknown.
    Excluded,
    Missing,
}

impl Lock {
    /// Looks up an image as a manifest writes it. A text that is no image name is missing.
    pub fn get(&self, written: &str) -> Result<Lookup<'_>, Error> {
        let Ok(image) = written.parse() else { return Ok(Lookup::Missing) };
        Ok(match self.find(&image)? {
            Some(Entry { known: Some(known), .. }) => Lookup::Known(known),
            Some(_) => Lookup::Excluded,
            None => Lookup::Missing,
        })
    }

    /// The entry of `image`. One that is pinned to the digest of its locked tag has the entry of that tag.
    pub fn find(&self, image: &Image) -> Result<Option<&Entry>, Error> {
        if let Some(entry) = self.filed_under(image.clone())? {
            return Ok(Some(entry));
        }
        if let Some(digest) = image.digest()
            && let Some(entry) = self.filed_under(image.with_digest(None))?
            && entry.known.as_ref().is_some_and(|known| known.digest == *digest)
        {
            return Ok(Some(entry));
        }
        // The image may be there under a short name, and then "missing" would mislead.
        let Contents { entries, misnamed, .. } = &*self.0;
        let misnamed = misnamed.get_or_init(|| entries.iter().position(|lazy| !entry::is_full_name(self.name(lazy))));
        if let Some(at) = *misnamed {
            self.entry(&entries[at])?;
        }
        Ok(None)
    }

    /// Every entry, in the order of their names.
    pub fn entries(&self) -> Result<Vec<&Entry>, Error> {
        self.0.entries.iter().map(|lazy| self.entry(lazy)).collect()
    }

    fn filed_under(&self, image: Image) -> Result<Option<&Entry>, Error> {
        let name = image.with_default_tag().to_string();
        let found = self.0.entries.binary_search_by(|lazy| self.name(lazy).cmp(&name));
        found.ok().map(|at| self.entry(&self.0.entries[at])).transpose()
    }

    fn name(&self, lazy: &LazyEntry) -> &str {
        &self.0.source.text[lazy.name.clone()]
    }

    fn entry<'a>(&'a self, lazy: &'a LazyEntry) -> Result<&'a Entry, Error> {
        let entry = lazy.entry.get_or_init(|| Box::new(self.read_entry(lazy).map_err(Error::into_finding)));
        Result::as_ref(entry).map_err(|finding| finding.clone().into())
    }
}

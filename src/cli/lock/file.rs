//! The lock on disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use caulk_engine::error::Error;
use caulk_engine::limits::LOCK_BYTES;
use caulk_engine::lock;
use caulk_engine::lock::{Entry, Known, Lock};
use caulk_engine::report::Id;
use caulk_k8s::Image;
use caulk_yaml::Source;

use crate::cli::saving;

/// The entries of a lock, by name. An excluded image has `None`.
pub type LockEntries = BTreeMap<Image, Option<Known>>;

/// A file that doesn't exist yet is an empty lock.
pub fn read(path: &Path) -> Result<Lock, Error> {
    if path.exists() { Lock::read_file(path) } else { Lock::read(&Source::new("new lock", "")) }
}

pub fn entries(lock: &Lock) -> Result<LockEntries, Error> {
    Ok(lock.entries()?.into_iter().map(|entry| (entry.name.clone(), entry.known.clone())).collect())
}

/// Applies the differences between `before` and `after` to the file as it is now, which another run may have changed.
pub fn save(path: &Path, before: &LockEntries, after: &LockEntries) -> Result<(), Error> {
    let real = saving::real(path)?;
    // Runs take turns, where the file system can see to that.
    let _turn = real.parent().and_then(|folder| File::open(folder).ok()).inspect(|folder| _ = folder.lock());

    let mut merged = entries(&read(path)?)?;
    merged.retain(|name, _| after.contains_key(name) || !before.contains_key(name));
    merged.extend(after.clone().into_iter().filter(|(name, known)| before.get(name) != Some(known)));
    let text = lock::to_text(&Vec::from_iter(merged.into_iter().map(|(name, known)| Entry { name, known })));
    if text.len() > LOCK_BYTES {
        let message = format!("{} would be larger than {} MiB", path.display(), LOCK_BYTES >> 20);
        return Err(Error::new(Id::InvalidCall, message, "use `--prune`, or several locks"));
    }
    saving::replace(path, &text)
}

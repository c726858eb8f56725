//! Replaces a file in one step: a reader sees the old text or the new one, even if the machine stops.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use caulk_engine::error::Error;
use caulk_engine::report::Id;

fn unwritten(path: &Path, cause: &io::Error) -> Error {
    Error::new(
        Id::InvalidCall,
        format!("can't write {}: {cause}", path.display()),
        "check the path, and the rights to its folder",
    )
}

/// Where `path` leads, so that a link stays a link.
pub fn real(path: &Path) -> Result<PathBuf, Error> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(|cause| unwritten(path, &cause))
}

fn draft_of(real: &Path) -> PathBuf {
    real.with_added_extension(format!("{}.tmp", std::process::id()))
}

/// For a command that takes minutes before it has anything to write.
pub fn check_is_writable(path: &Path) -> Result<(), Error> {
    let real = real(path)?;
    if real.exists() && !real.is_file() {
        return Err(unwritten(path, &io::Error::other("it is not a regular file")));
    }
    File::create_new(draft_of(&real))
        .and_then(|_| fs::remove_file(draft_of(&real)))
        .map_err(|cause| unwritten(path, &cause))
}

pub fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let real = real(path)?;
    let draft = draft_of(&real);
    let mut file = File::create_new(&draft).map_err(|cause| unwritten(path, &cause))?;
    if let Ok(old) = fs::metadata(&real) {
        // Some file systems have none.
        _ = file.set_permissions(old.permissions());
    }
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    written
        .and_then(|()| fs::rename(&draft, real))
        .inspect_err(|_| _ = fs::remove_file(&draft))
        .map_err(|cause| unwritten(path, &cause))
}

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
    replace_all(&[(path, text)])
}

/// None is replaced until all are on disk.
pub fn replace_all(files: &[(&Path, &str)]) -> Result<(), Error> {
    let real: Vec<_> = files.iter().map(|(path, _)| real(path)).collect::<Result<_, _>>()?;
    let each = |step: fn(&Path, &str) -> io::Result<()>| {
        files
            .iter()
            .zip(&real)
            .try_for_each(|((path, text), real)| step(real, text).map_err(|cause| unwritten(path, &cause)))
    };
    let replaced = each(write_draft).and_then(|()| each(|real, _| fs::rename(draft_of(real), real)));
    replaced.inspect_err(|_| real.iter().for_each(|real| _ = fs::remove_file(draft_of(real))))
}

fn write_draft(real: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(draft_of(real))?;
    if let Ok(old) = fs::metadata(real) {
        // Some file systems have none.
        _ = file.set_permissions(old.permissions());
    }
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
}

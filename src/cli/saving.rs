//! Replaces a file in one step: a reader sees the old text or the new one, even if the machine stops.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use caulk_engine::error::Error;
use caulk_engine::report::Id;
use tempfile::TempPath;

const DRAFT: &str = ".caulk-draft-";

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

/// Whether it is what a run has left that was killed as it wrote.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().starts_with(DRAFT)
}

/// A file beside `real`, with a name of its own. It is deleted unless it is kept.
fn draft_of(real: &Path, text: &str) -> io::Result<TempPath> {
    let folder = real.parent().unwrap_or(real);
    let mut draft =
        tempfile::Builder::new().prefix(DRAFT).suffix(".tmp").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(real) {
        // Some file systems have none.
        _ = draft.as_file().set_permissions(old.permissions());
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all().map(|()| draft.into_temp_path())
}

/// For a command that takes minutes before it has anything to write.
pub fn check_is_writable(path: &Path) -> Result<(), Error> {
    let real = real(path)?;
    if real.exists() && !real.is_file() {
        return Err(unwritten(path, &io::Error::other("it is not a regular file")));
    }
    draft_of(&real, "").map(drop).map_err(|cause| unwritten(path, &cause))
}

pub fn replace(path: &Path, text: &str) -> Result<(), Error> {
    replace_all(&[(path, text)])
}

/// None is replaced until all are on disk.
pub fn replace_all(files: &[(&Path, &str)]) -> Result<(), Error> {
    let mut drafts = Vec::new();
    for (path, text) in files {
        let real = real(path)?;
        drafts.push((draft_of(&real, text).map_err(|cause| unwritten(path, &cause))?, real, path));
    }
    drafts.into_iter().try_for_each(|(draft, real, path)| draft.persist(real).map_err(|it| unwritten(path, &it.error)))
}

//! `caulk helm-plugin`: the folder by which Helm 4 finds this binary.

use std::path::Path;
use std::{env, fs, io};

use caulk_engine::error::Error;
use caulk_engine::report::Id;

use super::console;
use super::console::Status;

const MANIFEST: &str = include_str!("../../functions/helm/plugin.yaml");

pub fn run(folder: &Path) -> Result<Status, Error> {
    write(folder).map_err(|cause| {
        let message = format!("can't write the plugin to {}: {cause}", folder.display());
        Error::new(Id::InvalidCall, message, "name a new folder")
    })?;
    console::eprint_styled(
        "Wrote the plugin. Install that folder with `helm plugin install`, then pass `--post-renderer caulk`.\n",
    );
    Ok(Status::Done)
}

/// The plugin holds a link to this binary: Helm splits a command at spaces, which the binary's path may have.
fn write(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let binary = env::current_exe()?;
    let link = folder.join("caulk").with_extension(env::consts::EXE_EXTENSION);
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    let is_there_already = link.canonicalize().ok() == Some(binary.canonicalize()?);
    if !is_there_already {
        #[cfg(unix)]
        std::os::unix::fs::symlink(binary, link)?;
        // Windows lets few users make links.
        #[cfg(not(unix))]
        fs::copy(binary, link)?;
    }
    fs::write(folder.join("plugin.yaml"), MANIFEST)
}

//! What Helm needs of its own: a plugin, and a way to the user that it doesn't hide.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::Path;

use super::console::{self, Status};
use crate::error::Error;
use crate::report::Id;

const PLUGIN: &str = include_str!("../../functions/helm/plugin.yaml");

/// The plugin holds a link to this binary: Helm splits a command at spaces, which the binary's path may have.
pub fn write_plugin(folder: &Path) -> Result<Status, Error> {
    let write = || {
        fs::create_dir_all(folder)?;
        let (binary, link) = (std::env::current_exe()?, folder.join("caulk"));
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        if link.canonicalize().ok() != Some(binary.canonicalize()?) {
            #[cfg(unix)]
            std::os::unix::fs::symlink(binary, link)?;
            #[cfg(not(unix))]
            fs::copy(binary, link.with_extension(std::env::consts::EXE_EXTENSION))?;
        }
        fs::write(folder.join("plugin.yaml"), PLUGIN)
    };
    write().map_err(|cause: io::Error| {
        Error::new(
            Id::InvalidCall,
            format!("can't write the plugin to {}: {cause}", folder.display()),
            "name a new folder",
        )
    })?;
    console::eprint_styled(
        "Wrote the plugin. Install that folder with `helm plugin install`, then pass `--post-renderer caulk`.\n",
    );
    Ok(Status::Done)
}

/// The user's terminal, if Helm is about to discard our standard error: Helm 4 always does, and Helm 3 on success.
pub fn terminal_behind_helm(status: Status) -> Option<File> {
    let is_hidden = std::env::var_os("HELM_PLUGIN_NAME").is_some() || status == Status::Done && is_run_by_helm();
    (!io::stderr().is_terminal() && is_hidden).then(|| File::options().write(true).open("/dev/tty").ok())?
}

/// Helm 3 sets no variable, so only the process tree tells. A wrapper script may stand between.
#[cfg(target_os = "linux")]
fn is_run_by_helm() -> bool {
    const GENERATIONS: usize = 3;
    let status = |process: &str| fs::read_to_string(format!("/proc/{process}/status")).ok();
    let field =
        |status: &str, name: &str| Some(status.lines().find_map(|line| line.strip_prefix(name))?.trim().to_owned());
    let ancestors = std::iter::successors(status(&std::os::unix::process::parent_id().to_string()), |child| {
        status(&field(child, "PPid:")?)
    });
    ancestors.take(GENERATIONS).any(|ancestor| field(&ancestor, "Name:").is_some_and(|name| name.starts_with("helm")))
}

/// Without `/proc`, a warning that shows twice is better than one that doesn't show.
#[cfg(not(target_os = "linux"))]
fn is_run_by_helm() -> bool {
    true
}

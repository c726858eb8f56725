//! Reads the manifests that a command is given.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::CommandFactory;
use walkdir::{DirEntry, WalkDir};

use super::args::{Args, Options};
use super::console;
use crate::error::Error;
use crate::files::Purpose;
use crate::host::Input;
use crate::policy::Policy;
use crate::report::Id;
use crate::source::Source;

/// All paths make one release. With none, standard input is read, unless it would wait for a keyboard.
pub fn read(paths: &[PathBuf], policy: &Policy) -> Result<Input, Error> {
    if paths.is_empty() && io::stdin().is_terminal() {
        console::eprint_styled(&format!("{}\n", Args::command().render_help().ansi()));
        return Err(Error::new(Id::InvalidCall, "there is no input", "pipe manifests in: `helm template … | caulk`"));
    }
    let mut sources = Vec::new();
    for path in paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then_some(Path::new("-"))) {
        if path == Path::new("-") {
            sources.push(Purpose::Manifests.read("stdin", io::stdin().lock())?);
        } else if path.is_dir() {
            sources.extend(read_folder(path)?);
        } else {
            sources.push(Purpose::Manifests.read_file(path)?);
        }
    }
    Input::read(&sources, policy)
}

/// The manifests, and the whole policy for them.
pub fn with_policy(paths: &[PathBuf], options: &Options) -> Result<(Input, Policy), Error> {
    let given = Policy::load(&options.configs())?;
    let input = read(paths, &given)?;
    let policy = input.complete(given, &options.cluster())?;
    Ok((input, policy))
}

fn read_folder(folder: &Path) -> Result<Vec<Arc<Source>>, Error> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let mut sources = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|cause| Purpose::Manifests.unreadable(folder.display(), cause))?;
        let is_manifest = entry
            .path()
            .extension()
            .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)));
        if entry.file_name() == "Chart.yaml" {
            let message =
                format!("{} is a chart, not rendered manifests", entry.path().parent().unwrap_or(folder).display());
            return Err(Error::new(
                Id::InvalidInput,
                message,
                "pipe `helm template CHART` in, and give `-` as the path",
            ));
        }
        if is_manifest && entry.path().is_file() {
            sources.push(Purpose::Manifests.read_file(entry.path())?);
        }
    }
    if sources.is_empty() {
        return Err(Error::new(
            Id::InvalidInput,
            format!("{} has no .yaml, .yml or .json file", folder.display()),
            "check the path",
        ));
    }
    Ok(sources)
}

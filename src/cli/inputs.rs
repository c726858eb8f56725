//! Reads the manifests that a command is given.

use std::io;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_engine::error::Error;
use caulk_engine::files::Purpose;
use caulk_engine::host::Input;
use caulk_engine::policy::Policy;
use caulk_engine::report::{Id, Report};
use caulk_yaml::{Source, parallel};
use clap::CommandFactory;
use foldhash::HashSet;
use walkdir::WalkDir;

use super::args::{Args, Options};
use super::console;
use super::console::Status;
use super::installation::{Host, Installation};

/// What messages call standard input.
pub const STDIN: &str = "stdin";

/// All paths make one release. With none, standard input is read, unless it would wait for a keyboard.
pub fn read(paths: &[PathBuf], policy: &Policy) -> Result<Input, Error> {
    if paths.is_empty() && io::stdin().is_terminal() {
        console::eprint_styled(&format!("{}\n", Args::command().render_help().ansi()));
        return Err(Error::new(Id::InvalidCall, "there is no input", "pipe manifests in: `helm template … | caulk`"));
    }
    let standard_input = [PathBuf::from("-")];
    Input::read(&read_sources(if paths.is_empty() { &standard_input } else { paths })?, policy)
}

fn read_sources(paths: &[PathBuf]) -> Result<Vec<Arc<Source>>, Error> {
    let mut sources = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            sources.push(Purpose::Manifests.read(STDIN, io::stdin().lock())?);
        } else if path.is_dir() {
            sources.extend(read_folder(path)?);
        } else {
            sources.push(Purpose::Manifests.read_file(path)?);
        }
    }
    Ok(sources)
}

/// Tells `input`, which came from `paths`, how and where it will be installed.
pub fn install(input: &mut Input, paths: &[PathBuf], options: &Options) -> Result<(), Error> {
    let Installation { existing, host } = &options.installation;
    let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path == Path::new("-"));
    if has_stdin(existing) && (paths.is_empty() || has_stdin(paths)) {
        let message = "`--existing` can't read standard input, as the manifests come from there";
        return Err(Error::new(Id::InvalidCall, message, "give it a file"));
    }
    if *host == Some(Host::Helm3) {
        input.withhold_hooks();
    }
    if existing.is_empty() { Ok(()) } else { input.read_existing(&read_sources(existing)?) }
}

/// The manifests, and the whole policy for them.
pub fn with_policy(paths: &[PathBuf], options: &Options) -> Result<(Input, Policy), Error> {
    let given = options.policy()?;
    let mut input = read(paths, &given)?;
    install(&mut input, paths, options)?;
    let policy = input.complete(given, &options.cluster())?;
    Ok((input, policy))
}

/// Reads the policy and the manifests, and has `work` answer. If any of that fails, `tell` gets the error as a report,
/// with the input if that could be read: a function's host wants its items back, and takes missing ones as deleted.
pub fn answer(
    paths: &[PathBuf],
    options: &Options,
    work: impl FnOnce(&Input, Policy) -> Result<Status, Error>,
    tell: impl FnOnce(Option<&Input>, &Report) -> Result<Status, Error>,
) -> Result<Status, Error> {
    parallel::join_the_pool();
    let given = options.policy();
    let input = match &given {
        Ok(policy) => read(paths, policy),
        Err(_) => read(paths, &Policy::default()),
    };
    let (input, status) = match input {
        Ok(mut input) => {
            let status = given.and_then(|given| {
                install(&mut input, paths, options)?;
                work(&input, given)
            });
            (Some(input), status)
        }
        Err(error) => (None, given.and(Err(error))),
    };
    let status = status.or_else(|error| {
        let finding = error.into_finding();
        tell(input.as_ref(), &Report::from(finding.clone()))?;
        Err(finding.into())
    });
    // The process is about to end, and freeing a large release piece by piece takes as long as mending it.
    std::mem::forget(input);
    status
}

/// Follows links, and reads a file once however many of them lead to it.
fn read_folder(folder: &Path) -> Result<Vec<Arc<Source>>, Error> {
    let is_hidden =
        |path: &Path| path != folder && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let (mut sources, mut seen) = (Vec::new(), HashSet::default());
    let mut walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) if cause.loop_ancestor().is_some() || cause.path().is_some_and(is_hidden) => continue,
            Err(cause) => {
                let path = cause.path().unwrap_or(folder).to_owned();
                let cause = cause.into_io_error().map(|cause| cause.to_string()).unwrap_or_default();
                let link = if path.is_symlink() { "the link " } else { "" };
                return Err(Purpose::Manifests.unreadable(format!("{link}{}", path.display()), cause));
            }
        };
        let real = entry.path().canonicalize().unwrap_or_else(|_| entry.path().into());
        let is_folder = entry.file_type().is_dir();
        if is_hidden(entry.path()) || is_folder && !seen.insert(real.clone()) {
            if is_folder {
                walk.skip_current_dir();
            }
            continue;
        }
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
        if is_manifest && entry.file_type().is_file() && seen.insert(real) {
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

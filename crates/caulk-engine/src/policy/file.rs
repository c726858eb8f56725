//! The files and documents that hold policies, and which of them have been read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_k8s::decode::Invalid;
use caulk_yaml::{Cursor, Location, Source, Text, Value, map, words};

use crate::error::Error;
use crate::files::Purpose;
use crate::limits;
use crate::report::{Finding, Id};

/// A text that holds policies: a file, a mounted folder, or a key of a ConfigMap.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    pub source: Arc<Source>,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// With links resolved. A key of a ConfigMap has the path of the file that it would be.
    real_path: PathBuf,
}

impl PolicyFile {
    /// Reads a file, or the folder that a mounted ConfigMap becomes.
    pub fn read(path: &Path) -> Result<Self, Error> {
        if path.is_dir() {
            return Ok(Self::new(folder_as_config_map(path)?, path, path));
        }
        Ok(Self::new(Purpose::Policy.read_file(path)?, path, path.parent().unwrap_or(path)))
    }

    fn new(source: Arc<Source>, path: &Path, folder: &Path) -> Self {
        Self { source, folder: folder.into(), real_path: path.canonicalize().unwrap_or_else(|_| path.into()) }
    }

    pub fn of_key(config_map: Cursor<'_>, key: &str, text: &str, folder: &Path) -> Self {
        let name = format!("{} ({key})", config_map.location().source.name);
        Self::new(Source::new(name, text), &folder.join(key), folder)
    }

    /// A key may have the name of a file and another text.
    fn is(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|file| file.source.text.trim_start_matches('\u{feff}'));
        self.real_path == other.real_path && ours == theirs
    }
}

/// Taking such a file for one that says nothing would undo, at the next upgrade, all that it used to say.
pub fn check_is_not_blank(source: &Source) -> Result<(), Error> {
    if source.is_blank() {
        return Err(Finding::error(
            Id::EmptyPolicy,
            format!("{} is empty, as a command that failed leaves it", source.name),
        )
        .into());
    }
    Ok(())
}

/// The kubelet's own entries there start with a dot.
fn folder_as_config_map(folder: &Path) -> Result<Arc<Source>, Error> {
    let mut data = Vec::new();
    for entry in walkdir::WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name() {
        let entry = entry.map_err(|cause| Purpose::Policy.unreadable(folder.display(), cause))?;
        let key = entry.file_name().to_string_lossy();
        if !key.starts_with('.') {
            let source = Purpose::Policy.read_file(entry.path())?;
            data.push((key.into(), source.text.trim_start_matches('\u{feff}').into()));
        }
    }
    let config_map = map! {"apiVersion" => "v1", "kind" => "ConfigMap", "data" => Value::of_set_entries(data)};
    Ok(Source::new(format!("{} (as a ConfigMap)", folder.display()), caulk_yaml::to_yaml(&config_map)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// A flag, the host, or being a key of a ConfigMap.
    Caller,
    Extends,
}

#[derive(Clone, Debug, Default)]
pub struct FilesRead {
    all: Vec<(PolicyFile, NamedBy)>,
    /// Those that are being read, the outermost first.
    open: Vec<PolicyFile>,
}

impl FilesRead {
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.all.iter().map(|(file, _)| file.folder.clone())
    }

    pub fn include(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.all.iter().any(|(file, _)| file.real_path == path))
    }

    /// Whether `extends` makes this the file's second time. One that the caller names twice applies twice.
    pub(super) fn is_repeat(&self, file: &PolicyFile, named_by: NamedBy) -> bool {
        let mut earlier = self.all.iter().filter(|(earlier, _)| earlier.is(file));
        earlier.any(|(_, by)| *by == NamedBy::Extends || named_by == NamedBy::Extends)
    }

    pub(super) fn enter(&mut self, file: &PolicyFile, named_by: NamedBy) {
        self.all.push((file.clone(), named_by));
        self.open.push(file.clone());
    }

    pub(super) fn leave(&mut self) {
        self.open.pop();
    }

    pub(super) fn check_nesting(&self, file: &PolicyFile) -> Result<(), Invalid> {
        let open = &self.open;
        if let Some(first) = open.iter().position(|outer| outer.is(file)) {
            let names: Vec<_> = open[first..].iter().chain([&open[first]]).map(|file| &*file.source.name).collect();
            let message = format!("these files extend each other: {}", names.join(" → "));
            return Err(Invalid::new(message, "move what they share into a file that extends neither"));
        }
        if open.len() >= limits::EXTENDS_DEPTH {
            let message = format!("more than {} extend one another", words::count(limits::EXTENDS_DEPTH, "file"));
            return Err(Invalid::new(message, "list them side by side in one `extends`"));
        }
        Ok(())
    }
}

/// Where a policy stands, for its errors and its relative paths.
#[derive(Clone, Copy)]
pub struct PolicyDocument<'a> {
    pub root: Cursor<'a>,
    pub folder: &'a Path,
    /// The ConfigMap in which it is a key, if any.
    pub config_map: Option<Cursor<'a>>,
}

impl PolicyDocument<'_> {
    pub fn locate(self, path: &caulk_yaml::Path) -> Location {
        self.root.nearest(path).location()
    }

    pub fn error(self, invalid: Invalid) -> Error {
        let place = match invalid.path.ancestors().next().filter(|_| invalid.is_unknown_key()) {
            Some(parent) => parent,
            None => invalid.path.clone(),
        };
        let message = if place.is_empty() { invalid.message } else { format!("{place}: {}", invalid.message) };
        Error::new(Id::InvalidPolicy, message, invalid.help).located(self.locate(&invalid.path))
    }

    /// What messages call the item `at` of a list of the spec.
    pub fn label(self, list: &str, at: usize) -> Text {
        let source = self.root.location().source;
        format!("{list}[{at}] of {}", source.name.rsplit('/').next().unwrap_or_default()).into()
    }
}

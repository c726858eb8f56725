//! The files of an image, as a container sees them: its layers on top of one another, with links followed inside them.

use super::layer::{FolderId, Kind, Layer, NameHash, ROOT, Rights};

/// How many names one lookup may pass, those in links included. This also ends a loop of links.
const MOST_STEPS: usize = 256;

#[derive(Clone, Copy)]
pub struct ImageFiles<'a> {
    /// The lowest first.
    layers: &'a [&'a Layer],
}

pub enum FileOrFolder<'a> {
    Folder(Folder),
    File(File<'a>),
}

#[derive(Clone, Default)]
pub struct Folder {
    /// The layers that add to it, from the top, each with its number for it.
    parts: Vec<(usize, FolderId)>,
    owner: Option<u32>,
}

pub struct File<'a> {
    /// Without links.
    pub path: String,
    pub is_executable: bool,
    /// Empty for all but scripts and lists of accounts.
    pub text: &'a str,
    pub rights: Rights,
}

/// What a folder has under one name.
enum FolderItem {
    Folder(Folder),
    /// With the layer that has it.
    Other(usize, Kind),
}

impl<'a> ImageFiles<'a> {
    pub fn new(layers: &'a [&'a Layer]) -> Self {
        Self { layers }
    }

    pub fn find(self, path: &str) -> Option<FileOrFolder<'a>> {
        let mut to_do: Vec<&str> = path.rsplit('/').collect();
        let mut trail = vec![("", self.root())];
        for _ in 0..MOST_STEPS {
            let Some(name) = to_do.pop() else { return trail.pop().map(|(_, folder)| FileOrFolder::Folder(folder)) };
            match name {
                "" | "." => continue,
                ".." => {
                    trail.truncate(1.max(trail.len() - 1));
                    continue;
                }
                _ => {}
            }
            match self.child(&trail.last()?.1, NameHash::of(name))? {
                FolderItem::Folder(folder) => trail.push((name, folder)),
                FolderItem::Other(layer, Kind::Symlink { details }) => {
                    let target = &self.layers[layer].details(details).text;
                    if target.starts_with('/') {
                        trail.truncate(1);
                    }
                    to_do.extend(target.rsplit('/').take(MOST_STEPS));
                }
                FolderItem::Other(layer, kind) if to_do.is_empty() => {
                    let names: Vec<_> = trail.iter().map(|(name, _)| *name).chain([name]).collect();
                    return self.file_of(layer, kind, names.join("/")).map(FileOrFolder::File);
                }
                FolderItem::Other(..) => return None,
            }
        }
        None
    }

    pub fn file(self, path: &str) -> Option<File<'a>> {
        match self.find(path)? {
            FileOrFolder::File(file) => Some(file),
            FileOrFolder::Folder(_) => None,
        }
    }

    /// Whether there is a file at `path`, or a folder that isn't empty.
    pub fn has_anything_at(self, path: &str) -> bool {
        let Some(FileOrFolder::Folder(folder)) = self.find(path) else { return self.file(path).is_some() };
        let mut names = folder.parts.iter().flat_map(|&(layer, id)| self.layers[layer].names_in(id));
        names.any(|name| self.child(&folder, name).is_some())
    }

    pub fn owner_of_folder(self, path: &str) -> Option<u32> {
        match self.find(path)? {
            FileOrFolder::Folder(folder) => folder.owner,
            FileOrFolder::File(_) => None,
        }
    }

    /// The programs that gain rights as they start, by path.
    pub fn privileged_programs(self) -> Vec<File<'a>> {
        let paths = self.layers.iter().flat_map(|layer| &layer.privileged_paths);
        let files = paths.filter_map(|path| self.file(path));
        let mut programs: Vec<_> = files.filter(|file| file.is_executable && file.rights.are_any()).collect();
        programs.sort_by(|a, b| a.path.cmp(&b.path));
        programs.dedup_by(|a, b| a.path == b.path);
        programs
    }

    fn root(self) -> Folder {
        let lowest = self.layers.iter().rposition(|layer| layer.is_opaque(ROOT)).unwrap_or(0);
        Folder { parts: (lowest..self.layers.len()).rev().map(|layer| (layer, ROOT)).collect(), owner: None }
    }

    fn child(self, parent: &Folder, name: NameHash) -> Option<FolderItem> {
        let mut folder = Folder::default();
        for &(layer, parent) in &parent.parts {
            let Some(node) = self.layers[layer].child(parent, name) else { continue };
            match node.kind {
                Kind::Folder { id, is_implied } => {
                    folder.parts.push((layer, id));
                    folder.owner = folder.owner.or((!is_implied).then_some(node.owner));
                    if self.layers[layer].is_opaque(id) {
                        break;
                    }
                }
                Kind::Removed => break,
                _ if !folder.parts.is_empty() => break,
                kind => return Some(FolderItem::Other(layer, kind)),
            }
        }
        (!folder.parts.is_empty()).then_some(FolderItem::Folder(folder))
    }

    fn file_of(self, layer: usize, kind: Kind, path: String) -> Option<File<'a>> {
        match kind {
            Kind::Plain { is_executable } => Some(File { path, is_executable, text: "", rights: Rights::default() }),
            Kind::File { details, is_executable } => {
                let details = self.layers[layer].details(details);
                Some(File { path, is_executable, text: &details.text, rights: details.rights })
            }
            Kind::HardLink { details } => {
                let same = Self::new(&self.layers[..layer]).file(&self.layers[layer].details(details).text)?;
                Some(File { path, ..same })
            }
            Kind::Removed | Kind::Folder { .. } | Kind::Symlink { .. } => None,
        }
    }
}

impl FileOrFolder<'_> {
    /// The topmost layer's number for this folder.
    pub fn top_folder(&self) -> Option<FolderId> {
        match self {
            Self::Folder(folder) => folder.parts.first().map(|(_, id)| *id),
            Self::File(_) => None,
        }
    }
}

/// `path` from the root, without `.`, `..` or doubled slashes.
pub fn clean(path: &str) -> String {
    let mut cleaned = String::with_capacity(path.len() + 1);
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => cleaned.truncate(cleaned.rfind('/').unwrap_or(0)),
            _ => cleaned.extend(["/", name]),
        }
    }
    if cleaned.is_empty() { "/".into() } else { cleaned }
}

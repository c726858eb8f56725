//! Builds a [`Layer`] from the entries of its archive, in one pass.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::io::Read;

use tar::EntryType;

use super::archive::{Archive, TarEntry};
use super::capabilities::Capabilities;
use super::files::{ImageFiles, clean};
use super::layer::{Details, FolderId, Inode, Kind, Layer, NameHash, ROOT, Rights};
use super::{passwd, shell};
use crate::failure::ReadFailure;
use crate::limits::{KEPT_BYTES, LAYER_FILES};

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";
/// Enough of a file to tell what it is.
const HEAD: u64 = 256;
const LONGEST_PASSWD: u64 = 4 << 20;
const LONGEST_SCRIPT: u64 = 256 << 10;

impl Layer {
    /// `received` counts the bytes that `packed` has given.
    pub fn read(packed: impl Read, received: &Cell<u64>) -> io::Result<Self> {
        let mut archive = Archive::new(packed, received)?;
        let mut layer = Self {
            nodes: BTreeMap::new(),
            opaque: vec![false],
            details: vec![],
            privileged_paths: vec![],
            kept_bytes: 0,
        };
        while let Some(entry) = archive.next_entry()? {
            layer.add(&entry, &mut archive)?;
            if layer.nodes.len().max(layer.opaque.len()) > LAYER_FILES || layer.kept_bytes > KEPT_BYTES {
                let message = format!("a layer has over {LAYER_FILES} files, or {} MiB of links", KEPT_BYTES >> 20);
                return Err(ReadFailure::unusable(message).into());
            }
        }
        Ok(layer)
    }

    fn add(&mut self, entry: &TarEntry, archive: &mut Archive<'_>) -> io::Result<()> {
        let mut path = clean(&entry.path);
        let Some((above, name)) = path.rsplit_once('/').filter(|(_, name)| !name.is_empty()) else { return Ok(()) };
        let Some(parent) = self.make_folders(above) else { return Ok(()) };
        if name == OPAQUE {
            self.opaque[parent as usize] = true;
            return Ok(());
        }
        if let Some(hidden) = name.strip_prefix(WHITEOUT) {
            self.hide_lower(parent, NameHash::of(hidden));
            return Ok(());
        }

        let name = NameHash::of(name);
        let kind = match entry.kind {
            _ if entry.kind.is_dir() || entry.path.ends_with('/') => {
                Kind::Folder { id: self.make_folder(parent, name), is_implied: false }
            }
            EntryType::Symlink => Kind::Symlink { details: self.keep(&entry.target, Rights::default()) },
            EntryType::Link => match self.node_at(&clean(&entry.target)).map(|node| node.kind) {
                Some(Kind::Removed | Kind::Folder { .. }) | None => {
                    Kind::HardLink { details: self.keep(&clean(&entry.target), Rights::default()) }
                }
                Some(same) => same,
            },
            _ => self.file(entry, archive)?,
        };
        self.nodes.insert((parent, name), Inode { kind, owner: entry.owner });
        let may_have_rights = match kind {
            Kind::File { details, .. } => self.details(details).rights.are_any(),
            other => matches!(other, Kind::HardLink { .. }),
        };
        if may_have_rights {
            path.shrink_to_fit();
            self.kept_bytes += path.len() + size_of::<String>();
            self.privileged_paths.push(path);
        }
        Ok(())
    }

    /// A whiteout hides nothing of its own layer, wherever it stands in the archive.
    fn hide_lower(&mut self, parent: FolderId, name: NameHash) {
        let node = self.nodes.entry((parent, name)).or_insert(Inode { kind: Kind::Removed, owner: 0 });
        if let Kind::Folder { id, .. } = node.kind {
            self.opaque[id as usize] = true;
        }
    }

    fn file(&mut self, entry: &TarEntry, archive: &mut Archive<'_>) -> io::Result<Kind> {
        let is_executable = entry.is_executable;
        let capabilities = entry.capability.as_deref().and_then(Capabilities::parse);
        let mut bytes = archive.content(HEAD)?;
        // The kernel ignores the bit on a script.
        let rights = Rights { capabilities, is_setuid: entry.is_setuid && is_executable && !bytes.starts_with(b"#!") };
        let first_line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let first_line = String::from_utf8_lossy(first_line).into_owned();

        // Links may lead from /etc/passwd or the entrypoint to any file, and a layer is only read once.
        let is_passwd = entry.path.ends_with("etc/passwd") || passwd::is_account(&first_line);
        let is_shell = shell::is_script(&entry.path, &first_line);
        let has_room = self.kept_bytes < KEPT_BYTES / 4;
        let keeps_accounts = is_passwd && entry.size <= LONGEST_PASSWD && (has_room || entry.path.ends_with("passwd"));
        let keeps_script = is_shell && entry.size <= LONGEST_SCRIPT && has_room;
        let text = if keeps_accounts || keeps_script {
            bytes.extend(archive.content(entry.size)?);
            String::from_utf8_lossy(&bytes).into_owned()
        } else if is_executable && first_line.starts_with("#!") && has_room {
            first_line
        } else if rights.are_any() {
            String::new()
        } else {
            return Ok(Kind::Plain { is_executable });
        };
        Ok(Kind::File { details: self.keep(&text, rights), is_executable })
    }

    fn keep(&mut self, text: &str, rights: Rights) -> u32 {
        self.kept_bytes += text.len() + size_of::<Details>();
        self.details.push(Details { text: text.into(), rights });
        self.details.len() as u32 - 1
    }

    /// The folder at `path`, made if need be. A link on the way is followed within this layer, as by an overlay.
    fn make_folders(&mut self, path: &str) -> Option<FolderId> {
        let mut folder = ROOT;
        for (at, _) in path.match_indices('/') {
            let name = path[at + 1..].split('/').next()?;
            folder = match self.child(folder, NameHash::of(name)).map(|node| node.kind) {
                Some(Kind::Folder { id, .. }) => id,
                Some(Kind::Symlink { .. }) => {
                    ImageFiles::new(&[self]).find(&path[..at + 1 + name.len()])?.top_folder()?
                }
                _ => self.make_folder(folder, NameHash::of(name)),
            };
        }
        Some(folder)
    }

    /// A folder that takes the place of a whiteout or a file starts empty.
    fn make_folder(&mut self, parent: FolderId, name: NameHash) -> FolderId {
        let before = self.child(parent, name);
        if let Some(Inode { kind: Kind::Folder { id, .. }, .. }) = before {
            return id;
        }
        let id = self.opaque.len() as FolderId;
        self.opaque.push(before.is_some());
        self.nodes.insert((parent, name), Inode { kind: Kind::Folder { id, is_implied: true }, owner: 0 });
        id
    }

    fn node_at(&self, path: &str) -> Option<Inode> {
        let mut node = Inode { kind: Kind::Folder { id: ROOT, is_implied: true }, owner: 0 };
        for name in path.split('/').skip(1) {
            let Kind::Folder { id, .. } = node.kind else { return None };
            node = self.child(id, NameHash::of(name))?;
        }
        Some(node)
    }
}

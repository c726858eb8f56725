//! What is remembered of one layer: its tree of files, and of their contents only links, accounts and scripts.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use super::capabilities::Capabilities;

/// Numbers the folders of one layer.
pub type FolderId = u32;
pub const ROOT: FolderId = 0;

/// A file's name, as a hash: a layer may have a million, and they are only ever looked up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameHash([u8; 8]);

impl NameHash {
    pub fn of(name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(name.as_bytes());
        Self(hasher.finish().to_le_bytes())
    }
}

#[derive(Clone, Copy)]
pub struct Inode {
    pub kind: Kind,
    pub owner: u32,
}

/// The numbers are places in [`Layer::details`].
#[derive(Clone, Copy)]
pub enum Kind {
    /// A whiteout.
    Removed,
    /// `is_implied` where the archive has no entry for it, so that it keeps the owner that it had.
    Folder {
        id: FolderId,
        is_implied: bool,
    },
    /// Of a file that has no details.
    Plain {
        is_executable: bool,
    },
    File {
        details: u32,
        is_executable: bool,
    },
    Symlink {
        details: u32,
    },
    /// To a file in a lower layer.
    HardLink {
        details: u32,
    },
}

#[derive(Default)]
pub struct Details {
    /// A link's target, a list of accounts, a shell script, or the first line of another script.
    pub text: Box<str>,
    pub rights: Rights,
}

/// What a program gains as it starts.
#[derive(Clone, Copy, Default)]
pub struct Rights {
    pub capabilities: Option<Capabilities>,
    /// Or setgid.
    pub is_setuid: bool,
}

impl Rights {
    pub fn are_any(self) -> bool {
        self.capabilities.is_some() || self.is_setuid
    }
}

pub struct Layer {
    pub(super) nodes: BTreeMap<(FolderId, NameHash), Inode>,
    /// For each folder, whether it hides what lower layers have in it.
    pub(super) opaque: Vec<bool>,
    pub(super) details: Vec<Details>,
    /// The paths that may have [`Rights`], unless something later has replaced them.
    pub privileged_paths: Vec<String>,
    pub(super) kept_bytes: usize,
}

impl Layer {
    pub fn child(&self, folder: FolderId, name: NameHash) -> Option<Inode> {
        self.nodes.get(&(folder, name)).copied()
    }

    pub fn names_in(&self, folder: FolderId) -> impl Iterator<Item = NameHash> {
        self.nodes.range((folder, NameHash([0; 8]))..=(folder, NameHash([u8::MAX; 8]))).map(|((_, name), _)| *name)
    }

    pub fn is_opaque(&self, folder: FolderId) -> bool {
        self.opaque[folder as usize]
    }

    pub fn details(&self, at: u32) -> &Details {
        &self.details[at as usize]
    }
}

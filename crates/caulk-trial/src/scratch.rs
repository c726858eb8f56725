//! Chooses the folders that get scratch space. It never goes over a claim, nor over files that the image ships.

use std::collections::BTreeSet;

use caulk_k8s::names::is_within;

use crate::clues::Denied;
use crate::subject::{Member, Mount};

/// Folders that are for passing files by definition.
const TEMPORARY: [&str; 2] = ["/tmp", "/run"];

/// What an image has at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImagePath {
    /// Absolute, and with links resolved.
    pub path: String,
    pub content: Content,
    /// Of the nearest thing that exists.
    pub owner: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Absent,
    /// A folder with nothing but folders in it.
    Empty,
    /// A file, a folder with files, or what can't be seen.
    Files,
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None => ".",
    }
}

/// What is known of a path in an image that has no shell to look with.
pub fn unseen(path: &str, denied: &[Denied], member: &Member) -> ImagePath {
    // `mkdir` finds a folder that exists before it finds that it may not write.
    let is_absent = path.starts_with('/') && denied.iter().any(|denied| denied.is_folder && denied.path == path);
    let content = if path == "/tmp" || member.empty_volumes.iter().any(|volume| volume == path) {
        Content::Empty
    } else if is_absent || member.empty_volumes.iter().any(|volume| is_within(path, volume)) {
        Content::Absent
    } else {
        Content::Files
    };
    ImagePath { path: path.into(), content, owner: None }
}

pub fn is_allowed(place: &ImagePath, member: &Member) -> bool {
    let is_system = place.path == "/" || ["/proc", "/sys", "/dev"].iter().any(|root| is_within(&place.path, root));
    let is_in_the_way =
        |mount: &Mount| is_within(&place.path, &mount.path) || mount.is_claim && is_within(&mount.path, &place.path);
    place.content != Content::Files && !is_system && !member.mounts.iter().any(is_in_the_way)
}

/// Where scratch space may help with a denied path, the likeliest first.
pub fn options<'a>(
    denied: &Denied,
    own: &'a ImagePath,
    above: &'a ImagePath,
    scratch: &BTreeSet<String>,
) -> Vec<&'a ImagePath> {
    let has_sibling = scratch.iter().any(|folder| *folder != own.path && parent(folder) == above.path);
    match own.content {
        Content::Files => vec![above],
        Content::Empty => vec![own, above],
        Content::Absent if denied.is_folder && !has_sibling && !TEMPORARY.contains(&above.path.as_str()) => {
            vec![own, above]
        }
        Content::Absent if denied.is_folder => vec![above, own],
        Content::Absent => vec![above],
    }
}

/// Adds a folder. It stands in for those inside it that the program makes itself, and would hide those of the `image`.
pub fn add(scratch: &mut BTreeSet<String>, folder: &str, image: &BTreeSet<String>) {
    scratch.retain(|inner| !is_within(inner, folder) || image.contains(inner));
    scratch.insert(folder.into());
}

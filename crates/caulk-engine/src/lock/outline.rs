//! Finds the entries of a lock that is laid out as caulk writes it, without parsing them.
//!
//! It never decides that a text is wrong. At any other layout it gives up, and the whole text is read as YAML.

use std::ops::Range;
use std::sync::OnceLock;

use super::entry::Entry;
use crate::report::Finding;

/// Where an entry stands in the text, and what it says once it has been read.
#[derive(Debug)]
pub(super) struct LazyEntry {
    pub name: Range<usize>,
    pub text: Range<usize>,
    pub entry: OnceLock<Box<Result<Entry, Finding>>>,
}

pub(super) const OPENING: [&str; 3] = ["apiVersion: caulk.dev/v1", "kind: ImageLock", "images:"];
pub(super) const ENTRY_START: &str = "  - name: ";
/// What every later line of an entry starts with.
const INDENT: &str = "    ";

pub(super) fn entries(text: &str) -> Option<Vec<LazyEntry>> {
    let mut opening = OPENING.iter();
    let mut entries: Vec<LazyEntry> = Vec::new();
    let mut next = text.len() - text.trim_start_matches('\u{feff}').len();
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let start = std::mem::replace(&mut next, end + 1);
        let line = &text[start..end];
        if line.starts_with(INDENT) && !entries.is_empty() {
            continue;
        }
        let line = line.trim_ascii_end();
        if line.is_empty() || line.trim_start_matches(' ').starts_with('#') {
            continue;
        }
        if let Some(expected) = opening.next() {
            if line != *expected {
                return None;
            }
            continue;
        }
        let name = line.strip_prefix(ENTRY_START).filter(|name| is_bare(name))?;
        if let Some(last) = entries.last_mut() {
            if text[last.name.clone()] >= *name {
                return None;
            }
            last.text.end = start;
        }
        let name = start + ENTRY_START.len()..start + line.len();
        entries.push(LazyEntry { name, text: start..text.len(), entry: OnceLock::new() });
    }
    Some(entries).filter(|entries| !entries.is_empty())
}

/// Whether `name` is its own value: it has no quotes, anchor, tag or comment.
fn is_bare(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric()) && memchr::memchr2(b' ', b'\t', name.as_bytes()).is_none()
}

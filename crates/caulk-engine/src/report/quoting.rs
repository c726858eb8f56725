//! Which lines a message may quote: none from a part of a text that may hold a Secret's values.
//!
//! This goes by the look of the text, because the lines that errors are about often can't be parsed, or have slipped
//! out of the object that they belong to. `report::redact` does the same for values.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use caulk_yaml::{Location, Source, words};
use foldhash::HashMap;
use memchr::memmem::find_iter;

/// Remembers what it has found out about each text.
#[derive(Default)]
pub struct Quoter(RefCell<HashMap<*const Source, SecretSpans>>);

impl Quoter {
    /// The line of a place and the part of it that is meant, if it gives nothing away and can't harm a terminal.
    pub fn quote<'a>(&self, location: &'a Location) -> Option<(&'a str, Range<usize>)> {
        let (text, mut known) = (&location.source.text, self.0.borrow_mut());
        // A checksum of a Secret lets a reader test guesses at it.
        let is_harmless = |line: &str| words::printable(line) == line && !line.contains("checksum");
        let (line, span) = location.first_line().filter(|(line, _)| is_harmless(line))?;
        let spans = known.entry(&raw const *location.source).or_insert_with(|| SecretSpans::new(text));
        (!spans.contain(line.as_ptr().addr() - text.as_ptr().addr(), text)).then_some((line, span))
    }
}

/// The documents of a text. Each is looked at when a line of it is first to be quoted.
#[derive(Debug)]
struct SecretSpans {
    /// Each with the offset in it from which it may hold a Secret's values.
    documents: Vec<(Range<usize>, OnceLock<Option<usize>>)>,
    has_secrets: OnceLock<bool>,
}

impl SecretSpans {
    fn new(text: &str) -> Self {
        let text = text.trim_ascii_end();
        let (mut documents, mut start) = (Vec::new(), 0);
        for end in find_iter(text.as_bytes(), "\n---").map(|at| at + 1).chain([text.len()]) {
            documents.push((start..end, OnceLock::new()));
            start = end;
        }
        Self { documents, has_secrets: OnceLock::new() }
    }

    /// `text` is the one that it was made from.
    fn contain(&self, offset: usize, text: &str) -> bool {
        let at = self.documents.partition_point(|(range, _)| range.end <= offset);
        let Some((range, from)) = self.documents.get(at) else { return false };
        let is_near_a_secret = || *self.has_secrets.get_or_init(|| is_about_a_secret(text));
        let from = from.get_or_init(|| secret_from(&text[range.clone()], is_near_a_secret));
        from.is_some_and(|from| offset >= range.start + from)
    }
}

/// The offset from which a document may hold a Secret's values.
fn secret_from(document: &str, is_near_a_secret: impl Fn() -> bool) -> Option<usize> {
    if document == "---\n" {
        return None;
    }
    let is_all_secret = match top_level(document, "kind:") {
        _ if is_about_a_secret(document) => true,
        // A patch that has a target needs no kind, or not the right one.
        Some(kind) => top_level(document, "data:").is_some() && !kind.contains("ConfigMap"),
        // A stray `---` cuts a Secret's values off from its kind.
        None => is_near_a_secret() || has_word(document, "data"),
    };
    if is_all_secret { Some(0) } else { first_patch_of_data(document) }
}

fn is_about_a_secret(text: &str) -> bool {
    let is_value = |at: usize| text[..at].trim_end_matches([' ', '\t', '\r', '\n', '"', '\'', '\\']).ends_with(':');
    places_of(text, "Secret").chain(places_of(text, "SecretList")).any(is_value) || has_word(text, "stringData")
}

/// The rest of the line that starts with `key`.
fn top_level<'a>(document: &'a str, key: &str) -> Option<&'a str> {
    let starts_line = |&at: &usize| at == 0 || document[..at].ends_with(['\n', '\u{feff}']);
    document[find_iter(document.as_bytes(), key).find(starts_line)? + key.len()..].lines().next().or(Some(""))
}

/// Where the first inline patch starts that names `data`. Its target may be a Secret without saying so.
fn first_patch_of_data(document: &str) -> Option<usize> {
    // The start and the indentation of the line with `patch:`, while the lines are that patch's.
    let mut patch: Option<(usize, usize)> = None;
    let mut start = document[..places_of(document, "patch").next()?].rfind('\n').map_or(0, |at| at + 1);
    for line in document[start..].split_inclusive('\n') {
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        let has_ended = patch.is_some_and(|(_, outer)| indent <= outer && !line.trim().is_empty());
        let is_key = has_word(line, "patch");
        if is_key && (patch.is_none() || has_ended) {
            patch = Some((start, indent));
        }
        // The line that ends a patch counts too, as it may only have lost its indentation.
        if let Some((first, _)) = patch.filter(|_| has_word(line, "data")) {
            return Some(first);
        }
        if has_ended && !is_key {
            patch = None;
        }
        start += line.len();
    }
    None
}

fn has_word(text: &str, word: &str) -> bool {
    places_of(text, word).next().is_some()
}

/// Where `word` stands with no letter beside it.
fn places_of(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let is_alone = move |&at: &usize| {
        let before = &text[..at];
        (!before.ends_with(is_letter) || before.ends_with("\\n")) && !text[at + word.len()..].starts_with(is_letter)
    };
    find_iter(text.as_bytes(), word).filter(is_alone)
}

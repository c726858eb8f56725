//! Cuts a stream into documents before parsing, so that they can be parsed side by side.
//!
//! This is exact: YAML forbids a line that starts with a document marker inside any scalar, and kubectl cuts at every
//! line that starts with `---`, whatever follows.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::scan;
use super::scan::BOM;
use crate::limits;

pub struct Split {
    /// Together they cover the text, but for a byte order mark. One more than the limit at most.
    pub ranges: Vec<Range<usize>>,
    /// Whether the text is strictly JSON, objects one after another, which no marker may come between.
    pub is_json: bool,
}

pub fn documents(text: &str) -> Split {
    let start = text.len() - text.trim_start_matches(BOM).len();
    let json = json_cuts(text, start);
    let is_json = json.is_some();
    let mut cuts = json.unwrap_or_else(|| yaml_cuts(text, start));
    cuts.insert(0, start);
    cuts.push(text.len());
    let ranges = cuts.windows(2).map(|pair| pair[0]..pair[1]).filter(|range| !range.is_empty());
    Split { ranges: ranges.take(limits::DOCUMENTS + 1).collect(), is_json }
}

/// Where each later object starts, if the text is JSON objects one after another, as `jq` writes them.
fn json_cuts(text: &str, start: usize) -> Option<Vec<usize>> {
    let json = &text[start..];
    if !json.trim_ascii_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
    let mut cuts = Vec::new();
    while let Some(value) = values.next() {
        value.ok()?;
        cuts.push(text.len() - json[values.byte_offset()..].trim_ascii_start().len());
    }
    Some(cuts)
}

fn yaml_cuts(text: &str, start: usize) -> Vec<usize> {
    let lines_with = |marker: &'static str| {
        memchr::memmem::find_iter(text.as_bytes(), marker).filter(move |&at| at == start || text[..at].ends_with('\n'))
    };
    let after_line = |at: usize| text[at..].find('\n').map_or(text.len(), |length| at + length + 1);
    let ends = lines_with("...").filter(|&at| scan::is_marker(&text[at..], "...")).map(after_line);
    let mut cuts: Vec<_> = lines_with("---").chain(ends).collect();
    cuts.sort_unstable();
    cuts
}

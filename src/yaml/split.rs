//! Cuts a stream into documents before parsing, so that they can be parsed side by side.
//!
//! This is exact: YAML forbids a line that starts with a document marker inside any scalar.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::scan::{self, BOM};

/// Ranges that together cover `text`, but for a byte order mark.
pub fn documents(text: &str) -> Vec<Range<usize>> {
    let start = text.len() - text.trim_start_matches(BOM).len();
    let mut cuts = json_cuts(text, start).unwrap_or_else(|| yaml_cuts(text, start));
    cuts.insert(0, start);
    cuts.push(text.len());
    cuts.windows(2).map(|pair| pair[0]..pair[1]).filter(|range| !range.is_empty()).collect()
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
    let markers = |marker: &'static str| {
        memchr::memmem::find_iter(text.as_bytes(), marker)
            .filter(move |&at| (at == start || text[..at].ends_with('\n')) && scan::is_marker(&text[at..], marker))
    };
    let after_line = |at: usize| text[at..].find('\n').map_or(text.len(), |length| at + length + 1);
    let mut cuts: Vec<_> = markers("---").chain(markers("...").map(after_line)).collect();
    cuts.sort_unstable();
    cuts
}

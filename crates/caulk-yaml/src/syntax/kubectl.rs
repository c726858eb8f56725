//! Where kubectl's parser and the YAML standard part ways.
//!
//! The parsers here follow the standard. What charts really write is brought to mean what it does to kubectl, and the
//! rest is refused: the two readings would differ, and nothing later could notice.

use std::borrow::Cow;

use super::error::Problem;
use super::event::{Failure, Token};
use super::positions::{Positions, Shape};
use super::scan;

/// kubectl ends a line at each of these too.
const OTHER_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A document as kubectl hands it to its parser: `---#` is a marker, and the last line is ended. No offset moves.
pub fn as_parsed(text: &str) -> Cow<'_, str> {
    let mut parsed = Cow::from(text);
    if text.starts_with("---#") {
        parsed.to_mut().replace_range(..3, "   ");
    }
    // Only a block scalar can tell.
    if !text.ends_with('\n') && text.contains(['|', '>']) {
        parsed.to_mut().push_str(scan::line_break(text));
    }
    parsed
}

/// kubectl takes a `|` or `>` that stands on a line of its own right under its key, and the standard wants it indented.
/// If a parser failed at one, this is `text` with the two lines joined. No offset moves.
pub fn with_indicator_joined(text: &str, failed_at: usize) -> Option<String> {
    let line_start = text.get(..failed_at)?.rfind('\n')? + 1;
    let column = text[line_start..].find(|c| c != ' ').filter(|&at| text[line_start + at..].starts_with(['|', '>']))?;
    let mut above = &text[..line_start];
    let key_line = loop {
        let (rest, line) = above.trim_end().rsplit_once('\n').unwrap_or(("", above.trim_end()));
        if !line.trim_start().starts_with('#') {
            break line;
        }
        above = rest;
    };
    let key = key_line.split_once(": #").map_or(key_line, |(key, _)| &key_line[..=key.len()]);
    let end = above.trim_end().len() - key_line.len() + key.len();
    let is_under_its_key = key.ends_with(':') && key.len() - key.trim_start_matches([' ', '-']).len() == column;
    is_under_its_key.then(|| [&text[..end], &" ".repeat(line_start - end), &text[line_start..]].concat())
}

/// Helm would start a document at `---kind: Pod`, kubectl refuses it, and to the standard it is a key.
pub fn check_marker(text: &str) -> Result<(), Failure> {
    if text.starts_with("---") && !scan::has_start_marker(text) {
        return Err((Problem::Ambiguous("put `---` on a line of its own"), 0));
    }
    // kubectl looks for markers only after a line feed, and drops what follows one that it finds later.
    match memchr::memchr_iter(b'\r', text.as_bytes()).find(|&at| text[at + 1..].starts_with("---")) {
        Some(at) => Err((Problem::Ambiguous("end lines with LF or CRLF"), at)),
        None => Ok(()),
    }
}

pub fn check_anchor(name: &str, at: usize) -> Result<(), Failure> {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')) {
        return Ok(());
    }
    Err((Problem::Ambiguous("name an anchor with letters, digits, `-` and `_`"), at))
}

/// To kubectl, `[?a]` holds a key and `[a:]` a string. To the standard it is the other way round.
pub fn check_in_brackets(plain: &Token<'_>, text: &str) -> Result<(), Failure> {
    let help = match text.as_bytes()[plain.span.end..] {
        _ if plain.text.starts_with('?') => "put quotes around a value that starts with `?`",
        [b':', b',' | b']' | b'}' | b'[' | b'{', ..] => "put a space after the colon",
        _ => return Ok(()),
    };
    Err((Problem::Ambiguous(help), plain.span.start))
}

/// The offsets of the line breaks that only kubectl knows, the last one first.
pub fn other_breaks(text: &str) -> Vec<usize> {
    if text.is_ascii() { Vec::new() } else { text.rmatch_indices(OTHER_BREAKS).map(|(at, _)| at).collect() }
}

pub fn stray_break(at: usize) -> Failure {
    let help =
        r"this line holds U+0085, U+2028 or U+2029; remove it, or write an escape like `\u2028` in double quotes";
    (Problem::Ambiguous(help), at)
}

/// Reads those of `breaks` that come before the end of `node`. Go's writer leaves them in block scalars, each with the
/// block's indentation after it, and JSON in quotes.
pub fn take_breaks(node: &mut Token<'_>, breaks: &mut Vec<usize>, text: &str) -> Result<(), Failure> {
    let mut margin = None;
    while let Some(at) = breaks.pop_if(|at| *at < node.span.end) {
        let is_inside = at >= node.span.start;
        let Some(after) = text[at..].strip_prefix(&OTHER_BREAKS[1..]).filter(|_| is_inside) else {
            return Err(stray_break(at));
        };
        let is_text = match node.shape {
            Shape::BlockScalar => after
                .starts_with(margin.get_or_insert_with(|| " ".repeat(scan::column(text, node.span.start))).as_str()),
            Shape::SingleQuoted | Shape::DoubleQuoted => !text[..at].ends_with(' ') && !after.starts_with(' '),
            _ => false,
        };
        if !is_text {
            return Err(stray_break(at));
        }
    }
    if let Some(margin) = margin {
        for line_break in ["\u{2028}", "\u{2029}"] {
            node.text = node.text.replace(&[line_break, &margin].concat(), line_break).into();
        }
    }
    Ok(())
}

/// `text` with spaces for the tabs on blank lines between values. kubectl takes such a line after an unquoted scalar
/// alone, so nearly any edit above one would make the document unreadable.
pub fn without_loose_tabs<'a>(text: &'a str, positions: &Positions) -> Cow<'a, str> {
    let mut cleaned = Cow::from(text);
    if memchr::memchr(b'\t', text.as_bytes()).is_none() {
        return cleaned;
    }
    for node in positions.nodes.iter().filter(|node| node.shape == Shape::Plain) {
        let after = text[node.span().end..].trim_start_matches([' ', '\t']);
        let blank = text.len() - after.len()..text.len() - after.trim_ascii_start().len();
        if text[blank.clone()].contains('\t') {
            cleaned.to_mut().replace_range(blank.clone(), &text[blank].replace('\t', " "));
        }
    }
    cleaned
}

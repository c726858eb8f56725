//! Small pieces of English for messages.

use std::fmt::{Display, Write};

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const ALIKE: f64 = 0.8;
    nearest(word, candidates).into_iter().next().filter(|candidate| similarity(word, candidate) >= ALIKE)
}

/// The candidates, the most like `word` first.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut scored: Vec<_> = candidates.into_iter().map(|candidate| (similarity(word, candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

pub fn similarity(a: &str, b: &str) -> f64 {
    // The measure is quadratic, and the start of a long word tells enough.
    let start = |word: &str| word[..word.floor_char_boundary(100)].to_lowercase();
    strsim::jaro_winkler(&start(a), &start(b))
}

/// What to tell someone who wrote `word` where one of `choices` belongs.
pub fn did_you_mean(word: &str, choices: &[&str]) -> String {
    match closest(word, choices.iter().copied()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("use one of {}", list(choices.iter().map(|choice| format!("`{choice}`")), usize::MAX)),
    }
}

/// The items with commas between, and a count in place of those past the first `most`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut text = String::new();
    for (at, item) in items.by_ref().take(most).enumerate() {
        _ = write!(text, "{}{item}", if at == 0 { "" } else { ", " });
    }
    match items.count() {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}

/// `1 pod`, `2 pods`.
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `text` with one space for each run of spaces and line breaks.
pub fn in_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// `text` with its control characters escaped, so that it can't steer a terminal or forge a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && c != '\t' { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// As one word of a shell.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:=@+,".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

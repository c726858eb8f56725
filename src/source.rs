//! Input text with its name, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// One file, or standard input.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// Built by the first message that needs a line number.
    newlines: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), newlines: OnceLock::new() })
    }

    /// The line, from 1, that holds the byte at `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        let newlines = self.newlines.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        newlines.partition_point(|&newline| newline < offset) + 1
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Range<usize>,
    /// False where the line may hold a Secret's values.
    pub is_quotable: bool,
}

impl Location {
    pub fn line(&self) -> usize {
        self.source.line_of(self.span.start)
    }

    /// The first line of the place, and the part of that line which the place covers.
    pub fn quote(&self) -> Option<(&str, Range<usize>)> {
        const LONGEST: usize = 400;
        let text = &self.source.text;
        let start =
            text.get(..self.span.start)?.rfind(['\n', '\u{feff}']).map_or(0, |at| text.ceil_char_boundary(at + 1));
        let line = text[start..].lines().next()?;
        let within = |offset: usize| line.floor_char_boundary(offset - start);
        (self.is_quotable && line.len() <= LONGEST).then(|| (line, within(self.span.start)..within(self.span.end)))
    }
}

/// Whether `text` has the word `Secret`, as any text does that holds one or patches one by kind.
pub fn mentions_secret(text: &str) -> bool {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphabetic);
    let bytes = text.as_bytes();
    memchr::memmem::find_iter(bytes, "Secret")
        .any(|at| !is_letter(bytes[..at].last()) && !is_letter(bytes.get(at + "Secret".len())))
}

//! Input text with its name, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Bytes between two offsets whose line is known.
const BLOCK: usize = 1024;

/// One file, or standard input.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// How many lines end before each block. Built by the first message that needs a line number.
    newlines: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), newlines: OnceLock::new() })
    }

    /// A file that a host has read and rewritten, so that only its name is known.
    pub fn named(name: impl Into<String>) -> Arc<Self> {
        Self::new(name, "")
    }

    /// Whether it is what a shell leaves when the command before `>` fails.
    pub fn is_blank(&self) -> bool {
        self.text.trim_start_matches('\u{feff}').trim_ascii().is_empty()
    }

    /// The line, from 1, that holds the byte at `offset`.
    fn line_of(&self, offset: usize) -> usize {
        let count = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count();
        let (bytes, offset) = (self.text.as_bytes(), offset.min(self.text.len()));
        let before = self.newlines.get_or_init(|| {
            let mut before = vec![0];
            for block in bytes.chunks(BLOCK) {
                before.push(before[before.len() - 1] + count(block));
            }
            before
        });
        before[offset / BLOCK] + count(&bytes[offset - offset % BLOCK..offset]) + 1
    }

    /// The line that holds the byte at `offset`, without its line feed, unless it is longer than `longest`.
    fn line_around(&self, offset: usize, longest: usize) -> Option<Range<usize>> {
        let (bytes, offset) = (self.text.as_bytes(), offset.min(self.text.len()));
        let (from, to) = (offset.saturating_sub(longest + 1), bytes.len().min(offset + longest + 1));
        let start = memchr::memrchr(b'\n', &bytes[from..offset]).map_or(from, |at| from + at + 1);
        let end = memchr::memchr(b'\n', &bytes[offset..to]).map_or(to, |at| offset + at);
        Some(start..end).filter(|line| line.len() <= longest)
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Location {
    pub fn line(&self) -> usize {
        self.source.line_of(self.span.start)
    }

    /// `None` in a file of which only the name is known.
    pub fn known_line(&self) -> Option<usize> {
        (!self.source.text.is_empty()).then(|| self.line())
    }

    /// The first line of the place, and the part of that line which the place covers, unless it is empty or long.
    pub fn first_line(&self) -> Option<(&str, Range<usize>)> {
        const LONGEST: usize = 400;
        let whole = self.source.line_around(self.span.start, LONGEST).filter(|line| !line.is_empty())?;
        let line = self.source.text[whole.clone()].trim_start_matches('\u{feff}');
        let start = whole.end - line.len();
        let line = line.trim_end_matches('\r');
        let within = |offset: usize| line.floor_char_boundary(offset.saturating_sub(start));
        Some((line, within(self.span.start)..within(self.span.end)))
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.source.name)?;
        self.known_line().map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

//! A reader for the YAML that templates render: indented maps and lists, line by line.
//!
//! It never decides that a text is wrong. At an anchor, a tag, a tab, or anything else that it isn't sure of, it gives
//! up, and the general reader starts over. It also hands that reader the odd value with escapes, folds or brackets.

use std::collections::VecDeque;

use super::general::General;
use crate::syntax::event::{Event, Events, Failure, GAVE_UP, Token};
use crate::syntax::positions::Shape;
use crate::syntax::{scalar, scan};

/// YAML allows a key 1,024 characters.
const LONGEST_KEY: usize = 1000;
/// The events of one line are held until it is read, and the limits only apply once they are handed on.
const MOST_EVENTS: usize = 1000;

#[derive(Clone, Copy)]
struct Open {
    column: usize,
    is_list: bool,
}

/// What a line is to the collections that are open.
#[derive(PartialEq)]
enum Line {
    StartsValue,
    NextEntry,
}

pub struct Simple<'a> {
    text: &'a str,
    /// Where the next line starts; `None` for a text that isn't worth trying.
    next_line: Option<usize>,
    open: Vec<Open>,
    /// The colon of a key whose value wasn't on its line.
    waiting_colon: Option<usize>,
    ready: VecDeque<Event<'a>>,
}

impl<'a> Events<'a> for Simple<'a> {
    #[inline(always)]
    fn next(&mut self) -> Result<Event<'a>, Failure> {
        if self.ready.is_empty() {
            self.next_line = self.next_line.and_then(|start| self.line(start));
        }
        match self.ready.pop_front() {
            Some(event) if self.next_line.is_some() => Ok(event),
            _ => Err(GAVE_UP),
        }
    }
}

/// Each step returns the offset of the next line, or `None` to give up.
impl<'a> Simple<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut reader = Self {
            text,
            next_line: None,
            open: Vec::with_capacity(8),
            waiting_colon: None,
            ready: VecDeque::with_capacity(16),
        };
        // Not `all`, whose early exit keeps the loop from being vectorised.
        let is_ascii = text.bytes().fold(true, |all, byte| all & (matches!(byte, b' '..=b'~') | (byte == b'\n')));
        if is_ascii || text.chars().all(|c| c == '\n' || scalar::is_printable(c)) {
            reader.next_line = if scan::has_start_marker(text) { reader.rest_of_line("---".len()) } else { Some(0) };
        }
        reader
    }

    /// The end of the text reads as a line break.
    fn byte(&self, at: usize) -> u8 {
        scan::byte_at(self.text, at).unwrap_or(b'\n')
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn is_dash(&self, at: usize) -> bool {
        self.byte(at) == b'-' && self.is_blank(at + 1)
    }

    fn skip_spaces(&self, mut at: usize) -> usize {
        while self.text.as_bytes().get(at) == Some(&b' ') {
            at += 1;
        }
        at
    }

    /// Like [`Self::skip_spaces`], eight bytes at a time, since half of a manifest is indentation.
    fn skip_indentation(&self, mut at: usize) -> usize {
        const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
        while let Some(bytes) = self.text.as_bytes().get(at..).and_then(<[u8]>::first_chunk) {
            let others = u64::from_le_bytes(*bytes) ^ SPACES;
            if others != 0 {
                return at + others.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        self.skip_spaces(at)
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', self.text.as_bytes().get(at..).unwrap_or_default())
            .map_or(self.text.len(), |length| at + length)
    }

    /// Passes over spaces and a comment, which are all that may follow a value.
    fn rest_of_line(&self, at: usize) -> Option<usize> {
        match self.skip_spaces(at) {
            end if self.byte(end) == b'\n' => Some(end + 1),
            end if self.byte(end) == b'#' && end > at => Some(self.line_end(end) + 1),
            _ => None,
        }
    }

    #[inline(always)]
    fn push(&mut self, shape: Shape, span: std::ops::Range<usize>, text: impl Into<std::borrow::Cow<'a, str>>) {
        self.ready.push_back(Event::Node(Token::new(shape, span, text)));
    }

    fn line(&mut self, mut start: usize) -> Option<usize> {
        let mut at = self.skip_indentation(start);
        while at < self.text.len() && matches!(self.byte(at), b'\n' | b'#') {
            start = self.line_end(at) + 1;
            at = self.skip_spaces(start);
        }
        if at >= self.text.len() {
            return self.finish();
        }
        let mut is_first_of_its_collection = self.settle(at - start, self.is_dash(at))? == Line::StartsValue;
        while self.is_dash(at) {
            if self.ready.len() > MOST_EVENTS {
                return None;
            }
            if is_first_of_its_collection {
                self.begin(Shape::BlockList, at, at - start);
            }
            (at, is_first_of_its_collection) = (self.skip_spaces(at + 1), true);
        }

        let Some((key, colon)) = self.key(at).filter(|_| at > start || !self.text[at..].starts_with(['-', '.'])) else {
            return if is_first_of_its_collection { self.value(at) } else { None };
        };
        if is_first_of_its_collection {
            self.begin(Shape::BlockMap, at, at - start);
        }
        self.ready.push_back(Event::Node(key));
        let next = self.rest_of_line(colon + 1);
        self.waiting_colon = next.map(|_| colon);
        next.or_else(|| self.value(self.skip_spaces(colon + 1)))
    }

    fn begin(&mut self, shape: Shape, at: usize, column: usize) {
        self.open.push(Open { column, is_list: shape == Shape::BlockList });
        self.push(shape, at..at, "");
    }

    /// Closes what a line at `column` ends. `None` if the line then fits nowhere.
    fn settle(&mut self, column: usize, is_dash: bool) -> Option<Line> {
        let Some(parent) = self.open.last() else { return Some(Line::StartsValue) };
        if let Some(colon) = self.waiting_colon.take() {
            if column > parent.column || column == parent.column && is_dash {
                return Some(Line::StartsValue);
            }
            self.push(Shape::Omitted, colon..colon + 1, "");
        }
        while self
            .open
            .pop_if(|open| open.column > column || open.column == column && open.is_list && !is_dash)
            .is_some()
        {
            self.ready.push_back(Event::Close(None));
        }
        let innermost = self.open.last()?;
        (innermost.column == column && innermost.is_list == is_dash).then_some(Line::NextEntry)
    }

    #[inline(never)]
    fn finish(&mut self) -> Option<usize> {
        self.open.first()?;
        if let Some(colon) = self.waiting_colon.take() {
            self.push(Shape::Omitted, colon..colon + 1, "");
        }
        self.ready.extend(self.open.drain(..).map(|_| Event::Close(None)).chain([Event::Finish]));
        Some(self.text.len())
    }

    /// The key at `at`, if there is one, and the offset of its colon.
    fn key(&self, at: usize) -> Option<(Token<'a>, usize)> {
        let key = match self.byte(at) {
            b'"' | b'\'' => self.bare_quoted(at)?,
            _ if self.starts_plain(at) => {
                let end = self.plain_end(at);
                Token::new(Shape::Plain, at..end, &self.text[at..end])
            }
            _ => return None,
        };
        let colon = key.span.end;
        (self.byte(colon) == b':' && self.is_blank(colon + 1) && colon - at < LONGEST_KEY).then_some((key, colon))
    }

    fn starts_plain(&self, at: usize) -> bool {
        scan::is_of_a_name(self.byte(at)) || !b"\n?:,[]{}#&*!|>'\"%@`".contains(&self.byte(at))
    }

    /// Where plain text stops on this line: before `: `, ` #`, or the line's end, and before any spaces there.
    #[inline(always)]
    fn plain_end(&self, at: usize) -> usize {
        // Most are one short word, for which a search would take longer to start than to run.
        let word_end = at + scan::word_length(&self.text.as_bytes()[at..]);
        let is_all = self.byte(word_end) == b'\n' || self.byte(word_end) == b':' && self.is_blank(word_end + 1);
        if is_all { word_end } else { self.search_plain_end(at) }
    }

    fn search_plain_end(&self, at: usize) -> usize {
        let stops = |&end: &usize| match self.byte(end) {
            b':' => self.is_blank(end + 1),
            b'#' => self.byte(end - 1) == b' ',
            _ => true,
        };
        let candidates = memchr::memchr3_iter(b':', b'#', b'\n', &self.text.as_bytes()[at..]).map(|offset| at + offset);
        let end = candidates.into_iter().find(stops).unwrap_or(self.text.len());
        at + self.text[at..end].trim_ascii_end().len()
    }

    /// A quoted scalar that is just the text between its quotes.
    fn bare_quoted(&self, at: usize) -> Option<Token<'a>> {
        let quote = self.byte(at);
        let end = at + 1 + memchr::memchr3(quote, b'\\', b'\n', &self.text.as_bytes()[at + 1..])?;
        let shape = if quote == b'"' { Shape::DoubleQuoted } else { Shape::SingleQuoted };
        (self.byte(end) == quote && self.byte(end + 1) != b'\'')
            .then(|| Token::new(shape, at..end + 1, &self.text[at + 1..end]))
    }

    fn value(&mut self, at: usize) -> Option<usize> {
        let parent = self.open.last()?.column;
        match self.byte(at) {
            b'|' | b'>' => self.block_scalar(at, parent),
            b'"' | b'\'' if let Some(node) = self.bare_quoted(at) => {
                let end = node.span.end;
                self.ready.push_back(Event::Node(node));
                self.rest_of_line(end)
            }
            b'{' | b'[' if self.text[at..].starts_with("{}") || self.text[at..].starts_with("[]") => {
                self.push(if self.byte(at) == b'{' { Shape::FlowMap } else { Shape::FlowList }, at..at, "");
                self.ready.push_back(Event::Close(Some(at + 2)));
                self.rest_of_line(at + 2)
            }
            b'"' | b'\'' | b'[' | b'{' => self.delegate(at, self.end_of_deeper_lines(at, parent)),
            _ if self.starts_plain(at) && !self.is_dash(at) => self.plain(at, parent),
            _ => None,
        }
    }

    /// The start of the first later line that has something on it and is indented no deeper than `parent`.
    fn end_of_deeper_lines(&self, at: usize, parent: usize) -> usize {
        let mut start = self.line_end(at) + 1;
        while start < self.text.len() {
            let content = self.skip_indentation(start);
            if content <= start + parent && self.byte(content) != b'\n' {
                break;
            }
            start = self.line_end(content) + 1;
        }
        start.min(self.text.len())
    }

    /// Has the general reader read `at..end` as a document, which must be one value with no anchor, alias or tag.
    #[cold]
    fn delegate(&mut self, at: usize, end: usize) -> Option<usize> {
        let mut events = General::new(&self.text[at..end]);
        let mut value_end = at;
        loop {
            let event = match events.next().ok().filter(|_| self.ready.len() <= MOST_EVENTS)? {
                Event::Finish => return self.rest_of_line(value_end).map(|_| end),
                Event::Close(bracket) => Event::Close(Some(at + bracket?)),
                Event::Node(node) if node.anchor != 0 || node.tag.is_some() || node.shape == Shape::Alias => {
                    return None;
                }
                Event::Node(node) => Event::Node(Token { span: at + node.span.start..at + node.span.end, ..node }),
            };
            if let Event::Close(Some(end)) | Event::Node(Token { span: std::ops::Range { end, .. }, .. }) = event {
                value_end = end;
            }
            self.ready.push_back(event);
        }
    }

    /// Lines that are indented deeper than `parent` continue a plain scalar, each joined by a space.
    fn plain(&mut self, at: usize, parent: usize) -> Option<usize> {
        let mut end = self.plain_end(at);
        let mut content = std::borrow::Cow::from(&self.text[at..end]);
        loop {
            let next = self.rest_of_line(end)?;
            let more = self.skip_indentation(next);
            let has_comment = || self.byte(self.skip_spaces(end)) == b'#';
            if more <= next + parent || has_comment() || matches!(self.byte(more), b'\n' | b'#') {
                // Should deeper text follow an empty line, `settle` gives up there.
                self.push(Shape::Plain, at..end, content);
                return Some(next);
            }
            end = self.plain_end(more);
            content.to_mut().extend([" ", &self.text[more..end]]);
        }
    }

    #[inline(never)]
    fn block_scalar(&mut self, at: usize, parent: usize) -> Option<usize> {
        let strips = self.byte(at + 1) == b'-';
        let first = self.rest_of_line(at + 1 + usize::from(strips))?;
        let (start, end) = (self.skip_spaces(first), self.end_of_deeper_lines(at, parent));
        let indent = start - first;
        if indent <= parent || self.byte(start) == b'\n' || !self.text[..end].ends_with('\n') {
            return None;
        }
        if self.byte(at) == b'>' {
            return self.delegate(at, end);
        }
        let mut content = String::with_capacity(end - first);
        let mut line = first;
        while line < end {
            let line_end = self.line_end(line);
            let margin = (line + indent).min(line_end);
            if self.skip_indentation(line) < margin {
                return None;
            }
            content.extend([&self.text[margin..line_end], "\n"]);
            line = line_end + 1;
        }
        content.truncate(content.trim_end_matches('\n').len() + usize::from(!strips));
        self.push(Shape::BlockScalar, start..scan::block_scalar_end(self.text, end, &content), content);
        Some(end)
    }
}

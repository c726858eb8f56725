//! A document as a series of events, from either of two readers that give the same ones.
//!
//! [`General`] is granit-parser, which reads all of YAML and words every error. [`Simple`] reads only the plain block
//! style that nearly all charts render, several times as fast, and gives up at anything else.

mod general;
mod simple;

use std::borrow::Cow;
use std::ops::Range;

pub use general::General;
pub use simple::Simple;

use super::error::Problem;
use super::layout::Shape;
use super::scalar::{self, Dialect, Tag};
use crate::value::{Text, Value};

/// A problem and its offset in the document.
pub type Failure = (Problem, usize);

/// The failure of a shortcut. It is never shown: the general reader starts over.
pub const GAVE_UP: Failure = (Problem::Unverified, 0);

#[derive(Debug, PartialEq)]
pub enum Event<'a> {
    /// A scalar, an alias, or the start of a collection.
    Node(Node<'a>),
    /// The end of a collection, with the offset just past its bracket if it has one.
    Close(Option<usize>),
    Finish,
}

#[derive(Debug, PartialEq)]
pub struct Node<'a> {
    pub shape: Shape,
    /// Only its start counts for a collection.
    pub span: Range<usize>,
    /// A scalar's content, or the name of an alias whose anchor isn't in this document.
    pub text: Cow<'a, str>,
    /// The id of the node's anchor, or of the anchor that an alias names. Zero for none.
    pub anchor: usize,
    pub tag: Option<Tag>,
}

impl<'a> Node<'a> {
    fn new(shape: Shape, span: Range<usize>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { shape, span, text: text.into(), anchor: 0, tag: None }
    }

    pub fn is_merge_key(&self) -> bool {
        self.text == "<<" && self.tag.map_or(self.shape == Shape::Plain, |tag| tag == Tag::Merge)
    }

    /// Whether, as a key, it is just its text.
    pub fn is_string_key(&self) -> bool {
        matches!(self.shape, Shape::Plain | Shape::SingleQuoted | Shape::DoubleQuoted)
            && !self.is_merge_key()
            && matches!(self.non_string(Dialect::Kubectl), Ok(None))
    }

    /// What a scalar means, where that is something other than its text as a string.
    #[inline]
    pub fn non_string(&self, dialect: Dialect) -> Result<Option<Value>, Problem> {
        match (self.tag, self.shape) {
            (Some(tag), _) => scalar::resolve_tagged(&self.text, tag),
            (None, Shape::Plain | Shape::Omitted) => scalar::resolve(&self.text, dialect),
            (None, _) => Ok(None),
        }
    }
}

pub trait Events<'a> {
    fn next(&mut self) -> Result<Event<'a>, Failure>;

    /// The anchors so far, by id, with their names.
    fn anchor_names(&mut self) -> Vec<(usize, Text)> {
        Vec::new()
    }
}

/// Whether the two readers agree on `text`; `None` if the simple one gives up on it.
#[cfg(any(test, fuzzing))]
pub fn readers_agree(text: &str) -> Option<bool> {
    fn all<'a>(mut events: impl Events<'a>) -> Option<Vec<Event<'a>>> {
        let mut all = Vec::new();
        loop {
            match events.next().ok()? {
                Event::Finish => return Some(all),
                // The splicer finds a list's first dash by itself.
                Event::Node(node) if node.shape == Shape::BlockList => {
                    all.push(Event::Node(Node { span: 0..0, ..node }))
                }
                event => all.push(event),
            }
        }
    }
    all(Simple::new(text)).map(|simple| all(General::new(text)) == Some(simple))
}

//! What a reader makes of a document: a series of events.

use std::borrow::Cow;
use std::ops::Range;

use super::error::Problem;
use super::positions::Shape;
use super::scalar;
use super::scalar::{Dialect, Tag};
use crate::value::{Text, Value};

/// A problem and its offset in the document.
pub type Failure = (Problem, usize);

/// The failure of a shortcut. It is never shown: the general reader starts over.
pub const GAVE_UP: Failure = (Problem::Unverified, 0);

#[derive(Debug, PartialEq)]
pub enum Event<'a> {
    /// A scalar, an alias, or the start of a collection.
    Node(Token<'a>),
    /// The end of a collection, with the offset just past its bracket if it has one.
    Close(Option<usize>),
    Finish,
}

/// The start of a node, as a reader finds it.
#[derive(Debug, PartialEq)]
pub struct Token<'a> {
    pub shape: Shape,
    /// Only its start counts for a collection.
    pub span: Range<usize>,
    /// A scalar's content, or the name of an alias whose anchor isn't in this document.
    pub text: Cow<'a, str>,
    /// The id of the node's anchor, or of the anchor that an alias names. Zero for none.
    pub anchor: usize,
    pub tag: Option<Tag>,
}

impl<'a> Token<'a> {
    pub fn new(shape: Shape, span: Range<usize>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { shape, span, text: text.into(), anchor: 0, tag: None }
    }

    pub fn has_anchor(&self) -> bool {
        self.anchor != 0 && self.shape != Shape::Alias
    }

    pub fn is_merge_key(&self) -> bool {
        self.text == "<<" && self.tag.map_or(self.shape == Shape::Plain, |tag| tag == Tag::Merge)
    }

    /// Whether, as a key, it is just its text.
    #[inline(always)]
    pub fn is_string_key(&self) -> bool {
        matches!(self.shape, Shape::Plain | Shape::SingleQuoted | Shape::DoubleQuoted)
            && !self.is_merge_key()
            && matches!(self.non_string(Dialect::Kubectl), Ok(None))
    }

    /// What a scalar means, where that is something other than its text as a string.
    #[inline(always)]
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

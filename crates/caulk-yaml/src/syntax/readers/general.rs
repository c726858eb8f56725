//! granit-parser's events, with their spans set right.

use std::ops::Range;

use granit_parser::{Event as Raw, Parser, ScalarStyle, StrInput, StructureStyle};

use crate::syntax::error::Problem;
use crate::syntax::event::{Event, Events, Failure, Token};
use crate::syntax::positions::Shape;
use crate::syntax::scalar::Tag;
use crate::syntax::{kubectl, scan};
use crate::value::Text;

/// What `!!` stands for.
const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

pub struct General<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    names: Vec<(usize, Text)>,
    /// For each open collection, whether it is in brackets.
    open: Vec<bool>,
    /// Where the last scalar or alias ended.
    last_end: usize,
    /// Those of kubectl's own line breaks that are still to come.
    other_breaks: Vec<usize>,
}

impl<'a> General<'a> {
    pub fn new(text: &'a str) -> Self {
        let options = granit_parser::options! {
            emit_anchor_events: true,
            emit_unresolved_aliases: true,
            emit_comments: false,
        };
        Self {
            text,
            parser: Parser::new_from_str_with_options(text, options),
            names: Vec::new(),
            open: Vec::new(),
            last_end: 0,
            other_breaks: kubectl::other_breaks(text),
        }
    }

    fn scalar(&self, style: ScalarStyle, span: Range<usize>, content: std::borrow::Cow<'a, str>) -> Token<'a> {
        match style {
            _ if style.is_omitted() => Token::new(Shape::Omitted, self.omitted_span(span), ""),
            _ if style.is_plain() => Token::new(Shape::Plain, span, content),
            _ if style.is_single_quoted() => Token::new(Shape::SingleQuoted, span, content),
            _ if style.is_double_quoted() => Token::new(Shape::DoubleQuoted, span, content),
            _ => Token::new(
                Shape::BlockScalar,
                span.start..scan::block_scalar_end(self.text, span.end, &content),
                content,
            ),
        }
    }

    /// The parser puts an omitted value before its colon, or for a `? key` without one, at whatever comes next.
    fn omitted_span(&self, span: Range<usize>) -> Range<usize> {
        if scan::byte_at(self.text, span.end) == Some(b':') {
            span.start..span.end + 1
        } else if scan::next_token(self.text, self.last_end) >= span.start {
            self.last_end..self.last_end
        } else {
            span
        }
    }

    fn collection(&mut self, shape: Shape, start: usize) -> Token<'a> {
        self.open.push(matches!(shape, Shape::FlowMap | Shape::FlowList));
        Token::new(shape, start..start, "")
    }
}

impl<'a> Events<'a> for General<'a> {
    fn next(&mut self) -> Result<Event<'a>, Failure> {
        loop {
            let Some(event) = self.parser.next() else {
                return self.other_breaks.pop().map_or(Ok(Event::Finish), |at| Err(kubectl::stray_break(at)));
            };
            let (event, span) = event.map_err(|error| Problem::of_parser(&error, self.text))?;
            let span = span.byte_range().unwrap_or_default();
            let (mut node, anchor, tag) = match event {
                Raw::Scalar { value, style, anchor_id, tag, .. } => (self.scalar(style, span, value), anchor_id, tag),
                Raw::SequenceStart { style, anchor_id, tag, .. } => {
                    let shape = if style == StructureStyle::Block { Shape::BlockList } else { Shape::FlowList };
                    (self.collection(shape, span.start), anchor_id, tag)
                }
                Raw::MappingStart { style, anchor_id, tag, .. } => {
                    let has_brace = self.text[span.clone()].starts_with('{');
                    let flow = if has_brace { Shape::FlowMap } else { Shape::FlowPair };
                    let shape = if style == StructureStyle::Block { Shape::BlockMap } else { flow };
                    (self.collection(shape, span.start), anchor_id, tag)
                }
                Raw::Alias { anchor_id, .. } => (Token::new(Shape::Alias, span, ""), anchor_id, None),
                Raw::UnresolvedAlias { name, .. } => (Token::new(Shape::Alias, span, name), 0, None),
                Raw::SequenceEnd { .. } | Raw::MappingEnd { .. } => {
                    return Ok(Event::Close((self.open.pop() == Some(true)).then_some(span.start + 1)));
                }
                Raw::Anchor { anchor_id, name, .. } => {
                    kubectl::check_anchor(&name, span.start)?;
                    self.names.push((anchor_id, name.into()));
                    continue;
                }
                _ => continue,
            };
            if !node.span.is_empty() {
                self.last_end = node.span.end;
            }
            if node.shape == Shape::Plain && self.open.contains(&true) {
                kubectl::check_in_brackets(&node, self.text)?;
            }
            kubectl::take_breaks(&mut node, &mut self.other_breaks, self.text)?;
            let tag = tag.map(|tag| Tag::named(tag.suffix_in_namespace(STANDARD_TAGS).as_deref()));
            return Ok(Event::Node(Token { anchor, tag, ..node }));
        }
    }

    fn anchor_names(&mut self) -> Vec<(usize, Text)> {
        std::mem::take(&mut self.names)
    }
}

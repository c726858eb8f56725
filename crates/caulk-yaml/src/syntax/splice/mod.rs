//! Turns the difference between two values into the least change to the text of the first.
//!
//! The splicer walks the document once, in order, copying the text that stays and writing what is new. An alias comes
//! after its anchor, so by then it is known whether the anchor still has the value that the alias must stand for.

mod block;
mod flow;
mod plan;

use std::ops::Range;

use foldhash::HashMap;

use super::emit::{After, Emitter, Flow, Style};
use super::positions::{NodeId, Positions, ROOT, Shape};
use super::scan;
use crate::value::Value;

/// `text` ends in a line break.
pub fn splice(text: &str, positions: &Positions, old: &Value, new: &Value) -> String {
    let mut splicer = Splicer {
        text,
        positions,
        style: Style::of_document(text, positions),
        out: String::with_capacity(2 * text.len()),
        copied: 0,
        edited_anchors: HashMap::default(),
    };
    if let Some(root) = positions.nodes.get(ROOT) {
        splicer.update(ROOT, old, new, Slot { start: root.span().start, context: Context::Root });
    }
    splicer.copy_to(text.len());
    splicer.out
}

/// The place of a value in its parent.
#[derive(Clone, Copy)]
struct Slot {
    /// Just past the colon or dash that introduces the value. Its anchor and tag come after this.
    start: usize,
    context: Context,
}

#[derive(Clone, Copy)]
enum Context {
    Root,
    /// After a key or a dash that stands at `column`.
    Block {
        after: After,
        column: usize,
    },
    /// Inside brackets. `lacks_colon` is for the value of `a` in `{a, b: 1}`.
    Flow {
        flow: Flow,
        lacks_colon: bool,
    },
}

struct Splicer<'a> {
    text: &'a str,
    positions: &'a Positions,
    style: Style,
    out: String,
    /// The text before this offset is dealt with.
    copied: usize,
    /// The anchors whose value changed, with the new one, and those that are gone, with `None`.
    edited_anchors: HashMap<NodeId, Option<Value>>,
}

impl Splicer<'_> {
    fn copy_to(&mut self, offset: usize) {
        if offset > self.copied {
            self.out.push_str(&self.text[self.copied..offset]);
            self.copied = offset;
        }
    }

    fn skip_to(&mut self, offset: usize) {
        self.copied = self.copied.max(offset);
    }

    fn emitter(&mut self) -> Emitter<'_> {
        Emitter::new(&mut self.out, self.style)
    }

    fn span(&self, node: NodeId) -> Range<usize> {
        self.positions.nodes.at(node).span()
    }

    /// Whether some alias among `nodes` no longer stands for what it did.
    fn has_stale_alias(&self, nodes: Range<NodeId>) -> bool {
        let is_stale = |anchor: Option<NodeId>| anchor.is_none_or(|anchor| self.edited_anchors.contains_key(&anchor));
        self.positions.aliases_in(nodes).iter().any(|&(_, anchor)| is_stale(anchor))
    }

    /// Notes that the text of `nodes` is gone, and their anchors with it.
    fn forget(&mut self, nodes: Range<NodeId>) {
        let anchors = nodes.filter(|&node| self.positions.nodes.at(node).has_anchor);
        self.edited_anchors.extend(anchors.map(|anchor| (anchor, None)));
    }

    fn update(&mut self, id: NodeId, old: &Value, new: &Value, slot: Slot) {
        let node = self.positions.nodes.at(id);
        let is_unchanged = old == new;
        if is_unchanged && !self.has_stale_alias(self.positions.subtree(id)) {
            return;
        }
        if node.has_anchor && !is_unchanged {
            self.edited_anchors.insert(id, Some(new.clone()));
        }
        let keeps_shape = new.has_children() && old.has_children() && old.is_map() == new.is_map();
        match node.shape {
            Shape::Alias if self.anchor_became(id, new) => {}
            Shape::BlockMap | Shape::BlockList if keeps_shape => self.edit_block(id, old, new, slot),
            Shape::FlowMap | Shape::FlowList if keeps_shape => self.edit_flow(id, old, new, slot),
            Shape::Plain | Shape::SingleQuoted | Shape::DoubleQuoted if !node.has_tag && fits_in_place(new) => {
                self.replace_scalar(id, new, slot);
            }
            _ => {
                self.forget(self.positions.subtree(id));
                match slot.context {
                    Context::Root => self.replace_root(new),
                    Context::Block { after, column } => self.replace_block(id, new, slot.start, after, column),
                    Context::Flow { flow, lacks_colon } => self.replace_flow(id, new, slot.start, flow, lacks_colon),
                }
            }
        }
    }

    /// Whether the anchor of `alias` was edited to `value`, so that the alias can stay.
    fn anchor_became(&self, alias: NodeId, value: &Value) -> bool {
        let anchor = self.positions.aliases_in(alias..alias + 1).first().and_then(|(_, anchor)| *anchor);
        anchor.and_then(|anchor| self.edited_anchors.get(&anchor)).is_some_and(|edited| edited.as_ref() == Some(value))
    }

    /// Keeps the scalar's anchor, and its kind of quotes.
    fn replace_scalar(&mut self, id: NodeId, new: &Value, slot: Slot) {
        let (span, shape) = (self.span(id), self.positions.nodes.at(id).shape);
        self.copy_to(span.start);
        self.skip_to(span.end);
        let mut emitter = self.emitter();
        match (new, shape, slot.context) {
            (Value::String(text), Shape::SingleQuoted, _) => emitter.single_quoted(text),
            (Value::String(text), Shape::DoubleQuoted, _) => emitter.double_quoted(text),
            (_, _, Context::Flow { flow, .. }) => emitter.flow(new, flow),
            _ => emitter.scalar(new),
        }
    }

    fn replace_root(&mut self, new: &Value) {
        let span = self.span(ROOT);
        self.copy_to(span.start);
        self.skip_to(span.end);
        let is_json = scan::byte_at(self.text, span.start) == Some(b'{');
        self.emitter().flow(new, Flow { is_json, ..Flow::INLINE });
    }
}

fn fits_in_place(value: &Value) -> bool {
    !value.has_children() && !value.str().contains('\n')
}

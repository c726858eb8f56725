//! Edits where indentation gives the structure.

use std::ops::Range;

use super::plan::{Child, Edit};
use super::{Context, Slot, Splicer};
use crate::syntax::emit::After;
use crate::syntax::positions::{NodeId, Shape};
use crate::syntax::scan;
use crate::value::Value;

/// A block collection while it is being edited.
struct OpenBlock {
    children: Vec<Child>,
    /// Each entry's text, from its key or dash to the end of its last line.
    extents: Vec<Range<usize>>,
    column: usize,
    /// Whether the output stands where the first entry starts, with no entry written yet.
    is_open: bool,
}

impl Splicer<'_> {
    pub(super) fn edit_block(&mut self, id: NodeId, old: &Value, new: &Value, slot: Slot) {
        let mut block = self.measure_block(id, old, slot);
        let edits = self.plan(id, &block.children, old, new);
        let outer_style = self.style;
        if old.is_map() && edits.iter().any(|edit| matches!(edit, Edit::Add { value, .. } if value.has_children())) {
            self.style = outer_style.near(self.text, self.positions, id);
        }

        self.copy_to(block.extents[0].start);
        for edit in edits {
            match edit {
                Edit::Keep { at, old, new } => {
                    self.approach(&block, block.extents[at].start);
                    self.update_entry(&block, at, old, new);
                }
                Edit::Drop { at } => {
                    self.drop_entry(&block, at);
                    continue;
                }
                Edit::Add { key, value } => {
                    let allows_literals = self.begin_entry(&block);
                    self.emitter().allowing_literals(allows_literals).block_entry(key, value, block.column);
                }
                Edit::Move { at, old, new } => {
                    self.begin_entry(&block);
                    let resume = std::mem::replace(&mut self.copied, block.extents[at].start);
                    self.update_entry(&block, at, old, new);
                    self.copied = resume;
                    if self.has_block_scalar_before(self.nodes_of(block.children[at]).end) {
                        self.skip_blank_lines();
                    }
                }
            }
            block.is_open = false;
        }
        self.style = outer_style;
    }

    fn measure_block(&self, id: NodeId, old: &Value, slot: Slot) -> OpenBlock {
        // The parser starts a list that isn't indented after its first dash.
        let is_list_under_key = old.is_list() && matches!(slot.context, Context::Block { after: After::Key, .. });
        let mut start = if is_list_under_key { scan::next_content(self.text, slot.start) } else { self.span(id).start };
        let column = scan::column(self.text, start);
        let children = self.children(id, old);
        let extent = |child: &Child| {
            let extent = start..scan::entry_end(self.text, self.span(child.value).end.max(start), column);
            start = scan::next_token(self.text, extent.end);
            extent
        };
        OpenBlock { extents: children.iter().map(extent).collect(), children, column, is_open: true }
    }

    fn update_entry(&mut self, block: &OpenBlock, at: usize, old: &Value, new: &Value) {
        let (Child { key, value }, extent) = (block.children[at], &block.extents[at]);
        let start = key.map_or(Some(extent.start + 1), |key| scan::past(self.text, self.span(key).end, b':'));
        if start.is_none() && old != new {
            // A `? key` that had no value.
            self.copy_to(extent.end);
            self.emitter().new_line(block.column);
            self.out.push(':');
            return self.emitter().allowing_literals(false).block_value(new, After::Key, block.column);
        }
        let start = start.unwrap_or(extent.end);
        let context =
            Context::Block { after: if key.is_some() { After::Key } else { After::Dash }, column: block.column };
        self.update(value, old, new, Slot { start, context });
        self.copy_to(extent.end);
    }

    /// Brings the output to the entry at `start`, whatever was added or dropped before it.
    fn approach(&mut self, block: &OpenBlock, start: usize) {
        let gap = &self.text[self.copied.min(start)..start];
        if !block.is_open && gap.is_empty() {
            self.emitter().new_line(block.column);
        } else if block.is_open {
            // The first entries were dropped, so their indentation or their parent's dash serves what comes next.
            let next = start - gap.trim_ascii_start().len();
            let is_comment = next < start;
            if is_comment && self.out.trim_end_matches(' ').ends_with('\n') {
                self.out.truncate(self.out.trim_end_matches(' ').len());
                self.skip_to(scan::line_start(self.text, next));
            } else {
                self.skip_to(next);
            }
        }
    }

    /// Starts the line of a new entry, and tells whether that entry may end in a literal block.
    fn begin_entry(&mut self, block: &OpenBlock) -> bool {
        if !block.is_open {
            self.emitter().new_line(block.column);
        }
        self.is_safe_after_literal(self.copied)
    }

    /// A literal block would take a following line of spaces for its own.
    fn is_safe_after_literal(&self, line_end: usize) -> bool {
        let next_lines = self.text[line_end..].lines();
        next_lines.take_while(|line| line.trim_ascii().is_empty()).all(str::is_empty)
    }

    fn drop_entry(&mut self, block: &OpenBlock, at: usize) {
        let extent = &block.extents[at];
        let nodes = self.nodes_of(block.children[at]);
        let follows_block_scalar = self.has_block_scalar_before(nodes.start);
        self.forget(nodes);
        let has_comment_above = self.text[self.copied.min(extent.start)..extent.start].contains('#');
        if has_comment_above && block.is_open {
            self.approach(block, extent.start);
            self.copy_to(extent.start);
        } else if has_comment_above || !(block.is_open || follows_block_scalar) {
            self.copy_to(scan::previous_line_end(self.text, extent.start));
        }
        self.skip_to(extent.end);
        // A merge is only dropped to be written out, so what its comment says still holds.
        let after_value = &self.text[self.span(block.children[at].value).end.min(extent.end)..extent.end];
        for comment in scan::comments(after_value).filter(|_| self.text[extent.start..].starts_with("<<:")) {
            let lines = if block.is_open { [comment, ""] } else { ["", comment] };
            self.out.push_str(lines[0]);
            self.emitter().new_line(block.column);
            self.out.push_str(lines[1]);
        }
        if follows_block_scalar {
            self.skip_blank_lines();
        }
    }

    /// Blank lines that come to follow a block scalar can become part of its value.
    fn has_block_scalar_before(&self, node: NodeId) -> bool {
        const NODES_SEARCHED: usize = 1000;
        (0..node).rev().take(NODES_SEARCHED).any(|id| self.positions.nodes.at(id).shape == Shape::BlockScalar)
    }

    fn skip_blank_lines(&mut self) {
        let next = self.text.len() - self.text[self.copied..].trim_ascii_start().len();
        self.skip_to(scan::previous_line_end(self.text, next));
    }

    /// Replaces all that follows a key or a dash, but for the comments beside the old value.
    pub(super) fn replace_block(&mut self, id: NodeId, new: &Value, start: usize, after: After, column: usize) {
        let (text, span, shape) = (self.text, self.span(id), self.positions.nodes.at(id).shape);
        let line_end = scan::line_end(text, span.end.max(start));
        let end = scan::entry_end(text, line_end, column);
        let (before, behind) = if shape.is_block_collection() || shape == Shape::BlockScalar {
            (&text[start..scan::line_end(text, start).min(span.start.max(start))], "")
        } else {
            (&text[start..span.start.max(start)], &text[span.end.max(start)..end])
        };
        // Comments on lines of their own keep their lines; the first one beside the old value moves beside the key.
        let (beside, below) = behind.split_at(scan::line_end(behind, 0));
        let is_empty_brackets =
            matches!(shape, Shape::FlowMap | Shape::FlowList) && self.positions.subtree(id).len() == 1;
        let inside = if is_empty_brackets { &text[span] } else { "" };
        let mut comments =
            scan::comments(before).chain(scan::comments(inside)).chain(scan::comments(beside)).peekable();

        self.copy_to(start);
        self.skip_to(end);
        if comments.peek().is_none() && below.is_empty() {
            let allows_literals = self.is_safe_after_literal(end);
            return self.emitter().allowing_literals(allows_literals).block_value(new, after, column);
        }
        let inner = self.emitter().inner_column(new, after, column);
        if !new.has_children() {
            self.emitter().allowing_literals(false).block_value(new, after, column);
        }
        for (at, comment) in comments.enumerate() {
            if at == 0 {
                self.out.push(' ')
            } else {
                self.emitter().new_line(inner)
            }
            self.out.push_str(comment);
        }
        self.out.push_str(below);
        if new.has_children() {
            let allows_literals = self.is_safe_after_literal(end);
            let mut emitter = self.emitter().allowing_literals(allows_literals);
            emitter.new_line(inner);
            emitter.block(new, inner);
        }
    }
}

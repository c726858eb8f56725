//! Edits inside brackets, which is all of JSON.

use std::ops::Range;

use super::plan::{Child, Edit};
use super::{Context, Slot, Splicer};
use crate::syntax::emit::{Flow, Indent};
use crate::syntax::positions::{NodeId, Shape};
use crate::syntax::scan;
use crate::value::Value;

impl Splicer<'_> {
    pub(super) fn edit_flow(&mut self, id: NodeId, old: &Value, new: &Value, slot: Slot) {
        let children = self.children(id, old);
        let mut start = scan::next_token(self.text, self.span(id).start + 1);
        let extent = |child: &Child| {
            let extent = start..self.span(child.value).end.max(start);
            start = scan::next_token(self.text, scan::past(self.text, extent.end, b',').unwrap_or(extent.end));
            extent
        };
        let extents: Vec<_> = children.iter().map(extent).collect();
        let flow = self.flow_style(id, children[0], &extents, slot);

        self.copy_to(extents[0].start);
        let mut is_first = true;
        for edit in self.plan(id, &children, old, new) {
            match edit {
                Edit::Keep { at, old, new } => {
                    match (is_first, at) {
                        (true, _) => self.cross_without_comma(extents[at].start),
                        (false, 0) => self.separate(flow),
                        (false, _) => {}
                    }
                    self.update_flow_entry(children[at], &extents[at], old, new, flow);
                }
                Edit::Drop { at } => {
                    self.forget(self.nodes_of(children[at]));
                    self.cross_without_comma(extents[at].start);
                    self.skip_to(extents[at].end);
                    continue;
                }
                Edit::Add { key, value } => {
                    if !is_first {
                        self.separate(flow);
                    }
                    self.emitter().flow_entry(key, value, flow);
                }
                Edit::Move { at, old, new } => {
                    if !is_first {
                        self.separate(flow);
                    }
                    let resume = std::mem::replace(&mut self.copied, extents[at].start);
                    self.update_flow_entry(children[at], &extents[at], old, new, flow);
                    self.copied = resume;
                }
            }
            is_first = false;
        }
    }

    /// How the entries of the collection `id` are written.
    fn flow_style(&self, id: NodeId, first: Child, extents: &[Range<usize>], slot: Slot) -> Flow {
        let (text, open) = (self.text, self.span(id).start);
        let outer = match slot.context {
            Context::Flow { flow, .. } => flow,
            Context::Root | Context::Block { .. } => Flow::INLINE,
        };
        let sample = self.positions.nodes.at(first.key.unwrap_or(first.value));
        let is_quoted = sample.shape == Shape::DoubleQuoted;
        let is_spaced = match (first.key, extents) {
            (Some(_), _) => scan::byte_at(text, sample.span().end + 1) == Some(b' ') || !is_quoted,
            (None, [_, second, ..]) => !text[..second.start].ends_with(','),
            (None, _) => outer.is_spaced,
        };
        let indent_of = |at: usize| {
            let line = &text[scan::line_start(text, at)..];
            let width = line.len() - line.trim_start_matches([' ', '\t']).len();
            Indent { fill: if line.starts_with('\t') { '\t' } else { ' ' }, width }
        };
        let lines = text[open..extents[0].start].contains('\n').then(|| {
            let line = indent_of(extents[0].start);
            (line, Indent { width: line.width.saturating_sub(indent_of(open).width), ..line })
        });
        Flow { is_json: is_quoted || (outer.is_json && first.key.is_none()), is_spaced, lines }
    }

    fn update_flow_entry(&mut self, child: Child, extent: &Range<usize>, old: &Value, new: &Value, flow: Flow) {
        let key_end = child.key.map(|key| self.span(key).end);
        let after_colon = key_end.and_then(|end| scan::past(self.text, end, b':'));
        let context = Context::Flow { flow, lacks_colon: key_end.is_some() && after_colon.is_none() };
        self.update(child.value, old, new, Slot { start: after_colon.or(key_end).unwrap_or(extent.start), context });
        self.copy_to(extent.end);
    }

    /// Writes a comma and what follows one. A comment beside the last entry stays on that entry's line.
    fn separate(&mut self, flow: Flow) {
        self.out.push(',');
        let next = scan::next_token(self.text, self.copied);
        let is_last = matches!(scan::byte_at(self.text, next), Some(b']' | b'}'));
        if is_last && flow.lines.is_some() && self.text[self.copied..next].contains('\n') {
            self.copy_to(scan::line_end(self.text, self.copied));
        }
        self.emitter().flow_gap(flow);
    }

    /// Passes over the comma before the entry at `start`. The rest of the gap stays only if it holds a comment.
    fn cross_without_comma(&mut self, start: usize) {
        if self.copied < start && self.text[self.copied..start].contains('#') {
            let comma = scan::next_token(self.text, self.copied);
            self.copy_to(comma);
            self.skip_to(comma + 1);
            self.copy_to(start);
        }
        self.skip_to(start);
    }

    pub(super) fn replace_flow(&mut self, id: NodeId, new: &Value, start: usize, flow: Flow, lacks_colon: bool) {
        let node = self.positions.nodes.at(id);
        let is_omitted = node.shape == Shape::Omitted;
        self.copy_to(if is_omitted { start } else { scan::next_token(self.text, start) });
        self.skip_to(node.span().end);
        if lacks_colon {
            self.out.push(':');
        }
        if self.out.ends_with(':') && (is_omitted || flow.is_spaced || !flow.is_json) {
            self.out.push(' ');
        }
        self.emitter().flow(new, flow);
    }
}

//! Writes new values, in the style of the text around them.

use std::fmt::Write;

use super::positions::{NodeId, Positions, ROOT, Shape};
use super::scalar::Brackets;
use super::{scalar, scan};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub line_break: &'static str,
    /// How far a map is indented under its key.
    pub map_indent: usize,
    /// How far the dashes of a list are indented under its key.
    pub list_indent: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { line_break: "\n", map_indent: 2, list_indent: 2 }
    }
}

impl Style {
    pub fn of_document(text: &str, positions: &Positions) -> Self {
        let plain = Self { line_break: scan::line_break(text), ..Self::default() };
        if positions.nodes.is_empty() { plain } else { plain.near(text, positions, ROOT) }
    }

    /// This style, corrected by the first examples that are found inside `node`.
    pub fn near(self, text: &str, positions: &Positions, node: NodeId) -> Self {
        /// Enough to find an example, and few enough that many edits in one large document stay linear.
        const NODES_SEARCHED: usize = 200;
        let example = |shape: Shape| {
            for map in positions
                .subtree(node)
                .take(NODES_SEARCHED)
                .filter(|&id| positions.nodes.at(id).shape == Shape::BlockMap)
            {
                let mut pairs = positions.pairs(map).take(NODES_SEARCHED);
                if let Some((key, _)) = pairs.find(|&(_, value)| positions.nodes.at(value).shape == shape) {
                    return Some(positions.nodes.at(key).span());
                }
            }
            None
        };
        let indent_of = |shape: Shape| {
            let key = example(shape)?;
            let content = scan::next_content(text, scan::past(text, key.end, b':')?);
            scan::column(text, content).checked_sub(scan::column(text, key.start))
        };
        let map_indent = indent_of(Shape::BlockMap).filter(|&indent| indent > 0).unwrap_or(self.map_indent);
        Self { map_indent, list_indent: indent_of(Shape::BlockList).unwrap_or(self.list_indent), ..self }
    }
}

/// What a value follows, outside brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum After {
    Key,
    Dash,
}

/// How to write values inside brackets.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// Quote every string, as JSON does.
    pub is_json: bool,
    /// Put a space after each colon and comma.
    pub is_spaced: bool,
    /// Where entries go on lines of their own: the line's indentation, and the indentation of one level.
    pub lines: Option<(Indent, Indent)>,
}

/// JSON may be indented with tabs.
#[derive(Clone, Copy, Debug)]
pub struct Indent {
    pub fill: char,
    pub width: usize,
}

impl Flow {
    pub const INLINE: Self = Self { is_json: false, is_spaced: true, lines: None };

    pub fn nested(self) -> Self {
        let lines = self.lines.map(|(line, level)| (Indent { width: line.width + level.width, ..level }, level));
        Self { lines, ..self }
    }
}

pub struct Emitter<'a> {
    out: &'a mut String,
    style: Style,
    /// Whether a string of several lines may be written as a `|` block, which would swallow some kinds of next line.
    allows_literals: bool,
}

/// `value` as a YAML document.
pub fn to_yaml(value: &Value) -> String {
    let mut text = String::new();
    Emitter::new(&mut text, Style::default()).yaml_document(value);
    text
}

/// `value` as YAML on one line.
pub fn inline(value: &Value) -> String {
    let mut text = String::new();
    Emitter::new(&mut text, Style::default()).flow(value, Flow::INLINE);
    text
}

impl<'a> Emitter<'a> {
    pub fn new(out: &'a mut String, style: Style) -> Self {
        Self { out, style, allows_literals: true }
    }

    #[must_use]
    pub fn allowing_literals(self, allows_literals: bool) -> Self {
        Self { allows_literals, ..self }
    }

    pub fn yaml_document(&mut self, value: &Value) {
        if value.has_children() {
            self.block(value, 0);
        } else {
            self.scalar(value);
        }
        self.new_line(0);
    }

    pub fn json_document(&mut self, value: &Value) {
        let indent = |width| Indent { fill: ' ', width };
        self.flow(value, Flow { is_json: true, is_spaced: true, lines: Some((indent(0), indent(2))) });
        self.new_line(0);
    }

    pub fn new_line(&mut self, column: usize) {
        self.indented_line(Indent { fill: ' ', width: column });
    }

    fn indented_line(&mut self, indent: Indent) {
        const SPACES: &str = "                                ";
        self.out.push_str(self.style.line_break);
        match SPACES.get(..indent.width).filter(|_| indent.fill == ' ') {
            Some(spaces) => self.out.push_str(spaces),
            None => self.out.extend(std::iter::repeat_n(indent.fill, indent.width)),
        }
    }

    /// The entries of a collection that has some, starting where the output stands, which is at `column`.
    pub fn block(&mut self, value: &Value, column: usize) {
        let entries = value.entries().iter().map(|(key, value)| (Some(key.as_str()), value));
        for (at, (key, value)) in entries.chain(value.items().iter().map(|item| (None, item))).enumerate() {
            if at > 0 {
                self.new_line(column);
            }
            self.block_entry(key, value, column);
        }
    }

    /// `key: value`, or `- value` without a key.
    pub fn block_entry(&mut self, key: Option<&str>, value: &Value, column: usize) {
        if let Some(key) = key {
            self.string(key, Brackets::Outside);
            self.out.push(':');
            self.block_value(value, After::Key, column);
        } else {
            self.out.push('-');
            self.block_value(value, After::Dash, column);
        }
    }

    /// What follows the colon of a key, or the dash of an item, that stands at `column`.
    pub fn block_value(&mut self, value: &Value, after: After, column: usize) {
        let inner = self.inner_column(value, after, column);
        if value.has_children() && after == After::Key {
            self.new_line(inner);
        } else {
            self.out.push(' ');
        }
        match value {
            _ if value.has_children() => self.block(value, inner),
            Value::String(text) if self.allows_literals && suits_literal(text) => self.literal(text, inner),
            _ => self.scalar(value),
        }
    }

    pub fn inner_column(&self, value: &Value, after: After, column: usize) -> usize {
        match value {
            _ if after == After::Dash => column + "- ".len(),
            Value::List(_) => column + self.style.list_indent,
            _ => column + self.style.map_indent,
        }
    }

    fn literal(&mut self, text: &str, column: usize) {
        self.out.push_str(if text.ends_with('\n') { "|" } else { "|-" });
        for line in text.lines() {
            self.new_line(if line.is_empty() { 0 } else { column });
            self.out.push_str(line);
        }
    }

    pub fn flow(&mut self, value: &Value, flow: Flow) {
        let (open, close) = match value {
            Value::Map(_) => ('{', '}'),
            Value::List(_) => ('[', ']'),
            Value::String(text) if flow.is_json => return self.double_quoted(text),
            Value::String(text) => return self.string(text, Brackets::Inside),
            _ => return self.scalar(value),
        };
        self.out.push(open);
        let entries = value.entries().iter().map(|(key, value)| (Some(key.as_str()), value));
        for (at, (key, value)) in entries.chain(value.items().iter().map(|item| (None, item))).enumerate() {
            if at > 0 {
                self.out.push(',');
            }
            if at > 0 || flow.lines.is_some() {
                self.flow_gap(flow.nested());
            }
            self.flow_entry(key, value, flow.nested());
        }
        if value.has_children() && flow.lines.is_some() {
            self.flow_gap(flow);
        }
        self.out.push(close);
    }

    /// What separates a comma from the next entry.
    pub fn flow_gap(&mut self, flow: Flow) {
        match flow.lines {
            Some((line, _)) => self.indented_line(line),
            None if flow.is_spaced => self.out.push(' '),
            None => {}
        }
    }

    pub fn flow_entry(&mut self, key: Option<&str>, value: &Value, flow: Flow) {
        match key {
            Some(key) if flow.is_json => self.double_quoted(key),
            Some(key) => self.string(key, Brackets::Inside),
            None => return self.flow(value, flow),
        }
        self.out.push_str(if flow.is_spaced || !flow.is_json { ": " } else { ":" });
        self.flow(value, flow);
    }

    fn string(&mut self, text: &str, brackets: Brackets) {
        if scalar::can_be_plain(text, brackets) { self.out.push_str(text) } else { self.double_quoted(text) }
    }

    /// A scalar or an empty collection, on one line and outside brackets.
    pub fn scalar(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.string(text, Brackets::Outside),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Number(number) => _ = write!(self.out, "{number}"),
            Value::Null => self.out.push_str("null"),
            Value::List(_) => self.out.push_str("[]"),
            Value::Map(_) => self.out.push_str("{}"),
        }
    }

    /// Falls back to double quotes for a string that needs an escape.
    pub fn single_quoted(&mut self, text: &str) {
        if text.chars().all(scalar::is_printable) {
            _ = write!(self.out, "'{}'", text.replace('\'', "''"));
        } else {
            self.double_quoted(text);
        }
    }

    /// Uses only the escapes that YAML and JSON share.
    pub fn double_quoted(&mut self, text: &str) {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' => self.out.push_str("\\\""),
                '\\' => self.out.push_str("\\\\"),
                '\n' => self.out.push_str("\\n"),
                '\t' => self.out.push_str("\\t"),
                _ if scalar::is_printable(c) => self.out.push(c),
                _ => _ = write!(self.out, "\\u{:04x}", u32::from(c)),
            }
        }
        self.out.push('"');
    }
}

/// Whether `text` has several lines and needs neither an escape nor an indentation or keep indicator.
fn suits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.lines().any(|line| line.ends_with(' '))
        && text.chars().all(|c| c == '\n' || scalar::is_printable(c))
}

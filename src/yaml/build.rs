//! Turns the parser's events for one document into a value and a layout.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};

use super::error::Problem;
use super::layout::{Layout, Node, NodeId, Shape, Written};
use super::scalar::{self, Dialect};
use super::scan;
use crate::limits;
use crate::value::{Map, Text, Value};

/// A problem and its offset in the document.
pub type Failure = (Problem, usize);

/// The value of an anchor, with what an alias of it costs against the limits.
#[derive(Clone, Debug)]
pub struct Anchored {
    value: Value,
    weight: usize,
    height: usize,
}

/// What the documents of one stream have in common.
pub struct Stream {
    dialect: Dialect,
    expansion: AtomicUsize,
    /// Helm 4 unwraps a `List` into documents, which can leave an alias in another document than its anchor.
    pub earlier_anchors: HashMap<Text, Anchored>,
}

impl Stream {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, expansion: AtomicUsize::new(0), earlier_anchors: HashMap::default() }
    }
}

#[derive(Debug, Default)]
pub struct Built {
    /// Null for a document with only comments.
    pub value: Value,
    pub layout: Layout,
    pub anchors: Vec<(Text, Anchored)>,
    /// The keys that repeat an earlier one.
    pub repeated_keys: Vec<NodeId>,
}

pub fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        emit_anchor_events: true,
        emit_unresolved_aliases: true,
        emit_comments: false,
    };
    Parser::new_from_str_with_options(text, options)
}

pub fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>, dialect: Dialect) -> Result<Value, Problem> {
    match tag {
        Some(tag) => scalar::resolve_tagged(if style.is_omitted() { "" } else { text }, tag.core_suffix()),
        None if style.is_plain() || style.is_omitted() => scalar::resolve(text, dialect),
        None => Ok(text.into()),
    }
}

pub fn build(text: &str, stream: &Stream) -> Result<Built, Failure> {
    /// Few manifests are denser than this, so the nodes are seldom moved while they grow.
    const BYTES_PER_NODE: usize = 8;
    let mut builder = Builder {
        text,
        stream,
        events: events(text),
        built: Built::default(),
        names: Vec::new(),
        anchors: HashMap::default(),
        items: Vec::new(),
        entries: Vec::with_capacity(32),
        weight: 0,
        deepest: 0,
    };
    builder.built.layout.nodes.reserve(text.len() / BYTES_PER_NODE);
    builder.document()?;
    let Builder { mut built, names, anchors, .. } = builder;
    built.anchors = names.into_iter().filter_map(|(id, name)| Some((name, anchors.get(&id)?.1.clone()))).collect();
    built.layout.nodes.shrink_to_fit();
    built.layout.irregular.sort_unstable_by_key(|(map, _)| *map);
    Ok(built)
}

struct Builder<'a> {
    text: &'a str,
    stream: &'a Stream,
    events: Parser<'a, StrInput<'a>>,
    built: Built,
    names: Vec<(usize, Text)>,
    anchors: HashMap<usize, (NodeId, Anchored)>,
    /// The children of all open collections, so that each collection is allocated once, at its final size.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
    /// The values so far, those that aliases stand for included.
    weight: usize,
    deepest: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Failure> {
        loop {
            match self.events.next() {
                Some(Ok((Event::Anchor { anchor_id, name, .. }, _))) => self.names.push((anchor_id, name.into())),
                Some(Ok((event, span))) => return Ok((event, Span::byte_range(&span).unwrap_or_default())),
                Some(Err(error)) => return Err(Problem::of_parser(&error, self.text)),
                None => return Err(self.syntax("the text ends too early", self.text.len())),
            }
        }
    }

    fn syntax(&self, cause: &str, at: usize) -> Failure {
        (Problem::Syntax { cause: cause.into(), help: "put `---` on a line of its own between documents" }, at)
    }

    fn document(&mut self) -> Result<(), Failure> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
                (event, span) if self.built.layout.nodes.is_empty() => self.built.value = self.node(event, span, 0)?,
                (_, span) => return Err(self.syntax("a second document starts here", span.start)),
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Value, Failure> {
        let id = self.built.layout.nodes.len();
        let (shape, anchor, has_tag) = describe(&event, &span);
        self.built.layout.nodes.push(Node::new(shape, span.start, anchor != 0, has_tag));
        let (weight_before, deepest_before) = (self.weight, std::mem::replace(&mut self.deepest, depth));
        self.weight += 1;

        let at_start = |problem| (problem, span.start);
        let (value, end) = match event {
            _ if depth > limits::DEPTH => return Err(at_start(Problem::TooDeep)),
            Event::Scalar { value: text, style, tag, .. } => {
                self.weight += text.len() / limits::BYTES_PER_VALUE;
                let value = scalar_value(&text, style, tag.as_deref(), self.stream.dialect).map_err(at_start)?;
                (value, self.scalar_end(shape, &text, span.end))
            }
            Event::Alias { anchor_id, .. } => {
                let (node, anchored) = self.anchors.get(&anchor_id).cloned().ok_or(at_start(Problem::CircularAlias))?;
                (self.expand(id, Some(node), anchored, depth).map_err(at_start)?, span.end)
            }
            Event::UnresolvedAlias { name, .. } => {
                let anchored = self.stream.earlier_anchors.get(&*name).ok_or(at_start(Problem::UnknownAlias))?;
                (self.expand(id, None, anchored.clone(), depth).map_err(at_start)?, span.end)
            }
            Event::SequenceStart { .. } => self.list(id, depth)?,
            Event::MappingStart { .. } => self.map(id, depth)?,
            _ => return Err(self.syntax("a value is missing", span.start)),
        };

        let after = self.built.layout.nodes.len();
        self.built.layout.nodes[id].close(end, after);
        if anchor != 0 {
            let (weight, height) = (self.weight - weight_before, self.deepest - depth);
            self.anchors.insert(anchor, (id, Anchored { value: value.clone(), weight, height }));
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    /// Where a scalar really ends. The parser puts an omitted one before its colon, and runs a block scalar on to the
    /// next token.
    fn scalar_end(&self, shape: Shape, value: &str, end: usize) -> usize {
        match shape {
            Shape::Omitted if scan::byte_at(self.text, end) == Some(b':') => end + 1,
            Shape::BlockScalar if self.text[scan::line_start(self.text, end)..end].trim_ascii().is_empty() => {
                let last_line_end = scan::previous_line_end(self.text, end);
                let keeps_empty_lines = value.ends_with("\n\n") || value == "\n";
                let content = &self.text[..last_line_end];
                if keeps_empty_lines { last_line_end } else { content.trim_end_matches(['\n', '\r']).len() }
            }
            _ => end,
        }
    }

    fn expand(&mut self, alias: NodeId, anchor: Option<NodeId>, of: Anchored, depth: usize) -> Result<Value, Problem> {
        self.built.layout.aliases.push((alias, anchor));
        self.weight += of.weight;
        self.deepest = depth + of.height;
        if self.stream.expansion.fetch_add(of.weight, Ordering::Relaxed) + of.weight > limits::EXPANSION {
            return Err(Problem::TooManyAliases);
        }
        if self.deepest > limits::DEPTH { Err(Problem::TooDeep) } else { Ok(of.value) }
    }

    /// A collection in brackets ends with them, and any other with its last child.
    fn collection_end(&self, id: NodeId, last_child: NodeId, closing: &Range<usize>) -> usize {
        let nodes = &self.built.layout.nodes;
        match nodes[id].shape {
            Shape::FlowMap | Shape::FlowList => closing.start + 1,
            _ => nodes[last_child].span().end,
        }
    }

    fn list(&mut self, id: NodeId, depth: usize) -> Result<(Value, usize), Failure> {
        let (first, mut last) = (self.items.len(), id);
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok((Value::List(self.items.drain(first..).collect()), self.collection_end(id, last, &span)));
            }
            last = self.built.layout.nodes.len();
            let item = self.node(event, span, depth + 1)?;
            self.items.push(item);
        }
    }

    fn map(&mut self, id: NodeId, depth: usize) -> Result<(Value, usize), Failure> {
        let (first, mut last) = (self.entries.len(), id);
        let mut merges = Vec::new();
        let end = loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break self.collection_end(id, last, &key_span);
            }
            let is_merge = is_merge_key(&event);
            let key =
                key_text(self.node(event, key_span.clone(), depth + 1)?).ok_or((Problem::BadKey, key_span.start))?;
            let (event, span) = self.next()?;
            last = self.built.layout.nodes.len();
            let mut value = self.node(event, span, depth + 1)?;
            if is_merge {
                merges.push(self.entries.len() - first);
                value = merged(&value).ok_or((Problem::BadMerge, key_span.start))?;
            }
            self.entries.push((key, value));
        };
        if merges.is_empty() && !has_repeats(&self.entries[first..]) {
            return Ok((Value::Map(self.entries.drain(first..).collect()), end));
        }
        let as_written = |(at, (key, value))| Written { key: merges.binary_search(&at).is_err().then_some(key), value };
        let written = self.entries.drain(first..).enumerate().map(as_written).collect();
        Ok((self.irregular_map(id, written), end))
    }

    /// Whatever comes last wins, be it a key or a merge, as in kubectl.
    fn irregular_map(&mut self, id: NodeId, written: Vec<Written>) -> Value {
        let mut seen = HashSet::default();
        let mut key_node = id + 1;
        for entry in &written {
            if entry.key.as_ref().is_some_and(|key| !seen.insert(key)) {
                self.built.repeated_keys.push(key_node);
            }
            let nodes = &self.built.layout.nodes;
            key_node = nodes[nodes[key_node].after()].after();
        }
        let map = last_wins(written.iter().flat_map(|entry| match &entry.key {
            Some(key) => vec![(key.clone(), entry.value.clone())],
            None => entry.value.entries().to_vec(),
        }));
        self.built.layout.irregular.push((id, written));
        Value::Map(map)
    }
}

/// A node's shape, its anchor's id (0 for none) and whether it has a tag.
fn describe(event: &Event<'_>, span: &Range<usize>) -> (Shape, usize, bool) {
    match event {
        Event::Scalar { style, anchor_id, tag, .. } => {
            let shape = match style {
                _ if style.is_omitted() => Shape::Omitted,
                _ if style.is_plain() => Shape::Plain,
                _ if style.is_single_quoted() => Shape::SingleQuoted,
                _ if style.is_double_quoted() => Shape::DoubleQuoted,
                _ => Shape::BlockScalar,
            };
            (shape, *anchor_id, tag.is_some())
        }
        Event::SequenceStart { style, anchor_id, tag, .. } => (
            if *style == StructureStyle::Block { Shape::BlockList } else { Shape::FlowList },
            *anchor_id,
            tag.is_some(),
        ),
        Event::MappingStart { style, anchor_id, tag, .. } => {
            let flow = if span.is_empty() { Shape::FlowPair } else { Shape::FlowMap };
            (if *style == StructureStyle::Block { Shape::BlockMap } else { flow }, *anchor_id, tag.is_some())
        }
        _ => (Shape::Alias, 0, false),
    }
}

fn is_merge_key(event: &Event<'_>) -> bool {
    matches!(event, Event::Scalar { value, style, tag: None, .. } if value == "<<" && style.is_plain())
}

/// JSON has only strings for keys, so `80` becomes `"80"` and `on` becomes `"true"`.
fn key_text(key: Value) -> Option<Text> {
    match key {
        Value::String(text) => Some(text),
        Value::Bool(_) | Value::Number(_) => Some(key.to_string().into()),
        Value::Null | Value::List(_) | Value::Map(_) => None,
    }
}

/// The entries that `<<: value` brings in. Of a list of maps, the first to have a key wins.
fn merged(value: &Value) -> Option<Value> {
    let maps = if value.is_list() { value.items() } else { std::slice::from_ref(value) };
    let entries = maps.iter().rev().flat_map(Value::entries).cloned();
    maps.iter().all(Value::is_map).then(|| Value::Map(last_wins(entries)))
}

fn last_wins(entries: impl Iterator<Item = (Text, Value)>) -> Map {
    let mut places = HashMap::default();
    let mut distinct: Vec<(Text, Value)> = Vec::new();
    for (key, value) in entries {
        let place = *places.entry(key.clone()).or_insert(distinct.len());
        match distinct.get_mut(place) {
            Some(entry) => entry.1 = value,
            None => distinct.push((key, value)),
        }
    }
    distinct.into_iter().collect()
}

fn has_repeats(entries: &[(Text, Value)]) -> bool {
    const LONGEST_SCAN: usize = 16;
    if entries.len() <= LONGEST_SCAN {
        return entries
            .iter()
            .enumerate()
            .any(|(at, (key, _))| entries[..at].iter().any(|(earlier, _)| earlier == key));
    }
    entries.iter().map(|(key, _)| key).collect::<HashSet<_>>().len() < entries.len()
}

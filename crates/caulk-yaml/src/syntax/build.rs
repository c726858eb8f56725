//! Turns the parser's events for one document into a value, and the positions of its nodes.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};

use super::error::Problem;
use super::event::{Event, Events, Failure, GAVE_UP, Token};
use super::kubectl;
use super::positions::{Node, NodeId, Positions, PositionsDraft, Shape, SourceEntry};
use super::readers::{General, Simple};
use super::scalar::Dialect;
use super::skim::skim;
use crate::limits;
use crate::value::{Map, Pool, Text, Value};

/// The value of an anchor, with what an alias of it costs against the limits.
#[derive(Clone, Debug)]
pub struct Anchored {
    value: Value,
    weight: usize,
    height: usize,
}

/// Tells, from a document's entries so far, that the value of its next key is of no use. It may then read as null.
pub type Unread = fn(&[(Text, Value)], &str) -> bool;

/// What the documents of one stream have in common.
pub struct Stream {
    dialect: Dialect,
    unread: Option<Unread>,
    expansion: AtomicUsize,
    /// The keys and values of the documents that are built.
    values: AtomicUsize,
    /// Helm 4 unwraps a `List` into documents, which can leave an alias in another document than its anchor.
    pub earlier_anchors: HashMap<Text, Anchored>,
}

impl Stream {
    pub fn new(dialect: Dialect, unread: Option<Unread>) -> Self {
        Self {
            dialect,
            unread,
            expansion: AtomicUsize::new(0),
            values: AtomicUsize::new(0),
            earlier_anchors: HashMap::default(),
        }
    }
}

#[derive(Debug)]
pub struct Built {
    /// Null for a document with only comments.
    pub value: Value,
    pub positions: Positions,
    pub anchors: Box<[(Text, Anchored)]>,
    /// The keys that repeat an earlier one.
    pub repeated_keys: Box<[NodeId]>,
}

pub fn build(text: &str, stream: &Stream) -> Result<Built, Failure> {
    build_sharing(text, stream, &mut Pool::default())
}

pub fn build_sharing(text: &str, stream: &Stream, pool: &mut Pool) -> Result<Built, Failure> {
    kubectl::check_marker(text)?;
    let text = &*kubectl::as_parsed(text);
    let built = match build_from(Simple::new(text), text, stream, stream.unread, pool) {
        Err((Problem::TooManyValues, at)) => return Err((Problem::TooManyValues, at)),
        Err(_) => build_in_general(text, stream, pool)?,
        Ok(built) => built,
    };
    stream.values.fetch_add(built.positions.nodes.len(), Ordering::Relaxed);
    Ok(built)
}

/// Only a parser can tell an indicator from the same characters inside a string, so each takes another reading.
fn build_in_general(text: &str, stream: &Stream, pool: &mut Pool) -> Result<Built, Failure> {
    let mut text = Cow::from(text);
    for _ in 0..limits::LOW_INDICATORS {
        match build_from(General::new(&text), &text, stream, None, pool) {
            Err((problem @ Problem::Syntax { .. }, at)) => {
                text = kubectl::with_indicator_joined(&text, at).ok_or((problem, at))?.into();
            }
            built => return built,
        }
    }
    build_from(General::new(&text), &text, stream, None, pool)
}

fn build_from<'a>(
    events: impl Events<'a>,
    text: &str,
    stream: &Stream,
    unread: Option<Unread>,
    pool: &mut Pool,
) -> Result<Built, Failure> {
    const MOST_NODES_FORESEEN: usize = 3000;
    const BYTES_PER_NODE: usize = 8;
    let mut builder = Builder {
        stream,
        unread,
        events,
        pool,
        positions: PositionsDraft::default(),
        most_nodes: limits::VALUES.saturating_sub(stream.values.load(Ordering::Relaxed)),
        repeated_keys: Vec::new(),
        anchors: HashMap::default(),
        items: Vec::new(),
        entries: Vec::with_capacity(16),
        weight: 0,
        deepest: 0,
    };
    builder.positions.nodes.reserve(MOST_NODES_FORESEEN.min(text.len() / BYTES_PER_NODE));
    let value = builder.document()?;
    let Builder { positions, repeated_keys, mut events, anchors, .. } = builder;
    let named = |(id, name)| Some((name, anchors.get(&id)?.1.clone()));
    let anchors = events.anchor_names().into_iter().filter_map(named).collect();
    Ok(Built { value, positions: positions.finish(), anchors, repeated_keys: repeated_keys.into() })
}

struct Builder<'s, E> {
    stream: &'s Stream,
    unread: Option<Unread>,
    events: E,
    pool: &'s mut Pool,
    positions: PositionsDraft,
    /// What the stream's earlier documents have left of the limit.
    most_nodes: usize,
    repeated_keys: Vec<NodeId>,
    anchors: HashMap<usize, (NodeId, Anchored)>,
    /// The children of all open collections, so that each collection is allocated once, at its final size.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
    /// The values so far, those that aliases stand for included.
    weight: usize,
    deepest: usize,
}

/// The next child of a collection, or where the collection ends.
type NextChild<'a> = Result<Token<'a>, usize>;

impl<'a, E: Events<'a>> Builder<'_, E> {
    fn document(&mut self) -> Result<Value, Failure> {
        let mut value = Value::Null;
        while let Event::Node(root) = self.events.next()? {
            if !self.positions.nodes.is_empty() {
                let help = "put `---` on a line of its own between documents, and end lines with LF or CRLF";
                return Err((Problem::Syntax { cause: "a second document starts here".into(), help }, root.span.start));
            }
            value = self.node(&root, 0)?;
        }
        Ok(value)
    }

    /// A collection in brackets ends with them, and any other with its `last` child.
    #[inline(always)]
    fn child(&mut self, last: NodeId) -> Result<NextChild<'a>, Failure> {
        Ok(match self.events.next()? {
            Event::Node(node) => Ok(node),
            Event::Close(Some(end)) => Err(end),
            Event::Close(None) | Event::Finish => Err(self.positions.nodes[last].span().end),
        })
    }

    #[inline(always)]
    fn node(&mut self, token: &Token<'a>, depth: usize) -> Result<Value, Failure> {
        if token.has_anchor() { self.anchored(token, depth) } else { self.content(token, depth) }
    }

    /// Also notes what an alias of the node will stand for and cost.
    #[cold]
    fn anchored(&mut self, token: &Token<'a>, depth: usize) -> Result<Value, Failure> {
        let id = self.positions.nodes.len();
        let (weight_before, deepest_before) = (self.weight, std::mem::replace(&mut self.deepest, depth));
        let value = self.content(token, depth)?;
        let (weight, height) = (self.weight - weight_before, self.deepest - depth);
        self.anchors.insert(token.anchor, (id, Anchored { value: value.clone(), weight, height }));
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    /// Nearly every key is just its text, and needn't become a value first.
    #[inline(always)]
    fn key(&mut self, token: &Token<'a>, depth: usize) -> Result<Text, Failure> {
        if token.has_anchor() || !token.is_string_key() {
            return self.unusual_key(token, depth);
        }
        self.add_to_layout(token, depth)?;
        Ok(self.pool.text(&token.text))
    }

    /// JSON has only strings for keys, so `80` becomes `"80"` and `on` becomes `"true"`.
    #[cold]
    fn unusual_key(&mut self, token: &Token<'a>, depth: usize) -> Result<Text, Failure> {
        self.node(token, depth)?.stringified().as_text().cloned().ok_or((Problem::BadKey, token.span.start))
    }

    #[inline(always)]
    fn add_to_layout(&mut self, token: &Token<'a>, depth: usize) -> Result<NodeId, Failure> {
        let id = self.positions.nodes.len();
        let at_start = |problem| (problem, token.span.start);
        if depth > limits::DEPTH {
            return Err(at_start(Problem::TooDeep));
        }
        if id >= self.most_nodes {
            return Err(at_start(Problem::TooManyValues));
        }
        self.deepest = self.deepest.max(depth);
        self.weight += 1 + token.text.len() / limits::BYTES_PER_VALUE;
        let mut node = Node::new(token.shape, token.span.start, token.has_anchor(), token.tag.is_some());
        if !token.shape.is_collection() {
            node.close(token.span.end, id + 1);
        }
        self.positions.nodes.push(node);
        Ok(id)
    }

    #[inline(always)]
    fn content(&mut self, token: &Token<'a>, depth: usize) -> Result<Value, Failure> {
        let id = self.add_to_layout(token, depth)?;
        let at_start = |problem| (problem, token.span.start);
        match token.shape {
            Shape::BlockList | Shape::FlowList => self.list(id, depth),
            Shape::BlockMap | Shape::FlowMap | Shape::FlowPair => self.map(id, depth),
            Shape::Alias => self.expand(id, token, depth).map_err(at_start),
            _ => match token.non_string(self.stream.dialect).map_err(at_start)? {
                Some(value) => Ok(value),
                None => Ok(self.pool.text(&token.text).into()),
            },
        }
    }

    fn pass_over(&mut self, node: &Token<'a>) -> Result<Value, Failure> {
        let end = skim(&mut self.events, node, 1, &mut Vec::new()).ok_or(GAVE_UP)?;
        let mut whole = Node::new(node.shape, node.span.start, false, false);
        whole.close(end, self.positions.nodes.len() + 1);
        self.positions.nodes.push(whole);
        Ok(Value::Null)
    }

    #[cold]
    fn expand(&mut self, id: NodeId, alias: &Token<'_>, depth: usize) -> Result<Value, Problem> {
        let (anchor, of) = match alias.anchor {
            0 => (None, self.stream.earlier_anchors.get(&*alias.text).ok_or(Problem::UnknownAlias)?),
            anchor => self.anchors.get(&anchor).map(|(node, of)| (Some(*node), of)).ok_or(Problem::CircularAlias)?,
        };
        self.positions.aliases.push((id, anchor));
        self.weight += of.weight;
        self.deepest = self.deepest.max(depth + of.height);
        if self.stream.expansion.fetch_add(of.weight, Ordering::Relaxed) + of.weight > limits::EXPANSION {
            return Err(Problem::TooManyAliases);
        }
        if self.deepest > limits::DEPTH { Err(Problem::TooDeep) } else { Ok(of.value.clone()) }
    }

    fn list(&mut self, id: NodeId, depth: usize) -> Result<Value, Failure> {
        let (first, mut last) = (self.items.len(), id);
        loop {
            let item = match self.child(last)? {
                Ok(item) => item,
                Err(end) => {
                    self.positions.close_collection(id, end, self.items.len() - first);
                    return Ok(self.pool.list(self.items.drain(first..)));
                }
            };
            last = self.positions.nodes.len();
            let item = self.node(&item, depth + 1)?;
            self.items.push(item);
        }
    }

    fn map(&mut self, id: NodeId, depth: usize) -> Result<Value, Failure> {
        let (first, mut last) = (self.entries.len(), id);
        let mut merges = Vec::new();
        let end = loop {
            let key = match self.child(last)? {
                Ok(key) => key,
                Err(end) => break end,
            };
            let (is_merge, start) = (key.is_merge_key(), key.span.start);
            let key = self.key(&key, depth + 1)?;
            let value = self.child(last)?.map_err(|_| (Problem::BadKey, start))?;
            last = self.positions.nodes.len();
            let is_unread = depth == 0 && !is_merge && self.unread.is_some_and(|unread| unread(&self.entries, &key));
            let mut value = if is_unread { self.pass_over(&value)? } else { self.node(&value, depth + 1)? };
            if is_merge {
                merges.push(self.entries.len() - first);
                value = merged(&value).ok_or((Problem::BadMerge, start))?;
            }
            self.entries.push((key, value));
        };
        self.positions.close_collection(id, end, self.entries.len() - first);
        if merges.is_empty() && !has_repeats(&self.entries[first..]) {
            return Ok(self.pool.map(self.entries.drain(first..)));
        }
        let as_written =
            |(at, (key, value))| SourceEntry { key: merges.binary_search(&at).is_err().then_some(key), value };
        let written = self.entries.drain(first..).enumerate().map(as_written).collect();
        Ok(self.irregular_map(id, written))
    }

    /// Whatever comes last wins, be it a key or a merge, as in kubectl.
    #[cold]
    fn irregular_map(&mut self, id: NodeId, written: Vec<SourceEntry>) -> Value {
        let mut seen = HashSet::default();
        let mut key_node = id + 1;
        for entry in &written {
            if entry.key.as_ref().is_some_and(|key| !seen.insert(key)) {
                self.repeated_keys.push(key_node);
            }
            let nodes = &self.positions.nodes;
            key_node = nodes[nodes[key_node].after()].after();
        }
        let map = last_wins(written.iter().flat_map(|entry| match &entry.key {
            Some(key) => vec![(key.clone(), entry.value.clone())],
            None => entry.value.entries().to_vec(),
        }));
        self.positions.irregular.push((id, written));
        Value::Map(map)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documents_of_a_stream_share_the_limit_on_values() {
        // Each has five: a map, its key, a list and its two items. The two readers take one each.
        for text in ["a:\n- b\n- c\n", "{a: [b, c]}\n"] {
            let stream = Stream::new(Dialect::Kubectl, None);
            stream.values.store(limits::VALUES - 9, Ordering::Relaxed);
            assert!(build(text, &stream).is_ok());
            assert_eq!(build(text, &stream).err(), Some((Problem::TooManyValues, text.rfind('c').unwrap())));
        }
    }
}

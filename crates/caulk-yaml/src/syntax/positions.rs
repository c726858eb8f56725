//! Where each node of a document stands in its text.

use std::ops::Range;

use crate::value::{Text, Value};

/// A node's place in document order. A map's keys are nodes too, each just before its value.
pub type NodeId = usize;

pub const ROOT: NodeId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The nothing after `key:`.
    Omitted,
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|` or `>`. Its span leaves out the header.
    BlockScalar,
    Alias,
    BlockMap,
    BlockList,
    FlowMap,
    FlowList,
    /// The map without braces in `[key: value]`.
    FlowPair,
}

impl Shape {
    pub fn is_collection(self) -> bool {
        matches!(self, Self::BlockMap | Self::BlockList | Self::FlowMap | Self::FlowList | Self::FlowPair)
    }

    pub fn is_block_collection(self) -> bool {
        matches!(self, Self::BlockMap | Self::BlockList)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    start: u32,
    end: u32,
    after: u32,
    pub shape: Shape,
    pub has_anchor: bool,
    pub has_tag: bool,
}

impl Node {
    pub fn new(shape: Shape, start: usize, has_anchor: bool, has_tag: bool) -> Self {
        Self { start: narrow(start), end: 0, after: 0, shape, has_anchor, has_tag }
    }

    pub fn close(&mut self, end: usize, after: NodeId) {
        (self.start, self.end, self.after) = (self.start.min(narrow(end)), narrow(end), narrow(after));
    }

    /// Leaves out the node's anchor and tag.
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The first node that isn't part of this one.
    pub fn after(self) -> NodeId {
        self.after as usize
    }
}

/// The limit on input size keeps every offset within 32 bits.
fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}

/// An entry as it is written, which in an irregular map isn't what the map ends up with.
#[derive(Clone, Debug)]
pub struct SourceEntry {
    /// `None` for the merge key `<<`, whose value here is the map of all that it merges.
    pub key: Option<Text>,
    pub value: Value,
}

/// A [`Node`] of a short document with no anchor or tag, in half the memory.
#[derive(Clone, Copy, Debug)]
pub struct ShortNode {
    start: u16,
    end: u16,
    after: u16,
    shape: Shape,
}

/// There is one for every key and value of the input, so their size matters.
#[derive(Debug)]
pub enum Nodes {
    Short(Box<[ShortNode]>),
    Long(Box<[Node]>),
}

impl Nodes {
    fn new(nodes: Vec<Node>) -> Self {
        let fits = |node: &Node| node.end.max(node.after) <= u16::MAX.into() && !node.has_anchor && !node.has_tag;
        if !nodes.iter().all(fits) {
            return Self::Long(nodes.into());
        }
        let short = |it: &Node| ShortNode {
            start: it.start as u16,
            end: it.end as u16,
            after: it.after as u16,
            shape: it.shape,
        };
        Self::Short(nodes.iter().map(short).collect())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Short(nodes) => nodes.len(),
            Self::Long(nodes) => nodes.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn at(&self, id: NodeId) -> Node {
        match self {
            Self::Long(nodes) => nodes[id],
            Self::Short(nodes) => {
                let ShortNode { start, end, after, shape } = nodes[id];
                Node {
                    start: start.into(),
                    end: end.into(),
                    after: after.into(),
                    shape,
                    has_anchor: false,
                    has_tag: false,
                }
            }
        }
    }

    pub fn get(&self, id: NodeId) -> Option<Node> {
        (id < self.len()).then(|| self.at(id))
    }

    pub fn last(&self) -> Option<Node> {
        self.get(self.len().checked_sub(1)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = Node> {
        (0..self.len()).map(|id| self.at(id))
    }
}

#[derive(Debug)]
pub struct Positions {
    pub nodes: Nodes,
    /// Each alias with its anchor's node, in order. `None` where the anchor is in an earlier document.
    pub aliases: Box<[(NodeId, Option<NodeId>)]>,
    /// The maps with merge keys or repeated keys, in order.
    irregular: Box<[(NodeId, Vec<SourceEntry>)]>,
    /// The children of each collection that has many, in order, so that none has to be walked to.
    large: Box<[(NodeId, Vec<u32>)]>,
}

/// Positions that are being gathered.
#[derive(Default)]
pub struct PositionsDraft {
    pub nodes: Vec<Node>,
    pub aliases: Vec<(NodeId, Option<NodeId>)>,
    pub irregular: Vec<(NodeId, Vec<SourceEntry>)>,
    large: Vec<NodeId>,
}

impl PositionsDraft {
    /// `end` is an offset, and `size` the number of its items or entries.
    pub fn close_collection(&mut self, collection: NodeId, end: usize, size: usize) {
        const LONGEST_WALK: usize = 32;
        let after = self.nodes.len();
        self.nodes[collection].close(end, after);
        if size > LONGEST_WALK {
            self.large.push(collection);
        }
    }

    pub fn finish(mut self) -> Positions {
        self.irregular.sort_unstable_by_key(|(map, _)| *map);
        self.large.sort_unstable();
        let (nodes, aliases, irregular) = (Nodes::new(self.nodes), self.aliases.into(), self.irregular.into());
        let mut positions = Positions { nodes, aliases, irregular, large: Box::default() };
        positions.large = self.large.into_iter().map(|id| (id, positions.children(id).map(narrow).collect())).collect();
        positions
    }
}

impl Positions {
    /// The same as the `nth` of [`Self::children`].
    pub fn child(&self, id: NodeId, nth: usize) -> Option<NodeId> {
        match self.large.binary_search_by_key(&id, |(collection, _)| *collection) {
            Ok(at) => self.large[at].1.get(nth).map(|&child| child as NodeId),
            Err(_) => self.children(id).nth(nth),
        }
    }

    pub fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self.nodes.at(id).after()
    }

    /// The items of a list, or the keys and values of a map in turn.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let end = self.nodes.at(id).after();
        let within = move |child: NodeId| (child < end).then_some(child);
        std::iter::successors(within(id + 1), move |&child| within(self.nodes.at(child).after()))
    }

    /// The key and value nodes of each entry of a map.
    pub fn pairs(&self, id: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        let (mut next, end) = (id + 1, self.nodes.at(id).after());
        std::iter::from_fn(move || {
            let key = Some(next).filter(|key| *key < end)?;
            let value = self.nodes.at(key).after();
            next = self.nodes.at(value).after();
            Some((key, value))
        })
    }

    pub fn written(&self, id: NodeId) -> Option<&[SourceEntry]> {
        let at = self.irregular.binary_search_by_key(&id, |(map, _)| *map).ok()?;
        Some(&self.irregular[at].1)
    }

    pub fn aliases_in(&self, nodes: Range<NodeId>) -> &[(NodeId, Option<NodeId>)] {
        let position = |node: NodeId| self.aliases.partition_point(|(alias, _)| *alias < node);
        &self.aliases[position(nodes.start)..position(nodes.end)]
    }
}

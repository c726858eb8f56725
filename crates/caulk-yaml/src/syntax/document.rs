//! One document of a stream: its text, its value, and the way from one to the other.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::build::{Built, Stream, Unread};
use super::emit::{Emitter, Style};
use super::error::{Error, Problem};
use super::positions::{NodeId, ROOT, Shape};
use super::scalar::Dialect;
use super::split::Split;
use super::{build, kubectl, scan, splice, split, verify};
use crate::parallel::Load;
use crate::source::{Location, Source};
use crate::value::{NULL, Path, Pool, Step, Value};
use crate::{limits, parallel};

#[derive(Debug)]
pub struct Document {
    source: Arc<Source>,
    range: Range<usize>,
    built: Built,
    is_json: bool,
}

/// Reads every document of `source`, the empty ones too: their texts add up to the source's, but for a byte order mark.
pub fn read(source: &Arc<Source>, dialect: Dialect) -> Result<Vec<Document>, Error> {
    read_but(source, dialect, None)
}

/// Like [`read`], but faster where much is `unread`. A document with such a value can't be edited.
pub fn read_but(source: &Arc<Source>, dialect: Dialect, unread: Option<Unread>) -> Result<Vec<Document>, Error> {
    let Split { ranges, is_json } = split::documents(&source.text);
    if let Some(excess) = ranges.get(limits::DOCUMENTS) {
        let location = Location { source: source.clone(), span: excess.clone() };
        return Err(Error { problem: Problem::TooManyDocuments, location });
    }
    let mut stream = Stream::new(dialect, unread);
    let build = |range: &Range<usize>, stream: &Stream, pool: &mut Pool| {
        build::build_sharing(&source.text[range.clone()], stream, pool)
    };
    let load = Load::Bytes(source.text.len());
    let results = parallel::map_with(load, &ranges, || Pool::for_load(load), |pool, range| build(range, &stream, pool));

    let (mut documents, mut values) = (Vec::with_capacity(ranges.len()), 0);
    for (range, result) in ranges.into_iter().zip(results) {
        let result = match result {
            Err((Problem::UnknownAlias, _)) => build(&range, &stream, &mut Pool::default()),
            result => result,
        };
        let mut built = result.map_err(|(problem, at)| {
            let at = source.text.floor_char_boundary((range.start + at).min(range.end));
            Error { problem, location: Location { source: source.clone(), span: at..at } }
        })?;
        // Documents that were built side by side didn't know of each other.
        values += built.positions.nodes.len();
        if values > limits::VALUES {
            let location = Location { source: source.clone(), span: range.start..range.start };
            return Err(Error { problem: Problem::TooManyValues, location });
        }
        stream.earlier_anchors.extend(std::mem::take(&mut built.anchors));
        documents.push(Document { source: source.clone(), range, built, is_json });
    }
    Ok(documents)
}

impl Document {
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The place of all its text.
    pub fn whole(&self) -> Location {
        Location { source: self.source.clone(), span: self.range.clone() }
    }

    /// Null for a document with only comments.
    pub fn value(&self) -> &Value {
        &self.built.value
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor { document: self, node: ROOT, key: None, stand_in: None, value: self.value() }
    }

    /// The comment lines before the first value.
    pub fn leading_comments(&self) -> impl Iterator<Item = &str> {
        let root = self.built.positions.nodes.get(ROOT).filter(|root| root.shape != Shape::Omitted);
        let before = &self.text()[..root.map_or(self.text().len(), |root| root.span().start)];
        scan::comments(before.strip_prefix("---").unwrap_or(before))
    }

    /// The keys that repeat an earlier key of their map.
    pub fn repeated_keys(&self) -> impl Iterator<Item = Location> {
        self.built.repeated_keys.iter().map(|&key| self.location(key..=key))
    }

    /// The first alias whose anchor is in an earlier document. No other reader takes that, so rewriting expands it.
    pub fn foreign_alias(&self) -> Option<Location> {
        let (alias, _) = self.built.positions.aliases.iter().find(|(_, anchor)| anchor.is_none())?;
        Some(self.location(*alias..=*alias))
    }

    /// Whether the text ends in a `|` or `>` scalar.
    pub fn ends_in_block_scalar(&self) -> bool {
        let last = self.built.positions.nodes.last().filter(|node| node.shape == Shape::BlockScalar);
        last.is_some_and(|node| node.span().end >= self.text().trim_end().len())
    }

    /// The text of this document, changed only where it must be to mean `value`.
    pub fn rewrite(&self, value: &Value) -> Result<Cow<'_, str>, Error> {
        if value == self.value() && self.foreign_alias().is_none() {
            return Ok(self.text().into());
        }
        self.verified(self.unverified(value), value).map(Cow::Owned)
    }

    pub(super) fn unverified(&self, value: &Value) -> String {
        let positions = &self.built.positions;
        let text = kubectl::without_loose_tabs(self.text(), positions);
        if text.ends_with('\n') {
            return splice::splice(&text, positions, self.value(), value);
        }
        let mut ended = splice::splice(&[&text, self.line_break()].concat(), positions, self.value(), value);
        // kubectl ends the last line and kustomize doesn't, so a block scalar that comes to stand last needs its break.
        let open = ended.strip_suffix(self.line_break()).unwrap_or(&ended);
        let last_block = final_block_scalar(&ended);
        if last_block.is_none() || last_block == final_block_scalar(&[&text, self.line_break()].concat()) {
            ended.truncate(open.len());
        }
        ended
    }

    /// The text of a new document for `value`, in the style of this one, without a marker.
    pub fn write_sibling(&self, value: &Value) -> Result<String, Error> {
        /// About the size of a budget.
        const TYPICAL: usize = 400;
        let mut text = String::with_capacity(TYPICAL);
        let style = Style::of_document(self.text(), &self.built.positions);
        let mut emitter = Emitter::new(&mut text, style);
        if self.is_json {
            emitter.json_document(value);
        } else {
            emitter.yaml_document(value);
        }
        self.verified(text, value)
    }

    fn verified(&self, text: String, value: &Value) -> Result<String, Error> {
        if verify::reads_as(&text, value) {
            Ok(text)
        } else {
            Err(Error { problem: Problem::Unverified, location: self.location(ROOT..=ROOT) })
        }
    }

    /// Whether this is an object of a stream that is strictly JSON.
    pub fn is_json(&self) -> bool {
        self.is_json
    }

    /// What the source has before its first document.
    pub fn byte_order_mark(&self) -> &str {
        let text = &self.source.text;
        &text[..text.len() - text.trim_start_matches(scan::BOM).len()]
    }

    pub fn line_break(&self) -> &'static str {
        scan::line_break(self.text())
    }

    fn location(&self, nodes: std::ops::RangeInclusive<NodeId>) -> Location {
        let span = |node: &NodeId| self.built.positions.nodes.get(*node).map_or(0..0, |node| node.span());
        let (start, end) = (span(nodes.start()).start, span(nodes.end()).end);
        let in_source = |offset: usize| (self.range.start + offset).min(self.range.end);
        let span = in_source(start)..in_source(end.max(start));
        Location { source: self.source.clone(), span }
    }
}

/// The text from the start of the last value, if that is a block scalar.
fn final_block_scalar(text: &str) -> Option<String> {
    let built = text.contains(['|', '>']).then(|| build::build(text, &Stream::new(Dialect::Kubectl, None)))?.ok()?;
    let last = built.positions.nodes.last().filter(|node| node.shape == Shape::BlockScalar)?;
    Some(text[last.span().start..].to_owned())
}

/// A node of a document, with its value.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    document: &'a Document,
    node: NodeId,
    key: Option<NodeId>,
    stand_in: Option<&'a Arc<Source>>,
    pub value: &'a Value,
}

impl<'a> Cursor<'a> {
    fn shape(self) -> Option<Shape> {
        self.document.built.positions.nodes.get(self.node).map(|node| node.shape)
    }

    /// The same node, with `file` as the place of it and of all that it holds.
    #[must_use]
    pub fn as_if_from(self, file: &'a Arc<Source>) -> Self {
        Self { stand_in: Some(file), ..self }
    }

    /// Whether the node is a mapping on lines of its own, which it shares with no other value.
    pub fn is_block_map(self) -> bool {
        self.shape() == Some(Shape::BlockMap)
    }

    /// The items of a list. Those behind an alias have the alias for their node.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let positions = &self.document.built.positions;
        let nodes = self.value.is_list().then(|| positions.children(self.node)).into_iter().flatten();
        let nodes = nodes.chain(std::iter::repeat(self.node));
        self.value.items().iter().zip(nodes).map(move |(value, node)| Self { node, key: None, value, ..self })
    }

    /// The value of `key`. Where it isn't written in this map, the cursor stays on the map's node.
    pub fn get(self, key: &str) -> Self {
        self.child(&Step::Key(key.into())).unwrap_or_else(|| Self { value: &self.value[key], ..self })
    }

    fn child(self, step: &Step) -> Option<Self> {
        let positions = &self.document.built.positions;
        match step {
            Step::Index(index) => {
                let value = self.value.items().get(*index)?;
                Some(Self { node: positions.child(self.node, *index).unwrap_or(self.node), key: None, value, ..self })
            }
            Step::Key(name) => {
                let at = match positions.written(self.node) {
                    Some(written) => written.iter().rposition(|entry| entry.key.as_ref() == Some(name))?,
                    None => self.value.entries().iter().position(|(key, _)| key == name)?,
                };
                let key = positions.child(self.node, 2 * at)?;
                let node = positions.nodes.at(key).after();
                Some(Self { node, key: Some(key), value: &self.value[name.as_str()], ..self })
            }
        }
    }

    /// The node at `path`, or the deepest one on the way to it that the text has.
    pub fn nearest(self, path: &Path) -> Self {
        let found = path.steps().iter().try_fold(self, |cursor, step| cursor.child(step).ok_or(cursor));
        found.unwrap_or_else(|deepest| Self { value: &NULL, ..deepest })
    }

    /// The node with its key; only the key where the node takes lines of its own.
    pub fn location(self) -> Location {
        if let Some(file) = self.stand_in {
            return Location { source: file.clone(), span: 0..0 };
        }
        let is_below_key = self.shape().is_some_and(|shape| shape.is_block_collection() || shape == Shape::BlockScalar);
        let first = self.key.unwrap_or(self.node);
        self.document.location(first..=if is_below_key { first } else { self.node })
    }

    /// A scalar as it is spelt, which tells `1.30` from `1.3`.
    pub fn spelling(self) -> &'a str {
        &self.document.source.text[self.document.location(self.node..=self.node).span]
    }
}

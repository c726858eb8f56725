//! Writes a release back in the form that it came in.

use std::borrow::Cow;

use caulk_k8s::resource;
use caulk_k8s::resource::SOURCE_COMMENT;
use caulk_yaml::parallel::Load;
use caulk_yaml::{Document, NULL, Pool, Value, parallel};
use foldhash::HashMap;

use super::input::{Input, Item, implied_kind, is_list, item_kind};
use crate::error::Error;
use crate::release::{Object, Origin};
use crate::report::{Finding, Id, Report, krm};

/// The whole text, in parts. Joining them would double the memory that a large one takes.
pub type TextParts<'a> = Vec<Cow<'a, str>>;

/// The objects of a release, in the order in which they are written.
struct Arrangement<'a> {
    input: &'a Input,
    objects: &'a [Object],
    added: HashMap<Origin, Vec<usize>>,
}

impl<'a> Arrangement<'a> {
    fn new(input: &'a Input, objects: &'a [Object]) -> Self {
        let mut added: HashMap<_, Vec<_>> = HashMap::default();
        for (id, object) in objects.iter().enumerate().filter(|(_, object)| object.origin != Origin::Input) {
            added.entry(object.origin).or_default().push(id);
        }
        Self { input, objects, added }
    }

    /// The objects that were added at one place, each with those that were added for it.
    fn added_at(&self, place: Origin) -> Vec<Value> {
        self.added
            .get(&place)
            .into_iter()
            .flatten()
            .flat_map(|&id| self.around(id, self.objects[id].value.clone()))
            .collect()
    }

    /// `own`, unless it is null, between the objects that were added before and after `id`.
    fn around(&self, id: usize, own: Value) -> Vec<Value> {
        let mut values = self.added_at(Origin::Before(id));
        values.extend(Some(own).filter(Value::is_set));
        values.extend(self.added_at(Origin::After(id)));
        values
    }

    /// A list with its items as they are now. `next` is the id of its first object, and moves past its last.
    fn rebuild(&self, list: &Value, next: &mut usize) -> Rebuilt {
        let (mut before, mut items, mut after) = (Vec::new(), Vec::new(), Vec::new());
        let is_typed = item_kind(list).is_some();
        for item in list["items"].items() {
            if is_list(item) {
                let inner = self.rebuild(item, next);
                items.extend(inner.before.into_iter().chain([inner.list]).chain(inner.after));
            } else if self.input.is_inert(item) {
                items.push(item.clone());
            } else {
                let id = std::mem::replace(next, *next + 1);
                let Object { original, value, .. } = &self.objects[id];
                if !is_typed {
                    items.extend(self.around(id, value.clone()));
                    continue;
                }
                before.extend(self.added_at(Origin::Before(id)));
                match value {
                    Value::Null => {}
                    _ if TYPE.iter().any(|key| value[*key] != original[*key]) => after.push(value.clone()),
                    _ if implied_kind(list, item).is_some() => items.push(value.without(TYPE[0]).without(TYPE[1])),
                    _ => items.push(value.clone()),
                }
                after.extend(self.added_at(Origin::After(id)));
            }
        }
        Rebuilt { before, list: with_items(list, items), after }
    }

    /// Like [`Self::rebuild`], for a list that is all of the input, and so takes what is added at the end too.
    fn rebuild_whole(&self, list: &Value) -> Rebuilt {
        let (mut rebuilt, last) = (self.rebuild(list, &mut 0), self.added_at(Origin::Last));
        if item_kind(list).is_some() {
            rebuilt.after.extend(last);
        } else {
            rebuilt.list = with_items(&rebuilt.list, [rebuilt.list["items"].items(), &last].concat());
        }
        rebuilt
    }
}

const TYPE: [&str; 2] = ["apiVersion", "kind"];

/// A list, and the objects that must stand outside it: kubectl takes every item of a typed list for that one kind.
struct Rebuilt {
    before: Vec<Value>,
    list: Value,
    after: Vec<Value>,
}

fn with_items(list: &Value, items: Vec<Value>) -> Value {
    if items == list["items"].items() { list.clone() } else { list.with("items", Value::list(items)) }
}

/// The text of one document of the output.
struct Piece<'a> {
    /// The start of it, as far as that is the input's.
    kept: &'a str,
    rest: Box<str>,
    /// The document of the input that it is, if it isn't new.
    original: Option<usize>,
}

impl<'a> Piece<'a> {
    fn new(text: String) -> Self {
        Self { kept: "", rest: text.into(), original: None }
    }

    /// The document `at`, edited to mean `value`. It holds no second copy of the lines before the first change.
    fn edited(document: &'a Document, at: usize, value: &Value) -> Result<Self, caulk_yaml::Error> {
        let old = document.text();
        let (kept, rest) = match document.rewrite(value)? {
            Cow::Borrowed(same) => (same, Box::default()),
            // A list of all objects is too long to be copied for that.
            Cow::Owned(new) if is_list(value) => ("", new.into()),
            Cow::Owned(new) => {
                let same = old.as_bytes().chunks(32).zip(new.as_bytes().chunks(32)).take_while(|(a, b)| a == b);
                let length = old.floor_char_boundary(same.map(|(chunk, _)| chunk.len()).sum());
                (&old[..length], new[length..].into())
            }
        };
        Ok(Self { kept, rest, original: Some(at) })
    }

    fn has_start_marker(&self) -> bool {
        caulk_yaml::has_start_marker(if self.kept.is_empty() { &self.rest } else { self.kept })
    }
}

impl Input {
    /// A stream, with each new object beside the one that it is for.
    pub(super) fn write_stream(&self, items: &[Item<'_>], objects: &[Object]) -> Result<TextParts<'_>, Error> {
        let arrangement = Arrangement::new(self, objects);
        let size = self.documents.iter().map(|document| document.text().len()).sum();
        let write = |at| self.write_document(at, items.partition_point(|item| item.document < at), &arrangement);
        let written = parallel::map(Load::Bytes(size), 0..self.documents.len(), write);
        let written = written.into_iter().collect::<Result<Vec<_>, _>>().map_err(unwritable)?;

        let mut last = Vec::new();
        if !self.sole_document().is_some_and(|document| is_list(document.value())) {
            for value in arrangement.added_at(Origin::Last) {
                let model = self.documents.iter().rfind(|document| document.value().is_set());
                let text = model.map_or_else(|| Ok(caulk_yaml::to_yaml(&value)), |model| model.write_sibling(&value));
                last.push(Piece::new(text.map_err(unwritable)?));
            }
        }
        Ok(self.join(written.into_iter().flatten().chain(last)))
    }

    fn write_document(
        &self,
        at: usize,
        mut first: usize,
        arrangement: &Arrangement<'_>,
    ) -> Result<Vec<Piece<'_>>, caulk_yaml::Error> {
        let document = &self.documents[at];
        let itself = |value: &Value| Piece::edited(document, at, value);
        let sibling = |value: Value| {
            let mut text = document.write_sibling(&value)?;
            // Without the comment, `helm template --show-only` leaves the object out.
            if let Some(template) = self.source_comment(at).filter(|_| resource::is_generated(&value)) {
                text.insert_str(0, &[SOURCE_COMMENT, template, document.line_break()].concat());
            }
            Ok(Piece::new(text))
        };
        let (before, own, after) = match document.value() {
            list if is_list(list) => {
                let Rebuilt { before, list, after } = match self.sole_document() {
                    Some(_) => arrangement.rebuild_whole(list),
                    None => arrangement.rebuild(list, &mut first),
                };
                (before, Some(list), after)
            }
            inert if self.is_inert(inert) => (Vec::new(), Some(inert.clone()), Vec::new()),
            _ => {
                let own = Some(arrangement.objects[first].value.clone()).filter(Value::is_set);
                (arrangement.added_at(Origin::Before(first)), own, arrangement.added_at(Origin::After(first)))
            }
        };
        let mut pieces = Vec::with_capacity(before.len() + 1 + after.len());
        for piece in before.into_iter().map(sibling).chain(own.iter().map(itself)).chain(after.into_iter().map(sibling))
        {
            pieces.push(piece?);
        }
        Ok(pieces)
    }

    /// Pieces that were neighbours in the input are joined as they were. Any others get what must stand between them.
    fn join<'a>(&'a self, pieces: impl Iterator<Item = Piece<'a>>) -> TextParts<'a> {
        let first = self.documents.first();
        let is_json = first.is_some() && self.documents.iter().all(Document::is_json);
        let line_break = first.map_or("\n", Document::line_break);
        let mut parts: TextParts<'a> = vec![first.map_or("", Document::byte_order_mark).into()];
        let mut previous: Option<Option<usize>> = None;
        for piece in pieces {
            let original = piece.original;
            let needs_marker = match previous {
                Some(previous) => original.is_none() || previous.map(|at| at + 1) != original,
                None => original.is_none() && first.is_some_and(|first| caulk_yaml::has_start_marker(first.text())),
            };
            if needs_marker && previous.is_some() && !parts.last().is_some_and(|part| part.ends_with('\n')) {
                parts.push(line_break.into());
            }
            if needs_marker && !is_json && !piece.has_start_marker() {
                parts.extend(["---", line_break].map(Cow::from));
            }
            parts.extend(
                [piece.kept.into(), piece.rest.into_string().into()]
                    .into_iter()
                    .filter(|it: &Cow<'_, str>| !it.is_empty()),
            );
            previous = Some(original);
        }
        parts
    }

    /// A ResourceList with `results`. Without `objects`, its items stay as they came.
    pub(super) fn write_resource_list<'a>(
        &'a self,
        list: &Document,
        objects: Option<&[Object]>,
        report: &Report,
        items: &[Item<'_>],
    ) -> Result<TextParts<'a>, Error> {
        let mut value = match objects.map(|objects| Arrangement::new(self, objects)) {
            Some(arrangement) => arrangement.rebuild_whole(list.value()).list,
            None => list.value().clone(),
        };
        let object = |id: Option<usize>| id.and_then(|id| items.get(id)).map_or(&NULL, |item| item.cursor.value);
        let others = value["results"].items().iter().filter(|result| !krm::is_ours(result)).cloned();
        let mut pool = Pool::for_load(Load::Objects(report.findings.len()));
        let result = |finding: &Finding| pool.share(&krm::result(finding, object(finding.object())), &NULL);
        let results = Value::list(others.chain(report.findings.iter().map(result)));
        if results.items() != value["results"].items() {
            value = value.with("results", results);
        }
        let text = |(at, document): (usize, &'a Document)| {
            let value = if std::ptr::eq(document, list) { &value } else { document.value() };
            Piece::edited(document, at, value)
        };
        let pieces = self.documents.iter().enumerate().map(text).collect::<Result<Vec<_>, _>>().map_err(unwritable)?;
        Ok(self.join(pieces.into_iter()))
    }

    /// An object's text before and after, for a diff. Neither shows a Secret's values.
    pub(super) fn texts(&self, item: Option<Item<'_>>, object: &Object) -> Result<(String, String), Error> {
        let document = item.map(|item| &self.documents[item.document]);
        match document.filter(|document| !is_list(document.value()) && document.root().is_block_map()) {
            Some(document)
                if object.value.is_set() && ![&object.original, &object.value].into_iter().any(resource::is_secret) =>
            {
                Ok((document.text().into(), document.rewrite(&object.value).map_err(unwritable)?.into()))
            }
            _ => {
                let (before, after) = crate::report::redact::pair(&object.original, &object.value);
                let text = |value: &Value| if value.is_null() { String::new() } else { caulk_yaml::to_yaml(value) };
                Ok((text(&before), text(&after)))
            }
        }
    }
}

fn unwritable(error: caulk_yaml::Error) -> Error {
    Error::of_yaml(Id::InvalidInput, error)
}

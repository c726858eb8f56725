//! Writes a release back in the form that it came in.

use std::borrow::Cow;

use foldhash::HashMap;

use super::input::{Input, Item, SOURCE_COMMENT, implied_kind, is_inert, is_list};
use crate::error::Error;
use crate::k8s::resource;
use crate::parallel::{self, Load};
use crate::release::{Object, Origin};
use crate::report::{Id, Report, krm};
use crate::value::{NULL, Value};
use crate::yaml::{self, Document};

/// The whole text, in parts. Joining them would double the memory that a large one takes.
pub type Output<'a> = Vec<Cow<'a, str>>;

/// The objects of a release, in the order in which they are written.
struct Arrangement<'a> {
    objects: &'a [Object],
    added: HashMap<Origin, Vec<usize>>,
}

impl<'a> Arrangement<'a> {
    fn new(objects: &'a [Object]) -> Self {
        let mut added: HashMap<_, Vec<_>> = HashMap::default();
        for (id, object) in objects.iter().enumerate().filter(|(_, object)| object.origin != Origin::Input) {
            added.entry(object.origin).or_default().push(id);
        }
        Self { objects, added }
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
    fn rebuild(&self, list: &Value, next: &mut usize, last: Vec<Value>) -> Value {
        let rebuilt = |item: &Value| match item {
            _ if is_list(item) => vec![self.rebuild(item, next, Vec::new())],
            _ if is_inert(item) => vec![item.clone()],
            _ => {
                let id = std::mem::replace(next, *next + 1);
                let own = self.objects[id].value.clone();
                let is_bare = own.is_set() && implied_kind(list, item).is_some();
                self.around(id, if is_bare { own.without("apiVersion").without("kind") } else { own })
            }
        };
        let items = Value::list(list["items"].items().iter().flat_map(rebuilt).chain(last));
        if items.items() == list["items"].items() { list.clone() } else { list.with("items", items) }
    }
}

/// The text of one document of the output.
struct Piece<'a> {
    text: Cow<'a, str>,
    /// The document of the input that it is, if it isn't new.
    original: Option<usize>,
}

impl Input {
    /// A stream, with each new object beside the one that it is for.
    pub(super) fn write_stream(&self, items: &[Item<'_>], objects: &[Object]) -> Result<Output<'_>, Error> {
        let arrangement = Arrangement::new(objects);
        let size = self.documents.iter().map(|document| document.text().len()).sum();
        let write = |at| self.write_document(at, items.partition_point(|item| item.document < at), &arrangement);
        let written = parallel::map(Load::Bytes(size), 0..self.documents.len(), write);
        let mut pieces: Vec<Piece<'_>> =
            written.into_iter().collect::<Result<Vec<_>, _>>().map_err(unwritable)?.into_iter().flatten().collect();

        if !self.sole_document().is_some_and(|document| is_list(document.value())) {
            for value in arrangement.added_at(Origin::Last) {
                let model = self.documents.iter().rfind(|document| document.value().is_set());
                let text = model.map_or_else(|| Ok(yaml::to_yaml(&value)), |model| model.write_sibling(&value));
                pieces.push(Piece { text: text.map_err(unwritable)?.into(), original: None });
            }
        }
        Ok(self.join(pieces.into_iter()))
    }

    fn write_document(
        &self,
        at: usize,
        mut first: usize,
        arrangement: &Arrangement<'_>,
    ) -> Result<Vec<Piece<'_>>, yaml::Error> {
        let document = &self.documents[at];
        let itself = |value: &Value| Ok(Piece { text: document.rewrite(value)?, original: Some(at) });
        let sibling = |value: Value| {
            let mut text = document.write_sibling(&value)?;
            // Without the comment, `helm template --show-only` leaves the object out.
            if let Some(template) = self.source_comment(at).filter(|_| resource::is_generated(&value)) {
                text.insert_str(0, &[SOURCE_COMMENT, template, document.line_break()].concat());
            }
            Ok(Piece { text: text.into(), original: None })
        };
        match document.value() {
            list if is_list(list) => {
                let last = if self.sole_document().is_some() { arrangement.added_at(Origin::Last) } else { Vec::new() };
                Ok(vec![itself(&arrangement.rebuild(list, &mut first, last))?])
            }
            inert if is_inert(inert) => Ok(vec![itself(inert)?]),
            _ => (arrangement.added_at(Origin::Before(first)).into_iter().map(sibling))
                .chain(Some(&arrangement.objects[first].value).filter(|value| value.is_set()).map(itself))
                .chain(arrangement.added_at(Origin::After(first)).into_iter().map(sibling))
                .collect(),
        }
    }

    /// Pieces that were neighbours in the input are joined as they were. Any others get what must stand between them.
    fn join<'a>(&'a self, pieces: impl Iterator<Item = Piece<'a>>) -> Output<'a> {
        let first = self.documents.first();
        let is_json = first.is_some() && self.documents.iter().all(Document::is_json);
        let line_break = first.map_or("\n", Document::line_break);
        let mut parts: Output<'a> = vec![first.map_or("", Document::byte_order_mark).into()];
        let mut previous: Option<Option<usize>> = None;
        for Piece { text, original } in pieces {
            let needs_marker = match previous {
                Some(previous) => original.is_none() || previous.map(|at| at + 1) != original,
                None => original.is_none() && first.is_some_and(|first| yaml::has_start_marker(first.text())),
            };
            if needs_marker && previous.is_some() && !parts.last().is_some_and(|part| part.ends_with('\n')) {
                parts.push(line_break.into());
            }
            if needs_marker && !is_json && !yaml::has_start_marker(&text) {
                parts.extend(["---", line_break].map(Cow::from));
            }
            parts.push(text);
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
    ) -> Result<Output<'a>, Error> {
        let mut value = match objects.map(Arrangement::new) {
            Some(arrangement) => arrangement.rebuild(list.value(), &mut 0, arrangement.added_at(Origin::Last)),
            None => list.value().clone(),
        };
        let object = |id: Option<usize>| id.and_then(|id| items.get(id)).map_or(&NULL, |item| item.cursor.value);
        let others = value["results"].items().iter().filter(|result| !krm::is_ours(result)).cloned();
        let results = Value::list(
            others.chain(report.findings.iter().map(|finding| krm::result(finding, object(finding.object())))),
        );
        if results.items() != value["results"].items() {
            value = value.with("results", results);
        }
        let text = |(at, document): (usize, &'a Document)| {
            let value = if std::ptr::eq(document, list) { &value } else { document.value() };
            document.rewrite(value).map(|text| Piece { text, original: Some(at) })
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
                let text = |value: &Value| if value.is_null() { String::new() } else { yaml::to_yaml(value) };
                Ok((text(&before), text(&after)))
            }
        }
    }
}

fn unwritable(error: yaml::Error) -> Error {
    Error::of_yaml(Id::InvalidInput, error)
}

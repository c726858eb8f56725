//! Manifests as they were read, and the way back from an object to its text.

use std::sync::Arc;

use caulk_k8s::resource;
use caulk_k8s::resource::{HELM_TEMPLATE, SOURCE_COMMENT};
use caulk_yaml::parallel::Load;
use caulk_yaml::{Cursor, Dialect, Document, Location, NULL, Path, Source, Text, Unread, Value, parallel};

use super::foreign;
use crate::error::Error;
use crate::existing::Existing;
use crate::policy;
use crate::policy::Policy;
use crate::release::{Object, Origin};
use crate::report::{Finding, Id, Report};

pub struct Input {
    pub(super) documents: Vec<Document>,
    /// What the cluster has already, if the user said.
    pub(super) existing: Option<Vec<Existing>>,
    /// Whether hooks will be installed without passing through caulk.
    pub(super) withholds_hooks: bool,
    is_from_a_function_host: bool,
}

/// An object, and the document that it stands in. Its id is its place among all objects.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub document: usize,
    pub cursor: Cursor<'a>,
    /// The list that holds it, or null.
    list: &'a Value,
}

impl Item<'_> {
    pub fn object(self) -> Value {
        let item = self.cursor.value;
        implied_kind(self.list, item)
            .map_or(item.clone(), |kind| item.with("apiVersion", &self.list["apiVersion"]).with("kind", kind))
    }
}

/// The API server leaves the kind out of the items of a typed list, such as a `PodList`.
pub(super) fn implied_kind<'a>(list: &'a Value, item: &Value) -> Option<&'a str> {
    let is_bare = item["kind"].is_null() && item["apiVersion"].is_null();
    item_kind(list).filter(|_| is_bare)
}

/// The one kind that a typed list can hold.
pub(super) fn item_kind(list: &Value) -> Option<&str> {
    resource::kind(list).strip_suffix("List").filter(|kind| !kind.is_empty() && !is_resource_list(list))
}

/// Whether a value only holds objects: a `List`, a `PodList`, a `ResourceList`.
pub(super) fn is_list(value: &Value) -> bool {
    resource::kind(value).ends_with("List") && (value["items"].is_list() || is_resource_list(value))
}

fn is_resource_list(value: &Value) -> bool {
    resource::kind(value) == "ResourceList" && matches!(resource::group(value), "config.kubernetes.io" | "")
}

impl Input {
    /// Whether a value configures a tool and never reaches a cluster, so that no policy concerns it.
    ///
    /// Only the hosts that send a ResourceList keep local config to themselves. Helm and kubectl install it.
    pub(super) fn is_inert(&self, value: &Value) -> bool {
        let local = resource::annotation(value, "config.kubernetes.io/local-config");
        !value.is_map()
            || (local.is_true() || local.str() == "true") && self.is_from_a_function_host
            || matches!(resource::group(value), policy::GROUP | "kpt.dev" | "kustomize.config.k8s.io")
    }

    /// The schemas in CRDs are most of some charts, and get no values unless `policy` can reach them.
    pub fn read(sources: &[Arc<Source>], policy: &Policy) -> Result<Self, Error> {
        let is_schema: Unread = |entries, key| {
            key == "spec" && entries.iter().any(|(key, kind)| key == "kind" && kind.str() == resource::CRD)
        };
        let unread = (!policy.may_reach_any_object()).then_some(is_schema);
        let mut documents = Vec::new();
        for source in sources {
            let more = caulk_yaml::read_but(source, Dialect::Kubectl, unread).map_err(foreign::of_yaml)?;
            if documents.is_empty() { documents = more } else { documents.extend(more) }
        }
        for document in &documents {
            check_shape(document.root()).map_err(|error| check_is_one_object(document).err().unwrap_or(error))?;
            if resource::kind(document.value()).is_empty() {
                foreign::check(document)?;
            }
        }
        let mut input = Self { documents, existing: None, withholds_hooks: false, is_from_a_function_host: false };
        input.is_from_a_function_host = input.resource_list().is_some();
        Ok(input)
    }

    /// The name of the first file that was read.
    pub fn first_name(&self) -> Option<String> {
        Some(self.documents.first()?.whole().source.name.clone())
    }

    /// The ResourceList, if the input is one.
    pub fn resource_list(&self) -> Option<&Document> {
        self.sole_document().filter(|document| is_resource_list(document.value()))
    }

    pub(super) fn sole_document(&self) -> Option<&Document> {
        let mut full = self.documents.iter().filter(|document| document.value().is_set());
        full.next().filter(|_| full.next().is_none())
    }

    /// All items of the ResourceList, if the input is one.
    pub(super) fn function_items(&self) -> &[Value] {
        self.resource_list().map_or(&[], |list| list.value()["items"].items())
    }

    pub fn function_config(&self) -> Option<Cursor<'_>> {
        Some(self.resource_list()?.root().get("functionConfig")).filter(|config| config.value.has_children())
    }

    pub fn items(&self) -> Vec<Item<'_>> {
        let mut items = Vec::with_capacity(self.documents.len());
        for (at, document) in self.documents.iter().enumerate() {
            self.collect(Item { document: at, cursor: document.root(), list: &NULL }, &mut items);
        }
        items
    }

    fn collect<'a>(&self, item: Item<'a>, items: &mut Vec<Item<'a>>) {
        if is_list(item.cursor.value) {
            for cursor in item.cursor.get("items").items() {
                self.collect(Item { cursor, list: item.cursor.value, ..item }, items);
            }
        } else if !self.is_inert(item.cursor.value) {
            items.push(item);
        }
    }

    /// Reports what is odd in the text.
    pub(super) fn report_oddities(&self, items: &[Item<'_>], report: &mut Report) {
        for item in items.iter().filter(|item| resource::kind(item.cursor.value).is_empty()) {
            if implied_kind(item.list, item.cursor.value).is_none() {
                let named = item.list.is_null().then(|| foreign::warning(&self.documents[item.document])).flatten();
                let warning = Finding::warning(Id::KindMissing, "this has no `kind`, so it passes through as it is");
                report.add(named.unwrap_or_else(|| warning.located(item.cursor.location())));
            }
        }
        for (at, document) in self.documents.iter().enumerate() {
            let mut tell = |finding: Finding, location: Location| {
                let starts_before =
                    |item: &Item<'_>| (item.document, item.cursor.location().span.start) <= (at, location.span.start);
                let id = items.partition_point(starts_before).checked_sub(1).filter(|&id| items[id].document == at);
                report.add(match id {
                    Some(id) => finding.about(id, &items[id].object(), Path::default()).located(location),
                    None => finding.located(location),
                });
            };
            for key in document.repeated_keys() {
                let name = &key.source.text[key.span.clone()];
                let warning =
                    Finding::warning(Id::DuplicateKey, format!("the key `{name}` is repeated, and the last one wins"));
                let help = "if these are two objects, put `---` between them";
                tell(if matches!(name, "apiVersion" | "kind") { warning.help(help) } else { warning }, key);
            }
            if let Some(alias) = document.foreign_alias() {
                tell(
                    Finding::note(
                        Id::AliasExpanded,
                        "an alias has its anchor in an earlier document, so it is written out",
                    )
                    .routine(),
                    alias,
                );
            }
        }
    }

    /// Gives each finding about an object its line and its template. One that was made for another gets that one's.
    pub(super) fn locate(&self, items: &[Item<'_>], objects: &[Object], report: &mut Report) {
        let findings: Vec<_> = report.all_findings_mut().collect();
        parallel::map(Load::Objects(findings.len()), findings, |finding| {
            let Some(subject) = finding.subject.as_mut() else { return };
            let (id, path) = match objects.get(subject.object).map(|object| object.origin) {
                Some(Origin::Before(owner) | Origin::After(owner)) => (owner, &Path::default()),
                _ => (subject.object, &subject.path),
            };
            if let Some(&item) = items.get(id) {
                finding.location.get_or_insert_with(|| item.cursor.nearest(path).location());
                subject.source = self.template_of(item);
            }
        });
    }

    /// The chart's template or the package's file that an object came from.
    pub fn template_of(&self, item: Item<'_>) -> Option<Text> {
        const KEYS: [&str; 3] = [HELM_TEMPLATE, "internal.config.kubernetes.io/path", "config.kubernetes.io/path"];
        let annotations = &item.cursor.value["metadata"]["annotations"];
        let annotated = KEYS.iter().find_map(|key| annotations[key].as_text());
        annotated.cloned().or_else(|| self.source_comment(item.document).map(Text::from))
    }

    /// What Helm 3 names in the comment above a document. A template's own `---` can come between the two.
    pub(super) fn source_comment(&self, document: usize) -> Option<&str> {
        let named =
            |at: usize| self.documents[at].leading_comments().find_map(|comment| comment.strip_prefix(SOURCE_COMMENT));
        named(document)
            .or_else(|| named(document.checked_sub(1).filter(|&before| self.documents[before].value().is_null())?))
    }
}

fn check_shape(cursor: Cursor<'_>) -> Result<(), Error> {
    let refuse = |cursor: Cursor<'_>, expected: &str, help: &str| {
        let error =
            Error::new(Id::InvalidInput, format!("expected {expected}, found {}", cursor.value.type_name()), help);
        Err(foreign::explain(error.located(cursor.location()), &cursor.location()))
    };
    match cursor.value {
        Value::List(_) => {
            refuse(cursor, "an object", "put `---` between objects, or make them the `items` of a `kind: List`")
        }
        Value::Bool(_) | Value::Number(_) | Value::String(_) => {
            refuse(cursor, "an object", "pass only manifests, such as the standard output of `helm template`")
        }
        list if is_list(list) => match cursor.get("items") {
            items if items.value.is_set() && !items.value.is_list() => {
                refuse(items, "a list", "start each item with `- `")
            }
            items => items.items().try_for_each(check_shape),
        },
        _ => check_hides_no_items(cursor),
    }
}

/// `>>` joins the output of two commands into one mapping, in which the later keys win.
pub(super) fn check_is_one_object(document: &Document) -> Result<(), Error> {
    let starts_an_object = |key: &Location| {
        let (before, key) = (&key.source.text[..key.span.start], &key.source.text[key.span.clone()]);
        matches!(key, "kind" | "items") && before.ends_with('\n')
    };
    let Some(key) = document.repeated_keys().find(starts_an_object) else { return Ok(()) };
    let message = "this key is repeated, so a second object starts near here, and would hide the one before it";
    Err(Error::new(Id::InvalidInput, message, "put `---` between the two, or keep each in a file of its own")
        .located(key))
}

/// kubectl and Helm take anything with `items` for a list, and install those.
fn check_hides_no_items(cursor: Cursor<'_>) -> Result<(), Error> {
    let (object, kind) = (cursor.value, resource::kind(cursor.value));
    let holds_objects = |list: &Value| list.items().iter().any(|item| item["kind"].is_set());
    let (key, message, help) =
        match object.entries().iter().find(|(key, list)| (key == "items" || kind == "List") && holds_objects(list)) {
            Some((key, _)) if kind == "List" => {
                (key.as_str(), format!("this List has its objects under `{key}`"), "write `items:`")
            }
            Some(_) if !kind.is_empty() => (
                "kind",
                format!("this holds objects in `items`, and `{kind}` is no kind of list"),
                "write `kind: List`",
            ),
            _ => return Ok(()),
        };
    Err(Error::new(Id::InvalidInput, message, help).located(cursor.nearest(&Path::of(&[key])).location()))
}

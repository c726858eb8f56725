//! The JSON patch that turns one object into another, and guards all that it touches.

use std::cell::OnceCell;

use caulk_k8s::resource;
use caulk_yaml::{Finder, NULL, Path, Text, Value, align, inline, map};
use foldhash::{HashMap, HashSet};

use super::guards::{Guards, operation, pointer};
use super::secrecy::Secrecy;
use crate::rules::Ground;

pub struct Operations<'a> {
    before: &'a Value,
    secrecy: &'a Secrecy,
    /// Whether a text is the policy's own, and so no secret of the chart's.
    is_the_policys: &'a dyn Fn(&str) -> bool,
    guards: Guards<'a>,
    /// They set the secrets aside that the edits put elsewhere, and come first.
    copies: Vec<Value>,
    edits: Vec<Value>,
    /// Where the edits are, in `before`, and each place above one.
    edited: HashSet<Path>,
    /// The items among those that go, so that nothing rests on them.
    removed: HashSet<Path>,
    texts: OnceCell<HashMap<Text, Path>>,
    /// A place where the result has a secret that can't be copied there.
    pub leak: Option<Path>,
}

impl<'a> Operations<'a> {
    pub fn between(
        before: &'a Value,
        after: &Value,
        secrecy: &'a Secrecy,
        is_the_policys: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        let (guards, texts) = (Guards::new(before, secrecy), OnceCell::new());
        let (copies, edits, edited, removed) = Default::default();
        let mut operations =
            Self { before, secrecy, is_the_policys, guards, copies, edits, edited, removed, texts, leak: None };
        operations.change(&Path::default(), after);
        operations
    }

    pub fn rest_on(&mut self, ground: Ground, path: &Path) {
        match ground {
            // A label may come where there were none, and then can't be told from the one that matters.
            _ if is_metadata(path) && self.before.at(&parent(path)).is_null() => {}
            _ if and_above(path).any(|it| self.removed.contains(&it)) => {}
            Ground::Filled if self.edited.contains(path) => self.guards.same(path),
            Ground::Filled => self.guards.all_held(path),
            Ground::Same => self.guards.same(path),
            Ground::Names => self.guards.names(path),
            Ground::Held => self.guards.held(path),
        }
    }

    /// One on each line. Empty if there is nothing to change or to guard.
    pub fn text(&self) -> String {
        let guards = String::from_iter(self.guards.operations().iter().map(line));
        let heading = if guards.is_empty() || self.edits.is_empty() { "" } else { "# The changes:\n" };
        guards + heading + &String::from_iter(self.copies.iter().chain(&self.edits).map(line))
    }

    /// Items are edited before any is removed or added, so `path` holds on both sides.
    fn change(&mut self, path: &Path, new: &Value) {
        let old = self.before.at(path);
        match (old, new) {
            _ if old == new => {}
            (Value::Map(_), Value::Map(_)) => {
                let (in_old, in_new) = (Finder::new(old.entries()), Finder::new(new.entries()));
                let changed =
                    new.entries().iter().enumerate().filter(|(at, (key, value))| in_old.get(key, *at) != Some(value));
                changed.for_each(|(_, (key, value))| self.change(&path.key(key), value));
                let gone = old.entries().iter().enumerate().filter(|(at, (key, _))| in_new.get(key, *at).is_none());
                gone.for_each(|(_, (key, _))| self.change(&path.key(key), &NULL));
            }
            (Value::List(old), Value::List(new)) if self.change_items(path, old, new) => {}
            (_, Value::Null) if matches!(path.steps().last(), Some(caulk_yaml::Step::Key(_))) => {
                if path.field() != Some(super::KNOWN) {
                    self.guards.held(path);
                }
                self.edited.extend(and_above(path));
                self.edits.push(map! {"op" => "remove", "path" => pointer(path.steps())});
            }
            _ => {
                // What is overridden there may be a password or its checksum, and the result doesn't depend on it.
                let is_private =
                    old.is_set() && (is_metadata(path) || resource::is_secret(self.before) && is_data(path));
                if is_private {
                    self.guards.held(&parent(path))
                } else {
                    self.guards.same(path)
                }
                self.put(if old.is_set() { "replace" } else { "add" }, path, pointer(path.steps()), new);
            }
        }
    }

    /// False if the items have changed their order.
    fn change_items(&mut self, list: &Path, old: &[Value], new: &[Value]) -> bool {
        let sources = align(old, new);
        if !sources.iter().flatten().is_sorted() {
            return false;
        }
        let is_reshaped = old.len() != new.len() || sources.contains(&None);
        let is_named = old.iter().all(|item| item["name"].is_set());
        if is_reshaped || !is_named {
            self.guards.names(list);
        }
        let mut is_kept = vec![false; old.len()];
        for (&at, item) in sources.iter().zip(new).filter_map(|(source, item)| Some((source.as_ref()?, item))) {
            is_kept[at] = true;
            if is_named && old[at] != *item {
                self.guards.same(&list.index(at).key("name"));
            }
            self.change(&list.index(at), item);
        }
        for at in (0..old.len()).rev().filter(|&at| !is_kept[at]) {
            self.edited.extend(and_above(&list.index(at)));
            self.removed.insert(list.index(at));
            self.edits.push(map! {"op" => "remove", "path" => pointer(list.index(at).steps())});
        }
        for (at, item) in new.iter().enumerate().filter(|(at, _)| sources[*at].is_none()) {
            self.put("add", &list.index(at), pointer(list.index(at).steps()), item);
        }
        true
    }

    fn put(&mut self, op: &str, path: &Path, to: String, value: &Value) {
        let mut secrets = Vec::new();
        let shown = self.without_secrets(path, value, &mut secrets);
        self.edited.extend(and_above(path));
        self.edits.push(operation(op, to, &shown));
        for (source, place) in secrets {
            let (aside, place) = (format!("/secret {}", self.copies.len()), pointer(place.steps()));
            self.guards.held(&source);
            self.copies.push(map! {"op" => "copy", "from" => pointer(source.steps()), "path" => aside.as_str()});
            self.edits.push(map! {"op" => "remove", "path" => place.as_str()});
            self.edits.push(map! {"op" => "move", "from" => aside, "path" => place});
        }
    }

    /// `secrets` gets where the chart has each that is left out, and where it belongs.
    fn without_secrets(&mut self, path: &Path, value: &Value, secrets: &mut Vec<(Path, Path)>) -> Value {
        match value {
            _ if !self.secrecy.is_under(path, value) => value.clone(),
            Value::List(items) => Value::list(Vec::from_iter(
                items.iter().enumerate().map(|(at, it)| self.without_secrets(&path.index(at), it, secrets)),
            )),
            Value::Map(map) => Value::Map(
                map.entries()
                    .iter()
                    .map(|(key, it)| (key.clone(), self.without_secrets(&path.key(key), it, secrets)))
                    .collect(),
            ),
            _ if (self.is_the_policys)(value.str()) => value.clone(),
            _ => {
                match self.source_of(path, value) {
                    Some(source) => secrets.push((source, path.clone())),
                    None => self.leak = Some(path.clone()),
                }
                "".into()
            }
        }
    }

    /// Where the chart has the same text. For a probe that is a copy, that is the same place in the liveness probe.
    fn source_of(&self, path: &Path, text: &Value) -> Option<Path> {
        let probe = path.ancestors().find(|it| it.field().is_some_and(|field| field.ends_with("Probe")));
        let in_liveness = probe.and_then(|probe| Some(parent(&probe).key("livenessProbe").join(&path.below(&probe)?)));
        let texts = || {
            let mut texts = HashMap::default();
            index_texts(&Path::default(), self.before, &mut texts);
            texts
        };
        in_liveness
            .filter(|it| self.before.at(it) == text)
            .or_else(|| self.texts.get_or_init(texts).get(text.str()).cloned())
    }
}

fn index_texts(path: &Path, value: &Value, texts: &mut HashMap<Text, Path>) {
    if let Some(text) = value.as_text() {
        texts.entry(text.clone()).or_insert_with(|| path.clone());
    }
    value.items().iter().enumerate().for_each(|(at, item)| index_texts(&path.index(at), item, texts));
    value.entries().iter().for_each(|(key, inner)| index_texts(&path.key(key), inner, texts));
}

fn and_above(path: &Path) -> impl Iterator<Item = Path> {
    std::iter::once(path.clone()).chain(path.ancestors())
}

fn parent(path: &Path) -> Path {
    path.ancestors().next().unwrap_or_default()
}

/// Whether it is one label or one annotation.
fn is_metadata(path: &Path) -> bool {
    let mut fields = path.fields().rev().skip(1);
    matches!((fields.next(), fields.next()), (Some("labels" | "annotations"), Some("metadata")))
}

fn is_data(path: &Path) -> bool {
    matches!(path.fields().next(), Some("data" | "stringData"))
}

/// Flux's `postBuild` would take `${NAME}` and `$$` for its own, and doesn't read escapes.
pub fn line(operation: &Value) -> String {
    let text = inline(operation);
    let has_a_variable = text.contains("${") || text.contains("$$");
    format!("- {}\n", if has_a_variable { operation.to_string().replace('$', r"\u0024") } else { text })
}

//! Finds where a new manifest differs from a live object, once the API server has filled in its defaults.

use caulk_k8s::{Quantity, defaults, is_job_label, merge_keys, resource, schema};
use caulk_yaml::{Finder, NULL, Path, Step, Value, map, words};
use foldhash::HashSet;

use super::last_manifest::LastManifest;

/// What programs write into a pod template to restart its pods.
const RESTART_MARKS: [&str; 5] = [
    "kubectl.kubernetes.io/restartedAt",
    "reloader.stakater.com/last-reloaded-from",
    "cattle.io/timestamp",
    "keel.sh/update-time",
    "vso.secrets.hashicorp.com/restartedAt",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Sets,
    Changes,
    Drops,
}

/// It holds no value, which may be a secret.
pub struct Difference {
    pub verb: Verb,
    /// In the new manifest.
    pub path: Path,
}

pub struct Comparison<'a> {
    pub live: &'a Value,
    pub new: &'a Value,
    pub last_manifest: &'a LastManifest<'a>,
    /// Where the object has a pod template, if one is compared.
    pub template: Option<&'a Path>,
}

/// One field on both sides. The paths differ where others have added items to a live list.
struct FieldPair<'p> {
    parent: &'p str,
    field: &'p str,
    in_live: Path,
    in_new: Path,
}

impl FieldPair<'_> {
    fn child<'c>(&'c self, key: &'c str) -> FieldPair<'c> {
        FieldPair { parent: self.field, field: key, in_live: self.in_live.key(key), in_new: self.in_new.key(key) }
    }

    fn difference(&self, verb: Verb) -> Vec<Difference> {
        vec![Difference { verb, path: self.in_new.clone() }]
    }
}

/// A field on one side, and the map that holds it. `None` where that lacks the key.
#[derive(Clone, Copy)]
struct FieldInMap<'v> {
    holder: &'v Value,
    value: Option<&'v Value>,
}

impl FieldInMap<'_> {
    /// As the server stores it, but for its default.
    fn stated(self, place: &FieldPair<'_>) -> Value {
        match self.value {
            None => Value::Null,
            Some(Value::Null) if defaults::is_quantity(place.parent, "") => "0".into(),
            Some(value) if defaults::has_free_keys(place.parent) => value.or(&"".into()).clone(),
            Some(value) if defaults::is_as_good_as_absent(place.parent, place.field, value) => Value::Null,
            Some(value) => value.clone(),
        }
    }

    fn default(self, place: &FieldPair<'_>) -> Value {
        defaults::of(place.parent, place.field, self.holder)
    }
}

impl Comparison<'_> {
    /// The differences in the field at `path`, which has no index in it.
    pub fn at(&self, path: &Path) -> Vec<Difference> {
        let Some((field, above)) = path.field().zip(path.ancestors().next()) else { return Vec::new() };
        let parent = above.field().unwrap_or(resource::kind(self.new));
        let place = FieldPair { parent, field, in_live: path.clone(), in_new: path.clone() };
        let [live, new] =
            [self.live, self.new].map(|object| FieldInMap { holder: object.at(&above), value: Some(object.at(path)) });
        self.field(&place, live, new)
    }

    fn field(&self, place: &FieldPair<'_>, live: FieldInMap<'_>, new: FieldInMap<'_>) -> Vec<Difference> {
        let (before, after) = (live.stated(place), new.stated(place));
        if before == after {
            return Vec::new();
        }
        if before.or(&after).is_map() && defaults::is_always_there(place.parent, place.field) {
            return self.maps(place, &before, &after);
        }
        if before.is_null() {
            let is_new = !is_same_scalar(place, &live.default(place), &after) && self.is_known(&place.in_new);
            return if is_new { place.difference(Verb::Sets) } else { Vec::new() };
        }
        if after.is_null() && !before.is_list() {
            let is_dropped = !is_same_scalar(place, &before, &new.default(place)) && self.was_written(place, &before);
            return if is_dropped { place.difference(Verb::Drops) } else { Vec::new() };
        }
        self.values(place, &before, &after)
    }

    fn values(&self, place: &FieldPair<'_>, before: &Value, after: &Value) -> Vec<Difference> {
        match (before, after) {
            (Value::Map(_), Value::Map(_) | Value::Null) => self.maps(place, before, after),
            (Value::List(_), Value::List(_) | Value::Null) => self.lists(place, before.items(), after.items()),
            // A null among strings is stored as an empty one.
            (_, Value::Null) if before.str().is_empty() => Vec::new(),
            _ if is_same_scalar(place, before, after) => Vec::new(),
            _ => place.difference(Verb::Changes),
        }
    }

    fn maps(&self, place: &FieldPair<'_>, before: &Value, after: &Value) -> Vec<Difference> {
        let (in_before, in_after) = (Finder::new(before.entries()), Finder::new(after.entries()));
        let mut found = Vec::new();
        for (at, (key, value)) in after.entries().iter().enumerate() {
            let live = FieldInMap { holder: before, value: in_before.get(key, at) };
            found.extend(self.field(&place.child(key), live, FieldInMap { holder: after, value: Some(value) }));
        }
        for (at, (key, value)) in before.entries().iter().enumerate() {
            if in_after.get(key, at).is_none() {
                let live = FieldInMap { holder: before, value: Some(value) };
                found.extend(self.field(&place.child(key), live, FieldInMap { holder: after, value: None }));
            }
        }
        found
    }

    fn lists(&self, place: &FieldPair<'_>, before: &[Value], after: &[Value]) -> Vec<Difference> {
        let key = merge_keys::of("", place.parent, place.field).and_then(merge_keys::MergeKey::field);
        let own = match key {
            Some(key) => self.own_items(place, key, before, after),
            None if after.is_empty() && !self.was_written(place, &NULL) => Vec::new(),
            None => (0..before.len()).collect(),
        };
        if own.len() != after.len() {
            return place.difference(if after.is_empty() { Verb::Drops } else { Verb::Changes });
        }
        let mut found = Vec::new();
        for (at, (live_at, new)) in own.into_iter().zip(after).enumerate() {
            let live = &before[live_at];
            if key.is_some_and(|key| name_of(live, key) != name_of(new, key)) {
                return place.difference(Verb::Changes);
            }
            let item = FieldPair { in_live: place.in_live.index(live_at), in_new: place.in_new.index(at), ..*place };
            found.extend(self.values(&item, live.or(&map! {}), new));
        }
        found
    }

    /// The places of the items of a merged list, without those that somebody else added and the upgrade leaves.
    fn own_items(&self, place: &FieldPair<'_>, key: &str, before: &[Value], after: &[Value]) -> Vec<usize> {
        let wanted: HashSet<String> = after.iter().map(|item| name_of(item, key)).collect();
        let mut own = Vec::new();
        for (at, item) in before.iter().enumerate() {
            let name = name_of(item, key);
            let live_item = FieldPair {
                parent: place.field,
                field: &name,
                in_live: place.in_live.index(at),
                in_new: Path::default(),
            };
            if wanted.contains(&name) || self.was_written(&live_item, &NULL) {
                own.push(at);
            }
        }
        own
    }

    /// Whether the last manifest had a field. Where nothing tells, it had all but what others are known to add.
    fn was_written(&self, place: &FieldPair<'_>, value: &Value) -> bool {
        let is_added_by_others = match place.parent {
            "annotations" => RESTART_MARKS.contains(&place.field),
            "labels" => resource::kind(self.live) == "Job" && is_job_label(place.field),
            "env" => place.field.starts_with("STAKATER_"),
            _ => false,
        };
        if is_added_by_others && !matches!(self.last_manifest, LastManifest::Whole(_)) {
            return false;
        }
        // Admission adds much to a Pod. Dropping the fields of a map may leave it behind, empty.
        let is_left_over = value.is_map() && !value.has_children();
        let is_likely = resource::kind(self.live) != "Pod" && !is_left_over;
        self.last_manifest.has(self.live, &place.in_live).unwrap_or(is_likely)
    }

    fn is_known(&self, path: &Path) -> bool {
        match self.template.and_then(|template| path.below(template)) {
            Some(rest) => schema::pod_template_has(&rest),
            None => resource::kind(self.new) != "StatefulSet" || schema::stateful_set_has(path),
        }
    }
}

fn name_of(item: &Value, key: &str) -> String {
    item[key].stringified().str().into()
}

fn is_same_scalar(place: &FieldPair<'_>, before: &Value, after: &Value) -> bool {
    match (before, after) {
        _ if before == after => true,
        _ if defaults::is_quantity(place.parent, place.field) => {
            Quantity::of(before).is_some_and(|amount| Some(amount) == Quantity::of(after))
        }
        (Value::Number(before), Value::Number(after)) => before.as_f64() == after.as_f64(),
        (Value::Number(_), Value::String(_)) | (Value::String(_), Value::Number(_)) => {
            before.stringified() == after.stringified()
        }
        _ => false,
    }
}

/// `sets spec.hostPID; changes spec.containers[web].image`, with paths that start below `root`.
pub fn describe(differences: &[Difference], object: &Value, root: &Path) -> String {
    const MOST_FIELDS: usize = 4;
    let mut clauses = Vec::new();
    for (verb, word) in [(Verb::Sets, "sets"), (Verb::Changes, "changes"), (Verb::Drops, "drops")] {
        let mut names = Vec::new();
        for difference in differences.iter().filter(|difference| difference.verb == verb) {
            names.push(with_names(&difference.path.below(root).unwrap_or_default(), object.at(root)));
        }
        if !names.is_empty() {
            clauses.push(format!("{word} {}", words::list(names, MOST_FIELDS)));
        }
    }
    clauses.join("; ")
}

/// The path, with the names of items in the place of their numbers.
fn with_names(path: &Path, mut value: &Value) -> String {
    let mut text = String::new();
    for step in path.steps() {
        match step {
            Step::Key(key) => {
                value = &value[key.as_str()];
                let shown = Path::of(&[key]).to_string();
                let needs_a_dot = !text.is_empty() && !shown.starts_with('[');
                text += &format!("{}{shown}", if needs_a_dot { "." } else { "" });
            }
            Step::Index(index) => {
                value = value.items().get(*index).unwrap_or(&NULL);
                let name = value["name"].or(&value["metadata"]["name"]).as_text();
                text += &format!("[{}]", name.map_or(index.to_string(), ToString::to_string));
            }
        }
    }
    text
}

//! Compares three states of an object: before a floor's run, after it, and in the output.

use caulk_k8s::merge_keys::{self, ItemIndex, MergeKey};
use caulk_k8s::{Container, Role, Workload, resource, toleration};
use caulk_yaml::{NULL, Path, Text, Value};
use foldhash::HashMap;

use crate::release::Release;

/// A container takes these from its pod, so what counts is the value that each ends up with.
const INHERITED: [&str; 6] =
    ["runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "appArmorProfile", "seLinuxOptions"];

/// Fields, and items by their names, so that it is the same in every state.
pub type Trail = Vec<Text>;

/// Something that the run wrote, and that the output lacks.
pub struct Difference {
    /// In the output.
    pub path: Path,
    pub trail: Trail,
    pub wanted: Value,
    pub found: Value,
}

pub fn are_related(one: &[Text], other: &[Text]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// `is_same_text` tells whether a text of the output stands for one that the run wrote.
pub fn between(
    id: usize,
    states: [&Value; 3],
    release: &Release<'_>,
    is_same_text: &dyn Fn(&str, &str) -> bool,
) -> Vec<Difference> {
    let [before, wanted, found] = states;
    if before == wanted || wanted == found {
        return Vec::new();
    }
    let kind = release.kinds.of(wanted);
    let [before, wanted, found] =
        states.map(|state| kind.filter(|_| state.is_set()).map_or(state.clone(), |kind| kind.view_of(state)));
    let kind = if kind.is_some() { "Pod" } else { resource::kind(&wanted) };
    let mut walk = Walk { kind, is_same_text, path: Vec::new(), found: Vec::new() };
    walk.compare([&before, &wanted, &found], "", None);
    for pod in release.workloads_in(id, states[1]).filter(|_| found.is_set()) {
        walk.inherited([&pod.in_object(states[0]), &pod, &pod.in_object(states[2])]);
    }
    walk.found
}

/// The field that names the items of a list, if one does.
fn item_key(kind: &str, parent: &str, field: &str) -> Option<MergeKey> {
    merge_keys::of(kind, parent, field).filter(|key| key.field().is_some())
}

enum Hop<'a> {
    Field(&'a str),
    /// Its place in the output, and its name.
    Item(usize, &'a Value),
}

struct Walk<'a> {
    kind: &'a str,
    is_same_text: &'a dyn Fn(&str, &str) -> bool,
    path: Vec<Hop<'a>>,
    found: Vec<Difference>,
}

impl<'a> Walk<'a> {
    fn compare(&mut self, [before, wanted, found]: [&'a Value; 3], field: &'a str, list_key: Option<MergeKey>) {
        if before == wanted || wanted == found {
            return;
        }
        let is_pods_own = matches!(
            self.path[..],
            [.., Hop::Field("spec" | "securityContext") | Hop::Item(..), Hop::Field("securityContext"), _]
        );
        if self.kind == "Pod" && is_pods_own && INHERITED.contains(&field) {
            return;
        }
        let model = wanted.or(before);
        match list_key {
            _ if model.is_map()
                && (model.has_children() || before.has_children())
                && (wanted.is_set() || !self.path.is_empty()) =>
            {
                let removed = before.entries().iter().filter(|(key, _)| wanted[key].is_null());
                for (key, _) in wanted.entries().iter().filter(|(_, value)| value.is_set()).chain(removed) {
                    self.path.push(Hop::Field(key));
                    self.compare([&before[key], &wanted[key], &found[key]], key, item_key(self.kind, field, key));
                    self.path.pop();
                }
            }
            Some(key) if model.is_list() => self.items([before, wanted, found], key, field),
            _ if field == "tolerations" && wanted.has_children() => {
                let added: Vec<_> = wanted.items().iter().filter(|it| !before.items().contains(it)).cloned().collect();
                if toleration::append(found.items(), &added).items().len() > found.items().len() {
                    self.add(wanted, found);
                }
            }
            _ if wanted.is_map() && found.is_map() || self.is_rewritten(wanted, found) => {}
            _ => self.add(wanted, found),
        }
    }

    fn is_rewritten(&self, wanted: &Value, found: &Value) -> bool {
        match (wanted, found) {
            (Value::String(wanted), Value::String(found)) => (self.is_same_text)(wanted, found),
            (Value::List(wanted), Value::List(found)) if wanted.len() == found.len() => {
                wanted.iter().zip(found).all(|(wanted, found)| wanted == found || self.is_rewritten(wanted, found))
            }
            _ => false,
        }
    }

    fn items(&mut self, lists: [&'a Value; 3], key: MergeKey, field: &'a str) {
        // A constraint that a later file makes hard is still the same one.
        let key = if field == "topologySpreadConstraints" { MergeKey::Field("topologyKey") } else { key };
        let indexes = lists.map(|list| ItemIndex::new(key, list.items()));
        // Of two variables with one name, the last counts.
        let twin = |state: usize, item: &Value| indexes[state].find(lists[state].items(), item).pop();
        let removed = lists[0].items().iter().filter(|item| twin(1, item).is_none());
        for item in lists[1].items().iter().chain(removed) {
            let places = [0, 1, 2].map(|state| twin(state, item));
            let [before, wanted, found] =
                [0, 1, 2].map(|state| places[state].map_or(&NULL, |at| &lists[state].items()[at]));
            let is_container = Role::ALL.iter().any(|role| role.list() == field);
            self.path
                .push(Hop::Item(places[2].unwrap_or(lists[2].items().len()), &item[key.field().unwrap_or_default()]));
            match (before.is_set(), wanted.is_set(), found.is_set()) {
                // A later file may remove a container of the chart, and then nothing is asked of it.
                (true, true, false) if is_container || before == wanted => {}
                (_, true, true) => self.compare([before, wanted, found], field, None),
                (_, false, false) => {}
                _ => self.add(wanted, found),
            }
            self.path.pop();
        }
    }

    fn inherited(&mut self, [before, wanted, found]: [&Workload<'_>; 3]) {
        let [earlier, asked] =
            [before, wanted].map(|pod| HashMap::from_iter(pod.containers().map(|it| (it.name(), it))));
        for container in found.containers() {
            let Some(own) = asked.get(container.name()) else { continue };
            for field in INHERITED {
                let old = earlier.get(container.name()).map_or(&NULL, |earlier| earlier.effective(field));
                let (wanted, found) = (own.effective(field), container.effective(field));
                if old != wanted && wanted != found {
                    let trail = vec![container.role.list().into(), container.name().into(), field.into()];
                    let path = container.path(&["securityContext", field]);
                    self.found.push(Difference { path, trail, wanted: wanted.clone(), found: found.clone() });
                }
            }
        }
    }

    fn add(&mut self, wanted: &Value, found: &Value) {
        let (mut path, mut trail) = (Path::default(), Trail::new());
        for hop in &self.path {
            path = match *hop {
                Hop::Field(key) => path.key(key),
                Hop::Item(at, _) => path.index(at),
            };
            trail.push(match *hop {
                Hop::Field(key) => key.into(),
                Hop::Item(_, name) => name.stringified().str().into(),
            });
        }
        self.found.push(Difference { path, trail, wanted: wanted.clone(), found: found.clone() });
    }
}

/// `output` without the values that policies have put in its pods and its metadata, so that a default shows what it
/// would have been there. Null for any other object that they have added or changed.
pub fn blanked(id: usize, input: &Value, output: &Value, release: &Release<'_>) -> Value {
    let mut blanked = output.clone();
    let mut pods = release.workloads_in(id, output).peekable();
    if pods.peek().is_none() && output.without("metadata") != input.without("metadata") {
        return Value::Null;
    }
    for mut pod in pods {
        let given = pod.in_object(input);
        let mut template = in_common(given.template(), pod.template(), "", None);
        let overrides = |field: &str, old: Option<&Container<'_>>, new: Container<'_>| {
            old.map_or(&NULL, |old| &old.security()[field]) != &new.security()[field]
        };
        let earlier = HashMap::from_iter(given.containers().map(|it| (it.name(), it)));
        for field in INHERITED.into_iter().filter(|field| given.security()[field].is_set()) {
            if pod.containers().any(|new| overrides(field, earlier.get(new.name()), new)) {
                template.put(&Path::of(&["spec", "securityContext", field]), Value::Null);
            }
        }
        for (label, value) in pod.stated_selector()["matchLabels"].entries() {
            template.put(&Path::of(&["metadata", "labels", label]), value.clone());
        }
        pod.value.put(&pod.template_path.clone(), template.or(&pod.template().with("spec", Value::Null)).clone());
        pod.write_into(&mut blanked);
    }
    for path in ["labels", "annotations"].map(|field| Path::of(&["metadata", field])) {
        blanked.put(&path, in_common(input.at(&path), output.at(&path), "", None));
    }
    // What makes it the object that it is stays.
    for path in caulk_k8s::identity::FIELDS.map(Path::of) {
        blanked.put(&path, output.at(&path).clone());
    }
    blanked
}

/// What `new` has as `old` does. Each container stays, with its name and its image.
fn in_common(old: &Value, new: &Value, field: &str, list_key: Option<MergeKey>) -> Value {
    let is_of_containers = Role::ALL.iter().any(|role| role.list() == field);
    let kept = match list_key {
        _ if old == new => return old.clone(),
        _ if new.is_map() => {
            let is_its_own = |key: &str| is_of_containers && matches!(key, "name" | "image" | "restartPolicy");
            let value = |key: &Text, value: &Value| {
                if is_its_own(key) {
                    value.clone()
                } else {
                    in_common(&old[key], value, key, item_key("Pod", field, key))
                }
            };
            Value::of_set_entries(new.entries().iter().map(|(key, own)| (key.clone(), value(key, own))))
        }
        Some(key) => {
            let index = ItemIndex::new(key, old.items());
            Value::list(new.items().iter().filter_map(|item| {
                let twin = index.find(old.items(), item).pop().map_or(&NULL, |at| &old.items()[at]);
                if is_of_containers {
                    Some(in_common(twin, item, field, None))
                } else {
                    Some(item.clone()).filter(|_| twin == item)
                }
            }))
        }
        None if new.items().starts_with(old.items()) && old.is_list() => old.clone(),
        None => Value::Null,
    };
    Some(kept).filter(Value::has_children).into()
}

//! The operations of a JSON patch that change nothing, and fail unless an object is still as it was.
//!
//! kustomize tells of a failed test only by its path. So the tests run on a copy, under a key that says what to do.

use caulk_yaml::{Path, Step, Value, map};
use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::secrecy::Secrecy;

pub const STALE: &str = "/stale; export again";

pub struct Guards<'a> {
    object: &'a Value,
    secrecy: &'a Secrecy,
    /// Each place with what it must have, which may be null.
    values: IndexMap<Path, Value>,
    /// Lists that must end where they do.
    ends: IndexSet<Path>,
    /// Places that must have some value.
    held: IndexSet<Path>,
}

pub fn pointer(steps: &[Step]) -> String {
    let part = |step: &Step| match step {
        Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Step::Index(at) => format!("/{at}"),
    };
    steps.iter().map(part).collect()
}

/// Unlike `map!`, it keeps a null.
pub fn operation(op: &str, path: String, value: &Value) -> Value {
    let mut operation = map! {"op" => op, "path" => path}.to_map();
    operation.insert("value", value.clone());
    Value::Map(operation)
}

impl<'a> Guards<'a> {
    pub fn new(object: &'a Value, secrecy: &'a Secrecy) -> Self {
        Self { object, secrecy, values: IndexMap::new(), ends: IndexSet::new(), held: IndexSet::new() }
    }

    /// It must have the same value, or still none. Its secrets may change.
    pub fn same(&mut self, path: &Path) {
        // A test fails below a field that is absent.
        let absent = path
            .ancestors()
            .chain([path.clone()])
            .filter(|it| self.object.at(it).is_null())
            .min_by_key(|it| it.steps().len());
        let (path, value) = (absent.as_ref().unwrap_or(path), self.object.at(path));
        if value.has_children() || !self.secrecy.is_under(path, value) {
            self.values.insert(path.clone(), value.clone());
        }
    }

    /// The value to test for. `blanks` gets the operations that first make the copy at `at` alike where it may differ:
    /// in its secrets, and in fields that are null, which a strategic merge drops.
    fn blanked(&self, path: &Path, at: &str, value: &Value, blanks: &mut Vec<Value>) -> Value {
        let mut inner = |step: Step, value: &Value| {
            let (path, at) = (
                match &step {
                    Step::Key(key) => path.key(key),
                    Step::Index(at) => path.index(*at),
                },
                format!("{at}{}", pointer(std::slice::from_ref(&step))),
            );
            if value.is_null() && matches!(step, Step::Key(_)) {
                blanks.extend([operation("test", at.clone(), value), operation("add", at, &"".into())]);
                return "".into();
            }
            self.blanked(&path, &at, value, blanks)
        };
        match value {
            Value::List(items) => {
                Value::list(Vec::from_iter(items.iter().enumerate().map(|(at, item)| inner(Step::Index(at), item))))
            }
            Value::Map(map) => Value::Map(
                map.entries().iter().map(|(key, it)| (key.clone(), inner(Step::Key(key.clone()), it))).collect(),
            ),
            _ if self.secrecy.is_under(path, value) => {
                blanks.push(operation("replace", at.into(), &"".into()));
                "".into()
            }
            _ => value.clone(),
        }
    }

    /// The list must have the same items, by their names if they have any.
    pub fn names(&mut self, list: &Path) {
        let items = self.object.at(list).items();
        if items.is_empty() || items.iter().any(|item| item["name"].is_null()) {
            return self.same(list);
        }
        (0..items.len()).for_each(|at| self.same(&list.index(at).key("name")));
        self.ends.insert(list.clone());
    }

    pub fn held(&mut self, path: &Path) {
        if matches!(path.steps().last(), Some(Step::Key(_))) && self.object.at(path).is_set() {
            self.held.insert(path.clone());
        }
    }

    /// Each of its fields must have some value, at any depth.
    pub fn all_held(&mut self, path: &Path) {
        self.held(path);
        self.object.at(path).entries().iter().for_each(|(key, _)| self.all_held(&path.key(key)));
    }

    pub fn operations(&self) -> Vec<Value> {
        let is_covered = |path: &Path| path.ancestors().any(|it| self.values.contains_key(&it));
        let implied: HashSet<_> =
            self.values.keys().chain(&self.ends).chain(&self.held).flat_map(Path::ancestors).collect();

        // By the object's field that they are about.
        let mut groups: IndexMap<Step, Vec<Value>> = IndexMap::new();
        let mut add = |path: &Path, make: &dyn Fn(String) -> Vec<Value>| {
            if let Some((first, rest)) = path.steps().split_first().filter(|_| !is_covered(path)) {
                groups.entry(first.clone()).or_default().extend(make(format!("{STALE}{}", pointer(rest))));
            }
        };
        for (path, value) in &self.values {
            add(path, &|at| {
                let mut operations = Vec::new();
                let value = self.blanked(path, &at, value, &mut operations);
                operations.push(operation("test", at, &value));
                operations
            });
        }
        for list in self.ends.iter().filter(|list| !self.values.contains_key(*list)) {
            add(list, &|at| end_of(self.object.at(list).items(), &at));
        }
        // To remove what is absent is an error.
        for path in self
            .held
            .iter()
            .filter(|it| !implied.contains(*it) && !self.values.contains_key(*it) && it.steps().len() > 1)
        {
            add(path, &|at| vec![map! {"op" => "remove", "path" => at}]);
        }

        let mut operations = Vec::new();
        for (field, own) in groups {
            operations.push(map! {"op" => "copy", "from" => pointer(&[field]), "path" => STALE});
            operations.extend(own);
        }
        let tidying = (!operations.is_empty()).then(|| map! {"op" => "remove", "path" => STALE});
        operations.into_iter().chain(tidying).collect()
    }
}

/// Tests that no item follows the last.
fn end_of(items: &[Value], list: &str) -> Vec<Value> {
    let name = items.last().map_or(&caulk_yaml::NULL, |last| &last["name"]);
    if name.is_set() && items.iter().filter(|item| item["name"] == *name).count() == 1 {
        return vec![operation("test", format!("{list}/-1/name"), name)];
    }
    let end = Value::from("the end");
    vec![operation("add", format!("{list}/-"), &end), operation("test", format!("{list}/{}", items.len()), &end)]
}

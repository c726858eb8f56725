//! A value that remembers where it stands, without allocating.

use std::cell::OnceCell;
use std::fmt;
use std::hash::Hash;

use caulk_yaml::{NULL, Path, Step, Value, is_same_key};
use foldhash::HashMap;

use crate::{Role, Workload};

/// More than any rule descends.
const DEEPEST: usize = 12;

/// Where a walk starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Object,
    PodMetadata,
    PodSpec,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub value: &'a Value,
    root: Root,
    top: &'a Value,
    /// The position of each entry or item on the way down from `top`.
    trail: [u32; DEEPEST],
    depth: u8,
}

impl<'a> Place<'a> {
    pub fn root(workload: &'a Workload<'_>, root: Root) -> Self {
        let top = match root {
            Root::Object => &workload.value,
            Root::PodMetadata => &workload.template()["metadata"],
            Root::PodSpec => workload.spec(),
        };
        Self { value: top, root, top, trail: [0; DEEPEST], depth: 0 }
    }

    fn child(mut self, position: usize, value: &'a Value) -> Self {
        if let Some(slot) = self.trail.get_mut(usize::from(self.depth)) {
            *slot = position as u32;
            self.depth += 1;
        }
        Self { value, ..self }
    }

    /// A field of this map. One that is absent is null, and stands where the map does.
    #[inline(never)]
    pub fn get(self, field: &str) -> Self {
        let entries = self.value.entries();
        match entries.iter().position(|(key, value)| is_same_key(key, field) && value.is_set()) {
            Some(position) => self.child(position, &entries[position].1),
            None => Self { value: &NULL, ..self },
        }
    }

    /// The entries of this map that aren't null.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let set = self.value.entries().iter().enumerate().filter(|(_, (_, value))| value.is_set());
        set.map(move |(position, (key, value))| (key.as_str(), self.child(position, value)))
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.value.items().iter().enumerate().map(move |(position, value)| self.child(position, value))
    }

    pub fn item(self, position: usize) -> Option<Self> {
        Some(self.child(position, self.value.items().get(position)?))
    }

    /// The init, regular and ephemeral containers of this pod spec.
    pub fn containers(self) -> impl Iterator<Item = Self> + Clone {
        Role::ALL.into_iter().flat_map(move |role| self.get(role.list()).items())
    }

    pub fn str(self) -> &'a str {
        self.value.str()
    }

    pub fn name(self) -> &'a str {
        self.value["name"].str()
    }

    pub fn is_set(self) -> bool {
        self.value.is_set()
    }

    /// Whether Go would see something here: it can't tell an empty string or list from an absent one.
    pub fn is_given(self) -> bool {
        match self.value {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::List(items) => !items.is_empty(),
            _ => true,
        }
    }

    pub fn path(self, workload: &Workload<'_>) -> Path {
        let start = match self.root {
            Root::Object => Path::default(),
            Root::PodMetadata => workload.template_path.key("metadata"),
            Root::PodSpec => workload.spec_path(&[]),
        };
        self.steps().iter().fold(start, |path, (step, _)| match step {
            Step::Key(key) => path.key(key),
            Step::Index(index) => path.index(*index),
        })
    }

    /// Each step down from the root, with the value that it leads to.
    fn steps(self) -> Vec<(Step, &'a Value)> {
        let mut steps = Vec::new();
        let mut holder = self.top;
        for position in self.trail.iter().take(self.depth.into()).map(|&position| position as usize) {
            let (step, value) = match holder.entries().get(position) {
                Some((key, value)) => (Step::Key(key.clone()), value),
                None => (Step::Index(position), holder.items().get(position).unwrap_or(&NULL)),
            };
            steps.push((step, value));
            holder = value;
        }
        steps
    }
}

/// As the subject of a message, such as "the `env[HOME].valueFrom` of container `web`". Items go by name, since a
/// patch can move them.
impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps();
        let is_container_list = |key: &str| Role::ALL.iter().any(|role| role.list() == key);
        match (self.root, steps.as_slice()) {
            (Root::Object, []) => f.write_str("the object"),
            (Root::Object, steps) => write!(f, "`{}`", spelt(steps)),
            (Root::PodSpec, [(Step::Key(list), _), (_, container), rest @ ..]) if is_container_list(list) => {
                if !rest.is_empty() {
                    write!(f, "the `{}` of ", spelt(rest))?;
                }
                write!(f, "container `{}`", container["name"].str())
            }
            (_, []) => f.write_str("the pod"),
            (_, steps) => write!(f, "the pod's `{}`", spelt(steps)),
        }
    }
}

fn spelt(steps: &[(Step, &Value)]) -> String {
    let mut text = String::new();
    for (step, value) in steps {
        match step {
            Step::Key(key) if text.is_empty() => text += key,
            Step::Key(key) => text.extend([".", key]),
            Step::Index(_) => text.extend(["[", value["name"].str(), "]"]),
        }
    }
    text
}

const LONGEST_SCAN: usize = 24;

pub struct ListIndex<'a> {
    list: Place<'a>,
    key: fn(&Value) -> &str,
    index: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> ListIndex<'a> {
    pub fn new(list: Place<'a>, key: fn(&Value) -> &str) -> Self {
        Self { list, key, index: OnceCell::new() }
    }

    pub fn by_name(list: Place<'a>) -> Self {
        Self::new(list, |item| item["name"].str())
    }

    pub fn find(&self, wanted: &str) -> Option<Place<'a>> {
        let mut keys = self.list.value.items().iter().map(self.key);
        let position = if keys.len() <= LONGEST_SCAN {
            keys.position(|key| key == wanted)
        } else {
            self.index.get_or_init(|| keys.zip(0..).collect()).get(wanted).copied()
        };
        self.list.item(position?)
    }
}

/// Each item whose key an earlier one has, with the first that has it.
pub fn repeats<K: Copy + Eq + Hash, T: Copy>(keyed: impl Iterator<Item = (K, T)> + Clone) -> Vec<(T, T)> {
    let mut first_keys = [None; LONGEST_SCAN];
    let mut may_repeat = false;
    for (at, (key, _)) in keyed.clone().enumerate() {
        may_repeat = at == LONGEST_SCAN || first_keys[..at].contains(&Some(key));
        if may_repeat {
            break;
        }
        first_keys[at] = Some(key);
    }
    let mut found = Vec::new();
    if may_repeat {
        let mut firsts = HashMap::default();
        for (key, item) in keyed {
            match firsts.get(&key) {
                Some(&first) => found.push((item, first)),
                None => drop(firsts.insert(key, item)),
            }
        }
    }
    found
}

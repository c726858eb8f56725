//! JSON patches (RFC 6902), with the liberties that kustomize takes.

use caulk_yaml::{Path, Value, limits, words};
use json_patch::jsonptr::{Pointer, PointerBuf};
use json_patch::{AddOperation, PatchErrorKind, PatchOperation as Operation};
use serde_json::Value as Json;

use crate::decode::{Invalid, Within};

#[derive(Clone, Debug)]
pub struct JsonPatch(Vec<Operation>);

impl JsonPatch {
    pub fn new(operations: &[Value]) -> Result<Self, Invalid> {
        let operations = operations.iter().enumerate().map(|(at, operation)| read(operation).at_index(at));
        operations.collect::<Result<_, _>>().map(Self)
    }

    pub fn apply(&self, object: &Value, may_be_repeated: bool) -> Result<Patched, Invalid> {
        // In kustomize every object has annotations, its own, so patches take that map for granted.
        let annotations = Path::of(&["metadata", "annotations"]);
        let mut prepared = object.clone();
        prepared.put(&annotations, Value::Map(object.at(&annotations).to_map()));
        let mut json = Json::from(prepared);
        let mut unchanged_lists = Vec::new();
        let mut copied = 0;
        for run in self.0.chunk_by(|a, b| is_argument(a) && is_argument(b) && a.path() == b.path()) {
            let resolved: Vec<_> = run.iter().map(|operation| adapted(operation, &json)).collect();
            if let Some(list) = list_holding(&json, &resolved) {
                unchanged_lists.push(list.to_string());
                continue;
            }
            for operation in resolved {
                if may_be_repeated && matches!(&operation, Operation::Remove(op) if op.path.resolve(&json).is_err()) {
                    continue;
                }
                check_growth(&operation, &json, &mut copied)?;
                json_patch::patch_unsafe(&mut json, std::slice::from_ref(&operation))
                    .map_err(|error| failure(&operation, &error.kind))?;
            }
        }
        if !json.is_object() {
            return Err(Invalid::new(
                "it leaves something that is no object",
                "to delete an object, use `$patch: delete`",
            ));
        }
        Ok(Patched { value: with_text_annotations(json.into(), object, &annotations), unchanged_lists })
    }
}

/// kustomize makes every annotation a string. An empty map goes back to what the `original` had there.
fn with_text_annotations(mut patched: Value, original: &Value, path: &Path) -> Value {
    let (before, after) = (original.at(path), patched.at(path).clone());
    if after.has_children() && after != *before {
        let as_text = after.entries().iter().map(|(key, value)| (key.clone(), value.stringified()));
        patched.put(path, Value::Map(as_text.collect()));
    } else if !after.has_children() && !before.has_children() && after.is_set() {
        patched = with_original_annotations(&patched, original);
    }
    patched
}

/// Takes back the empty `annotations`, and `metadata`, that were only added for the patch to find.
fn with_original_annotations(patched: &Value, original: &Value) -> Value {
    let metadata = &original["metadata"];
    let had_key = metadata.entries().iter().any(|(key, _)| key == "annotations");
    let restored = if had_key {
        patched["metadata"].with("annotations", &metadata["annotations"])
    } else {
        patched["metadata"].without("annotations")
    };
    if restored.has_children() || metadata.is_set() {
        patched.with("metadata", restored)
    } else {
        patched.without("metadata")
    }
}

fn read(operation: &Value) -> Result<Operation, Invalid> {
    const NAMES: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];
    const KEYS: [&str; 4] = ["op", "path", "value", "from"];
    if let Some((key, _)) = operation.entries().iter().find(|(key, _)| !KEYS.contains(&key.as_str())) {
        return Err(Invalid::unknown_key(key, &KEYS));
    }
    let name = operation["op"].str();
    if !NAMES.contains(&name) {
        return Err(Invalid::new("this operation has no known `op`", words::did_you_mean(name, &NAMES)).at("op"));
    }
    serde_json::from_value(operation.clone().into()).map_err(|_| {
        let needs = match name {
            "remove" => "",
            "move" | "copy" => ", and a `from` like it",
            _ => ", and a `value`",
        };
        Invalid::new(format!("this `{name}` is incomplete"), format!("it needs a `path` like /spec/replicas{needs}"))
    })
}

/// The list that the operation appends to, and the value.
fn appended(operation: &Operation) -> Option<(&Pointer, &Json)> {
    let Operation::Add(AddOperation { path, value }) = operation else { return None };
    let (list, last) = path.split_back()?;
    (last.encoded() == "-").then_some((list, value))
}

/// Words of a command line may rightly repeat, so those that are appended together count as one value.
fn is_argument(operation: &Operation) -> bool {
    appended(operation)
        .and_then(|(list, _)| list.last())
        .is_some_and(|name| matches!(name.encoded(), "args" | "command"))
}

/// The list that the operations append to, if it holds their values already.
fn list_holding<'a>(json: &Json, run: &'a [Operation]) -> Option<&'a Pointer> {
    let (list, _) = appended(run.first()?)?;
    let values: Vec<&Json> = run.iter().filter_map(appended).map(|(_, value)| value).collect();
    let items = list.resolve(json).ok()?.as_array()?;
    let holds_them = items.windows(run.len()).any(|held| held.iter().eq(values.iter().copied()));
    holds_them.then_some(list)
}

/// In kustomize, the index `-1` is the last item, and `replace` adds a key that is missing.
fn adapted(operation: &Operation, json: &Json) -> Operation {
    let mut operation = operation.clone();
    let is_add = matches!(operation, Operation::Add(_));
    let (path, from) = match &mut operation {
        Operation::Add(op) => (&mut op.path, None),
        Operation::Remove(op) => (&mut op.path, None),
        Operation::Replace(op) => (&mut op.path, None),
        Operation::Test(op) => (&mut op.path, None),
        Operation::Move(op) => (&mut op.path, Some(&mut op.from)),
        Operation::Copy(op) => (&mut op.path, Some(&mut op.from)),
    };
    *path = counted_forwards(path, json, is_add);
    if let Some(from) = from {
        *from = counted_forwards(from, json, false);
    }
    match operation {
        Operation::Replace(op)
            if op.path.parent().is_some_and(|parent| parent.resolve(json).is_ok_and(Json::is_object)) =>
        {
            Operation::Add(AddOperation { path: op.path, value: op.value })
        }
        operation => operation,
    }
}

/// With `inserts`, the last step names a gap between items, of which there is one more than there are items.
fn counted_forwards(pointer: &Pointer, json: &Json, inserts: bool) -> PointerBuf {
    let mut forwards = PointerBuf::new();
    for (at, token) in pointer.tokens().enumerate() {
        let from_end = token.encoded().strip_prefix('-').and_then(|digits| digits.parse::<usize>().ok());
        let names_a_gap = inserts && at + 1 == pointer.count();
        if let Some(from_end) = from_end
            && let Ok(Json::Array(list)) = forwards.resolve(json)
            && let Some(index) = (list.len() + usize::from(names_a_gap)).checked_sub(from_end)
        {
            forwards.push_back(index);
        } else {
            forwards.push_back(token);
        }
    }
    forwards
}

/// A few operations that copy an object into itself could fill all memory, and many that nest could fill the stack.
fn check_growth(operation: &Operation, json: &Json, copied: &mut usize) -> Result<(), Invalid> {
    let value = match operation {
        Operation::Add(op) => Some(&op.value),
        Operation::Replace(op) => Some(&op.value),
        Operation::Copy(op) => op.from.resolve(json).ok(),
        Operation::Move(op) => op.from.resolve(json).ok(),
        Operation::Remove(_) | Operation::Test(_) => None,
    };
    let size = value.map(JsonSize::of).unwrap_or_default();
    *copied += size.values;
    if *copied > limits::EXPANSION || operation.path().count() + size.depth > limits::DEPTH {
        return Err(Invalid::new("it makes the object larger or deeper than caulk's limits", "copy and nest less"));
    }
    Ok(())
}

#[derive(Default)]
struct JsonSize {
    /// A long string counts as several.
    values: usize,
    depth: usize,
}

impl JsonSize {
    fn of(json: &Json) -> Self {
        let mut size = Self { values: 1, depth: 0 };
        match json {
            Json::String(text) => size.values += text.len() / limits::BYTES_PER_VALUE,
            Json::Array(items) => items.iter().for_each(|item| size.add_child(item)),
            Json::Object(map) => map.values().for_each(|value| size.add_child(value)),
            _ => {}
        }
        size
    }

    fn add_child(&mut self, child: &Json) {
        let child = Self::of(child);
        self.values += child.values;
        self.depth = self.depth.max(child.depth + 1);
    }
}

fn failure(operation: &Operation, kind: &PatchErrorKind) -> Invalid {
    let path = operation.path();
    match kind {
        PatchErrorKind::TestFailed => {
            Invalid::new(format!("its test of `{path}` fails"), "compare it with the rendered object")
        }
        PatchErrorKind::InvalidPointer => Invalid::new(
            format!("the object has no `{path}`, or no parent for it"),
            "add its parent first, and write `~1` for a `/` inside a key",
        ),
        other => Invalid::new(format!("at `{path}`: {other}"), "compare it with the rendered object"),
    }
}

/// An object after a patch.
pub struct Patched {
    /// Null if the patch deletes it.
    pub value: Value,
    /// The lists that held already what the patch appends.
    pub unchanged_lists: Vec<String>,
}

//! Strategic merge patches, as kustomize applies them. `docs/patches.md` lists where caulk departs from it.

use caulk_yaml::{Finder, MapEditor, NULL, Path, Value, words};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::decode::{Invalid, Within};
use crate::merge_keys::{ItemIndex, MergeKey};
use crate::{WorkloadKind, identity, merge_keys, resource};

const DIRECTIVE: &str = "$patch";

/// What a strategic merge patch may change of an object's identity.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct PatchOptions {
    /// The object takes the patch's name.
    pub allow_name_change: bool,
    /// The object takes the patch's kind.
    pub allow_kind_change: bool,
}

#[derive(Clone, Debug)]
pub struct StrategicPatch {
    pub body: Value,
    pub options: PatchOptions,
}

impl StrategicPatch {
    pub fn new(body: Value, options: PatchOptions) -> Result<Self, Invalid> {
        check_directives(&body)?;
        Ok(Self { body, options })
    }

    pub fn deletes_object(&self) -> bool {
        directive(&self.body) == "delete"
    }

    pub fn apply(&self, object: &Value, kind: Option<&WorkloadKind>) -> Result<Value, Invalid> {
        let schema =
            Schema { kind: resource::kind(object), is_built_in: resource::is_built_in(object), workload: kind };
        let Some(mut merged) = schema.merge(object, &self.body, &Path::default())? else { return Ok(Value::Null) };
        for keys in identity::FIELDS {
            let may_change = match keys {
                ["kind"] => self.options.allow_kind_change,
                ["metadata", "name"] => self.options.allow_name_change,
                _ => false,
            };
            let path = Path::of(keys);
            let kept = object.at(&path);
            if merged.at(&path) != kept && (!may_change || merged.at(&path).is_null()) {
                merged.put(&path, kept.clone());
            }
        }
        Ok(merged)
    }
}

fn directive(patch: &Value) -> &str {
    patch[DIRECTIVE].str()
}

/// kustomize copies the directives that it doesn't know into the object.
fn check_directives(patch: &Value) -> Result<(), Invalid> {
    const KNOWN: [&str; 3] = ["merge", "replace", "delete"];
    const OF_KUBECTL: [&str; 3] = ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];
    crate::decode::each(patch.items(), check_directives)?;
    for (key, value) in patch.entries() {
        if OF_KUBECTL.iter().any(|name| key.starts_with(name)) {
            let help = "use `$patch: replace`, `$patch: delete` or null";
            return Err(Invalid::new(format!("`{key}` is a directive of kubectl's alone"), help).at(key));
        }
        if key == DIRECTIVE && !KNOWN.contains(&value.str()) {
            return Err(Invalid::new("unknown `$patch` directive", words::did_you_mean(value.str(), &KNOWN)).at(key));
        }
        check_directives(value).at(key)?;
    }
    Ok(())
}

/// What is known of the lists in one object.
struct Schema<'a> {
    kind: &'a str,
    is_built_in: bool,
    workload: Option<&'a WorkloadKind>,
}

impl Schema<'_> {
    /// A custom resource has no keyed lists, but for those of its pod template.
    fn merge_key(&self, path: &Path) -> Option<MergeKey> {
        let is_in_template = self.workload.is_some_and(|kind| kind.is_in_template(path));
        let mut keys = path.fields().rev();
        let (field, parent) = (keys.next()?, keys.next().unwrap_or_default());
        merge_keys::of(self.kind, parent, field).filter(|_| self.is_built_in || is_in_template)
    }

    /// `None` where the patch deletes the value.
    fn merge(&self, base: &Value, patch: &Value, path: &Path) -> Result<Option<Value>, Invalid> {
        match (patch, directive(patch)) {
            (Value::Null, _) | (_, "delete") => Ok(None),
            (Value::Map(_), "replace") => self.merge_maps(&NULL, patch, path).map(Some),
            (Value::Map(_), _) if base.is_list() && base.has_children() => Err(mismatch(base, patch, path)),
            (Value::Map(_), _) => self.merge_maps(base, patch, path).map(Some),
            (Value::List(_), _) if base.is_map() && base.has_children() => Err(mismatch(base, patch, path)),
            (Value::List(items), _) => self.merge_lists(base.items(), items, path),
            _ if base.has_children() => Err(mismatch(base, patch, path)),
            _ => Ok(Some(scalar(patch, path))),
        }
    }

    fn merge_maps(&self, base: &Value, patch: &Value, path: &Path) -> Result<Value, Invalid> {
        let (mut merged, in_base) = (MapEditor::new(base), Finder::new(base.entries()));
        for (key, value) in patch.entries().iter().filter(|(key, _)| key != DIRECTIVE) {
            match self.merge(in_base.value(key), value, &path.key(key))? {
                Some(result) => merged.insert(key, result),
                None => merged.remove(key),
            }
        }
        Ok(merged.finish())
    }

    /// The patch's items come first, in its order, and then the rest.
    fn merge_lists(&self, base: &[Value], patch: &[Value], path: &Path) -> Result<Option<Value>, Invalid> {
        // An item that is only a directive is about the whole list.
        let (for_list, items): (Vec<_>, Vec<_>) =
            patch.iter().partition(|item| item.entries().len() == 1 && item[DIRECTIVE].is_set());
        let base = match for_list.first().map(|item| directive(item)) {
            Some("delete") => return Ok(None),
            Some("replace") => &[],
            _ => base,
        };
        let Some(key) = self.merge_key(path) else {
            if items.iter().any(|item| directive(item) == "delete") {
                let message = format!("`$patch: delete` can't name an item of `{path}`, which has no merge key");
                return Err(Invalid::new(message, "write the whole list, or use a JSON patch"));
            }
            return Ok(Some(Value::list(items.into_iter().map(without_directives))));
        };

        let base = &renumbered(base, &items, key, path);
        let mut is_patched = vec![false; base.len()];
        let mut merged = Vec::new();
        let (in_base, mut in_merged) = (ItemIndex::new(key, base), ItemIndex::new(key, &[]));
        for item in &with_keys(items, base, key, path)? {
            let (places, first_new) = (in_base.find(base, item), merged.len());
            // The patch has named this item before, so this one is laid over the result of that.
            if let [repeat] = in_merged.find(&merged, item)[..]
                && places.iter().all(|&at| is_patched[at])
            {
                let again = self.merge(&merged[repeat], item, &path.index(repeat))?;
                merged.splice(repeat..=repeat, again);
                // A deletion has moved the items after it.
                if merged.len() < first_new {
                    in_merged = ItemIndex::new(key, &merged);
                }
                continue;
            }
            if places.is_empty() {
                merged.extend(self.merge(&NULL, item, &path.index(merged.len()))?);
            }
            for at in places {
                is_patched[at] = true;
                merged.extend(self.merge(&base[at], item, &path.index(at))?);
            }
            for (at, new) in merged.iter().enumerate().skip(first_new) {
                in_merged.add(at, new);
            }
        }
        merged.extend(base.iter().zip(is_patched).filter(|(_, is_patched)| !is_patched).map(|(item, _)| item.clone()));
        Ok(Some(Value::list(merged)))
    }
}

/// A port that the patch names with a new number gets that number, as two of one name would be invalid.
fn renumbered(base: &[Value], items: &[&Value], key: MergeKey, path: &Path) -> Vec<Value> {
    let mut ports = base.to_vec();
    let Some(field) = key.field().filter(|_| path.field() == Some("ports")) else { return ports };
    let (mut by_key, by_name) = (ItemIndex::new(key, base), ItemIndex::new(MergeKey::Field("name"), base));
    let patched: HashSet<_> = items.iter().map(|item| item[field].to_string()).collect();
    for item in items.iter().filter(|item| item["name"].is_set() && item[field].is_set() && directive(item).is_empty())
    {
        let is_free = |&at: &usize| !patched.contains(&ports[at][field].to_string());
        if by_key.find(&ports, item).is_empty()
            && let Some(namesake) = by_name.find(&ports, item).into_iter().find(is_free)
        {
            ports[namesake] = ports[namesake].with(field, &item[field]);
            by_key.add(namesake, item);
        }
    }
    ports
}

/// An item that lacks its merge key but has a `name`, as a Service's port does, stands for each item of that name.
fn with_keys(items: Vec<&Value>, base: &[Value], key: MergeKey, path: &Path) -> Result<Vec<Value>, Invalid> {
    let (mut keyed, by_name) = (Vec::new(), ItemIndex::new(MergeKey::Field("name"), base));
    for item in items {
        let Some(field) = key.field().filter(|field| item[field].is_null()) else {
            keyed.push(item.clone());
            continue;
        };
        let Some(name) = item["name"].as_text() else {
            let help = format!("give each item its `{field}`{}", if field == "name" { "" } else { ", or its `name`" });
            return Err(Invalid::new(format!("an item of `{path}` lacks its key"), help));
        };
        let known = keyed.len();
        for namesake in by_name.find(base, item).into_iter().map(|at| &base[at]) {
            let with_key = item.with(field, &namesake[field]);
            keyed.push(match key {
                MergeKey::Pair(_, second, _) if namesake[second].is_set() && item[second].is_null() => {
                    with_key.with(second, &namesake[second])
                }
                _ => with_key,
            });
        }
        if keyed.len() == known && directive(item) != "delete" {
            let help = format!("correct the name, or give the item its `{field}` to add it");
            return Err(Invalid::new(format!("`{path}` has no item called `{name}`"), help));
        }
    }
    Ok(keyed)
}

/// kustomize makes every label and annotation a string, however the patch spells it.
fn scalar(patch: &Value, path: &Path) -> Value {
    let mut parents = path.fields().rev().skip(1);
    match (parents.next(), parents.next()) {
        (Some("labels" | "annotations"), Some("metadata")) => patch.stringified(),
        _ => patch.clone(),
    }
}

fn mismatch(base: &Value, patch: &Value, path: &Path) -> Invalid {
    let message = format!("`{path}` is {} in the object and {} in the patch", base.type_name(), patch.type_name());
    Invalid::new(message, "give it the same shape in the patch")
}

fn without_directives(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(without_directives)),
        Value::Map(map) => {
            let entries = map.entries().iter().filter(|(key, _)| key != DIRECTIVE);
            Value::Map(entries.map(|(key, value)| (key.clone(), without_directives(value))).collect())
        }
        _ => value.clone(),
    }
}

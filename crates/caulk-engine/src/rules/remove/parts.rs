//! Takes named parts out of a pod, with what would be left dangling.

use std::collections::{BTreeMap, BTreeSet};

use caulk_k8s::pod_security::{APPARMOR_ANNOTATION, CONTAINER_SECCOMP_ANNOTATION};
use caulk_k8s::{Container, Role, Workload};
use caulk_yaml::{Path, Text, Value};

use super::settings::Remove;
use crate::release::Release;
use crate::report::{Finding, Id};
use crate::rules::editor::Editor;
use crate::rules::layering::Resolved;

const REASON: &str = "the policy removes this";

/// A list that this leaves empty goes too.
fn drop_items(path: &Path, goes: impl Fn(usize, &Value) -> bool, editor: &mut Editor<'_, '_>) {
    let list = editor.snapshot().value.at(path).clone();
    let kept = Value::list(list.items().iter().enumerate().filter(|(at, item)| !goes(*at, item)).map(|(_, item)| item));
    if kept.items().len() < list.items().len() {
        editor.set(path, Some(kept).filter(Value::has_children), REASON);
    }
}

fn is_among(names: &[Text], item: &Value) -> bool {
    names.iter().any(|name| name == item["name"].str())
}

fn has_item_named(items: &[Value], name: &str) -> bool {
    items.iter().any(|item| item["name"].str() == name)
}

pub fn containers(resolved: &Resolved<'_, Remove>, editor: &mut Editor<'_, '_>) {
    let Some(settings) = resolved.get() else { return };
    let names: Vec<Text> = settings.containers.iter().filter(|name| !resolved.skips(Some(name))).cloned().collect();
    let workload = editor.snapshot();
    for role in Role::ALL {
        drop_items(&workload.spec_path(&[role.list()]), |_, container| is_among(&names, container), editor);
    }
    for (key, value) in workload.pod_annotations().entries() {
        if container_of_annotation(key, value).is_some_and(|container| names.iter().any(|name| name == container)) {
            editor.set(
                &workload.template_path.keys(&["metadata", "annotations", key]),
                Value::Null,
                "its container is removed",
            );
        }
    }
}

/// The container that an annotation of a pod is about, if any.
fn container_of_annotation<'a>(key: &'a str, value: &'a Value) -> Option<&'a str> {
    if key == "kubectl.kubernetes.io/default-container" {
        return Some(value.str());
    }
    key.strip_prefix(APPARMOR_ANNOTATION).or_else(|| key.strip_prefix(CONTAINER_SECCOMP_ANNOTATION))
}

pub fn volumes(resolved: &Resolved<'_, Remove>, editor: &mut Editor<'_, '_>) {
    let Some(settings) = resolved.get() else { return };
    editor.reserve_volume_names(&settings.volumes);
    let workload = editor.snapshot();
    // A mount of that name may be for a StatefulSet's claim template, which stays.
    let is_volume = |name: &&Text| has_item_named(workload.volumes(), name);
    let names: Vec<Text> = settings.volumes.iter().filter(is_volume).cloned().collect();
    if names.is_empty() {
        return;
    }
    let uses = workload
        .containers()
        .flat_map(|container| ["volumeMounts", "volumeDevices"].map(|list| container.path(&[list])));
    for path in uses.chain([workload.spec_path(&["volumes"])]) {
        drop_items(&path, |_, item| is_among(&names, item), editor);
    }
}

pub fn variables_and_flags(resolved: &Resolved<'_, Remove>, editor: &mut Editor<'_, '_>) {
    let workload = editor.snapshot();
    for container in workload.containers() {
        if let Some(settings) = resolved.for_container(container.name()) {
            drop_items(&container.path(&["env"]), |_, variable| is_among(&settings.env, variable), editor);
            flags(settings, container, editor);
        }
    }
}

/// `command` and `args` are one line to the program, so a value may stand in the other list than its flag.
fn flags(settings: &Remove, container: Container<'_>, editor: &mut Editor<'_, '_>) {
    let words: Vec<&str> = container.words().collect();
    let mut goes = vec![false; words.len()];
    for flag in &settings.args {
        for range in flag.uses_in(&words) {
            if range.len() > 1 && flag.guesses_its_value() {
                editor.tell(
                    container.path(&["args"]),
                    about_the_next_word(flag.name(), words[range.start + 1], container),
                );
            }
            goes[range].fill(true);
        }
    }
    let in_command = container.value["command"].items().len();
    drop_items(&container.path(&["command"]), |at, _| goes[at], editor);
    drop_items(&container.path(&["args"]), |at, _| goes[in_command + at], editor);
    if in_command == 0 && !goes.is_empty() && !goes.contains(&false) {
        let message = format!("{container} has no `args` left, so the image's own command applies in their place");
        editor.tell(container.path(&["args"]), Finding::warning(Id::FlagRemoved, message));
    }
}

/// No subcommand is a number.
fn about_the_next_word(flag: &str, word: &str, container: Container<'_>) -> Finding {
    if word.parse::<f64>().is_ok_and(f64::is_finite) {
        let message = format!("the number after `{flag}` is taken for its value, and removed from {container} too");
        return Finding::note(Id::FlagRemoved, message).help(format!("if the flag takes no value, write `{flag}=`"));
    }
    let message = format!("in {container}, `{word}` follows `{flag}`, and may be its value or a subcommand");
    let help = format!(
        "to keep the word, write `{flag}=`; to remove it too, write `{flag}={word}`, or `{flag}=*` for any value"
    );
    Finding::error(Id::FlagRemoved, message).help(help)
}

/// The kubelet leaves `$(NAME)` as it is, unless the variable is set before the place that uses it.
pub fn still_used(name: &str, container: Container<'_>) -> Option<Finding> {
    let reference = format!("$({name})");
    if !is_used_while_unset(name, &reference, container) {
        return None;
    }
    let message = format!("{container} uses `{reference}`, which the policy removes");
    let help = "remove that use too; to give the variable another value, set it with `podTemplate` and don't remove it";
    Some(Finding::warning(Id::ReferenceBroken, message).help(help))
}

/// The variables are filled in in their order, and the command line after them all.
fn is_used_while_unset(name: &str, reference: &str, container: Container<'_>) -> bool {
    for variable in container.value["env"].items() {
        if variable["name"].str() == name {
            return false;
        }
        if variable["value"].str().contains(reference) {
            return true;
        }
    }
    container.words().any(|word| word.contains(reference))
}

/// A part that a rule removes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Part<'a> {
    rule: &'a str,
    noun: &'static str,
    name: &'a str,
}

/// A note for each name that none of a rule's workloads had. It may be a slip, or the work of an earlier run.
pub fn absent(plans: &[(&Workload<'_>, &Resolved<'_, Remove>)], release: &Release<'_>) -> Vec<Finding> {
    let (mut sought, mut found) = (BTreeMap::new(), BTreeSet::new());
    for (workload, resolved) in plans {
        for (scope, settings) in resolved.sources() {
            let given = release.original_of(workload).unwrap_or_else(|| (*workload).clone());
            let covered = || given.containers().filter(|container| scope.covers(Some(container.name())));
            let mut seek = |noun, name, is_there: bool| {
                let part = Part { rule: &scope.label, noun, name };
                sought.entry(part).or_insert(scope);
                if is_there {
                    found.insert(part);
                }
            };
            for name in &settings.containers {
                seek("container", name, given.containers().any(|container| container.name() == name));
            }
            for name in &settings.volumes {
                seek(
                    if given.claim_templates().is_empty() { "volume" } else { "volume (not the claim template)" },
                    name,
                    has_item_named(given.volumes(), name),
                );
            }
            for name in &settings.env {
                let is_there = covered().any(|container| has_item_named(container.value["env"].items(), name));
                seek("variable", name, is_there);
            }
            for flag in &settings.args {
                let is_there = covered().any(|container| !flag.uses_in(&Vec::from_iter(container.words())).is_empty());
                seek("flag", flag.name(), is_there);
            }
        }
    }
    let mut notes = Vec::new();
    for (Part { rule, noun, name }, scope) in sought.into_iter().filter(|(part, _)| !found.contains(part)) {
        let message = format!("{rule} removes the {noun} `{name}`, which none of its workloads has");
        notes.push(Finding::note(Id::AlreadyRemoved, message).located(scope.location.clone()));
    }
    notes
}

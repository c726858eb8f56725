//! Undoes the defaults that conflict with the rest of a pod, and no others.

use caulk_k8s::validity::Fault;
use caulk_k8s::{Role, Workload};
use caulk_yaml::{Path, Step, Value};

use crate::checks::conflicts;
use crate::surroundings::Surroundings;

/// Returns where a default was taken out of `after`, and why.
pub fn conflicting(
    before: &Workload<'_>,
    after: &mut Workload<'_>,
    surroundings: &Surroundings<'_>,
) -> Vec<(Path, String)> {
    let mut taken = Vec::new();
    // Taking one default out can leave another without its counterpart.
    loop {
        let mut faults = conflicts::contradictions(before, after, surroundings);
        faults.extend(conflicts::refusals(before, after, surroundings));
        let cause = |fault: Fault| Some((default_behind(&fault, &before.value, &after.value)?, fault.message));
        let mut causes: Vec<_> = faults.into_iter().filter_map(cause).collect();
        if causes.is_empty() {
            return taken;
        }
        causes.sort_by(|a, b| a.0.cmp(&b.0));
        causes.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
        // From the end, so that taking out an item doesn't move those that are still to go.
        for (path, _) in causes.iter().rev() {
            restore(&mut after.value, &before.value, path);
        }
        taken.extend(causes);
    }
}

/// The first place in the fault that was filled, or failing that, the first with something filled inside it.
fn default_behind(fault: &Fault, before: &Value, after: &Value) -> Option<Path> {
    let mut changed = fault.paths.iter().filter(|path| before.at(path) != after.at(path)).peekable();
    let first = *changed.peek()?;
    let path = changed.find(|path| !before.at(path).has_children()).unwrap_or(first);
    // Half a mount or half a constraint is of no use, but a container can do without one of its fields.
    let is_new_item = |place: &Path| {
        let is_container = Role::ALL.iter().any(|role| place.field() == Some(role.list()));
        matches!(place.steps().last(), Some(Step::Index(_))) && before.at(place).is_null() && !is_container
    };
    Some(path.ancestors().filter(is_new_item).last().unwrap_or_else(|| path.clone()))
}

/// Makes `path` what it was. The maps and lists that were made to hold it go too.
fn restore(value: &mut Value, before: &Value, path: &Path) {
    let mut path = path.clone();
    for parent in path.clone().ancestors() {
        let holder = value.at(&parent);
        if before.at(&parent).has_children() || holder.entries().len() + holder.items().len() > 1 {
            break;
        }
        path = parent;
    }
    let (Some(parent), Some(step)) = (path.ancestors().next(), path.steps().last()) else { return };
    let old = before.at(&path).clone();
    match (value.slot(&parent), step) {
        (Some(Value::Map(map)), Step::Key(key)) if before.at(&parent).entries().iter().any(|(name, _)| name == key) => {
            map.insert(key, old);
        }
        (Some(Value::Map(map)), Step::Key(key)) => map.remove(key),
        (Some(Value::List(items)), Step::Index(place)) if *place < items.len() => match old {
            Value::Null => _ = items.remove(*place),
            old => items.make_mut()[*place] = old,
        },
        _ => {}
    }
}

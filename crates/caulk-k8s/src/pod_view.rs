//! Gathers the scattered pod settings of an operator's resource into one pod template, and scatters them back.
//!
//! While keys work on it, the template stands in the resource under [`KEY`]. The rest of the resource stays as it was
//! meanwhile, so gathering again tells what they changed.

use caulk_yaml::{NULL, Path, Step, Value, map};

use crate::layouts::OperatorLayout;
use crate::resource;

pub const KEY: &str = "pod";

pub fn path(keys: &str) -> Path {
    Path::of(&Vec::from_iter(keys.split(' ')))
}

impl OperatorLayout {
    pub fn with_view(&self, object: &Value) -> Value {
        object.with(KEY, self.gather(object))
    }

    /// Whether the resource has a place for this field of a pod's spec.
    pub fn has_place_for(&self, field: &str) -> bool {
        self.pod.iter().any(|(in_pod, _)| in_pod.strip_prefix("spec ") == Some(field))
    }

    fn listed_containers<'a>(&self, object: &'a Value) -> &'a [Value] {
        self.containers.map_or(&[], |(list, _)| object.at(&path(list)).items())
    }

    fn is_main(&self, container: &Value) -> bool {
        container["name"].str() == self.container
    }

    /// The pod as the operator will make it, as far as that is known. Its own container comes first.
    fn gather(&self, object: &Value) -> Value {
        let mut main = map! {"name" => self.container};
        if self.is_confined {
            let security = map! {
                "allowPrivilegeEscalation" => false,
                "readOnlyRootFilesystem" => true,
                "capabilities" => map! {"drop" => Value::list(["ALL"])},
            };
            main = main.with("securityContext", security);
        }
        for (field, place) in self.main {
            main.put(&path(field), object.at(&path(place)).clone());
        }
        let listed = self.listed_containers(object);
        if let Some(entry) = listed.iter().find(|entry| self.is_main(entry)) {
            main = with_difference(&main, &NULL, entry);
        }

        let mut view = map! {"spec" => map! {}};
        for (in_pod, place) in self.pod.iter().chain(self.only_read) {
            let value = object.at(&path(place)).clone();
            match in_pod.strip_prefix("spec containers ") {
                Some(field) => main.put(&path(field), value),
                None => view.put(&path(in_pod), value),
            };
        }
        for (label, value) in self.fixed_label.into_iter().chain([(self.name_label, resource::name(object))]) {
            view.put(&Path::of(&["metadata", "labels", label]), value.into());
        }
        let others = listed.iter().filter(|entry| !self.is_main(entry)).cloned();
        view.put(&path("spec containers"), Value::list([main].into_iter().chain(others)));
        view
    }

    /// The resource with all the changes to its view that it has a place for.
    pub fn scatter(&self, with_view: &Value) -> Value {
        let mut object = with_view.without(KEY);
        let (before, after) = (self.gather(&object), &with_view[KEY]);
        for (in_pod, place) in self.pod {
            carry_over(&mut object, &path(place), before.at(&path(in_pod)), after.at(&path(in_pod)));
        }
        let (old_containers, new_containers) = (&before["spec"]["containers"], &after["spec"]["containers"]);
        if old_containers != new_containers {
            self.scatter_containers(
                &mut object,
                old_containers.items().first().unwrap_or(&NULL),
                new_containers.items(),
            );
        }
        object
    }

    fn scatter_containers(&self, object: &mut Value, old_main: &Value, containers: &[Value]) {
        let listed = self.listed_containers(object).to_vec();
        let bare = map! {"name" => self.container};
        let mut entry = listed.iter().find(|entry| self.is_main(entry)).unwrap_or(&bare).clone();
        let new_main = containers.iter().find(|container| self.is_main(container)).unwrap_or(old_main);
        for (field, _) in old_main.entries().iter().chain(new_main.entries()) {
            let (old, new) = (&old_main[field], &new_main[field]);
            let may_be_listed = self.containers.is_some_and(|(_, fields)| fields.contains(&field.as_str()));
            // The entry beats the resource's own field, so what it has is changed there.
            match self.main.iter().find(|(own, _)| own == field) {
                Some((_, place)) if entry[field].is_null() => carry_over(object, &path(place), old, new),
                _ if may_be_listed || entry[field].is_set() => carry_over(&mut entry, &Path::of(&[field]), old, new),
                _ => {}
            }
        }

        let Some((list, _)) = self.containers else { return };
        let now = |old: &Value| match self.is_main(old) {
            true => Some(entry.clone()),
            false => containers.iter().find(|container| container["name"] == old["name"]).cloned(),
        };
        let mut entries: Vec<Value> = listed.iter().filter_map(now).collect();
        for container in containers.iter().filter(|new| listed.iter().all(|old| old["name"] != new["name"])) {
            entries.extend(now(container).filter(|entry| *entry != bare));
        }
        if entries != listed {
            object.put(&path(list), Value::list(entries));
        }
    }

    /// The places in the view whose values [`Self::scatter`] would lose.
    pub fn unplaced(&self, with_view: &Value) -> Vec<Path> {
        let mut places = Vec::new();
        collect_differences(&Path::of(&[KEY]), &with_view[KEY], &self.gather(&self.scatter(with_view)), &mut places);
        places
    }

    /// Where in the resource a place in its view is, or else the nearest that holds it.
    pub fn real_path(&self, in_view: &Path) -> Path {
        let Some(rest) = in_view.below(&Path::of(&[KEY])) else { return in_view.clone() };
        for (in_pod, place) in self.pod.iter().chain(self.only_read) {
            if let Some(below) = rest.below(&path(in_pod)) {
                return path(place).join(&below);
            }
        }
        let containers = path("spec containers");
        for (field, place) in self.main {
            if let Some(below) = rest.below(&containers.index(0).key(field)) {
                return path(place).join(&below);
            }
        }
        match self.containers {
            Some((list, _)) if rest.starts_with(&containers) => path(list),
            _ => path("spec"),
        }
    }
}

/// Does to the value at `place` what turned `old` into `new`. What only the view has, such as a default, stays out.
fn carry_over(holder: &mut Value, place: &Path, old: &Value, new: &Value) {
    if old != new {
        let changed = with_difference(holder.at(place), old, new);
        let is_void = changed.is_map() && !changed.has_children() && holder.at(place).is_null();
        holder.put(place, if is_void { Value::Null } else { changed });
    }
}

fn with_difference(target: &Value, old: &Value, new: &Value) -> Value {
    if !new.is_map() {
        return new.clone();
    }
    let mut changed = Value::Map(target.to_map());
    for (key, _) in old.entries().iter().chain(new.entries()).filter(|(key, _)| old[key] != new[key]) {
        changed.put(&Path::of(&[key]), with_difference(&target[key], &old[key], &new[key]));
    }
    changed
}

fn collect_differences(place: &Path, wanted: &Value, kept: &Value, found: &mut Vec<Path>) {
    let is_container_list = matches!(place.steps().last(), Some(Step::Key(key)) if key == "containers");
    match (wanted, kept) {
        _ if wanted == kept => {}
        (Value::Map(_), Value::Map(_)) => {
            let lost = kept.entries().iter().filter(|(key, _)| wanted[key].is_null());
            for (key, _) in wanted.entries().iter().filter(|(_, value)| value.is_set()).chain(lost) {
                collect_differences(&place.key(key), &wanted[key], &kept[key], found);
            }
        }
        (Value::List(ours), Value::List(theirs)) if is_container_list && ours.len() == theirs.len() => {
            for (at, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
                collect_differences(&place.index(at), ours, theirs, found);
            }
        }
        _ if wanted.is_map() && !wanted.has_children() && kept.is_null() => {}
        _ => found.push(place.clone()),
    }
}

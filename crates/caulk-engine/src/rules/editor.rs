//! What a key changes a workload or another object through. It records each change with its reason.

use std::fmt::Display;

use caulk_k8s::{Role, Workload};
use caulk_yaml::{Path, Text, Value, words};
use foldhash::HashSet;
use smol_str::ToSmolStr;

use super::key::{Effect, Key};
use super::layering::Resolved;
use super::take_back;
use super::waiver::Waivers;
use crate::release::Release;
use crate::report::{About, Basis, Cause, Finding, Id, Report, Severity};
use crate::surroundings::Surroundings;

/// Whether the defaults of each key are held against the rest of the pod, and left out where they conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fills {
    Unchecked,
    Checked,
}

pub struct Mended<'p> {
    /// With the overrides, which count as the chart's.
    pub before_fills: Workload<'p>,
    pub workload: Workload<'p>,
}

pub struct Editor<'p, 'r> {
    workload: Workload<'p>,
    before_fills: Option<Workload<'p>>,
    fills: Fills,
    pub waivers: &'r Waivers<'r>,
    pub surroundings: &'r Surroundings<'r>,
    report: &'r mut Report,
    /// The key at work, and the rules that set it.
    id: &'static str,
    rules: Text,
    /// For an enforced key without controls, of which nothing can tell later what the result lacks.
    must_not_leave_out: bool,
    /// The names of the containers that were added, each with the key that did it.
    added_containers: Vec<(&'static str, Value)>,
    reserved_volume_names: Vec<Text>,
}

impl<'p, 'r> Editor<'p, 'r> {
    pub fn new(
        workload: Workload<'p>,
        waivers: &'r Waivers<'r>,
        fills: Fills,
        surroundings: &'r Surroundings<'r>,
        report: &'r mut Report,
    ) -> Self {
        let (before_fills, added_containers) = (None, Vec::new());
        Self {
            workload,
            before_fills,
            fills,
            waivers,
            surroundings,
            report,
            id: "",
            rules: Text::default(),
            must_not_leave_out: false,
            added_containers,
            reserved_volume_names: Vec::new(),
        }
    }

    /// Whether the key has work to do here. If so, what follows is recorded as its doing.
    fn begin<K: Key>(&mut self, resolved: &Resolved<'_, K>) -> bool {
        if resolved.sources().next().is_none()
            || self.waivers.cancel(K::DECLARATION)
            || !K::DECLARATION.applies_to(&self.workload, self.surroundings)
        {
            return false;
        }
        self.id = resolved.key.id;
        self.must_not_leave_out =
            K::DECLARATION.controls.is_empty() && resolved.sources().any(|(scope, _)| scope.enforce);
        if self.report.lists_changes() {
            self.rules = resolved.label();
        }
        true
    }

    pub fn choose_containers<K: Key>(&mut self, resolved: &Resolved<'_, K>) {
        if self.begin(resolved) {
            let start = self.report.lists_steps().then(|| self.workload.object());
            self.within_layout(|editor| K::choose_containers(resolved, editor));
            self.record_step(start);
        }
    }

    pub fn apply<K: Key>(&mut self, resolved: &Resolved<'_, K>) {
        if !self.begin(resolved) {
            return;
        }
        let start = self.report.lists_steps().then(|| self.workload.object());
        let is_filling = K::DECLARATION.effect == Effect::Fills;
        if is_filling && self.before_fills.is_none() {
            self.before_fills = Some(self.without_own_containers());
        }
        let before = (is_filling && self.fills == Fills::Checked).then(|| self.without_own_containers());
        self.within_layout(|editor| K::mend(resolved, editor));
        if let Some(before) = before {
            self.take_back_conflicts(&before);
        }
        self.record_step(start);
    }

    fn record_step(&mut self, start: Option<Value>) {
        if let Some(start) = start {
            self.report.record(self.workload.id, &start, &self.workload.object(), || Cause::new(self.id, "", ""));
        }
    }

    pub fn finish(self) -> Mended<'p> {
        Mended { before_fills: self.before_fills.unwrap_or_else(|| self.workload.clone()), workload: self.workload }
    }

    pub fn workload(&self) -> &Workload<'p> {
        &self.workload
    }

    /// The workload as it is now. The copy is cheap, and later changes don't show in it.
    pub fn snapshot(&self) -> Workload<'p> {
        self.workload.clone()
    }

    /// Writes `value` at `path`, or removes the field if `value` is null.
    pub fn set(&mut self, path: &Path, value: impl Into<Value>, reason: impl Display) {
        self.set_by(Basis::Manifest, path, value, reason);
    }

    /// Like [`Self::set`], for a change that may rest on more than the manifest.
    pub fn set_by(&mut self, basis: Basis, path: &Path, value: impl Into<Value>, reason: impl Display) {
        let before = self.report.lists_changes().then(|| self.state_around(path));
        if !self.workload.value.put(path, value.into()) {
            return self.tell_malformed(path);
        }
        let cause = || Cause { id: self.id, reason: reason.to_smolstr(), rule: self.rules.clone(), basis };
        match before {
            Some((Some(part), before)) => self.report.record_part(&self.workload, &part, &before, &cause()),
            Some((None, before)) => self.report.record(self.workload.id, &before, &self.workload.object(), cause),
            None => {}
        }
    }

    /// The container that `path` leads into, with its place, or else the whole object. Holding on to the whole would
    /// make each change copy the list of all containers.
    fn state_around(&self, path: &Path) -> (Option<Path>, Value) {
        match self.workload.container_at(path).filter(|_| self.workload.kind.layout.is_none()) {
            Some((container, _)) => (Some(container.path(&[])), container.value.clone()),
            None => (None, self.workload.object()),
        }
    }

    /// The value at `path` as it is now.
    pub fn at(&self, path: &Path) -> &Value {
        self.workload.value.at(path)
    }

    /// Adds items to the list at `path`, which may be absent.
    pub fn append(&mut self, path: &Path, items: impl IntoIterator<Item = Value>, reason: impl Display) {
        self.append_by(Basis::Manifest, path, items, reason);
    }

    pub fn append_by(
        &mut self,
        basis: Basis,
        path: &Path,
        items: impl IntoIterator<Item = Value>,
        reason: impl Display,
    ) {
        let list = self.workload.value.at(path);
        if list.is_set() && !list.is_list() {
            return self.tell_malformed(path);
        }
        let longer = Value::list(list.items().iter().cloned().chain(items));
        if longer.items().len() > list.items().len() {
            self.set_by(basis, path, longer, reason);
        }
    }

    pub fn add_container(&mut self, role: Role, container: Value) {
        self.added_containers.push((self.id, container["name"].clone()));
        self.append(&self.workload.spec_path(&[role.list()]), [container], "the policy adds this container");
    }

    /// Keeps later keys from giving these names to volumes of their own, which a second run would then remove.
    pub fn reserve_volume_names(&mut self, names: &[Text]) {
        self.reserved_volume_names.extend_from_slice(names);
    }

    /// Whether the policy removes any volume of this name, or has removed the chart's.
    pub fn is_removed_volume(&self, name: &str) -> bool {
        let has_it = |workload: &Workload<'_>| {
            workload.volumes().iter().any(|it| it["name"].str() == name && it["emptyDir"].is_null())
        };
        self.reserved_volume_names.iter().any(|reserved| reserved == name)
            || self.surroundings.release.original_of(&self.workload).is_some_and(|given| has_it(&given))
    }

    pub fn tell(&mut self, path: Path, mut finding: Finding) {
        if self.must_not_leave_out && Id::LEFT_OUT.contains(&finding.id) {
            (finding.severity, finding.is_routine) = (Severity::Error, false);
        }
        self.report.add(finding.about(self.workload.id, &self.workload.value, path));
    }

    fn tell_malformed(&mut self, path: &Path) {
        let message = format!("`{path}` can't be filled, as a value of another type is in the way");
        self.tell(path.clone(), Finding::warning(Id::MalformedWorkload, message));
    }

    /// To other keys an added container is the chart's. To the key that added it, it is one more default.
    fn without_own_containers(&self) -> Workload<'p> {
        let mut workload = self.snapshot();
        if self.added_containers.iter().all(|(key, _)| *key != self.id) {
            return workload;
        }
        for role in Role::ALL {
            let path = workload.spec_path(&[role.list()]);
            let all = self.workload.value.at(&path).items();
            let is_own = |container: &Value| self.added_containers.contains(&(self.id, container["name"].clone()));
            if let Some(first) = all.iter().position(is_own) {
                workload.value.put(&path, Some(Value::list(&all[..first])).filter(Value::has_children).into());
            }
        }
        workload
    }

    /// Lets a key work, and then undoes and reports whatever an operator's resource has no place for.
    fn within_layout(&mut self, work: impl FnOnce(&mut Self)) {
        let Some(layout) = self.workload.kind.layout else { return work(self) };
        let (before, first_finding) = (self.workload.object(), self.report.findings.len());
        work(self);
        let (unplaced, after) = (layout.unplaced(&self.workload.value), self.workload.object());
        self.workload = self.workload.in_object(&after);
        if unplaced.is_empty() {
            return;
        }
        if before == after {
            let told = self.report.findings.split_off(first_finding);
            self.report.findings.extend(told.into_iter().filter(|finding| finding.id.about() == About::Input));
        }
        let fields =
            unplaced.iter().map(|path| format!("`{}`", path.below(&self.workload.template_path).unwrap_or_default()));
        let message = format!("a {} has no place for the pod's {}", layout.kind, words::list(fields, 5));
        self.tell(Path::of(&["spec"]), Finding::warning(Id::SettingUnplaced, message));
    }

    fn take_back_conflicts(&mut self, before: &Workload<'_>) {
        let taken = take_back::conflicting(before, &mut self.workload, self.surroundings);
        let places: HashSet<&Path> = taken.iter().map(|(path, _)| path).collect();
        let is_taken = |path: &Path| places.contains(path) || path.ancestors().any(|outer| places.contains(&outer));
        let is_there = |finding: &Finding| finding.subject.as_ref().is_some_and(|subject| is_taken(&subject.path));
        self.report.findings.retain(|finding| finding.id.about() == About::Input || !is_there(finding));

        for (path, why) in taken {
            let shown = self.workload.kind.layout.map_or_else(|| path.clone(), |layout| layout.real_path(&path));
            self.tell(path, Finding::warning(Id::DefaultSkipped, format!("`{shown}` isn't filled: {why}")));
        }
        let (now, key) = (self.workload.object(), self.id);
        self.report.changes.retain_mut(|change| {
            if change.cause.id == key {
                change.after = now.at(&change.path).clone();
            }
            change.after != change.before
        });
    }
}

pub struct ObjectEditor<'a> {
    id: usize,
    /// Null once the object is removed.
    object: Value,
    pub release: &'a Release<'a>,
    report: &'a mut Report,
    /// The key at work, and the rules that set it.
    key: &'static str,
    rules: Text,
}

impl<'a> ObjectEditor<'a> {
    pub fn new(id: usize, release: &'a Release<'a>, report: &'a mut Report) -> Self {
        Self { id, object: release.objects[id].value.clone(), release, report, key: "", rules: Text::default() }
    }

    pub fn apply<K: Key>(&mut self, resolved: &Resolved<'_, K>) {
        if self.object.is_set() && resolved.sources().next().is_some() {
            self.key = resolved.key.id;
            if self.report.lists_changes() {
                self.rules = resolved.label();
            }
            K::edit_object(resolved, self);
        }
    }

    pub fn finish(self) -> Value {
        self.object
    }

    pub fn object(&self) -> &Value {
        &self.object
    }

    /// Null removes the object.
    pub fn replace(&mut self, object: Value, reason: &str) {
        let cause = || Cause::new(self.key, reason, self.rules.clone());
        self.report.record(self.id, &self.object, &object, cause);
        self.object = object;
    }

    pub fn tell(&mut self, path: Path, finding: Finding) {
        self.report.add(finding.about(self.id, &self.object, path));
    }
}

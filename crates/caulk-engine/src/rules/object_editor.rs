//! What a key changes an object of any kind through, before any workload is mended.

use caulk_yaml::{Path, Text, Value};

use super::key::Key;
use super::layers::Layers;
use crate::release::Release;
use crate::report::{Cause, Finding, Report};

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

    pub fn apply<K: Key>(&mut self, layers: &Layers<'_, K>) {
        if self.object.is_set() && layers.settings().next().is_some() {
            self.key = K::DECLARATION.id;
            if self.report.lists_changes() {
                self.rules = layers.label();
            }
            K::edit_object(layers, self);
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

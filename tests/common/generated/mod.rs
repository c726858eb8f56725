//! Seeded releases and policies, put together from parts that tend to clash.
//!
//! `CAULK_SEED` chooses other cases, and `CAULK_CASES` how many.

mod parts;
mod shrink;

use fastrand::Rng;
pub use parts::Namespace;
use parts::{Parts, merge};
use serde_json::{Value, json};

use super::workloads::{KINDS, smallest, template_pointer};
use super::{stream, yaml};

const NAMES: [&str; 3] = ["web", "db", "queue"];

#[derive(Clone)]
pub struct Case {
    pub namespace: Namespace,
    /// The workloads and their neighbours.
    pub objects: Vec<Value>,
    /// The `spec` of each policy, with its patches as values.
    layers: Vec<Value>,
    pub only_fills: bool,
}

impl Case {
    pub fn release(&self) -> Vec<Value> {
        [self.namespace.objects.as_slice(), &self.objects].concat()
    }

    /// The text of each policy file, in their order.
    pub fn policies(&self) -> Vec<String> {
        let file = |layer: &Value| {
            let mut spec = layer.clone();
            for patch in spec.get_mut("patches").and_then(Value::as_array_mut).into_iter().flatten() {
                patch["patch"] = patch["patch"].to_string().into();
            }
            spec["namespace"] = self.namespace.name.as_str().into();
            spec["kubeVersion"] = "1.34".into();
            spec["optional"] = true.into();
            stream(&[json!({"apiVersion": "caulk.dev/v1", "kind": "Policy", "spec": spec})])
        };
        self.layers.iter().map(file).collect()
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "namespace: {}", self.namespace.name)?;
        self.objects.iter().try_for_each(|object| writeln!(f, "object: {object}"))?;
        self.layers.iter().try_for_each(|layer| writeln!(f, "policy: {layer}"))
    }
}

pub fn namespaces() -> Vec<Namespace> {
    Parts::load().namespaces
}

/// The same cases on every run. A greater count adds to them.
pub fn cases(count: usize) -> Vec<Case> {
    let setting = |name: &str| std::env::var(name).ok().map(|number| number.parse::<usize>().unwrap());
    let mut generator =
        Generator { parts: &Parts::load(), rng: Rng::with_seed(setting("CAULK_SEED").unwrap_or(1) as u64) };
    (0..setting("CAULK_CASES").unwrap_or(count)).map(|_| generator.case()).collect()
}

struct Generator<'a> {
    parts: &'a Parts,
    rng: Rng,
}

impl Generator<'_> {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn case(&mut self) -> Case {
        let mut objects = Vec::new();
        let mut kinds = Vec::new();
        for name in &NAMES[..self.rng.usize(1..=NAMES.len())] {
            let kind = if self.one_in(4) { "Deployment" } else { self.pick(&KINDS) };
            let mut own = vec![self.workload(kind)];
            own.extend(self.parts.neighbours.iter().filter(|_| self.rng.u32(..5) == 0).cloned());
            objects.extend(own.iter().map(|object| named(object, name)));
            kinds.push(kind);
        }
        let only_fills = self.one_in(3);
        let layers = (0..self.rng.usize(1..=2)).map(|_| self.layer(&kinds, only_fills)).collect();
        Case { namespace: self.pick(&self.parts.namespaces), objects, layers, only_fills }
    }

    fn workload(&mut self, kind: &str) -> Value {
        let mut workload = smallest(kind, "NAME");
        if workload["spec"]["selector"].is_object() && kind != "DaemonSet" {
            workload["spec"]["replicas"] = self.rng.u32(1..4).into();
        }
        if self.one_in(2) {
            merge(&mut workload["metadata"], &self.pick(&self.parts.metadata));
        }
        if self.one_in(3) {
            merge(&mut workload, &self.controller(kind, true));
        }
        let template = workload.pointer_mut(template_pointer(kind)).unwrap();
        merge(template, &yaml("spec: {containers: [{name: main, args: [run]}]}"));
        if self.one_in(2) {
            merge(template, &yaml("spec: {containers: [{name: main, ports: [{containerPort: 8080}]}]}"));
        }
        for _ in 0..self.rng.u32(..4) {
            merge(template, &self.template(true));
        }
        workload
    }

    /// A part of a pod template.
    fn template(&mut self, must_be_valid: bool) -> Value {
        let parts = self.parts;
        match self.rng.u32(..10) {
            0 if !must_be_valid => self.pick(&parts.refused.templates),
            0..4 => self.pick(&parts.accepted.templates),
            _ => self.pick(&parts.templates),
        }
    }

    /// A part of what stands around the template.
    fn controller(&mut self, kind: &str, must_be_valid: bool) -> Value {
        let changes = if must_be_valid || !self.one_in(4) { &self.parts.accepted } else { &self.parts.refused };
        let of_kind: Vec<_> = changes.controllers.iter().filter(|(own, _)| own == kind).collect();
        self.rng.choice(of_kind).map_or(json!({"spec": {}}), |(_, part)| part.clone())
    }

    fn layer(&mut self, kinds: &[&str], only_fills: bool) -> Value {
        let rules: Value = (0..self.rng.u32(1..5)).map(|_| self.rule(only_fills)).collect();
        let patches = if only_fills { 0 } else { self.rng.u32(..3) };
        let patches: Value = (0..patches).map(|_| self.patch(kinds)).collect();
        named(&json!({"rules": rules, "patches": patches}), NAMES[0])
    }

    fn rule(&mut self, only_fills: bool) -> Value {
        let mut rule = json!({});
        if self.one_in(2) {
            rule["target"] = self.pick(&self.parts.targets);
        }
        let key = match self.rng.u32(..10) {
            0 if !only_fills => self.pick(&self.parts.overrides),
            1 if !only_fills => json!({"podTemplate": self.fragment()}),
            2..5 => json!({"podDefaults": self.fragment()}),
            _ => self.pick(&self.parts.fills),
        };
        rule.as_object_mut().unwrap().extend(key.as_object().unwrap().clone());
        let can_narrow =
            ["podSecurity", "probes", "resources", "extraArgs", "skip"].map(|name| key.get(name).is_some());
        if (can_narrow.contains(&true) || key.to_string().contains(r#""*""#)) && self.one_in(4) {
            rule["containers"] = self.pick(&self.parts.containers);
        }
        rule
    }

    fn fragment(&mut self) -> Value {
        let mut fragment = self.template(false);
        if self.one_in(2) {
            merge(&mut fragment, &self.template(true));
        }
        if let Some(name) = fragment.pointer_mut("/spec/containers/0/name").filter(|name| *name == "main") {
            *name = self.pick(&["*", "*", "main"]).into();
        }
        fragment
    }

    /// A strategic merge.
    fn patch(&mut self, kinds: &[&str]) -> Value {
        let kind = self.pick(kinds);
        let mut target = if self.one_in(2) { self.pick(&self.parts.targets) } else { json!({}) };
        target["kind"] = kind.into();
        let patch = match self.rng.u32(..4) {
            0 => self.controller(kind, false),
            1 => json!({"metadata": self.pick(&self.parts.metadata)}),
            _ => {
                let keys = template_pointer(kind).rsplit('/').filter(|key| !key.is_empty());
                keys.fold(self.template(false), |inner, key| json!({key: inner}))
            }
        };
        json!({"target": target, "patch": patch})
    }
}

fn named(value: &Value, name: &str) -> Value {
    serde_json::from_str(&value.to_string().replace("NAME", name)).unwrap()
}

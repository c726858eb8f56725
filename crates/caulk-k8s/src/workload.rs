//! One pod template of an object, seen the same way whatever the kind and wherever the object keeps it.

use std::borrow::Cow;

use caulk_yaml::{NULL, Path, Step, Text, Value};

use crate::container::{Container, Role};
use crate::kinds::{Class, WorkloadKind};
use crate::resource::Resource;
use crate::selector::{Labels, Selector};
use crate::{pod_view, resource};

#[derive(Clone, Debug)]
pub struct Workload<'k> {
    /// The object's place among all objects.
    pub id: usize,
    pub value: Value,
    pub kind: &'k WorkloadKind,
    /// Where in the object this pod template is.
    pub template_path: Cow<'k, Path>,
    /// Where it will land, if that is known.
    pub namespace: Option<Text>,
}

impl Workload<'_> {
    pub fn resource(&self) -> Resource {
        Resource::of(&self.value)
    }

    pub fn name(&self) -> &str {
        resource::name(&self.value)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.kind == kind
    }

    /// The same pod in another state of its object.
    #[must_use]
    pub fn in_object(&self, object: &Value) -> Self {
        Self { value: self.kind.view_of(object), ..self.clone() }
    }

    /// The object as it is written, with the changes to this pod.
    pub fn object(&self) -> Value {
        self.kind.layout.map_or_else(|| self.value.clone(), |layout| layout.scatter(&self.value))
    }

    /// Puts what keys may have changed into `object`, which may hold other pods too.
    pub fn write_into(&self, object: &mut Value) {
        if self.kind.has_one_template() && !self.borrows_template() {
            *object = self.object();
            return;
        }
        if !self.borrows_template() {
            object.put(&self.template_path, self.template().clone());
        }
        if let Some(path) = &self.kind.replicas {
            object.put(path, self.value.at(path).clone());
        }
    }

    /// Whether an operator completes the template, so that it may lack containers, or a container its image.
    pub fn is_partial(&self) -> bool {
        let has_images =
            || self.spec()["containers"].has_children() && self.containers().all(|it| it.value["image"].is_set());
        self.kind.layout.is_some() || self.kind.is_custom && !has_images()
    }

    /// Whether the template is another workload's, as that of a Rollout with a `workloadRef` is. It is mended there.
    pub fn borrows_template(&self) -> bool {
        self.is("Rollout") && self.value["spec"]["workloadRef"].is_set()
    }

    /// The pod's `metadata` and `spec`. For a Pod, that is the object itself.
    pub fn template(&self) -> &Value {
        self.value.at(&self.template_path)
    }

    pub fn spec(&self) -> &Value {
        &self.template()["spec"]
    }

    /// The path, from the object's root, of something in the pod's spec.
    pub fn spec_path(&self, keys: &[&str]) -> Path {
        self.template_path.in_field("spec", keys)
    }

    pub fn security(&self) -> &Value {
        &self.spec()["securityContext"]
    }

    pub fn pod_annotations(&self) -> &Value {
        &self.template()["metadata"]["annotations"]
    }

    /// The labels that the template shows.
    pub fn template_labels(&self) -> Labels<'_> {
        Labels::of(&self.template()["metadata"]["labels"])
    }

    /// The labels that the pods will have.
    pub fn pod_labels(&self) -> Labels<'_> {
        // A Job that brings its own selector gets none of its controller's labels.
        let job =
            self.value["spec"]["jobTemplate"]["spec"].or(&self.value["spec"]["jobTargetRef"]).or(&self.value["spec"]);
        let controller_keys = if job["manualSelector"].is_true() { &[] } else { self.kind.controller_labels };
        Labels { controller_keys, owner: self.name(), ..self.template_labels() }
    }

    /// Init, regular and ephemeral containers, in that order.
    pub fn containers(&self) -> impl Iterator<Item = Container<'_>> + Clone {
        let (pod_spec, template_path) = (self.spec(), &*self.template_path);
        Role::ALL.into_iter().flat_map(move |role| {
            let list = pod_spec[role.list()].items().iter().enumerate();
            list.filter(|(_, value)| value.is_map()).map(move |(index, value)| Container {
                value,
                role,
                index,
                pod_spec,
                template_path,
            })
        })
    }

    /// The container that `path` leads into, and the rest of the way.
    pub fn container_at(&self, path: &Path) -> Option<(Container<'_>, Path)> {
        let within = path.below(&self.spec_path(&[]))?;
        let [Step::Key(list), Step::Index(index), ..] = within.steps() else { return None };
        let role = Role::ALL.into_iter().find(|role| role.list() == list)?;
        let (pod_spec, template_path) = (self.spec(), &*self.template_path);
        let container =
            Container { value: pod_spec[list].items().get(*index)?, role, index: *index, pod_spec, template_path };
        Some((container, path.below(&container.path(&[]))?))
    }

    pub fn volumes(&self) -> &[Value] {
        self.spec()["volumes"].items()
    }

    /// The volumes that a StatefulSet adds to each of its pods.
    pub fn claim_templates(&self) -> &[Value] {
        self.value["spec"]["volumeClaimTemplates"].items()
    }

    /// The names that a container may mount.
    pub fn volume_names(&self) -> impl Iterator<Item = &str> {
        self.volumes()
            .iter()
            .map(|volume| volume["name"].str())
            .chain(self.claim_templates().iter().map(resource::name))
    }

    pub fn has_persistent_volume(&self) -> bool {
        !self.claim_templates().is_empty() || self.volumes().iter().any(is_claim) || self.operators_claim().is_set()
    }

    /// The claims that its pods share, by name.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.volumes()
            .iter()
            .filter_map(|volume| Some(volume["persistentVolumeClaim"]["claimName"].as_text()?.as_str()))
    }

    /// Whether the volume of this name is a claim, or is made from a claim template.
    pub fn is_claim(&self, name: &str) -> bool {
        self.claim_templates().iter().any(|claim| resource::name(claim) == name)
            || self.volumes().iter().any(|volume| is_claim(volume) && volume["name"].str() == name)
    }

    /// Each claim or claim template that a container mounts, and whether it may write there.
    pub fn claims_mounted_by<'a>(&'a self, container: Container<'a>) -> impl Iterator<Item = (&'a str, bool)> {
        let is_operators = self.kind.layout.is_some_and(|layout| layout.container == container.name());
        let operators = (is_operators && self.operators_claim().is_set()).then_some(("storage", true));
        let uses = container.value["volumeMounts"].items().iter().chain(container.value["volumeDevices"].items());
        operators.into_iter().chain(uses.filter_map(|mount| {
            let (name, may_write) = (mount["name"].str(), !mount["readOnly"].is_true());
            if self.claim_templates().iter().any(|claim| resource::name(claim) == name) {
                return Some((name, may_write));
            }
            let volume = self.volumes().iter().find(|volume| is_claim(volume) && volume["name"].str() == name)?;
            let claim = &volume["persistentVolumeClaim"];
            Some((claim["claimName"].or(&volume["name"]).str(), may_write && !claim["readOnly"].is_true()))
        }))
    }

    pub fn claim_written_by<'a>(&'a self, container: Container<'a>) -> Option<&'a str> {
        self.claims_mounted_by(container).find(|(_, may_write)| *may_write).map(|(claim, _)| claim)
    }

    /// The claim that an operator makes for its own container.
    fn operators_claim(&self) -> &Value {
        self.kind.layout.map_or(&NULL, |layout| self.value.at(&pod_view::path(layout.claim)))
    }

    pub fn service_account(&self) -> &str {
        let names = ["serviceAccountName", "serviceAccount"].map(|field| self.spec()[field].str());
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("default")
    }

    /// The count in the manifest, which an autoscaler may override.
    pub fn replicas(&self) -> i64 {
        self.kind.replicas.as_ref().and_then(|path| self.value.at(path).as_int()).unwrap_or(1)
    }

    /// The selector as it is written; null if there is none.
    pub fn stated_selector(&self) -> &Value {
        self.kind.selector.as_ref().map_or(&NULL, |path| self.value.at(path))
    }

    /// What selects the workload's pods: without a selector, the template's labels, as in old API versions.
    pub fn selector(&self) -> Selector {
        let stated = Selector::of(self.stated_selector());
        if stated.is_empty() { Selector::of_labels(self.template_labels().values) } else { stated }
    }

    /// Whether the pods end by themselves, as those of a Job or a Helm test do.
    pub fn runs_to_completion(&self) -> bool {
        self.kind.class == Class::Batch || matches!(self.spec()["restartPolicy"].str(), "Never" | "OnFailure")
    }

    /// Whether `spec.os` says Windows, which is all that admission and validation look at.
    pub fn declares_windows(&self) -> bool {
        self.spec()["os"]["name"].str() == "windows"
    }

    /// Whether the pods can only run on Windows.
    pub fn is_windows(&self) -> bool {
        const OS_LABELS: [&str; 2] = ["kubernetes.io/os", "beta.kubernetes.io/os"];
        let spec = self.spec();
        let needs_windows = |rule: &Value| {
            OS_LABELS.contains(&rule["key"].str())
                && rule["operator"].str() == "In"
                && rule["values"].strings().eq(["windows"])
        };
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let terms = required["nodeSelectorTerms"].items();
        self.declares_windows()
            || OS_LABELS.iter().any(|label| spec["nodeSelector"][label].str() == "windows")
            || !terms.is_empty() && terms.iter().all(|term| term["matchExpressions"].items().iter().any(needs_windows))
    }
}

fn is_claim(volume: &Value) -> bool {
    volume["persistentVolumeClaim"].or(&volume["ephemeral"]).is_set()
}

/// The type of a volume. One without a source is an emptyDir.
pub fn volume_type(volume: &Value) -> &str {
    volume.entries().iter().find(|(key, source)| key != "name" && source.is_set()).map_or("emptyDir", |(key, _)| key)
}

//! The objects that the cluster has already. They are read, and never written.

use caulk_k8s::{keeping, resource};
use caulk_yaml::{Text, Value};

#[derive(Debug)]
pub struct Existing {
    pub value: Value,
    /// The release that Helm deletes it with.
    pub release: Option<HelmRelease>,
}

/// What tells the objects of one Helm release from those of another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HelmRelease {
    /// As Helm annotates a live object.
    Named { name: Text, namespace: Text },
    /// `helm get manifest` doesn't name the release, and a user may have joined several in one file.
    Manifest { file: Text, chart: Text, instance: Text },
}

impl Existing {
    /// `template` is what a `# Source:` comment above the object names.
    pub fn new(value: Value, file: &str, template: Option<&str>) -> Self {
        let release = match template {
            Some(template) if value["metadata"]["uid"].is_null() => Some(release_of_manifest(&value, file, template)),
            _ => release_of_live(&value),
        };
        Self { value, release }
    }

    /// Whether this is what Helm sent to the API server, as opposed to what that made of it.
    pub fn is_manifest(&self) -> bool {
        matches!(self.release, Some(HelmRelease::Manifest { .. }))
    }

    /// Whether it stays although an upgrade of its release no longer has it.
    ///
    /// Operators and people copy Helm's annotations to objects of their own, which Helm knows nothing of.
    pub fn may_outlast_its_release(&self) -> bool {
        let object = &self.value;
        let is_kept = keeping::is_kept_by_helm(object);
        let is_from_an_operator = object["metadata"]["ownerReferences"].has_children();
        let is_from_kubectl = resource::annotation(object, resource::LAST_APPLIED).is_set();
        is_kept || is_from_an_operator || is_from_kubectl || resource::is_hook(object)
    }
}

fn release_of_live(object: &Value) -> Option<HelmRelease> {
    let name = resource::annotation(object, "meta.helm.sh/release-name").as_text()?.clone();
    Some(HelmRelease::Named {
        name,
        namespace: resource::annotation(object, "meta.helm.sh/release-namespace").str().into(),
    })
}

fn release_of_manifest(object: &Value, file: &str, template: &str) -> HelmRelease {
    let labels = &object["metadata"]["labels"];
    HelmRelease::Manifest {
        file: file.into(),
        chart: template.split('/').next().unwrap_or_default().into(),
        instance: labels["app.kubernetes.io/instance"].or(&labels["release"]).str().into(),
    }
}

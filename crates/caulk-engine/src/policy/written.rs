//! A policy as it is written. The comments on these fields are the descriptions in the JSON Schema.
//!
//! The schema also takes the names of the types. Those that other types have too are always used as `written::Name`.

use std::collections::BTreeMap;

use caulk_k8s::patch::PatchOptions;
use caulk_yaml::{Text, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::quotas;
use crate::images::{Prefix, Replacement};
use crate::rules::{Control, Rule};
use crate::targeting::Target;

pub const GROUP: &str = "caulk.dev";
pub const API_VERSION: &str = "caulk.dev/v1";
pub const KIND: &str = "Policy";

/// What caulk fills in, overrides, adds and checks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "caulk policy")]
pub struct Document {
    #[serde(rename = "apiVersion")]
    #[schemars(extend("const" = API_VERSION))]
    _api_version: Text,
    #[serde(rename = "kind")]
    #[schemars(extend("const" = KIND))]
    _kind: Text,
    /// For hosts, which need a name and may look for annotations. caulk doesn't read it.
    #[serde(rename = "metadata", default)]
    _metadata: Value,
    pub spec: Option<Spec>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Spec {
    /// Policies to read first, in order, relative to this file. One that is reached twice applies once.
    pub extends: Option<Vec<Text>>,
    /// The cluster's version, such as "1.34", which is the default. `--kube-version` beats it.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub kube_version: Value,
    /// Where objects without a namespace will land. It is never written onto them. `--namespace` beats it.
    pub namespace: Option<Text>,
    /// Makes every rule, patch, waiver and entry of `images` in this file optional, for a policy that many charts share.
    #[serde(default)]
    pub optional: bool,
    /// The file of `caulk lock`, relative to this one, or the ImageLock itself. `--lock` beats it.
    #[serde(default)]
    #[schemars(extend("type" = ["string", "object"]))]
    pub lock: Value,
    /// Writes each image as tag@digest, with the digest from the lock.
    pub pin_digests: Option<bool>,
    /// Annotates each workload, but not its pods, with the digest of the policy, as `caulk.dev/policy`.
    pub mark: Option<bool>,
    /// Other names, tags or digests for images, as in a kustomization.yaml.
    pub images: Option<Vec<Replacement>>,
    pub registries: Option<Registries>,
    /// What to do to workloads. A later rule refines an earlier one.
    #[schemars(with = "Option<Vec<Rule>>")]
    pub rules: Option<Vec<Value>>,
    /// Pod Security controls that some workloads may break, each with a reason.
    pub waivers: Option<Vec<Waiver>>,
    /// In a file with a locked rule: the controls that later files may waive. Without it, any.
    pub waivable: Option<Vec<Control>>,
    /// Patches as in a kustomization.yaml. They apply before the rules.
    pub patches: Option<Vec<Patch>>,
    /// Plain manifests to add. Patches and rules apply to them too.
    pub extra_objects: Option<Vec<Value>>,
    /// More kinds that hold a pod template.
    pub workload_kinds: Option<Vec<WorkloadKind>>,
    /// Caps on the pods that a label selector matches.
    pub quotas: Option<Vec<quotas::QuotaSettings>>,
}

/// Where images are pulled from.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Registries {
    /// From the start of an image's full name, or `"*"`, to what takes its place. The longest wins, and null removes one.
    #[schemars(with = "BTreeMap<String, Option<String>>")]
    pub mirrors: Value,
    /// The registries, or folders in them, that pods may pull from. Any other image is an error.
    pub allowed: Option<Vec<Prefix>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// Which workloads.
    pub target: Target,
    /// Targets that are left out: an object that matches any of them.
    #[serde(default)]
    pub exclude: Vec<Target>,
    /// Narrows the controls that are about a container to these.
    pub containers: Option<Vec<Text>>,
    /// The controls that are accepted, as findings name them. caulk fills nothing for those.
    pub controls: Vec<Control>,
    /// Why, for an auditor.
    pub reason: Text,
    /// The last day on which `caulk check` accepts it, such as 2027-06-30. No deployment fails by it.
    pub expires: Option<Text>,
    /// For a file that many releases share: where it matches no workload, it is neither stale nor expired.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// The patch as text: mappings for a strategic merge, or a list for a JSON patch.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub patch: Value,
    /// A file with the patch, relative to the policy.
    pub path: Option<String>,
    /// Which objects. Without it, the one that the patch names.
    pub target: Option<Target>,
    /// Targets that are left out: an object that matches any of them.
    #[serde(default)]
    pub exclude: Vec<Target>,
    #[serde(default)]
    pub options: PatchOptions,
    /// Makes it a note, not an error, if nothing matches.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadKind {
    /// The API group, without a version.
    pub group: Text,
    pub kind: Text,
    /// A JSON pointer to the pod template, such as /spec/template, or a list of them. `*` is each item of a list.
    /// Without it, the kind must be one whose layout caulk knows.
    #[serde(default)]
    #[schemars(extend("type" = ["string", "array"], "items" = {"type": "string"}))]
    pub pod_template: Value,
    /// A JSON pointer to the replica count. With it the kind gets budgets, so it needs a scale subresource.
    pub replicas: Option<String>,
    /// A JSON pointer to the selector of its pods.
    pub selector: Option<String>,
}

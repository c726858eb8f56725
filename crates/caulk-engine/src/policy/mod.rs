//! The policy: read from files or a functionConfig, checked, and compiled into what the pipeline runs.

mod compile;
mod config_map;
mod digest;
mod file;
mod floor;
mod images;
mod load;
mod lookup;
mod patches;
pub mod schema;
mod written;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use caulk_k8s::{Cluster, Kinds};
use caulk_yaml::{Location, Source, Text, Value};
pub use floor::{Floor, breach};
use foldhash::HashMap;
pub use images::NamedLock;
pub use load::BUILT_IN;
pub use patches::{PatchEntry, Recipient};
pub use written::{API_VERSION, GROUP, KIND};

use crate::checks::quotas::Quota;
use crate::images::Images;
use crate::release::{Object, Release, Situation};
use crate::report::Finding;
use crate::rules::{FileNumber, Rule, Scope, Waiver, WrittenKey};
use crate::targeting::Target;

#[derive(Clone, Debug)]
pub struct ExtraObject {
    pub value: Value,
    pub location: Location,
    pub file: FileNumber,
}

/// All the policies of one run, the later ones laid over the earlier.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub cluster: Cluster,
    pub rules: Vec<Rule>,
    pub waivers: Vec<Waiver>,
    pub patches: Vec<PatchEntry>,
    pub extra_objects: Vec<ExtraObject>,
    pub kinds: Kinds,
    pub quotas: Vec<Quota>,
    pub images: Images,
    pub named_lock: Option<NamedLock>,
    /// The file of `--lock`, which beats any that a policy names.
    pub lock_flag: Option<PathBuf>,
    /// Whether the user gave a policy, if only an empty one. The built-in policy applies where they didn't.
    pub is_given: bool,
    /// Every file that was read, for a server to tell when one changes.
    pub sources: Vec<Arc<Source>>,
    /// Whether each workload gets the digest as an annotation.
    pub marks: bool,
    /// What there is to say of how it was put together.
    pub findings: Vec<Finding>,
    /// Once it is complete, only those that another file follows.
    pub floors: Vec<Floor>,
    /// Where each key of a spec last stood.
    places: HashMap<Text, Location>,
    pub files: file::FilesRead,
    /// The file that is being read.
    current_file: FileNumber,
    current_source: Option<Arc<Source>>,
    /// The specs and patches, for the digest.
    said: Vec<Value>,
    lookup: OnceLock<lookup::Indexes>,
}

impl Policy {
    pub fn release(&self, input: impl IntoIterator<Item = Value>, situation: Situation) -> Release<'_> {
        let objects = input.into_iter().map(Object::of_input).collect();
        Release {
            objects,
            cluster: &self.cluster,
            kinds: &self.kinds,
            images: &self.images,
            situation,
            existing: None,
            focus: None,
        }
    }

    /// The files that it was read from, and the folders of its policies, since one may be a mounted ConfigMap.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|source| source.name.as_str().into()).chain(self.files.paths()).collect()
    }

    /// Each key that a rule has, be it only to switch it off.
    pub fn keys(&self) -> impl Iterator<Item = WrittenKey> {
        self.rules.iter().flat_map(|rule| rule.keys.written())
    }

    pub fn selects_by_source(&self) -> bool {
        let of_rules = self
            .rules
            .iter()
            .map(|rule| &rule.scope)
            .chain(self.waivers.iter().map(|waiver| &waiver.scope))
            .flat_map(Scope::targets);
        of_rules.chain(self.patches.iter().flat_map(PatchEntry::targets)).any(Target::selects_by_source)
    }

    /// The keys that it uses and that do nothing unless all objects are in sight.
    pub fn keys_for_a_whole_release(&self) -> BTreeSet<&'static str> {
        let asking = self.keys().filter(|key| key.asks_for_something);
        let generating = asking.filter(|key| key.declaration.needs_whole_release).map(|key| key.name);
        let extras = (!self.extra_objects.is_empty()).then_some("extraObjects");
        let totals = self.quotas.iter().any(Quota::has_total).then_some("total");
        generating.chain(extras).chain(totals).collect()
    }

    /// Each name that stands in a list of `containers` anywhere in it.
    pub fn container_names(&self) -> Vec<Text> {
        fn collect(value: &Value, names: &mut BTreeSet<Text>) {
            let listed = value["containers"].items().iter().filter_map(|item| item["name"].or(item).as_text());
            names.extend(listed.filter(|name| *name != "*").cloned());
            value.entries().iter().map(|(_, inner)| inner).chain(value.items()).for_each(|inner| collect(inner, names));
        }
        let mut names = BTreeSet::new();
        self.said.iter().for_each(|said| collect(said, &mut names));
        names.into_iter().collect()
    }

    /// Whether it may read or change more of an object that is no workload than its metadata.
    pub fn may_reach_any_object(&self) -> bool {
        !self.patches.is_empty() || !self.extra_objects.is_empty() || self.keys().any(WrittenKey::changes_any_object)
    }
}

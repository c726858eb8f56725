//! The data of the ConfigMaps and Secrets in the input, and what a program gets of it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{OnceLock, PoisonError};

use base64::Engine;
use caulk_k8s::{Container, Name, Workload, resource};
use caulk_yaml::{NULL, Text, Value};
use sha2::{Digest, Sha256};

use super::Surroundings;
use crate::release::Object;

/// Tells by its key and its text whether an entry of a ConfigMap may matter to whoever asks.
pub type Sieve = fn(&str, &str) -> bool;
pub const EVERYTHING: Sieve = |_, _| true;

pub(super) type Checksum = OnceLock<[u8; 32]>;

pub struct Config<'s> {
    object: &'s Object,
    /// Many pods may share one large object.
    checksum: &'s Checksum,
}

impl Config<'_> {
    /// Of the keys and the bytes that a pod gets, however and in whatever order the object spells them.
    pub fn checksum(&self) -> [u8; 32] {
        *self.checksum.get_or_init(|| {
            let mut hash = Sha256::new();
            for (key, bytes) in data(&self.object.value) {
                for part in [key.as_bytes(), &bytes] {
                    hash.update((part.len() as u64).to_be_bytes());
                    hash.update(part);
                }
            }
            hash.finalize().into()
        })
    }

    /// Whether this run has changed its data.
    pub fn is_changed(&self) -> bool {
        is_changed(self.object)
    }
}

impl Surroundings<'_> {
    pub fn config(&self, workload: &Workload<'_>, name: Name) -> Option<Config<'_>> {
        let id = self.find_id(workload.namespace.as_deref(), name)?;
        let checksums = self.checksums.get_or_init(|| self.release.objects.iter().map(|_| Checksum::new()).collect());
        let object = &self.release.objects[id];
        is_config(&object.value).then(|| Config { object, checksum: &checksums[id] })
    }

    pub fn has_changed_configs(&self) -> bool {
        *self.has_changed_configs.get_or_init(|| self.release.objects.iter().any(is_changed))
    }
}

fn is_config(object: &Value) -> bool {
    matches!(resource::kind(object), "ConfigMap" | "Secret")
}

fn is_changed(object: &Object) -> bool {
    let is_the_charts = || resource::annotation(&object.value, resource::EXTRA_OBJECT).is_null();
    is_config(&object.value) && object.is_changed() && is_the_charts() && data(&object.original) != data(&object.value)
}

/// The keys of a ConfigMap or Secret, and the bytes that a pod gets for each.
pub fn data(object: &Value) -> BTreeMap<&str, Cow<'_, [u8]>> {
    let (encoded, plain) = if resource::is_secret(object) { ("data", "stringData") } else { ("binaryData", "data") };
    let mut data = BTreeMap::new();
    for (key, value) in object[encoded].entries() {
        let decoded = base64::prelude::BASE64_STANDARD.decode(value.str().replace(['\n', '\r'], ""));
        data.insert(key.as_str(), decoded.map_or(value.str().as_bytes().into(), Cow::Owned));
    }
    data.extend(object[plain].entries().iter().map(|(key, value)| (key.as_str(), value.str().as_bytes().into())));
    data
}

impl<'a> Surroundings<'a> {
    /// The names and values of the container's variables, among them all that pass `sieve` or that another names. Those
    /// from a Secret are never read.
    pub fn variables_of<'c>(
        &self,
        container: Container<'c>,
        workload: &Workload<'_>,
        sieve: Sieve,
    ) -> Vec<(&'c str, &'c str)>
    where
        'a: 'c,
    {
        let mut variables = Vec::new();
        let values = container.value["env"].items().iter().map(|variable| variable["value"].str());
        let sieve = if container.words().chain(values).any(|text| text.contains("$(")) { EVERYTHING } else { sieve };
        for source in container.value["envFrom"].items() {
            variables.extend(self.sifted(&source["configMapRef"], workload, sieve));
        }
        for variable in container.value["env"].items() {
            let reference = &variable["valueFrom"]["configMapKeyRef"];
            let value = variable["value"].or(&self.config_data(reference, workload)[reference["key"].str()]);
            variables.push((variable["name"].str(), value.str()));
        }
        variables
    }

    /// The ConfigMap or Secret that gives the container a variable through `envFrom`.
    pub fn source_of_variable(&self, name: &str, container: Container<'_>, workload: &Workload<'_>) -> Option<Name> {
        for source in container.value["envFrom"].items() {
            let Some(key) = name.strip_prefix(source["prefix"].str()) else { continue };
            for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
                let called = source[field]["name"].str();
                let object = self.find(workload.namespace.as_deref(), kind, called).unwrap_or(&NULL);
                if object["data"][key].or(&object["stringData"][key]).is_set() {
                    return Some(Name::new(kind, called));
                }
            }
        }
        None
    }

    /// The texts of the files that the container mounts from ConfigMaps, if they pass `sieve`.
    pub fn config_files_of(&self, container: Container<'_>, workload: &Workload<'_>, sieve: Sieve) -> Vec<&'a str> {
        let mounts = container.value["volumeMounts"].items();
        let is_mounted = |volume: &&Value| mounts.iter().any(|mount| mount["name"] == volume["name"]);
        workload
            .volumes()
            .iter()
            .filter(is_mounted)
            .flat_map(|volume| self.config_files_in(volume, workload, sieve))
            .collect()
    }

    pub fn config_files_in(&self, volume: &Value, workload: &Workload<'_>, sieve: Sieve) -> Vec<&'a str> {
        let sources = volume["projected"]["sources"].items().iter().chain([volume]);
        sources.flat_map(|source| self.sifted(&source["configMap"], workload, sieve)).map(|(_, text)| text).collect()
    }

    /// Many pods may share one large ConfigMap, so it is sifted once.
    fn sifted(&self, reference: &Value, workload: &Workload<'_>, sieve: Sieve) -> Vec<(&'a str, &'a str)> {
        let entries = self.config_data(reference, workload).entries();
        if entries.is_empty() {
            return Vec::new();
        }
        let mut known = self.sifted.lock().unwrap_or_else(PoisonError::into_inner);
        let places = known
            .entry((entries.as_ptr().addr(), sieve as usize))
            .or_insert_with(|| (0..entries.len()).filter(|&at| sieve(&entries[at].0, entries[at].1.str())).collect());
        places.iter().map(|&at| (entries[at].0.as_str(), entries[at].1.str())).collect()
    }

    fn config_data(&self, reference: &Value, workload: &Workload<'_>) -> &'a Value {
        let find = |name: &Text| self.find(workload.namespace.as_deref(), "ConfigMap", name);
        reference["name"].as_text().and_then(find).map_or(&NULL, |config_map| &config_map["data"])
    }
}

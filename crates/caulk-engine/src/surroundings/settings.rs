//! The text that a container's program is configured with, as far as the ConfigMaps in the input show it.

use caulk_k8s::{Container, Name, Workload};
use caulk_yaml::{NULL, Text, Value};

use super::Surroundings;

impl<'a> Surroundings<'a> {
    /// The names and values of the container's variables. Those from a Secret are never read.
    pub fn variables_of<'c>(&self, container: Container<'c>, workload: &Workload<'_>) -> Vec<(&'c str, &'c str)>
    where
        'a: 'c,
    {
        let mut variables = Vec::new();
        for source in container.value["envFrom"].items() {
            let data = self.config_data(&source["configMapRef"], workload);
            variables.extend(data.entries().iter().map(|(name, value)| (name.as_str(), value.str())));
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

    /// The texts of the files that the container mounts from ConfigMaps.
    pub fn config_files_of(&self, container: Container<'_>, workload: &Workload<'_>) -> Vec<&'a str> {
        let mounts = container.value["volumeMounts"].items();
        let is_mounted = |volume: &&Value| mounts.iter().any(|mount| mount["name"] == volume["name"]);
        workload.volumes().iter().filter(is_mounted).flat_map(|volume| self.config_files_in(volume, workload)).collect()
    }

    pub fn config_files_in(&self, volume: &Value, workload: &Workload<'_>) -> Vec<&'a str> {
        let sources = volume["projected"]["sources"].items().iter().chain([volume]);
        let files = sources.flat_map(|source| self.config_data(&source["configMap"], workload).entries());
        files.map(|(_, text)| text.str()).collect()
    }

    fn config_data(&self, reference: &Value, workload: &Workload<'_>) -> &'a Value {
        let find = |name: &Text| self.find(workload.namespace.as_deref(), "ConfigMap", name);
        reference["name"].as_text().and_then(find).map_or(&NULL, |config_map| &config_map["data"])
    }
}

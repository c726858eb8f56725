//! The Pod Security labels of Namespaces in the input.

use std::borrow::Cow;

use caulk_k8s::pod_security::{Level, Standard};
use caulk_k8s::{Version, Workload, resource};
use caulk_yaml::{Path, Text, Value};
use foldhash::HashMap;

use super::settings::PodSecurity;
use crate::report::Cause;
use crate::rules::generator::{Destination, Generated};
use crate::rules::layers::Layers;
use crate::surroundings::Surroundings;

const PREFIX: &str = "pod-security.kubernetes.io/";

/// As at admission, a bad level counts as the strictest, and a bad or future version as the cluster's.
pub fn enforced(namespace: &Value, cluster: Version) -> Option<Standard> {
    let label = |name: &str| namespace["metadata"]["labels"][format!("{PREFIX}{name}").as_str()].as_text();
    let level = match label("enforce")?.as_str() {
        "privileged" => return None,
        "baseline" => Level::Baseline,
        _ => Level::Restricted,
    };
    let version = label("enforce-version").and_then(|text| Version::of_standard(text));
    Some(Standard { level, version: version.unwrap_or(cluster).min(cluster) })
}

/// Each Namespace gets the lowest level that the policy asks of a workload in it, or else that of the general rules.
pub fn label<'a>(
    plans: &[(&'a Workload<'a>, Layers<'a, PodSecurity>)],
    general: &Layers<'_, PodSecurity>,
    surroundings: &Surroundings<'_>,
    id: &'static str,
) -> Vec<Generated> {
    let mut namespaces = surroundings.release.of_kind("", "Namespace").peekable();
    if namespaces.peek().is_none() {
        return Vec::new();
    }
    let level = |settings: &PodSecurity| settings.standard(surroundings.version()).level;
    let mut lowest: HashMap<&str, (Cow<'_, PodSecurity>, Text)> = HashMap::default();
    for (workload, layers) in plans {
        let settings = layers.for_pod().filter(|settings| !settings.namespace_modes().is_empty());
        if let Some((namespace, settings)) = workload.namespace.as_deref().zip(settings)
            && lowest.get(namespace).is_none_or(|(earlier, _)| level(&settings) < level(earlier))
        {
            lowest.insert(namespace, (settings, layers.label()));
        }
    }
    let general = general.for_pod().map(|settings| (settings, general.label()));
    let labelled = |(object, namespace): (usize, &Value)| {
        let (settings, rule) = lowest.get(resource::name(namespace)).or(general.as_ref())?;
        let value = with_labels(namespace, settings, level(settings));
        let cause = Cause::new(id, "the policy labels Namespaces", rule.clone());
        Some(Generated { destination: Destination::Existing(object), value, cause })
    };
    namespaces.filter_map(labelled).collect()
}

fn with_labels(namespace: &Value, settings: &PodSecurity, level: Level) -> Value {
    let mut labelled = namespace.clone();
    for mode in settings.namespace_modes() {
        let path = |suffix: &str| Path::of(&["metadata", "labels", &format!("{PREFIX}{mode}{suffix}")]);
        if namespace.at(&path("")).is_null() {
            labelled.put(&path(""), level.name().into());
            if let Some(version) = settings.pinned_version().filter(|_| namespace.at(&path("-version")).is_null()) {
                labelled.put(&path("-version"), version.as_standard().into());
            }
        }
    }
    labelled
}

//! The Pod Security labels of Namespaces in the input.

use caulk_k8s::pod_security::{Level, Standard};
use caulk_k8s::{Extent, Version, Violation, Workload, resource};
use caulk_yaml::{Path, Text, Value};
use foldhash::HashMap;

use super::settings::PodSecurity;
use crate::report::{Cause, Finding, Id, Report};
use crate::rules::generator::{Destination, Generated};
use crate::rules::layering::Resolved;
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
    plans: &[(&'a Workload<'a>, &'a Resolved<'a, PodSecurity>)],
    general: &Resolved<'_, PodSecurity>,
    surroundings: &Surroundings<'_>,
    report: &mut Report,
) -> Vec<Generated> {
    let mut namespaces = surroundings.release.of_kind("", "Namespace").peekable();
    if namespaces.peek().is_none() {
        return Vec::new();
    }
    let level = |settings: &PodSecurity| settings.standard(surroundings.version()).level;
    let mut lowest: HashMap<&str, (&PodSecurity, Text)> = HashMap::default();
    for (workload, resolved) in plans {
        let settings = resolved.get().filter(|settings| !settings.namespace_modes().is_empty());
        if let Some((namespace, settings)) = workload.namespace.as_deref().zip(settings)
            && lowest.get(namespace).is_none_or(|(earlier, _)| level(settings) < level(earlier))
        {
            lowest.insert(namespace, (settings, resolved.label()));
        }
    }
    let id = general.key.id;
    let general = general.get().map(|settings| (settings, general.label()));
    let labelled = |(object, namespace): (usize, &Value)| {
        let (settings, rule) = lowest.get(resource::name(namespace)).or(general.as_ref())?;
        let value = with_labels(namespace, settings, level(settings));
        let versions = old_versions(&value, settings, surroundings.version());
        report.findings.extend(
            versions.map(|(path, warning, violation)| warning.about(object, &value, path).of_violation(violation)),
        );
        let cause = Cause::new(id, "the policy labels Namespaces", rule.clone());
        Some(Generated { destination: Destination::Existing(object), value, cause, owner: None })
    };
    namespaces.filter_map(labelled).collect()
}

/// The labels that have admission judge by an older standard than the policy does.
fn old_versions(
    namespace: &Value,
    settings: &PodSecurity,
    cluster: Version,
) -> impl Iterator<Item = (Path, Finding, Violation)> {
    let wanted = settings.standard(cluster).version;
    settings.namespace_modes().iter().filter_map(move |mode| {
        let path = Path::of(&["metadata", "labels", &format!("{PREFIX}{mode}-version")]);
        let label = namespace.at(&path);
        let old = Version::of_standard(label.str()).filter(|version| *version < wanted)?;
        let message =
            format!("its label holds `{mode}` to the standard of {old}, and the policy asks for that of {wanted}");
        let warning = Finding::warning(Id::PodSecurityViolation, message)
            .help("remove the label with `metadata`, or set `podSecurity.version`");
        Some((path, warning, Violation::new("version", None, *mode).by(Extent::Exactly(label.clone()))))
    })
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

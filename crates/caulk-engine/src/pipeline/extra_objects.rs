//! Adds the policy's `extraObjects`.

use caulk_k8s::resource::EXTRA_OBJECT;
use caulk_k8s::{Resource, resource};
use caulk_yaml::{Path, Text, Value};
use foldhash::HashMap;

use crate::policy::{ExtraObject, Policy};
use crate::release::{Origin, Release};
use crate::report::{Cause, Finding, Id, Report};

pub fn add(policy: &Policy, release: &mut Release<'_>, report: &mut Report) {
    if policy.extra_objects.is_empty() {
        return;
    }
    // By the name that each object has, and by the one in the mark of an earlier run.
    let mut named: HashMap<Text, Vec<usize>> = HashMap::default();
    for (id, object) in release.present() {
        let mark = resource::annotation(object, EXTRA_OBJECT).as_text().cloned();
        for name in mark.into_iter().chain([Resource::of(object).to_string().into()]) {
            named.entry(name).or_default().push(id);
        }
    }
    let first_object = release.present().map(|(id, _)| id).next();
    let first_workload = release.present().find(|(_, object)| release.kinds.of(object).is_some()).map(|(id, _)| id);
    for ExtraObject { value: extra, location, .. } in &policy.extra_objects {
        let (mut value, mark) = (extra.clone(), Value::from(Resource::of(extra).to_string()));
        value.put(&Path::of(&["metadata", "annotations", EXTRA_OBJECT]), mark.clone());
        let mut namesakes = named.get(mark.str()).into_iter().flatten().map(|&id| (id, &release.objects[id].value));
        let twin = namesakes.find(|(_, object)| is_same_object(object, extra, &mark, release));
        let (id, before) = match twin.map(|(id, object)| (id, object.clone())) {
            None => (release.add(value, origin(extra, first_object, first_workload)), Value::Null),
            Some((id, twin)) if resource::annotation(&twin, EXTRA_OBJECT).is_set() => {
                release.objects[id].value = release.objects[id].successor(value);
                (id, twin)
            }
            Some((_, twin)) => {
                let finding = match Resource::of(extra) {
                    name if has_all_of(&twin, extra) => {
                        Finding::note(Id::ExtraObjectExists, format!("the input has {name} already"))
                    }
                    name => Finding::error(Id::ExtraObjectExists, format!("the input has another {name}")),
                };
                report.add(finding.located(location.clone()));
                continue;
            }
        };
        let cause = || Cause::new("extra-objects", "the policy adds this object", "extraObjects");
        report.record(id, &before, &release.objects[id].value, cause);
    }
}

fn is_same_object(object: &Value, extra: &Value, mark: &Value, release: &Release<'_>) -> bool {
    let (theirs, ours) = (release.identity(object), release.identity(extra));
    theirs.may_be(ours) || resource::annotation(object, EXTRA_OBJECT) == mark && theirs.is_beside(ours)
}

fn has_all_of(whole: &Value, part: &Value) -> bool {
    whole == part
        || part.is_map() && whole.is_map() && part.entries().iter().all(|(key, part)| has_all_of(&whole[key], part))
}

/// Helm 3 installs in the order of our output, so what other objects need comes before them.
fn origin(extra: &Value, first_object: Option<usize>, first_workload: Option<usize>) -> Origin {
    const NEEDED_BY_PODS: [&str; 11] = [
        "ClusterRole",
        "ClusterRoleBinding",
        "ConfigMap",
        "PersistentVolumeClaim",
        "PodSecurityPolicy",
        "PriorityClass",
        "Role",
        "RoleBinding",
        "RuntimeClass",
        "Secret",
        "ServiceAccount",
    ];
    let first_user = match resource::kind(extra) {
        "Namespace" | resource::CRD => first_object,
        kind if NEEDED_BY_PODS.contains(&kind) => first_workload,
        _ => None,
    };
    first_user.map_or(Origin::Last, Origin::Before)
}

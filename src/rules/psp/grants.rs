//! Which PodSecurityPolicies of the input a ServiceAccount may use, by the RBAC of the input.

use foldhash::HashSet;

use crate::checks::psp;
use crate::k8s::resource::{self, HOOK};
use crate::k8s::{Scoped, Workload};
use crate::release::Release;
use crate::value::Value;

/// Stands for every account, where a binding names a group of them.
const EVERYONE: &str = "*";

/// A policy, and the role and the binding through which it is granted.
type Grant<'a> = [&'a Value; 3];

pub struct Grants<'a>(Scoped<'a, &'a str, Grant<'a>>);

impl<'a> Grants<'a> {
    pub fn new(release: &'a Release<'_>, superseded: &HashSet<usize>) -> Self {
        let objects = || release.present().filter(|(id, _)| !superseded.contains(id)).map(|(_, value)| value);
        let rbac = |suffix| {
            objects().filter(move |object| {
                resource::group(object) == resource::RBAC_GROUP && resource::kind(object).ends_with(suffix)
            })
        };
        let namespace_of =
            |object| release.cluster.namespace_of(object).filter(|_| !resource::is_cluster_scoped(object));
        let policies: Vec<_> = objects().filter(|object| psp::is_one(object)).collect();

        let mut roles = Scoped::default();
        for role in rbac("Role") {
            for &policy in policies.iter().filter(|policy| may_use(role, resource::name(policy))) {
                roles.insert(namespace_of(role), (resource::kind(role), resource::name(role)), (role, policy));
            }
        }
        let mut grants = Scoped::default();
        for binding in rbac("RoleBinding") {
            let (namespace, reference) = (namespace_of(binding), &binding["roleRef"]);
            for &(role, policy) in
                roles.get(namespace, (resource::kind(reference), reference["name"].str())).into_iter().flatten()
            {
                for (home, account) in binding["subjects"].items().iter().filter_map(account) {
                    // A RoleBinding only holds for pods in its own namespace.
                    if home.zip(namespace).is_none_or(|(home, namespace)| home == namespace) {
                        grants.insert(home.or(namespace), account, [policy, role, binding]);
                    }
                }
            }
        }
        Self(grants)
    }

    pub fn admit(&self, workload: &'a Workload<'_>) -> bool {
        // A hook that runs before the install finds only other hooks in place.
        let runs_first = resource::annotation(&workload.value, HOOK).str().contains("pre-install");
        let is_in_place = |object: &&Value| {
            resource::is_hook(object) == runs_first || resource::is_hook(&workload.value) && !runs_first
        };
        let granted =
            [workload.service_account(), EVERYONE].map(|account| self.0.get(workload.namespace.as_deref(), account));
        granted
            .into_iter()
            .flatten()
            .flatten()
            .any(|grant| grant.iter().all(is_in_place) && psp::admits(grant[0], workload))
    }
}

fn may_use(role: &Value, policy: &str) -> bool {
    role["rules"].items().iter().any(|rule| {
        let has =
            |field: &str, wanted: &[&str]| rule[field].strings().any(|entry| entry == "*" || wanted.contains(&entry));
        has("apiGroups", &["policy", "extensions"])
            && has("resources", &["podsecuritypolicies"])
            && has("verbs", &["use"])
            && (!rule["resourceNames"].has_children() || rule["resourceNames"].strings().any(|name| name == policy))
    })
}

/// The namespace and name of the ServiceAccounts that a subject stands for.
fn account(subject: &Value) -> Option<(Option<&str>, &str)> {
    let name = subject["name"].str();
    match resource::kind(subject) {
        "ServiceAccount" => Some((Some(subject["namespace"].str()).filter(|namespace| !namespace.is_empty()), name)),
        "Group" if matches!(name, "system:serviceaccounts" | "system:authenticated") => Some((None, EVERYONE)),
        "Group" => Some((Some(name.strip_prefix("system:serviceaccounts:")?), EVERYONE)),
        _ => None,
    }
}

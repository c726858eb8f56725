//! What the RBAC of the input gives a ServiceAccount: any role, and the use of PodSecurityPolicies.

use caulk_k8s::{Name, Scoped, Workload, resource};
use caulk_yaml::{Text, Value};

use super::Surroundings;
use crate::release::Release;

/// Stands for every account, where a binding names a group of them.
const EVERYONE: &str = "*";

/// The ids of a policy, and of the role and the binding through which it is granted.
#[derive(Clone, Copy)]
pub struct Grant {
    pub policy: usize,
    pub role: usize,
    pub binding: usize,
}

/// Grants by the name of the account.
pub(super) type GrantIndex = Scoped<Text, Grant>;

/// The ids of bindings, by the name of the account.
pub(super) type BindingIndex = Scoped<Text, usize>;

impl<'a> Surroundings<'a> {
    /// A binding that gives the workload's account rights, for which its pods need their token.
    pub fn binding_of(&self, workload: &Workload<'_>) -> Option<&'a Value> {
        let index = self.bindings.get_or_init(|| self.index_bindings());
        let mut accounts = [workload.service_account(), EVERYONE].into_iter();
        accounts
            .find_map(|account| index.first(workload.namespace.as_deref(), account.into()))
            .map(|&id| self.object(id))
    }

    fn index_bindings(&self) -> BindingIndex {
        let mut index = BindingIndex::default();
        let is_binding = |object: &Value| {
            resource::group(object) == resource::RBAC_GROUP && resource::kind(object).ends_with("Binding")
        };
        for (id, binding) in self.all_objects().filter(|(_, object)| is_binding(object)) {
            let (namespace, role) = (self.release.identity(binding).namespace(), &binding["roleRef"]);
            let role = self.find_anywhere(namespace, resource::kind(role), role["name"].str());
            // Admission checks the right to `use` a policy by the account's name, and needs no token for it.
            let only_uses = |rule: &Value| rule["verbs"].strings().all(|verb| verb == "use");
            if role.is_some_and(|role| role["aggregationRule"].is_null() && role["rules"].items().iter().all(only_uses))
            {
                continue;
            }
            for (home, account) in binding["subjects"].items().iter().filter_map(account) {
                index.insert(if account == EVERYONE { home } else { home.or(namespace) }, account.into(), id);
            }
        }
        index
    }

    pub fn grants_to(&self, workload: &Workload<'_>) -> impl Iterator<Item = Grant> {
        let index = self.grants.get_or_init(|| index(self.release));
        let accounts = [workload.service_account(), EVERYONE];
        accounts.into_iter().flat_map(|account| index.all(workload.namespace.as_deref(), account.into())).copied()
    }
}

fn index(release: &Release<'_>) -> GrantIndex {
    let rbac = |suffix| {
        release.present().filter(move |(_, object)| {
            resource::group(object) == resource::RBAC_GROUP && resource::kind(object).ends_with(suffix)
        })
    };
    let policies: Vec<_> = release.present().filter(|(_, object)| resource::is_pod_security_policy(object)).collect();

    let mut roles = Scoped::default();
    for (role_id, role) in rbac("Role") {
        let identity = release.identity(role);
        for (policy_id, _) in policies.iter().filter(|(_, policy)| may_use(role, resource::name(policy))) {
            roles.insert(identity.namespace(), identity.name(), (*policy_id, role_id));
        }
    }
    let mut grants = GrantIndex::default();
    for (binding_id, binding) in rbac("RoleBinding") {
        let namespace = release.identity(binding).namespace();
        let role_name = Name::new(resource::kind(&binding["roleRef"]), binding["roleRef"]["name"].str());
        for &(policy_id, role_id) in roles.all(namespace, role_name) {
            let grant = Grant { policy: policy_id, role: role_id, binding: binding_id };
            for (home, account) in binding["subjects"].items().iter().filter_map(account) {
                // A RoleBinding only holds for pods in its own namespace.
                if home.zip(namespace).is_none_or(|(home, namespace)| home == namespace) {
                    grants.insert(home.or(namespace), account.into(), grant);
                }
            }
        }
    }
    grants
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
        "User" => name.strip_prefix("system:serviceaccount:")?.split_once(':').map(|(home, name)| (Some(home), name)),
        "Group" if matches!(name, "system:serviceaccounts" | "system:authenticated") => Some((None, EVERYONE)),
        "Group" => Some((Some(name.strip_prefix("system:serviceaccounts:")?), EVERYONE)),
        _ => None,
    }
}

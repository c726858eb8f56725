//! `podSecurityPolicy`: adds a PodSecurityPolicy, a Role and a RoleBinding for pods that the chart's own don't admit.

mod narrowest;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::resource::{ARGO_HOOK, ARGO_WAVE, HOOK};
use caulk_k8s::{Workload, psp, resource};
use caulk_yaml::{Path, Value, map};
use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::generator::{Draft, Generated, Generator};
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::release::Origin;
use crate::report::{Cause, Finding, Id, Report};
use crate::surroundings::{Grant, Surroundings};

const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PodSecurityPolicy {
    /// Fields of a PodSecurityPolicy's spec that widen the generated one, for sidecars that are injected later.
    #[schemars(extend("type" = "object"))]
    spec: Value,
}

impl Setting for PodSecurityPolicy {
    fn when_true() -> Option<Self> {
        Some(Self::default())
    }

    fn check(&self) -> Result<(), Invalid> {
        narrowest::check_spec(&self.spec).at("spec")
    }

    fn refine(&mut self, later: &Self) {
        self.spec = narrowest::widen(&self.spec, &later.spec);
    }
}

impl Key for PodSecurityPolicy {
    const DECLARATION: Declaration = Declaration::new(Effect::MakesObjects, Reach::Pod);

    /// Its objects follow the pod and its name, so they are right if the policy is the narrowest for the pod as it is.
    fn is_stricter(&self, &Departure { path, found, workload, .. }: &Departure<'_>) -> bool {
        match path.fields().next() {
            Some("spec") => workload.is_some_and(|pod| *found == narrowest::widen(&narrowest::spec(pod), &self.spec)),
            _ => found.is_set(),
        }
    }

    fn generate<'a>(
        plans: &[(&'a Workload<'a>, &'a Resolved<'a, Self>)],
        general: &Resolved<'_, Self>,
        surroundings: &'a Surroundings<'_>,
        report: &mut Report,
    ) -> Vec<Generated> {
        let workloads: Vec<_> = plans.iter().map(|(workload, _)| *workload).collect();
        let mut generators = [resource::POD_SECURITY_POLICY, "Role", "RoleBinding"]
            .map(|kind| Generator::new(surroundings, kind, &workloads));
        let superseded: HashSet<_> = generators.iter().flat_map(Generator::superseded).collect();

        for (workload, resolved) in plans {
            let Some(settings) = resolved.get() else { continue };
            let mut tell = |path: Path, finding: Finding| report.add(finding.about(workload.id, &workload.value, path));
            if let Some(obstacle) = obstacle(workload, surroundings) {
                tell(Path::default(), obstacle);
            } else if !is_admitted(workload, surroundings, &superseded) {
                let cause = resolved.cause("no policy of the chart admits its pods");
                settings.emit(workload, &mut generators, &cause);
                let message = "its PodSecurityPolicy will stand in the way of a later upgrade to Kubernetes 1.25";
                tell(Path::default(), Finding::warning(Id::PspDeprecated, message));
                if workload.service_account() == "default" {
                    let message =
                        "its PodSecurityPolicy is bound to the `default` ServiceAccount, which other pods share";
                    tell(workload.spec_path(&["serviceAccountName"]), Finding::warning(Id::PspDefaultAccount, message));
                }
            }
        }
        generators.into_iter().flat_map(|generator| generator.finish(general.key.id)).collect()
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.pod(&["securityContext", "hostNetwork", "hostPID", "hostIPC", "volumes", "serviceAccountName"]);
        grounds.workload.containers().for_each(|container| grounds.container(container, &["securityContext", "ports"]));
    }
}

/// Whether the workload may use a policy that admits it, apart from those that this run replaces.
fn is_admitted(workload: &Workload<'_>, surroundings: &Surroundings<'_>, superseded: &HashSet<usize>) -> bool {
    let object = |id: usize| &surroundings.release.objects[id].value;
    // A hook that runs before the install finds only other hooks in place.
    let is_for = |key, event| resource::annotation(&workload.value, key).str().contains(event);
    let runs_first = is_for(HOOK, "pre-install") || is_for(ARGO_HOOK, "PreSync");
    let finds_all = resource::is_hook(&workload.value) && !runs_first;
    let is_in_place =
        |id: usize| !superseded.contains(&id) && (finds_all || resource::is_hook(object(id)) == runs_first);
    let admits = |Grant { policy, role, binding }| {
        [policy, role, binding].into_iter().all(is_in_place) && psp::admits(object(policy), workload)
    };
    surroundings.grants_to(workload).any(admits)
}

fn obstacle(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<Finding> {
    let needs = |what: &str, help: &'static str| {
        Finding::error(Id::PspNeedsCluster, format!("a PodSecurityPolicy needs {what}")).help(help)
    };
    match surroundings.release.cluster.stated_version {
        None => Some(needs("the cluster's version", "pass `--kube-version`, or set `kubeVersion` in the policy")),
        Some(version) if version >= psp::REMOVED_IN => {
            let message =
                format!("it gets no PodSecurityPolicy, as Kubernetes {version} has none: 1.25 removed the kind");
            Some(Finding::note(Id::PspUnavailable, message))
        }
        _ if workload.namespace.is_none() => {
            Some(needs("a namespace for its name", "pass `--namespace`, or set `namespace` in the policy"))
        }
        _ if workload.name().is_empty() => Some(needs("the workload's name", "give it a `metadata.name`")),
        _ => None,
    }
}

impl PodSecurityPolicy {
    fn emit<'a>(
        &self,
        workload: &'a Workload<'a>,
        [policies, roles, bindings]: &mut [Generator<'a>; 3],
        cause: &Cause,
    ) {
        let hook = hook_annotations(workload);
        let draft = |api_version, annotations: Value, body| {
            // Helm 3 installs in the order of our output, and the pods need all three first.
            Draft { api_version, labels: Value::Null, annotations, body, origin: Origin::Before(workload.id) }
        };
        let annotations =
            narrowest::seccomp(workload).map_or(hook.clone(), |names| hook.with(psp::ALLOWED_SECCOMP, names));
        let spec = narrowest::widen(&narrowest::spec(workload), &self.spec);
        let policy =
            policies.emit(workload, draft("policy/v1beta1", annotations, map! {"spec" => spec}), cause.clone());

        let rule = map! {
            "apiGroups" => Value::list(["policy"]),
            "resources" => Value::list(["podsecuritypolicies"]),
            "resourceNames" => Value::list([policy]),
            "verbs" => Value::list(["use"]),
        };
        let role =
            roles.emit(workload, draft(RBAC_V1, hook.clone(), map! {"rules" => Value::list([rule])}), cause.clone());

        // A subject without a namespace is in the binding's own, and only then does kustomize keep its name current.
        let binding = map! {
            "roleRef" => map! {"apiGroup" => resource::RBAC_GROUP, "kind" => "Role", "name" => role},
            "subjects" => Value::list([map! {"kind" => "ServiceAccount", "name" => workload.service_account()}]),
        };
        bindings.emit(workload, draft(RBAC_V1, hook, binding), cause.clone());
    }
}

/// What a hook needs is a hook too: for the same events, deleted with it, and run just before it.
fn hook_annotations(workload: &Workload<'_>) -> Value {
    /// For Helm and for Argo CD: the annotations that hold a hook's events, its order, and when it is deleted.
    const HOSTS: [[&str; 3]; 2] = [
        [HOOK, "helm.sh/hook-weight", "helm.sh/hook-delete-policy"],
        [ARGO_HOOK, ARGO_WAVE, "argocd.argoproj.io/hook-delete-policy"],
    ];
    let own = |key| resource::annotation(&workload.value, key);
    let mut annotations = Vec::new();
    for [events, order, deletion] in HOSTS.into_iter().filter(|[events, ..]| own(*events).is_set()) {
        let earlier = own(order).as_int().unwrap_or(0).saturating_sub(1).to_string();
        annotations.extend([(events, own(events).clone()), (order, earlier.into()), (deletion, own(deletion).clone())]);
    }
    Value::of_set_entries(annotations.into_iter().map(|(key, value)| (key.into(), value)))
}

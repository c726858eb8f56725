//! `serviceAccountToken: auto`: turns the token off for a pod that has no use for it.

use caulk_k8s::{Container, Resource, Workload};
use caulk_yaml::{NULL, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::Grounds;
use super::key::{Declaration, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::checks::program;
use crate::report::{Finding, Id};
use crate::surroundings::Surroundings;

const FIELD: &str = "automountServiceAccountToken";
const CONTROL: Control = Control("serviceAccountToken");
/// Parts of the labels and annotations, of a pod or its account, that a mesh, a vault or a cloud's identity goes by.
const IDENTITIES: &str = "aadpodidbinding azure.workload.identity/ consul.hashicorp.com/ eks.amazonaws.com/ iam.amazonaws.com/ \
    iam.gke.io/ kuma.io/ linkerd.io/inject pod-identity.alibabacloud.com/ serviceaccounts.openshift.io/ spiffe.io/ vault.hashicorp.com/ \
    vault.security.banzaicloud.io/";
/// Programs that log in with the token, and need no role for that.
const CLIENTS: &str = "bank-vaults consul-dataplane consul-template envconsul helm istio-proxy kubectl kuma-dp linkerd-proxy \
    oauth-proxy proxyv2 vault vault-agent vault-env";

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum ServiceAccountToken {
    Auto,
}

impl Setting for ServiceAccountToken {
    fn refine(&mut self, _: &Self) {}
}

impl Key for ServiceAccountToken {
    /// Only a whole release shows that no role is bound.
    const DECLARATION: Declaration =
        Declaration { needs_whole_release: true, ..Declaration::new(Effect::Fills, Reach::Pod) }
            .with_controls(&[CONTROL]);

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let workload = editor.snapshot();
        let (path, stated) = (workload.spec_path(&[FIELD]), stated(&workload, editor.surroundings).clone());
        if resolved.get().is_none() || stated.is_false() {
            return;
        }
        let asked = || stated.is_set().then(|| "the chart asks for it".into());
        match use_of_it(&workload, editor.surroundings).or_else(asked) {
            Some(why) => {
                editor.tell(path, Finding::note(Id::TokenKept, format!("it keeps its token, as {why}")).routine())
            }
            None => editor.set(&path, false, "nothing in the input gives it a use for its token"),
        }
    }

    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let stated = stated(workload, surroundings);
        let is_idle = resolved.get().is_some() && !stated.is_false() && use_of_it(workload, surroundings).is_none();
        let lack = Lack::new(CONTROL, workload.spec_path(&[FIELD]), "it gets a token that it has no use for".into());
        let why = stated.is_set().then_some("it or its account has `true` there, which only `podTemplate` overrules");
        Vec::from_iter(is_idle.then(|| lack.because(why)))
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.pod(&["serviceAccountName", "serviceAccount", FIELD]);
        grounds.all.kinds.insert("ServiceAccount", &["/automountServiceAccountToken"]);
        grounds
            .all
            .kinds
            .extend(["RoleBinding", "ClusterRoleBinding"].map(|kind| (kind, &["/subjects", "/roleRef"][..])));
    }
}

/// What the pod says, or else its account.
fn stated<'a>(workload: &'a Workload<'_>, surroundings: &Surroundings<'a>) -> &'a Value {
    workload.spec()[FIELD].or(surroundings.account_of(workload).map_or(&NULL, |account| &account[FIELD]))
}

/// Why the pod may need its token, as a clause.
fn use_of_it(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<String> {
    let (name, account) = (workload.service_account(), surroundings.account_of(workload));
    if workload.is_partial() {
        return Some("its operator may give it an account with a role".into());
    } else if account.is_none() && name != "default" {
        return Some(format!("ServiceAccount/{name} isn't in the input, and may have a role"));
    } else if let Some(binding) = surroundings.binding_of(workload) {
        return Some(format!("{} gives its account a role", Resource::of(binding)));
    }
    let metadata = [workload.template(), account.unwrap_or(&NULL)].map(|object| &object["metadata"]);
    let entries = metadata.into_iter().flat_map(|it| it["labels"].entries().iter().chain(it["annotations"].entries()));
    let mut keys =
        entries.filter(|(_, value)| !matches!(value.str(), "false" | "disabled")).map(|(key, _)| key.as_str());
    let identity = keys.find(|key| IDENTITIES.split(' ').any(|part| key.contains(part)));
    let store =
        workload.volumes().iter().map(|it| it["csi"]["driver"].str()).find(|it| it.starts_with("secrets-store"));
    if let Some(sign) = surroundings.injector_of(workload).or(identity).or(store) {
        return Some(format!("`{sign}` is for something that may read it"));
    }
    let client = workload.containers().find(|container| is_a_client(*container, workload, surroundings));
    let of_a_client = client.map(|container| format!("{container} seems to log in with it"));
    of_a_client.or_else(|| program::sign_of_token_use(workload, surroundings))
}

fn is_a_client(container: Container<'_>, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> bool {
    let is_vaults = |name: &str, _: &str| name.contains("VAULT_");
    let variables = container.value["env"].items().iter().flat_map(|it| [it["name"].str(), it["value"].str()]);
    let names_the_api = |text: &str| {
        let text = text.to_lowercase().replace(['-', '_'], "");
        ["kubernetes.default", "incluster", "kubernetesservice", "kubernetes=true"]
            .iter()
            .any(|sign| text.contains(sign))
    };
    let image = container.program_name();
    let is_named_for_it =
        image.starts_with("kube") || ["k8s", "operator", "controller"].iter().any(|it| image.contains(it));
    if is_named_for_it || container.words().chain(variables).any(names_the_api) {
        return true;
    }
    let words = container.words().flat_map(|text| text.split([' ', '\n', ';', '(', '|', '`']));
    let mut programs =
        words.filter_map(|word| word.rsplit('/').next()).chain([container.name(), container.program_name()]);
    programs.any(|program| CLIENTS.split(' ').any(|client| client == program))
        || surroundings.variables_of(container, workload, is_vaults).iter().any(|(name, value)| is_vaults(name, value))
        || program::elects_a_leader(container, workload, surroundings)
}

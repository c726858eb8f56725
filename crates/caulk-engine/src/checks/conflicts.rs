//! What a change to a pod runs into: the cluster's refusal, or what the chart and the objects around it say.

use caulk_k8s::validity::Fault;
use caulk_k8s::{Container, Quantity, Resource, Workload, limit_ranges, validity};
use caulk_yaml::{Path, Value};

use super::program::ClosedVolume;
use super::{memory, program};
use crate::lock::RunsAs;
use crate::surroundings::Surroundings;

/// Why the cluster would refuse `after` or its pods, where it took `before`.
pub fn refusals(before: &Workload<'_>, after: &Workload<'_>, surroundings: &Surroundings<'_>) -> Vec<Fault> {
    if before.value == after.value || after.borrows_template() {
        return Vec::new();
    }
    let mut faults = validity::new_faults(before, after);
    faults.extend(limit_ranges::new_faults(before, after, &surroundings.limit_ranges_of(after)));
    faults
}

/// The defaults in `after` that the cluster would take, but that go against what `before` shows.
pub fn contradictions(before: &Workload<'_>, after: &Workload<'_>, surroundings: &Surroundings<'_>) -> Vec<Fault> {
    let (old_spec, new_spec) = (before.spec(), after.spec());
    let mut search = ConflictSearch { before, after, old_spec, new_spec, surroundings, found: Vec::new() };
    if old_spec != new_spec {
        search.account();
        search.placement();
        search.nodes();
        search.pod_memory();
        // Filling only appends, so a container keeps its place.
        let mut old_containers = before.containers().peekable();
        for new in after.containers() {
            let old = old_containers.next_if(|old| old.name() == new.name());
            search.container_memory(old, new);
            search.user(old, new);
            if let Some(old) = old {
                search.inherited(old, new);
                search.variables(old, new);
            }
        }
    }
    search.found
}

struct ConflictSearch<'a> {
    before: &'a Workload<'a>,
    after: &'a Workload<'a>,
    old_spec: &'a Value,
    new_spec: &'a Value,
    surroundings: &'a Surroundings<'a>,
    found: Vec<Fault>,
}

impl ConflictSearch<'_> {
    fn add(&mut self, path: Path, message: impl Into<String>) {
        self.found.push(Fault::new(vec![path.clone()], path, message.into()));
    }

    /// The value of a field of the pod's spec, if it was filled.
    fn filled(&self, field: &str) -> Option<&Value> {
        Some(&self.new_spec[field]).filter(|value| value.is_set() && self.old_spec[field].is_null())
    }

    fn account(&mut self) {
        const TOKEN: &str = "automountServiceAccountToken";
        let old_name = &self.old_spec["serviceAccount"];
        if self.filled("serviceAccountName").is_some_and(|name| old_name.is_set() && name != old_name) {
            self.add(self.after.spec_path(&["serviceAccountName"]), "it would override the chart's `serviceAccount`");
        }
        if let Some(filled) = self.filled(TOKEN)
            && let Some(account) = self.surroundings.account_of(self.after)
            && account[TOKEN].is_set()
            && account[TOKEN] != *filled
        {
            let message = format!("it would override what ServiceAccount/{} sets", self.after.service_account());
            self.add(self.after.spec_path(&[TOKEN]), message);
        }
        let names_another = self.before.service_account() != self.after.service_account() && old_name.is_null();
        let loses_its_token = self.filled(TOKEN).is_some_and(Value::is_false)
            && !self.surroundings.account_of(self.after).is_some_and(|account| account[TOKEN].is_set());
        if loses_its_token && let Some(sign) = program::sign_of_token_use(self.after, self.surroundings) {
            self.add(self.after.spec_path(&[TOKEN]), format!("{sign}, which needs the token"));
        }
        for (field, is_lost, workload) in
            [("serviceAccountName", names_another, self.before), (TOKEN, loses_its_token, self.after)]
        {
            if is_lost && let Some(binding) = self.surroundings.binding_of(workload) {
                let (account, binding) = (workload.service_account(), Resource::of(binding));
                let message = format!("its pods would lose the rights that {binding} gives ServiceAccount/{account}");
                self.add(self.after.spec_path(&[field]), message);
            }
        }
    }

    /// Pods that are kept apart can't share a volume that attaches to one node.
    fn placement(&mut self) {
        for keys in [&["topologySpreadConstraints"][..], &["affinity", "podAntiAffinity"]] {
            let read = |spec| keys.iter().fold(spec, |value: &Value, key| &value[key]);
            if read(self.old_spec) != read(self.new_spec)
                && let Some(claim) = self.surroundings.single_node_claim_of(self.after)
            {
                let message = format!("its pods share the claim `{claim}`, which attaches to one node");
                self.add(self.after.spec_path(keys), message);
            }
        }
    }

    /// A pod whose selector and affinity no node can both meet stays pending.
    fn nodes(&mut self) {
        let after = self.after;
        let required = &self.new_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let terms = required["nodeSelectorTerms"].items();
        for (label, value) in self.new_spec["nodeSelector"].entries() {
            let forbids = |term: &Value| term["matchExpressions"].items().iter().any(|it| rules_out(it, label, value));
            let is_for_linux = label.ends_with("kubernetes.io/os") && value.str() != "windows";
            if !terms.is_empty() && terms.iter().all(forbids) || is_for_linux && self.before.is_windows() {
                let message = format!("no node that the pod asks for can have {label}={}", value.str());
                match self.old_spec["nodeSelector"][label].is_null() {
                    true => self.add(after.spec_path(&["nodeSelector", label]), message),
                    false => self.add(after.spec_path(&["affinity", "nodeAffinity"]), message),
                }
            }
        }
        if self.filled("os").is_some_and(|os| os["name"].str() != "windows") && self.before.is_windows() {
            self.add(after.spec_path(&["os"]), "the chart's pod runs on Windows");
        }
    }

    /// A variable in `env` wins over one from `envFrom`.
    fn variables(&mut self, old: Container<'_>, new: Container<'_>) {
        let added = new.value["env"].items().iter().enumerate().skip(old.value["env"].items().len());
        for (at, name) in added.map(|(at, variable)| (at, variable["name"].str())) {
            if let Some(source) = self.surroundings.source_of_variable(name, old, self.before) {
                self.add(new.path(&["env"]).index(at), format!("it would override the chart's {name} from {source}"));
            }
        }
    }

    fn pod_memory(&mut self) {
        let limit = |spec: &Value| Quantity::of(&spec["resources"]["limits"]["memory"]);
        if let (None, Some(limit)) = (limit(self.old_spec), limit(self.new_spec)) {
            let after = self.after;
            for container in after.containers() {
                self.memory(container, limit, || after.spec_path(&["resources", "limits", "memory"]));
            }
        }
    }

    fn container_memory(&mut self, old: Option<Container<'_>>, new: Container<'_>) {
        if let Some(limit) = Quantity::of(new.resource("limits", "memory"))
            && old.is_none_or(|old| old.resource("limits", "memory").is_null())
        {
            self.memory(new, limit, || new.path(&["resources", "limits", "memory"]));
        }
        if let Some(request) = Quantity::of(new.resource("requests", "memory"))
            && old.is_none_or(|old| old.resource("requests", "memory").is_null())
            && let Some(buffers) = memory::operators_buffers(new, self.after).filter(|buffers| request < *buffers)
        {
            let message = format!("its operator refuses a request below the {buffers} of its buffers");
            self.add(new.path(&["resources", "requests", "memory"]), message);
        }
    }

    fn memory(&mut self, container: Container<'_>, limit: Quantity, path: impl FnOnce() -> Path) {
        if let Some(need) = memory::need(container, self.after, self.surroundings)
            && need.amount >= limit
        {
            self.add(
                path(),
                format!(
                    "{limit} leaves nothing beyond the {} that {container} sets aside for {}",
                    need.amount, need.purpose
                ),
            );
        }
    }

    fn user(&mut self, old: Option<Container<'_>>, new: Container<'_>) {
        if let Some(old) = old.filter(|old| old.effective("runAsUser").is_null())
            && new.effective("runAsUser").as_int().is_some_and(|uid| uid != 0)
            && let Some(ClosedVolume { name: volume, is_certain: true }) = program::closed_volume(new, self.after)
            && !self
                .surroundings
                .image_of(new, self.after)
                .in_lock()
                .is_some_and(|image| matches!(image.runs_as(), RunsAs::Number(_) | RunsAs::Name(..)))
        {
            let message = format!("only root can use the files that {new} mounts from `{volume}`");
            // Without the UID, it would keep an image that runs as root from starting.
            if new.effective("runAsNonRoot").is_true() && old.effective("runAsNonRoot").is_null() {
                self.add(new.effective_path("runAsNonRoot"), message.clone());
            }
            self.add(new.effective_path("runAsUser"), message);
        }
    }

    /// Fields of a container that take the place of something that the chart set under another name.
    fn inherited(&mut self, old: Container<'_>, new: Container<'_>) {
        for (field, pods) in self.before.security().entries().iter().filter(|(_, value)| value.is_set()) {
            let own = &new.security()[field];
            if own.is_set() && own != pods && old.security()[field].is_null() {
                self.add(new.path(&["securityContext", field]), "it would override the chart's value for the pod");
            }
        }
        for (name, limit) in old.value["resources"]["limits"].entries().iter().filter(|(_, value)| value.is_set()) {
            let request = new.resource("requests", name);
            if request.is_set() && request != limit && old.resource("requests", name).is_null() {
                let message = "it would override the chart's limit, which stands in for the request";
                self.add(new.path(&["resources", "requests", name]), message);
            }
        }
    }
}

/// Whether a requirement of node affinity fails on every node with this label.
fn rules_out(requirement: &Value, label: &str, value: &Value) -> bool {
    let is_listed = requirement["values"].items().contains(value);
    requirement["key"].str() == label
        && match requirement["operator"].str() {
            "In" => !is_listed,
            "NotIn" => is_listed,
            operator => operator == "DoesNotExist",
        }
}

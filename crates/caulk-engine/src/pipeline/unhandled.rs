//! Tells of the objects that rules don't reach, so that no pod passes unseen.

use caulk_k8s::hidden_pods::HiddenPods;
use caulk_k8s::{WorkloadKind, hidden_pods, layouts, psp, resource};
use caulk_yaml::{Path, Value};
use foldhash::HashSet;

use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::rules;
use crate::rules::Plan;

pub fn report(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let workloads = plans.iter().map(|plan| &plan.workload);
    let handled: HashSet<usize> = workloads
        .filter(|workload| workload.is_partial() || workload.containers().next().is_some())
        .map(|workload| workload.id)
        .collect();
    let others = release.present().filter(|(id, _)| !handled.contains(id) && !release.objects[*id].is_computed);
    report.gather(others.collect(), |(id, object), report| {
        let matching = || policy.rules_matching(release.matchable(id, object));
        let found = match release.kinds.of(object) {
            Some(kind) => without_containers(object, kind),
            None => {
                unserved(object, release).or_else(|| hidden(object, || matching().iter().any(|it| it.scope.enforce)))
            }
        };
        if let Some((path, finding)) = found.filter(|_| !rules::skips(matching().into_iter())) {
            report.add(finding.about(id, object, path));
        }
    });
}

fn without_containers(object: &Value, kind: &WorkloadKind) -> Option<(Path, Finding)> {
    let lender = &object["spec"]["workloadRef"];
    if lender.is_set() {
        let (kind, name) = (resource::kind(lender), lender["name"].str());
        let note = Finding::note(
            Id::UnhandledPodSpec,
            format!("its pods are those of {kind}/{name}, which isn't in the input"),
        );
        return Some((Path::of(&["spec", "workloadRef"]), note.help("run the two through caulk together")));
    }
    let path = kind.templates.first()?.key("spec");
    let warning = Finding::warning(Id::MalformedWorkload, format!("it has no containers in `{path}`"));
    Some((path, warning))
}

fn unserved(object: &Value, release: &Release<'_>) -> Option<(Path, Finding)> {
    let version = release.cluster.version();
    if !resource::is_pod_security_policy(object) || version < psp::REMOVED_IN {
        return None;
    }
    let message = format!("Kubernetes {version} doesn't serve this kind, so the install will fail");
    let help = "turn it off with the chart's values or a patch; for an older cluster, pass `--kube-version`";
    Some((Path::of(&["kind"]), Finding::warning(Id::PspUnavailable, message).help(help)))
}

fn hidden(object: &Value, is_enforced: impl Fn() -> bool) -> Option<(Path, Finding)> {
    let warning =
        |what: String| Finding::warning(Id::UnhandledPodSpec, format!("{what}, which caulk neither mends nor judges"));
    let (path, finding) = match hidden_pods::find(object)? {
        HiddenPods::Containers(path) if is_enforced() => {
            let message =
                format!("it holds containers in `{path}`, and caulk can't tell if they have what is enforced");
            let help = "list its kind in `workloadKinds`, or exempt it with `skip: true` in a rule with a `target`";
            (path, Finding::error(Id::UnhandledPodSpec, message).help(help))
        }
        HiddenPods::Containers(path) => (path.clone(), warning(format!("it holds containers in `{path}`"))),
        HiddenPods::Operated(path) => (path, warning("it makes an operator run pods".into())),
        HiddenPods::Text(path) => {
            let help = "set what those pods need with the chart's values, or mend them at admission with `caulk serve`";
            (path.clone(), warning(format!("the text of `{path}` holds containers")).help(help))
        }
    };
    Some(match layouts::line_for(object) {
        Some(line) => (path, finding.help(format!("to mend them, add `{line}` to `workloadKinds`"))),
        None => (path, finding),
    })
}

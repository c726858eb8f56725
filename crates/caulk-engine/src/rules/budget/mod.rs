//! `podDisruptionBudget`: adds a budget for each replicated workload that has none, where it can't block a drain.

mod narrow;
mod settings;

use caulk_k8s::resource::GENERATED_FOR;
use caulk_k8s::{Class, Selector, Version, Workload, resource};
use caulk_yaml::{Path, Text, Value, map, words};
use foldhash::HashSet;
pub use settings::PodDisruptionBudget;

use super::enforcement::Lack;
use super::generator::{Draft, Generated, Generator};
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::waiver::{Control, Waivers};
use crate::checks::budgets::Allowance;
use crate::checks::{budgets, program};
use crate::release::Origin;
use crate::report::{Cause, Finding, Id, Report};
use crate::surroundings::{Budget, Coverage, Surroundings, budget_of_each};

const CONTROL: Control = Control("podDisruptionBudget");
const POLICY_V1: Version = Version(21);
/// The first version that has `unhealthyPodEvictionPolicy` without a feature gate.
const EVICTION_POLICY: Version = Version(27);

impl Key for PodDisruptionBudget {
    const DECLARATION: Declaration = Declaration::new(Effect::MakesObjects, Reach::Workload)
        .falling_short_with(&[Id::BudgetSkipped, Id::BudgetWouldBlock, Id::SingleReplica])
        .with_controls(&[CONTROL]);

    /// Budgets are compared by the evictions that they allow, which must be some.
    fn is_stricter(&self, &Departure { path, wanted, found, workload, surroundings }: &Departure<'_>) -> bool {
        const POLICY: &str = "unhealthyPodEvictionPolicy";
        let Some(workload) = workload.filter(|_| *path == Path::of(&["spec"]) && found.is_set()) else {
            return path.field() == Some("apiVersion") && found.is_set();
        };
        let evictions = |spec: &Value, pods: i64| {
            Allowance::of(&spec["minAvailable"], &spec["maxUnavailable"])
                .map_or(pods, |it| it.evictions(pods).min(pods))
        };
        let sizes = [budgets::fewest_pods(workload, surroundings), surroundings.replica_range(workload).1];
        sizes.into_iter().all(|pods| (1..=evictions(wanted, pods).max(1)).contains(&evictions(found, pods)))
            && (found[POLICY].is_null() || wanted[POLICY].is_null() || found[POLICY] == wanted[POLICY])
    }

    fn generate<'a>(
        plans: &[(&'a Workload<'a>, &'a Resolved<'a, Self>)],
        general: &Resolved<'_, Self>,
        surroundings: &'a Surroundings<'_>,
        report: &mut Report,
    ) -> Vec<Generated> {
        let workloads: Vec<_> = plans.iter().map(|(workload, _)| *workload).collect();
        let mut generator = Generator::new(surroundings, resource::BUDGET, &workloads);

        let coverages = surroundings.coverages();
        adopt_orphans(&coverages, &mut generator);
        let superseded: HashSet<_> = generator.superseded().collect();
        let covered = budget_of_each(&coverages, |budget| budget.id.is_none_or(|id| !superseded.contains(&id)));

        let drafts = report.gather(plans.iter().collect(), |(workload, resolved), report| {
            let settings = resolved.get()?;
            settings.decide(workload, covered.get(&workload.id).copied(), surroundings, report)
        });
        for ((workload, resolved), draft) in plans.iter().zip(drafts) {
            let Some(draft) = draft else { continue };
            let rule = if report.lists_changes() { resolved.label() } else { Text::default() };
            let reason = Text::new_static("no budget covered its pods");
            generator.emit(workload, draft, Cause::new(general.key.id, reason, rule));
        }
        generator.finish(general.key.id)
    }

    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let needs_one = || {
            takes_a_budget(workload)
                && surroundings.release.is_top_level(workload)
                && !surroundings.budget_ids().contains_key(&workload.id)
        };
        let why = match resolved.get().filter(|_| needs_one()).map(|it| it.safe_selector(workload, surroundings)) {
            // It has no pods.
            None | Some(Err(None)) => return Vec::new(),
            Some(decision) => decision.err().flatten().map(|finding| finding.message),
        };
        let path = workload.kind.replicas.clone().unwrap_or_default();
        vec![Lack::new(CONTROL, path, "no budget covers its pods".into()).because(why)]
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.all.kinds.insert(resource::BUDGET, &["/spec/selector"]);
        if !grounds.workload.runs_to_completion() {
            grounds.scale();
        }
    }
}

/// Why a workload gets no budget, where that needs saying.
type Refusal = Option<Finding>;

fn takes_a_budget(workload: &Workload<'_>) -> bool {
    workload.kind.class == Class::Replicated
        && !workload.is("ReplicationController")
        && !resource::is_hook(&workload.value)
}

/// A budget of an earlier run covered its own workload alone, so it still tells which that is after a rename.
fn adopt_orphans(coverages: &[Coverage<'_>], generator: &mut Generator<'_>) {
    let claimed: HashSet<_> = generator.superseded().collect();
    for coverage in coverages {
        let [workload] = coverage.workloads[..] else { continue };
        for budget in &coverage.budgets {
            let Some(id) = budget.id.filter(|id| !claimed.contains(id)) else { continue };
            let owner = resource::annotation(budget.value, GENERATED_FOR).str();
            if owner.split_once('/').is_some_and(|(kind, _)| workload.is(kind)) {
                generator.adopt(workload, id);
            }
        }
    }
}

fn left_to_its_operator(workload: &Workload<'_>) -> Option<Finding> {
    let layout = workload.kind.layout?;
    let note = Finding::note(
        Id::BudgetSkipped,
        format!("a {} gets no budget, as its operator decides how its pods are replaced", layout.kind),
    );
    Some(note.help("use the chart's or the operator's own setting, or add one to `extraObjects`").about(
        workload.id,
        &workload.value,
        Path::default(),
    ))
}

fn check_claims(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Result<(), Refusal> {
    let Some(claim) = surroundings.single_node_claim_of(workload) else { return Ok(()) };
    let message = format!(
        "it gets no budget, as its pods share the claim `{claim}`, which attaches to one node: an evicted pod \
         couldn't start elsewhere until all had gone"
    );
    let help = "give each pod a claim of its own, or use a ReadWriteMany one";
    Err(Some(Finding::warning(Id::BudgetSkipped, message).help(help)))
}

fn standby_note(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Option<Finding> {
    let mut probed = workload.containers().filter(|container| container.value["readinessProbe"].is_set());
    let container = probed.find(|container| program::elects_a_leader(*container, workload, surroundings))?;
    let message =
        format!("{container} elects a leader; if a standby never reports ready, the budget will block drains");
    Some(Finding::note(Id::BudgetStandby, message).about(
        workload.id,
        &workload.value,
        container.path(&["readinessProbe"]),
    ))
}

/// Where an earlier run's budget stands beside the other one, no pod can be evicted until it is gone.
fn covered_in_the_cluster(budget: Budget<'_>, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Finding {
    let message = format!("it gets no budget, as the cluster has the budget `{}` for its pods", budget.name());
    let Some(earlier) = surroundings.generated_earlier(workload, resource::BUDGET) else {
        return Finding::note(Id::BudgetExists, message);
    };
    let earlier = resource::name(earlier);
    Finding::warning(Id::BudgetExists, format!("{message}; caulk's earlier `{earlier}` overlaps it, and is left out"))
        .help(format!("Helm deletes `{earlier}` with this upgrade; if your host doesn't prune, delete it by hand"))
}

/// The budget is only taken to cover the workload if one of the two names no namespace.
fn guessed_coverage(budget: &Value, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Refusal {
    (surroundings.release.cluster.namespace_of(budget) != workload.namespace.as_deref()).then(|| {
        let message = format!("the budget `{}` covers it, if the two land in one namespace", resource::name(budget));
        Finding::note(Id::BudgetSkipped, message).help("say where objects without a namespace land, with `--namespace`")
    })
}

fn check_counts(allowance: Allowance, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Result<(), Refusal> {
    let fewest = budgets::fewest_pods(workload, surroundings);
    match surroundings.replica_range(workload) {
        (_, ..=0) => Err(None),
        (_, 1) => Err(Some(Finding::note(Id::SingleReplica, "it runs one replica, so it gets no budget"))),
        _ if allowance.allows_eviction(fewest) => Ok(()),
        _ => {
            let message = format!(
                "it gets no budget, as {allowance} would allow no eviction from {}",
                words::count(fewest, "pod")
            );
            let finding = Finding::warning(Id::BudgetWouldBlock, message);
            Err(Some(match fewest {
                1 => finding,
                _ => finding
                    .help(format!("use `maxUnavailable: 1` or `minAvailable: {}`, or run more replicas", fewest - 1)),
            }))
        }
    }
}

fn selector(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Result<Selector, Refusal> {
    let skipped = |why: String| Some(Finding::warning(Id::BudgetSkipped, format!("it gets no budget, as {why}")));
    let own = workload.selector();
    if workload.name().is_empty() {
        return Err(
            skipped("it has no name to give one".into()).map(|finding| finding.help("give it a `metadata.name`"))
        );
    }
    if own.is_empty() || !own.matches(workload.pod_labels()) {
        return Err(skipped("it has no selector that matches its pods".into()));
    }
    narrow::narrow(own, workload, surroundings)
        .map_err(|twin| skipped(format!("no selector can tell its pods from those of {}", twin.resource())))
}

impl PodDisruptionBudget {
    /// The budget for a workload, or a finding where it gets none and that needs saying. `held` covers it already.
    fn decide(
        &self,
        workload: &Workload<'_>,
        held: Option<Budget<'_>>,
        surroundings: &Surroundings<'_>,
        report: &mut Report,
    ) -> Option<Draft> {
        if !takes_a_budget(workload) {
            report.findings.extend(left_to_its_operator(workload).filter(|_| held.is_none()));
            return None;
        }
        let decision = match held {
            Some(budget) if budget.is_existing() => Err(Some(covered_in_the_cluster(budget, workload, surroundings))),
            Some(budget) => Err(guessed_coverage(budget.value, workload, surroundings)),
            None => self.safe_selector(workload, surroundings),
        };
        match decision {
            Ok(selector) => {
                report.findings.extend(standby_note(workload, surroundings));
                Some(self.draft(workload, &selector, surroundings.version()))
            }
            Err(refusal) => {
                let path = workload.kind.replicas.clone().unwrap_or_default();
                report.findings.extend(refusal.map(|finding| finding.about(workload.id, &workload.value, path)));
                None
            }
        }
    }

    fn safe_selector(&self, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> Result<Selector, Refusal> {
        check_counts(self.allowance(), workload, surroundings)?;
        check_claims(workload, surroundings)?;
        selector(workload, surroundings)
    }

    fn draft(&self, workload: &Workload<'_>, selector: &Selector, version: Version) -> Draft {
        let (field, count) = self.allowance().field();
        let (selector, stated) = (selector.to_value(), workload.stated_selector());
        // As a rule it is the workload's own, whose memory it can share.
        let is_as_stated = selector.entries().len() == 1 && selector["matchLabels"].is_set() && selector == *stated;
        let spec = map! {
            field => count.to_value(),
            "selector" => if is_as_stated { stated.clone() } else { selector },
            "unhealthyPodEvictionPolicy" => (version >= EVICTION_POLICY).then(|| self.eviction_policy()),
        };
        Draft {
            api_version: if version >= POLICY_V1 { "policy/v1" } else { "policy/v1beta1" },
            labels: self.labels.clone(),
            annotations: self.annotations.clone(),
            body: map! {"spec" => spec},
            origin: Origin::After(workload.id),
        }
    }
}

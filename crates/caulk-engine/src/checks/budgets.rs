//! What a PodDisruptionBudget allows, and what is wrong with those that cover the release.

use caulk_k8s::{Class, Count, Workload, resource};
use caulk_yaml::{Path, Value, words};
use foldhash::HashMap;

use crate::report::{Finding, Id};
use crate::surroundings::{Budget, Coverage, Surroundings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    MinAvailable(Count),
    MaxUnavailable(Count),
}

impl Allowance {
    pub fn of(min_available: &Value, max_unavailable: &Value) -> Option<Self> {
        Count::of(max_unavailable).map(Self::MaxUnavailable).or(Count::of(min_available).map(Self::MinAvailable))
    }

    pub fn field(self) -> (&'static str, Count) {
        match self {
            Self::MinAvailable(count) => ("minAvailable", count),
            Self::MaxUnavailable(count) => ("maxUnavailable", count),
        }
    }

    /// Whether one of `pods` healthy pods may be evicted. If so, then one of any larger number may too.
    pub fn allows_eviction(self, pods: i64) -> bool {
        self.evictions(pods) > 0
    }

    /// How many of `pods` healthy pods may be evicted at once.
    pub fn evictions(self, pods: i64) -> i64 {
        match self {
            Self::MinAvailable(count) => pods.saturating_sub(count.among(pods)),
            Self::MaxUnavailable(count) => count.among(pods),
        }
    }
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (field, count) = self.field();
        write!(f, "`{field}: {count}`")
    }
}

/// The fewest pods that a running workload has. With none at all, there is nothing to evict.
pub fn fewest_pods(workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> i64 {
    let (fewest, most) = surroundings.replica_range(workload);
    fewest.max(most.min(1))
}

/// What is wrong with the budgets. Each gets at most one finding of each kind, however many others it overlaps.
pub fn judge(surroundings: &Surroundings<'_>) -> Vec<Finding> {
    let release = surroundings.release;
    // Those that this run computed are sound by construction, among the objects that it saw.
    let is_computed = |budget: Budget<'_>| budget.id.is_some_and(|id| release.objects[id].is_computed);
    if surroundings.budgets().all(is_computed) && !release.has_withheld_objects() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut last_budgets: HashMap<usize, Budget<'_>> = HashMap::default();
    for coverage in surroundings.coverages() {
        let Some(first) = coverage.all_workloads().next() else { continue };
        let pods = CoveredPods::of(&coverage, surroundings);
        let mut overlap = coverage.all_workloads().find_map(|shared| Some((shared, *last_budgets.get(&shared.id)?)));
        for &budget in &coverage.budgets {
            let faults = [
                pods.blocked_by(budget),
                pods.miscounted_by(budget),
                overlap.map(|(shared, other)| overlapping(budget, other, shared)),
            ];
            for fault in faults.into_iter().flatten() {
                findings.extend(fault.into_finding(budget, pods.owner));
            }
            overlap = Some((first, budget));
        }
        if let Some(&last) = coverage.budgets.last() {
            last_budgets.extend(coverage.all_workloads().map(|workload| (workload.id, last)));
        }
    }
    findings.sort_by_key(Finding::object);
    findings
}

/// What the pods under some budgets amount to.
struct CoveredPods<'a> {
    /// The workload of the release that the budgets are most likely meant for.
    owner: Option<&'a Workload<'a>>,
    /// The fewest that keep running.
    count: i64,
    /// The names of the workloads whose pods keep running.
    lasting: String,
    /// The names of the workloads whose controllers have no scale.
    unscaled: String,
    has_jobs: bool,
    has_daemons: bool,
    /// Whether a budget meant for a workload also selects the pods of a hook that caulk never saw.
    has_withheld_hooks: bool,
}

impl<'a> CoveredPods<'a> {
    fn of(coverage: &Coverage<'a>, surroundings: &Surroundings<'_>) -> Self {
        let (mut lasting, mut unscaled, mut count) = (Vec::new(), Vec::new(), 0_i64);
        for workload in coverage.all_workloads() {
            if !workload.runs_to_completion() {
                lasting.push(workload);
                count = count.saturating_add(fewest_pods(workload, surroundings));
            }
            if matches!(workload.kind.class, Class::Batch | Class::Daemon) {
                unscaled.push(workload);
            }
        }
        let names = |workloads: &[&Workload<'_>]| words::list(workloads.iter().map(|workload| workload.resource()), 3);
        let replicated = coverage.workloads.iter().find(|workload| workload.kind.class == Class::Replicated);
        Self {
            owner: replicated.or(coverage.workloads.first()).copied(),
            count,
            lasting: names(&lasting),
            unscaled: names(&unscaled),
            has_jobs: unscaled.iter().any(|workload| workload.kind.class == Class::Batch),
            has_daemons: unscaled.iter().any(|workload| workload.kind.class == Class::Daemon),
            has_withheld_hooks: coverage.workloads.iter().any(|it| surroundings.release.objects[it.id].is_withheld),
        }
    }

    fn blocked_by(&self, budget: Budget<'_>) -> Option<Flaw> {
        // Nothing tells how many pods a DaemonSet has.
        if self.has_daemons || self.count <= 0 {
            return None;
        }
        let (field, rule) = match allowance(budget) {
            Some(allowance) if allowance.allows_eviction(self.count) => return None,
            Some(allowance) if budget.is_existing() => {
                (allowance.field().0, format!("{allowance} in {}", title(budget)))
            }
            Some(allowance) => (allowance.field().0, allowance.to_string()),
            None => ("selector", format!("with neither `minAvailable` nor `maxUnavailable`, {}", title(budget))),
        };
        let pods = words::count(self.count, "pod");
        let message =
            format!("{rule} allows no eviction from the {pods} of {}, so it blocks every drain", self.lasting);
        Some(Flaw { field, finding: Finding::warning(Id::BudgetBlocks, message) })
    }

    fn miscounted_by(&self, budget: Budget<'_>) -> Option<Flaw> {
        // For any other allowance, the budget's controller must ask the pods' owners how many they should be.
        let needs_scale = !matches!(allowance(budget), Some(Allowance::MinAvailable(Count::Pods(_))));
        let is_miscounted = self.has_jobs || self.has_daemons && needs_scale;
        if !is_miscounted {
            return None;
        }
        let message = format!("{} selects the pods of {}", title(budget), self.unscaled);
        let mut finding = Finding::warning(Id::BudgetMatchesJob, message);
        if self.has_withheld_hooks && resource::is_generated(budget.value) {
            finding =
                finding.help("caulk leaves out the hooks that it sees: give it `helm get hooks` with `--existing`");
        }
        Some(Flaw { field: "selector", finding })
    }
}

struct Flaw {
    /// Of the budget's `spec`.
    field: &'static str,
    finding: Finding,
}

impl Flaw {
    /// A budget of the cluster is no part of the input, so its faults are told of the workload that they bear on.
    fn into_finding(self, budget: Budget<'_>, owner: Option<&Workload<'_>>) -> Option<Finding> {
        let Some(id) = budget.id else {
            let finding = self.finding.help("change or delete that budget in the cluster; caulk never writes it");
            return owner.map(|owner| finding.about(owner.id, &owner.value, Path::default()));
        };
        let finding = self.finding.about(id, budget.value, Path::of(&["spec", self.field]));
        Some(finding.owned_by(owner.map_or(id, |owner| owner.id)))
    }
}

fn overlapping(budget: Budget<'_>, other: Budget<'_>, shared: &Workload<'_>) -> Flaw {
    let whose = if other.is_existing() { "the cluster's" } else { "the" };
    let message =
        format!("{} shares the pods of {} with {whose} budget `{}`", title(budget), shared.resource(), other.name());
    Flaw { field: "selector", finding: Finding::warning(Id::BudgetOverlap, message) }
}

/// What a message calls the budget. One of the release is the subject of its findings.
fn title(budget: Budget<'_>) -> String {
    if budget.is_existing() { format!("the cluster's budget `{}`", budget.name()) } else { "it".into() }
}

fn allowance(budget: Budget<'_>) -> Option<Allowance> {
    Allowance::of(&budget.value["spec"]["minAvailable"], &budget.value["spec"]["maxUnavailable"])
}

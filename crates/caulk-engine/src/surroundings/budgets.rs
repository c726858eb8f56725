//! Which pods each PodDisruptionBudget covers.

use caulk_k8s::{LabelCensus, Selector, Workload, resource};
use caulk_yaml::Value;
use foldhash::{HashMap, HashSet};

use super::Surroundings;

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// `None` for one that the cluster has beside the release.
    pub id: Option<usize>,
    pub value: &'a Value,
}

impl Budget<'_> {
    pub fn is_existing(self) -> bool {
        self.id.is_none()
    }

    pub fn name(&self) -> &str {
        resource::name(self.value)
    }
}

/// Budgets that select the same pods. Those are looked up once, however many the budgets are.
pub struct Coverage<'a> {
    pub budgets: Vec<Budget<'a>>,
    /// Of the release.
    pub workloads: Vec<&'a Workload<'a>>,
    /// The workloads that the cluster has beside the release.
    pub neighbours: Vec<&'a Workload<'a>>,
}

impl<'a> Coverage<'a> {
    pub fn all_workloads(&self) -> impl Iterator<Item = &'a Workload<'a>> {
        self.workloads.iter().chain(&self.neighbours).copied()
    }
}

impl Surroundings<'_> {
    /// The cluster's come before the release's.
    pub fn budgets(&self) -> impl Iterator<Item = Budget<'_>> {
        let existing =
            self.existing.neighbours.iter().filter(|object| resource::is(object, "policy", resource::BUDGET));
        let own = self.release.of_kind("policy", resource::BUDGET);
        existing.map(|&value| Budget { id: None, value }).chain(own.map(|(id, value)| Budget { id: Some(id), value }))
    }

    pub fn coverages(&self) -> Vec<Coverage<'_>> {
        let mut coverages: Vec<Coverage<'_>> = Vec::new();
        let mut places: HashMap<(Option<&str>, Selector), usize> = HashMap::default();
        let mut census = None;
        for budget in self.budgets() {
            let Some(selector) = selector_of(budget.value) else { continue };
            let selector = census.get_or_insert_with(|| LabelCensus::new(self.pod_owners())).simplify(selector);
            let namespace = self.release.cluster.namespace_of(budget.value);
            let place = *places.entry((namespace, selector)).or_insert_with_key(|(_, selector)| {
                coverages.push(self.coverage(namespace, selector));
                coverages.len() - 1
            });
            coverages[place].budgets.push(budget);
        }
        coverages
    }

    /// By the id of each workload that has a budget, the [`Budget::id`] of that.
    pub fn budget_ids(&self) -> &HashMap<usize, Option<usize>> {
        self.budget_ids.get_or_init(|| {
            budget_of_each(&self.coverages(), |_| true)
                .into_iter()
                .map(|(workload, budget)| (workload, budget.id))
                .collect()
        })
    }

    fn coverage(&self, namespace: Option<&str>, selector: &Selector) -> Coverage<'_> {
        let mut coverage = Coverage { budgets: Vec::new(), workloads: Vec::new(), neighbours: Vec::new() };
        let mut seen = HashSet::default();
        for workload in self.selected(namespace, selector) {
            // A workload may be selected by its new labels and by its old ones.
            if !seen.insert((workload.id, &workload.template_path)) {
                continue;
            }
            if self.is_neighbour(workload) {
                coverage.neighbours.push(workload);
            } else {
                coverage.workloads.push(workload);
            }
        }
        coverage
    }
}

/// By the id of each workload of the release, one of the budgets that cover it and that `counts`.
///
/// That is one of the cluster's if there is any, since the user may not know of it.
pub fn budget_of_each<'a>(
    coverages: &[Coverage<'a>],
    counts: impl Fn(Budget<'a>) -> bool,
) -> HashMap<usize, Budget<'a>> {
    let mut found: HashMap<usize, Budget<'a>> = HashMap::default();
    for coverage in coverages {
        let Some(budget) = coverage.budgets.iter().copied().find(|budget| counts(*budget)) else { continue };
        for workload in &coverage.workloads {
            found.entry(workload.id).or_insert(budget);
        }
    }
    found
}

/// An absent selector selects nothing. An empty one selects everything, but only from v1 on.
fn selector_of(budget: &Value) -> Option<Selector> {
    let stated = &budget["spec"]["selector"];
    let selector = Selector::of(stated);
    let selects_everything = stated.is_set() && resource::group_version(budget).1 != "v1beta1";
    (!selector.is_empty() || selects_everything).then_some(selector)
}

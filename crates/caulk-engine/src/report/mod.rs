//! What caulk found and what it changed: one model, for the terminal, JSON, SARIF and KRM results alike.

mod catalog;
mod change;
mod exemption;
mod finding;
pub mod krm;
pub mod markdown;
mod quoting;
pub mod redact;
pub mod sarif;
pub mod terminal;

pub use catalog::{About, Id};
use caulk_k8s::{Resource, Workload};
use caulk_yaml::parallel::Load;
use caulk_yaml::{Path, Text, Value, parallel};
pub use change::{Basis, Cause, Change, fields};
pub use exemption::{EntryNumber, Exemption, Means};
pub use finding::{Finding, Severity};
pub use redact::hide_copied_secrets;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub changes: Vec<Change>,
    pub workloads: Vec<WorkloadSummary>,
    pub exemptions: Vec<Exemption>,
    caulk: ThisVersion,
    /// The digest of the policy, if it could be read.
    pub policy: Option<Text>,
    #[serde(skip)]
    listing: Listing,
    #[serde(skip)]
    pub steps: Vec<Step>,
}

/// What one key has made of one object.
#[derive(Debug)]
pub struct Step {
    pub object: usize,
    /// As in [`Cause::id`].
    pub key: &'static str,
    pub before: Value,
    pub after: Value,
}

/// How much a report holds. Listing changes takes time and memory, and the filter only needs them for `--report`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    Findings,
    /// Also the changes, workloads and exemptions.
    Everything,
    /// The findings, and each [`Step`].
    Steps,
}

#[derive(Debug, Default)]
struct ThisVersion;

impl Serialize for ThisVersion {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(env!("CARGO_PKG_VERSION"))
    }
}

impl Report {
    pub fn new(listing: Listing) -> Self {
        Self { listing, ..Self::default() }
    }

    /// Maps objects, side by side if there are many, and takes in what `work` reports, in their order.
    pub fn gather<T: Send, R: Send>(
        &mut self,
        objects: Vec<T>,
        work: impl Fn(T, &mut Self) -> R + Sync + Send,
    ) -> Vec<R> {
        self.gather_with(objects, || (), |(), object, report| work(object, report))
    }

    /// Like [`Self::gather`], with something from `start` that each run of neighbouring objects has to itself.
    pub fn gather_with<T: Send, S, R: Send>(
        &mut self,
        objects: Vec<T>,
        start: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, T, &mut Self) -> R + Sync + Send,
    ) -> Vec<R> {
        /// So that what waits to be taken in is little beside what has been.
        const AT_A_TIME: usize = 4096;
        let mut all = Vec::with_capacity(objects.len());
        let mut objects = objects.into_iter();
        while objects.len() > 0 {
            let some: Vec<T> = objects.by_ref().take(AT_A_TIME).collect();
            let results = parallel::map_with(Load::Objects(some.len()), some, &start, |own, object| {
                let mut report = self.blank();
                let result = work(own, object, &mut report);
                (result, (!report.is_empty()).then(|| Box::new(report)))
            });
            for (result, report) in results {
                all.push(result);
                report.into_iter().for_each(|report| self.absorb(*report));
            }
        }
        all
    }

    fn is_empty(&self) -> bool {
        self.findings.is_empty() && self.changes.is_empty() && self.exemptions.is_empty() && self.steps.is_empty()
    }

    /// An empty report like this one, for work that may be thrown away.
    pub fn blank(&self) -> Self {
        Self::new(self.listing)
    }

    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.changes.extend(other.changes);
        self.exemptions.extend(other.exemptions);
        self.steps.extend(other.steps);
    }

    pub fn drop_repeated_findings(&mut self) {
        let mut seen = foldhash::HashSet::default();
        self.findings.retain(|finding| seen.insert((finding.id, finding.object(), finding.message.clone())));
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn exempt(&mut self, exemption: Exemption) {
        self.exemptions.push(exemption);
    }

    pub fn merge_exemptions(&mut self) {
        exemption::merge(&mut self.exemptions);
    }

    /// With those that waivers have accepted.
    pub fn all_findings_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.findings.iter_mut().chain(self.exemptions.iter_mut().flat_map(|exemption| &mut exemption.accepted))
    }

    pub fn lists_changes(&self) -> bool {
        self.listing == Listing::Everything
    }

    pub fn lists_steps(&self) -> bool {
        self.listing == Listing::Steps
    }

    /// Lists the differences between two states of an object. Null stands for no object.
    pub fn record(&mut self, object: usize, before: &Value, after: &Value, cause: impl FnOnce() -> Cause) {
        if self.lists_changes() {
            self.changes.extend(change::between(object, before, after, &cause()));
        } else if self.lists_steps() && before != after {
            self.steps.push(Step { object, key: cause().id, before: before.clone(), after: after.clone() });
        }
    }

    /// Like [`Self::record`], for two states of the part of `workload` at `path`.
    pub fn record_part(&mut self, workload: &Workload<'_>, path: &Path, before: &Value, cause: &Cause) {
        let after = workload.value.at(path);
        self.changes.extend(change::below(workload.id, workload.resource(), path, (before, after), cause));
    }

    pub fn reaches(&self, severity: Severity) -> bool {
        self.findings.iter().any(|finding| finding.severity >= severity)
    }
}

impl From<Finding> for Report {
    fn from(finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkloadSummary {
    pub resource: Resource,
    /// Which pod this is, where an object holds several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Path>,
    /// The strictest Pod Security level that it meets in the input. None if the policy adds it.
    pub before: Option<&'static str>,
    pub after: &'static str,
    /// The kinds of probe that any of its containers ends up with.
    pub probes: Vec<&'static str>,
    /// The name of the budget that covers its pods.
    pub budget: Option<Text>,
    pub images: Vec<Text>,
}

//! The two sides of a floor's comparison: what its own rules make of a release, and what the whole policy has made.

use std::sync::OnceLock;

use caulk_k8s::resource;
use caulk_yaml::{NULL, Value};
use foldhash::HashMap;

use crate::pipeline::{applying, mending, objects};
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Listing, Report, Step};
use crate::rules::Plan;
use crate::surroundings::Surroundings;

/// What the whole policy has made of the input.
pub struct Output<'a> {
    pub policy: &'a Policy,
    pub given: &'a Release<'a>,
    pub surroundings: &'a Surroundings<'a>,
    pub plans: &'a [Plan<'a>],
    /// By owner and kind.
    pub generated: OnceLock<HashMap<(usize, &'a str), &'a Value>>,
}

/// One run of a floor's rules.
pub struct Run<'p> {
    pub policy: &'p Policy,
    pub before: Vec<Value>,
    pub release: Release<'p>,
    pub plans: Vec<Plan<'p>>,
    /// Its steps are in the order of their objects.
    pub report: Report,
}

impl<'p> Run<'p> {
    pub fn new(policy: &'p Policy, mut release: Release<'p>) -> Self {
        let mut report = Report::new(Listing::Steps);
        let (before, plans) = applying::patches_and_rules(policy, &mut release, &mut report);
        if release.situation.is_whole_release {
            mending::generate(policy, &mut release, &plans, &mut report);
            objects::edit_generated(policy, &mut release, &mut report);
        }
        report.steps.sort_by_key(|step| step.object);
        Self { policy, before, release, plans, report }
    }

    pub fn steps_of(&self, id: usize) -> &[Step] {
        let start = |id| self.report.steps.partition_point(|step| step.object < id);
        &self.report.steps[start(id)..start(id + 1)]
    }
}

impl<'a> Output<'a> {
    pub fn release(&self) -> &'a Release<'a> {
        self.surroundings.release
    }

    pub fn object(&self, id: usize) -> &'a Value {
        self.release().objects.get(id).map_or(&NULL, |object| &object.value)
    }

    /// The object of this kind that serves the workload `owner`. Any budget that covers it does.
    pub fn serving(&self, owner: usize, kind: &str) -> &'a Value {
        let generated = self.generated.get_or_init(|| {
            let owned = self.release().objects.iter().filter_map(|object| Some((object.owner?, &object.value)));
            owned.map(|(owner, value)| ((owner, resource::kind(value)), value)).collect()
        });
        let generated: &HashMap<(usize, &str), &'a Value> = generated;
        let budget = || Some(self.object((*self.surroundings.budget_ids().get(&owner)?)?));
        generated
            .get(&(owner, kind))
            .copied()
            .or_else(|| budget().filter(|_| kind == resource::BUDGET))
            .unwrap_or(&NULL)
    }
}

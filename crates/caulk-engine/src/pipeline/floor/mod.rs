//! Holds later files to a floor: what its locked rules would write must be in the output.
//!
//! A loss counts if it is one both for the locked rules alone and for all that the floor's files say. The first leaves
//! out what those files set and don't lock, and the second allows for their own exceptions.

mod differences;
mod losses;
mod runs;
mod wording;

use std::sync::OnceLock;

use foldhash::HashMap;
use losses::{Loss, Search};
use runs::Output;

use super::matching::plans_of;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::Report;
use crate::rules::{FileNumber, Plan, Rule};
use crate::surroundings::Surroundings;

/// `release` and `plans` are what the whole policy has made of `given`.
pub fn hold(policy: &Policy, given: &Release<'_>, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let surroundings = Surroundings::new(release);
    let output = Output { policy, given, surroundings: &surroundings, plans, generated: OnceLock::new() };
    report_losses(&output, |search| search.everywhere(), report);
}

/// For a release that is judged as it stands.
pub fn hold_settings(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    let surroundings = Surroundings::new(release);
    let output = Output { policy, given: release, surroundings: &surroundings, plans, generated: OnceLock::new() };
    report_losses(&output, |search| search.in_settings(), report);
}

fn report_losses<'a>(output: &Output<'a>, find: fn(&Search<'_, 'a>) -> Vec<Loss<'a>>, report: &mut Report) {
    let policy = output.policy;
    let reached = (policy.floors.len() > 1).then(|| reached_by_file(output));
    for floor in &policy.floors {
        let focus = reached.as_ref().map(|reached| reached.get(&floor.file()).map_or(&[][..], Vec::as_slice));
        let locked = policy.up_to(floor, true);
        let mut losses = find(&Search { floor, part: &locked, output, focus });
        if losses.is_empty() {
            continue;
        }
        losses.sort_by_key(|loss| loss.object);
        let mut suspects: Vec<_> = losses.iter().map(|loss| loss.object).collect();
        suspects.dedup();
        let whole = policy.up_to(floor, false);
        if whole.rules.len() > locked.rules.len() || !whole.patches.is_empty() {
            // What a Namespace gets depends on all its workloads.
            let focus = Some(&suspects[..]).filter(|ids| ids.iter().all(|id| !plans_of(output.plans, *id).is_empty()));
            let mut confirmed: HashMap<usize, Vec<Loss<'_>>> = HashMap::default();
            for loss in find(&Search { floor, part: &whole, output, focus }) {
                confirmed.entry(loss.object).or_default().push(loss);
            }
            let with_its_value = |suspect: &Loss<'_>| {
                let own = confirmed.get_mut(&suspect.object)?;
                Some(own.remove(own.iter().position(|it| differences::are_related(&it.trail, &suspect.trail))?))
            };
            losses = losses.iter().filter_map(with_its_value).collect();
        }
        for alike in losses.chunk_by(|a, b| a.object == b.object) {
            report.findings.extend(wording::errors(alike, floor, &locked, output));
        }
    }
}

/// The ids of the objects that each file's locked rules match, in the input or in the output.
fn reached_by_file(output: &Output<'_>) -> HashMap<FileNumber, Vec<usize>> {
    let mut reached: HashMap<FileNumber, Vec<usize>> = HashMap::default();
    let release = output.surroundings.release;
    let mut add = |id: usize, rules: &[&Rule]| {
        for rule in rules.iter().filter(|rule| rule.scope.locked) {
            let ids = reached.entry(rule.scope.file).or_default();
            ids.extend((ids.last() != Some(&id)).then_some(id));
        }
    };
    for (id, object) in release.objects.iter().enumerate() {
        for state in [&object.original, &object.value].into_iter().filter(|state| state.is_set()) {
            add(id, &output.policy.rules_matching(release.matchable(id, state)));
        }
        plans_of(output.plans, id).iter().for_each(|plan| add(id, &plan.settings.rules));
    }
    reached
}

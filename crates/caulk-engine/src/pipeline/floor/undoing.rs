//! Finds what later files undo of a locked rule by changing objects: with a patch, an override or an extra object.
//!
//! The release is mended again as if those files weren't there. Whatever the locked rule then has and now lacks is their
//! doing, so what the chart itself lacks is no breach.

use std::collections::BTreeMap;

use caulk_k8s::resource;
use caulk_yaml::{Location, Path, Value, words};
use foldhash::{HashMap, HashSet};

use super::locked::{breach, locked_rules};
use crate::pipeline::{applying, matching, mending};
use crate::policy::{EntryCounts, Policy};
use crate::release::{Object, Release};
use crate::report::{EntryNumber, Finding, Id, Report};
use crate::rules;
use crate::rules::{Plan, Reach, Rule};
use crate::surroundings::Surroundings;

/// Each takes a run over the whole release. Past these, an error names no line of the later file.
const MOST_TRIALS: usize = 64;

/// What a part of the policy makes of the release.
struct State<'a> {
    policy: &'a Policy,
    plans: &'a [Plan<'a>],
    surroundings: &'a Surroundings<'a>,
}

/// By the number of a locked rule and the id of an object.
type Losses = BTreeMap<(EntryNumber, usize), Loss>;

struct Loss {
    object: Value,
    path: Path,
    /// Each is a clause. There is at least one.
    what: Vec<String>,
}

/// `mended` and `plans` are what the patches and rules of the whole policy have made of `given`.
pub fn report_undone(
    policy: &Policy,
    given: &Release<'_>,
    mended: &Release<'_>,
    plans: &[Plan<'_>],
    report: &mut Report,
) {
    let breaches = report.findings.iter().filter(|finding| finding.id == Id::LockedRule);
    let told: HashSet<_> = breaches.filter_map(Finding::object).collect();
    let all_locked: Vec<&Rule> = locked_rules(policy).collect();
    with_generated(policy, mended.clone(), plans, |whole| {
        for locked in all_locked.chunk_by(|a, b| a.scope.file == b.scope.file) {
            let own = policy.entries_up_to(locked[0].scope.file);
            with_state(&policy.part(own), given, |floor| {
                let additions = additions(policy, own);
                let mut search = CulpritSearch { policy, given, locked, floor, additions, trials: HashMap::default() };
                for ((rule, id), loss) in losses(locked, floor, whole) {
                    if told.contains(&id) {
                        continue;
                    }
                    let place = search.place_of((rule, id), &loss);
                    let consequence = format!(": {}", words::list(loss.what, 4));
                    let error = breach("gets round", place, &policy.rules[rule.0], &consequence);
                    report.add(error.about(id, &loss.object, loss.path));
                }
            });
        }
    });
}

fn with_state<R>(policy: &Policy, given: &Release<'_>, work: impl FnOnce(&State<'_>) -> R) -> R {
    let mut release = given.clone();
    let (_, plans) = applying::patches_and_rules(policy, &mut release, &mut Report::default());
    with_generated(policy, release, &plans, work)
}

fn with_generated<R>(
    policy: &Policy,
    mut release: Release<'_>,
    plans: &[Plan<'_>],
    work: impl FnOnce(&State<'_>) -> R,
) -> R {
    if release.situation.is_whole_release {
        mending::generate(policy, &mut release, plans, &mut Report::default());
    }
    work(&State { policy, plans, surroundings: &Surroundings::new(&release) })
}

/// One entry of a later file.
struct Addition {
    /// The policy up to and with it.
    entries: EntryCounts,
    place: Option<Location>,
}

/// The policy as it grows from `own` by one entry at a time.
fn additions(policy: &Policy, own: EntryCounts) -> Vec<Addition> {
    let (mut entries, mut additions) = (own, Vec::new());
    for extra in &policy.extra_objects[own.extra_objects..] {
        entries.extra_objects += 1;
        additions.push(Addition { entries, place: Some(extra.location.clone()) });
    }
    for patch in &policy.patches[own.patches..] {
        entries.patches += 1;
        additions.push(Addition { entries, place: Some(patch.location.clone()) });
    }
    for rule in &policy.rules[own.rules..] {
        entries.rules += 1;
        let first_key = rule.keys.written().next().and_then(|key| rule.scope.place_of(key.name));
        additions.push(Addition { entries, place: first_key.or(rule.scope.location.clone()) });
    }
    additions
}

/// Finds by bisection the entry with which a loss first appears.
struct CulpritSearch<'a> {
    policy: &'a Policy,
    given: &'a Release<'a>,
    locked: &'a [&'a Rule],
    floor: &'a State<'a>,
    additions: Vec<Addition>,
    /// By the place of an addition, what is lost with the policy up to there.
    trials: HashMap<usize, Losses>,
}

impl CulpritSearch<'_> {
    fn place_of(&mut self, key: (EntryNumber, usize), loss: &Loss) -> Option<Location> {
        if self.trials.len() >= MOST_TRIALS {
            return None;
        }
        let places = Vec::from_iter(0..self.additions.len());
        let culprit = places.partition_point(|&place| {
            let so_far = self.losses_up_to(place).get(&key);
            so_far.is_none_or(|so_far| !so_far.what.contains(&loss.what[0]))
        });
        self.additions.get(culprit)?.place.clone()
    }

    fn losses_up_to(&mut self, place: usize) -> &Losses {
        self.trials.entry(place).or_insert_with(|| {
            let part = self.policy.part(self.additions[place].entries);
            with_state(&part, self.given, |later| losses(self.locked, self.floor, later))
        })
    }
}

impl<'a> State<'a> {
    /// None for one that only later files add, or that is generated.
    fn object(&self, id: usize) -> Option<&'a Value> {
        let release = self.surroundings.release;
        let Object { original, value, is_computed, .. } = release.objects.get(id)?;
        // Anyone can write the annotation, but no workload is generated.
        let is_generated = *is_computed || resource::is_generated(original) && release.kinds.of(original).is_none();
        Some(value).filter(|value| value.is_set() && !is_generated)
    }

    fn plans_of(&self, id: usize) -> &'a [Plan<'a>] {
        let end = |id| self.plans.partition_point(|plan| plan.workload.id < id);
        &self.plans[end(id)..end(id + 1)]
    }

    /// The rules for an object that is no workload, by the labels that it ends up with.
    fn rules_of(&self, id: usize) -> Vec<&'a Rule> {
        let release = self.surroundings.release;
        self.object(id).map(|object| matching::rules_for(self.policy, release, id, object)).unwrap_or_default()
    }
}

fn losses(all_locked: &[&Rule], floor: &State<'_>, later: &State<'_>) -> Losses {
    let mut losses = Losses::new();
    for id in 0..later.surroundings.release.objects.len() {
        let Some(object) = later.object(id) else { continue };
        for locked in all_locked {
            let (paths, what): (Vec<_>, Vec<_>) = of_object(id, locked, floor, later).into_iter().unzip();
            if let Some(path) = paths.into_iter().next() {
                losses.insert((locked.scope.number, id), Loss { object: object.clone(), path, what });
            }
        }
    }
    losses
}

/// What `locked` has of one object in the state `floor`, and lacks in `later`.
fn of_object(id: usize, locked: &Rule, floor: &State<'_>, later: &State<'_>) -> Vec<(Path, String)> {
    let out_of_reach = || vec![(Path::default(), "the rule no longer applies to it".into())];
    let (old_plans, new_plans) = (floor.plans_of(id), later.plans_of(id));
    let is_for_objects = locked.keys.asking().any(|key| key.declaration.reach == Reach::AnyObject);
    if old_plans.is_empty() && is_for_objects && is_evaded(locked, &floor.rules_of(id), &later.rules_of(id)) {
        return out_of_reach();
    }
    if new_plans.is_empty() && old_plans.iter().any(|plan| plan.rules.contains(&locked)) {
        return out_of_reach();
    }
    let mut losses = Vec::new();
    for now in new_plans {
        // A patch may turn a Deployment into a CronJob, which keeps its pod elsewhere.
        let is_same_pod = |plan: &&Plan<'_>| plan.workload.template_path == now.workload.template_path;
        let before = old_plans.iter().find(is_same_pod).or(old_plans.first().filter(|_| new_plans.len() == 1));
        if before.is_some_and(|before| is_evaded(locked, &before.rules, &now.rules)) {
            return out_of_reach();
        }
        if !now.rules.contains(&locked) {
            continue;
        }
        let mut rules = now.rules.clone();
        rules.retain(|rule| *rule == locked || is_exception(rule, locked));
        let shortfalls = |plan: &Plan<'_>, state: &State<'_>| {
            let plan = Plan { workload: plan.workload.clone(), rules: rules.clone(), waivers: now.waivers.clone() };
            let all = rules::shortfalls(locked, &plan, state.surroundings).into_iter();
            Vec::from_iter(all.map(|(key, shortfall)| (shortfall.path, format!("{} (`{key}`)", shortfall.what))))
        };
        let mut new = shortfalls(now, later);
        if let Some(before) = before.filter(|_| !new.is_empty()) {
            let old: HashSet<_> = shortfalls(before, floor).into_iter().map(|(_, what)| what).collect();
            new.retain(|(_, what)| !old.contains(what));
        }
        losses.extend(new);
    }
    losses
}

/// Whether `rule` is an exception to `locked` that its own file, or for `skip` an earlier one, makes.
fn is_exception(rule: &Rule, locked: &Rule) -> bool {
    let is_after_it = rule.scope.file == locked.scope.file && rule.scope.number > locked.scope.number;
    rule.scope.file <= locked.scope.file && rule.scope.skip.is_some() || is_after_it && rules::eases(rule, locked)
}

/// Whether a new name or label has taken an object out of the rule's target, or into one of its exceptions.
fn is_evaded(locked: &Rule, before: &[&Rule], now: &[&Rule]) -> bool {
    let is_new_exception = |rule: &&Rule| is_exception(rule, locked) && !before.contains(rule);
    before.contains(&locked) && (!now.contains(&locked) || now.iter().any(is_new_exception))
}

//! Reports the rules and patches that apply to nothing, with what comes close.

use std::cell::Cell;
use std::ptr::from_ref;

use caulk_k8s::patch::Patch;
use caulk_k8s::{Resource, layouts, resource};
use caulk_yaml::{Location, Value, words};
use foldhash::{HashMap, HashSet};

use crate::policy::{PatchEntry, Policy, Recipient};
use crate::release::{Object, Release};
use crate::report::{Finding, Id, Report, Severity};
use crate::rules::{Plan, Reach, Rule};
use crate::targeting;
use crate::targeting::{Target, TargetIndex};

const SOURCE_IS_HIDDEN: &str = "this host doesn't tell which file an object came from; select by kind, name or label";

/// A target for a CRD finds none if Helm kept them from us, and no change to the target would help.
fn explained_for_crds(mut finding: Finding, is_for_crds: bool, release: &Release<'_>) -> Finding {
    if is_for_crds && release.objects.iter().all(|object| resource::kind(&object.original) != resource::CRD) {
        let help = "Helm 4 never passes `crds/` to a post-renderer, and Helm 3 only for `template --include-crds`; \
                    pipe `helm template --include-crds` into caulk, or set `optional: true`";
        finding = Finding { is_routine: finding.is_routine, ..finding.help(help) };
    }
    finding
}

/// An error, or a note if what matches nothing is optional.
pub fn finding(need: Need, id: Id, message: String, near: impl IntoIterator<Item = String>) -> Finding {
    let near = words::list(near, 10);
    let message = if near.is_empty() { message } else { format!("{message}; the input has {near}") };
    match need {
        Need::Optional => Finding::note(id, message).help("nothing needs doing, unless it should match").routine(),
        Need::Required => Finding::error(id, message),
    }
}

pub fn report(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    if !release.has_input() {
        return;
    }
    let mut plans_of = vec![Vec::new(); policy.rules.len()];
    for plan in plans {
        plan.settings
            .rules
            .iter()
            .filter(|rule| rule.scope.is_narrow())
            .for_each(|rule| plans_of[rule.scope.number.0].push(plan));
    }
    let idle = policy.rules.iter().filter(|rule| plans_of[rule.scope.number.0].is_empty());
    let exclusions =
        policy.rules.iter().map(|rule| &rule.scope.exclude).chain(policy.patches.iter().map(|it| &it.exclude));
    let search =
        TargetSearch::new(idle.filter_map(|rule| rule.scope.target.as_ref()).chain(exclusions.flatten()), release);

    for (rule, own) in policy.rules.iter().zip(&plans_of) {
        let scope = &rule.scope;
        report.findings.extend(of_exclusions(&scope.exclude, &scope.label, scope.location.as_ref(), &search));
        if scope.is_narrow() {
            let findings = of_rule(rule, &search, own);
            report.findings.extend(findings.into_iter().map(|finding| finding.located(scope.location.clone())));
        }
    }
    for entry in &policy.patches {
        report.findings.extend(of_exclusions(&entry.exclude, &entry.label, Some(&entry.location), &search));
    }
}

fn of_exclusions(
    exclude: &[Target],
    label: &str,
    location: Option<&Location>,
    search: &TargetSearch<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for target in exclude.iter().filter(|target| search.ever_matched(target).is_none()) {
        let message = format!("{label} excludes {target}, which matches no object");
        let finding = match search.lacks_sources(target) {
            true => Finding::warning(Id::TargetUnmatched, message).help(SOURCE_IS_HIDDEN),
            false => finding(Need::Optional, Id::TargetUnmatched, message, []),
        };
        findings.push(finding.located(location.cloned()));
    }
    findings
}

/// A rule that only switches things off can't fail to apply, and what one removes is gone on a second run.
fn need_of(rule: &Rule) -> Need {
    Need::optional_if(
        rule.scope.optional || rule.keys.asking().all(|key| key.declaration.needs_target && key.changes_any_object()),
    )
}

/// `plans` are those that the rule matches.
fn of_rule(rule: &Rule, search: &TargetSearch<'_>, plans: &[&Plan<'_>]) -> Vec<Finding> {
    let needs_a_pod = rule.keys.asking().any(|key| key.declaration.reach.needs_a_pod());
    let is_match = |plan: &&Plan<'_>| !(needs_a_pod && plan.workload.borrows_template());
    let matched: Vec<_> = plans.iter().copied().filter(is_match).collect();
    match &rule.scope.target {
        Some(target) if matched.is_empty() => Vec::from_iter(of_target(rule, target, search, plans)),
        _ => of_containers(rule, &matched),
    }
}

fn of_target(rule: &Rule, target: &Target, search: &TargetSearch<'_>, plans: &[&Plan<'_>]) -> Option<Finding> {
    let (label, release) = (&rule.scope.label, search.release);
    let unmatched = |message: String| finding(need_of(rule), Id::TargetUnmatched, message, []);
    // `ignore`, `skip` and the keys for any object serve those that are no workloads too.
    let takes_any_object = rule.keys.asking().all(|key| key.declaration.reach == Reach::AnyObject);
    let wants_only_objects = takes_any_object && rule.keys.asking().next().is_some();
    let message = format!(
        "{label} matches no {}: its target is {target}",
        if wants_only_objects { "object" } else { "workload" }
    );

    if let Some(plan) = plans.first() {
        let lender = &plan.workload.value["spec"]["workloadRef"];
        let message = format!("{label} is for {}, which has no pod template of its own", plan.workload.resource());
        let help =
            format!("give the keys for pods a rule that targets {}/{}", resource::kind(lender), lender["name"].str());
        return Some(unmatched(message).help(help));
    }
    let Some(object) = search.ever_matched(target) else {
        if search.lacks_sources(target) {
            return Some(unmatched(message).help(SOURCE_IS_HIDDEN));
        }
        let is_wanted = |object: &&Value| wants_only_objects || release.kinds.of(object).is_some();
        let near = search.near(need_of(rule), || target.near_matches(release.values().filter(is_wanted)));
        let finding = finding(need_of(rule), Id::TargetUnmatched, message, near.iter().map(Resource::to_string));
        return Some(explained_for_crds(finding, target.is_for_crds(), release));
    };
    let value = object.value.or(&object.original);
    let name = Resource::of(value);
    if takes_any_object && (object.value.is_null() || release.kinds.of(value).is_none()) {
        None
    } else if object.value.is_null() {
        Some(finding(
            Need::Optional,
            Id::TargetUnmatched,
            format!("{label} is for {name}, which the policy removes"),
            [],
        ))
    } else if release.kinds.of(value).is_none() {
        let help = match layouts::line_for(value) {
            Some(line) => format!("add `{line}` to `workloadKinds`"),
            None => {
                "change it with `metadata` or `patches`, or list its kind in `workloadKinds` if it holds a pod template"
                    .into()
            }
        };
        Some(
            unmatched(format!("{label} has keys for workloads, and matches only {name}, which is no workload"))
                .help(help),
        )
    } else if !rule.scope.exclude.is_empty() {
        Some(unmatched(format!("{label} excludes every workload that its target matches, such as {name}")))
    } else {
        relabelled_away(target, &message, need_of(rule), search).or_else(|| Some(unmatched(message)))
    }
}

/// A target that fits an object as the chart labels it, but not as the policy does, is no slip of the pen.
fn relabelled_away(target: &Target, message: &str, need: Need, search: &TargetSearch<'_>) -> Option<Finding> {
    let object = search.matched_in_the_input(target).filter(|_| target.selects_by_labels())?;
    let message =
        format!("{message}, which {} matches only until the policy relabels it", Resource::of(&object.original));
    let severity = if need == Need::Optional { Severity::Info } else { Severity::Warning };
    Some(Finding::new(severity, Id::TargetUnmatched, message).help("select by the labels that it ends up with"))
}

fn of_containers(rule: &Rule, matched: &[&Plan<'_>]) -> Vec<Finding> {
    let Some(wanted) = &rule.scope.containers else { return Vec::new() };
    let containers = matched.iter().flat_map(|plan| plan.workload.containers());
    let real: HashSet<&str> = containers.map(|container| container.name()).collect();
    let mut findings = Vec::new();
    for name in wanted.iter().filter(|name| !real.contains(name.as_str())) {
        let message = format!("{} names the container `{name}`, which none of its workloads has", rule.scope.label);
        let near = words::nearest(name, real.iter().copied()).into_iter().map(|name| format!("`{name}`"));
        findings.push(finding(need_of(rule), Id::ContainerUnmatched, message, near));
    }
    findings
}

pub fn of_patch(entry: &PatchEntry, search: &TargetSearch<'_>) -> Finding {
    let release = search.release;
    // A patch that deletes or renames its object finds nothing on a second run, and that is as it should be.
    let is_done = match &entry.patch {
        Patch::Strategic(patch) => {
            let is_renamed = |object: &Value| {
                patch.options.allow_name_change && resource::name(object) == resource::name(&patch.body)
            };
            let is_recast = |object: &Value| {
                patch.options.allow_kind_change && resource::kind(object) == resource::kind(&patch.body)
            };
            let may_move = patch.options.allow_name_change || patch.options.allow_kind_change;
            patch.deletes_object() || may_move && release.values().any(|object| is_renamed(object) || is_recast(object))
        }
        Patch::Json(_) => false,
    };
    let (stated_need, need) = (Need::optional_if(entry.optional), Need::optional_if(entry.optional || is_done));
    let (wanted, near) = match &entry.recipient {
        Recipient::Target(target) => (target.to_string(), search.near(need, || target.near_matches(release.values()))),
        Recipient::Named(named) => (
            named.in_full(),
            search.near(need, || targeting::near_matches(Some(&named.kind), Some(&named.name), release.values())),
        ),
    };
    let message = format!("{} matches no object: its target is {wanted}", entry.label);
    let explained = match &entry.recipient {
        Recipient::Target(target) if search.lacks_sources(target) => {
            Some(finding(stated_need, Id::TargetUnmatched, message.clone(), []).help(SOURCE_IS_HIDDEN))
        }
        Recipient::Target(target) if entry.exclude.is_empty() => relabelled_away(target, &message, stated_need, search),
        _ => None,
    };
    let near = near.iter().map(Resource::in_full);
    let finding = explained.unwrap_or_else(|| finding(need, Id::TargetUnmatched, message, near));
    let is_for_crds = match &entry.recipient {
        Recipient::Target(target) => target.is_for_crds(),
        Recipient::Named(named) => named.kind == resource::CRD,
    };
    explained_for_crds(finding, is_for_crds, release).located(entry.location.clone())
}

/// Near matches take a look at every object, and nobody reads more lists of them than this.
const MOST_LISTS: usize = 20;

/// Whether it is an error that something matches nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Optional,
    Required,
}

impl Need {
    pub fn optional_if(is_optional: bool) -> Self {
        if is_optional { Self::Optional } else { Self::Required }
    }
}

/// By the address of a target, the first object that it matches.
type FirstMatches<'r> = HashMap<*const Target, &'r Object>;

pub struct TargetSearch<'r> {
    pub release: &'r Release<'r>,
    now: FirstMatches<'r>,
    in_the_input: FirstMatches<'r>,
    knows_sources: bool,
    lists_for_notes: Cell<usize>,
    lists_for_errors: Cell<usize>,
}

impl<'r> TargetSearch<'r> {
    pub fn new<'t>(targets: impl Iterator<Item = &'t Target>, release: &'r Release<'r>) -> Self {
        let targets: Vec<&Target> = targets.collect();
        let index = TargetIndex::new(targets.iter().map(|target| target.handles()));
        let first_matches = |state_of: fn(&Object) -> &Value| {
            let mut found = FirstMatches::default();
            for (id, object) in release.objects.iter().enumerate() {
                if targets.is_empty() || state_of(object).is_null() {
                    continue;
                }
                let state = release.matchable(id, state_of(object));
                for target in index.candidates(state).into_iter().map(|place| targets[place]) {
                    if !found.contains_key(&from_ref(target)) && target.matches(state) {
                        found.insert(target, object);
                    }
                }
            }
            found
        };
        Self {
            release,
            now: first_matches(|object| &object.value),
            in_the_input: first_matches(|object| &object.original),
            knows_sources: release.objects.iter().any(|object| object.source.is_some()),
            lists_for_notes: Cell::new(0),
            lists_for_errors: Cell::new(0),
        }
    }

    pub fn matched_in_the_input(&self, target: &Target) -> Option<&'r Object> {
        self.in_the_input.get(&from_ref(target)).copied()
    }

    pub fn ever_matched(&self, target: &Target) -> Option<&'r Object> {
        self.now.get(&from_ref(target)).copied().or(self.matched_in_the_input(target))
    }

    pub fn lacks_sources(&self, target: &Target) -> bool {
        target.selects_by_source() && !self.knows_sources
    }

    /// What `find` gives, for the first few that ask.
    pub fn near(&self, need: Need, find: impl FnOnce() -> Vec<Resource>) -> Vec<Resource> {
        let made = match need {
            Need::Optional => &self.lists_for_notes,
            Need::Required => &self.lists_for_errors,
        };
        made.set(made.get() + 1);
        if made.get() <= MOST_LISTS { find() } else { Vec::new() }
    }
}

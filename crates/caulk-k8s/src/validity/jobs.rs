//! Jobs and CronJobs.

use caulk_yaml::NULL;

use super::constraint::Constraint::{Also, Always, ExactlyOne, Longest, May, Needs, With};
use super::constraint::Expected::{Any, Flag, List, Map, OneOf, OrEmpty, Range, Such, Text};
use super::constraint::{Constraint, NATURAL, QUALIFIED_NAME, SECONDS};
use super::inspector::Inspector;
use super::place::Place;
use super::{cron, metadata, selectors};
use crate::{Labels, Selector, names};

/// The name of each of its Jobs is eleven longer, and becomes a label.
const LONGEST_CRON_JOB_NAME: usize = names::LONGEST_LABEL - 11;
const MOST_INDEXED_PODS: i64 = 100_000;

pub const JOB: &[Constraint] =
    &[Also(SPEC), May("selector", Map(selectors::LABEL_SELECTOR)), Always(selection), Always(name_suits_the_pods)];

pub const CRON_JOB: &[Constraint] = &[
    Needs("schedule", Text(cron::is_schedule, "five cron fields or a word such as `@daily`, with no time zone")),
    May("timeZone", Text(cron::is_time_zone, "the name of a time zone")),
    May("concurrencyPolicy", OrEmpty(&OneOf(&["Allow", "Forbid", "Replace"]))),
    May("suspend", Flag),
    May("startingDeadlineSeconds", SECONDS),
    May("successfulJobsHistoryLimit", NATURAL),
    May("failedJobsHistoryLimit", NATURAL),
    May("jobTemplate", Map(&[May("metadata", Map(metadata::COMMON)), May("spec", Map(JOB_TEMPLATE))])),
    Always(name_suits_the_jobs),
];

const JOB_TEMPLATE: &[Constraint] = &[
    Also(SPEC),
    May("selector", Such(|_| false, "left out")),
    May("manualSelector", Such(|manual| !manual.is_true(), "left out")),
    Always(generated_labels),
];

const SPEC: &[Constraint] = &[
    Always(pods_end),
    May("suspend", Flag),
    May("parallelism", NATURAL),
    May("completions", NATURAL),
    May("backoffLimit", NATURAL),
    May("activeDeadlineSeconds", SECONDS),
    May("ttlSecondsAfterFinished", NATURAL),
    May("completionMode", OneOf(&["NonIndexed", "Indexed"])),
    May("backoffLimitPerIndex", NATURAL),
    May("maxFailedIndexes", Range(0, MOST_INDEXED_PODS)),
    May("successPolicy", Map(&[Needs("rules", List(&Map(SUCCESS_RULE))), Longest("rules", 20)])),
    Always(indexes),
    May("podReplacementPolicy", OneOf(&["Failed", "TerminatingOrFailed"])),
    May("podFailurePolicy", Map(&[May("rules", List(&Map(FAILURE_RULE))), Longest("rules", 20)])),
    With("podFailurePolicy", failure_policy),
    May("managedBy", Text(is_controller_name, "at most 63 characters: a domain, `/` and a path")),
];

const SUCCESS_RULE: &[Constraint] = &[May("succeededCount", NATURAL), Always(says_what_success_is)];

const FAILURE_RULE: &[Constraint] = &[
    Needs("action", OneOf(&["FailJob", "FailIndex", "Ignore", "Count"])),
    ExactlyOne(&["onExitCodes", "onPodConditions"]),
    May("onExitCodes", Map(EXIT_CODES)),
    May("onPodConditions", List(&Map(POD_CONDITION))),
    Longest("onPodConditions", 20),
];

const EXIT_CODES: &[Constraint] =
    &[Needs("operator", OneOf(&["In", "NotIn"])), Needs("values", Any), Longest("values", 255), Always(exit_codes)];

const POD_CONDITION: &[Constraint] =
    &[Needs("type", QUALIFIED_NAME), May("status", OrEmpty(&OneOf(&["True", "False", "Unknown"])))];

fn is_controller_name(name: &str) -> bool {
    let is_path = |path: &str| !path.is_empty() && !path.contains(' ');
    name.len() <= names::LONGEST_LABEL
        && name.split_once('/').is_some_and(|(domain, path)| names::is_dns_subdomain(domain) && is_path(path))
}

fn pods_end(inspector: &mut Inspector<'_>, _: Place<'_>) {
    let restart = inspector.pod.get("restartPolicy");
    if matches!(restart.str(), "" | "Always") {
        inspector.add(&[restart], "a Job's pod needs the `restartPolicy` `Never` or `OnFailure`".into());
    }
}

fn selection(inspector: &mut Inspector<'_>, job: Place<'_>) {
    let (manual, selector) = (job.get("manualSelector"), job.get("selector"));
    if manual.value.is_true() {
        if !selector.is_set() {
            inspector.refuse(manual, "needs a `selector` beside it");
        }
        return;
    }
    if !Selector::of(selector.value).matches(Labels { values: &NULL, ..inspector.workload.pod_labels() }) {
        inspector.conflict(selector, manual, "needs `manualSelector: true`");
    }
    generated_labels(inspector, job);
}

/// The API server writes these labels, and refuses any other value for them.
fn generated_labels(inspector: &mut Inspector<'_>, _: Place<'_>) {
    let workload = inspector.workload;
    for (key, label) in inspector.metadata.get("labels").entries() {
        let is_right = workload.is("Job") && key.ends_with("job-name") && label.str() == workload.name();
        if workload.kind.controller_labels.contains(&key) && !is_right {
            inspector.refuse(label, "is for Kubernetes to set");
        }
    }
}

/// The name becomes a label of each pod, and with an index its host name.
fn name_suits_the_pods(inspector: &mut Inspector<'_>, job: Place<'_>) {
    let name = inspector.object.get("metadata").get("name");
    if name.str().len() > names::LONGEST_LABEL && !job.value["manualSelector"].is_true() {
        inspector.refuse(name, "can have at most 63 characters in a Job");
    }
    let mode = job.get("completionMode");
    if mode.str() == "Indexed"
        && let Some(completions @ 1..) = job.value["completions"].as_int()
        && name.is_given()
        && !names::is_dns_label(&format!("{}-{}", name.str(), completions - 1))
    {
        inspector.conflict(name, mode, "must make a host name with each index after it");
    }
}

fn name_suits_the_jobs(inspector: &mut Inspector<'_>, _: Place<'_>) {
    let name = inspector.object.get("metadata").get("name");
    if name.str().len() > LONGEST_CRON_JOB_NAME {
        inspector.refuse(name, format_args!("can have at most {LONGEST_CRON_JOB_NAME} characters in a CronJob"));
    }
}

fn indexes(inspector: &mut Inspector<'_>, job: Place<'_>) {
    let mode = job.get("completionMode");
    if mode.str() != "Indexed" {
        let for_indexes = ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"];
        for (_, field) in job.entries().filter(|(key, _)| for_indexes.contains(key)) {
            inspector.conflict(field, mode, "needs `completionMode: Indexed`");
        }
        return;
    }
    let (completions, parallelism) = (job.get("completions"), job.get("parallelism"));
    // A Job that has neither gets 1 for both, and a CronJob's template doesn't.
    if !completions.is_set() && (parallelism.is_set() || !inspector.workload.is("Job")) {
        inspector.conflict(mode, parallelism, "needs `completions` beside it");
    }
    if parallelism.value.as_int() > Some(MOST_INDEXED_PODS) {
        inspector.conflict(parallelism, mode, format_args!("can be at most {MOST_INDEXED_PODS} with indexes"));
    }
    let most_failed = job.get("maxFailedIndexes");
    if most_failed.is_set() && !job.get("backoffLimitPerIndex").is_set() {
        inspector.refuse(most_failed, "needs `backoffLimitPerIndex` beside it");
    }
    let (rules, total) = (job.get("successPolicy").get("rules").items(), completions.value.as_int().unwrap_or(1));
    for count in rules.clone().map(|rule| rule.get("succeededCount")).chain([most_failed]) {
        if count.value.as_int() > Some(total) {
            inspector.conflict(count, completions, "can't be above `completions`");
        }
    }
    for list in rules.map(|rule| rule.get("succeededIndexes")).filter(|list| list.is_given()) {
        let mut ends = list.str().split([',', '-']).map(|index| index.parse::<i64>().ok());
        if !ends.clone().is_sorted_by(|lower, higher| lower < higher)
            || !ends.all(|end| end.is_some_and(|end| end < total))
        {
            inspector.conflict(list, completions, "must be rising indexes below `completions`, such as `0,2-4`");
        }
    }
}

fn says_what_success_is(inspector: &mut Inspector<'_>, rule: Place<'_>) {
    if !rule.get("succeededCount").is_set() && !rule.get("succeededIndexes").is_set() {
        inspector.refuse(rule, "needs `succeededCount` or `succeededIndexes`");
    }
}

fn failure_policy(inspector: &mut Inspector<'_>, job: Place<'_>) {
    let policy = job.get("podFailurePolicy");
    let (restart, replacement) = (inspector.pod.get("restartPolicy"), job.get("podReplacementPolicy"));
    if restart.str() == "OnFailure" {
        inspector.conflict(restart, policy, "must be `Never` in a Job with a `podFailurePolicy`");
    }
    if replacement.str() == "TerminatingOrFailed" {
        inspector.conflict(replacement, policy, "must be `Failed` in a Job with a `podFailurePolicy`");
    }
    for action in policy.get("rules").items().map(|rule| rule.get("action")) {
        if action.str() == "FailIndex" && !job.get("backoffLimitPerIndex").is_set() {
            inspector.refuse(action, "can only be `FailIndex` with `backoffLimitPerIndex`");
        }
    }
}

fn exit_codes(inspector: &mut Inspector<'_>, requirement: Place<'_>) {
    let (name, values) = (requirement.get("containerName"), requirement.get("values"));
    if name.is_set() && inspector.container(name.str()).is_none() {
        inspector.refuse(name, format_args!("is `{}`, which is not a container of the pod", name.str()));
    }
    let codes = values.value.items();
    if !codes.is_sorted_by(|lower, higher| lower.as_int() < higher.as_int()) {
        inspector.refuse(values, "must rise, with no code twice");
    }
    if requirement.get("operator").str() == "In" && codes.iter().any(|code| code.as_int() == Some(0)) {
        inspector.refuse(values, "can't have 0 with the operator `In`");
    }
}

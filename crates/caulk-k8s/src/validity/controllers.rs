//! What stands around the pod template, for the kinds that keep pods running.

use caulk_yaml::Value;

use super::constraint::Constraint::{Also, Always, May, Needs, With};
use super::constraint::Expected::{Flag, List, Map, OneOf, OrEmpty, Such};
use super::constraint::{Constraint, DNS_LABEL, Expected, INT32, LABELS, NATURAL};
use super::inspector::Inspector;
use super::place::Place;
use super::tables::is_within;
use super::{jobs, metadata, selectors, volumes};
use crate::{Count, Workload};

const DEFAULT_PROGRESS_SECONDS: i64 = 600;

/// The rules for the whole object.
pub fn rules(workload: &Workload<'_>) -> &'static [Constraint] {
    match (workload.kind.group.as_str(), workload.kind.kind.as_str()) {
        // The rest of its metadata is the pod's.
        ("", "Pod") => &[May("metadata", Map(metadata::IDENTITY))],
        ("", "ReplicationController") => &[METADATA, May("spec", Map(REPLICATION_CONTROLLER))],
        ("apps" | "extensions", "ReplicaSet") => &[METADATA, May("spec", Map(APPS))],
        ("apps" | "extensions", "Deployment") => &[METADATA, May("spec", Map(DEPLOYMENT))],
        ("apps" | "extensions", "DaemonSet") => &[METADATA, May("spec", Map(DAEMON_SET))],
        ("apps", "StatefulSet") => &[METADATA, HOST_NAME, May("spec", Map(STATEFUL_SET))],
        ("batch", "Job") => &[METADATA, May("spec", Map(jobs::JOB))],
        ("batch", "CronJob") => &[METADATA, May("spec", Map(jobs::CRON_JOB))],
        // These hand their template to a ReplicaSet or a ReplicationController.
        ("argoproj.io", "Rollout") | ("apps.openshift.io" | "", "DeploymentConfig") => &[Always(pods_keep_running)],
        _ => &[],
    }
}

const METADATA: Constraint = May("metadata", Map(&[Also(metadata::IDENTITY), Also(metadata::COMMON)]));
const HOST_NAME: Constraint = May("metadata", Map(&[May("name", OrEmpty(&DNS_LABEL))]));

const COMMON: &[Constraint] = &[May("replicas", NATURAL), May("minReadySeconds", NATURAL), Always(pods_keep_running)];

const REPLICATION_CONTROLLER: &[Constraint] = &[Also(COMMON), May("selector", LABELS), Always(has_labels_to_select)];

const APPS: &[Constraint] = &[Also(COMMON), May("selector", Map(selectors::LABEL_SELECTOR)), Always(has_a_selector)];

const DEPLOYMENT: &[Constraint] = &[
    Also(APPS),
    May("paused", Flag),
    May("revisionHistoryLimit", NATURAL),
    May("progressDeadlineSeconds", NATURAL),
    Always(deadline_leaves_time),
    May("strategy", Map(DEPLOYMENT_STRATEGY)),
];

const DEPLOYMENT_STRATEGY: &[Constraint] = &[
    May("type", OrEmpty(&OneOf(&["RollingUpdate", "Recreate"]))),
    With("rollingUpdate", only_when_rolling),
    May("rollingUpdate", Map(&[May("maxSurge", COUNT), May("maxUnavailable", SHARE), Always(deployment_can_roll)])),
];

const DAEMON_SET: &[Constraint] = &[
    Also(APPS),
    May("revisionHistoryLimit", NATURAL),
    May("updateStrategy", Map(&[UPDATE_TYPE, With("rollingUpdate", daemon_set_can_roll)])),
];

const STATEFUL_SET: &[Constraint] = &[
    Also(APPS),
    May("serviceName", OrEmpty(&DNS_LABEL)),
    May("podManagementPolicy", OrEmpty(&OneOf(&["OrderedReady", "Parallel"]))),
    May("ordinals", Map(&[May("start", NATURAL)])),
    May("updateStrategy", Map(STATEFUL_STRATEGY)),
    May("persistentVolumeClaimRetentionPolicy", Map(&[May("whenDeleted", RETENTION), May("whenScaled", RETENTION)])),
    May("volumeClaimTemplates", List(&Map(&[Needs("spec", Map(volumes::CLAIM))]))),
];

const STATEFUL_STRATEGY: &[Constraint] =
    &[UPDATE_TYPE, With("rollingUpdate", only_when_rolling), May("rollingUpdate", Map(&[May("partition", NATURAL)]))];

const UPDATE_TYPE: Constraint = May("type", OrEmpty(&OneOf(&["RollingUpdate", "OnDelete"])));
const RETENTION: Expected = OrEmpty(&OneOf(&["Retain", "Delete"]));
const COUNT: Expected = Such(|count| is_count(count, i64::MAX), "a number of pods without quotes, or a percentage");
pub const SHARE: Expected = Such(|count| is_count(count, 100), "a number of pods without quotes, or at most 100%");

fn is_count(count: &Value, most_percent: i64) -> bool {
    match Count::of(count) {
        Some(Count::Percent(percent)) => percent <= most_percent && !count.str().starts_with(['+', '-']),
        _ => is_within(count, 0, INT32),
    }
}

fn is_zero(count: Place<'_>) -> bool {
    matches!(Count::of(count.value), Some(Count::Pods(0) | Count::Percent(0)))
}

fn pods_keep_running(inspector: &mut Inspector<'_>, _: Place<'_>) {
    let (restart, deadline) = (inspector.pod.get("restartPolicy"), inspector.pod.get("activeDeadlineSeconds"));
    if matches!(restart.str(), "Never" | "OnFailure") {
        inspector.refuse(restart, format_args!("must be `Always` in a {}", inspector.workload.kind.kind));
    }
    if deadline.is_set() {
        inspector.add(&[deadline], "only pods that end can have `activeDeadlineSeconds`".into());
    }
}

fn has_a_selector(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let selector = &spec.value["selector"];
    if selector.is_null() && inspector.object.get("apiVersion").str().ends_with("/v1beta1") {
        has_labels_to_select(inspector, spec);
    } else if !selector["matchLabels"].has_children() && !selector["matchExpressions"].has_children() {
        inspector.refuse(spec, "needs a `selector` with `matchLabels` or `matchExpressions`");
    }
}

/// Where the selector is the template's labels by default.
fn has_labels_to_select(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    if !spec.value["selector"].has_children() && !inspector.metadata.value["labels"].has_children() {
        inspector.refuse(spec, "needs a `selector`, or labels on its pods");
    }
}

fn deadline_leaves_time(inspector: &mut Inspector<'_>, spec: Place<'_>) {
    let (deadline, ready) = (spec.get("progressDeadlineSeconds"), spec.get("minReadySeconds"));
    if deadline.value.as_int().unwrap_or(DEFAULT_PROGRESS_SECONDS) <= ready.value.as_int().unwrap_or(0) {
        let message = "`progressDeadlineSeconds`, which is 600 by default, must be above `minReadySeconds`";
        inspector.add(&[deadline, ready], message.into());
    }
}

fn only_when_rolling(inspector: &mut Inspector<'_>, strategy: Place<'_>) {
    let kind = strategy.get("type");
    if matches!(kind.str(), "Recreate" | "OnDelete") {
        inspector.conflict(strategy.get("rollingUpdate"), kind, "can only be set with the type `RollingUpdate`");
    }
}

fn deployment_can_roll(inspector: &mut Inspector<'_>, rolling: Place<'_>) {
    let both = [rolling.get("maxUnavailable"), rolling.get("maxSurge")];
    if both.into_iter().all(is_zero) {
        inspector.add(&both, "`maxUnavailable` and `maxSurge` can't both be 0".into());
    }
}

/// With `OnDelete`, a DaemonSet's `rollingUpdate` isn't read.
fn daemon_set_can_roll(inspector: &mut Inspector<'_>, strategy: Place<'_>) {
    if strategy.get("type").str() == "OnDelete" {
        return;
    }
    let rolling = strategy.get("rollingUpdate");
    inspector.expect(rolling, &Map(&[May("maxSurge", SHARE), May("maxUnavailable", SHARE)]));
    let (unavailable, surge) = (rolling.get("maxUnavailable"), rolling.get("maxSurge"));
    if is_zero(unavailable) == (is_zero(surge) || !surge.is_set()) {
        let message = "exactly one of `maxUnavailable`, which is 1 by default, and `maxSurge` must be 0";
        inspector.add(&[unavailable, surge], message.into());
    }
}

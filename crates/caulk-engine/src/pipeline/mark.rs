//! `mark`: says on each workload which policy it went through. Its pod template stays as it is, so no pod restarts.

use caulk_yaml::Path;

use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Cause, Change, Report};

const ANNOTATION: &str = "caulk.dev/policy";
const KEY: &str = "mark";

/// Not at admission, where a mark would hide that the release itself went round caulk.
pub fn apply(policy: &Policy, release: &mut Release<'_>, report: &mut Report) {
    if !policy.marks || release.situation.is_live {
        return;
    }
    let (path, digest) = (Path::of(&["metadata", "annotations", ANNOTATION]), policy.digest());
    let is_workload = |object: &_| release.kinds.of(object).is_some() && !release.had_its_turn(object);
    let ids: Vec<usize> = release.present().filter(|(_, object)| is_workload(object)).map(|(id, _)| id).collect();
    for id in ids {
        let object = &mut release.objects[id].value;
        let before = object.clone();
        object.put(&path, digest.clone().into());
        let cause = || Cause::new(KEY, "the policy marks its workloads", KEY);
        report.record(id, &before, object, cause);
    }
}

/// A gate may hold a render against a part of the policy that made it, so another digest is no gap.
pub fn only_replaces_a_mark(change: &Change) -> bool {
    change.cause.id == KEY && change.before.as_text().is_some()
}

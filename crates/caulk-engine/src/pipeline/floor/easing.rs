//! Finds the later rules that switch off, skip or lower a locked key, or ignore its findings.

use caulk_yaml::{Path, words};

use super::locked::{breach, has_later_files};
use crate::pipeline::exemptions;
use crate::pipeline::exemptions::Matched;
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{Finding, Id, Report};
use crate::rules;
use crate::rules::{Easing, Plan, Rule, Way};

/// What may be said of any key that it didn't do its work.
const SHORTFALLS: [Id; 5] =
    [Id::Gap, Id::DefaultSkipped, Id::MalformedWorkload, Id::SettingUnplaced, Id::UnhandledPodSpec];

pub fn report_eased(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    if !has_later_files(policy) {
        return;
    }
    for matched in exemptions::matched(policy, release, plans) {
        let last_file = matched.rules.last().map(|rule| rule.scope.file);
        for locked in matched.rules.iter().filter(|rule| rule.scope.locked && Some(rule.scope.file) < last_file) {
            let errors = breaches(locked, &matched).into_iter();
            report.findings.extend(errors.map(|error| error.about(matched.id, matched.object, Path::default())));
        }
    }
}

fn breaches(locked: &Rule, matched: &Matched<'_, '_>) -> Vec<Finding> {
    let (mut errors, mut protected) = (Vec::new(), Vec::new());
    for (name, easings) in rules::breaches(locked, &matched.rules, &matched.containers) {
        let Some(key) = locked.keys.asking().find(|key| key.name == name && matched.concerns(*key)) else { continue };
        protected.extend(SHORTFALLS.iter().chain(key.declaration.shortfalls));
        for Easing { key, by, way } in easings {
            let (deed, place) = match way {
                Way::Skip => ("skips it, against".into(), "skip"),
                Way::Off => (format!("switches off `{key}` of"), key),
                Way::Lowered(fields) => (format!("lowers `{key}` ({}) of", words::list(fields, 5)), key),
            };
            errors.push(breach(&deed, by.place_of(place), locked, ""));
        }
    }
    let later = || matched.rules.iter().copied().filter(|rule| rule.scope.file > locked.scope.file);
    for id in protected {
        if let Some(by) = rules::ignoring(later(), id) {
            errors.push(breach(&format!("ignores `{}`, a finding of", id.name()), by.place_of("ignore"), locked, ""));
        }
    }
    // One `skip` gets round every key.
    let mut seen = foldhash::HashSet::default();
    errors.retain(|error| seen.insert(error.message.clone()));
    errors
}

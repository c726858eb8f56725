//! Reports on the waivers themselves: those at work, those that accept nothing, and those that have expired.

use caulk_yaml::{Path, words};
use foldhash::HashSet;
use k8s_openapi::jiff::civil::Date;

use crate::policy::Policy;
use crate::release::Release;
use crate::report::{EntryNumber, Finding, Id, Means, Report};
use crate::rules::{Plan, Waiver};

/// So that none passes unseen where nobody reads a report.
pub fn tell_of_used(release: &Release<'_>, report: &mut Report) {
    report.merge_exemptions();
    for exemption in report.exemptions.iter().filter(|exemption| matches!(exemption.means, Means::Waiver(_))) {
        if let Some(id) = exemption.object {
            let note = Finding::note(Id::WaiverUsed, exemption.describe()).located(exemption.location.clone());
            report.findings.push(note.about(id, &release.objects[id].value, Path::default()));
        }
    }
}

/// The numbers of the waivers that match some workload.
fn matching(plans: &[Plan<'_>]) -> HashSet<EntryNumber> {
    plans.iter().flat_map(|plan| &plan.waivers.0).map(|waiver| waiver.scope.number).collect()
}

pub fn report_stale(policy: &Policy, release: &Release<'_>, plans: &[Plan<'_>], report: &mut Report) {
    if policy.waivers.is_empty() || !release.situation.is_whole_release || !release.has_input() {
        return;
    }
    let matching = matching(plans);
    let mut used = HashSet::default();
    for exemption in &report.exemptions {
        used.extend(exemption.exempts.iter().map(|control| (exemption.means, control.as_str())));
    }
    let mut notes = Vec::new();
    for Waiver { scope, controls, .. } in &policy.waivers {
        let names = controls.iter().map(|control| control.name());
        let idle: Vec<_> = names.filter(|name| !used.contains(&(Means::Waiver(scope.number), *name))).collect();
        let stale = |why: String| Finding::note(Id::WaiverStale, format!("{} is stale{why}", scope.label));
        let note = match &scope.target {
            Some(target) if !matching.contains(&scope.number) => {
                let note = stale(format!(": no workload that a rule covers matches {target}"));
                if scope.optional { note.help("nothing needs doing, unless it should match").routine() } else { note }
            }
            _ if idle.is_empty() => continue,
            _ if idle.len() == controls.len() && scope.containers.is_some() => {
                stale(": no container that it names breaks any of its controls".into())
                    .help("correct its `containers`, or remove it")
            }
            _ if idle.len() == controls.len() => {
                stale(": its workloads break none of its controls that they are held to".into()).help("remove it")
            }
            _ => stale(format!(" in part: no workload needs it for {}", words::list(idle, usize::MAX)))
                .help("take those out of its `controls`"),
        };
        notes.push(note.located(scope.location.clone()));
    }
    report.findings.extend(notes);
}

pub fn report_expired(policy: &Policy, plans: &[Plan<'_>], today: Date, report: &mut Report) {
    let matching = matching(plans);
    for Waiver { scope, expires, reason, .. } in &policy.waivers {
        if let Some(day) = expires.filter(|day| *day < today && (!scope.optional || matching.contains(&scope.number))) {
            let message = format!("{} expired on {day}; its reason was: {}", scope.label, words::in_one_line(reason));
            report.add(Finding::error(Id::WaiverExpired, message).located(scope.location.clone()));
        }
    }
}

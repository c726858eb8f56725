//! Finds what is wrong with a policy or a lock before the webhook takes it. Later, it could only refuse pods for it.

use caulk_yaml::{Path, Text, Value, map};
use indexmap::IndexSet;

use crate::error::Error;
use crate::policy::{Policy, Recipient};
use crate::release::Situation;
use crate::report::{Finding, Id, Report};
use crate::targeting::Target;
use crate::{pipeline, rules};

pub fn vet(policy: &Policy) -> Result<(), Error> {
    match &policy.images.lock {
        Some(lock) if lock.entries()?.is_empty() => {
            let help = "write it with `caulk lock`, or leave it out of the policy";
            return Err(Error::new(Id::InvalidLock, "the lock has no image", help));
        }
        Some(_) => {}
        None => check_has_its_bets(policy)?,
    }
    match policy.findings.iter().find(|finding| finding.id == Id::LockedRule) {
        Some(breach) => Err(breach.clone().into()),
        None => check_keeps_its_floor(policy),
    }
}

fn check_has_its_bets(policy: &Policy) -> Result<(), Error> {
    let Some(rule) = rules::lacking_a_bet(&policy.rules) else { return Ok(()) };
    let message = format!("{} takes away root and capabilities, which may stop any image that it meets", rule.label);
    Err(Finding::error(Id::ImageUserUnknown, message)
        .help(pipeline::HOW_TO_BET)
        .located(rule.place_of("podSecurity"))
        .into())
}

/// Mends a sample of what each locked rule and each later entry are both for.
fn check_keeps_its_floor(policy: &Policy) -> Result<(), Error> {
    let of_rules = policy.rules.iter().map(|rule| (rule.scope.file, rule.scope.target.clone()));
    let of_patches = policy.patches.iter().map(|entry| match &entry.recipient {
        Recipient::Target(target) => (entry.file, Some((**target).clone())),
        Recipient::Named(named) => (entry.file, Some(Target::of_resource(named))),
    });
    let entries: Vec<_> = of_rules.chain(of_patches).collect();
    let (containers, mut samples) = (policy.container_names(), IndexSet::new());
    for locked in policy.rules.iter().map(|rule| &rule.scope).filter(|scope| scope.locked) {
        for (_, target) in entries.iter().filter(|(file, _)| *file > locked.file) {
            let sample = sample([locked.target.as_ref(), target.as_ref()], &containers);
            if !samples.insert(sample.to_string()) {
                continue;
            }
            let report =
                pipeline::mend(policy, policy.release([sample], Situation::ADMISSION), Report::default()).report;
            if let Some(breach) = report.findings.into_iter().find(|finding| finding.id == Id::LockedRule) {
                return Err(Finding { subject: None, ..breach }.into());
            }
        }
    }
    Ok(())
}

/// A bare workload that is as much like both targets as their words tell.
fn sample(targets: [Option<&Target>; 2], containers: &[Text]) -> Value {
    let names = containers.iter().map(Text::as_str).chain(containers.is_empty().then_some("main"));
    let container = |name: &str| map! {"name" => name, "image" => "sample", "ports" => Value::list([map! {"containerPort" => 8080}])};
    let mut object = map! {
        "apiVersion" => "apps/v1",
        "kind" => "Deployment",
        "metadata" => map! {"name" => "sample", "namespace" => "default"},
        "spec" => map! {"template" => map! {"spec" => map! {"containers" => Value::list(names.map(container))}}},
    };
    targets.into_iter().flatten().for_each(|target| target.shape(&mut object));
    let (template, kind) = (object["spec"]["template"].clone(), object["kind"].clone());
    match kind.str() {
        "Pod" => {
            let mut pod = object.with("apiVersion", "v1").with("spec", &template["spec"]);
            let labels = Path::of(&["metadata", "labels"]);
            pod.put(&labels, template.at(&labels).or(object.at(&labels)).clone());
            pod
        }
        "Job" => object.with("apiVersion", "batch/v1"),
        "CronJob" => {
            object.with("apiVersion", "batch/v1").with("spec", map! {"jobTemplate" => map! {"spec" => &object["spec"]}})
        }
        _ => object,
    }
}

//! Reads the entries of `waivers`.

use caulk_k8s::decode::{Invalid, Within};
use caulk_yaml::Path;
use k8s_openapi::jiff::civil::Date;

use super::Policy;
use super::document::PolicyDocument;
use super::written::{self, Spec};
use crate::report::EntryNumber;
use crate::rules::{Scope, Waiver};

impl Policy {
    pub(super) fn add_waivers(&mut self, spec: &Spec, document: PolicyDocument<'_>) -> Result<(), Invalid> {
        for (at, written) in spec.waivers.iter().flatten().enumerate() {
            check(written).at_index(at)?;
            let scope = Scope {
                target: Some(written.target.clone()),
                exclude: written.exclude.clone(),
                containers: written.containers.clone(),
                optional: written.optional || spec.optional,
                number: EntryNumber(self.waivers.len()),
                label: document.label("waivers", at),
                location: Some(document.locate(&Path::of(&["spec", "waivers"]).index(at).key("target"))),
                ..Scope::default()
            };
            self.waivers.push(Waiver {
                scope,
                controls: written.controls.clone(),
                reason: written.reason.trim().into(),
                expires: written.expires.as_deref().map(day).transpose().at("expires").at_index(at)?,
            });
        }
        Ok(())
    }
}

fn check(written: &written::Waiver) -> Result<(), Invalid> {
    let (key, message, help) = if written.reason.trim().is_empty() {
        ("reason", "a waiver needs a reason", "say why the workload needs this, for whoever audits it")
    } else if written.controls.is_empty() {
        ("controls", "the list is empty", "name the controls, as they stand in brackets in the findings")
    } else if written.target.is_empty() {
        ("target", "this target matches every workload", "give it a `kind` and a `name`")
    } else if written.containers.as_ref().is_some_and(Vec::is_empty) {
        ("containers", "the list is empty", "name a container, or leave the key out for all")
    } else {
        return Ok(());
    };
    Err(Invalid::new(message, help).at(key))
}

fn day(text: &str) -> Result<Date, Invalid> {
    // A host that has read the policy as YAML hands a day on as its midnight.
    let text = text.strip_suffix("T00:00:00Z").unwrap_or(text);
    let day = text.parse::<Date>().ok().filter(|day| day.to_string() == text);
    day.ok_or_else(|| Invalid::new("this is not a day", "write one like 2027-06-30"))
}

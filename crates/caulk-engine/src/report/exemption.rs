//! Something in the policy that let an object off, for an auditor to see.

use caulk_k8s::Resource;
use caulk_yaml::{Location, Text, words};
use foldhash::HashMap;
use k8s_openapi::jiff::civil::Date;
use serde::{Serialize, Serializer};

use super::finding::{FileAndLine, Finding};

/// The place of a rule among the rules of the policy, or of a waiver among the waivers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryNumber(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Means {
    Waiver(EntryNumber),
    Skip,
    Ignore,
    /// `false` for a key.
    Off,
    /// A setting of a key that asks for less than an earlier rule did.
    Lowered,
}

impl Means {
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiver(_) => "waiver",
            Self::Skip => "skip",
            Self::Ignore => "ignore",
            Self::Off => "false",
            Self::Lowered => "lowered",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Exemption {
    /// None for an ignored finding that is about no object.
    #[serde(skip)]
    pub object: Option<usize>,
    pub resource: Option<Resource>,
    #[serde(rename = "type", serialize_with = "by_name")]
    pub means: Means,
    /// Controls, keys, fields of keys, or the ids of findings.
    pub exempts: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub containers: Option<Vec<Text>>,
    pub reason: Option<Text>,
    pub expires: Option<Date>,
    /// The rule or the waiver, as messages call it.
    pub rule: Text,
    #[serde(flatten, serialize_with = "by_file_and_line")]
    pub location: Option<Location>,
    /// For a waiver, the findings that there would have been.
    #[serde(skip)]
    pub accepted: Vec<Finding>,
}

fn by_name<S: Serializer>(means: &Means, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(means.name())
}

fn by_file_and_line<S: Serializer>(location: &Option<Location>, serializer: S) -> Result<S::Ok, S::Error> {
    location.as_ref().map(FileAndLine::of).serialize(serializer)
}

impl Exemption {
    #[must_use]
    pub fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }

    /// What is exempted: `hostPathVolumes, runAsNonRoot`, or `probes in web`.
    pub fn extent(&self) -> String {
        let what = words::list(&self.exempts, usize::MAX);
        match &self.containers {
            Some(names) => format!("{what} in {}", words::list(names, usize::MAX)),
            None => what,
        }
    }

    /// As a clause, with its reason.
    pub fn describe(&self) -> String {
        let verb = match self.means {
            Means::Waiver(_) => "waives",
            Means::Skip => "skips",
            Means::Ignore => "ignores",
            Means::Off => "switches off",
            Means::Lowered => "lowers",
        };
        let who = self.location.as_ref().map_or_else(|| self.rule.to_string(), Location::to_string);
        let until = self.expires.map(|day| format!(" until {day}")).unwrap_or_default();
        let why = self.reason.as_ref().map(|reason| format!(": {}", words::in_one_line(reason))).unwrap_or_default();
        format!("{who} {verb} {}{until}{why}", self.extent())
    }
}

/// Leaves one for each object and place in the policy, in the order of the objects.
pub fn merge(exemptions: &mut Vec<Exemption>) {
    let mut places: HashMap<_, usize> = HashMap::default();
    for exemption in std::mem::take(exemptions) {
        let place = exemption.location.as_ref().map(|at| (at.source.name.clone(), at.span.start));
        let key = (exemption.object, exemption.means, exemption.rule.clone(), place);
        let Some(known) = places.get(&key).map(|&at| &mut exemptions[at]) else {
            places.insert(key, exemptions.len());
            exemptions.push(exemption);
            continue;
        };
        known.accepted.extend(exemption.accepted);
        for what in exemption.exempts {
            if !known.exempts.contains(&what) {
                known.exempts.push(what);
            }
        }
    }
    exemptions.sort_by_key(|exemption| exemption.object);
}

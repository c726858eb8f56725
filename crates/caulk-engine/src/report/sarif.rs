//! Findings as SARIF 2.1.0, which code scanners show beside the lines.

use std::collections::BTreeSet;

use caulk_yaml::Location;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::{Exemption, Finding, Id, Report};

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [SarifRun<'a>; 1],
}

#[derive(Serialize)]
struct SarifRun<'a> {
    tool: Json,
    results: Results<'a>,
}

/// Builds each result as it is written: all of them at once take many times the memory of their text.
struct Results<'a> {
    report: &'a Report,
    ids: Vec<Id>,
    home: &'a str,
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(with_waived(self.report).map(|(finding, waiver)| self.result(finding, waiver)))
    }
}

/// The findings, and then those that were waived, each with its waiver.
fn with_waived(report: &Report) -> impl Iterator<Item = (&Finding, Option<&Exemption>)> {
    let waived = report.exemptions.iter().flat_map(|waiver| waiver.accepted.iter().map(move |it| (it, Some(waiver))));
    report.findings.iter().map(|finding| (finding, None)).chain(waived)
}

/// GitHub refuses a log in which a result has no file, so one with no place of its own is put at the top of `home`.
pub fn log<'a>(report: &'a Report, home: &'a str) -> impl Serialize + 'a {
    let ids = Vec::from_iter(with_waived(report).map(|(finding, _)| finding.id).collect::<BTreeSet<_>>());
    let rule = |id: &Id| {
        json!({
            "id": id.name(),
            "shortDescription": {"text": id.title()},
            "fullDescription": {"text": id.reason()},
            "help": {"text": id.remedy()},
        })
    };
    let tool = json!({"driver": {
        "name": "caulk",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": ids.iter().map(rule).collect::<Json>(),
    }});
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [SarifRun { tool, results: Results { report, ids, home } }],
    }
}

impl Results<'_> {
    fn place(&self, location: Option<&Location>) -> Json {
        let (file, line) = location.map_or((self.home, 1), |at| (&at.source.name, at.line()));
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}}})
    }

    fn result(&self, finding: &Finding, waiver: Option<&Exemption>) -> Json {
        let mut place = self.place(finding.location.as_ref());
        if let Some(subject) = &finding.subject {
            place["logicalLocations"] =
                json!([{"fullyQualifiedName": subject.resource.to_string(), "kind": "resource"}]);
        }
        let mut result = json!({
            "ruleId": finding.id.name(),
            "ruleIndex": self.ids.iter().position(|id| *id == finding.id),
            "level": finding.severity.noun(),
            "message": {"text": format!("{}; {}", finding.headline(), finding.help)},
            "locations": [place],
        });
        if let Some(related) = &finding.related {
            result["relatedLocations"] = json!([self.place(Some(related))]);
        }
        if let Some(waiver) = waiver {
            result["suppressions"] = json!([{
                "kind": "external",
                "status": "accepted",
                "justification": waiver.reason,
                "location": self.place(waiver.location.as_ref()),
            }]);
            if let Some(day) = waiver.expires {
                result["suppressions"][0]["properties"] = json!({"expires": day});
            }
        }
        result
    }
}

fn uri(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", percent_encoding::utf8_percent_encode(path.strip_prefix("./").unwrap_or(path), RESERVED))
}

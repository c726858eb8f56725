//! Findings as SARIF 2.1.0, which code scanners show beside the lines.

use serde_json::{Value as Json, json};

use super::{Finding, Id, Report, Severity};

pub fn log(report: &Report) -> Json {
    let is_used = |id: &Id| report.findings.iter().any(|finding| finding.id == *id);
    let ids: Vec<Id> = Id::ALL.iter().copied().filter(is_used).collect();
    let rule = |id: &Id| {
        json!({
            "id": id.name(),
            "shortDescription": {"text": id.title()},
            "fullDescription": {"text": id.reason()},
            "help": {"text": id.remedy()},
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "caulk",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": ids.iter().map(rule).collect::<Json>(),
            }},
            "results": report.findings.iter().map(|finding| result(finding, &ids)).collect::<Json>(),
        }],
    })
}

fn result(finding: &Finding, ids: &[Id]) -> Json {
    let mut place = json!({});
    if let Some(location) = &finding.location {
        let artifact = json!({"uri": uri(&location.source.name)});
        place["physicalLocation"] = json!({"artifactLocation": artifact, "region": {"startLine": location.line()}});
    }
    if let Some(subject) = &finding.subject {
        place["logicalLocations"] = json!([{"fullyQualifiedName": subject.resource.to_string(), "kind": "resource"}]);
    }
    json!({
        "ruleId": finding.id.name(),
        "ruleIndex": ids.iter().position(|id| *id == finding.id),
        "level": match finding.severity {
            Severity::Info => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        },
        "message": {"text": format!("{}; {}", finding.headline(), finding.help)},
        "locations": Json::from_iter(Some(place).filter(|place| *place != json!({}))),
    })
}

fn uri(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", percent_encoding::utf8_percent_encode(path.strip_prefix("./").unwrap_or(path), RESERVED))
}

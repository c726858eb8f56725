//! Findings as the `results` of a ResourceList.

use caulk_k8s::resource;
use caulk_yaml::{Value, map};

use super::{Finding, Severity};

const TOOL: &str = "caulk";

/// `object` is the item that the finding is about, or null.
pub fn result(finding: &Finding, object: &Value) -> Value {
    let severity = match finding.severity {
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let subject = finding.subject.as_deref();
    let path = subject.map(|subject| &subject.path).filter(|path| !path.is_empty());
    let place = |name: &str| resource::annotation(object, &format!("internal.config.kubernetes.io/{name}"));
    let message = match (&finding.location, subject) {
        (Some(at), None) => format!("{at}: {}; {}", finding.message, finding.help),
        _ => format!("{}; {}", finding.message, finding.help),
    };
    let file = match finding.location.as_ref().filter(|at| at.known_line().is_none()) {
        _ if place("path").is_set() => Some(map! {"path" => place("path"), "index" => place("index").as_int()}),
        of_the_package => of_the_package.map(|at| map! {"path" => at.source.name.as_str()}),
    };
    map! {
        "message" => message,
        "severity" => severity,
        "resourceRef" => subject.map(|subject| &subject.resource).map(|resource| map! {
            "apiVersion" => resource.api_version.clone(),
            "kind" => resource.kind.clone(),
            "name" => resource.name.clone(),
            "namespace" => resource.namespace.clone(),
        }),
        "field" => path.map(|path| map! {"path" => path.to_string()}),
        "file" => file,
        "tags" => map! {"id" => finding.id.name(), "tool" => TOOL},
    }
}

/// Whether an earlier run of caulk wrote this result.
pub fn is_ours(result: &Value) -> bool {
    result["tags"]["tool"].str() == TOOL
}

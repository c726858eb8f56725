//! Environment variables, and the downward API, which volumes share.

use super::constraint::Constraint::{AtMostOne, ExactlyOne, May, Needs, With};
use super::constraint::Expected::{Map, OneOf, OrEmpty, Text};
use super::constraint::{Constraint, Expected, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::Place;
use crate::usage::STANDARD_RESOURCES;
use crate::{Quantity, names};

const NAME: Expected = Text(names::is_variable_name, "printable ASCII without `=`");

pub const VARIABLE: &[Constraint] =
    &[Needs("name", NAME), May("valueFrom", Map(VALUE_FROM)), AtMostOne(&["value", "valueFrom"])];

const VALUE_FROM: &[Constraint] = &[
    May(
        "fieldRef",
        Map(&[FIELD_VERSION, Needs("fieldPath", Text(is_variable_field, "a field that a variable can show"))]),
    ),
    May("resourceFieldRef", Map(RESOURCE_FIELD)),
    May("configMapKeyRef", Map(KEY_REFERENCE)),
    May("secretKeyRef", Map(KEY_REFERENCE)),
    // Kubernetes 1.35 takes the last.
    ExactlyOne(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]),
];

const KEY_REFERENCE: &[Constraint] =
    &[Needs("name", SUBDOMAIN), Needs("key", Text(names::is_data_key, "letters, digits, `-`, `_` and `.`"))];

pub const SOURCE: &[Constraint] = &[
    May("prefix", OrEmpty(&NAME)),
    May("configMapRef", Map(WHOLE_REFERENCE)),
    May("secretRef", Map(WHOLE_REFERENCE)),
    ExactlyOne(&["configMapRef", "secretRef"]),
];

/// The API server checks this name as if it were a prefix.
const WHOLE_REFERENCE: &[Constraint] =
    &[Needs("name", Text(|name| names::is_dns_subdomain(name.trim_end_matches('-')), "the name of an object"))];

const FIELD_VERSION: Constraint = May("apiVersion", OrEmpty(&OneOf(&["v1"])));

pub const FILE_FIELD: &[Constraint] =
    &[FIELD_VERSION, Needs("fieldPath", Text(is_file_field, "a field that a file can show"))];

pub const RESOURCE_FIELD: &[Constraint] =
    &[Needs("resource", Text(is_resource_field, "a resource such as `limits.cpu`")), With("divisor", divisor)];

fn is_metadata_field(path: &str) -> bool {
    let subscript = |map: &str| path.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']");
    ["metadata.name", "metadata.namespace", "metadata.uid"].contains(&path)
        || subscript("metadata.labels").is_some_and(names::is_qualified_name)
        || subscript("metadata.annotations").is_some_and(names::is_annotation_key)
}

fn is_variable_field(path: &str) -> bool {
    match path.split_once('.') {
        Some(("spec", field)) => ["nodeName", "host", "serviceAccountName"].contains(&field),
        Some(("status", field)) => ["hostIP", "hostIPs", "podIP", "podIPs"].contains(&field),
        _ => is_metadata_field(path),
    }
}

fn is_file_field(path: &str) -> bool {
    is_metadata_field(path) || path == "metadata.labels" || path == "metadata.annotations"
}

fn is_resource_field(field: &str) -> bool {
    let Some(("requests" | "limits", name)) = field.split_once('.') else { return false };
    STANDARD_RESOURCES.contains(&name) || name.starts_with("hugepages-")
}

/// The API server compares the shortest spelling, which keeps to the base that was written.
fn divisor(inspector: &mut Inspector<'_>, reference: Place<'_>) {
    let (resource, divisor) = (reference.get("resource"), reference.get("divisor"));
    let units: &[&str] = if resource.str().ends_with(".cpu") {
        &["0", "1", "1m"]
    } else if divisor.str().ends_with('i') {
        &["1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"]
    } else {
        &["0", "1", "1k", "1M", "1G", "1T", "1P", "1E"]
    };
    if !units.contains(&divisor.str()) && !units.iter().any(|unit| unit.parse().ok() == Quantity::of(divisor.value)) {
        inspector.conflict(
            divisor,
            resource,
            "must be one unit of its resource, such as 1, 1m for CPU or 1Mi for memory",
        );
    }
}

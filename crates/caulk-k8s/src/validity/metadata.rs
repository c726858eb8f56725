//! Names, labels, annotations and finalizers.

use super::constraint::Constraint::{Also, May, With};
use super::constraint::Expected::{Entries, List, OrEmpty, Text};
use super::constraint::{Constraint, DNS_LABEL, LABELS, SUBDOMAIN, TEXT};
use super::inspector::Inspector;
use super::place::Place;
use super::profiles;
use crate::names;

const MOST_ANNOTATION_BYTES: usize = 256 << 10;

/// What the metadata of an object and of a template have in common.
pub const COMMON: &[Constraint] = &[
    May("labels", LABELS),
    May("annotations", Entries(names::is_annotation_key, &TEXT)),
    With("annotations", annotations_fit),
];

/// What says which object it is.
pub const IDENTITY: &[Constraint] = &[May("name", OrEmpty(&SUBDOMAIN)), May("namespace", OrEmpty(&DNS_LABEL))];

pub const POD: &[Constraint] = &[
    Also(COMMON),
    May("finalizers", List(&Text(is_finalizer, "a name with a domain, such as `example.com/keep`"))),
    With("annotations", known_annotations),
    With("annotations", profiles::annotations),
];

fn is_finalizer(name: &str) -> bool {
    names::is_qualified_name(name) && name.contains('/')
        || ["kubernetes", "orphan", "foregroundDeletion"].contains(&name)
}

fn annotations_fit(inspector: &mut Inspector<'_>, metadata: Place<'_>) {
    let annotations = metadata.get("annotations");
    if annotations.entries().map(|(key, value)| key.len() + value.str().len()).sum::<usize>() > MOST_ANNOTATION_BYTES {
        let parts: Vec<_> = [annotations].into_iter().chain(annotations.entries().map(|(_, value)| value)).collect();
        inspector.add(&parts, format!("{annotations} can hold at most 256 KiB"));
    }
}

fn known_annotations(inspector: &mut Inspector<'_>, metadata: Place<'_>) {
    for (key, annotation) in metadata.get("annotations").entries() {
        match key {
            "controller.kubernetes.io/pod-deletion-cost" if !is_plain_int32(annotation.str()) => {
                inspector.refuse(annotation, "must be a whole number of 32 bits");
            }
            "kubernetes.io/config.mirror" if !inspector.pod.get("nodeName").is_given() => {
                inspector.refuse(annotation, "needs `nodeName`");
            }
            _ => {}
        }
    }
}

fn is_plain_int32(text: &str) -> bool {
    text == "0" || text.parse::<i32>().is_ok() && !text.starts_with(['+', '0'])
}

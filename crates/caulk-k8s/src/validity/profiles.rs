//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use super::constraint::Constraint::{Always, May, Needs};
use super::constraint::Expected::{OneOf, Text};
use super::constraint::{Constraint, RELATIVE_PATH};
use super::inspector::Inspector;
use super::place::Place;
use crate::pod_security::{APPARMOR_ANNOTATION, CONTAINER_SECCOMP_ANNOTATION, POD_SECCOMP_ANNOTATION};
use crate::{Class, names};

const TYPE: Constraint = Needs("type", OneOf(&["RuntimeDefault", "Localhost", "Unconfined"]));

pub const SECCOMP: &[Constraint] = &[TYPE, May("localhostProfile", RELATIVE_PATH), Always(localhost)];
pub const APPARMOR: &[Constraint] =
    &[TYPE, May("localhostProfile", Text(is_apparmor_name, "a name with no space around it")), Always(localhost)];

fn is_apparmor_name(name: &str) -> bool {
    (1..4096).contains(&name.len()) && name.trim() == name
}

fn localhost(inspector: &mut Inspector<'_>, profile: Place<'_>) {
    let (kind, name) = (profile.get("type"), profile.get("localhostProfile"));
    if (kind.str() == "Localhost") != name.is_set() {
        let message = format!("{profile} needs `localhostProfile` with the type `Localhost`, and with no other");
        inspector.add(&[name, kind, profile], message);
    }
}

pub fn annotations(inspector: &mut Inspector<'_>, metadata: Place<'_>) {
    for (key, annotation) in metadata.get("annotations").entries() {
        if key == POD_SECCOMP_ANNOTATION {
            seccomp(inspector, annotation, Some(inspector.pod));
        } else if let Some(name) = key.strip_prefix(CONTAINER_SECCOMP_ANNOTATION) {
            seccomp(inspector, annotation, inspector.container(name));
        } else if let Some(name) = key.strip_prefix(APPARMOR_ANNOTATION) {
            match inspector.container(name) {
                Some(container) => apparmor(inspector, annotation, container),
                None => inspector.refuse(annotation, "names no container of the pod"),
            }
        }
    }
}

/// The `type` and `localhostProfile` that an annotation stands for.
fn as_field(annotation: &str) -> Option<(&str, &str)> {
    match annotation {
        "runtime/default" => Some(("RuntimeDefault", "")),
        "unconfined" => Some(("Unconfined", "")),
        _ => Some(("Localhost", annotation.strip_prefix("localhost/")?)),
    }
}

fn seccomp(inspector: &mut Inspector<'_>, annotation: Place<'_>, owner: Option<Place<'_>>) {
    let meant = as_field(if annotation.str() == "docker/default" { "runtime/default" } else { annotation.str() });
    if !meant.is_some_and(|(_, path)| names::is_descending_path(path)) {
        inspector.refuse(annotation, "is not a seccomp profile");
    } else if let Some(owner) = owner {
        agree(inspector, owner.get("securityContext").get("seccompProfile"), annotation, meant);
    }
}

fn apparmor(inspector: &mut Inspector<'_>, annotation: Place<'_>, container: Place<'_>) {
    let meant = as_field(annotation.str());
    if meant.is_none() && annotation.is_given() {
        return inspector.refuse(annotation, "is not an AppArmor profile");
    }
    // In a Pod, though not in a template, an annotation becomes the container's field and so overrides the pod's.
    let becomes_a_field = inspector.workload.kind.class == Class::Pod
        && meant.is_some_and(|(kind, name)| kind != "Localhost" || is_apparmor_name(name));
    let own = container.get("securityContext").get("appArmorProfile");
    let inherited = inspector.pod.get("securityContext").get("appArmorProfile");
    agree(inspector, if own.is_set() || becomes_a_field { own } else { inherited }, annotation, meant);
}

fn agree(inspector: &mut Inspector<'_>, field: Place<'_>, annotation: Place<'_>, meant: Option<(&str, &str)>) {
    if field.is_set() && meant != Some((field.get("type").str(), field.get("localhostProfile").str())) {
        inspector.conflict(field, annotation, "differs from the annotation for the same profile");
    }
}

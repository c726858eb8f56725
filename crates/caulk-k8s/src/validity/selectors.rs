//! Selectors of labels and of nodes.

use caulk_yaml::Finder;

use super::constraint::Constraint::{Always, May, Needs};
use super::constraint::Expected::{List, Map, OneOf};
use super::constraint::{Constraint, LABEL_VALUE, LABELS, QUALIFIED_NAME, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::Place;
use crate::{Class, Selector};

pub const LABEL_SELECTOR: &[Constraint] =
    &[May("matchLabels", LABELS), May("matchExpressions", List(&Map(EXPRESSION)))];

const EXPRESSION: &[Constraint] = &[
    Needs("key", QUALIFIED_NAME),
    Needs("operator", OneOf(&["In", "NotIn", "Exists", "DoesNotExist"])),
    May("values", List(&LABEL_VALUE)),
    Always(values_suit_the_operator),
];

pub const NODE_EXPRESSION: &[Constraint] = &[
    Needs("key", QUALIFIED_NAME),
    Needs("operator", OneOf(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])),
    Always(values_suit_the_operator),
];

pub const NODE_FIELD: &[Constraint] = &[
    Needs("key", OneOf(&["metadata.name"])),
    Needs("operator", OneOf(&["In", "NotIn"])),
    Needs("values", List(&SUBDOMAIN)),
    Constraint::Longest("values", 1),
];

fn values_suit_the_operator(inspector: &mut Inspector<'_>, expression: Place<'_>) {
    let operator = expression.get("operator").str();
    let demand = match (operator, expression.value["values"].items().len()) {
        ("In" | "NotIn", 0) => "needs `values`",
        ("Exists" | "DoesNotExist", 1..) => "takes no `values`",
        ("Gt" | "Lt", 0 | 2..) => "needs one value",
        _ => return,
    };
    inspector.refuse(expression, format_args!("{demand} with the operator `{operator}`"));
}

/// For every kind whose selector caulk knows, since it loses its pods otherwise.
pub fn selects_own_pods(inspector: &mut Inspector<'_>) {
    let workload = inspector.workload;
    let (stated, labels) = (workload.stated_selector(), inspector.metadata.get("labels"));
    // The usual selector needn't be built.
    let finder = Finder::new(labels.value.entries());
    if let [(form, wanted)] = stated.entries()
        && form == "matchLabels"
        && wanted.entries().iter().all(|(key, value)| finder.get(key, 0) == Some(value))
    {
        return;
    }
    // A Job's own labels are added to its template before it is judged.
    let is_labelled = workload.kind.class == Class::Batch && !workload.value["spec"]["manualSelector"].is_true();
    let known = if is_labelled { workload.pod_labels() } else { workload.template_labels() };
    for unmet in Selector::of(stated).0.iter().filter(|requirement| !requirement.matches(known)) {
        let message = format!("the label `{}` would take the pods out of their own selector", unmet.key);
        inspector.add(&[labels.get(&unmet.key)], message);
    }
}

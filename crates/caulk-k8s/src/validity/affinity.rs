//! Where pods may run: affinity to nodes and to other pods, and spread.

use super::constraint::Constraint::{Also, May, Needs, With};
use super::constraint::Expected::{Any, List, Map, OneOf, Range};
use super::constraint::{Constraint, DNS_LABEL, Expected, LABEL_VALUE, POSITIVE, QUALIFIED_NAME};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use super::selectors::{LABEL_SELECTOR, NODE_EXPRESSION, NODE_FIELD};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const WEIGHT: Constraint = Needs("weight", Range(1, 100));

pub const AFFINITY: &[Constraint] =
    &[May("nodeAffinity", Map(TO_NODES)), May("podAffinity", Map(TO_PODS)), May("podAntiAffinity", Map(TO_PODS))];

const TO_NODES: &[Constraint] = &[
    May(REQUIRED, Map(&[Needs("nodeSelectorTerms", List(&Map(REQUIRED_NODE_TERM)))])),
    May(PREFERRED, List(&Map(&[WEIGHT, May("preference", Map(NODE_TERM))]))),
];

const NODE_TERM: &[Constraint] =
    &[May("matchExpressions", List(&Map(NODE_EXPRESSION))), May("matchFields", List(&Map(NODE_FIELD)))];

/// A mere preference may be for a value that no label can have.
const REQUIRED_NODE_TERM: &[Constraint] =
    &[Also(NODE_TERM), May("matchExpressions", List(&Map(&[May("values", List(&LABEL_VALUE))])))];

const TO_PODS: &[Constraint] = &[
    May(REQUIRED, List(&Map(POD_TERM))),
    May(PREFERRED, List(&Map(&[WEIGHT, Needs("podAffinityTerm", Map(POD_TERM))]))),
];

const POD_TERM: &[Constraint] = &[
    Also(CHOICE_OF_PODS),
    Needs("topologyKey", QUALIFIED_NAME),
    May("namespaces", List(&DNS_LABEL)),
    May("namespaceSelector", Map(LABEL_SELECTOR)),
    May("mismatchLabelKeys", List(&QUALIFIED_NAME)),
    With("mismatchLabelKeys", mismatched_keys),
];

const NODE_POLICY: Expected = OneOf(&["Honor", "Ignore"]);

pub const SPREAD: &[Constraint] = &[
    Also(CHOICE_OF_PODS),
    Needs("maxSkew", POSITIVE),
    Needs("topologyKey", Any),
    Needs("whenUnsatisfiable", OneOf(&["DoNotSchedule", "ScheduleAnyway"])),
    May("minDomains", POSITIVE),
    With("minDomains", min_domains),
    May("nodeAffinityPolicy", NODE_POLICY),
    May("nodeTaintsPolicy", NODE_POLICY),
];

const CHOICE_OF_PODS: &[Constraint] = &[
    May("labelSelector", Map(LABEL_SELECTOR)),
    May("matchLabelKeys", List(&QUALIFIED_NAME)),
    With("matchLabelKeys", matched_keys),
];

fn needs_a_selector(inspector: &mut Inspector<'_>, term: Place<'_>, keys: Place<'_>) {
    if keys.is_given() && !term.get("labelSelector").is_set() {
        inspector.refuse(keys, "needs a `labelSelector` beside it");
    }
}

/// When a pod is made, each of these keys that it has as a label joins the selector, which may then name it only once.
fn matched_keys(inspector: &mut Inspector<'_>, term: Place<'_>) {
    let (keys, selector) = (term.get("matchLabelKeys"), term.get("labelSelector"));
    needs_a_selector(inspector, term, keys);
    for key in keys.value.strings() {
        let label = inspector.metadata.get("labels").get(key);
        let will_join = label.is_set() || inspector.workload.kind.controller_labels.contains(&key);
        let joined = if will_join { keys.value.strings().filter(|other| *other == key).count() } else { 0 };
        let expressions = selector.value["matchExpressions"].items().iter().filter(|item| item["key"].str() == key);
        if joined + expressions.count() + usize::from(selector.value["matchLabels"][key].is_set()) > 1 {
            let message = format!("{keys} has `{key}`, which its `labelSelector` has too");
            inspector.add(&[keys, selector, term, label], message);
        }
    }
}

fn mismatched_keys(inspector: &mut Inspector<'_>, term: Place<'_>) {
    let (keys, matched) = (term.get("mismatchLabelKeys"), term.get("matchLabelKeys"));
    needs_a_selector(inspector, term, keys);
    if keys.value.strings().any(|key| matched.value.strings().any(|other| other == key)) {
        inspector.conflict(keys, matched, "shares a key with `matchLabelKeys`");
    }
}

fn min_domains(inspector: &mut Inspector<'_>, spread: Place<'_>) {
    let action = spread.get("whenUnsatisfiable");
    if action.str() != "DoNotSchedule" {
        inspector.conflict(spread.get("minDomains"), action, "needs `whenUnsatisfiable: DoNotSchedule`");
    }
}

pub fn distinct_spreads(inspector: &mut Inspector<'_>, pod: Place<'_>) {
    let spreads = pod.get("topologySpreadConstraints").items();
    let keyed = spreads.map(|item| ((item.value["topologyKey"].str(), item.value["whenUnsatisfiable"].str()), item));
    for (later, earlier) in repeats(keyed) {
        let key = later.get("topologyKey").str();
        inspector.add(&[later, earlier], format!("two spread constraints for `{key}` have one `whenUnsatisfiable`"));
    }
}

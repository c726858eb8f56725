//! Tells the errors that an update brings from those that the object had already.
//!
//! An object may be older than the webhook or its policy. Refusing every update of it would keep it from being scaled
//! down, mended step by step, or deleted.

use caulk_k8s::Quantity;
use caulk_yaml::{NULL, Value};
use foldhash::HashMap;

use crate::pipeline::Outcome;
use crate::report::{Finding, Id, Severity};

/// How far a fault goes.
enum Extent<'a> {
    Amount(Quantity),
    /// Fewer of them are better.
    Names(&'a Value),
    /// Any other value may be worse.
    Exactly(&'a Value),
}

impl Extent<'_> {
    fn is_within(&self, old: &Self) -> bool {
        match (self, old) {
            (Self::Amount(new), Self::Amount(old)) => new <= old,
            (Self::Names(new), Self::Names(old)) => new.items().iter().all(|name| old.items().contains(name)),
            (Self::Exactly(new), Self::Exactly(old)) => new == old,
            _ => false,
        }
    }
}

/// What makes two errors the same fault, and its extent. As a rule, the message says all there is to say.
fn fault<'a>(error: &Finding, object: &'a Value) -> ((Id, String), Extent<'a>) {
    let (name, extent) = match error.subject.as_deref() {
        Some(subject) if let Some((cap, amount)) = subject.excess.as_deref() => {
            (cap.to_string(), Extent::Amount(*amount))
        }
        Some(subject) if subject.path.field() == Some("add") => {
            (subject.path.to_string(), Extent::Names(object.at(&subject.path)))
        }
        Some(subject) if subject.path.field() == Some("hostPath") => {
            (error.message.to_string(), Extent::Exactly(object.at(&subject.path)))
        }
        _ => (error.message.to_string(), Extent::Exactly(&NULL)),
    };
    ((error.id, name), extent)
}

/// Makes a warning of each error of `new` that `old` has too, to the same extent or a greater one.
pub fn pardon(new: &mut Outcome<'_>, old: &Outcome<'_>) {
    let errors = old.report.findings.iter().filter(|finding| finding.severity == Severity::Error);
    let known: HashMap<_, _> = errors.map(|error| fault(error, &old.release.objects[0].value)).collect();
    // While the policy gets round its own floor, the other errors aren't all that there are.
    let is_pardonable = |finding: &&mut Finding| finding.severity == Severity::Error && finding.id != Id::LockedRule;
    for error in new.report.findings.iter_mut().filter(is_pardonable) {
        let (name, extent) = fault(error, &new.release.objects[0].value);
        if known.get(&name).is_some_and(|old| extent.is_within(old)) {
            error.severity = Severity::Warning;
        }
    }
}

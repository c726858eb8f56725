//! Hides the values that one change took out of a Secret, and that a later change, seen alone, would show.

use caulk_k8s::resource;
use caulk_yaml::{NULL, Path, Value};
use foldhash::HashMap;

use super::change::Change;
use super::redact;

/// `original` gives an object as it came in.
pub fn hide_copied_secrets<'a>(changes: &mut [Change], original: impl Fn(usize) -> &'a Value) {
    let places = redact::PLACES.map(Path::of);
    let mut secrets = HashMap::default();
    for change in changes.iter_mut().filter(|change| resource::is_secret(original(change.object))) {
        let secret = original(change.object);
        let (shown, values) = secrets
            .entry(change.object)
            .or_insert_with(|| (redact::hide(secret, secret), redact::values(secret, &NULL)));
        // A key of `data` has only a mask to compare with, and there may be too many to look each up.
        let is_held = places.iter().any(|place| change.path.below(place).is_some_and(|rest| !rest.is_empty()));
        let old = if is_held { &NULL } else { shown.at(&change.path) };
        change.before = redact::without_copies(&change.before, old, values);
        change.after = redact::without_copies(&change.after, old, values);
    }
}

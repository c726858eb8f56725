//! The locked rules that later files are held to, and the error for getting round one.

use caulk_yaml::Location;

use crate::policy::Policy;
use crate::report::{Finding, Id};
use crate::rules::Rule;

/// The locked rules after whose file another has something that changes objects.
pub fn locked_rules(policy: &Policy) -> impl Iterator<Item = &Rule> {
    let is_followed = |rule: &Rule| policy.entries_up_to(rule.scope.file) != policy.entries();
    policy.rules.iter().filter(move |rule| rule.scope.locked && is_followed(rule))
}

pub fn has_later_files(policy: &Policy) -> bool {
    locked_rules(policy).next().is_some()
}

/// `deed` is a clause that ends where the locked rule is to be named.
pub fn breach(deed: &str, place: Option<Location>, locked: &Rule, consequence: &str) -> Finding {
    let who = place.as_ref().map_or("a later file".into(), Location::to_string);
    let message = format!("{who} {deed} {}{consequence}", locked.scope.as_locked());
    Finding::error(Id::LockedRule, message).located(place).related_to(locked.scope.place_of("locked"))
}

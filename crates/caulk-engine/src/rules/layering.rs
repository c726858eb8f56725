//! Resolves what the rules for one object say of one key: its final value, for the pod and for each container, and
//! which rules took something back on the way.

use std::borrow::Cow;

use caulk_k8s::Version;
use caulk_yaml::{Text, words};
use foldhash::HashMap;

use super::scope::Scope;
use super::switch::{Setting, Switch};
use crate::report::Cause;

/// How a rule takes back what another asked for. That is an exemption, or against a locked rule a breach.
#[derive(Clone, Debug, PartialEq)]
pub enum Relaxation {
    Skip,
    /// `false` for the whole key.
    Off,
    /// This field of the key asks for less.
    Lowered(Text),
}

/// What a key is called.
#[derive(Clone, Copy)]
pub struct KeyName {
    /// As a policy writes it.
    pub name: &'static str,
    /// In kebab-case, as a report does.
    pub id: &'static str,
}

/// One rule's word on a key. A rule without one may still have `skip`.
type Word<'p, S> = (&'p Scope, Option<&'p Switch<S>>);

pub struct Resolved<'p, S: Clone> {
    pub key: KeyName,
    /// `None` where no rule has the key.
    parts: Option<Box<Parts<'p, S>>>,
}

struct Parts<'p, S: Clone> {
    sources: Vec<(&'p Scope, &'p S)>,
    whole: Outcome<'p, S>,
    named_containers: HashMap<&'p str, Outcome<'p, S>>,
    /// `None` if no rule names any.
    other_containers: Option<Outcome<'p, S>>,
}

struct Outcome<'p, S: Clone> {
    /// `None` if it is switched off or skipped.
    value: Option<Cow<'p, S>>,
    is_skipped: bool,
    /// Those that still stand after the last rule.
    relaxed: Vec<(&'p Scope, Relaxation)>,
    /// An exemption for some workloads or containers, and the later rule for all that cancels it.
    cancelled: Option<(&'p Scope, &'p Scope)>,
}

/// The rule whose `skip: true` has the last word on `container`, or on the whole workload.
pub fn skipper<'p>(scopes: impl DoubleEndedIterator<Item = &'p Scope>, container: Option<&str>) -> Option<&'p Scope> {
    scopes.rev().find(|scope| scope.skip.is_some() && scope.covers(container)).filter(|scope| scope.skip == Some(true))
}

impl<'p, S: Setting> Resolved<'p, S> {
    pub fn new(
        key: KeyName,
        is_per_container: bool,
        rules: impl Iterator<Item = Word<'p, S>>,
        version: Version,
    ) -> Self {
        let words: Vec<_> = rules.filter(|(scope, switch)| switch.is_some() || scope.skip.is_some()).collect();
        if words.iter().all(|(_, switch)| switch.is_none()) {
            return Self { key, parts: None };
        }
        let scopes = || words.iter().map(|(scope, _)| *scope);
        let outcome = |container: Option<&str>, heeds: &dyn Fn(&Scope, &Switch<S>) -> bool| {
            let heeded =
                words.iter().filter_map(|&(scope, switch)| Some((scope, switch.filter(|it| heeds(scope, it))?)));
            Outcome::new(
                key.name,
                &Vec::from_iter(heeded),
                skipper(scopes(), None).or(skipper(scopes(), container)),
                version,
            )
        };
        // `false` for some containers is theirs alone.
        let whole =
            outcome(None, &|scope, switch| !is_per_container || scope.covers(None) || switch.setting().is_some());
        let named = words.iter().flat_map(|(scope, _)| scope.containers.iter().flatten()).filter(|_| is_per_container);
        let of_container = |name| outcome(name, &|scope, _| scope.covers(name));
        let named_containers: HashMap<_, _> = named.map(|name| (name.as_str(), of_container(Some(name)))).collect();
        let other_containers = (!named_containers.is_empty()).then(|| of_container(None));
        let sources = words.iter().filter_map(|&(scope, switch)| Some((scope, switch?.setting()?)));
        let sources = sources.filter(|_| !whole.is_skipped).collect();
        Self { key, parts: Some(Box::new(Parts { sources, whole, named_containers, other_containers })) }
    }

    fn outcome(&self, container: Option<&str>) -> Option<&Outcome<'p, S>> {
        let parts = self.parts.as_deref()?;
        let own = container.and_then(|name| parts.named_containers.get(name).or(parts.other_containers.as_ref()));
        Some(own.unwrap_or(&parts.whole))
    }

    /// The setting for the object or the pod as a whole.
    pub fn get(&self) -> Option<&S> {
        self.outcome(None)?.value.as_deref()
    }

    pub fn for_container(&self, name: &str) -> Option<&S> {
        self.outcome(Some(name))?.value.as_deref()
    }

    pub fn skips(&self, container: Option<&str>) -> bool {
        self.outcome(container).is_some_and(|outcome| outcome.is_skipped)
    }

    /// The rules that set the key, with what they set.
    pub fn sources(&self) -> impl Iterator<Item = (&'p Scope, &'p S)> + Clone {
        self.parts.iter().flat_map(|parts| &parts.sources).copied()
    }

    /// The rules that set the key, for messages.
    pub fn label(&self) -> Text {
        words::list(self.sources().map(|(scope, _)| &scope.label), usize::MAX).into()
    }

    pub fn cause(&self, reason: &str) -> Cause {
        Cause::new(self.key.id, reason, self.label())
    }

    /// Of an object with these containers.
    pub fn relaxations(&self, containers: &[&str]) -> Vec<(&'p Scope, Relaxation)> {
        let mut found: Vec<(&Scope, Relaxation)> = Vec::new();
        for (by, how) in whole_and_each(containers).filter_map(|part| self.outcome(part)).flat_map(|it| &it.relaxed) {
            if !found.iter().any(|known| known.0.number == by.number && known.1 == *how) {
                found.push((by, how.clone()));
            }
        }
        found
    }

    pub fn cancelled_exemption(&self, containers: &[&str]) -> Option<(&'p Scope, &'p Scope)> {
        containers.iter().find_map(|name| self.outcome(Some(name))?.cancelled)
    }

    /// Where it asks for less than `floor`, each with the rule that has made it so, if one has.
    pub fn below(
        &self,
        floor: &Resolved<'_, S>,
        containers: &[&str],
        version: Version,
    ) -> Vec<(Option<&'p Scope>, Relaxation)> {
        let mut found = Vec::new();
        for part in whole_and_each(containers) {
            let Some(floor) = floor.outcome(part).and_then(|it| it.value.as_deref()).filter(|it| !it.only_exempts())
            else {
                continue;
            };
            let own = self.outcome(part);
            let relaxed = || own.into_iter().flat_map(|own| own.relaxed.iter().cloned());
            match own.and_then(|own| own.value.as_deref()) {
                None => found.push(relaxed().next().map_or((None, Relaxation::Off), |(by, how)| (Some(by), how))),
                Some(value) => {
                    found.extend(value.below(floor, version).into_iter().map(Relaxation::Lowered).map(|how| {
                        let by = relaxed().find(|(_, own)| *own == how).map(|(by, _)| by);
                        (by.or(self.sources().last().map(|(by, _)| by)), how)
                    }))
                }
            }
        }
        found
    }
}

fn whole_and_each<'a>(containers: &[&'a str]) -> impl Iterator<Item = Option<&'a str>> {
    std::iter::once(None).chain(containers.iter().copied().map(Some))
}

impl<'p, S: Setting> Outcome<'p, S> {
    fn new(key: &str, words: &[(&'p Scope, &'p Switch<S>)], skipper: Option<&'p Scope>, version: Version) -> Self {
        let last_off = words.iter().rposition(|(_, switch)| switch.setting().is_none());
        let standing = &words[last_off.map_or(0, |at| at + 1)..];
        let mut settings = standing.iter().filter_map(|(_, switch)| switch.setting());
        let mut value = settings.next().map(Cow::Borrowed);
        if let Some(value) = &mut value {
            settings.for_each(|later| value.to_mut().refine(later));
        }
        let asks = |switch: &Switch<S>| !switch.only_exempts();
        let mut relaxed = match (&value, skipper) {
            (Some(value), Some(by)) if !value.only_exempts() => vec![(by, Relaxation::Skip)],
            (Some(value), _) => lowered(key, standing, value, version),
            (None, _) => {
                let last_set = words.iter().rposition(|(_, switch)| switch.setting().is_some());
                Vec::from_iter(last_set.map(|at| (words[at + 1].0, Relaxation::Off)))
            }
        };
        if !words.iter().any(|(_, switch)| asks(switch)) {
            relaxed.clear();
        }
        let value = value.filter(|_| skipper.is_none());
        let cancelled = value.as_deref().and_then(|value| cancelled(key, words, value, version));
        Self { value, is_skipped: skipper.is_some(), relaxed, cancelled }
    }
}

/// The fields in which `last` asks for less than one of `words` did, each with the rule that had the last word on it.
fn lowered<'p, S: Setting>(
    key: &str,
    words: &[(&'p Scope, &Switch<S>)],
    last: &S,
    version: Version,
) -> Vec<(&'p Scope, Relaxation)> {
    let mut found = Vec::new();
    for (at, (scope, switch)) in words.iter().enumerate() {
        for field in switch.setting().map(|earlier| last.below(earlier, version)).unwrap_or_default() {
            let writer = |words: &[(&'p Scope, _)]| words.iter().rposition(|(scope, _)| scope.writes(key, &field));
            // A rule that is silent on a field leaves it as an earlier one had it.
            let stands_for_it = scope.writes(key, &field) || writer(&words[..at]).is_none();
            found.extend(writer(words).filter(|by| *by > at && stands_for_it).map(|by| (by, field)));
        }
    }
    found.sort_by_key(|(by, _)| *by);
    found.into_iter().map(|(by, field)| (words[by].0, Relaxation::Lowered(field))).collect()
}

fn cancelled<'p, S: Setting>(
    key: &str,
    words: &[(&'p Scope, &Switch<S>)],
    last: &S,
    version: Version,
) -> Option<(&'p Scope, &'p Scope)> {
    let last_for_all = words.iter().rposition(|(scope, _)| !scope.is_narrow())?;
    let mut narrow = words[..last_for_all].iter().enumerate().filter(|(_, (scope, _))| scope.is_narrow());
    narrow.find_map(|(at, &(scope, exemption))| {
        let is_cancelled_by = |later: &S, by: Option<&Scope>| match exemption {
            Switch::Off => !later.only_exempts(),
            Switch::Set(earlier) => {
                let is_contested = |field: &Text| scope.writes(key, field) && by.is_none_or(|by| by.writes(key, field));
                earlier.below(later, version).iter().any(is_contested)
            }
        };
        let mut later = words[at + 1..].iter();
        let (by, _) =
            later.find(|(by, switch)| switch.setting().is_some_and(|later| is_cancelled_by(later, Some(by))))?;
        (!by.is_narrow() && is_cancelled_by(last, None)).then_some((scope, *by))
    })
}

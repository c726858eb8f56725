//! Resolves what several rules say of one key into one setting.

use std::borrow::Cow;

use caulk_k8s::Workload;
use caulk_yaml::Text;

use super::scope::Scope;
use super::switch::{Setting, Switch};

pub fn resolve<'p, S: Setting>(switches: impl Iterator<Item = &'p Switch<S>>) -> Option<Cow<'p, S>> {
    switches.fold(None, refined)
}

pub fn refined<'p, S: Setting>(earlier: Option<Cow<'p, S>>, later: &'p Switch<S>) -> Option<Cow<'p, S>> {
    let later = later.setting()?;
    let Some(mut earlier) = earlier else { return Some(Cow::Borrowed(later)) };
    earlier.to_mut().refine(later);
    Some(earlier)
}

/// Whether the last `skip` for `container`, or for the whole workload, is `true`.
pub fn skips<'p>(scopes: impl DoubleEndedIterator<Item = &'p Scope>, container: Option<&str>) -> bool {
    scopes.rev().filter(|scope| scope.covers(container)).find_map(|scope| scope.skip).unwrap_or(false)
}

/// What a setting is resolved for.
#[derive(Clone, Copy)]
pub enum Portion<'a> {
    /// For a key that `containers` doesn't narrow.
    Workload,
    /// For a key that it does: `false` for some containers is theirs alone.
    Pod,
    Container(&'a str),
}

impl<'a> Portion<'a> {
    pub fn container(self) -> Option<&'a str> {
        match self {
            Self::Container(name) => Some(name),
            Self::Workload | Self::Pod => None,
        }
    }

    pub fn heeds<S: Setting>(self, scope: &Scope, switch: &Switch<S>) -> bool {
        match self {
            Self::Workload => true,
            Self::Pod => scope.covers(None) || switch.setting().is_some(),
            Self::Container(name) => scope.covers(Some(name)),
        }
    }
}

/// What the rules that match one workload say of one key, in order.
pub struct Layers<'p, S>(Vec<(&'p Scope, Option<&'p Switch<S>>)>);

impl<'p, S: Setting> Layers<'p, S> {
    pub fn new(rules: impl Iterator<Item = (&'p Scope, Option<&'p Switch<S>>)>) -> Self {
        let mut layers = Self(rules.filter(|(scope, switch)| switch.is_some() || scope.skip.is_some()).collect());
        if layers.skips(None) {
            layers.0.clear();
        }
        layers
    }

    pub fn skips(&self, container: Option<&str>) -> bool {
        skips(self.0.iter().map(|(scope, _)| *scope), container)
    }

    /// The rules that set the key, with what they set.
    pub fn settings(&self) -> impl Iterator<Item = (&'p Scope, &'p S)> + Clone {
        self.0.iter().filter_map(|(scope, switch)| Some((*scope, switch.as_ref()?.setting()?)))
    }

    fn resolved(&self, part: Portion<'_>) -> Option<Cow<'p, S>> {
        resolve(self.0.iter().filter_map(|(scope, switch)| switch.filter(|switch| part.heeds(scope, switch))))
    }

    pub fn for_workload(&self) -> Option<Cow<'p, S>> {
        self.resolved(Portion::Workload)
    }

    pub fn for_pod(&self) -> Option<Cow<'p, S>> {
        self.resolved(Portion::Pod)
    }

    pub fn for_container(&self, name: &str) -> Option<Cow<'p, S>> {
        self.resolved(Portion::Container(name)).filter(|_| !self.skips(Some(name)))
    }

    /// An exemption for some workloads or containers, and the later rule for all that cancels it.
    pub fn cancelled_exemption(&self, workload: &Workload<'_>) -> Option<(&'p Scope, &'p Scope)> {
        for (at, &(scope, switch)) in self.0.iter().enumerate().filter(|(_, (scope, _))| scope.is_narrow()) {
            let Some(exemption) = switch else { continue };
            let is_cancelled_by = |later: &S| match exemption {
                Switch::Off => !later.only_exempts(),
                Switch::Set(earlier) => later.cancels(earlier),
            };
            let Some(container) = workload.containers().find(|container| scope.covers(Some(container.name()))) else {
                continue;
            };
            let later = self.0[at + 1..].iter().filter(|(later, _)| later.covers(Some(container.name())));
            let mut cancelling =
                later.filter(|(_, switch)| switch.and_then(Switch::setting).is_some_and(is_cancelled_by));
            if let Some((by, _)) = cancelling.next().filter(|(by, _)| !by.is_narrow())
                && self.for_container(container.name()).is_some_and(|last_word| is_cancelled_by(&last_word))
            {
                return Some((scope, by));
            }
        }
        None
    }

    /// The rules that set the key, for messages.
    pub fn label(&self) -> Text {
        caulk_yaml::words::list(self.settings().map(|(scope, _)| &scope.label), usize::MAX).into()
    }
}

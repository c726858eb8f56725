//! The keys of a rule. Each has one file or folder, and one line in the list below.

mod budget;
mod easing;
mod editor;
mod extra_args;
mod generator;
mod ignore;
mod key;
mod layers;
mod metadata;
mod pod_fragment;
mod pod_security;
mod probes;
mod psp;
mod remove;
mod replicas;
mod resources;
mod restart;
mod scope;
mod shortfall;
mod spread;
mod strategy;
mod switch;
mod take_back;
mod tolerations;
mod tried_with;
mod waiver;

use std::borrow::Cow;

use caulk_k8s::Workload;
use caulk_k8s::decode::{Invalid, Within};
use caulk_yaml::{Path, Value};
use easing::History;
pub use easing::{Easing, Way};
use editor::{Editor, ObjectEditor};
pub use editor::{Fills, Mended};
pub use generator::{Destination, Generated};
use key::{Declaration, Key};
pub use key::{Effect, Reach, Shortfall};
use layers::Layers;
pub use metadata::kept_from_deletion;
use schemars::JsonSchema;
pub use scope::{FileNumber, Scope};
use serde::Deserialize;
use switch::{Setting, Switch};
pub use tried_with::TriedWith;
pub use waiver::{Waiver, Waivers};

use crate::release::Release;
use crate::report::{Id, Report};
use crate::surroundings::Surroundings;

/// One item of `rules`: whom it is for, and what it says.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Rule {
    #[schemars(flatten)]
    pub scope: Scope,
    #[schemars(flatten)]
    pub keys: Keys,
}

/// A rule is equal only to itself: two with the same words still stand at different places in the order.
impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.scope.number == other.scope.number
    }
}

/// An exemption that a later rule without a target takes away, most likely by accident.
pub struct Cancelled<'p> {
    pub key: &'static str,
    pub exemption: &'p Scope,
    pub by: &'p Scope,
}

/// A workload, and the rules that apply to it, in order.
#[derive(Clone)]
pub struct Plan<'p> {
    pub workload: Workload<'p>,
    pub rules: Vec<&'p Rule>,
    pub waivers: Waivers<'p>,
}

/// A key that a rule has.
#[derive(Clone, Copy)]
pub struct WrittenKey {
    pub name: &'static str,
    pub declaration: Declaration,
    /// False where the rule only switches something off.
    pub asks_for_something: bool,
}

impl WrittenKey {
    pub fn changes_any_object(self) -> bool {
        self.declaration.reach == Reach::AnyObject && self.declaration.effect != Effect::Reports
    }
}

fn layers<'p, K: Key>(rules: &[&'p Rule], key: fn(&Keys) -> &Option<Switch<K>>) -> Layers<'p, K> {
    Layers::new(rules.iter().map(|rule| (&rule.scope, key(&rule.keys).as_ref())))
}

fn history<'p, 'a, K: Key>(
    name: &'static str,
    rules: &[&'p Rule],
    key: fn(&Keys) -> &Option<Switch<K>>,
    containers: &'a [&'a str],
) -> History<'p, 'a, K> {
    History { key: name, rules: rules.iter().map(|rule| (&rule.scope, key(&rule.keys).as_ref())).collect(), containers }
}

/// The setting that a rule has for a key, if it asks for anything.
fn asked<K: Key>(switch: &Option<Switch<K>>) -> Option<&K> {
    switch.as_ref()?.setting().filter(|setting| !setting.only_exempts())
}

macro_rules! keys {
    ($($(#[doc = $doc:literal])+ $name:literal => $field:ident: $key:ty,)*) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        pub struct Keys {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $field: Option<Switch<$key>>,)*
        }

        impl Keys {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn check(&self) -> Result<(), Invalid> {
                $(self.$field.as_ref().map_or(Ok(()), Switch::check).at($name)?;)*
                Ok(())
            }

            pub fn written(&self) -> impl Iterator<Item = WrittenKey> {
                let keys = [$(self.$field.as_ref().map(|switch| WrittenKey {
                    name: $name,
                    declaration: switch.setting().map_or(<$key>::DECLARATION, Key::declaration),
                    asks_for_something: !switch.only_exempts(),
                })),*];
                keys.into_iter().flatten()
            }
        }

        /// The object with the labels and annotations that the rules will give it and its pod, and no other change.
        pub fn relabel(rules: &[&Rule], object: &Value, template: Option<&Path>) -> Value {
            let mut labelled = object.clone();
            $(<$key>::relabel(&layers(rules, |keys| &keys.$field), &mut labelled, template);)*
            labelled
        }

        /// The object `id` after the keys that are for any kind. Null if they remove it.
        pub fn edit_object(rules: &[&Rule], id: usize, release: &Release<'_>, report: &mut Report) -> Value {
            let mut editor = ObjectEditor::new(id, release, report);
            $(editor.apply(&layers(rules, |keys| &keys.$field));)*
            editor.finish()
        }

        /// Applies each key to one workload, in order.
        pub fn mend<'p>(plan: &Plan<'p>, fills: Fills, surroundings: &Surroundings<'_>, report: &mut Report) -> Mended<'p> {
            let mut editor = Editor::new(plan.workload.clone(), &plan.waivers, fills, surroundings, report);
            $(let $field = layers(&plan.rules, |keys| &keys.$field);)*
            $(editor.choose_containers(&$field);)*
            $(editor.apply(&$field);)*
            editor.finish()
        }

        pub fn cancelled_exemptions<'p>(plan: &Plan<'p>) -> Vec<Cancelled<'p>> {
            let mut found = Vec::new();
            if plan.rules.iter().any(|rule| rule.scope.is_narrow()) {
                found.extend(cancelled_skip(plan));
                $(if let Some((exemption, by)) = layers(&plan.rules, |keys| &keys.$field).cancelled_exemption(&plan.workload) {
                    found.push(Cancelled { key: $name, exemption, by });
                })*
            }
            found
        }

        /// Makes the objects that keys add, once all workloads are final.
        pub fn generate(plans: &[Plan<'_>], all: &[Rule], surroundings: &Surroundings<'_>, report: &mut Report) -> Vec<Generated> {
            let general: Vec<_> = all.iter().filter(|rule| rule.scope.target.is_none()).collect();
            let top_level = || plans.iter().filter(|plan| surroundings.release.is_top_level(&plan.workload));
            let mut generated = Vec::new();
            $(if all.iter().any(|rule| rule.keys.$field.is_some()) {
                let needs_a_pod = <$key>::DECLARATION.reach == Reach::Pod;
                let plans = top_level().filter(|plan| !(needs_a_pod && plan.workload.borrows_template()));
                let plans = plans.map(|plan| (&plan.workload, layers(&plan.rules, |keys| &keys.$field)));
                generated.extend(<$key>::generate(&Vec::from_iter(plans), &layers(&general, |keys| &keys.$field), surroundings, report));
            })*
            generated
        }

        /// Reports where a workload falls short of what the keys ask.
        pub fn judge(plan: &Plan<'_>, surroundings: &Surroundings<'_>, report: &mut Report) {
            $(<$key>::judge(&layers(&plan.rules, |keys| &keys.$field), &plan.workload, &plan.waivers, surroundings, report);)*
        }

        /// The exemptions that `rules` leave one object with, which has these `containers`.
        pub fn exemptions<'p>(rules: &[&'p Rule], containers: &[&str]) -> Vec<Easing<'p>> {
            let mut found = Vec::new();
            $(if rules.iter().any(|rule| asked(&rule.keys.$field).is_some()) {
                found.extend(history($name, rules, |keys| &keys.$field, containers).exemptions());
            })*
            found
        }

        /// The keys of `locked` that its own file and earlier ones leave in force for one object, each with what later
        /// files take from it.
        pub fn breaches<'p>(locked: &Rule, rules: &[&'p Rule], containers: &[&str]) -> Vec<(&'static str, Vec<Easing<'p>>)> {
            let mut found = Vec::new();
            $(if let Some(floor) = asked(&locked.keys.$field) {
                let history = history($name, rules, |keys| &keys.$field, containers);
                if history.holds(&locked.scope) {
                    found.push(($name, history.breaches(&locked.scope, floor)));
                }
            })*
            found
        }

        /// Whether `rule` switches off, skips or lowers anything that `locked` sets.
        pub fn eases(rule: &Rule, locked: &Rule) -> bool {
            rule.scope.skip.is_some() $(|| asked(&locked.keys.$field).zip(rule.keys.$field.as_ref()).is_some_and(|(floor, switch)| {
                // What a key makes is compared by its effect, so any other setting for it may be a lower one.
                <$key>::DECLARATION.effect == Effect::MakesObjects
                    || layers::refined(Some(Cow::Borrowed(floor)), switch).is_none_or(|after| !after.below(floor).is_empty())
            }))*
        }

        /// By the key, where the workload of `plan` isn't as `locked` asks, less the exceptions among its rules.
        pub fn shortfalls(locked: &Rule, plan: &Plan<'_>, surroundings: &Surroundings<'_>) -> Vec<(&'static str, Shortfall)> {
            let mut found = Vec::new();
            $(if asked(&locked.keys.$field).is_some() {
                let layers = layers(&plan.rules, |keys| &keys.$field);
                let own = shortfall::of_key(&layers, &plan.workload, &plan.waivers, surroundings);
                found.extend(own.into_iter().map(|shortfall| ($name, shortfall)));
            })*
            found
        }
    };
}

// Overrides come before fills, Pod Security after all that can add a privilege, and the checksum after all that can
// add a reference.
keys! {
    /// With `true`, removes the object, which needs a `target`. Otherwise, the parts of a pod to remove.
    "remove" => remove: remove::Remove,
    /// Sets and deletes labels and annotations of the object itself, of any kind.
    "metadata" => metadata: metadata::Metadata,
    /// Sets a Deployment's `strategy`, or a StatefulSet's or DaemonSet's `updateStrategy`.
    "strategy" => strategy: strategy::Strategy,
    /// Overrides any part of the pod template. `null` deletes, and the name `"*"` means each container.
    "podTemplate" => pod_template: pod_fragment::PodTemplate,
    /// Sets the replica count, unless an autoscaler owns it. Needs a `target`.
    "replicas" => replicas: replicas::Replicas,
    /// Fills any part of the pod template that the chart leaves out. The name `"*"` means each container.
    "podDefaults" => pod_defaults: pod_fragment::PodDefaults,
    /// Arguments to append, unless the container's own end in them already.
    "extraArgs" => extra_args: extra_args::ExtraArgs,
    /// Fills absent requests and limits.
    "resources" => resources: resources::Resources,
    /// Fills absent probes. `true` means `{readiness: auto}`.
    "probes" => probes: probes::Probes,
    /// Tolerations to append, unless the pod tolerates the same already.
    "tolerations" => tolerations: tolerations::Tolerations,
    /// Constraints to append, each unless the chart has one for its topology key.
    "topologySpreadConstraints" => spread: spread::Spread,
    /// Fills what a Pod Security level needs. `true` means `{level: restricted}`.
    "podSecurity" => pod_security: pod_security::PodSecurity,
    /// With `true`, restarts the pods when the data of a ConfigMap or Secret in the input that they use changes.
    "restartOnChange" => restart_on_change: restart::RestartOnChange,
    /// Adds the narrowest PodSecurityPolicy, with its RBAC, before Kubernetes 1.25. `true` means `{}`.
    "podSecurityPolicy" => pod_security_policy: psp::PodSecurityPolicy,
    /// Adds a budget where there is none and it can't block a drain. `true` means `{maxUnavailable: 1}`.
    "podDisruptionBudget" => budget: budget::PodDisruptionBudget,
    /// The image that `caulk try` ran each container with. Any other is an error.
    "triedWith" => tried_with: TriedWith,
    /// Ids of warnings and notes that are accepted.
    "ignore" => ignore: ignore::Ignore,
}

impl Keys {
    /// Those that ask for something. A rule with none can't fail to apply.
    pub fn asking(&self) -> impl Iterator<Item = WrittenKey> {
        self.written().filter(|key| key.asks_for_something)
    }
}

fn cancelled_skip<'p>(plan: &Plan<'p>) -> Option<Cancelled<'p>> {
    let mut last_first = plan.rules.iter().map(|rule| &rule.scope).filter(|scope| scope.skip.is_some()).rev();
    let by = last_first.next().filter(|scope| scope.skip == Some(false) && !scope.is_narrow())?;
    let exemption = last_first.find(|scope| scope.is_narrow()).filter(|scope| scope.skip == Some(true))?;
    Some(Cancelled { key: "skip", exemption, by })
}

/// The rule that accepts findings with this id. `skip` has no say in that.
pub fn ignoring<'p>(rules: impl DoubleEndedIterator<Item = &'p Rule>, id: Id) -> Option<&'p Scope> {
    let last_first = rules.rev().filter_map(|rule| Some((&rule.scope, rule.keys.ignore.as_ref()?.setting())));
    let mut since_false = last_first.map_while(|(scope, ignore)| Some((scope, ignore?)));
    since_false.find(|(_, ignore)| ignore.0.contains(&id)).map(|(scope, _)| scope)
}

/// Whether a trial has run the workload that these rules are for.
pub fn is_tried(rules: &[&Rule]) -> bool {
    layers(rules, |keys| &keys.tried_with).for_workload().is_some()
}

/// The first rule under which a pod would be refused for an image that no lock describes.
pub fn lacking_a_bet(all: &[Rule]) -> Option<&Scope> {
    let target = |rule: &Rule| rule.scope.target.as_ref().map(ToString::to_string);
    let asking = all.iter().filter(|rule| asked(&rule.keys.pod_security).is_some());
    asking.map(|rule| (rule, target(rule))).find_map(|(rule, own_target)| {
        let is_beside = |other: &&Rule| {
            let is_for_its_containers =
                other.scope.containers.is_none() || other.scope.containers == rule.scope.containers;
            is_for_its_containers && (other.scope.target.is_none() || target(other) == own_target)
        };
        let switches = all.iter().filter(is_beside).filter_map(|other| other.keys.pod_security.as_ref());
        layers::resolve(switches)?.lack_a_bet().then_some(&rule.scope)
    })
}

/// Whether the last word of the rules is that no rule may change the object.
pub fn skips<'p>(rules: impl DoubleEndedIterator<Item = &'p Rule>) -> bool {
    layers::skips(rules.map(|rule| &rule.scope), None)
}

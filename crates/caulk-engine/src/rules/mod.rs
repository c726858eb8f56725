//! The keys of a rule. Each has one file or folder, and one line in the list below.

mod budget;
mod editor;
mod enforcement;
mod extra_args;
mod generator;
mod grounds;
mod ignore;
mod intent;
mod key;
mod layering;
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
mod spread;
mod strategy;
mod switch;
mod take_back;
mod token;
mod tolerations;
mod tried_with;
mod waiver;

use std::sync::{Arc, LazyLock};

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Version, Workload};
use caulk_yaml::{Path, Value};
use editor::{Editor, ObjectEditor};
pub use editor::{Fills, Mended};
use enforcement::{Enforced, Lack};
pub use generator::{Destination, Generated};
pub use grounds::{AllGrounds, Ground, Grounds};
pub use intent::Intent;
use key::{Declaration, Key};
pub use key::{Departure, Effect, Reach};
use layering::Resolved;
pub use layering::{KeyName, Relaxation};
pub use metadata::kept_from_deletion;
use schemars::JsonSchema;
pub use scope::{FileNumber, Scope};
use serde::Deserialize;
use switch::Switch;
pub use tried_with::{SCRATCH_PREFIX, TriedWith};
pub use waiver::{Control, Waiver, Waivers};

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

/// A workload, and what the rules that apply to it say.
#[derive(Clone)]
pub struct Plan<'p> {
    pub workload: Workload<'p>,
    pub settings: Arc<Settings<'p>>,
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

/// A resolved key, whichever it is.
pub trait AnyKey<'p> {
    fn name(&self) -> KeyName;
    fn relabel(&self, object: &mut Value, template: Option<&Path>);
    fn edit_object(&self, editor: &mut ObjectEditor<'_>);
    fn choose_containers(&self, editor: &mut Editor<'_, '_>);
    fn mend(&self, editor: &mut Editor<'_, '_>);
    fn judge(&self, plan: &Plan<'_>, surroundings: &Surroundings<'_>, report: &mut Report);
    fn lacks(&self, plan: &Plan<'_>, surroundings: &Surroundings<'_>) -> Vec<Lack>;
    fn warns(&self) -> bool;
    fn grounds(&self, grounds: &mut Grounds<'_>);
    fn is_stricter(&self, departure: &Departure<'_>) -> bool;
    fn relaxations(&self, containers: &[&str]) -> Vec<(&'p Scope, Relaxation)>;
    fn cancelled_exemption(&self, containers: &[&str]) -> Option<(&'p Scope, &'p Scope)>;
    /// `None` unless it asks for something.
    fn declaration(&self) -> Option<Declaration>;
}

impl<'p, K: Key> AnyKey<'p> for Resolved<'p, K> {
    fn name(&self) -> KeyName {
        self.key
    }
    fn relabel(&self, object: &mut Value, template: Option<&Path>) {
        K::relabel(self, object, template);
    }
    fn edit_object(&self, editor: &mut ObjectEditor<'_>) {
        editor.apply(self);
    }
    fn choose_containers(&self, editor: &mut Editor<'_, '_>) {
        editor.choose_containers(self);
    }
    fn mend(&self, editor: &mut Editor<'_, '_>) {
        editor.apply(self);
    }
    fn judge(&self, plan: &Plan<'_>, surroundings: &Surroundings<'_>, report: &mut Report) {
        K::judge(self, &plan.workload, &plan.waivers, surroundings, report);
    }
    fn lacks(&self, Plan { workload, waivers, .. }: &Plan<'_>, surroundings: &Surroundings<'_>) -> Vec<Lack> {
        let applies = K::DECLARATION.applies_to(workload, surroundings);
        if applies { K::lacks(self, workload, waivers, surroundings) } else { Vec::new() }
    }
    fn warns(&self) -> bool {
        self.get().is_some_and(Key::warns)
    }
    fn grounds(&self, grounds: &mut Grounds<'_>) {
        if AnyKey::declaration(self).is_some() {
            K::grounds(self, grounds);
        }
    }
    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        let setting =
            departure.container().map_or(self.get(), |container| self.for_container(container.name()).or(self.get()));
        setting.is_some_and(|setting| setting.is_stricter(departure))
    }
    fn relaxations(&self, containers: &[&str]) -> Vec<(&'p Scope, Relaxation)> {
        self.relaxations(containers)
    }
    fn cancelled_exemption(&self, containers: &[&str]) -> Option<(&'p Scope, &'p Scope)> {
        self.cancelled_exemption(containers)
    }
    fn declaration(&self) -> Option<Declaration> {
        self.get().filter(|setting| !setting.only_exempts()).map(Key::declaration)
    }
}

/// A key that asks for less than a floor does, and the rule that has made it so, if one has.
pub type Weakening<'p> = (&'static str, Option<&'p Scope>, Relaxation);

macro_rules! keys {
    ($($(#[doc = $doc:literal])+ $name:literal => $field:ident: $key:ty,)*) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        pub struct Keys {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $field: Option<Switch<$key>>,)*
        }

        impl Keys {
            pub const NAMES: &[&str] = &[$($name),*];
            const DECLARATIONS: &[Declaration] = &[$(<$key>::DECLARATION),*];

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

        /// The rules that apply to an object, in order, and each key as they leave it.
        pub struct Settings<'p> {
            pub rules: Vec<&'p Rule>,
            enforced: Option<Box<Enforced<'p>>>,
            $($field: Resolved<'p, $key>,)*
        }

        impl<'p> Settings<'p> {
            pub fn resolve(rules: Vec<&'p Rule>, version: Version) -> Self {
                Self { enforced: Enforced::among(&rules, version), ..Self::layered(rules, version) }
            }

            fn layered(rules: Vec<&'p Rule>, version: Version) -> Self {
                $(let $field = {
                    static ID: LazyLock<String> = LazyLock::new(|| kebab_case($name));
                    let words = rules.iter().map(|rule| (&rule.scope, rule.keys.$field.as_ref()));
                    Resolved::new(KeyName { name: $name, id: &ID }, <$key>::DECLARATION.reach == Reach::Containers, words, version)
                };)*
                Self { rules, enforced: None, $($field),* }
            }

            /// In the order in which they apply.
            pub fn keys(&self) -> [&dyn AnyKey<'p>; Keys::NAMES.len()] {
                [$(&self.$field),*]
            }

            pub fn below(&self, floor: &Settings<'_>, containers: &[&str], version: Version) -> Vec<Weakening<'p>> {
                let mut found = Vec::new();
                $(found.extend(self.$field.below(&floor.$field, containers, version).into_iter().map(|(by, how)| ($name, by, how)));)*
                found
            }
        }

        /// Makes the objects that keys add, once all workloads are final.
        pub fn generate(plans: &[Plan<'_>], all: &[Rule], surroundings: &Surroundings<'_>, report: &mut Report) -> Vec<Generated> {
            let general = Settings::resolve(all.iter().filter(|rule| rule.scope.target.is_none()).collect(), surroundings.version());
            let top_level = || plans.iter().filter(|plan| surroundings.release.is_top_level(&plan.workload));
            let mut generated = Vec::new();
            $(if all.iter().any(|rule| rule.keys.$field.is_some()) {
                let plans = top_level().filter(|plan| <$key>::DECLARATION.applies_to(&plan.workload, surroundings) && !plan.waivers.cancel(<$key>::DECLARATION));
                let plans: Vec<_> = plans.map(|plan| (&plan.workload, &plan.settings.$field)).collect();
                generated.extend(<$key>::generate(&plans, &general.$field, surroundings, report));
            })*
            generated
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
    /// Sets the replica count, which needs a `target`, or raises it to `min`. An autoscaler's stays.
    "replicas" => replicas: replicas::Replicas,
    /// Fills any part of the pod template that the chart leaves out. The name `"*"` means each container.
    "podDefaults" => pod_defaults: pod_fragment::PodDefaults,
    /// Arguments to append, unless the container's own end in them already.
    "extraArgs" => extra_args: extra_args::ExtraArgs,
    /// Fills absent requests and limits, and raises requests to `min`.
    "resources" => resources: resources::Resources,
    /// Fills absent probes. `true` means `{readiness: auto}`.
    "probes" => probes: probes::Probes,
    /// Tolerations to append, unless the pod tolerates the same already.
    "tolerations" => tolerations: tolerations::Tolerations,
    /// Constraints to append, each unless the chart has one for its topology key.
    "topologySpreadConstraints" => spread: spread::Spread,
    /// With `auto`, turns the token off for a pod that has no use for it.
    "serviceAccountToken" => token: token::ServiceAccountToken,
    /// Fills what a Pod Security level needs. `true` means `{level: restricted}`.
    "podSecurity" => pod_security: pod_security::PodSecurity,
    /// With `true`, restarts the pods when the data of a ConfigMap or Secret in the input that they use changes.
    "restartOnChange" => restart_on_change: restart::RestartOnChange,
    /// Adds the narrowest PodSecurityPolicy, with its RBAC, before Kubernetes 1.25. `true` means `{}`.
    "podSecurityPolicy" => pod_security_policy: psp::PodSecurityPolicy,
    /// Adds a budget where there is none and it can't block a drain. `true` means `{maxUnavailable: 1}`.
    "podDisruptionBudget" => budget: budget::PodDisruptionBudget,
    /// The image that a trial ran each container with. Any other is an error.
    "triedWith" => tried_with: TriedWith,
    /// Ids of warnings and notes that are accepted.
    "ignore" => ignore: ignore::Ignore,
}

impl Keys {
    /// A level is enforced by its own field, which a later rule may turn off.
    pub fn enforce_the_level(&mut self) {
        if let Some(Switch::Set(settings)) = &mut self.pod_security {
            settings.enforce.get_or_insert(true);
        }
    }

    /// Whether a user of these wants to know what is wrong with the budgets of the input.
    pub fn bear_on_budgets(&self) -> bool {
        self.replicas.is_some() || self.budget.is_some()
    }

    /// Those that ask for something. A rule with none can't fail to apply.
    pub fn asking(&self) -> impl Iterator<Item = WrittenKey> {
        self.written().filter(|key| key.asks_for_something)
    }
}

/// The key whose changes have this id in a report. Empty for an id that is no key's.
pub fn name_of(id: &str) -> &'static str {
    let is_it = |name: &&&str| name.chars().map(|c| c.to_ascii_lowercase()).eq(id.chars().filter(|c| *c != '-'));
    Keys::NAMES.iter().find(is_it).unwrap_or(&"")
}

fn kebab_case(name: &str) -> String {
    name.chars()
        .flat_map(|c| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]))
        .collect()
}

impl Settings<'_> {
    /// The object with the labels and annotations that the rules will give it and its pod, and no other change.
    pub fn relabel(&self, object: &Value, template: Option<&Path>) -> Value {
        let mut labelled = object.clone();
        self.keys().iter().for_each(|key| key.relabel(&mut labelled, template));
        labelled
    }

    /// The object `id` after the keys that are for any kind. Null if they remove it.
    pub fn edit_object(&self, id: usize, release: &Release<'_>, report: &mut Report) -> Value {
        let mut editor = ObjectEditor::new(id, release, report);
        self.keys().iter().for_each(|key| key.edit_object(&mut editor));
        editor.finish()
    }

    /// Whether a trial has run the workload that these are for.
    pub fn are_tried(&self) -> bool {
        self.tried_with.get().is_some()
    }
}

impl<'p> Plan<'p> {
    /// Applies each key, in order.
    pub fn mend(&self, fills: Fills, surroundings: &Surroundings<'_>, report: &mut Report) -> Mended<'p> {
        let mut editor = Editor::new(self.workload.clone(), &self.waivers, fills, surroundings, report);
        self.settings.keys().iter().for_each(|key| key.choose_containers(&mut editor));
        self.settings.keys().iter().for_each(|key| key.mend(&mut editor));
        editor.finish()
    }

    /// Reports where the workload falls short of what the keys ask.
    pub fn judge(&self, surroundings: &Surroundings<'_>, report: &mut Report) {
        if !self.workload.borrows_template() {
            self.settings.keys().iter().for_each(|key| key.judge(self, surroundings, report));
        }
        self.enforce(surroundings, report);
    }

    pub fn container_names(&self) -> Vec<&str> {
        self.workload.containers().map(|container| container.name()).collect()
    }

    pub fn cancelled_exemptions(&self) -> Vec<Cancelled<'p>> {
        if !self.settings.rules.iter().any(|rule| rule.scope.is_narrow()) {
            return Vec::new();
        }
        let containers = self.container_names();
        let of_keys = self.settings.keys().into_iter().filter_map(|key| {
            let (exemption, by) = key.cancelled_exemption(&containers)?;
            Some(Cancelled { key: key.name().name, exemption, by })
        });
        cancelled_skip(self).into_iter().chain(of_keys).collect()
    }
}

fn cancelled_skip<'p>(plan: &Plan<'p>) -> Option<Cancelled<'p>> {
    let mut last_first = plan.settings.rules.iter().map(|rule| &rule.scope).filter(|scope| scope.skip.is_some()).rev();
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

/// The first rule under which a pod would be refused for an image that no lock describes.
pub fn lacking_a_bet(all: &[Rule]) -> Option<&Scope> {
    let target = |rule: &Rule| rule.scope.target.as_ref().map(ToString::to_string);
    let asking = all.iter().filter(|rule| matches!(rule.keys.pod_security, Some(Switch::Set(_))));
    asking.map(|rule| (rule, target(rule))).find_map(|(rule, own_target)| {
        let is_beside = |other: &&Rule| {
            let is_for_its_containers =
                other.scope.containers.is_none() || other.scope.containers == rule.scope.containers;
            is_for_its_containers && (other.scope.target.is_none() || target(other) == own_target)
        };
        let settings = Settings::resolve(all.iter().filter(is_beside).collect(), Version::DEFAULT);
        settings.pod_security.get()?.lack_a_bet().then_some(&rule.scope)
    })
}

/// Whether the last word of the rules is that no rule may change the object.
pub fn skips<'p>(rules: impl DoubleEndedIterator<Item = &'p Rule>) -> bool {
    layering::skipper(rules.map(|rule| &rule.scope), None).is_some()
}

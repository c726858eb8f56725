//! What a key of a rule is: what it declares about itself, and the stages that it can take part in.

use caulk_k8s::{Container, Workload};
use caulk_yaml::{Path, Value};

use super::editor::{Editor, ObjectEditor};
use super::enforcement::Lack;
use super::generator::Generated;
use super::grounds::{Ground, Grounds};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::report::{Id, Report};
use crate::surroundings::Surroundings;

/// All that the pipeline needs to know of a key, so that it names none.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub effect: Effect,
    pub reach: Reach,
    /// Whether it is an error to give the key to every workload.
    pub needs_target: bool,
    /// Whether the key is idle unless all objects are in sight, as they aren't at admission.
    pub needs_whole_release: bool,
    /// The findings that say that a workload didn't get what the key asks, beside those that any key may cause.
    pub shortfalls: &'static [Id],
    /// What a waiver calls each thing that a workload may [lack](Key::lacks).
    pub controls: &'static [Control],
}

/// A place where a locked key wrote one value, and the output has another.
pub struct Departure<'a> {
    pub path: &'a Path,
    /// Null for what the key removed.
    pub wanted: &'a Value,
    pub found: &'a Value,
    /// As it is in the output. For a generated object, the one that it was made for.
    pub workload: Option<&'a Workload<'a>>,
    pub surroundings: &'a Surroundings<'a>,
}

impl<'a> Departure<'a> {
    pub fn container(&self) -> Option<Container<'a>> {
        Some(self.workload?.container_at(self.path)?.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Replaces what the chart set. A result that is invalid is an error.
    Overrides,
    /// Adds what the chart leaves out. What conflicts with the rest of the pod is taken back, with a warning.
    Fills,
    /// Adds objects to the release, which takes a whole release.
    MakesObjects,
    /// Changes only the report.
    Reports,
}

/// What a key reads and changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// A pod template, container by container, so that a rule's `containers` narrows it.
    Containers,
    /// A pod template as a whole.
    Pod,
    /// The workload around it, such as its replica count.
    Workload,
    /// Objects of any kind.
    AnyObject,
}

impl Reach {
    pub fn needs_a_pod(self) -> bool {
        matches!(self, Self::Containers | Self::Pod)
    }
}

impl Declaration {
    pub const fn new(effect: Effect, reach: Reach) -> Self {
        let needs_whole_release = matches!(effect, Effect::MakesObjects);
        Self { effect, reach, needs_target: false, needs_whole_release, shortfalls: &[], controls: &[] }
    }

    #[must_use]
    pub const fn with_controls(self, controls: &'static [Control]) -> Self {
        Self { controls, ..self }
    }

    /// Whether the key can do anything for the workload, where caulk runs now.
    pub fn applies_to(self, workload: &Workload<'_>, surroundings: &Surroundings<'_>) -> bool {
        !(self.reach.needs_a_pod() && workload.borrows_template())
            && (!self.needs_whole_release || surroundings.release.situation.is_whole_release)
    }

    #[must_use]
    pub const fn falling_short_with(self, shortfalls: &'static [Id]) -> Self {
        Self { shortfalls, ..self }
    }
}

/// A key implements the stages that it has a part in. It works on values, and never sees text.
pub trait Key: Setting {
    const DECLARATION: Declaration;

    /// The declaration, for a key whose settings change it.
    fn declaration(&self) -> Declaration {
        Self::DECLARATION
    }

    /// Gives an object the labels and annotations that the key will, so that targets can be matched first.
    fn relabel(_: &Resolved<'_, Self>, _object: &mut Value, _template: Option<&Path>) {}

    /// Changes or removes an object of any kind, before any workload is mended. Generated objects get their turn last.
    fn edit_object(_: &Resolved<'_, Self>, _editor: &mut ObjectEditor<'_>) {}

    /// Adds or removes containers, before any key mends, so that all keys take the result for the chart's.
    fn choose_containers(_: &Resolved<'_, Self>, _editor: &mut Editor<'_, '_>) {}

    /// Changes one workload. Called where some rule has the key.
    fn mend(_: &Resolved<'_, Self>, _editor: &mut Editor<'_, '_>) {}

    /// Adds or changes other objects. Called once for a whole release, if the policy has the key anywhere.
    ///
    /// `general` holds the rules without a target.
    fn generate<'a>(
        _plans: &[(&'a Workload<'a>, &'a Resolved<'a, Self>)],
        _general: &Resolved<'_, Self>,
        _surroundings: &'a Surroundings<'_>,
        _report: &mut Report,
    ) -> Vec<Generated> {
        Vec::new()
    }

    /// Judges one workload. Called for every workload, also where no rule has the key.
    fn judge(_: &Resolved<'_, Self>, _: &Workload<'_>, _: &Waivers<'_>, _: &Surroundings<'_>, _: &mut Report) {}

    /// What a workload doesn't have of what the key asks, for `enforce` and for waivers.
    fn lacks(_: &Resolved<'_, Self>, _: &Workload<'_>, _: &Waivers<'_>, _: &Surroundings<'_>) -> Vec<Lack> {
        Vec::new()
    }

    /// Whether some of those are warnings where nothing is enforced.
    fn warns(&self) -> bool {
        false
    }

    /// Notes what the result rests on, besides what the key changes. Called for each workload that the key asks something of.
    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        if Self::DECLARATION.effect != Effect::Reports {
            grounds.note(Ground::Same, grounds.workload.spec_path(&[]));
        }
    }

    /// Whether what a later file put in the place of the key's own value is at least as strict. If not, a locked rule
    /// refuses it.
    fn is_stricter(&self, _: &Departure<'_>) -> bool {
        false
    }
}

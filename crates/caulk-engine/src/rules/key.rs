//! What a key of a rule is: what it declares about itself, and the stages that it can take part in.

use caulk_k8s::Workload;
use caulk_yaml::{Path, Value};

use super::editor::{Editor, ObjectEditor};
use super::generator::Generated;
use super::layers::Layers;
use super::switch::Setting;
use super::waiver::Waivers;
use crate::report::{Id, Report};
use crate::surroundings::Surroundings;

/// All that the pipeline needs to know of a key, so that it names none.
#[derive(Clone, Copy)]
pub struct Declaration {
    /// The id of its changes in a report: the key, in kebab-case.
    pub id: &'static str,
    pub effect: Effect,
    pub reach: Reach,
    /// Whether it is an error to give the key to every workload.
    pub needs_target: bool,
    /// Whether it is only a note if the target matches nothing, because the key's own work makes that so.
    pub may_match_nothing: bool,
    /// Whether the key is idle unless all objects are in sight, as they aren't at admission.
    pub needs_whole_release: bool,
    /// Whether a user of the key wants to know what is wrong with the budgets of the input.
    pub bears_on_budgets: bool,
    /// Whether `containers` narrows the key.
    pub is_per_container: bool,
    /// The findings that say that a workload didn't get what the key asks, beside those that any key may cause.
    pub shortfalls: &'static [Id],
}

/// One way in which a workload isn't as a key asks.
pub struct Shortfall {
    pub path: Path,
    /// A clause. It names containers and gives no index, so that it stays the same when they move.
    pub what: String,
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
    /// A pod template.
    Pod,
    /// The workload around it, such as its replica count.
    Workload,
    /// Objects of any kind.
    AnyObject,
}

impl Declaration {
    pub const fn new(id: &'static str, effect: Effect, reach: Reach) -> Self {
        let needs_whole_release = matches!(effect, Effect::MakesObjects);
        Self {
            id,
            effect,
            reach,
            needs_target: false,
            may_match_nothing: false,
            needs_whole_release,
            bears_on_budgets: false,
            is_per_container: false,
            shortfalls: &[],
        }
    }

    #[must_use]
    pub const fn per_container(self) -> Self {
        Self { is_per_container: true, ..self }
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
    fn relabel(_layers: &Layers<'_, Self>, _object: &mut Value, _template: Option<&Path>) {}

    /// Changes or removes an object of any kind, before any workload is mended. Generated objects get their turn last.
    fn edit_object(_layers: &Layers<'_, Self>, _editor: &mut ObjectEditor<'_>) {}

    /// Adds or removes containers, before any key mends, so that all keys take the result for the chart's.
    fn choose_containers(_layers: &Layers<'_, Self>, _editor: &mut Editor<'_, '_>) {}

    /// Changes one workload. Called where some rule has the key.
    fn mend(_layers: &Layers<'_, Self>, _editor: &mut Editor<'_, '_>) {}

    /// Adds or changes other objects. Called once for a whole release, if the policy has the key anywhere.
    ///
    /// `general` holds the rules without a target.
    fn generate<'a>(
        _plans: &[(&'a Workload<'a>, Layers<'a, Self>)],
        _general: &Layers<'_, Self>,
        _surroundings: &'a Surroundings<'_>,
        _report: &mut Report,
    ) -> Vec<Generated> {
        Vec::new()
    }

    /// Judges one workload. Called for every workload, also where no rule has the key.
    fn judge(_: &Layers<'_, Self>, _: &Workload<'_>, _: &Waivers<'_>, _: &Surroundings<'_>, _: &mut Report) {}

    /// For `locked`: where the workload has a value that is worse than what the key would have filled.
    fn shortfalls(_: &Layers<'_, Self>, _: &Workload<'_>, _: &Waivers<'_>, _: &Surroundings<'_>) -> Vec<Shortfall> {
        Vec::new()
    }
}

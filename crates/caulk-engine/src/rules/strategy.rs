//! `strategy`: a Deployment's `strategy`, or a StatefulSet's or DaemonSet's `updateStrategy`, as one consistent choice.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Count, resource};
use caulk_yaml::{Path, Value, map};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::grounds::Grounds;
use super::key::{Declaration, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::checks::upgrade;
use crate::report::{Finding, Id, Severity};

const ROLLING: &str = "rollingUpdate";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct Strategy {
    /// `Recreate` is for Deployments, and `OnDelete` for StatefulSets and DaemonSets.
    r#type: Option<Type>,
    /// Laid over the chart's. Without `type`, a workload that doesn't roll keeps its own strategy.
    rolling_update: Option<RollingUpdate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(inline)]
enum Type {
    RollingUpdate,
    Recreate,
    OnDelete,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
#[schemars(inline)]
struct RollingUpdate {
    /// For Deployments and DaemonSets: a number of pods, or a percentage.
    #[schemars(with = "IntOrString")]
    max_surge: Value,
    /// A number of pods, or a percentage.
    #[schemars(with = "IntOrString")]
    max_unavailable: Value,
    /// For StatefulSets: the lowest ordinal that is updated.
    partition: Option<u32>,
}

/// The strategies that one kind accepts.
struct KindStrategies {
    kind: &'static str,
    field: &'static str,
    /// Its type beside `RollingUpdate`.
    other_type: Type,
    /// The keys of its `rollingUpdate`.
    tunings: &'static [&'static str],
}

const BY_KIND: [KindStrategies; 3] = [
    KindStrategies {
        kind: "Deployment",
        field: "strategy",
        other_type: Type::Recreate,
        tunings: &["maxSurge", "maxUnavailable"],
    },
    KindStrategies {
        kind: "StatefulSet",
        field: "updateStrategy",
        other_type: Type::OnDelete,
        tunings: &["partition", "maxUnavailable"],
    },
    KindStrategies {
        kind: "DaemonSet",
        field: "updateStrategy",
        other_type: Type::OnDelete,
        tunings: &["maxSurge", "maxUnavailable"],
    },
];

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::RollingUpdate => "RollingUpdate",
            Self::Recreate => "Recreate",
            Self::OnDelete => "OnDelete",
        }
    }
}

impl RollingUpdate {
    fn to_value(&self) -> Value {
        map! {"maxSurge" => &self.max_surge, "maxUnavailable" => &self.max_unavailable, "partition" => self.partition.map(i64::from)}
    }
}

impl Setting for Strategy {
    fn spelling_of(word: &str) -> Option<String> {
        matches!(word, "RollingUpdate" | "Recreate" | "OnDelete").then(|| format!("{{type: {word}}}"))
    }

    fn check(&self) -> Result<(), Invalid> {
        let Some(rolling) = &self.rolling_update else {
            return match self.r#type {
                Some(_) => Ok(()),
                None => Err(Invalid::new("this sets nothing", "add `type` or `rollingUpdate`")),
            };
        };
        if self.chosen_type() != Type::RollingUpdate {
            return Err(Invalid::new("only the type `RollingUpdate` takes this", "keep one of them").at(ROLLING));
        }
        for (key, count) in [("maxSurge", &rolling.max_surge), ("maxUnavailable", &rolling.max_unavailable)] {
            if count.is_set() && !matches!(Count::of(count), Some(Count::Pods(0..) | Count::Percent(0..))) {
                let invalid =
                    Invalid::new("this is not a count of pods", "write a whole number, or a percentage such as 25%");
                return Err(invalid.at(key).at(ROLLING));
            }
        }
        Ok(())
    }

    fn refine(&mut self, later: &Self) {
        let rolling = match (self.rolling_update.take(), &later.rolling_update) {
            (Some(earlier), Some(later)) => Some(RollingUpdate {
                max_surge: later.max_surge.or(&earlier.max_surge).clone(),
                max_unavailable: later.max_unavailable.or(&earlier.max_unavailable).clone(),
                partition: later.partition.or(earlier.partition),
            }),
            (earlier, later) => later.clone().or(earlier),
        };
        *self = Self {
            r#type: later.r#type.or(self.r#type.filter(|earlier| *earlier == Type::RollingUpdate)),
            rolling_update: rolling.filter(|_| later.chosen_type() == Type::RollingUpdate),
        };
    }
}

impl Key for Strategy {
    const DECLARATION: Declaration = Declaration::new(Effect::Overrides, Reach::Workload);

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let Some(wanted) = resolved.get() else { return };
        let workload = editor.snapshot();
        // A rule for all workloads is bound to meet kinds that it isn't for.
        let severity = if resolved.sources().any(|(scope, _)| scope.target.is_some()) {
            Severity::Warning
        } else {
            Severity::Info
        };
        let mut unplaced = |what: String| {
            let finding = Finding::new(
                severity,
                Id::SettingUnplaced,
                format!("a {} has no place for {what}", workload.kind.kind),
            );
            editor.tell(Path::of(&["spec"]), finding.help("narrow the rule's target"));
        };
        let Some(accepted) =
            BY_KIND.iter().find(|accepted| workload.is(accepted.kind) && resource::is_built_in(&workload.value))
        else {
            return unplaced("`strategy`".into());
        };
        let new_type = wanted.chosen_type();
        if new_type != Type::RollingUpdate && new_type != accepted.other_type {
            return unplaced(format!("the strategy `{}`", new_type.name()));
        }
        let mut tunings = wanted.rolling_update.as_ref().map(RollingUpdate::to_value).unwrap_or_default();
        for (key, _) in tunings.clone().entries().iter().filter(|(key, _)| !accepted.tunings.contains(&key.as_str())) {
            unplaced(format!("`{ROLLING}.{key}`"));
            tunings = tunings.without(key);
        }
        if wanted.r#type.is_none() && !tunings.has_children() {
            return;
        }

        let path = Path::of(&["spec", accepted.field]);
        let held = workload.value.at(&path);
        if wanted.r#type.is_none() && held["type"].str() == accepted.other_type.name() {
            let message =
                format!("it keeps the chart's `{}`, which `{ROLLING}` doesn't apply to", accepted.other_type.name());
            return editor.tell(path, Finding::note(Id::StrategyKept, message));
        }
        let chosen = match new_type {
            Type::RollingUpdate => with_tunings(held, &tunings, accepted),
            _ => held.without(ROLLING),
        };
        editor.set(&path, chosen.with("type", new_type.name()), "the policy sets the strategy");
        let is_at_risk = upgrade::leaves_a_default(accepted.kind, held, new_type.name());
        // Where the live object is in sight, the preview of the upgrade tells for sure.
        let release = editor.surroundings.release;
        if is_at_risk && !release.situation.is_live && !release.sees_live_workloads() {
            let under = if new_type == Type::Recreate { "Helm 4 or another server-side apply" } else { "Helm 3 or 4" };
            let message =
                format!("if it is installed already, an upgrade to `{}` fails under {under}", new_type.name());
            let help = upgrade::command_that_clears(&editor.workload().value, &path).unwrap_or_default();
            editor.tell(path, Finding::warning(Id::StrategyUpgrade, message).help(help));
        }
    }

    fn grounds(_: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.spec(&["strategy", "updateStrategy"]);
    }
}

impl Strategy {
    fn chosen_type(&self) -> Type {
        self.r#type.unwrap_or(Type::RollingUpdate)
    }
}

fn with_tunings(held: &Value, tunings: &Value, accepted: &KindStrategies) -> Value {
    let mut rolling = held[ROLLING].clone();
    for (key, value) in tunings.entries() {
        rolling = rolling.with(key, value);
    }
    // A DaemonSet either surges or takes pods away, and does the second unless it is told not to.
    let is_on = |count: &Value| Count::of(count).is_some_and(|count| count.among(100) > 0);
    if accepted.kind == "DaemonSet" {
        if is_on(&tunings["maxSurge"]) && tunings["maxUnavailable"].is_null() {
            rolling = rolling.with("maxUnavailable", 0);
        } else if is_on(&tunings["maxUnavailable"]) && tunings["maxSurge"].is_null() && is_on(&rolling["maxSurge"]) {
            rolling = rolling.with("maxSurge", 0);
        }
    }
    if rolling.is_set() { held.with(ROLLING, rolling) } else { held.clone() }
}

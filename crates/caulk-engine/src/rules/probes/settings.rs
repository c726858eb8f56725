//! The settings of `probes`.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::{PROBE_HANDLERS, Version, decode};
use caulk_yaml::{Text, Value};
use k8s_openapi::api::core::v1::Probe as ProbeField;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rules::switch::Setting;

const AUTO: &str = "auto";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Probes {
    /// A Probe, `false`, or `auto` for a guessed TCP check of the serving port.
    #[schemars(schema_with = "choice_schema")]
    liveness: Option<Choice>,
    /// A Probe, `false`, or `auto` for the container's liveness probe, or else a TCP check of the serving port.
    #[schemars(schema_with = "choice_schema")]
    readiness: Option<Choice>,
    /// A Probe, `false`, or `auto` for the container's liveness probe, or else a TCP check of the serving port.
    #[schemars(schema_with = "choice_schema")]
    startup: Option<Choice>,
    /// With `true`, `auto` guesses a TCP check where it has no liveness probe to copy.
    guess: Option<bool>,
    /// Whether a trial has seen the guesses pass.
    #[serde(skip)]
    pub is_guess_proven: bool,
}

/// What the policy says of one kind of probe.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Value")]
pub enum Choice {
    /// `false`.
    Off,
    /// `timings` is what later rules laid over `auto`, or null.
    Auto {
        timings: Value,
    },
    Explicit(Value),
}

impl From<Value> for Choice {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(false) => Self::Off,
            _ if value.str() == AUTO => Self::Auto { timings: Value::Null },
            _ => Self::Explicit(value),
        }
    }
}

fn choice_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [generator.subschema_for::<ProbeField>(), {"enum": [AUTO, false]}]})
}

fn handlers(probe: &Value) -> usize {
    PROBE_HANDLERS.iter().filter(|handler| probe[handler].is_set()).count()
}

impl Choice {
    fn check(&self) -> Result<(), Invalid> {
        match self {
            Self::Off | Self::Auto { .. } => Ok(()),
            Self::Explicit(probe) if handlers(probe) > 1 => Err(Invalid::new(
                "this probe has two handlers",
                "keep one of `httpGet`, `tcpSocket`, `grpc` and `exec`",
            )),
            Self::Explicit(probe) if probe.is_map() => decode::check::<ProbeField>(probe),
            Self::Explicit(_) => Err(Invalid::new(
                "expected `auto`, `false` or a probe",
                "write `auto`, or one like `{httpGet: {path: /, port: 80}}`",
            )),
        }
    }

    fn refined(&self, later: &Self) -> Self {
        let merged = |earlier, later| overlay(earlier, later, Mode::Override, ProbeKind::Liveness.field());
        match (self, later) {
            (Self::Auto { timings }, Self::Explicit(more)) if handlers(more) == 0 => {
                Self::Auto { timings: merged(timings, more) }
            }
            (Self::Auto { timings: earlier } | Self::Explicit(earlier), Self::Explicit(more)) => {
                Self::Explicit(merged(earlier, more))
            }
            _ => later.clone(),
        }
    }
}

impl Probes {
    /// In the order of [`ProbeKind::ALL`].
    fn choices(&self) -> [Option<&Choice>; 3] {
        [self.liveness.as_ref(), self.readiness.as_ref(), self.startup.as_ref()]
    }

    /// The probes that the policy wants filled.
    pub fn wanted(&self) -> impl Iterator<Item = (ProbeKind, &Choice)> {
        let choices = ProbeKind::ALL.into_iter().zip(self.choices());
        choices.filter_map(|(kind, choice)| Some((kind, choice.filter(|choice| !matches!(choice, Choice::Off))?)))
    }

    pub fn shun_readiness(&self) -> bool {
        matches!(self.readiness, Some(Choice::Off))
    }

    /// `None` if neither the policy nor a trial says.
    pub fn may_guess(&self) -> Option<bool> {
        self.guess.or(self.is_guess_proven.then_some(true))
    }
}

impl Setting for Probes {
    fn when_true() -> Option<Self> {
        Some(Self { readiness: Some(Choice::Auto { timings: Value::Null }), ..Self::default() })
    }

    fn spelling_of(word: &str) -> Option<String> {
        (word == AUTO).then(|| "{readiness: auto}".into())
    }

    fn check(&self) -> Result<(), Invalid> {
        for (choice, kind) in self.choices().into_iter().zip(ProbeKind::ALL) {
            choice.map_or(Ok(()), Choice::check).at(kind.key())?;
        }
        Ok(())
    }

    fn refine(&mut self, later: &Self) {
        let choices = [&mut self.liveness, &mut self.readiness, &mut self.startup];
        for (earlier, later) in choices.into_iter().zip(later.choices()) {
            if let Some(later) = later {
                *earlier = Some(earlier.as_ref().map_or_else(|| later.clone(), |earlier| earlier.refined(later)));
            }
        }
        self.guess = later.guess.or(self.guess);
        self.is_guess_proven |= later.is_guess_proven;
    }

    fn below(&self, floor: &Self, _: Version) -> Vec<Text> {
        let is_wanted = |choice: Option<&Choice>| !matches!(choice, None | Some(Choice::Off));
        let mut fields = Vec::new();
        for ((ours, theirs), kind) in self.choices().into_iter().zip(floor.choices()).zip(ProbeKind::ALL) {
            fields.extend((is_wanted(theirs) && !is_wanted(ours)).then(|| kind.key().into()));
        }
        fields.extend((floor.guess == Some(true) && self.guess != Some(true)).then(|| "guess".into()));
        fields
    }

    fn only_exempts(&self) -> bool {
        self.wanted().next().is_none()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProbeKind {
    Liveness,
    Readiness,
    Startup,
}

impl ProbeKind {
    /// Liveness comes first, since the others may copy it.
    pub const ALL: [Self; 3] = [Self::Liveness, Self::Readiness, Self::Startup];

    /// In the policy.
    pub fn key(self) -> &'static str {
        match self {
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
            Self::Startup => "startup",
        }
    }

    /// In a container.
    pub fn field(self) -> &'static str {
        match self {
            Self::Liveness => "livenessProbe",
            Self::Readiness => "readinessProbe",
            Self::Startup => "startupProbe",
        }
    }
}

//! `enforce: true`: what a rule asks must hold, whoever has put it there.
//!
//! Each key says what a workload lacks. A lack is an error if it is one both under the enforcing rules alone and under all
//! rules. The first leaves out what others add, and the second allows for their exemptions.

use caulk_k8s::{Version, Violation, Workload};
use caulk_yaml::{Path, Text};
use foldhash::HashSet;

use super::waiver::Control;
use super::{Plan, Rule, Settings};
use crate::report::{Finding, Id, Report, Severity};
use crate::surroundings::Surroundings;

/// Something that a key asks for, and a workload doesn't have.
pub struct Lack {
    control: Control,
    path: Path,
    /// Tells it from others at the same place.
    item: Text,
    what: String,
    why: Option<String>,
    /// For one that is a warning even where nothing is enforced.
    warning: Option<Id>,
}

impl Lack {
    /// `what` is a clause, such as "container `web` has no readinessProbe".
    pub fn new(control: impl Into<Control>, path: Path, what: String) -> Self {
        let item = path.field().unwrap_or_default().into();
        Self { control: control.into(), path, item, what, why: None, warning: None }
    }

    /// Why caulk leaves it so. Without that, it is taken to be something that caulk would mend.
    #[must_use]
    pub fn because(self, why: Option<impl Into<String>>) -> Self {
        Self { why: why.map(Into::into), ..self }
    }

    #[must_use]
    pub fn of_item(self, item: impl Into<Text>) -> Self {
        Self { item: item.into(), ..self }
    }

    #[must_use]
    pub fn warning_with(self, id: Id) -> Self {
        Self { warning: Some(id), ..self }
    }

    fn violation(&self, workload: &Workload<'_>) -> Violation {
        let container = workload.container_at(&self.path).map(|(container, _)| container.name());
        Violation::new(self.control.name(), container, self.item.clone())
    }

    fn finding(&self, severity: Severity, workload: &Workload<'_>) -> Finding {
        let (id, control) = (self.warning.unwrap_or(Id::RequirementUnmet), self.control.name());
        let why = self.why.as_ref().map(|why| format!("; {why}")).unwrap_or_default();
        let finding = Finding::new(severity, id, format!("{} ({control}){why}", self.what));
        let finding =
            if self.why.is_some() { finding } else { finding.help("caulk adds this when it mends the workload") };
        finding.about(workload.id, &workload.value, self.path.clone()).of_violation(self.violation(workload))
    }
}

/// The two sets of rules that a lack is held against.
pub struct Enforced<'p> {
    alone: Settings<'p>,
    /// Without the rules of trials: only a person makes an exception.
    with_exemptions: Settings<'p>,
}

impl<'p> Enforced<'p> {
    pub fn among(rules: &[&'p Rule], version: Version) -> Option<Box<Self>> {
        let only =
            |counts: fn(&&Rule) -> bool| Settings::layered(rules.iter().copied().filter(counts).collect(), version);
        rules.iter().any(|rule| rule.scope.enforce).then(|| {
            let (alone, with_exemptions) = (only(|it| it.scope.enforce), only(|it| it.keys.tried_with.is_none()));
            Box::new(Self { alone, with_exemptions })
        })
    }
}

impl Plan<'_> {
    /// Reports what the workload lacks: as an error where that is enforced, and as an exemption where it is waived.
    pub fn enforce(&self, surroundings: &Surroundings<'_>, report: &mut Report) {
        let Self { workload, settings, waivers } = self;
        let is_wanted = settings.enforced.is_some() || !waivers.0.is_empty();
        let lacks = |settings: &Settings<'_>| {
            let keys = settings.keys().into_iter().filter(|key| is_wanted || key.warns());
            Vec::from_iter(keys.flat_map(|key| key.lacks(self, surroundings)))
        };
        let enforced = settings.enforced.as_ref().map(|it| lacks(&it.alone)).unwrap_or_default();
        let enforced: HashSet<_> = enforced.iter().map(|lack| lack.violation(workload).requirement).collect();
        for lack in lacks(settings.enforced.as_ref().map_or(settings, |it| &it.with_exemptions)) {
            let is_enforced = !enforced.is_empty() && enforced.contains(&lack.violation(workload).requirement);
            let finding = lack.finding(if is_enforced { Severity::Error } else { Severity::Warning }, workload);
            match waivers.find(lack.control, workload.container_at(&lack.path).map(|(container, _)| container)) {
                Some(waiver) => report.exempt(waiver.exemption(workload, lack.control, finding)),
                None if is_enforced || lack.warning.is_some() => report.add(finding),
                None => {}
            }
        }
    }
}

//! What is wrong with an object, as data. Two are compared by this, and never by their messages.

use caulk_yaml::{Text, Value};
use foldhash::HashMap;

use crate::Quantity;

#[derive(Clone, Debug)]
pub struct Violation {
    pub requirement: Requirement,
    pub extent: Extent,
}

/// It holds names and no index, so that it stays the same when items move in their lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    /// A Pod Security control, a quota, or a rule of the API server.
    pub control: Text,
    pub container: Option<Text>,
    /// The field, or the volume, port or resource.
    pub field: Text,
}

/// By how much a requirement is missed.
#[derive(Clone, Debug)]
pub enum Extent {
    Whole,
    /// Less is better.
    Amount(Quantity),
    /// Fewer are better.
    Names(Vec<Text>),
    /// Any other value may be worse.
    Exactly(Value),
}

impl Violation {
    pub fn new(control: impl Into<Text>, container: Option<&str>, field: impl Into<Text>) -> Self {
        let requirement =
            Requirement { control: control.into(), container: container.map(Text::from), field: field.into() };
        Self { requirement, extent: Extent::Whole }
    }

    #[must_use]
    pub fn by(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }
}

/// Those of an earlier state of an object.
#[derive(Default)]
pub struct KnownViolations(HashMap<Requirement, Vec<Extent>>);

impl KnownViolations {
    pub fn add(&mut self, violation: Violation) {
        self.0.entry(violation.requirement).or_default().push(violation.extent);
    }

    /// Whether `new` is one of them, and no worse than it was.
    pub fn cover(&self, new: &Violation) -> bool {
        self.0.get(&new.requirement).into_iter().flatten().any(|old| match (&new.extent, old) {
            (Extent::Whole, Extent::Whole) => true,
            (Extent::Amount(new), Extent::Amount(old)) => new <= old,
            (Extent::Names(new), Extent::Names(old)) => new.iter().all(|name| old.contains(name)),
            (Extent::Exactly(new), Extent::Exactly(old)) => new == old,
            _ => false,
        })
    }
}

impl FromIterator<Violation> for KnownViolations {
    fn from_iter<I: IntoIterator<Item = Violation>>(violations: I) -> Self {
        let mut known = Self::default();
        violations.into_iter().for_each(|violation| known.add(violation));
        known
    }
}

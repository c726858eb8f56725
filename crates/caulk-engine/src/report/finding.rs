//! Something that the user should know.

use std::borrow::Cow;

use caulk_k8s::{Extent, Resource, Violation};
use caulk_yaml::{Location, Path, Text, Value, words};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::catalog::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    /// What people call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Info => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: Id,
    pub severity: Severity,
    pub message: Cow<'static, str>,
    pub help: Cow<'static, str>,
    pub subject: Option<Box<Subject>>,
    /// In the input or the policy. For a subject, the host fills it in from the path.
    pub location: Option<Location>,
    /// A second place, such as the locked rule that the first gets round.
    pub related: Option<Box<Location>>,
    /// Whether it needs no decision, and so is only counted unless all is asked for.
    pub is_routine: bool,
    /// Whether the policy has yet to say what it wants here. `ignore` is no answer to that.
    pub awaits_a_choice: bool,
    /// Whether `help` is for this case, and not the general remedy of the id.
    pub has_own_help: bool,
}

/// The object that a finding is about.
#[derive(Clone, Debug)]
pub struct Subject {
    pub object: usize,
    /// The object whose `ignore` list applies: for a budget, that of a workload under it.
    pub owner: usize,
    pub resource: Resource,
    pub path: Path,
    /// The chart's template or the package's file.
    pub source: Option<Text>,
    violation: Option<Box<Violation>>,
}

impl Finding {
    pub fn new(severity: Severity, id: Id, message: impl Into<Cow<'static, str>>) -> Self {
        let mut message = message.into();
        // There may be several for each workload, and `format!` leaves as much room again.
        if let Cow::Owned(text) = &mut message {
            text.shrink_to_fit();
        }
        Self {
            id,
            severity,
            message,
            help: id.remedy().into(),
            subject: None,
            location: None,
            related: None,
            is_routine: false,
            awaits_a_choice: false,
            has_own_help: false,
        }
    }

    pub fn error(id: Id, message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Severity::Error, id, message)
    }

    pub fn warning(id: Id, message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Severity::Warning, id, message)
    }

    pub fn note(id: Id, message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Severity::Info, id, message)
    }

    /// Replaces the general remedy of the id with one for this case.
    #[must_use]
    pub fn help(self, help: impl Into<Cow<'static, str>>) -> Self {
        Self { help: help.into(), has_own_help: true, is_routine: false, ..self }
    }

    /// Marks a note as one that needs no decision. New help undoes that.
    #[must_use]
    pub fn routine(self) -> Self {
        Self { is_routine: self.severity == Severity::Info, ..self }
    }

    #[must_use]
    pub fn awaiting_a_choice(self) -> Self {
        Self { awaits_a_choice: true, ..self }
    }

    #[must_use]
    pub fn about(self, object: usize, value: &Value, path: Path) -> Self {
        let subject =
            Subject { object, owner: object, resource: Resource::of(value), path, source: None, violation: None };
        Self { subject: Some(Box::new(subject)), ..self }
    }

    #[must_use]
    pub fn owned_by(mut self, owner: usize) -> Self {
        if let Some(subject) = &mut self.subject {
            subject.owner = owner;
        }
        self
    }

    /// Call it after [`Self::about`].
    #[must_use]
    pub fn of_violation(mut self, violation: Violation) -> Self {
        if let Some(subject) = &mut self.subject {
            subject.violation = Some(violation.into());
        }
        self
    }

    /// What is wrong with `object`, to compare with another state of it.
    pub fn violation(&self, object: &Value) -> Violation {
        let Some(subject) = &self.subject else { return Violation::new(self.id.name(), None, "") };
        if let Some(violation) = &subject.violation {
            return Violation::clone(violation);
        }
        let (entry, value) = (words::list(&self.location, 1), object.at(&subject.path));
        let extent = if value.has_children() { Extent::Whole } else { Extent::Exactly(value.clone()) };
        Violation::new(self.id.name(), None, format!("{entry} {}", subject.path)).by(extent)
    }

    pub fn is_a_violation(&self) -> bool {
        self.severity == Severity::Error || self.subject.as_ref().is_some_and(|subject| subject.violation.is_some())
    }

    #[must_use]
    pub fn located(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    #[must_use]
    pub fn related_to(self, location: Option<Location>) -> Self {
        Self { related: location.map(Box::new), ..self }
    }

    pub fn object(&self) -> Option<usize> {
        self.subject.as_ref().map(|subject| subject.object)
    }

    /// The message, led by the object that it is about.
    pub fn headline(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{}: {}", subject.resource, self.message),
            None => self.message.to_string(),
        }
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", self.id.name())?;
        map.serialize_entry("severity", &self.severity)?;
        map.serialize_entry("message", &self.message)?;
        map.serialize_entry("help", &self.help)?;
        if let Some(subject) = &self.subject {
            map.serialize_entry("resource", &subject.resource)?;
            if !subject.path.is_empty() {
                map.serialize_entry("path", &subject.path)?;
            }
            if let Some(source) = &subject.source {
                map.serialize_entry("source", source)?;
            }
        }
        if let Some(FileAndLine { file, line }) = self.location.as_ref().map(FileAndLine::of) {
            map.serialize_entry("file", file)?;
            if let Some(line) = line {
                map.serialize_entry("line", &line)?;
            }
        }
        if let Some(related) = &self.related {
            map.serialize_entry("related", &FileAndLine::of(related))?;
        }
        map.end()
    }
}

/// A place, as a report gives it.
#[derive(serde::Serialize)]
pub struct FileAndLine<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl<'a> FileAndLine<'a> {
    pub fn of(location: &'a Location) -> Self {
        Self { file: &location.source.name, line: location.known_line() }
    }
}

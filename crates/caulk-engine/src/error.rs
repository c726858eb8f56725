//! Why a run could not be made at all.

use caulk_yaml::Location;

use crate::report::{Finding, Id};

/// A bad call, policy or input, or findings that forbid any output. It shows as what, where, and what to do.
#[derive(Debug)]
pub struct Error(Box<Finding>);

impl Error {
    pub fn new(id: Id, message: impl Into<String>, help: impl Into<String>) -> Self {
        Finding::error(id, message.into()).help(help.into()).into()
    }

    pub fn of_yaml(id: Id, error: caulk_yaml::Error) -> Self {
        Self::new(id, error.to_string(), error.problem.help()).located(error.location)
    }

    pub fn located(self, location: Location) -> Self {
        self.0.located(location).into()
    }

    pub fn into_finding(self) -> Finding {
        *self.0
    }

    /// The id of the finding, as `caulk explain` lists them.
    pub fn id(&self) -> &'static str {
        self.0.id.name()
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self(Box::new(finding))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(location) = &self.0.location {
            write!(f, "{location}: ")?;
        }
        write!(f, "{}; {}", self.0.headline(), self.0.help)
    }
}

impl std::error::Error for Error {}

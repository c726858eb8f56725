//! Why an image couldn't be read, and what to do about it.
//!
//! No message quotes a URL or a server's words, since either may hold a credential.

use std::io;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct ReadFailure {
    pub message: String,
    pub help: String,
    pub(super) kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureKind {
    /// The connection broke, so another attempt may work.
    Interrupted,
    /// The server answered with an error.
    Status(u16),
    Other,
}

impl ReadFailure {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), kind: FailureKind::Other }
    }

    /// For an image that caulk will never be able to read.
    pub fn unusable(message: impl Into<String>) -> Self {
        Self::new(message, "use another image, or record this one as unknown with `--exclude`")
    }

    #[must_use]
    pub(super) fn because(self, kind: FailureKind) -> Self {
        Self { kind, ..self }
    }
}

/// Readers hand a failure up through the decompressors.
impl From<ReadFailure> for io::Error {
    fn from(failure: ReadFailure) -> Self {
        Self::other(failure)
    }
}

impl From<io::Error> for ReadFailure {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::unusable(format!("a layer is damaged: {error}")))
    }
}

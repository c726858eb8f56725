//! A text that isn't what it is meant to be, such as an image's name or a quantity.

use std::borrow::Cow;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct Malformed {
    pub message: String,
    pub help: Cow<'static, str>,
}

impl Malformed {
    pub fn new(message: impl Into<String>, help: impl Into<Cow<'static, str>>) -> Self {
        Self { message: message.into(), help: help.into() }
    }

    /// `what` has its article: "a digest".
    pub fn is_not(text: &str, what: &str, help: impl Into<Cow<'static, str>>) -> Self {
        Self::new(format!("`{text}` is not {what}"), help)
    }
}

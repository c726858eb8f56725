//! A mistake in a policy: what, where, and what to do.

use std::fmt;

use serde::de::{Expected, Unexpected};

use crate::value::Path;
use crate::words;

const UNKNOWN_KEY: &str = "unknown key";

#[derive(Debug, thiserror::Error)]
#[error("{message}; {help}")]
pub struct Invalid {
    /// From the value that was checked.
    pub path: Path,
    pub message: String,
    pub help: String,
}

impl Invalid {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into(), help: help.into() }
    }

    /// From an error whose text gives the problem, a semicolon and the remedy.
    pub fn of(error: impl fmt::Display) -> Self {
        let text = error.to_string();
        let (message, help) = text.rsplit_once("; ").unwrap_or((&text, "see `caulk schema` for what belongs here"));
        Self::new(message, help)
    }

    pub fn is_unknown_key(&self) -> bool {
        self.message.starts_with(UNKNOWN_KEY)
    }

    pub fn unknown_key(key: &str, known: &[&str]) -> Self {
        Self::new(format!("{UNKNOWN_KEY} `{key}`"), words::did_you_mean(key, known)).at(key)
    }
}

/// Places a mistake inside the value that holds it.
pub trait Within: Sized {
    #[must_use]
    fn under(self, path: impl FnOnce() -> Path) -> Self;

    #[must_use]
    fn at(self, key: &str) -> Self {
        self.under(|| Path::of(&[key]))
    }

    #[must_use]
    fn at_index(self, index: usize) -> Self {
        self.under(|| Path::default().index(index))
    }
}

impl Within for Invalid {
    fn under(self, path: impl FnOnce() -> Path) -> Self {
        Self { path: path().join(&self.path), ..self }
    }
}

impl<T> Within for Result<T, Invalid> {
    fn under(self, path: impl FnOnce() -> Path) -> Self {
        self.map_err(|invalid| invalid.under(path))
    }
}

impl serde::de::Error for Invalid {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::of(message)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = in_plain_words(&expected.to_string());
        let (found, help) = match (found, expected.as_str()) {
            (Unexpected::Bool(_), "a string") => {
                ("a boolean", "put it in quotes: YAML reads yes, no, on and off as booleans")
            }
            (Unexpected::Signed(_) | Unexpected::Unsigned(_) | Unexpected::Float(_), "a string") => {
                ("a number", "put it in quotes")
            }
            (Unexpected::Str(text), "a whole number") if text.parse::<i64>().is_ok() => {
                ("a string", "remove the quotes")
            }
            (Unexpected::Str("true" | "false"), _) => ("a string", "remove the quotes"),
            (Unexpected::Seq, "a mapping") => ("a list", "remove the dashes"),
            (Unexpected::Unit, _) => ("nothing", "give it a value, or indent the lines below it"),
            (found, "a list") => (name_of(found), "start each item with `- `"),
            (found, _) => (name_of(found), "see `caulk schema` for what belongs here"),
        };
        Self::new(format!("expected {expected}, found {found}"), help)
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let range = if expected.starts_with('u') { "from 0 up" } else { "that fits in 32 bits" };
        Self::new("this number is out of range", format!("write {} {range}", in_plain_words(&expected)))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value `{variant}`"), words::did_you_mean(variant, expected))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown_key(field, expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("`{field}` is missing"), format!("add `{field}`"))
    }
}

/// Names the kind of a value without the value, which may be a secret.
fn name_of(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Str(_) => "a string",
        Unexpected::Seq => "a list",
        Unexpected::Map => "a mapping",
        _ => "a number",
    }
}

/// serde names what it expects in Rust's terms.
fn in_plain_words(expected: &str) -> String {
    match expected {
        "i32" | "i64" | "u32" | "u64" => "a whole number",
        "a sequence" => "a list",
        "IntOrString" | "enum IntOrString" => "a number or a string",
        "a map" => "a mapping",
        _ if expected.starts_with("struct ") || expected.starts_with(char::is_uppercase) => "a mapping",
        _ => expected,
    }
    .into()
}

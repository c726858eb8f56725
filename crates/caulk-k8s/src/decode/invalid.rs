//! A mistake in a value: what, where, and what to do.

use std::fmt;

use caulk_yaml::{Path, words};
use serde::de::{Expected, Unexpected};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct Invalid {
    /// From the value that was checked.
    pub path: Path,
    pub message: String,
    pub help: String,
    pub mistake: Mistake,
}

/// The kinds of mistake that some reader treats in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    UnknownKey,
    /// Its help only points to the schema of a policy, so the reader of any other format gives its own.
    WithoutRemedy,
    Other,
}

impl Invalid {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into(), help: help.into(), mistake: Mistake::Other }
    }

    /// `what` has its article: "a digest".
    pub fn is_not(text: &str, what: &str, help: impl Into<String>) -> Self {
        Self::new(format!("`{text}` is not {what}"), help)
    }

    pub fn without_remedy(message: impl Into<String>) -> Self {
        Self { mistake: Mistake::WithoutRemedy, ..Self::new(message, "see `caulk schema` for what belongs here") }
    }

    pub fn unknown_key(key: &str, known: &[&str]) -> Self {
        let invalid = Self::new(format!("unknown key `{key}`"), words::did_you_mean(key, known));
        Self { mistake: Mistake::UnknownKey, ..invalid }.at(key)
    }

    pub fn is_unknown_key(&self) -> bool {
        self.mistake == Mistake::UnknownKey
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
    /// serde hands over the error of a `try_from` as text alone, so the remedy is found after its last semicolon.
    fn custom<T: fmt::Display>(error: T) -> Self {
        let text = error.to_string();
        match text.rsplit_once("; ") {
            Some((message, help)) => Self::new(message, help),
            None => Self::without_remedy(text),
        }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = Expectation::of(expected);
        let message = format!("expected {expected}, found {}", name_of(found));
        let help = match (found, expected) {
            (Unexpected::Bool(_), Expectation::Text) => "put it in quotes: YAML reads yes, no, on and off as booleans",
            (Unexpected::Signed(_) | Unexpected::Unsigned(_) | Unexpected::Float(_), Expectation::Text) => {
                "put it in quotes"
            }
            (Unexpected::Str(text), Expectation::WholeNumber) if text.parse::<i64>().is_ok() => "remove the quotes",
            (Unexpected::Str("true" | "false"), _) => "remove the quotes",
            (Unexpected::Seq, Expectation::Mapping) => "remove the dashes",
            (Unexpected::Unit, _) => "give it a value, or indent the lines below it",
            (_, Expectation::List) => "start each item with `- `",
            _ => return Self::without_remedy(message),
        };
        Self::new(message, help)
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let is_unsigned = expected.to_string().starts_with('u');
        let range = if is_unsigned { "from 0 up" } else { "that fits in 32 bits" };
        Self::new("this number is out of range", format!("write {} {range}", Expectation::of(expected)))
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
        Unexpected::Unit => "nothing",
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Str(_) => "a string",
        Unexpected::Seq => "a list",
        Unexpected::Map => "a mapping",
        _ => "a number",
    }
}

/// What belongs in a place, in a user's terms.
enum Expectation {
    Text,
    WholeNumber,
    List,
    Mapping,
    Other(String),
}

impl Expectation {
    /// serde tells it only as text, and in Rust's terms.
    fn of(expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        match expected.as_str() {
            "a string" => Self::Text,
            "i32" | "i64" | "u32" | "u64" => Self::WholeNumber,
            "a sequence" | "a list" => Self::List,
            "IntOrString" | "enum IntOrString" => Self::Other("a number or a string".into()),
            "a map" | "a mapping" => Self::Mapping,
            name if name.starts_with("struct ") || name.starts_with(char::is_uppercase) => Self::Mapping,
            _ => Self::Other(expected),
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "a string",
            Self::WholeNumber => "a whole number",
            Self::List => "a list",
            Self::Mapping => "a mapping",
            Self::Other(words) => words,
        })
    }
}

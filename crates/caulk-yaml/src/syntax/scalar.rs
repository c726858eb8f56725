//! What an unquoted scalar means, and so which strings need quotes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Number;

use super::error::Problem;
use super::scan;
use crate::value::Value;

/// Kubernetes' tools disagree on one thing: whether `yes`, `no`, `on` and `off` are booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// They are. Helm and the API server agree.
    Kubectl,
    /// They are strings, as in kustomize's strategic merge patches.
    Kustomize,
}

/// The types that a tag can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Null,
    Bool,
    Number,
    /// Base64, which stands for the text that it encodes.
    Binary,
    /// yq writes it before each `<<`.
    Merge,
    /// `!!str`, and any tag that isn't known.
    String,
}

impl Tag {
    /// `name` is what follows `!!`, for a tag of that form.
    pub fn named(name: Option<&str>) -> Self {
        match name {
            Some("null") => Self::Null,
            Some("bool") => Self::Bool,
            Some("int" | "float") => Self::Number,
            Some("binary") => Self::Binary,
            Some("merge") => Self::Merge,
            _ => Self::String,
        }
    }
}

/// What a plain scalar means; `None` if it is a string.
#[inline(always)]
pub fn resolve(text: &str, dialect: Dialect) -> Result<Option<Value>, Problem> {
    const LONGEST_WORD: usize = "false".len();
    let may_be_a_word = text.len() <= LONGEST_WORD
        && matches!(
            text.bytes().next().map(|first| first.to_ascii_lowercase()),
            None | Some(b'~' | b'n' | b't' | b'f' | b'y' | b'o')
        );
    if may_be_a_word || starts_like_a_number(text) { number_or_word(text, dialect) } else { Ok(None) }
}

#[inline(never)]
fn number_or_word(text: &str, dialect: Dialect) -> Result<Option<Value>, Problem> {
    let takes_words = dialect == Dialect::Kubectl;
    Ok(match text {
        _ if starts_like_a_number(text) => match text {
            ".nan" | ".NaN" | ".NAN" => return Err(Problem::NotFinite),
            _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => return Err(Problem::NotFinite),
            _ => number(text).map(Value::Number),
        },
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if takes_words => Some(Value::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if takes_words => Some(Value::Bool(false)),
        _ => None,
    })
}

/// Like [`resolve`], for a scalar with a tag, be it quoted or not.
pub fn resolve_tagged(text: &str, tag: Tag) -> Result<Option<Value>, Problem> {
    match tag {
        Tag::String | Tag::Merge => return Ok(None),
        Tag::Binary => return decoded(text).map(Some).ok_or(Problem::NotText),
        Tag::Null | Tag::Bool | Tag::Number => {}
    }
    match (tag, resolve(text, Dialect::Kubectl)?) {
        (Tag::Null, value @ Some(Value::Null))
        | (Tag::Bool, value @ Some(Value::Bool(_)))
        | (Tag::Number, value @ Some(Value::Number(_))) => Ok(value),
        _ => Err(Problem::WrongTag),
    }
}

fn decoded(base64: &str) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(base64.replace(['\n', '\r'], "")).ok()?;
    String::from_utf8(bytes).ok().map(Value::from)
}

fn starts_like_a_number(text: &str) -> bool {
    matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.'))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Number> {
    let without_separators;
    let text = if text.contains('_') && !text.starts_with('.') {
        without_separators = text.replace('_', "");
        &without_separators
    } else {
        text
    };
    integer(text).or_else(|| float(text))
}

/// Go's integer syntax, in which a leading zero means octal.
fn integer(text: &str) -> Option<Number> {
    let magnitude = unsigned(text);
    let (digits, radix) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&magnitude[2..], 16),
        [b'0', b'o' | b'O', ..] => (&magnitude[2..], 8),
        [b'0', b'b' | b'B', ..] => (&magnitude[2..], 2),
        [b'0', _, ..] => (magnitude, 8),
        _ => (magnitude, 10),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn float(text: &str) -> Option<Number> {
    /// Up to here a float holds every integer, and JSON writes a whole one without a point.
    const EXACT: f64 = (1u64 << 53) as f64;
    let value: f64 = text.parse().ok()?;
    if value.fract() == 0.0 && value.abs() <= EXACT { Some((value as i64).into()) } else { Number::from_f64(value) }
}

/// Where a scalar stands. Inside brackets, more characters have a meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Brackets {
    Inside,
    Outside,
}

/// Whether every YAML dialect reads `text`, written bare, as that string.
pub fn can_be_plain(text: &str, brackets: Brackets) -> bool {
    let Some(first) = text.chars().next() else { return false };
    let starts_well = if starts_like_a_number(text) {
        is_quantity_or_flag(text)
    } else {
        (first.is_ascii_alphabetic() || !"?:,[]{}#&*!|>'\"%@` =<".contains(first))
            && matches!(resolve(text, Dialect::Kubectl), Ok(None))
    };
    // Most strings are names, and need no closer look.
    if text.bytes().all(scan::is_of_a_name) {
        return starts_well;
    }
    starts_well
        && !text.ends_with([' ', ':'])
        && text.chars().all(|c| is_printable(c) && !(brackets == Brackets::Inside && ",[]{}?:".contains(c)))
        && !text.as_bytes().windows(2).any(|pair| pair == b": " || pair == b" #")
}

/// `100m`, `64Mi` and `--flag` start as numbers do, but no dialect takes them for one.
fn is_quantity_or_flag(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    matches!(unit, "m" | "Ki" | "Mi" | "Gi" | "Ti")
        || text.strip_prefix("--").is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// Whether a character stands for itself, rather than needing an escape.
pub fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

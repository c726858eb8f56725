//! The words in which the tables say what a valid object looks like.

use caulk_yaml::{Value, is_same_key};

use super::inspector::Inspector;
use super::place::Place;
use crate::names;

/// A rule that a table can't express. It is given the map that the rule stands in.
pub type Check = fn(&mut Inspector<'_>, Place<'_>);

/// What holds for a map.
// With its tag first, the name of a field is at one place in all variants, and is compared without a jump.
#[repr(u8)]
pub enum Constraint {
    /// The field is there, and not empty.
    Needs(&'static str, Expected),
    May(&'static str, Expected),
    /// Checked if the map has this field.
    With(&'static str, Check),
    Always(Check),
    ExactlyOne(&'static [&'static str]),
    AtMostOne(&'static [&'static str]),
    /// No two items of this list have the same value for that field.
    Unique(&'static str, &'static str),
    /// This list has at most so many items.
    Longest(&'static str, usize),
    Also(&'static [Constraint]),
}

impl Constraint {
    /// Whether it speaks of this one field.
    #[inline(always)]
    pub fn is_for(&self, field: &str) -> bool {
        let (Self::Needs(name, _)
        | Self::May(name, _)
        | Self::With(name, _)
        | Self::Unique(name, _)
        | Self::Longest(name, _)) = self
        else {
            return false;
        };
        is_same_key(name, field)
    }
}

/// What a value looks like. The text beside a test ends the sentence "it must be …".
pub enum Expected {
    Any,
    Flag,
    Range(i64, i64),
    OneOf(&'static [&'static str]),
    Text(fn(&str) -> bool, &'static str),
    Such(fn(&Value) -> bool, &'static str),
    /// For the fields in which the empty string stands for the default.
    OrEmpty(&'static Expected),
    List(&'static Expected),
    Map(&'static [Constraint]),
    /// A map whose keys the user chooses: the test of a key, and what a value looks like.
    Entries(fn(&str) -> bool, &'static Expected),
}

use Expected::{Range, Text};

pub const INT32: i64 = i32::MAX as i64;

pub const NATURAL: Expected = Range(0, INT32);
pub const POSITIVE: Expected = Range(1, INT32);
pub const SECONDS: Expected = Range(0, i64::MAX);
pub const PORT: Expected = Range(1, 65535);

pub const TEXT: Expected = Text(|_| true, "a string");
pub const DNS_LABEL: Expected = Text(names::is_dns_label, "at most 63 lower-case letters, digits and `-`");
pub const SUBDOMAIN: Expected = Text(names::is_dns_subdomain, "a name of lower-case letters, digits, `-` and `.`");
pub const QUALIFIED_NAME: Expected = Text(names::is_qualified_name, "spelt like the key of a label");
pub const LABEL_VALUE: Expected =
    Text(names::is_label_value, "a string of at most 63 letters, digits, `-`, `_` and `.`");
pub const LABELS: Expected = Expected::Entries(names::is_qualified_name, &LABEL_VALUE);
pub const RELATIVE_PATH: Expected = Text(names::is_descending_path, "a relative path without `..`");
pub const DIRECT_PATH: Expected = Text(names::is_direct_path, "a path without `..`");

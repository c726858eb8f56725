//! Why a text can't be read or rewritten. No message quotes the text, which may be a Secret's.

use granit_parser::{ErrorKind, ScanError};

use super::scan;
use crate::limits;
use crate::source::Location;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Error {
    pub problem: Problem,
    pub location: Location,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("not valid YAML: {cause}")]
    Syntax { cause: String, help: &'static str },
    /// Holds what to do.
    #[error("kubectl would not read this line as other YAML readers do")]
    Ambiguous(&'static str),
    #[error("there are more than {} documents", limits::DOCUMENTS)]
    TooManyDocuments,
    #[error("there are more than {} keys and values", limits::VALUES)]
    TooManyValues,
    #[error("values are nested more than {} deep", limits::DEPTH)]
    TooDeep,
    #[error("aliases stand for more than {} values", limits::EXPANSION)]
    TooManyAliases,
    #[error("this alias has no anchor before it")]
    UnknownAlias,
    #[error("this alias stands for a value that contains it")]
    CircularAlias,
    #[error("a key must be a string, a number or a boolean")]
    BadKey,
    #[error("`<<` merges a mapping or a list of mappings, and this is neither")]
    BadMerge,
    #[error("infinity and NaN are not values that Kubernetes takes")]
    NotFinite,
    #[error("this value is not of the type that its tag names")]
    WrongTag,
    #[error("this `!!binary` value is not the base64 of UTF-8 text, so kubectl would refuse or garble it")]
    NotText,
    #[error("caulk can't edit this document without changing what the rest of it means")]
    Unverified,
}

impl Problem {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Syntax { help, .. } | Self::Ambiguous(help) => help,
            Self::TooManyDocuments | Self::TooManyValues => "split the input into parts",
            Self::TooDeep => "flatten the document; real manifests are a third as deep at most",
            Self::TooManyAliases => "write the repeated values out, or repeat fewer of them",
            Self::UnknownAlias => "define the anchor first, or put quotes around a value that starts with `*`",
            Self::CircularAlias => "move the alias out of its anchor's value",
            Self::BadKey => "if this is a template's `{{ }}`, render it first with `helm template`",
            Self::BadMerge => "give `<<` an alias of a mapping, or quote it to make it an ordinary key",
            Self::NotFinite => "put quotes around it to make it a string",
            Self::WrongTag | Self::NotText => "remove the tag",
            Self::Unverified => "this is a bug in caulk; exempt the object with `skip: true`, and report it",
        }
    }

    /// The problem behind a parser's error, and its offset.
    pub(super) fn of_parser(error: &ScanError, text: &str) -> (Self, usize) {
        let mut offset = error.marker().byte_offset().unwrap_or(0);
        if *error.kind() == ErrorKind::TabInPlainScalar {
            // The parser points at the value before the tab.
            offset += text.get(offset..).and_then(|rest| rest.find('\t')).unwrap_or(0);
        }
        let mut nearby = text.get(..scan::line_end(text, offset)).unwrap_or_default().lines().rev().take(2);
        let help = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return (Self::TooDeep, offset),
            _ if nearby.any(|line| line.contains('\u{a0}')) => {
                "this line or the one above has a no-break space (U+00A0); use an ordinary one"
            }
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar
            | ErrorKind::TabInBlockIndentation => "indent with spaces, not tabs",
            ErrorKind::MappingValueNotAllowed => {
                "check the indentation of this line and the one above, and quote a value that holds `: `"
            }
            ErrorKind::CommentNotSeparated => "put a space before the `#`",
            ErrorKind::UnknownQuotedScalarEscape => "write a backslash as `\\\\`, or use single quotes",
            ErrorKind::BomInsideDocument => "files with a byte order mark were joined; save them without it",
            _ => "check the indentation, quotes and brackets on this line and just above it",
        };
        (Self::Syntax { cause: error.info().to_string(), help }, offset)
    }
}

//! The `version` that stands beside the image in an operator's resource. The operator picks flags and configuration
//! by it, and never by the tag.

use crate::images::split;

pub enum Following {
    Unchanged,
    Becomes(String),
    /// The tags don't show what it should be.
    Unknown,
}

/// What `version` must be once the image `old` has become `new`.
pub fn following(version: &str, old: &str, new: &str) -> Following {
    let (old_tag, new_tag) = (split(old).1, split(new).1);
    let (stated, now) = (number_in(version), number_in(new_tag));
    if old_tag == new_tag || version == new_tag || now.is_some() && (now == stated || now == number_in(old_tag)) {
        return Following::Unchanged;
    }
    match now.filter(|_| stated.is_some() && stated == number_in(old_tag)) {
        Some(number) => Following::Becomes(format!("{}{number}", if version.starts_with('v') { "v" } else { "" })),
        None => Following::Unknown,
    }
}

/// `2.53.4`, for `v2.53.4-distroless`.
fn number_in(tag: &str) -> Option<&str> {
    let number = tag.strip_prefix('v').unwrap_or(tag).split(['-', '_', '+']).next()?;
    Some(number).filter(|number| number.split('.').all(|part| part.parse::<u32>().is_ok()))
}

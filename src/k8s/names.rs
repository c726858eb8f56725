//! The syntax of names and labels.

pub const LONGEST_LABEL: usize = 63;
pub const LONGEST_SUBDOMAIN: usize = 253;

fn is_word(text: &str, is_letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    let is_edge = |byte: &u8| is_letter(byte) || byte.is_ascii_digit();
    bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|byte| is_edge(byte) || inner.contains(byte))
}

/// What a namespace, a container or a volume may be called.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= LONGEST_LABEL && is_word(text, u8::is_ascii_lowercase, b"-")
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not the name of a namespace; use at most 63 lower-case letters, digits and `-`")]
pub struct BadNamespace(String);

pub fn namespace(text: &str) -> Result<crate::value::Text, BadNamespace> {
    if is_dns_label(text) { Ok(text.into()) } else { Err(BadNamespace(text.into())) }
}

fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= LONGEST_SUBDOMAIN && text.split('.').all(|part| is_word(part, u8::is_ascii_lowercase, b"-"))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= LONGEST_LABEL && is_word(text, u8::is_ascii_alphabetic, b"-_.")
}

/// The key of a label, an annotation or a taint, or the name of a resource.
pub fn is_qualified_name(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// `name`, cut to leave room within `longest` for a hash of `seed`, and that hash.
pub fn hashed(name: &str, seed: &str, longest: usize) -> String {
    // FNV-1a. Names outlive releases of caulk, so this must not follow a library's choice of hash.
    let hash = seed.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let stem = &name[..name.floor_char_boundary(longest - "-01234567".len())];
    format!("{}-{hash:08x}", stem.trim_end_matches(['-', '.']))
}

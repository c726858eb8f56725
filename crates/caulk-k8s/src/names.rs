//! The syntax of names and labels.

use caulk_yaml::Text;

use crate::decode::Invalid;

pub const LONGEST_LABEL: usize = 63;
pub const LONGEST_SUBDOMAIN: usize = 253;

#[inline]
fn is_word(text: &(impl AsRef<[u8]> + ?Sized), is_letter: impl Fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_ref();
    let is_edge = |byte: &u8| is_letter(byte) || byte.is_ascii_digit();
    bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_made_of(text: &str, marks: &[u8]) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

/// What a namespace, a container or a volume may be called.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= LONGEST_LABEL && is_word(text, u8::is_ascii_lowercase, b"-")
}

pub fn namespace(text: &str) -> Result<Text, Invalid> {
    if is_dns_label(text) {
        return Ok(text.into());
    }
    Err(Invalid::is_not(text, "the name of a namespace", "use at most 63 lower-case letters, digits and `-`"))
}

/// What most objects may be called.
pub fn is_dns_subdomain(text: &str) -> bool {
    let mut parts = text.as_bytes().split(|&byte| byte == b'.');
    text.len() <= LONGEST_SUBDOMAIN && parts.all(|part| is_word(part, u8::is_ascii_lowercase, b"-"))
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= LONGEST_LABEL && is_word(text, u8::is_ascii_alphabetic, b"-_.")
}

/// The key of a label, an annotation or a taint, or the name of a resource.
pub fn is_qualified_name(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Unlike a label's, its prefix may have capitals.
pub fn is_annotation_key(text: &str) -> bool {
    is_qualified_name(text) || is_qualified_name(&text.to_lowercase())
}

/// A key of a ConfigMap or a Secret.
pub fn is_data_key(text: &str) -> bool {
    is_made_of(text, b"-_.") && text.len() <= LONGEST_SUBDOMAIN && text != "." && !text.starts_with("..")
}

pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
}

pub fn is_header_name(text: &str) -> bool {
    is_made_of(text, b"-")
}

pub fn is_port_name(text: &str) -> bool {
    text.len() <= 15 && is_dns_label(text) && !text.contains("--") && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub fn is_sysctl_name(text: &str) -> bool {
    text.len() <= LONGEST_SUBDOMAIN && text.split(['.', '/']).all(|part| is_word(part, u8::is_ascii_lowercase, b"-_"))
}

/// What a CSI driver may be called.
pub fn is_driver_name(text: &str) -> bool {
    text.len() <= LONGEST_LABEL && text.split('.').all(|part| is_word(part, u8::is_ascii_alphabetic, b"-"))
}

/// An entry of `search` in resolv.conf.
pub fn is_search_domain(text: &str) -> bool {
    let domain = text.strip_suffix('.').unwrap_or(text);
    let is_part = |part: &str| is_word(part.strip_prefix('_').unwrap_or(part), u8::is_ascii_lowercase, b"-_");
    text == "." || domain.len() <= LONGEST_SUBDOMAIN && domain.split('.').all(is_part)
}

/// Kubernetes still takes zeros before the numbers of an IPv4 address.
pub fn is_ip(text: &str) -> bool {
    let is_byte = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    text.split('.').count() == 4 && text.split('.').all(is_byte) || text.parse::<std::net::Ipv6Addr>().is_ok()
}

/// `user` or `DOMAIN\user`.
pub fn is_windows_user(text: &str) -> bool {
    let (domain, user) = text.split_once('\\').unwrap_or(("", text));
    domain.len() < 256
        && user.len() <= 104
        && !text.contains(|c: char| c.is_control())
        && !user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c))
        && user.contains(|c| c != '.' && c != ' ')
}

/// Whether no step of the path is `..`.
pub fn is_direct_path(text: &str) -> bool {
    text.split('/').all(|step| step != "..")
}

/// Whether the path stays inside the folder that it starts from.
pub fn is_descending_path(text: &str) -> bool {
    !text.starts_with('/') && is_direct_path(text)
}

/// `name`, cut to leave room within `longest` for a hash of `seed`, and that hash.
pub fn hashed(name: &str, seed: &str, longest: usize) -> String {
    // FNV-1a. Names outlive releases of caulk, so this must not follow a library's choice of hash.
    let hash = seed.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let stem = &name[..name.floor_char_boundary(longest - "-01234567".len())];
    format!("{}-{hash:08x}", stem.trim_end_matches(['-', '.']))
}

/// Whether `path` is `folder` or lies in it. `/data2` isn't within `/data`.
pub fn is_within(path: &str, folder: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}

//! References to container images, by the grammar of the distribution project, which every runtime follows.

use std::fmt;
use std::str::FromStr;

use caulk_yaml::{Text, words};

use crate::decode::Invalid;

/// Where an image is from unless its name says otherwise.
pub const DOCKER_HUB: &str = "docker.io";
/// The server behind it, which some charts name.
pub const DOCKER_HUB_SERVER: &str = "registry-1.docker.io";
const DEFAULT_TAG: &str = "latest";
const LONGEST_NAME: usize = 255;
const LONGEST_TAG: usize = 128;

/// A valid reference, with its name in full: `redis:7` shows as `docker.io/library/redis:7`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Image {
    /// The registry, a slash and the path.
    name: Text,
    tag: Option<Text>,
    digest: Option<Digest>,
}

/// The hash that names some content, such as `sha256:` and 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(Text);

/// What stands before an `@` and a slash may be a password, and isn't shown.
fn malformed(text: &str, what: &str, help: impl Into<String>) -> Invalid {
    let has_login = text.split_once('@').is_some_and(|(_, rest)| rest.contains('/'));
    let text = text.rsplit_once('@').filter(|_| has_login).map_or(text, |(_, rest)| rest);
    let shown = words::printable(&text[..text.floor_char_boundary(2 * LONGEST_NAME)]);
    Invalid::is_not(&format!("{}{shown}", if has_login { "…@" } else { "" }), what, help)
}

impl Image {
    /// The registry and the path, such as `docker.io/library/redis`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The host, with its port if it has one.
    pub fn registry(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The repository within the registry, such as `library/redis`.
    pub fn path(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().1
    }

    /// As written: `None` is not replaced by `latest`.
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.digest.as_ref()
    }

    /// What a runtime asks the registry for: the digest, or else the tag.
    pub fn version(&self) -> &str {
        self.digest().map(Digest::as_str).or(self.tag()).unwrap_or(DEFAULT_TAG)
    }

    #[must_use]
    pub fn with_digest(&self, digest: Option<Digest>) -> Self {
        Self { digest, ..self.clone() }
    }

    /// The same image under Docker Hub's usual name. A runtime keeps the other as it is written, and so does a lock.
    #[must_use]
    pub fn canonical(&self) -> Self {
        let name = if self.registry() == DOCKER_HUB_SERVER {
            [DOCKER_HUB, "/", self.path()].into_iter().collect()
        } else {
            self.name.clone()
        };
        Self { name, ..self.clone() }
    }

    /// With the tag `latest` if it has neither a tag nor a digest.
    #[must_use]
    pub fn with_default_tag(mut self) -> Self {
        if self.tag.is_none() && self.digest.is_none() {
            self.tag = Some(DEFAULT_TAG.into());
        }
        self
    }
}

impl FromStr for Image {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        const WHAT: &str = "an image name";
        let bad = |help| malformed(text, WHAT, help);
        if text.contains("://") {
            return Err(bad("leave out the scheme, such as `https://`"));
        }
        let (rest, digest) = match text.split_once('@') {
            Some((rest, digest)) => {
                (rest, Some(digest.parse().map_err(|error: Invalid| malformed(text, WHAT, error.help))?))
            }
            None => (text, None),
        };
        let (name, tag) = match rest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (rest, None),
        };
        let (registry, path) = match name.split_once('/') {
            Some(("index.docker.io", path)) => (DOCKER_HUB, path),
            Some((first, path)) if looks_like_registry(first) => (first, path),
            _ => (DOCKER_HUB, name),
        };
        let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };

        if tag.is_some_and(|tag| !is_tag(tag)) {
            Err(bad("a tag has 1 to 128 letters, digits, `_`, `.` and `-`, and starts with neither of the last two"))
        } else if !is_registry(registry) {
            Err(bad("a registry is a host name or an address, with an optional port"))
        } else if !path.split('/').all(is_path_part) {
            Err(bad("each part of its path is lower-case letters and digits, joined by `.`, `_`, `__` or dashes"))
        } else if library.len() + path.len() > LONGEST_NAME || registry.len() > LONGEST_NAME {
            Err(bad("a name has at most 255 characters"))
        } else if text.len() == 64 && is_hex(text) {
            Err(bad("an image's ID can't be pulled, so write its name"))
        } else {
            Ok(Self { name: [registry, "/", library, path].into_iter().collect(), tag: tag.map(Text::from), digest })
        }
    }
}

fn looks_like_registry(first: &str) -> bool {
    first == "localhost" || first.contains(|c: char| matches!(c, '.' | ':' | 'A'..='Z'))
}

/// Whether `text` is a host name, an IPv4 address or an IPv6 address in brackets, with an optional port.
pub fn is_registry(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => text,
    };
    if let Some(address) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return !address.is_empty() && address.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':');
    }
    host.split('.').all(|label| {
        let has_ends = !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
        has_ends && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    })
}

fn is_path_part(part: &str) -> bool {
    let is_letter = |c: char| matches!(c, 'a'..='z' | '0'..='9');
    let is_joint = |joint: &str| matches!(joint, "." | "_" | "__") || joint.bytes().all(|byte| byte == b'-');
    part.starts_with(is_letter) && part.ends_with(is_letter) && part.split(is_letter).all(is_joint)
}

pub fn is_tag(tag: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=LONGEST_TAG).contains(&tag.len()) && !tag.starts_with(['.', '-']) && tag.bytes().all(is_allowed)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl TryFrom<String> for Image {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

impl Digest {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (algorithm, hex) = text.split_once(':').unwrap_or_default();
        if matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128)) && is_hex(hex) {
            Ok(Self(text.into()))
        } else {
            Err(malformed(text, "a digest", "a digest is `sha256:` and 64 lower-case hex digits"))
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_completed_as_a_runtime_does() {
        for (written, registry, path, tag) in [
            ("redis", "docker.io", "library/redis", None),
            ("docker.io/redis:7", "docker.io", "library/redis", Some("7")),
            ("index.docker.io/a/b", "docker.io", "a/b", None),
            ("registry-1.docker.io/redis", "registry-1.docker.io", "redis", None),
            ("foo.bar:5000", "docker.io", "library/foo.bar", Some("5000")),
            ("localhost/a:_V1.2-x", "localhost", "a", Some("_V1.2-x")),
            ("Mirror/a", "Mirror", "a", None),
            ("host:5000/a__b/c---d/e.f", "host:5000", "a__b/c---d/e.f", None),
            ("[::1]:5000/a:1", "[::1]:5000", "a", Some("1")),
            ("[::1]/a", "[::1]", "a", None),
        ] {
            let image: Image = written.parse().unwrap();
            assert_eq!((image.registry(), image.path(), image.tag()), (registry, path, tag), "{written}");
            assert_eq!(image.to_string().parse(), Ok(image));
        }
    }

    #[test]
    fn the_digest_decides_over_the_tag() {
        let digest = format!("sha256:{}", "a".repeat(64));
        let version = |text: &str| text.parse::<Image>().unwrap().version().to_owned();
        assert_eq!(version(&format!("a:1@{digest}")), digest);
        assert_eq!([version("a:1"), version("a")], ["1", "latest"]);
    }

    #[test]
    fn each_mistake_has_its_own_remedy() {
        for (written, saying) in [
            ("", "each part"),
            ("Redis", "lower-case"),
            ("a/b/", "each part"),
            ("a/../b", "each part"),
            ("a___b", "each part"),
            ("a.-b", "each part"),
            (" redis", "each part"),
            ("redis:", "a tag"),
            ("redis:-1", "a tag"),
            ("redis:1+2", "a tag"),
            ("redis@sha256:abc", "64"),
            ("-a.example/b", "a registry"),
            ("a.example:x/b", "a registry"),
            ("https://a.example/b", "scheme"),
            (&"x".repeat(256), "255"),
            (&"a".repeat(64), "ID"),
        ] {
            assert!(written.parse::<Image>().unwrap_err().help.contains(saying), "{written}");
        }
    }

    #[test]
    fn a_login_in_a_name_is_not_shown() {
        let error = "me:hunter2@a.example/b".parse::<Image>().unwrap_err();
        assert_eq!(error.message, "`…@a.example/b` is not an image name");
    }
}

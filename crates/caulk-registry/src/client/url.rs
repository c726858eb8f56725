//! The addresses that requests go to. Most are a server's choice.

use ureq::http::Uri;

/// An HTTP or HTTPS address with a host and no login. It has no `Display`, since its query may be signed.
#[derive(Clone)]
pub struct Url(Uri);

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let has_host = uri.authority().is_some_and(|it| !it.host().is_empty() && !it.as_str().contains('@'));
        (has_host && matches!(uri.scheme_str(), Some("http" | "https"))).then_some(Self(uri))
    }

    pub fn uri(&self) -> &Uri {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    /// Without a port.
    pub fn host(&self) -> &str {
        self.0.host().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.0.port_u16().unwrap_or(if self.is_https() { 443 } else { 80 })
    }

    /// The host, with the port if one is written.
    pub fn server(&self) -> &str {
        self.0.authority().map_or("", |authority| authority.as_str())
    }

    /// What two addresses must share for a credential to go from one to the other.
    pub fn origin(&self) -> String {
        format!("{}://{}:{}", self.scheme(), self.host().to_ascii_lowercase(), self.port())
    }

    /// Where a `Location` header leads from here.
    pub fn join(&self, location: &str) -> Option<Self> {
        let (scheme, server, path) = (self.scheme(), self.server(), self.0.path());
        let has_scheme = location.split(['/', '?']).next().is_some_and(|first| first.contains(':'));
        let base = match location {
            _ if has_scheme => String::new(),
            _ if location.starts_with("//") => format!("{scheme}:"),
            _ if location.starts_with('/') => format!("{scheme}://{server}"),
            _ if location.starts_with('?') => format!("{scheme}://{server}{path}"),
            _ => format!("{scheme}://{server}{}/", path.rsplit_once('/').unwrap_or_default().0),
        };
        Self::parse(&(base + location))
    }

    pub fn with_query(&self, more: &str) -> Option<Self> {
        Self::parse(&format!("{}{}{more}", self.0, if self.0.query().is_some() { '&' } else { '?' }))
    }

    fn scheme(&self) -> &str {
        self.0.scheme_str().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_resolved_against_the_request() {
        let from = Url::parse("https://a.example:5000/v2/x/blobs/1?q=1").unwrap();
        for (location, expected) in [
            ("http://b.example/c?d=e:f", Some("http://b.example/c?d=e:f")),
            ("//b.example/c", Some("https://b.example/c")),
            ("/c/sha256:1", Some("https://a.example:5000/c/sha256:1")),
            ("2?u=http://x", Some("https://a.example:5000/v2/x/blobs/2?u=http://x")),
            ("?q=2", Some("https://a.example:5000/v2/x/blobs/1?q=2")),
            ("ftp://b.example/c", None),
            ("https://a.example:5000@b.example/", None),
        ] {
            assert_eq!(from.join(location).map(|url| url.uri().to_string()).as_deref(), expected, "{location}");
        }
    }
}

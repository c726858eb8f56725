//! Which requests go through a proxy, by the variables that Docker and curl read.

use std::net::IpAddr;

use ureq::{Proxy, ProxyProtocol};

use super::url::Url;
use crate::failure::ReadFailure;

/// The proxy that `name` or its lower-case twin sets.
pub fn named_by(name: &str) -> Result<Option<Proxy>, ReadFailure> {
    let Some(address) = variable(name) else { return Ok(None) };
    match Proxy::new(&address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => Ok(Some(proxy)),
        _ => Err(ReadFailure::new(format!("{name} names no HTTP proxy"), "write it as http://HOST:PORT, or unset it")),
    }
}

pub fn is_bypassed(url: &Url) -> bool {
    variable("NO_PROXY").is_some_and(|list| list.split(',').any(|entry| covers(entry.trim(), url)))
}

fn variable(name: &str) -> Option<String> {
    let read = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    read(name).or_else(|| read(&name.to_ascii_lowercase()))
}

/// An entry is `*`, an address, a network, or a domain with all below it. It may name a port.
fn covers(entry: &str, url: &Url) -> bool {
    let entry = entry.strip_suffix(&format!(":{}", url.port())).unwrap_or(entry).to_ascii_lowercase();
    let host = url.host().trim_matches(['[', ']']).to_ascii_lowercase();
    if let Some((network, bits)) = entry.split_once('/') {
        return match (network.parse(), host.parse(), bits.parse::<u32>()) {
            (Ok(IpAddr::V4(a)), Ok(IpAddr::V4(b)), Ok(bits)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
            (Ok(IpAddr::V6(a)), Ok(IpAddr::V6(b)), Ok(bits)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
            _ => false,
        };
    }
    let domain = entry.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
    entry == "*" || host == domain || host.ends_with(&format!(".{domain}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_a_domain_or_a_network() {
        for (entry, server, expected) in [
            ("*", "a.example", true),
            ("Corp.example", "hub.corp.example", true),
            (".corp.example", "hub.corp.example:5000", true),
            ("*.corp.example", "hub.corp.example", true),
            ("corp.example", "megacorp.example", false),
            ("a.example:5000", "a.example:5000", true),
            ("a.example:5000", "a.example", false),
            ("10.0.0.0/8", "10.9.8.7", true),
            ("10.0.0.0/8", "11.0.0.1", false),
            ("::1", "[::1]:5000", true),
            ("", "a.example", false),
        ] {
            assert_eq!(covers(entry, &Url::parse(&format!("https://{server}/")).unwrap()), expected, "{entry}");
        }
    }
}

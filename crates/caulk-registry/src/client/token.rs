//! Answers a challenge with the value of an `Authorization` header.

use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::Method;

use super::body::Body;
use super::challenge::Challenge;
use super::credentials::Login;
use super::http::{Http, HttpCall, Response, redirect, too_many_redirects};
use super::url::Url;
use crate::failure::ReadFailure;
use crate::limits::{REDIRECTS, TOKEN_BYTES};

const JSON: &str = "application/json";
/// In seconds, by the specification.
const USUAL_LIFE: u64 = 60;

#[derive(Clone, PartialEq)]
pub struct Token {
    pub header: String,
    /// `None` if it has no known end.
    stale_at: Option<Instant>,
}

impl Token {
    fn lasting(header: String) -> Self {
        Self { header, stale_at: None }
    }

    pub fn is_fresh(&self) -> bool {
        self.stale_at.is_none_or(|end| Instant::now() < end)
    }
}

/// `None` if the login is missing or refused.
pub fn answer(
    http: &Http,
    challenge: &Challenge,
    path: &str,
    login: Option<&Login>,
) -> Result<Option<Token>, ReadFailure> {
    let basic = match login {
        Some(Login::RegistryToken(token)) => return Ok(Some(Token::lasting(format!("Bearer {token}")))),
        Some(Login::Password(password)) => Some(format!("Basic {password}")),
        _ => None,
    };
    let Challenge::Bearer { realm, service, scope } = challenge else { return Ok(basic.map(Token::lasting)) };
    let bad_realm = || ReadFailure::unusable("the registry names no valid address for its tokens");
    let realm = Url::parse(realm).ok_or_else(bad_realm)?;
    let scope = scope.clone().unwrap_or_else(|| format!("repository:{path}:pull"));
    let mut fields = Vec::from_iter(service.as_deref().map(|service| ("service", service)));

    if let Some(Login::IdentityToken(token)) = login {
        let own =
            [("scope", &*scope), ("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "caulk")];
        let form = &encode(&[&fields[..], &own].concat());
        let response = http.send(&HttpCall { method: Method::POST, form, ..HttpCall::get(&realm, JSON) })?;
        // A server without this form of request may still give a token to anyone.
        if !matches!(response.status().as_u16(), 400 | 401 | 404 | 405) {
            return token_in(response, realm);
        }
    }

    fields.extend(scope.split(' ').map(|scope| ("scope", scope)));
    let mut url = realm.with_query(&encode(&fields)).ok_or_else(bad_realm)?;
    for _ in 0..=REDIRECTS {
        let authorization = basic.as_deref().filter(|_| url.origin() == realm.origin());
        let response = http.send(&HttpCall { authorization, ..HttpCall::get(&url, JSON) })?;
        match redirect(&url, &response)? {
            Some(next) => url = next,
            None => return token_in(response, url),
        }
    }
    Err(too_many_redirects(&url))
}

fn encode(fields: &[(&str, &str)]) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let pairs = fields.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
    pairs.collect::<Vec<_>>().join("&")
}

fn token_in(response: Response, url: Url) -> Result<Option<Token>, ReadFailure> {
    #[derive(Default, Deserialize)]
    struct TokenAnswer {
        token: Option<String>,
        access_token: Option<String>,
        #[serde(default)]
        expires_in: serde_json::Value,
    }

    let status = response.status().as_u16();
    let failure =
        ReadFailure::new(format!("{} gave no token ({status})", url.server()), "tell whoever runs the registry");
    match status {
        200..=299 => {}
        400..=404 => return Ok(None),
        _ => return Err(failure),
    }
    let (bytes, _) = Body::new(response, url, TOKEN_BYTES, None).read_all()?;
    let TokenAnswer { token, access_token, expires_in } = serde_json::from_slice(&bytes).unwrap_or_default();
    let token = token.into_iter().chain(access_token).find(|token| !token.is_empty()).ok_or(failure)?;
    // A tenth of its time is left for the request to arrive.
    let life = Duration::from_secs(expires_in.as_u64().filter(|&seconds| seconds > 0).unwrap_or(USUAL_LIFE)) / 10 * 9;
    Ok(Some(Token { header: format!("Bearer {token}"), stale_at: Instant::now().checked_add(life) }))
}

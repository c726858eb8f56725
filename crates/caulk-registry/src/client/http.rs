//! Single HTTP requests, with a bound on every wait, and patience with a server that is busy.

use std::io;
use std::io::ErrorKind;
use std::sync::MutexGuard;
use std::time::{Duration, Instant, SystemTime};

use caulk_yaml::words;
use rustls::CertificateError;
use ureq::http::{Method, Request};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Proxy, Timeout};

use super::queue::{Queues, Turn};
use super::url::Url;
use super::{proxy, tls};
use crate::failure::{FailureKind, ReadFailure};
use crate::limits::{ATTEMPTS, CONNECT_TIME, LIMITED_ATTEMPTS, REDIRECTS, RETRY_AFTER, SILENCE};

pub type Response = ureq::http::Response<ureq::Body>;

#[derive(Clone)]
pub struct HttpCall<'a> {
    pub method: Method,
    pub url: &'a Url,
    pub accept: &'a str,
    pub authorization: Option<&'a str>,
    /// The body of a POST.
    pub form: &'a str,
    /// The first byte that is wanted.
    pub start: u64,
}

impl<'a> HttpCall<'a> {
    pub fn get(url: &'a Url, accept: &'a str) -> Self {
        Self { method: Method::GET, url, accept, authorization: None, form: "", start: 0 }
    }
}

pub struct Http {
    direct: Agent,
    for_https: Result<Agent, ReadFailure>,
    for_http: Result<Agent, ReadFailure>,
    /// The hosts that the user lets caulk reach without TLS.
    plain_hosts: Vec<String>,
    queues: Queues,
}

impl Http {
    pub fn new(plain_hosts: Vec<String>) -> Self {
        let through = |variable| proxy::named_by(variable).map(agent);
        let (for_https, for_http) = (through("HTTPS_PROXY"), through("HTTP_PROXY"));
        Self { direct: agent(None), for_https, for_http, plain_hosts, queues: Queues::default() }
    }

    /// A host that is named without a port is named with every port.
    pub fn is_plain(&self, url: &Url) -> bool {
        self.plain_hosts.iter().any(|it| it.eq_ignore_ascii_case(url.server()) || it.eq_ignore_ascii_case(url.host()))
    }

    /// Follows no redirect. Any answer but "try again later" is a success.
    pub fn send(&self, call: &HttpCall<'_>) -> Result<Response, ReadFailure> {
        let server = call.url.server();
        if !call.url.is_https() && !self.is_plain(call.url) {
            let help = format!("if you trust the network between, allow that with `--plain-http {server}`");
            return Err(ReadFailure::new(format!("the registry sends caulk to {server} without TLS"), help));
        }
        let queue = self.queues.of(server);
        drop(queue.await_turn());
        let (mut attempt, mut turn) = (1, None::<MutexGuard<'_, Turn>>);
        loop {
            let (response, answered) = (self.send_once(call)?, Instant::now());
            let status = response.status().as_u16();
            // 499 and those from 520 on are what proxies say of a server behind them.
            if !matches!(status, 408 | 429 | 499 | 500 | 502..=504 | 520..=524) {
                turn.iter_mut().for_each(|turn| turn.was_in_vain = false);
                return Ok(response);
            }
            let most_attempts = match (status, &turn) {
                (429, Some(turn)) if turn.was_in_vain => attempt,
                (429, _) => LIMITED_ATTEMPTS,
                _ => ATTEMPTS,
            };
            let asked = header(&response, "retry-after").and_then(|text| retry_after(text, SystemTime::now()));
            let own = Duration::from_millis(250 << attempt);
            // A limiter that rounds down asks for 0 seconds.
            let wait = asked.filter(|asked| status != 429 || !asked.is_zero()).unwrap_or(own);
            if attempt >= most_attempts || wait > RETRY_AFTER {
                turn.iter_mut().for_each(|turn| turn.was_in_vain = true);
                return Err(busy(server, status, asked));
            }
            drop(response);
            if status == 429 && turn.is_none() {
                turn = Some(queue.await_turn());
            }
            std::thread::sleep(wait.saturating_sub(answered.elapsed()));
            attempt += 1;
        }
    }

    fn send_once(&self, call: &HttpCall<'_>) -> Result<Response, ReadFailure> {
        let proxied = if call.url.is_https() { &self.for_https } else { &self.for_http };
        let agent = if proxy::is_bypassed(call.url) { &self.direct } else { proxied.as_ref().map_err(Clone::clone)? };
        let mut request = Request::builder().method(&call.method).uri(call.url.uri()).header("accept", call.accept);
        if let Some(authorization) = call.authorization {
            request = request.header("authorization", authorization);
        }
        if call.start > 0 {
            request = request.header("range", format!("bytes={}-", call.start));
        }
        let result = if call.method == Method::POST {
            request.header("content-type", "application/x-www-form-urlencoded").body(call.form).map(|it| agent.run(it))
        } else {
            request.body(()).map(|it| agent.run(it))
        };
        let result = result.unwrap_or_else(|error| Err(error.into()));
        result.map_err(|error| unreachable(call.url, agent.config().proxy().is_some(), error))
    }
}

fn agent(proxy: Option<Proxy>) -> Agent {
    let config = Agent::config_builder()
        .user_agent(concat!("caulk/", env!("CARGO_PKG_VERSION")))
        .proxy(proxy)
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections_per_host(8)
        .timeout_resolve(Some(CONNECT_TIME))
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_recv_response(Some(SILENCE))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE));
    let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
    Agent::with_parts(config.build(), connector.chain(tls::Tls::default()), DefaultResolver::default())
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Where an answer sends the request on to, if anywhere.
pub fn redirect(from: &Url, response: &Response) -> Result<Option<Url>, ReadFailure> {
    if !matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308) {
        return Ok(None);
    }
    let next = header(response, "location").and_then(|location| from.join(location));
    next.map(Some).ok_or_else(|| ReadFailure::unusable(format!("{} redirects to no valid address", from.server())))
}

pub fn too_many_redirects(last: &Url) -> ReadFailure {
    ReadFailure::unusable(format!("{} redirects more than {REDIRECTS} times", last.server()))
}

/// The header gives seconds or a date.
fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(now).unwrap_or_default()),
    }
}

fn busy(server: &str, status: u16, asked: Option<Duration>) -> ReadFailure {
    if status != 429 {
        return ReadFailure::new(
            format!("{server} keeps answering with error {status}"),
            "run `caulk lock` again later",
        );
    }
    let when = match asked.filter(|asked| *asked > RETRY_AFTER) {
        Some(asked) => format!("in {}", words::count(asked.as_secs().div_ceil(60), "minute")),
        None => "later".into(),
    };
    let help = format!("run `caulk lock` again {when}, or log in for a higher limit");
    ReadFailure::new(format!("{server} limits how often it is asked (429)"), help)
}

/// Words an error of the connection, at any point of a request.
pub fn unreachable(url: &Url, is_proxied: bool, error: ureq::Error) -> ReadFailure {
    let server = url.server();
    let check = if is_proxied { "check HTTPS_PROXY and NO_PROXY" } else { "check the name, the network and any proxy" };
    let failed = |why: &dyn std::fmt::Display| ReadFailure::new(format!("can't reach {server}: {why}"), check);
    match error {
        ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => failed(&"it didn't answer in time"),
        // A cache may be silent until it has the whole layer.
        ureq::Error::Timeout(_) => failed(&"it didn't answer in time").because(FailureKind::Interrupted),
        ureq::Error::HostNotFound => failed(&"its name is unknown"),
        ureq::Error::ConnectProxyFailed(why) => failed(&why),
        ureq::Error::Http(_) => ReadFailure::new(format!("the token for {server} is malformed"), "log in again"),
        ureq::Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(error) => refused_tls(server, error),
            None if is_cut(&error) => {
                ReadFailure::new(format!("the connection to {server} was cut"), "run `caulk lock` again")
                    .because(FailureKind::Interrupted)
            }
            None => failed(&error),
        },
        _ => failed(&"its answer is not HTTP"),
    }
}

fn is_cut(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe)
}

fn refused_tls(server: &str, error: &rustls::Error) -> ReadFailure {
    match error {
        rustls::Error::InvalidMessage(_) => ReadFailure::new(
            format!("{server} doesn't speak HTTPS"),
            format!("if you trust the network between, pass `--plain-http {server}`"),
        ),
        // These would print the bytes that name each algorithm.
        rustls::Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => ReadFailure::new(
            format!(
                "the certificate of {server} is not trusted: it is signed in a way that is weak or unknown, such as SHA-1"
            ),
            "have it issued anew with RSA, ECDSA or Ed25519, and with SHA-256 or a longer hash",
        ),
        rustls::Error::InvalidCertificate(CertificateError::Other(cause)) if tls::is_an_authority(cause) => {
            ReadFailure::new(
                format!(
                    "the certificate of {server} is not trusted: it is marked as an authority, and isn't among the trusted ones"
                ),
                "put that very certificate into a PEM file, and name the file in SSL_CERT_FILE",
            )
        }
        rustls::Error::InvalidCertificate(why) => ReadFailure::new(
            format!("the certificate of {server} is not trusted: {why}"),
            match why {
                CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                    "add its authority to the system's, or put it into a PEM file that SSL_CERT_FILE names"
                }
                _ => "have it issued anew, with this host among its subject alternative names",
            },
        ),
        _ => ReadFailure::new(format!("TLS with {server} failed: {error}"), "it must offer TLS 1.2 or 1.3"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_given_in_seconds_or_as_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        let seconds = |text| retry_after(text, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:01:30 GMT"), Some(30));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:00:30 GMT"), Some(0));
        assert_eq!(seconds("soon"), None);
    }
}

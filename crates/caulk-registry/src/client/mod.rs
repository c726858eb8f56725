//! Asks a registry for manifests and blobs, by the distribution API, logging in when it is told to.

mod body;
pub mod challenge;
mod credentials;
mod http;
mod proxy;
mod queue;
mod tls;
mod token;
mod url;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use body::Body;
use caulk_k8s::image::{DOCKER_HUB, DOCKER_HUB_SERVER};
use caulk_k8s::{Digest, Image};
use challenge::Challenge;
use credentials::{Credentials, FoundLogin};
use http::{Http, HttpCall, Response, header, redirect, too_many_redirects};
use token::Token;
use ureq::http::Method;
use url::Url;

use super::failure::{FailureKind, ReadFailure};
use crate::limits::{ATTEMPTS, DOCUMENT_BYTES, REDIRECTS};

pub const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

/// The latest `Authorization` for one repository on one server. It is locked while it is renewed.
type Authorization = Arc<Mutex<Option<Token>>>;

pub struct Client {
    http: Http,
    credentials: Credentials,
    /// By origin and image name, so that none is sent to a server other than the one that asked for it.
    authorizations: Mutex<BTreeMap<(String, String), Authorization>>,
}

impl Client {
    pub fn new(plain_hosts: Vec<String>) -> Self {
        Self { http: Http::new(plain_hosts), credentials: Credentials::default(), authorizations: Mutex::default() }
    }

    /// The digest that a tag stands for, if a HEAD request tells. Docker Hub counts none against its limit.
    pub fn peek(&self, image: &Image) -> Result<Option<Digest>, ReadFailure> {
        let path = format!("manifests/{}", image.version());
        match persist(|| self.request(Method::HEAD, image, &path, 0)) {
            Ok((response, _)) => Ok(stated_digest(&response)),
            Err(ReadFailure { kind: FailureKind::Status(_), .. }) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// The manifest or index of `image`, and its digest.
    pub fn manifest(&self, image: &Image) -> Result<(Vec<u8>, Digest), ReadFailure> {
        let path = format!("manifests/{}", image.version());
        persist(|| {
            let (response, url) = self.request(Method::GET, image, &path, 0)?;
            // A signed manifest of schema 1 has the digest of only a part of it. It is refused once it is read.
            let is_signed = header(&response, "content-type").is_some_and(|kind| kind.ends_with("+prettyjws"));
            let expected = image.digest().cloned().or_else(|| stated_digest(&response).filter(|_| !is_signed));
            Body::new(response, url, DOCUMENT_BYTES, expected).read_all()
        })
    }

    /// Whoever reads it has to verify it.
    pub fn blob<'a>(&'a self, image: &'a Image, digest: &Digest, size: u64) -> Result<Body<'a>, ReadFailure> {
        let path = format!("blobs/{digest}");
        let open = move |start| match persist(|| self.request(Method::GET, image, &path, start)) {
            // It takes no range, so all comes again.
            Err(ReadFailure { kind: FailureKind::Status(416), .. }) => {
                persist(|| self.request(Method::GET, image, &path, 0))
            }
            answer => answer,
        };
        let (response, url) = open(0)?;
        Ok(Body::new(response, url, size, Some(digest.clone())).resumed_by(Box::new(open)))
    }

    /// A successful answer, and the address that it came from in the end.
    fn request(&self, method: Method, image: &Image, path: &str, start: u64) -> Result<(Response, Url), ReadFailure> {
        let accept = if path.starts_with("manifests/") { MANIFEST_TYPES } else { "*/*" };
        let mut url = self.address(image, path)?;
        let registry = url.origin();
        for _ in 0..=REDIRECTS {
            // A server that the registry redirects to gets no login, though it may have a token that anyone can get.
            let is_registry = url.origin() == registry;
            let call = HttpCall { method: method.clone(), start, ..HttpCall::get(&url, accept) };
            let response = self.send_authorized(call, image, is_registry, ATTEMPTS)?;
            match redirect(&url, &response)? {
                Some(next) => url = next,
                None if response.status().is_success() => return Ok((response, url)),
                None if is_registry => return Err(self.refusal(image, path, &url, response.status().as_u16())),
                None => return Err(refusal_elsewhere(image, &url, response.status().as_u16())),
            }
        }
        Err(too_many_redirects(&url))
    }

    fn address(&self, image: &Image, path: &str) -> Result<Url, ReadFailure> {
        let host = if image.registry() == DOCKER_HUB { DOCKER_HUB_SERVER } else { image.registry() };
        let with = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{}/{path}", image.path()));
        let url = with("http").filter(|url| self.http.is_plain(url)).or_else(|| with("https"));
        url.ok_or_else(|| ReadFailure::unusable(format!("{host} is no valid address")))
    }

    /// Sends with the latest authorization, and again with a new one if that is missing or refused.
    fn send_authorized(
        &self,
        call: HttpCall<'_>,
        image: &Image,
        may_log_in: bool,
        renewals: u32,
    ) -> Result<Response, ReadFailure> {
        let key = (call.url.origin(), image.name().to_owned());
        let shared = self.authorizations.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let send = |token: Option<&Token>| {
            self.http.send(&HttpCall { authorization: token.map(|it| it.header.as_str()), ..call.clone() })
        };
        let held = shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let sent = held.as_ref().filter(|token| token.is_fresh());
        let mut response = send(sent)?;
        // ECR answers an old token like this, and gives its challenge only to a request without one.
        if sent.is_some() && matches!(response.status().as_u16(), 400 | 403) {
            response = send(None)?;
        }
        let Some(challenge) = challenge_in(&response) else { return Ok(response) };

        let mut latest = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if *latest == held {
            let login = if may_log_in { self.credentials.find(image).unwrap_or_default() } else { None };
            *latest = token::answer(&self.http, &challenge, image.path(), login.as_ref())?;
        }
        let Some(renewed) = latest.clone() else { return Ok(response) };
        drop(latest);
        let (began, response) = (Instant::now(), send(Some(&renewed))?);
        // A token may end while its request waits for a busy server.
        if challenge_in(&response).is_some() && began.elapsed() >= Duration::from_secs(1) && renewals > 1 {
            return self.send_authorized(call, image, may_log_in, renewals - 1);
        }
        Ok(response)
    }

    fn refusal(&self, image: &Image, path: &str, url: &Url, status: u16) -> ReadFailure {
        let server = url.server();
        let failure = match (status, path.strip_prefix("blobs/")) {
            (401 | 403, _) => denial(server, image, &self.credentials.find(image)),
            (404, None) => ReadFailure::new(
                format!("{server} has no such image"),
                "check its name and tag, or record it as unknown with `--exclude`",
            ),
            (404, Some(blob)) => ReadFailure::new(format!("{server} lacks its part {blob}"), "push the image again"),
            _ => ReadFailure::new(
                format!("{server} answered with status {status}"),
                "check that it is an image registry",
            ),
        };
        failure.because(FailureKind::Status(status))
    }
}

/// For a server that a registry has redirected to. It goes by the signature in its address, so no login would help.
fn refusal_elsewhere(image: &Image, url: &Url, status: u16) -> ReadFailure {
    let (server, registry) = (url.server(), image.registry());
    let message = format!("{server}, where {registry} keeps its files, answered with status {status}");
    let help = format!(
        "if a proxy or a firewall stands between, have it allow {server}; or else tell whoever runs the registry"
    );
    ReadFailure::new(message, help).because(FailureKind::Status(status))
}

/// Makes another attempt whenever the connection breaks, a few times.
fn persist<T>(attempt: impl Fn() -> Result<T, ReadFailure>) -> Result<T, ReadFailure> {
    for failed in 0..ATTEMPTS - 1 {
        match attempt() {
            Err(ReadFailure { kind: FailureKind::Interrupted, .. }) => {
                std::thread::sleep(Duration::from_millis(250) * failed)
            }
            result => return result,
        }
    }
    attempt()
}

fn stated_digest(response: &Response) -> Option<Digest> {
    header(response, "docker-content-digest")?.parse().ok()
}

fn challenge_in(response: &Response) -> Option<Challenge> {
    let headers = response.headers().get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok());
    Challenge::parse(&headers.collect::<Vec<_>>().join(",")).filter(|_| response.status() == 401)
}

/// Registries deny an image that doesn't exist, so as not to tell which do.
fn denial(server: &str, image: &Image, login: &FoundLogin) -> ReadFailure {
    let log_in = format!("run `docker login {}` or `podman login`", image.canonical().registry());
    let (how, help) = match login {
        Ok(None) => ("without a login", format!("check the image's name, or {log_in}")),
        Ok(Some(_)) => ("with your login", format!("check the image's name and your rights, or {log_in} again")),
        Err(why) => ("without a login", format!("{why}: mend that, or {log_in}")),
    };
    ReadFailure::new(format!("{server} denies access {how}"), help)
}

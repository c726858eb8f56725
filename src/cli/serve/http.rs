//! One connection: TLS, HTTP, and the routes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use caulk_engine::host::admission;
use caulk_engine::host::admission::Endpoint;
use caulk_engine::limits;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::Watcher;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::connections::{Activity, Phase};
use super::memory::{BodyRefusal, Memory};
use super::reload::Watched;

/// For each of a handshake and a body. The API server gives up on a webhook after ten seconds by default.
const PATIENCE: Duration = Duration::from_secs(10);
/// For the head of a request, and so for an idle connection too. The API server reuses one for 90 seconds, and a
/// request fails if we close it just then.
const IDLE: Duration = Duration::from_secs(120);
/// What a connection reads at once, and so the longest head of a request.
const BUFFER_BYTES: usize = 16 * 1024;

/// What all connections share.
pub struct Shared {
    pub watched: Watched,
    pub memory: Memory,
    pub controllers: Arc<[String]>,
}

pub async fn serve(socket: TcpStream, shared: Arc<Shared>, activity: Activity, shutdown: Watcher) {
    // An answer is one small write, which must not wait for the acknowledgement of the last.
    _ = socket.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(PATIENCE, shared.watched.acceptor().accept(socket)).await else { return };
    let service = hyper::service::service_fn(|request| async {
        activity.set(Phase::WaitingSince(Instant::now()));
        let response = route(request, &shared, &activity).await;
        activity.set(Phase::WaitingSince(Instant::now()));
        Ok::<_, Infallible>(response)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // A connection that breaks is its client's business, and harms no other.
    _ = shutdown.watch(connection).await;
}

async fn route(request: Request<Incoming>, shared: &Shared, activity: &Activity) -> Response<Full<Bytes>> {
    let endpoint = match request.uri().path() {
        "/healthz" | "/readyz" => return plain(StatusCode::OK, "ok"),
        "/mutate" => Endpoint::Mutate,
        "/validate" => Endpoint::Validate,
        _ => return plain(StatusCode::NOT_FOUND, "the routes are /mutate, /validate, /healthz and /readyz"),
    };
    if request.method() != Method::POST {
        return plain(StatusCode::METHOD_NOT_ALLOWED, "post an AdmissionReview");
    }
    let held = match timeout(PATIENCE, shared.memory.read(request.into_body())).await {
        Ok(Ok(held)) => held,
        Ok(Err(refusal)) => return refuse(&refusal),
        Err(_) => return plain(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"),
    };
    activity.set(Phase::Reviewing);
    let held = match shared.memory.make_room(held).await {
        Ok(held) => held,
        Err(refusal) => return refuse(&refusal),
    };
    let (policy, controllers) = (shared.watched.policy(), shared.controllers.clone());
    // The review keeps its share of the memory to its end, even if its client has gone.
    match tokio::task::spawn_blocking(move || admission::review(&policy, &controllers, endpoint, held.body())).await {
        Ok(Ok(review)) => response(StatusCode::OK, "application/json", review),
        Ok(Err(malformed)) => plain(StatusCode::BAD_REQUEST, &malformed.to_string()),
        Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "the review was cut short by a bug in caulk"),
    }
}

fn refuse(refusal: &BodyRefusal) -> Response<Full<Bytes>> {
    let too_large = |what: String| plain(StatusCode::PAYLOAD_TOO_LARGE, &what);
    match refusal {
        BodyRefusal::TooLong => too_large(format!("the body is larger than {} MiB", limits::REQUEST_BYTES >> 20)),
        BodyRefusal::TooManyValues => too_large(format!("the body has more than {} values", limits::REQUEST_VALUES)),
        BodyRefusal::BrokeOff => plain(StatusCode::BAD_REQUEST, "the body broke off"),
        BodyRefusal::NoRoom => plain(StatusCode::SERVICE_UNAVAILABLE, "too many large requests are open; try again"),
    }
}

fn plain(status: StatusCode, text: &str) -> Response<Full<Bytes>> {
    response(status, "text/plain; charset=utf-8", format!("{text}\n").into_bytes())
}

fn response(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

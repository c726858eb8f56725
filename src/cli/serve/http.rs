//! One connection: TLS, HTTP, and the routes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::Watcher;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::reload::Watched;
use crate::host::admission::{self, Endpoint};
use crate::limits;

/// For each of a handshake and a body. The API server gives up on a webhook after ten seconds by default.
const PATIENCE: Duration = Duration::from_secs(10);
/// For the head of a request, and so for an idle connection too.
const IDLE: Duration = Duration::from_secs(30);

pub async fn serve(socket: TcpStream, watched: Arc<Watched>, shutdown: Watcher) {
    // An answer is one small write, which must not wait for the acknowledgement of the last.
    _ = socket.set_nodelay(true);
    let Ok(Ok(stream)) = timeout(PATIENCE, watched.acceptor().accept(socket)).await else { return };
    let service = hyper::service::service_fn(|request| async { Ok::<_, Infallible>(route(request, &watched).await) });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE)
        .serve_connection(TokioIo::new(stream), service);
    // A connection that breaks is its client's business, and harms no other.
    _ = shutdown.watch(connection).await;
}

async fn route(request: Request<Incoming>, watched: &Watched) -> Response<Full<Bytes>> {
    let endpoint = match request.uri().path() {
        "/healthz" | "/readyz" => return plain(StatusCode::OK, "ok"),
        "/mutate" => Endpoint::Mutate,
        "/validate" => Endpoint::Validate,
        _ => return plain(StatusCode::NOT_FOUND, "the routes are /mutate, /validate, /healthz and /readyz"),
    };
    if request.method() != Method::POST {
        return plain(StatusCode::METHOD_NOT_ALLOWED, "post an AdmissionReview");
    }
    let too_large = || {
        plain(StatusCode::PAYLOAD_TOO_LARGE, &format!("the body is larger than {} MiB", limits::REQUEST_BYTES >> 20))
    };
    if request.body().size_hint().lower() > limits::REQUEST_BYTES as u64 {
        return too_large();
    }
    let body = match timeout(PATIENCE, Limited::new(request.into_body(), limits::REQUEST_BYTES).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => return too_large(),
        Ok(Err(_)) => return plain(StatusCode::BAD_REQUEST, "the body broke off"),
        Err(_) => return plain(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"),
    };
    let policy = watched.policy();
    match tokio::task::spawn_blocking(move || admission::review(&policy, endpoint, &body)).await {
        Ok(Ok(review)) => response(StatusCode::OK, "application/json", review),
        Ok(Err(malformed)) => plain(StatusCode::BAD_REQUEST, &malformed.to_string()),
        Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "the review was cut short"),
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

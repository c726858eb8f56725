//! `caulk serve`: the policy as an HTTPS admission webhook.

mod http;
mod log;
mod reload;

use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::args::{Options, Server};
use super::console::Status;
use crate::error::Error;
use crate::report::Id;
use log::{log, log_limits};
use reload::Watched;

/// More than any API server opens, and fewer than the usual limit on open files.
const MOST_CONNECTIONS: usize = 900;
/// Within the thirty seconds that Kubernetes gives a pod to end.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(20);

pub fn run(options: &Options, server: &Server) -> Result<Status, Error> {
    if options.configs().is_empty() {
        return Err(Error::new(
            Id::InvalidCall,
            "`caulk serve` needs a policy",
            "pass `--config`; `caulk init` prints the built-in one",
        ));
    }
    let watched = Watched::start(options, server)?;
    let failure = |cause: std::io::Error| {
        Error::new(Id::InvalidCall, format!("can't listen on {}: {cause}", server.listen), "check `--listen`")
    };
    // One thread does the I/O, and others the reviews. The threaded scheduler would also link libm, and so slow the
    // start of every command.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(2 * cores)
        .enable_all()
        .build()
        .map_err(failure)?;
    runtime.block_on(listen(server, &watched)).map_err(failure)?;
    Ok(Status::Done)
}

async fn listen(server: &Server, watched: &Arc<Watched>) -> std::io::Result<()> {
    let mut stop = std::pin::pin!(stop_signal()?);
    let listener = TcpListener::bind(server.listen).await?;
    log_limits(&watched.policy());
    log(&format!("listening on https://{}", listener.local_addr()?));

    let (graceful, slots) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    loop {
        let accept = async { (slots.clone().acquire_owned().await, listener.accept().await) };
        match tokio::select! { accepted = accept => accepted, () = &mut stop => break } {
            (slot, Ok((socket, _))) => {
                let connection = http::serve(socket, watched.clone(), graceful.watcher());
                tokio::spawn(async move { (connection.await, slot) });
            }
            (_, Err(cause)) => {
                log(&format!("can't accept a connection: {cause}"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    log("stopping, once open requests are answered");
    _ = tokio::time::timeout(SHUTDOWN_WAIT, graceful.shutdown()).await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

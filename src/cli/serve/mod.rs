//! `caulk serve`: the policy as an HTTPS admission webhook.

mod connections;
mod http;
mod log;
mod memory;
mod reload;

use std::sync::Arc;
use std::time::Duration;

use caulk_engine::error::Error;
use caulk_engine::report::Id;
use connections::Connections;
use http::Shared;
use hyper_util::server::graceful::GracefulShutdown;
use log::{log, log_idle_flags, log_limits, log_panics};
use memory::Memory;
use reload::Watched;
use tokio::net::TcpListener;

use super::args::{Options, Server};
use super::console::Status;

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
    let shared = Arc::new(Shared {
        watched: Watched::start(options, server)?,
        memory: Memory::new(),
        controllers: server.controllers.as_slice().into(),
    });
    log_panics();
    log_idle_flags(options);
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
    runtime.block_on(listen(server, &shared)).map_err(failure)?;
    Ok(Status::Done)
}

async fn listen(server: &Server, shared: &Arc<Shared>) -> std::io::Result<()> {
    let mut stop = std::pin::pin!(stop_signal()?);
    let listener = TcpListener::bind(server.listen).await?;
    log_limits(&shared.watched.policy());
    log(&format!("listening on https://{}", listener.local_addr()?));

    let (graceful, mut connections) = (GracefulShutdown::new(), Connections::default());
    loop {
        match tokio::select! { accepted = listener.accept() => accepted, () = &mut stop => break } {
            Ok((socket, _)) => {
                connections.add(|activity| http::serve(socket, shared.clone(), activity, graceful.watcher())).await;
            }
            Err(cause) => {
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

//! Listening, and serving each connection within the limits.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::{Extension, Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::devices::Devices;
use super::guards::{self, Guards};
use super::limits::{Connections, MAX_HEADER_BYTES, Paired, READ_TIMEOUT};
use super::overview::Overview;
use super::routes;
use super::site::Site;
use crate::store::{Store, web_address};

/// A connection is asked to close after this long, and closed after as long again.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);
/// After a failure to accept, which is usually a lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);

/// Serves the page until SIGINT or SIGTERM. `url` is its address behind a proxy.
pub fn serve(store: &Store, listen: SocketAddr, url: Option<&str>) -> Result<()> {
    let devices = Devices::new(store);
    let site = Site::new(listen.ip(), url)?;
    let guards = Arc::new(Guards { site, devices: devices.clone() });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind(listen)).map_err(|error| {
        anyhow!("cannot listen on {listen}: {error}; choose another with --listen or `web.listen`")
    })?;
    let bound = listener.local_addr()?;
    let announcement =
        web_address::announce(store, bound).inspect_err(|error| log::warn!("{error:#}"));
    let (overview, termination) = (Overview::start()?, termination()?);
    let app = routes::router(overview.clone(), devices)
        .layer(middleware::from_fn_with_state(guards, guards::guard));

    if !bound.ip().is_loopback() {
        log::warn!(
            "this is plain HTTP: unless the network of {bound} is encrypted, others on it can read \
             a device's token; prefer loopback behind `tailscale serve` or an ssh tunnel"
        );
    }
    log::info!("listening on http://{bound}");
    runtime.block_on(async {
        tokio::select! {
            () = accept_all(listener, app) => {}
            _ = termination => {}
        }
    });
    // The next server can have the address at once, but a restart that is cut short would leave
    // its session down.
    runtime.shutdown_background();
    drop(announcement);
    overview.wait_for_tasks();
    Ok(())
}

/// Resolves at the first SIGINT or SIGTERM. A second one ends the process.
fn termination() -> Result<oneshot::Receiver<()>> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || {
        let mut received = signals.forever();
        received.next();
        _ = sender.send(());
        received.next().map(emulate_default_handler)
    });
    Ok(receiver)
}

async fn accept_all(listener: TcpListener, app: Router) {
    let mut connections = Connections::default();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                log::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        let paired = Paired::default();
        let app = app.clone().layer(Extension(paired.clone()));
        connections.add(tokio::spawn(serve_connection(stream, app)).abort_handle(), paired);
        // It gets to read its request before a flood of others can push it out.
        tokio::task::yield_now().await;
    }
}

/// A connection's errors are its client's, and are not logged.
async fn serve_connection(stream: TcpStream, app: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(app));
    let mut connection = pin!(connection);
    if timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        _ = timeout(CONNECTION_LIFETIME, connection).await;
    }
}

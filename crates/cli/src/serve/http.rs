//! Connections. One thread serves them all, and none can hold up another.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::site::Site;

/// With more connections than this, the oldest is closed. Refusing the newest would let idle ones shut everyone out.
const MAX_CONNECTIONS: usize = 512;
/// How long a client may take to send its whole request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The most bytes in a request's line and headers.
const MAX_REQUEST_BYTES: usize = 64 << 10;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(10);

/// Answers requests for good. It returns only if it can't begin.
pub fn serve(listener: std::net::TcpListener, site: Site) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { accept_all(TcpListener::from_std(listener)?, Arc::new(site)).await })
}

async fn accept_all(listener: TcpListener, site: Arc<Site>) -> io::Result<()> {
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    loop {
        let accepted = listener.accept().await;
        connections.retain(|connection| !connection.is_finished());
        // The likely cause of an error is that the process has no file descriptor left.
        if accepted.is_err() || connections.len() == MAX_CONNECTIONS {
            connections.pop_front().inspect(|oldest| oldest.abort());
        }
        match accepted {
            Ok((stream, _)) => connections.push_back(tokio::spawn(answer(stream, site.clone()))),
            Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

/// Answers one request, and closes the connection.
async fn answer(stream: TcpStream, site: Arc<Site>) {
    let site = &site;
    let service = service_fn(|request| async move { Ok::<_, Infallible>(site.respond(request).await) });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(REQUEST_TIMEOUT).max_buf_size(MAX_REQUEST_BYTES);
    // A client such as `nc` closes its side as soon as it has sent its request.
    builder.keep_alive(false).half_close(true);
    // A client that leaves or sends nonsense concerns nobody else.
    builder.serve_connection(TokioIo::new(stream), service).await.ok();
}

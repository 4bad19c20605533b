//! One reading of the server for any number of viewers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::body::Bytes;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::failure::{Result, failure, tell_user};

/// A failure is shown for only this long, so that the figures return soon after the server does.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

/// What came of reading the server.
struct Reading {
    outcome: Result<Bytes>,
    finished: Instant,
}

/// A document that is made when somebody asks for it, unless the last one is still fresh.
pub struct Cache {
    /// What it is called in messages.
    name: &'static str,
    make: Arc<dyn Fn() -> Result<String> + Send + Sync>,
    lifetime: Duration,
    /// It is locked while the server is read, so those who come meanwhile wait for the same reading.
    last: Arc<Mutex<Option<Reading>>>,
}

impl Cache {
    pub fn new(
        name: &'static str,
        lifetime: Duration,
        make: impl Fn() -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self { name, make: Arc::new(make), lifetime, last: Arc::default() }
    }

    /// The document, or why it can't be made now. An old one never stands in for it.
    pub async fn get(&self) -> Result<Bytes> {
        let asked = Instant::now();
        let mut last = self.last.clone().lock_owned().await;
        if let Some(reading) = last.as_ref().filter(|reading| self.is_fresh(reading, asked)) {
            return reading.outcome.clone();
        }
        let name = self.name;
        let make = self.make.clone();
        // The task takes the lock with it. If this viewer leaves, the reading goes on and serves the next.
        let read = spawn_blocking(move || {
            let outcome = make().map(Bytes::from);
            log_change(name, last.as_ref().map(|reading| &reading.outcome), &outcome);
            last.insert(Reading { outcome, finished: Instant::now() }).outcome.clone()
        });
        read.await.unwrap_or_else(|panic| Err(failure!(Refused, "{panic}")))
    }

    fn is_fresh(&self, reading: &Reading, asked: Instant) -> bool {
        let lifetime = if reading.outcome.is_ok() { self.lifetime } else { FAILURE_LIFETIME };
        asked < reading.finished + lifetime
    }
}

/// Tells the operator of a failure when it begins and when it ends, and not for each request in between.
fn log_change(name: &str, before: Option<&Result<Bytes>>, now: &Result<Bytes>) {
    match (before, now) {
        (Some(Err(before)), Err(now)) if before.message == now.message => {}
        (_, Err(now)) => tell_user(format_args!("warning: can't read the {name}: {now}")),
        (Some(Err(_)), Ok(_)) => tell_user(format_args!("note: the {name} can be read again")),
        (_, Ok(_)) => {}
    }
}

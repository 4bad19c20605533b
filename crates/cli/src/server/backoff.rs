//! How long to go on retrying, and how long to pause in between.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// The first retries come at once, because a redirect needs no pause and one redirect may follow another.
const IMMEDIATE_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const DOUBLINGS: u32 = 6;

/// Pauses that double, until a time limit has passed since the first failure.
pub struct Backoff {
    limit: Duration,
    first_failure: Option<Instant>,
    retries: u32,
}

impl Backoff {
    pub fn new(limit: Duration) -> Self {
        Self { limit, first_failure: None, retries: 0 }
    }

    /// Pauses after a failure, and says whether to try again.
    pub fn wait(&mut self) -> bool {
        let since = *self.first_failure.get_or_insert_with(Instant::now);
        self.retries += 1;
        let Some(pauses) = self.retries.checked_sub(IMMEDIATE_RETRIES + 1) else { return true };
        let time_left = since.elapsed() < self.limit;
        if time_left {
            sleep(FIRST_PAUSE * (1 << pauses.min(DOUBLINGS)));
        }
        time_left
    }
}

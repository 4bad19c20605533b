//! How long to go on trying, and how long to pause in between.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// A redirect needs no pause, and one may follow another.
const PROMPT_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(4);
const DOUBLINGS: u32 = 6;

pub struct Patience {
    limit: Duration,
    first_setback: Option<Instant>,
    retries: u32,
}

impl Patience {
    pub fn new(limit: Duration) -> Self {
        Self { limit, first_setback: None, retries: 0 }
    }

    /// Pauses after a setback, and says whether to try again.
    pub fn wait(&mut self) -> bool {
        let since = *self.first_setback.get_or_insert_with(Instant::now);
        self.retries += 1;
        let Some(pauses) = self.retries.checked_sub(PROMPT_RETRIES + 1) else { return true };
        let time_left = since.elapsed() < self.limit;
        if time_left {
            sleep(FIRST_PAUSE * (1 << pauses.min(DOUBLINGS)));
        }
        time_left
    }
}

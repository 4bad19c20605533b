//! The instructions and threads that queries may use.

use std::sync::Arc;

use rayon::ThreadPool;

use crate::vector::Backend;

/// What queries run on.
#[derive(Clone)]
pub struct Hardware {
    pub backend: Backend,
    /// Threads besides the caller's. They run only while the caller waits for them.
    pub workers: Option<Arc<ThreadPool>>,
}

impl Hardware {
    /// The number of threads, with the caller's.
    pub fn threads(&self) -> usize {
        1 + self.workers.as_ref().map_or(0, |workers| workers.current_num_threads())
    }
}

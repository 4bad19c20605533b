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

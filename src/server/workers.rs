//! The threads that help with long reads. They must be gone before the library is unloaded.

use std::sync::Arc;
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};
use signin_engine::{Result, error};

use super::api::Global;

static THREADS: Global<Vec<JoinHandle<()>>> = Global::new(Vec::new());

/// The threads end when the last handle on their pool is dropped.
pub fn start(count: usize) -> Result<Option<Arc<ThreadPool>>> {
    THREADS.with(|threads| threads.retain(|thread| !thread.is_finished()));
    if count == 0 {
        return Ok(None);
    }
    let pool = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|worker| {
        let thread = std::thread::Builder::new().name("signin-worker".into()).spawn(|| worker.run())?;
        THREADS.with(|threads| threads.push(thread));
        Ok(())
    });
    Ok(Some(Arc::new(pool.build().map_err(|cause| error!("can't start threads: {cause}"))?)))
}

/// Waits for the threads of pools that were dropped.
pub(super) fn join() {
    for thread in THREADS.with(std::mem::take) {
        // A worker's panic has been logged, and there is nothing else to do about it.
        let _ = thread.join();
    }
}

//! The threads that help with long reads.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use lazy_static::lazy_static;
use rayon::{ThreadPool, ThreadPoolBuilder};
use signin_engine::{Result, error};

lazy_static! {
    static ref THREADS: Mutex<Vec<JoinHandle<()>>> = Mutex::default();
}

fn with_threads<R>(work: impl FnOnce(&mut Vec<JoinHandle<()>>) -> R) -> R {
    work(&mut THREADS.lock().expect("nothing panics while it holds the list"))
}

/// Starts a pool of `count` threads, which end when the last handle on it is dropped.
pub fn start(count: usize) -> Result<Option<Arc<ThreadPool>>> {
    with_threads(|threads| threads.retain(|thread| !thread.is_finished()));
    if count == 0 {
        return Ok(None);
    }
    let pool = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|worker| {
        let thread = std::thread::Builder::new().name("signin-worker".into()).spawn(|| worker.run())?;
        with_threads(|threads| threads.push(thread));
        Ok(())
    });
    Ok(Some(Arc::new(pool.build().map_err(|cause| error!("can't start threads: {cause}"))?)))
}

/// Waits for the threads of pools that were dropped. After a failed load the server unmaps their code.
pub fn join() {
    for thread in with_threads(std::mem::take) {
        // A worker's panic has been logged, and there is nothing else to do about it.
        let _ = thread.join();
    }
}

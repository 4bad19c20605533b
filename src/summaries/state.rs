//! The server's one store of summaries.

use lazy_static::lazy_static;
use signin_engine::summaries::Store;

use crate::api::{Global, ServerLock};

lazy_static! {
    static ref STORE: Global<Option<&'static Store>> = Global::default();
}

/// The store. It can't leave the thread, and so can't be used without the lock.
#[inline]
pub fn store(lock: ServerLock) -> &'static Store {
    STORE.with(lock, |store| *store.get_or_insert_with(|| Box::leak(Box::default())))
}

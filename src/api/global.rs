//! Mutable globals that the server's own lock protects.

use std::cell::RefCell;
use std::marker::PhantomData;

use redis_module::{RedisGILGuard, RedisLockIndicator};

/// Proof that this thread holds the server's lock, as it does in every callback. It can't leave the thread.
#[derive(Clone, Copy)]
pub struct ServerLock(PhantomData<*const ()>);

// SAFETY: one can only be made by a caller who holds the lock.
unsafe impl RedisLockIndicator for ServerLock {}

impl ServerLock {
    /// # Safety
    /// The caller is a callback from the server, and uses the proof only while it or a later callback runs.
    #[inline]
    pub unsafe fn assume() -> Self {
        Self(PhantomData)
    }
}

/// A value for `lazy_static!` that can only be reached with a [`ServerLock`].
#[derive(Default)]
pub struct Global<T>(RedisGILGuard<RefCell<T>>);

impl<T> Global<T> {
    /// Panics if `work` leads back here, as it would through a call into the server that calls the module.
    #[inline]
    pub fn with<R>(&self, lock: ServerLock, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.lock(&lock).borrow_mut())
    }
}

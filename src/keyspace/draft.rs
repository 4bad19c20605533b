//! Storing a long string without holding the server for it.
//!
//! Most of the time that a long string takes goes into the first touch of each of its pages. So the server's own string
//! is made on another thread, filled in across slices, and then given to `SET`, which adopts it without a copy. Until
//! then it belongs to the call alone, and is freed with it.

use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use lazy_static::lazy_static;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use redis_module::{RedisString, raw};
use signin_commands::keyspace::Draft;
use signin_engine::source::{cost, pause};
use signin_engine::{Result, error};

use super::meter::Meter;
use crate::api::{CallMode, Context, Global, ServerLock, number_string, own_string, server_string};

/// The longest draft that the server's own thread makes. On pages that were never touched, this takes about a slice.
const MAX_BYTES_AT_ONCE: usize = 1 << 20;

lazy_static! {
    /// Makes the longer ones. It is none of the workers, because a report waits for those in every slice.
    static ref MAKER: std::result::Result<ThreadPool, ThreadPoolBuildError> =
        ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "signin-store".into()).build();
    /// Our reference to the draft that is being stored.
    static ref BEING_STORED: Global<Option<RedisString>> = Global::default();
}

/// A server string that nothing else refers to.
pub struct ServerDraft(RedisString);

// SAFETY: a string that belongs to no context and has one reference shares nothing with the server.
unsafe impl Send for ServerDraft {}

impl Draft for ServerDraft {
    fn bytes(&mut self) -> &mut [u8] {
        let (start, length) = self.0.as_cstr_ptr_and_len();
        // SAFETY: the API lends the bytes of a string as constant because it may be shared. This one is not, and the
        // server keeps nothing that is derived from them.
        unsafe { std::slice::from_raw_parts_mut(start.cast_mut().cast(), length) }
    }
}

impl ServerDraft {
    /// A draft of `length` zeros, for the call that `meter` paces.
    pub async fn new(meter: &Meter, length: usize) -> Result<Self> {
        if length <= MAX_BYTES_AT_ONCE || !meter.may_pause() {
            meter.spend(length);
            return Ok(Self::zeros(length));
        }
        let maker = MAKER.as_ref().map_err(|cause| error!("can't start a thread: {cause}"))?;
        let (sender, receiver) = mpsc::channel();
        // This ends with the call, so that the thread does no work for one that was given up meanwhile.
        let call = Arc::new(());
        let waiting = Arc::downgrade(&call);
        maker.spawn(move || {
            if waiting.strong_count() > 0 {
                let _ = sender.send(Self::zeros(length));
            }
        });
        loop {
            match receiver.recv_timeout(meter.deadline().saturating_duration_since(Instant::now())) {
                Ok(draft) => return Ok(draft),
                Err(RecvTimeoutError::Timeout) => meter.spend(cost::CLOCK),
                Err(RecvTimeoutError::Disconnected) => unreachable!("the thread answers every call that waits"),
            }
            if meter.due()? {
                pause().await;
            }
        }
    }

    fn zeros(length: usize) -> Self {
        // SAFETY: without a context this needs no lock, and the server takes a null pointer for zeros.
        let string = unsafe { own_string(api!(RedisModule_CreateString)(null_mut(), null(), length)) };
        Self(string.expect("the server makes a string or aborts"))
    }

    /// Runs and replicates the `SET` that makes this the value of the key `name`, for `seconds` or for good.
    ///
    /// From Redis 8.2 and Valkey 8.1 on, `SET` copies a value that anyone else still refers to. So our reference is
    /// dropped in a command filter, which is the only callback between the server taking its own and running `SET`.
    ///
    /// # Safety
    /// The key is not open, and none of its bytes are on loan.
    pub unsafe fn store(self, context: Context, name: RedisString, seconds: Option<u64>) {
        let mut arguments = vec![name, RedisString::from_redis_module_string(null_mut(), self.0.inner)];
        arguments.extend(seconds.into_iter().flat_map(|seconds| [server_string(b"EX"), number_string(seconds)]));
        BEING_STORED.with(context.lock(), |draft| *draft = Some(self.0));
        // SAFETY: the caller's promise. The context is valid, and the filter is not used after it is removed.
        let outcome = unsafe {
            let filter = api!(RedisModule_RegisterCommandFilter)(context.raw(), Some(drop_reference), 0);
            let outcome = context.call(c"SET", CallMode::Write, &arguments);
            api!(RedisModule_UnregisterCommandFilter)(context.raw(), filter);
            outcome
        };
        // The handle among the arguments was only a second name for the reference that is gone.
        std::mem::forget(arguments.swap_remove(1));
        outcome.expect("a key with a permit can be written");
    }
}

unsafe extern "C" fn drop_reference(_: *mut raw::RedisModuleCommandFilterCtx) {
    // SAFETY: this is a callback from the server.
    BEING_STORED.with(unsafe { ServerLock::assume() }, Option::take);
}

//! Writes that can't be told from the server's own.
//!
//! Bits are changed in place, and only a real change is signalled, notified and replicated. It is replicated as plain
//! commands, so replicas and the AOF need neither a clock nor the module.

use std::ffi::{CStr, c_int, c_longlong};
use std::ops::RangeInclusive;

use signin_engine::bits::{self, Cleared, bytes_needed};
use signin_engine::{Result, ensure, error};
use smallvec::SmallVec;

use super::key::{HASH, Key, STRING};
use super::{Access, Gate};
use crate::server::api::{OK, RawText, Text, raw};

/// The commands that the gate runs or replicates.
pub const PLAIN_COMMANDS: [&CStr; 8] =
    [c"SETBIT", c"BITFIELD", c"SETRANGE", c"PEXPIREAT", c"SET", c"UNLINK", c"HSET", c"EXISTS"];

/// A string or missing key that has passed every check. Nothing can fail in writing it.
pub struct Bitmap<'g> {
    gate: &'g Gate,
    key: Key,
}

impl Gate {
    #[inline]
    pub fn bitmap(&self, name: &[u8]) -> Result<Bitmap<'_>> {
        Ok(Bitmap { gate: self, key: self.open(name, Access::Write, STRING)? })
    }

    /// Checks that the hash at `name` could be written.
    pub fn admit_hash(&self, name: &[u8]) -> Result<()> {
        self.open(name, Access::Write, HASH).map(drop)
    }

    /// `changes` is field, value, field, value…
    pub fn set_fields(&self, name: &[u8], changes: &[Vec<u8>]) -> Result<()> {
        self.admit_hash(name)?;
        self.run(c"HSET", &[], name, &changes.iter().map(|word| Text::new(word)).collect::<Vec<_>>())
    }

    /// Makes `value` the whole string at `name`, or removes the key if it is empty.
    pub fn replace(&self, name: &[u8], value: &[u8], seconds: Option<u64>) -> Result<()> {
        self.bitmap(name)?;
        if !self.in_command() {
            self.readmit()?;
        }
        if value.is_empty() {
            return self.run(c"UNLINK", &[], name, &[]);
        }
        let expiry: Vec<_> = seconds.into_iter().flat_map(|seconds| [Text::new(b"EX"), number(seconds)]).collect();
        self.run(c"SET", &[Text::new(name)], value, &expiry)
    }

    /// The server holds back or refuses a write command in these states, but not a timer.
    fn readmit(&self) -> Result<()> {
        // SAFETY: it takes no arguments.
        let paused = unsafe { api!(RedisModule_AvoidReplicaTraffic)() } != 0;
        ensure!(!paused, Transient, "the server has paused writes; nothing was stored");
        // A server that evicts is always at its limit, and makes room before the next command.
        let context = self.context.get();
        let full = context.is(raw::REDISMODULE_CTX_FLAGS_OOM) && !context.is(raw::REDISMODULE_CTX_FLAGS_EVICT);
        ensure!(!full, OutOfMemory, "command not allowed when used memory > 'maxmemory'; nothing was stored");
        Ok(())
    }

    fn run(&self, command: &CStr, before: &[Text], value: &[u8], after: &[Text]) -> Result<()> {
        // `S` repeats the checks that the server made when the command began: role, replicas, disk errors.
        let flags = if self.in_command() { c"!Evbv" } else { c"!SEvbv" };
        self.context
            .get()
            .call(command, flags, before, value, after)
            .map_err(|cause| error!(Transient, "nothing was written: {cause}"))
    }
}

fn number(value: u64) -> Text {
    Text::new(itoa::Buffer::new().format(value).as_bytes())
}

impl Bitmap<'_> {
    /// `None` if the key is missing.
    #[inline]
    pub fn contents(&self) -> Option<&[u8]> {
        // SAFETY: the string can't be written while `self` is borrowed.
        self.key.existed().then(|| unsafe { &*self.key.bytes(raw::REDISMODULE_READ) })
    }

    /// Sets `bits`, of which `highest` is the highest, and tells `note` of each whether it is new. If this creates the
    /// key, it expires at `expiry`, in Unix seconds.
    #[inline]
    pub fn set(
        self,
        bits: impl ExactSizeIterator<Item = u64>,
        highest: u64,
        expiry: Option<i64>,
        mut note: impl FnMut(bool),
    ) {
        let len = bytes_needed(highest);
        if self.contents().map_or(0, <[u8]>::len) < len {
            // SAFETY: the handle is open for writing, and the string only grows.
            assert_eq!(unsafe { api!(RedisModule_StringTruncate)(self.key.handle, len) }, OK);
        }
        // SAFETY: the string exists, and nothing else refers to its bytes.
        let bytes = unsafe { &mut *self.key.bytes(raw::REDISMODULE_WRITE) };
        // No branch depends on a loaded byte, so the cache misses of a batch overlap.
        let (mut changed, mut count) = (SmallVec::<[u64; 1]>::from_elem(0, bits.len()), 0);
        for bit in bits {
            let new = bits::set(bytes, bit);
            changed[count] = bit;
            count += usize::from(new);
            note(new);
        }
        match changed[..count] {
            [] => return,
            [bit] => self.replicate_bit(bit, 1),
            _ => self.replicate_bits(&changed[..count]),
        }
        let expiry = expiry.filter(|_| !self.key.existed()).map(|seconds| seconds * 1000);
        if let Some(at) = expiry {
            // SAFETY: the handle is open for writing, and `sl` takes a string and a long long.
            unsafe {
                api!(RedisModule_SetAbsExpire)(self.key.handle, at);
                api!(RedisModule_Replicate)(self.context(), c"PEXPIREAT".as_ptr(), c"sl".as_ptr(), self.key.name, at);
            }
        }
        self.announce(expiry.is_some());
    }

    /// Clears each of `ranges` as far as the string reaches, and tells `note` how many of its bits were set.
    pub fn clear(self, ranges: impl Iterator<Item = RangeInclusive<u64>>, mut note: impl FnMut(u32)) {
        // SAFETY: the string exists, and nothing else refers to its bytes.
        let bytes = if self.key.existed() { unsafe { &mut *self.key.bytes(raw::REDISMODULE_WRITE) } } else { &mut [] };
        let mut changed = false;
        for bits in ranges {
            let Cleared { count: cleared, bytes: covered } = bits::clear(bytes, bits.clone());
            if cleared > 0 && bits.start() == bits.end() {
                self.replicate_bit(*bits.start(), 0);
            } else if cleared > 0 {
                let (name, first, span) = (self.key.name, covered.start as c_longlong, &bytes[covered]);
                // SAFETY: `slb` takes a string, a long long, and a buffer with its length.
                unsafe {
                    api!(RedisModule_Replicate)(
                        self.context(),
                        c"SETRANGE".as_ptr(),
                        c"slb".as_ptr(),
                        name,
                        first,
                        span.as_ptr(),
                        span.len(),
                    )
                };
            }
            changed |= cleared > 0;
            note(cleared);
        }
        if changed {
            self.announce(false);
        }
    }

    fn context(&self) -> *mut raw::RedisModuleCtx {
        self.gate.context.get().raw()
    }

    #[inline]
    fn replicate_bit(&self, bit: u64, value: c_longlong) {
        // SAFETY: `sll` takes a string and two long longs.
        unsafe {
            api!(RedisModule_Replicate)(
                self.context(),
                c"SETBIT".as_ptr(),
                c"sll".as_ptr(),
                self.key.name,
                bit as c_longlong,
                value,
            )
        };
    }

    fn replicate_bits(&self, bits: &[u64]) {
        let [set, one_bit, one] = [&b"SET"[..], b"u1", b"1"].map(Text::new);
        let offsets: Vec<_> = bits.iter().map(|bit| number(*bit)).collect();
        let words: Vec<[RawText; 4]> =
            offsets.iter().map(|offset| [set.raw(), one_bit.raw(), offset.raw(), one.raw()]).collect();
        let words = words.as_flattened();
        // SAFETY: `sv` takes a string, and an array of strings with its length.
        unsafe {
            api!(RedisModule_Replicate)(
                self.context(),
                c"BITFIELD".as_ptr(),
                c"sv".as_ptr(),
                self.key.name,
                words.as_ptr(),
                words.len(),
            )
        };
    }

    /// WATCH and client tracking may know the key by its own name or by the declared one.
    #[inline]
    fn announce(&self, expires: bool) {
        let (context, name) = (self.context(), self.key.name);
        let notify = |class: c_int, event: &CStr| {
            // SAFETY: the context and the name are valid.
            unsafe { api!(RedisModule_NotifyKeyspaceEvent)(context, class, event.as_ptr(), name) };
        };
        for name in [name].into_iter().chain(self.gate.declared.get().filter(|declared| *declared != name)) {
            // SAFETY: the context and the name are valid.
            unsafe { api!(RedisModule_SignalModifiedKey)(context, name) };
        }
        notify(raw::REDISMODULE_NOTIFY_STRING, c"setbit");
        if expires {
            notify(raw::REDISMODULE_NOTIFY_GENERIC, c"expire");
        }
    }
}

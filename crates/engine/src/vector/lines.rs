//! The unit that kernels work in, and the small steps that they are made of.
//!
//! The helpers here are `#[inline(always)]` because only code that is inlined into a kernel is compiled with that
//! kernel's instruction set. A helper that was called would run on the baseline instructions.

use fearless_simd::prelude::*;
use fearless_simd::{u8x32, u8x64, u64x4, u64x8};

/// The bytes in a cache line, and in the widest vector register.
pub const LINE: usize = 64;
/// The unit that kernels work in: 64 bytes of a bitmap, and so 512 users.
pub type Line = [u8; LINE];

/// Runs the body compiled for the back end's instructions.
macro_rules! vectorized {
    ($backend:expr, $simd:ident => $body:expr) => {
        fearless_simd::dispatch!($backend.level, $simd => $body)
    };
}
pub(super) use vectorized;

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, line: &Line) -> u64x8<S> {
    u8x64::load_array_ref(simd, line).bitcast()
}

/// Asks the CPU to bring the memory at `address` into its cache. The address need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Prefetches what follows a line. The CPU's own prefetcher loses track when several rosters are read side by side and
/// the reading stops at the end of every block.
#[inline(always)]
pub(super) fn prefetch_ahead(line: &Line) {
    const AHEAD: usize = 1024;
    prefetch(line.as_ptr().wrapping_add(AHEAD));
}

/// Loads a line that may not be cached, and prefetches what follows it.
#[inline(always)]
pub(super) fn load_and_prefetch<S: Simd>(simd: S, line: &Line) -> u64x8<S> {
    prefetch_ahead(line);
    load(simd, line)
}

#[inline(always)]
pub(super) fn store<S: Simd>(value: u64x8<S>, line: &mut Line) {
    value.to_bytes().store_array(line);
}

/// Loads the first or the second `half` of a line.
#[inline(always)]
pub(super) fn load_half<S: Simd>(simd: S, line: &Line, half: usize) -> u64x4<S> {
    u8x32::load_array_ref(simd, &line.as_chunks().0[half]).bitcast()
}

#[inline(always)]
pub(super) fn store_half<S: Simd>(value: u64x4<S>, line: &mut Line, half: usize) {
    value.to_bytes().store_array(&mut line.as_chunks_mut().0[half]);
}

/// A line of all ones if `set`, or else of all zeros.
#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, set: bool) -> u64x8<S> {
    u64x8::splat(simd, if set { u64::MAX } else { 0 })
}

#[inline(always)]
pub(super) fn has_any_bit<S: Simd>(value: u64x8<S>) -> bool {
    let (low, high) = value.split();
    !(low | high).simd_eq(0).all_true()
}

/// Tells the compiler that all slices have `lines` lines, which takes the bounds checks out of the loops.
#[inline(always)]
pub(super) fn with_length<const N: usize>(mut sets: [&[Line]; N], lines: usize) -> [&[Line]; N] {
    for set in &mut sets {
        *set = &set[..lines];
    }
    sets
}

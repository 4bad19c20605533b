//! Allocates through the server, so that `used_memory` and `maxmemory` see the module, and counts the calls.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::stats;

/// All that the server's allocator promises, whichever one it was built with. The few values that need more (the
/// thread pool's queues) come from the system.
const SERVER_ALIGNMENT: usize = 8;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: a block's alignment decides which allocator it comes from and goes back to. Nothing allocates before
// `RedisModule_OnLoad` has filled the table of functions, and the server's allocator may be used from any thread.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        stats::ALLOCATIONS.add(1);
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if layout.align() > SERVER_ALIGNMENT {
                System.alloc(layout)
            } else {
                api!(RedisModule_Alloc)(layout.size()).cast()
            }
        }
    }

    /// `calloc` hands out pages that are zeroed as they are first used. That spreads a large block's cost over many
    /// slices, and makes a small one cost ten times what clearing recycled memory does.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a new block is ours to fill.
        unsafe {
            if layout.align() <= SERVER_ALIGNMENT && layout.size() >= 1 << 20 {
                return api!(RedisModule_Calloc)(1, layout.size()).cast();
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            if layout.align() > SERVER_ALIGNMENT {
                System.dealloc(block, layout)
            } else {
                api!(RedisModule_Free)(block.cast())
            }
        }
    }
}

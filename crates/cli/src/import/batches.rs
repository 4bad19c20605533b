//! Groups rows by day and bucket into calls, and calls into batches, in bounded memory.

use std::mem::take;

use foldhash::HashMap;
use signin_engine::Result;
use signin_engine::day::Day;

use super::rows::Row;
use super::target::Target;
use crate::server::{Call, pack};

/// Rows wait for others of their day and bucket until they take this much. More makes fewer calls of shuffled rows.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// What a group takes beside its users.
const GROUP_BYTES: usize = 128;
const BATCH_BYTES: usize = 4 << 20;

/// Where a call's rows came from.
#[derive(Clone, Copy)]
pub struct Source {
    pub day: Day,
    /// The line of the highest user, who is the likeliest to be refused.
    pub line: u64,
    pub rows: usize,
}

#[derive(Default)]
pub struct Batch {
    pub calls: Vec<Call>,
    pub sources: Vec<Source>,
    bytes: usize,
}

#[derive(Default)]
struct Group {
    users: Vec<u8>,
    count: usize,
    /// The highest user, and their line.
    highest: (u64, u64),
}

pub struct Batcher<'a> {
    target: &'a Target,
    groups: HashMap<(Day, u64), Group>,
    /// Of all the groups' buffers.
    capacity: usize,
    batch: Batch,
    ready: Vec<Batch>,
}

impl<'a> Batcher<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, groups: HashMap::default(), capacity: 0, batch: Batch::default(), ready: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, row: Row) -> Result<()> {
        let place = (row.day, self.target.bucket(row));
        let group = self.groups.entry(place).or_default();
        let before = group.users.capacity();
        pack(row.user.text, &mut group.users);
        group.count += 1;
        group.highest = group.highest.max((row.user.number, row.line));
        self.capacity += group.users.capacity() - before;
        if group.count == self.target.users_per_call {
            let full = take(group);
            self.emit(place, row.user.text, &full)?;
            self.capacity -= full.users.capacity();
        }
        if self.capacity + self.groups.len() * GROUP_BYTES > MAX_WAITING_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Makes all waiting rows ready.
    pub fn flush(&mut self) -> Result<()> {
        let mut groups: Vec<_> = self.groups.drain().filter(|(_, group)| group.count > 0).collect();
        // An ID map then numbers the same file's users alike every time.
        groups.sort_unstable_by_key(|(place, _)| *place);
        for (place, group) in groups {
            self.emit(place, b"", &group)?;
        }
        self.capacity = 0;
        self.ready.push(take(&mut self.batch));
        Ok(())
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn take_ready(&mut self) -> Vec<Batch> {
        take(&mut self.ready)
    }

    fn emit(&mut self, (day, bucket): (Day, u64), user: &[u8], group: &Group) -> Result<()> {
        let call = self.target.call(day, bucket, user, group.count, &group.users)?;
        self.batch.bytes += call.packed.capacity();
        self.batch.calls.push(call);
        self.batch.sources.push(Source { day, line: group.highest.1, rows: group.count });
        if self.batch.bytes >= BATCH_BYTES {
            self.ready.push(take(&mut self.batch));
        }
        Ok(())
    }
}

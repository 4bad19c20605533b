//! Groups rows by day and bucket into calls, and calls into batches, in bounded memory.

use std::mem::take;

use foldhash::HashMap;
use signin_engine::Result;

use super::target::{PackedUsers, Place, Target};
use super::used_ids::UsedIds;
use crate::file::Row;
use crate::server::Call;

/// Rows wait for others of their day and bucket until they take this much. More makes fewer calls of shuffled rows.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// What a group takes beside its users.
const GROUP_BYTES: usize = 128;
const BATCH_BYTES: usize = 4 << 20;

/// Where a call's rows came from.
#[derive(Clone, Copy)]
pub struct Source {
    pub place: Place,
    pub rows: usize,
    /// This user decides how long the roster gets, and is the likeliest to be refused.
    pub highest_user: u64,
    /// The line of that user.
    pub line: u64,
}

/// Calls that are sent together.
#[derive(Default)]
pub struct Batch {
    pub calls: Vec<Call>,
    /// One for each call.
    pub sources: Vec<Source>,
    /// The memory that the calls take.
    pub bytes: usize,
    /// [`UsedIds::blocks`] of all the rows that had been read when the batch was complete.
    pub used_blocks: u64,
}

/// The rows that will share a call.
#[derive(Default)]
struct Group {
    users: PackedUsers,
    highest_user: u64,
    line: u64,
}

/// Takes rows, and gives batches.
pub struct Batcher<'a> {
    target: &'a Target,
    groups: HashMap<Place, Group>,
    /// The memory of all the groups' users.
    waiting_bytes: usize,
    used_ids: UsedIds,
    batch: Batch,
    ready: Vec<Batch>,
}

impl<'a> Batcher<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self {
            target,
            groups: HashMap::default(),
            waiting_bytes: 0,
            used_ids: UsedIds::new(),
            batch: Batch::default(),
            ready: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, row: Row) -> Result<()> {
        if let Some(bit) = self.target.bit(row.user.number) {
            self.used_ids.add(bit);
        }
        let place = self.target.place(row);
        let group = self.groups.entry(place).or_default();
        let before = group.users.memory();
        group.users.push(row.user.text);
        self.waiting_bytes += group.users.memory() - before;
        if row.user.number >= group.highest_user {
            group.highest_user = row.user.number;
            group.line = row.line;
        }
        if group.users.count() == self.target.users_per_call {
            let full = take(group);
            self.add_call(place, row.user.text, &full)?;
            self.waiting_bytes -= full.users.memory();
        }
        if self.waiting_bytes + self.groups.len() * GROUP_BYTES > MAX_WAITING_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Makes all waiting rows ready.
    pub fn flush(&mut self) -> Result<()> {
        let mut groups: Vec<_> = self.groups.drain().filter(|(_, group)| group.users.count() > 0).collect();
        // With the calls in a fixed order, an ID map numbers the users of a file alike every time.
        groups.sort_unstable_by_key(|(place, _)| *place);
        for (place, group) in groups {
            self.add_call(place, b"", &group)?;
        }
        self.waiting_bytes = 0;
        if !self.batch.calls.is_empty() {
            self.complete_batch();
        }
        Ok(())
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn take_ready(&mut self) -> Vec<Batch> {
        take(&mut self.ready)
    }

    /// `last_user` matters only where each user has a call of their own.
    fn add_call(&mut self, place: Place, last_user: &[u8], group: &Group) -> Result<()> {
        let call = self.target.call(place, last_user, &group.users)?;
        self.batch.bytes += call.packed.capacity();
        self.batch.calls.push(call);
        let rows = group.users.count();
        self.batch.sources.push(Source { place, rows, highest_user: group.highest_user, line: group.line });
        if self.batch.bytes >= BATCH_BYTES {
            self.complete_batch();
        }
        Ok(())
    }

    fn complete_batch(&mut self) {
        self.batch.used_blocks = self.used_ids.blocks();
        self.ready.push(take(&mut self.batch));
    }
}

//! Groups rows into calls, and calls into batches, in bounded memory.
//!
//! Rows share a call with others of their day and bucket. For histories, one user's rows that lie together share one
//! instead, so that the server finds that user's key only once.

use std::mem::take;

use foldhash::HashMap;
use signin_engine::Result;
use signin_engine::day::Day;

use super::calls::Calls;
use super::target::{Place, Row};
use super::targets::Targets;
use super::used_ids::UsedIds;
use crate::server::{Call, PackedWords};

/// Rows wait for others of their day and bucket until they take this much. More makes fewer calls of shuffled rows.
const MAX_WAITING_BYTES: usize = 16 << 20;
/// What a group takes beside its users.
const GROUP_BYTES: usize = 128;
const BATCH_BYTES: usize = 4 << 20;
/// With fewer rows than this, a call for one user costs the server more than finding the key for each row.
const MIN_DATES: usize = 3;

/// Where a call's rows came from.
#[derive(Clone, Copy)]
pub struct Source {
    /// The day is that of the first row if they are all one user's.
    pub place: Place,
    pub is_one_user: bool,
    pub rows: usize,
    /// This user decides how long the roster gets, and is the likeliest to be refused.
    pub highest_user: u64,
    /// The line of that user, if the rows are a file's.
    pub line: Option<u64>,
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
    users: PackedWords,
    highest_user: u64,
    line: Option<u64>,
}

/// The latest rows, which are all one user's.
#[derive(Default)]
struct Run {
    user: Vec<u8>,
    user_number: u64,
    target: usize,
    /// The day and the line of each row.
    rows: Vec<(Day, Option<u64>)>,
    /// The days as a call names them. This is only a buffer.
    packed_days: PackedWords,
}

/// Takes rows, and gives batches.
pub struct Batcher<'a> {
    targets: &'a Targets,
    calls: Calls<'a>,
    run: Run,
    groups: HashMap<Place, Group>,
    /// The memory of all the groups' users.
    waiting_bytes: usize,
    used_ids: UsedIds,
    batch: Batch,
    ready: Vec<Batch>,
}

impl<'a> Batcher<'a> {
    pub fn new(targets: &'a Targets) -> Self {
        Self {
            targets,
            calls: Calls::new(targets),
            run: Run::default(),
            groups: HashMap::default(),
            waiting_bytes: 0,
            used_ids: UsedIds::new(),
            batch: Batch::default(),
            ready: Vec::new(),
        }
    }

    #[inline]
    pub fn add(&mut self, row: Row) -> Result<()> {
        if self.targets.get(row.target).takes_dates { self.add_to_run(row) } else { self.add_to_group(row) }
    }

    #[inline]
    fn add_to_run(&mut self, row: Row) -> Result<()> {
        let target = self.targets.get(row.target);
        let goes_on = self.run.rows.first().is_some_and(|(first_day, _)| {
            self.run.user == row.user
                && self.run.target == row.target
                && self.run.rows.len() < target.rows_per_call
                && target.is_expired(*first_day) == target.is_expired(row.day)
        });
        if !goes_on {
            self.end_run()?;
            row.user.clone_into(&mut self.run.user);
            self.run.user_number = row.number;
            self.run.target = row.target;
        }
        self.run.rows.push((row.day, row.line));
        Ok(())
    }

    /// Makes a call of the run or, if it is short, adds its rows to the groups.
    fn end_run(&mut self) -> Result<()> {
        let mut run = take(&mut self.run);
        let target = self.targets.get(run.target);
        let row = |day, line| Row { user: &run.user, number: run.user_number, day, target: run.target, line };
        if let Some(&(day, line)) = run.rows.first()
            && (run.rows.len() >= MIN_DATES || target.tag_per_user)
        {
            run.packed_days.clear();
            run.rows.iter().for_each(|(day, _)| run.packed_days.push(&day.spelled()));
            let place = target.place(row(day, line));
            let call = self.calls.for_user(place, &run.user, &run.packed_days)?;
            let rows = run.rows.len();
            self.add_call(call, Source { place, is_one_user: true, rows, highest_user: run.user_number, line });
        } else {
            run.rows.iter().try_for_each(|&(day, line)| self.add_to_group(row(day, line)))?;
        }
        run.rows.clear();
        self.run = run;
        Ok(())
    }

    #[inline]
    fn add_to_group(&mut self, row: Row) -> Result<()> {
        let target = self.targets.get(row.target);
        if let Some(bit) = target.bit(row.number) {
            self.used_ids.add(bit);
        }
        let place = target.place(row);
        let group = self.groups.entry(place).or_default();
        let before = group.users.memory();
        group.users.push(row.user);
        self.waiting_bytes += group.users.memory() - before;
        if row.number >= group.highest_user {
            group.highest_user = row.number;
            group.line = row.line;
        }
        if group.users.count() == target.rows_per_call {
            let full = take(group);
            self.end_group(place, &full)?;
            self.waiting_bytes -= full.users.memory();
        }
        if self.waiting_bytes + self.groups.len() * GROUP_BYTES > MAX_WAITING_BYTES {
            self.flush_groups()?;
        }
        Ok(())
    }

    /// Makes all waiting rows ready.
    pub fn flush(&mut self) -> Result<()> {
        self.end_run()?;
        self.flush_groups()
    }

    fn flush_groups(&mut self) -> Result<()> {
        let mut groups: Vec<_> = self.groups.drain().filter(|(_, group)| group.users.count() > 0).collect();
        // With the calls in a fixed order, an ID map numbers the users of a file alike every time.
        groups.sort_unstable_by_key(|(place, _)| *place);
        for (place, group) in groups {
            self.end_group(place, &group)?;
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

    fn end_group(&mut self, place: Place, Group { users, highest_user, line }: &Group) -> Result<()> {
        let call = self.calls.for_day(place, users)?;
        let rows = users.count();
        self.add_call(call, Source { place, is_one_user: false, rows, highest_user: *highest_user, line: *line });
        Ok(())
    }

    fn add_call(&mut self, call: Call, source: Source) {
        self.batch.bytes += call.packed.capacity();
        self.batch.calls.push(call);
        self.batch.sources.push(source);
        if self.batch.bytes >= BATCH_BYTES {
            self.complete_batch();
        }
    }

    fn complete_batch(&mut self) {
        self.batch.used_blocks = self.used_ids.blocks();
        self.ready.push(take(&mut self.batch));
    }
}

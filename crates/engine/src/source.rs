//! What a query needs from whoever holds the data.
//!
//! A server moves and frees strings whenever it runs, so bytes are only ever lent to code that holds an [`Unpaused`],
//! which can't be kept across a pause. Across pauses a query holds [`Input`]s, which name strings without pointing at them.

use std::cell::OnceCell;
use std::ops::Range;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

pub use futures_lite::future::yield_now as pause;
use typed_arena::Arena;

use crate::day::{Day, Span};
use crate::keys::User;
use crate::pattern::Pattern;
use crate::vector::LINE;
use crate::{Result, bits};

/// The cost of common steps, in bytes that a scan covers in the same time.
pub mod cost {
    /// Enough to be worth a look at the clock.
    pub const CLOCK: usize = 128 << 10;
    /// Looking a key or a hash field up.
    pub const LOOKUP: usize = 4096;
    /// Reading one byte that is in no cache.
    pub const TOUCH: usize = 512;
    /// A few dozen instructions.
    pub const STEP: usize = 256;
}

/// A copy of some bytes, however it is stored.
pub type SharedBytes = Rc<dyn AsRef<[u8]>>;

/// Proof that the query is not paused. It exists only inside a plain closure, where nothing can be awaited.
pub struct Unpaused {
    /// It is made on first use, so that a source which lends in place pays nothing for it.
    held: OnceCell<Box<Arena<SharedBytes>>>,
}

impl Unpaused {
    #[inline]
    pub fn run<R>(work: impl FnOnce(&Self) -> R) -> R {
        work(&Self { held: OnceCell::new() })
    }

    /// Keeps `bytes` alive for as long as this lasts. A source that lends copies can then drop its own at any time.
    pub fn hold(&self, bytes: SharedBytes) -> &[u8] {
        let held: &SharedBytes = self.held.get_or_init(Box::default).alloc(bytes);
        (**held).as_ref()
    }
}

/// A string that a query reads again and again. Whatever it gains past `len` meanwhile is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Counts from 0, in the order of [`Source::keep`].
    pub id: usize,
    pub len: usize,
    /// The bytes before its first whole cache line. Only speed depends on this staying true.
    pub(crate) to_line: u8,
    /// Whether it is the roster of a day that is not over, and so changes all the time. Only speed depends on this.
    pub(crate) is_today: bool,
}

impl Input {
    pub fn new(id: usize, bytes: &[u8]) -> Self {
        Self { id, len: bytes.len(), to_line: (bytes.as_ptr().addr().wrapping_neg() % LINE) as u8, is_today: false }
    }

    /// An input whose bytes are not in this process yet.
    pub fn of_length(id: usize, len: usize) -> Self {
        Self { id, len, to_line: 0, is_today: false }
    }
}

/// The inputs of a query, and the account of its work. This is all that a worker thread needs.
pub trait Bitmaps {
    /// At least `input.len` bytes.
    fn bytes<'t>(&'t self, unpaused: &'t Unpaused, input: Input) -> Result<&'t [u8]>;

    /// The bytes at `range`, which ends within `input.len`. Blocks read through this, so a source can fetch just them.
    #[inline]
    fn piece<'t>(&'t self, unpaused: &'t Unpaused, input: Input, range: Range<usize>) -> Result<&'t [u8]> {
        Ok(&self.bytes(unpaused, input)?[range])
    }

    /// Records work done; see [`cost`].
    fn spend(&self, work: usize);

    /// Whether to pause now. An error ends the query.
    fn due(&self) -> Result<bool>;
}

/// All that will be looked at in the rosters of [`Source::read_rosters`]. A source may lend zeros for the rest.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub user: User<'a>,
    /// The users of a batch; otherwise empty.
    pub batch: &'a [User<'a>],
    /// The indexes of those among them who are read in these rosters.
    pub queue: &'a [u32],
    pub check: Option<&'a dyn RosterCheck>,
}

/// Strings by name.
pub trait Source: Bitmaps {
    /// The string at `name`, or `None` if there is no such key.
    fn read<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>>;

    /// Like `read` for each roster of `span`, from the last day back, until there is an error. `visit` is given the name
    /// and the string. All days of `span` must have a roster in `pattern`.
    fn read_rosters<'t>(
        &'t self,
        unpaused: &'t Unpaused,
        pattern: &Pattern,
        span: Span,
        _: Wanted,
        mut visit: impl FnMut(&[u8], Option<&'t [u8]>) -> Result<()>,
    ) -> Result<()> {
        span.days().rev().try_for_each(|day| {
            pattern.with_roster(day, |name| visit(name, self.read(unpaused, name)?)).expect("the day has a roster")
        })
    }

    /// Like `read`, and registers the string as an input.
    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>>;

    /// Like `keep`, for a caller who has no need of the bytes yet.
    #[inline]
    fn keep_bitmap(&self, name: &[u8]) -> Result<Option<Input>> {
        Unpaused::run(|unpaused| Ok(self.keep(unpaused, name)?.map(|(input, _)| input)))
    }

    /// The same for the roster of `day`, which must pass `check`.
    #[inline]
    fn keep_roster(&self, pattern: &Pattern, day: Day, check: Option<&dyn RosterCheck>) -> Result<Option<Input>> {
        let found = pattern.with_roster(day, |name| {
            Unpaused::run(|unpaused| {
                let Some((input, bytes)) = self.keep(unpaused, name)? else { return Ok(None) };
                check.map_or(Ok(()), |check| check.check_roster(name, bytes))?;
                Ok(Some(input))
            })
        });
        found.unwrap_or(Ok(None))
    }

    /// The most bytes of each input that one block may cover: a power of two, and at least a line. A source that
    /// fetches its inputs has a piece of each in memory.
    #[inline]
    fn longest_piece(&self) -> usize {
        1 << (usize::BITS - 1)
    }

    /// The most users of a batch that may be read in one loan of rosters. A source that fetches their bytes has a page
    /// in memory for each user and roster.
    #[inline]
    fn most_users_in_a_loan(&self) -> usize {
        usize::MAX
    }

    /// Says that nothing which is still to be read depends on the keys that were read so far. Otherwise the query is
    /// interrupted if one of them is removed or replaced during a pause.
    fn release_keys(&self);

    /// Asks for working memory until the query ends.
    fn reserve(&self, bytes: usize) -> Result<()>;

    /// Gives back some of the memory that was reserved.
    fn release(&self, _bytes: usize) {}

    /// Announces work that is sure to come, so that too much is refused before it is begun.
    fn expect(&self, work: usize) -> Result<()>;

    /// When other threads must have stopped reading.
    fn deadline(&self) -> Instant;
}

/// Records `work`, and pauses if time is up.
#[inline]
pub async fn pace(bitmaps: &(impl Bitmaps + ?Sized), work: usize) -> Result<()> {
    bitmaps.spend(work);
    if bitmaps.due()? {
        pause().await;
    }
    Ok(())
}

/// Runs `query` until it ends or pauses. Nothing ever wakes a query: its owner polls it again when it likes.
#[inline]
pub fn poll_once<T>(query: impl Future<Output = T>) -> Option<T> {
    match pin!(query).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

/// Runs a query whose source never asks for a pause, as in the last part of a write.
#[inline]
pub fn finish_now<T>(query: impl Future<Output = T>) -> T {
    poll_once(query).expect("the source asks for no pause")
}

/// A check on every roster that a call opens: that its bits are ones which the call's numbering of users can have.
pub trait RosterCheck {
    fn check_roster(&self, name: &[u8], roster: &[u8]) -> Result<()>;

    /// The first bit that no user has. Of a roster that is only read, the check looks at no more than
    /// [`REACH_OF_A_REPORT`] bits from there on, and at those of its last line.
    fn limit(&self) -> Result<u64>;
}

/// How many bits past its numbering a report looks at in each roster. That is little beside what it reads anyway.
pub const REACH_OF_A_REPORT: u64 = 32_768;

/// Whether a roster is seen to have a bit from `limit` on, at a cost that doesn't depend on its length.
///
/// Check-ins end a roster on a set bit, so its last bytes show such users, even if a few were cleared. In a roster that
/// was allocated ahead they are zeros, and then the first `reach` bits from the limit on show them.
#[inline]
pub fn has_bits_past(roster: &[u8], limit: u64, reach: u64) -> bool {
    let end = 8 * roster.len() as u64;
    let reached = limit + reach;
    bits::any(roster, limit..reached) || bits::any(roster, reached.max(end.saturating_sub(8 * LINE as u64))..end)
}

//! One view of a user's days that hides the four layouts.
//!
//! Days come as words that run backward: bit i stands for the day i days before the word's last day.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Records, lowest};
use crate::Result;
use crate::bits::{byte_of, is_set};
use crate::day::{Day, Rest, Span};
use crate::error::Kind;
use crate::keys::{KeyPeriod, Keys, User};
use crate::source::{RosterCheck, Source, Unpaused, cost};
use crate::vector::prefetch;

const GATHERED_USERS: usize = 32;

/// Up to 64 days, the last one in bit 0.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub bits: u64,
    pub last: Day,
    pub len: u32,
}

/// What all patterns of a call share.
struct Context<'t, S> {
    source: &'t S,
    unpaused: &'t Unpaused,
    roster_check: Option<&'t dyn RosterCheck>,
    user: User<'t>,
    /// A batch's users; otherwise empty.
    batch: &'t [User<'t>],
    /// The indexes of those that take this step, from the current one on.
    queue: &'t [u32],
}

/// One pattern, and those of its keys that are open.
struct Reader<'t> {
    keys: &'t Keys<'t>,
    /// The days that can hold a check-in.
    readable: Span,
    /// The history that was read last.
    key: Option<KeyPeriod>,
    /// Its bytes, if they are the current user's.
    history: Option<&'t [u8]>,
    /// The rosters of consecutive days, going back from `latest`. A batch's users move in step, and so share them.
    rosters: Vec<&'t [u8]>,
    latest: Day,
    /// The days of `gathered_span` for the next users of the queue, each with the user's index. The next is last.
    gathered: Vec<(u32, u64)>,
    gathered_span: Span,
}

pub struct UserDays<'t, S> {
    context: Context<'t, S>,
    checkins: Reader<'t>,
    excuses: Vec<Reader<'t>>,
}

impl<'t, S: Source> UserDays<'t, S> {
    #[inline]
    pub(crate) fn new(
        source: &'t S,
        unpaused: &'t Unpaused,
        records: Records<'t>,
        readable: Span,
        user: User<'t>,
    ) -> Self {
        let reader = |keys: &'t Keys| Reader {
            keys,
            readable: readable.within(keys.days()),
            key: None,
            history: None,
            rosters: Vec::new(),
            latest: Day::FIRST,
            gathered: Vec::new(),
            gathered_span: readable,
        };
        Self {
            context: Context { source, unpaused, roster_check: records.roster_check, user, batch: &[], queue: &[] },
            checkins: reader(records.keys),
            excuses: if records.excuses.is_empty() { Vec::new() } else { records.excuses.iter().map(reader).collect() },
        }
    }

    /// Goes on to the user of `batch` who is first in `queue`.
    #[inline]
    pub(super) fn turn_to(&mut self, batch: &'t [User<'t>], queue: &'t [u32]) {
        if self.context.queue.first() != queue.first() {
            self.checkins.forget_user();
            self.excuses.iter_mut().for_each(Reader::forget_user);
        }
        (self.context.user, self.context.batch, self.context.queue) = (batch[queue[0] as usize], batch, queue);
    }

    /// Some days at the end of `span`, which is not empty: as many as are cheap to read together.
    #[inline(always)]
    pub(super) fn back(&mut self, span: Span) -> Result<Word> {
        self.checkins.back(&self.context, span)
    }

    /// The same for a walk that has covered `walked` days and may stop at any one. A day in a roster costs a key, so
    /// it reads ahead only in proportion: less for one user than for a batch, which shares the keys.
    #[inline(always)]
    pub(super) fn back_warily(&mut self, span: Span, walked: i32) -> Result<Word> {
        let ahead = match (self.checkins.keys.are_rosters(), self.context.batch.len() > 1) {
            (false, _) => 64,
            (true, true) => 4 + 2 * walked,
            (true, false) => (2 + walked).min(8 + walked / 8),
        };
        self.back(Span::new(span.first.max(span.last - (ahead - 1)), span.last))
    }

    /// All days of `span`, which has 1 to 64.
    #[inline]
    pub(super) fn exactly(&mut self, span: Span) -> Result<Word> {
        self.checkins.exactly(&self.context, span)
    }

    /// The days of `word` that don't break a streak: checked in, rest days, excused by a key, or among `forgiven`.
    #[inline(always)]
    pub(super) fn unbroken(&mut self, word: Word, rest: Rest, forgiven: u64) -> Result<u64> {
        let all = lowest(word.len);
        let mut days = (word.bits | forgiven | rest.back_from(word.last)) & all;
        for excuse in &mut self.excuses {
            if days != all {
                days |= excuse.exactly(&self.context, Span::new(word.last - (word.len as i32 - 1), word.last))?.bits;
            }
        }
        Ok(days)
    }

    /// Whether `day` breaks no streak even if it is not checked in.
    pub(crate) fn is_excused(&mut self, day: Day, rest: Rest) -> Result<bool> {
        Ok(self.unbroken(Word { bits: 0, last: day, len: 1 }, rest, 0)? != 0)
    }
}

impl<'t> Reader<'t> {
    #[inline]
    fn forget_user(&mut self) {
        if self.keys.pattern.has_user() {
            self.history = None;
        }
    }

    #[inline(always)]
    fn back(&mut self, context: &Context<'t, impl Source>, span: Span) -> Result<Word> {
        let (first, last) = (span.first.max(span.last - 63), span.last);
        if !self.readable.contains(last) {
            let first = if last > self.readable.last { first.max(self.readable.last + 1) } else { first };
            return Ok(Word { bits: 0, last, len: (last - first + 1) as u32 });
        }
        let span = Span::new(first.max(self.readable.first), last);
        if self.keys.are_rosters() {
            return self.in_rosters(context, span);
        }
        let (key, bytes) = match (self.key, self.history) {
            (Some(key), Some(bytes)) if key.days.contains(last) => (key, bytes),
            _ => self.open_history(context, last)?,
        };
        let (bits, len) = word_ending_at(bytes, self.keys.bit(key, last, context.user));
        let len = len.min((last - span.first.max(key.days.first) + 1) as u32);
        Ok(Word { bits: bits & lowest(len), last, len })
    }

    fn exactly(&mut self, context: &Context<'t, impl Source>, span: Span) -> Result<Word> {
        let mut word = Word { bits: 0, last: span.last, len: 0 };
        while (word.len as usize) < span.len() {
            let earlier = self.back(context, Span::new(span.first, span.last - word.len as i32))?;
            word.bits |= earlier.bits << word.len;
            word.len += earlier.len;
        }
        Ok(word)
    }

    #[inline]
    fn open_history(&mut self, context: &Context<'t, impl Source>, day: Day) -> Result<(KeyPeriod, &'t [u8])> {
        let key = self.key.filter(|key| key.days.contains(day)).unwrap_or_else(|| self.keys.key(day));
        let bytes = self.keys.with_name(key, context.user, |name| context.source.read(context.unpaused, name))?;
        let bytes = bytes.unwrap_or_default();
        (self.key, self.history) = (Some(key), Some(bytes));
        Ok((key, bytes))
    }

    fn in_rosters(&mut self, context: &Context<'t, impl Source>, span: Span) -> Result<Word> {
        let open = self.open_rosters(context, span)?;
        let span = Span::new(span.last - (open.len() as i32 - 1), span.last);
        let word = |bits| Ok(Word { bits, last: span.last, len: span.len() as u32 });
        let rosters = &self.rosters[open];
        let [current, _, ..] = *context.queue else {
            context.source.spend(rosters.len() * cost::TOUCH);
            return word(rosters.iter().rev().fold(0, |bits, roster| bits << 1 | bit_of(roster, context.user.bit)));
        };
        while let Some((index, bits)) = self.gathered.pop().filter(|_| self.gathered_span == span) {
            if index == current {
                return word(bits);
            }
        }
        // Users can be out of step, as in a streak that also runs forward. Then reading for the others is a waste.
        let in_step = std::mem::replace(&mut self.gathered_span, span) == span;
        gather(context, rosters, if in_step { GATHERED_USERS } else { 1 }, &mut self.gathered);
        word(self.gathered.pop().map_or(0, |(_, bits)| bits))
    }

    /// Opens the rosters at the end of `span`, at least one, and returns where they are in `self.rosters`.
    #[inline]
    fn open_rosters(&mut self, context: &Context<'t, impl Source>, span: Span) -> Result<Range<usize>> {
        if !(0..=self.rosters.len() as i32).contains(&(self.latest - span.last)) {
            self.rosters.clear();
            self.latest = span.last;
        }
        let start = (self.latest - span.last) as usize;
        while self.rosters.len() < start + span.len() {
            match self.open_roster(context, self.latest - self.rosters.len() as i32) {
                Ok(roster) => {
                    self.rosters.reserve(span.len().max(32));
                    self.rosters.push(roster);
                }
                // A transient error can mean that bytes which are on loan are gone.
                Err(error) if self.rosters.len() == start || error.kind() == Kind::Transient => return Err(error),
                // This day may never be needed; if it is, the next word starts with it.
                Err(_) => break,
            }
        }
        Ok(start..self.rosters.len().min(start + span.len()))
    }

    #[inline]
    fn open_roster(&self, context: &Context<'t, impl Source>, day: Day) -> Result<&'t [u8]> {
        self.keys
            .pattern
            .with_roster(day, |name| {
                let Some(roster) = context.source.read(context.unpaused, name)? else { return Ok(&[][..]) };
                context.roster_check.map_or(Ok(()), |check| check.check_roster(name, roster)).map(|()| roster)
            })
            .unwrap_or(Ok(&[]))
    }
}

#[inline]
fn bit_of(roster: &[u8], bit: u64) -> u64 {
    u64::from(is_set(roster, bit))
}

/// Reads `rosters` for the next users of the queue, a roster at a time and each ahead of its use. Nearly every byte
/// is a miss in the cache and in the page table, and this order keeps the most of them in flight.
fn gather(context: &Context<impl Source>, rosters: &[&[u8]], users: usize, words: &mut Vec<(u32, u64)>) {
    let queue = &context.queue[..context.queue.len().min(users)];
    let bits: ArrayVec<u64, GATHERED_USERS> =
        queue.iter().rev().map(|index| context.batch[*index as usize].bit).collect();
    words.clear();
    words.extend(queue.iter().rev().map(|index| (*index, 0)));
    context.source.spend(rosters.len() * queue.len() * cost::TOUCH);
    for (day, roster) in rosters.iter().enumerate().filter(|(_, roster)| !roster.is_empty()) {
        let next = rosters.get(day + 1).unwrap_or(roster);
        for ((_, word), bit) in words.iter_mut().zip(&bits) {
            prefetch(next.as_ptr().wrapping_add(byte_of(*bit).min(next.len())));
            *word |= bit_of(roster, *bit) << day;
        }
    }
}

/// The bits of up to eight bytes that end at bit `last`, and how many those are. Redis numbers bits from the top of
/// each byte, so read as a big-endian number they are already in order.
#[inline]
fn word_ending_at(bytes: &[u8], last: u64) -> (u64, u32) {
    let (end, unused) = (last as usize / 8 + 1, 7 - last as u32 % 8);
    let word = match bytes.get(..end).and_then(<[u8]>::last_chunk) {
        Some(word) => u64::from_be_bytes(*word),
        None => (end.saturating_sub(8)..end).fold(0, |word, at| word << 8 | u64::from(*bytes.get(at).unwrap_or(&0))),
    };
    (word >> unused, 64 - unused)
}

//! One view of a user's days that hides the four layouts.
//!
//! Days come as words that run backward: bit i stands for the day i days before the word's last day.

use super::{Records, lowest};
use crate::Result;
use crate::day::{Day, Rest, Span};
use crate::keys::{Key, Keys, User, locate};
use crate::source::{Fence, Source, Turn, cost};
use crate::vector::prefetch;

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
    turn: &'t Turn,
    fence: Option<&'t dyn Fence>,
    batch: bool,
    user: User<'t>,
    /// The roster bit of the user who comes next in a batch.
    upcoming: u64,
}

/// One pattern, and those of its keys that are open.
struct Reader<'t> {
    keys: &'t Keys<'t>,
    /// The days that can hold a check-in.
    readable: Span,
    /// The history that was read last.
    key: Option<Key>,
    /// Its bytes, if they are the current user's.
    history: Option<&'t [u8]>,
    /// The rosters of consecutive days, going back from `latest`. A batch's users move in step, and so share them.
    rosters: Vec<&'t [u8]>,
    latest: Day,
}

pub struct UserDays<'t, S> {
    context: Context<'t, S>,
    user_index: usize,
    checkins: Reader<'t>,
    excuses: Vec<Reader<'t>>,
}

impl<'t, S: Source> UserDays<'t, S> {
    #[inline]
    pub(crate) fn new(source: &'t S, turn: &'t Turn, records: Records<'t>, readable: Span, batch: bool) -> Self {
        let reader = |keys: &'t Keys| Reader {
            keys,
            readable: readable.within(keys.days()),
            key: None,
            history: None,
            rosters: Vec::new(),
            latest: Day::FIRST,
        };
        Self {
            context: Context { source, turn, fence: records.fence, batch, user: User::UNNAMED, upcoming: 0 },
            user_index: 0,
            checkins: reader(records.keys),
            excuses: if records.excuses.is_empty() { Vec::new() } else { records.excuses.iter().map(reader).collect() },
        }
    }

    #[inline]
    pub(super) fn turn_to(&mut self, index: usize, user: User<'t>, upcoming: User) {
        (self.context.user, self.context.upcoming) = (user, upcoming.bit);
        if std::mem::replace(&mut self.user_index, index) != index {
            self.checkins.forget_user();
            self.excuses.iter_mut().for_each(Reader::forget_user);
        }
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
        let ahead = match (self.checkins.keys.are_rosters(), self.context.batch) {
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
    fn open_history(&mut self, context: &Context<'t, impl Source>, day: Day) -> Result<(Key, &'t [u8])> {
        let key = self.key.filter(|key| key.days.contains(day)).unwrap_or_else(|| self.keys.key(day));
        let bytes = self.keys.with_name(key, context.user, |name| context.source.read(context.turn, name))?;
        let bytes = bytes.unwrap_or_default();
        (self.key, self.history) = (Some(key), Some(bytes));
        Ok((key, bytes))
    }

    fn in_rosters(&mut self, context: &Context<'t, impl Source>, span: Span) -> Result<Word> {
        let (at, mask) = locate(context.user.bit);
        if !(0..=self.rosters.len() as i32).contains(&(self.latest - span.last)) {
            self.rosters.clear();
            self.latest = span.last;
        }
        let start = (self.latest - span.last) as usize;
        while self.rosters.len() < start + span.len() {
            match self.open_roster(context, self.latest - self.rosters.len() as i32) {
                Ok(roster) => {
                    // The byte is fetched while the next key is looked up.
                    prefetch(roster.as_ptr().wrapping_add(at));
                    self.rosters.reserve(span.len().max(32));
                    self.rosters.push(roster);
                }
                Err(error) if self.rosters.len() == start => return Err(error),
                // This day may never be needed; if it is, the next word starts with it.
                Err(_) => break,
            }
        }
        let rosters = &self.rosters[start..self.rosters.len().min(start + span.len())];
        context.source.spend(rosters.len() * cost::TOUCH);
        if context.batch {
            rosters.iter().for_each(|roster| prefetch(roster.as_ptr().wrapping_add(locate(context.upcoming).0)));
        }
        let bit = |roster: &[u8]| u64::from(roster.get(at).unwrap_or(&0) & mask != 0);
        let bits = rosters.iter().rev().fold(0, |bits, roster| bits << 1 | bit(roster));
        Ok(Word { bits, last: span.last, len: rosters.len() as u32 })
    }

    #[inline]
    fn open_roster(&self, context: &Context<'t, impl Source>, day: Day) -> Result<&'t [u8]> {
        self.keys.pattern.with_roster(day, |name| {
            let Some(roster) = context.source.read(context.turn, name)? else { return Ok(&[][..]) };
            context.fence.map_or(Ok(()), |fence| fence.admit(name, roster)).map(|()| roster)
        })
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

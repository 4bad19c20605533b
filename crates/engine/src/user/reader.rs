//! One view of a user's days that hides the four layouts.
//!
//! Days come as words that run backward: bit i stands for the day i days before the word's last day.

use smallvec::SmallVec;

use super::{Records, lowest};
use crate::Result;
use crate::day::{Day, Rest, Span};
use crate::keys::{Key, Keys, User, locate};
use crate::pattern::Name;
use crate::source::{Fence, Source, Turn, cost};

/// Rosters that stay open for a batch, by day modulo this. Its users move in step, a word at a time.
const OPEN_ROSTERS: usize = 256;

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
    readable: Span,
    batch: bool,
    user: User<'t>,
    name: Name,
}

/// One pattern, and those of its keys that are open.
struct Reader<'t> {
    keys: &'t Keys<'t>,
    /// The history that was read last, with its bytes if they are the current user's.
    history: Option<(Key, Option<&'t [u8]>)>,
    rosters: Vec<(Day, &'t [u8])>,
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
        let reader = |keys| Reader { keys, history: None, rosters: Vec::new() };
        Self {
            context: Context {
                source,
                turn,
                fence: records.fence,
                readable,
                batch,
                user: User::UNNAMED,
                name: Name::new(),
            },
            user_index: 0,
            checkins: reader(records.keys),
            excuses: records.excuses.iter().map(reader).collect(),
        }
    }

    #[inline]
    pub(super) fn turn_to(&mut self, index: usize, user: User<'t>) {
        self.context.user = user;
        if std::mem::replace(&mut self.user_index, index) != index {
            self.checkins.forget_user();
            self.excuses.iter_mut().for_each(Reader::forget_user);
        }
    }

    /// Some days at the end of `span`, which is not empty: as many as are cheap to read together.
    #[inline]
    pub(super) fn back(&mut self, span: Span) -> Result<Word> {
        self.checkins.back(&mut self.context, span)
    }

    /// The same for a walk that has covered `walked` days and may stop at any one. A day in a roster costs a key, so
    /// it reads ahead only in proportion: less for one user than for a batch, which shares the keys.
    #[inline]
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
        self.checkins.exactly(&mut self.context, span)
    }

    /// The days of `word` that don't break a streak: checked in, rest days, excused by a key, or among `forgiven`.
    #[inline]
    pub(super) fn unbroken(&mut self, word: Word, rest: Rest, forgiven: u64) -> Result<u64> {
        let all = lowest(word.len);
        let mut days = (word.bits | forgiven | rest.back_from(word.last)) & all;
        for excuse in &mut self.excuses {
            if days != all {
                days |=
                    excuse.exactly(&mut self.context, Span::new(word.last - (word.len as i32 - 1), word.last))?.bits;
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
        if let Some((_, bytes)) = &mut self.history
            && self.keys.pattern.has_user()
        {
            *bytes = None;
        }
    }

    #[inline]
    fn back(&mut self, context: &mut Context<'t, impl Source>, span: Span) -> Result<Word> {
        let (last, readable) = (span.last, context.readable.within(self.keys.days()));
        let span = Span::new(span.first.max(last - 63), last);
        if !readable.contains(last) {
            let first = if last > readable.last { span.first.max(readable.last + 1) } else { span.first };
            return Ok(Word { bits: 0, last, len: (last - first + 1) as u32 });
        }
        let span = span.within(readable);
        if self.keys.are_rosters() { self.in_rosters(context, span) } else { self.in_history(context, span) }
    }

    fn exactly(&mut self, context: &mut Context<'t, impl Source>, span: Span) -> Result<Word> {
        let mut word = Word { bits: 0, last: span.last, len: 0 };
        while (word.len as usize) < span.len() {
            let earlier = self.back(context, Span::new(span.first, span.last - word.len as i32))?;
            word.bits |= earlier.bits << word.len;
            word.len += earlier.len;
        }
        Ok(word)
    }

    #[inline]
    fn in_history(&mut self, context: &mut Context<'t, impl Source>, span: Span) -> Result<Word> {
        let (key, open) = match self.history {
            Some(history) if history.0.days.contains(span.last) => history,
            _ => (self.keys.key(span.last), None),
        };
        let bytes = match open {
            Some(bytes) => bytes,
            None => self.open(context, key)?.unwrap_or_default(),
        };
        self.history = Some((key, Some(bytes)));
        let len = span.within(key.days).len() as u32;
        Ok(Word { bits: bits_up_to(bytes, self.keys.bit(key, span.last, context.user), len), last: span.last, len })
    }

    fn in_rosters(&mut self, context: &mut Context<'t, impl Source>, span: Span) -> Result<Word> {
        let (at, mask) = locate(context.user.bit);
        // All addresses first and then all loads, so that the cache misses overlap.
        let mut bytes = SmallVec::<[&u8; 64]>::new();
        for day in span.days().rev() {
            match self.roster(context, day) {
                Ok(roster) => bytes.push(roster.get(at).unwrap_or(&0)),
                Err(error) if bytes.is_empty() => return Err(error),
                // This day may never be needed; if it is, the next word starts with it.
                Err(_) => break,
            }
        }
        context.source.spend(bytes.len() * cost::TOUCH);
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(*byte & mask != 0));
        Ok(Word { bits, last: span.last, len: bytes.len() as u32 })
    }

    #[inline]
    fn roster(&mut self, context: &mut Context<'t, impl Source>, day: Day) -> Result<&'t [u8]> {
        match self.rosters.get(day.0 as usize % OPEN_ROSTERS) {
            Some(open) if open.0 == day => Ok(open.1),
            _ => self.open_roster(context, day),
        }
    }

    fn open_roster(&mut self, context: &mut Context<'t, impl Source>, day: Day) -> Result<&'t [u8]> {
        let roster = self.open(context, self.keys.key(day))?;
        if let (Some(fence), Some(roster)) = (context.fence, roster) {
            fence.admit(&context.name, roster)?;
        }
        let roster = roster.unwrap_or_default();
        if context.batch {
            self.rosters.resize(OPEN_ROSTERS, (Day::FIRST - 1, &[]));
            self.rosters[day.0 as usize % OPEN_ROSTERS] = (day, roster);
        }
        Ok(roster)
    }

    #[inline]
    fn open(&self, context: &mut Context<'t, impl Source>, key: Key) -> Result<Option<&'t [u8]>> {
        self.keys.name(key, context.user, &mut context.name);
        context.source.read(context.turn, &context.name)
    }
}

/// The `len` bits that end at bit `last`. Redis numbers bits from the top of each byte, so they are already in order.
#[inline]
fn bits_up_to(bytes: &[u8], last: u64, len: u32) -> u64 {
    let (start, end) = ((last + 1 - u64::from(len)) as usize / 8, last as usize / 8);
    let window = (start..end + 1).fold(0u128, |window, at| window << 8 | u128::from(*bytes.get(at).unwrap_or(&0)));
    (window >> (7 - last % 8)) as u64 & lowest(len)
}

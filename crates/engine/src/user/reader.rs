//! Reads the keys of one pattern, in any of the four layouts, as words of days.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::word::{Word, lowest};
use crate::Result;
use crate::bits::{byte_of, is_set};
use crate::day::{Day, Span};
use crate::error::Kind;
use crate::keys::{KeyPeriod, Keys, User};
use crate::pattern::is_definable;
use crate::source::{RosterCheck, Source, Unpaused, Wanted, cost};
use crate::vector::prefetch;

/// How many users of a batch have their roster bits fetched together.
const GATHERED_USERS: usize = 32;

/// Whose days are being read, and from where. The readers of all of a call's patterns share it.
pub(super) struct Reading<'t, S> {
    pub source: &'t S,
    pub unpaused: &'t Unpaused,
    pub roster_check: Option<&'t dyn RosterCheck>,
    pub user: User<'t>,
    /// A batch's users; otherwise empty.
    pub batch: &'t [User<'t>],
    /// The indexes of those that take this step, from the current one on.
    pub queue: &'t [u32],
}

/// One pattern, and those of its keys that are open.
pub(super) struct Reader<'t> {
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

impl<'t> Reader<'t> {
    #[inline]
    pub fn new(keys: &'t Keys<'t>, readable: Span) -> Self {
        Self {
            keys,
            readable: readable.within(keys.days()),
            key: None,
            history: None,
            rosters: Vec::new(),
            latest: Day::FIRST,
            gathered: Vec::new(),
            gathered_span: readable,
        }
    }

    #[inline]
    pub fn are_rosters(&self) -> bool {
        self.keys.are_rosters()
    }

    #[inline]
    pub fn forget_user(&mut self) {
        if self.keys.pattern.has_user() {
            self.history = None;
        }
    }

    /// Some days at the end of `span`, which is not empty: as many as are cheap to read together.
    #[inline(always)]
    pub fn back(&mut self, reading: &Reading<'t, impl Source>, span: Span) -> Result<Word> {
        let last = span.last;
        let first = span.first.max(last - 63);
        if !self.readable.contains(last) {
            let first = if last > self.readable.last { first.max(self.readable.last + 1) } else { first };
            return Ok(Word { bits: 0, last, len: (last - first + 1) as u32 });
        }
        let span = Span::new(first.max(self.readable.first), last);
        if self.keys.are_rosters() {
            return self.in_rosters(reading, span);
        }
        let (key, bytes) = match (self.key, self.history) {
            (Some(key), Some(bytes)) if key.days.contains(last) => (key, bytes),
            _ => self.open_history(reading, last)?,
        };
        let (bits, len) = word_ending_at(bytes, self.keys.bit(key, last, reading.user));
        let len = len.min((last - span.first.max(key.days.first) + 1) as u32);
        Ok(Word { bits: bits & lowest(len), last, len })
    }

    /// All days of `span`, which has 1 to 64.
    pub fn exactly(&mut self, reading: &Reading<'t, impl Source>, span: Span) -> Result<Word> {
        Word::of_whole(span, |rest| self.back(reading, rest))
    }

    /// The days of `word`, which [`Self::back`] has just returned, whose key is missing.
    pub fn days_without_a_key(&self, word: Word) -> u64 {
        if !self.readable.contains(word.last) {
            return 0;
        }
        if !self.are_rosters() {
            return if self.history.is_some_and(<[u8]>::is_empty) { lowest(word.len) } else { 0 };
        }
        let rosters = &self.rosters[(self.latest - word.last) as usize..][..word.len as usize];
        rosters.iter().rev().fold(0, |days, roster| days << 1 | u64::from(roster.is_empty()))
    }

    #[inline]
    fn open_history(&mut self, reading: &Reading<'t, impl Source>, day: Day) -> Result<(KeyPeriod, &'t [u8])> {
        let key = self.key.filter(|key| key.days.contains(day)).unwrap_or_else(|| self.keys.key(day));
        let bytes =
            self.keys.with_name(key, reading.user, |name| match reading.source.read(reading.unpaused, name) {
                // A user whose text spells the name of a definition has no history, and must not spoil a batch.
                Err(error) if error.kind() == Kind::WrongType && is_definable(name) => Ok(None),
                bytes => bytes,
            })?;
        let bytes = bytes.unwrap_or_default();
        self.key = Some(key);
        self.history = Some(bytes);
        Ok((key, bytes))
    }

    fn in_rosters(&mut self, reading: &Reading<'t, impl Source>, span: Span) -> Result<Word> {
        let open = self.open_rosters(reading, span)?;
        let span = Span::new(span.last - (open.len() as i32 - 1), span.last);
        let word = |bits| Ok(Word { bits, last: span.last, len: span.len() as u32 });
        let rosters = &self.rosters[open];
        let [current, _, ..] = *reading.queue else {
            reading.source.spend(rosters.len() * cost::TOUCH);
            return word(rosters.iter().rev().fold(0, |bits, roster| bits << 1 | bit_of(roster, reading.user.bit)));
        };
        while let Some((index, bits)) = self.gathered.pop().filter(|_| self.gathered_span == span) {
            if index == current {
                return word(bits);
            }
        }
        // Users can be out of step, as in a streak that also runs forward. Then reading for the others is a waste.
        let in_step = std::mem::replace(&mut self.gathered_span, span) == span;
        gather(reading, rosters, if in_step { GATHERED_USERS } else { 1 }, &mut self.gathered);
        word(self.gathered.pop().map_or(0, |(_, bits)| bits))
    }

    /// Opens the rosters at the end of `span`, at least one, and returns where they are in `self.rosters`.
    ///
    /// No user's byte is touched here. Each lies on a page that the processor has to look up first, and it overlaps
    /// those lookups only if the loads follow each other closely. Even a prefetch after each key makes it slower.
    #[inline]
    fn open_rosters(&mut self, reading: &Reading<'t, impl Source>, span: Span) -> Result<Range<usize>> {
        if !(0..=self.rosters.len() as i32).contains(&(self.latest - span.last)) {
            self.rosters.clear();
            self.latest = span.last;
        }
        let start = (self.latest - span.last) as usize;
        let unopened = Span::new(span.first, self.latest - self.rosters.len() as i32);
        if !unopened.is_empty() {
            self.rosters.reserve(unopened.len().max(64));
            let Reading { user, batch, queue, roster_check, .. } = *reading;
            let wanted = Wanted { user, batch, queue, check: roster_check };
            let outcome =
                reading.source.read_rosters(reading.unpaused, &self.keys.pattern, unopened, wanted, |name, roster| {
                    if let Some((check, roster)) = reading.roster_check.zip(roster) {
                        check.check_roster(name, roster)?;
                    }
                    self.rosters.push(roster.unwrap_or_default());
                    Ok(())
                });
            // A transient error can mean that bytes which are on loan are gone. Any other is about a day that may never
            // be needed; if it is, the next word starts with it.
            if let Err(error) = outcome
                && (self.rosters.len() == start || error.kind() == Kind::Transient)
            {
                return Err(error);
            }
        }
        Ok(start..self.rosters.len().min(start + span.len()))
    }
}

#[inline]
fn bit_of(roster: &[u8], bit: u64) -> u64 {
    u64::from(is_set(roster, bit))
}

/// Reads `rosters` for the next users of the queue. Nearly every byte has to come from memory, so this goes a roster
/// at a time and asks for the next roster's bytes early, which lets the processor wait for many of them at once.
fn gather(reading: &Reading<impl Source>, rosters: &[&[u8]], users: usize, words: &mut Vec<(u32, u64)>) {
    let queue = &reading.queue[..reading.queue.len().min(users)];
    let bits: ArrayVec<u64, GATHERED_USERS> =
        queue.iter().rev().map(|index| reading.batch[*index as usize].bit).collect();
    words.clear();
    words.extend(queue.iter().rev().map(|index| (*index, 0)));
    reading.source.spend(rosters.len() * queue.len() * cost::TOUCH);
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
    let end = last as usize / 8 + 1;
    let unused = 7 - last as u32 % 8;
    let word = match bytes.get(..end).and_then(<[u8]>::last_chunk) {
        Some(word) => u64::from_be_bytes(*word),
        None => (end.saturating_sub(8)..end).fold(0, |word, at| word << 8 | u64::from(*bytes.get(at).unwrap_or(&0))),
    };
    (word >> unused, 64 - unused)
}

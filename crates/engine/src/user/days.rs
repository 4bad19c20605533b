//! One view of a user's days that hides the layouts, the keys that have expired, and those that excuse days.

use super::reader::{Reader, Reading};
use super::word::{Word, lowest};
use crate::Result;
use crate::clock::Timeline;
use crate::day::{Day, Rest, Span};
use crate::keys::{Keys, User};
use crate::source::{RosterCheck, Source, Unpaused};

/// Where a user's days are read from.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub keys: &'a Keys<'a>,
    /// Set if `keys` expire, and a history outlives them.
    pub older: Option<OlderDays<'a>>,
    pub excuses: &'a [Keys<'a>],
    pub timeline: &'a Timeline,
    pub roster_check: Option<&'a dyn RosterCheck>,
}

/// A history that has the days of keys which have expired.
#[derive(Clone, Copy)]
pub struct OlderDays<'a> {
    pub history: &'a Keys<'a>,
    /// The keys of days before this one may have expired, and may have been created again since for another user. Such a
    /// day counts if its key or the history has it. A later day is read from the history only if its key is missing.
    pub before: Day,
}

/// The days of one user at a time, for as long as the query is not paused.
pub struct UserDays<'t, S> {
    reading: Reading<'t, S>,
    checkins: Reader<'t>,
    /// The history of [`OlderDays`], and its `before`.
    older: Option<Box<(Reader<'t>, Day)>>,
    excuses: Vec<Reader<'t>>,
}

impl<'t, S: Source> UserDays<'t, S> {
    /// Days outside `readable` are taken as not checked in.
    #[inline]
    pub(crate) fn new(
        source: &'t S,
        unpaused: &'t Unpaused,
        records: &Records<'t>,
        readable: Span,
        user: User<'t>,
    ) -> Self {
        let reader = |keys| Reader::new(keys, readable);
        Self {
            reading: Reading { source, unpaused, roster_check: records.roster_check, user, batch: &[], queue: &[] },
            checkins: reader(records.keys),
            older: records.older.map(|older| Box::new((reader(older.history), older.before))),
            excuses: if records.excuses.is_empty() { Vec::new() } else { records.excuses.iter().map(reader).collect() },
        }
    }

    /// Goes on to the user of `batch` who is first in `queue`.
    #[inline]
    pub(super) fn turn_to(&mut self, batch: &'t [User<'t>], queue: &'t [u32]) {
        if self.reading.queue.first() != queue.first() {
            self.checkins.forget_user();
            self.older.iter_mut().for_each(|older| older.0.forget_user());
            self.excuses.iter_mut().for_each(Reader::forget_user);
        }
        self.reading.user = batch[queue[0] as usize];
        self.reading.batch = batch;
        self.reading.queue = queue;
    }

    /// Some days at the end of `span`, which is not empty: as many as are cheap to read together.
    // Inlining this and the reader's `back` into a question's loop is worth several percent of a one-user command.
    #[inline(always)]
    pub(super) fn back(&mut self, span: Span) -> Result<Word> {
        if self.older.is_some() { self.back_with_history(span) } else { self.checkins.back(&self.reading, span) }
    }

    fn back_with_history(&mut self, span: Span) -> Result<Word> {
        let (history, first_kept) = &mut **self.older.as_mut().expect("there is a history");
        if span.last < *first_kept {
            let mut word = history.back(&self.reading, span)?;
            // A key from before KEEP was given never expires, and may have days that the history lacks.
            if word.bits != lowest(word.len) {
                word.bits |= self.checkins.exactly(&self.reading, word.span())?.bits;
            }
            return Ok(word);
        }
        let mut word = self.checkins.back(&self.reading, Span::new(span.first.max(*first_kept), span.last))?;
        let missing = self.checkins.days_without_a_key(word);
        if missing != 0 {
            word.bits |= history.exactly(&self.reading, word.span())?.bits & missing;
        }
        Ok(word)
    }

    /// Like [`Self::back`], for a walk that has covered `walked` days and may stop at any one. Each day in a roster
    /// costs a key, so the walk reads ahead only in proportion to how far it has come. A batch shares the keys, and so
    /// reads further ahead than one user.
    #[inline]
    pub(super) fn back_a_little(&mut self, span: Span, walked: i32) -> Result<Word> {
        let in_older_history = self.older.as_ref().is_some_and(|older| span.last < older.1);
        let ahead = match (self.checkins.are_rosters() && !in_older_history, self.reading.batch.len() > 1) {
            (false, _) => 64,
            (true, true) => 4 + 2 * walked,
            (true, false) => (2 + walked).min(8 + walked / 8),
        };
        self.back(Span::new(span.first.max(span.last - (ahead - 1)), span.last))
    }

    /// All days of `span`, which has 1 to 64.
    #[inline]
    pub(super) fn exactly(&mut self, span: Span) -> Result<Word> {
        Word::of_whole(span, |rest| self.back(rest))
    }

    /// The days of `word` that don't break a streak: checked in, rest days, excused by a key, or among `forgiven`.
    #[inline]
    pub(super) fn checked_or_excused(&mut self, word: Word, rest: Rest, forgiven: u64) -> Result<u64> {
        let all = lowest(word.len);
        let mut days = (word.bits | forgiven | rest.back_from(word.last)) & all;
        for excuse in &mut self.excuses {
            if days != all {
                days |= excuse.exactly(&self.reading, word.span())?.bits;
            }
        }
        Ok(days)
    }

    /// Whether `day` breaks no streak even if it is not checked in.
    pub(crate) fn is_excused(&mut self, day: Day, rest: Rest) -> Result<bool> {
        Ok(self.checked_or_excused(Word { bits: 0, last: day, len: 1 }, rest, 0)? != 0)
    }
}

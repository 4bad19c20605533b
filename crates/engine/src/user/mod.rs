//! Questions about one user's days, in any layout, for one user or a batch.

mod count;
mod reader;
mod stats;
mod streak;

pub use count::{Calendar, Count};
pub use reader::UserDays;
use smallvec::SmallVec;
pub use stats::Stats;
pub use streak::{PeriodStreak, Rules, Run, Streak};

use crate::Result;
use crate::clock::{Timeline, zone_not_chosen};
use crate::day::Span;
use crate::keys::{Keys, User};
use crate::source::{RosterCheck, Source, Unpaused, cost, pause};

/// Where the days are read from.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub keys: &'a Keys<'a>,
    pub excuses: &'a [Keys<'a>],
    pub timeline: &'a Timeline,
    pub roster_check: Option<&'a dyn RosterCheck>,
}

/// A walk over a user's days in steps of at most 64, so that it can be paused between any two.
pub trait Question {
    /// One user's progress, and in the end the answer.
    type State;

    /// The days that the caller named.
    fn asked(&self) -> Span;

    /// The state of the `index`-th user of a batch.
    fn start(&self, index: usize) -> Self::State;

    /// Returns whether the answer is complete.
    fn step<S: Source>(&self, state: &mut Self::State, days: &mut UserDays<S>) -> Result<bool>;
}

pub type Answers<Q> = SmallVec<[<Q as Question>::State; 1]>;

/// One user's answer, if it needs no pause. Most calls are like that, and this spares them the bookkeeping of [`ask`].
#[inline(always)]
pub fn ask_at_once<Q: Question>(
    source: &impl Source,
    records: Records,
    user: User,
    question: &Q,
) -> Result<Option<Q::State>> {
    if records.timeline.suspect_day(question.asked()).is_some() {
        return Ok(None);
    }
    Unpaused::run(|unpaused| {
        let (mut days, mut state) =
            (UserDays::new(source, unpaused, records, records.timeline.past(), user), question.start(0));
        while !question.step(&mut state, &mut days)? {
            source.spend(cost::STEP);
            if source.due()? {
                return Ok(None);
            }
        }
        Ok(Some(state))
    })
}

/// Each user's answer, in order.
pub async fn ask<Q: Question>(
    source: &impl Source,
    records: Records<'_>,
    users: &[User<'_>],
    question: &Q,
) -> Result<Answers<Q>> {
    if let Some(day) = records.timeline.suspect_day(question.asked()) {
        let tomorrow = Span::one(day);
        let found = Box::pin(walk(source, records, tomorrow, users, &Count(tomorrow))).await?;
        if found.iter().any(|count| count.days > 0) {
            return Err(zone_not_chosen(day));
        }
    }
    walk(source, records, records.timeline.past(), users, question).await
}

/// In rosters, all users take a step before any takes the next, so each roster is opened once for all of them. In
/// histories one user finishes first, so each history is opened once.
#[inline]
async fn walk<Q: Question>(
    source: &impl Source,
    records: Records<'_>,
    readable: Span,
    users: &[User<'_>],
    question: &Q,
) -> Result<Answers<Q>> {
    let mut states: Answers<Q> = (0..users.len()).map(|index| question.start(index)).collect();
    let (mut round, mut next_round): (Vec<_>, _) = ((0..users.len() as u32).collect(), Vec::with_capacity(users.len()));
    let mut at = 0;
    source.reserve(users.len() * size_of::<Q::State>())?;
    // Histories are few enough to read one user's without a pause, and then nothing can change in the middle.
    let all_keys = || [records.keys].into_iter().chain(records.excuses);
    let pauses_within_users = all_keys().any(Keys::are_rosters);
    all_keys().filter(|_| pauses_within_users).for_each(|keys| source.watch(&keys.pattern, readable));
    while !round.is_empty() {
        Unpaused::run(|unpaused| {
            let mut days = UserDays::new(source, unpaused, records, readable, User::UNNAMED);
            while let Some(&index) = round.get(at) {
                days.turn_to(users, &round[at..]);
                let done = question.step(&mut states[index as usize], &mut days)?;
                if !done && records.keys.are_rosters() {
                    next_round.push(index);
                }
                at += usize::from(done || records.keys.are_rosters());
                source.spend(cost::STEP);
                if (done || pauses_within_users) && source.due()? {
                    break;
                }
            }
            Ok(())
        })?;
        if at == round.len() {
            (round, next_round, at) = (next_round, round, 0);
            next_round.clear();
        }
        if !round.is_empty() && source.due()? {
            pause().await;
        }
    }
    Ok(states)
}

/// A word with its lowest `n` bits set.
#[inline]
fn lowest(n: u32) -> u64 {
    u64::MAX.checked_shr(64 - n).unwrap_or(0)
}

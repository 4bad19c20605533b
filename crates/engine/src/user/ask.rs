//! Takes users through a question, with pauses.

use smallvec::SmallVec;

use super::count::Count;
use super::days::{Records, UserDays};
use super::question::Question;
use crate::Result;
use crate::clock::zone_not_chosen;
use crate::day::{Day, Span};
use crate::keys::{Keys, User};
use crate::source::{Source, Unpaused, cost, pause};

/// Each user's answer to the question `Q`.
pub type Answers<Q> = SmallVec<[<Q as Question>::State; 1]>;

/// One user's answer. Most calls have one user, and this spares them the lists that a batch needs.
#[inline]
pub async fn ask_one<Q: Question>(
    source: &impl Source,
    records: &Records<'_>,
    user: User<'_>,
    question: &Q,
) -> Result<Q::State> {
    if let Some(day) = records.timeline.suspect_day(question.asked()) {
        Box::pin(check_zone(source, records, day, &[user])).await?;
    }
    let mut state = question.start(0);
    while !step_until_due(source, records, user, question, &mut state)? {
        pause().await;
    }
    Ok(state)
}

/// Returns whether the answer is complete.
#[inline]
fn step_until_due<Q: Question>(
    source: &impl Source,
    records: &Records,
    user: User,
    question: &Q,
    state: &mut Q::State,
) -> Result<bool> {
    Unpaused::run(|unpaused| {
        let mut days = UserDays::new(source, unpaused, records, records.timeline.past(), user);
        while !question.step(state, &mut days)? {
            source.spend(cost::STEP);
            if source.due()? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

/// Each user's answer, in order.
pub async fn ask<Q: Question>(
    source: &impl Source,
    records: &Records<'_>,
    users: &[User<'_>],
    question: &Q,
) -> Result<Answers<Q>> {
    if let [user] = users {
        return Ok(SmallVec::from_buf([ask_one(source, records, *user, question).await?]));
    }
    if let Some(day) = records.timeline.suspect_day(question.asked()) {
        Box::pin(check_zone(source, records, day, users)).await?;
    }
    ask_batch(source, records, records.timeline.past(), users, question).await
}

/// Refuses to hide check-ins on a day that only the default zone keeps in the future.
async fn check_zone(source: &impl Source, records: &Records<'_>, day: Day, users: &[User<'_>]) -> Result<()> {
    let found = ask_batch(source, records, Span::one(day), users, &Count(Span::one(day))).await?;
    if found.iter().any(|count| count.days > 0) { Err(zone_not_chosen(day)) } else { Ok(()) }
}

/// Each user's answer if only the `readable` days count, without the check on the zone.
///
/// In rosters, all users take a step before any takes the next, so each roster is opened once for all of them. In
/// histories one user finishes first, so each history is opened once.
#[inline]
pub(crate) async fn ask_batch<Q: Question>(
    source: &impl Source,
    records: &Records<'_>,
    readable: Span,
    users: &[User<'_>],
    question: &Q,
) -> Result<Answers<Q>> {
    source.reserve(users.len() * size_of::<Q::State>())?;
    let mut states: Answers<Q> = (0..users.len()).map(|index| question.start(index)).collect();
    // The users who are not done yet take their steps in rounds, and `at` is the place in this round.
    let mut round: Vec<_> = (0..users.len() as u32).collect();
    let mut next_round = Vec::with_capacity(users.len());
    let mut at = 0_usize;
    let in_rounds = records.keys.are_rosters();
    // A user has few enough histories to read them without a pause, and then nothing can change in the middle.
    let pauses_within_users = in_rounds || records.excuses.iter().any(Keys::are_rosters);
    while !round.is_empty() {
        Unpaused::run(|unpaused| {
            let mut days = UserDays::new(source, unpaused, records, readable, User::UNNAMED);
            let in_this_loan = &round[..round.len().min(at.saturating_add(source.most_users_in_a_loan()))];
            while let Some(&index) = in_this_loan.get(at) {
                days.turn_to(users, &in_this_loan[at..]);
                let done = question.step(&mut states[index as usize], &mut days)?;
                if !done && in_rounds {
                    next_round.push(index);
                }
                at += usize::from(done || in_rounds);
                source.spend(cost::STEP);
                if (done || pauses_within_users) && source.due()? {
                    break;
                }
            }
            Ok(())
        })?;
        if at == round.len() {
            std::mem::swap(&mut round, &mut next_round);
            next_round.clear();
            at = 0;
        }
        if !pauses_within_users {
            source.release_keys();
        }
        if !round.is_empty() && source.due()? {
            pause().await;
        }
    }
    Ok(states)
}

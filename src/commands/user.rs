//! Reads about one user, or about each of a batch.

use signin_engine::Result;
use signin_engine::day::Span;
use signin_engine::day::spell_all;
use signin_engine::period::By;
use signin_engine::source::Bitmaps;
use signin_engine::syntax::{CLOCK, HISTORY, NUMBERING, Opt, PERIOD, RANGE, STREAK_RULES, WHO};
use signin_engine::user::{Calendar, Count, PeriodStreak, Question, Stats, ask, ask_at_once};

use super::scope::Scope;
use super::{Call, Command, Effect};
use crate::reply::Reply;

pub const PER_KEY: &str = "O(K) for each user, where K is the number of keys that the days cover";

impl Scope<'_> {
    /// `USERS` makes the reply an array of the single replies.
    #[inline]
    pub fn begin_batch(&self, reply: &mut Reply, users: usize) {
        if self.call.has(Opt::Users) {
            reply.array(users);
        }
    }

    /// Asks each user the question, and replies with `write` of each answer.
    #[inline]
    async fn answer<Q: Question>(
        &self,
        reply: &mut Reply,
        question: Q,
        write: impl Fn(&mut Reply, &Q::State),
    ) -> Result<()> {
        if let Some(user) = self.lone_user()?
            && let Some(answer) = ask_at_once(self.call.gate, self.records(), user, &question)?
        {
            write(reply, &answer);
            return Ok(());
        }
        let users = self.users().await?;
        let answers = ask(self.call.gate, self.records(), &users, &question).await?;
        self.begin_batch(reply, users.len());
        for answers in answers.chunks(64) {
            answers.iter().for_each(|answer| write(reply, answer));
            self.call.pace(reply).await?;
        }
        Ok(())
    }
}

pub const CHECKED: Command = Command {
    name: "SIGNIN.CHECKED",
    summary: "Tells whether a user checked in on a day.",
    complexity: "O(1) for each user",
    effect: Effect::Reads,
    key: "pattern",
    values: &[],
    options: &[WHO, &[Opt::Day], CLOCK, HISTORY, NUMBERING],
    handler: handler!(checked),
};

async fn checked(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    scope.answer(reply, Count(Span::one(scope.day()?)), |reply, count| reply.integer(count.days)).await
}

pub const RANGECOUNT: Command = Command {
    name: "SIGNIN.RANGECOUNT",
    summary: "Counts the days on which a user checked in.",
    complexity: PER_KEY,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[WHO, CLOCK, HISTORY, NUMBERING],
    handler: handler!(rangecount),
};

async fn rangecount(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    scope.answer(reply, Count(scope.range()?), |reply, count| reply.integer(count.days)).await
}

pub const TIER: Command = Command {
    name: "SIGNIN.TIER",
    summary: "Returns a user's activity tier and number of days.",
    complexity: PER_KEY,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[WHO, &[Opt::Levels], CLOCK, HISTORY, NUMBERING],
    handler: handler!(tier),
};

async fn tier(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let range = scope.range()?;
    let tiers = call.tiers(range.len())?;
    let answer = scope.answer(reply, Count(range), |reply, count| {
        reply.array(2);
        reply.text(tiers.name(count.days));
        reply.integer(count.days);
    });
    answer.await
}

pub const STREAK: Command = Command {
    name: "SIGNIN.STREAK",
    summary: "Returns a user's streak of days, weeks or months.",
    complexity: "O(K) for each user, where K is the number of keys that the streak covers",
    effect: Effect::Reads,
    key: "pattern",
    values: &[],
    options: &[WHO, STREAK_RULES, PERIOD, &[Opt::Min], CLOCK, HISTORY, NUMBERING],
    handler: handler!(streak),
};

async fn streak(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let (streak, by) = (scope.streak()?, call.by()?);
    call.only_if(by != By::Day, &[Opt::Min], "needs BY week or BY month")?;
    call.only_if(by == By::Day, &[Opt::Excuse, Opt::Rest], "excuses days, so it can't be used with BY week or month")?;
    if by == By::Day {
        return scope.answer(reply, streak, |reply, walk| reply.integer(walk.length)).await;
    }
    let least = call.number(Opt::Min, 1..=by.longest())?.unwrap_or(1) as u32;
    scope.answer(reply, PeriodStreak { streak, by, least }, |reply, walk| reply.integer(walk.length)).await
}

pub const STATS: Command = Command {
    name: "SIGNIN.STATS",
    summary: "Returns a user's total, first and last day, and current and longest streak.",
    complexity: PER_KEY,
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[WHO, &[Opt::Grace, Opt::Excuse, Opt::Rest], CLOCK, HISTORY, NUMBERING],
    handler: handler!(stats),
};

async fn stats(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let timeline = &scope.timeline;
    let answer =
        scope.answer(reply, Stats::new(scope.range()?, timeline.past().last, scope.rules()?), |reply, stats| {
            reply.map(7);
            reply.field("days").integer(stats.all.days);
            reply.field("first").day(timeline, stats.all.ends.map(|ends| ends.first));
            reply.field("last").day(timeline, stats.all.ends.map(|ends| ends.last));
            reply.field("streak").integer(stats.current.length);
            reply.field("longest").integer(stats.longest.days);
            reply.field("longest-from").day(timeline, stats.longest.ends.map(|ends| ends.first));
            reply.field("longest-to").day(timeline, stats.longest.ends.map(|ends| ends.last));
        });
    answer.await
}

pub const CALENDAR: Command = Command {
    name: "SIGNIN.CALENDAR",
    summary: "Lists the days on which a user checked in.",
    complexity: "O(D) for each user, where D is the number of days",
    effect: Effect::Reads,
    key: "pattern",
    values: RANGE,
    options: &[WHO, &[Opt::Bits], CLOCK, HISTORY, NUMBERING],
    handler: handler!(calendar),
};

async fn calendar(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let (range, users) = (scope.range()?, scope.users().await?);
    let mut digits = vec![b'0'; if call.has(Opt::Bits) { range.len() } else { 0 }];
    Reply::admit(users.len(), users.len() * digits.len())?;
    let mut calendar = Calendar::new(call.gate, range, users.len())?;
    ask(call.gate, scope.records(), &users, &calendar.question()).await?;
    scope.begin_batch(reply, users.len());
    for user in 0..users.len() {
        if call.has(Opt::Bits) {
            digits.fill(b'0');
            calendar.days(user).for_each(|day| digits[(day - range.first) as usize] = b'1');
            reply.text(&digits);
        } else {
            reply.array(calendar.count(user));
            match scope.timeline.clock() {
                Some(_) => spell_all(calendar.days(user)).for_each(|date| reply.text(date)),
                None => calendar.days(user).for_each(|day| reply.day(&scope.timeline, Some(day))),
            }
        }
        call.gate.spend(range.len());
        call.pace(reply).await?;
    }
    Ok(())
}

//! Checking in. Everything is checked before the first bit changes, so a write is whole or absent.

use signin_engine::bits::bytes_needed;
use signin_engine::day::{Day, MAX_DAYS, Span};
use signin_engine::keys::User;
use signin_engine::pattern::Layout;
use signin_engine::source::{Bitmaps, RosterCheck, Source, Unpaused};
use signin_engine::syntax::{CLOCK, HISTORY, NUMBERING, Opt, WHO};
use signin_engine::text::Quoted;
use signin_engine::user::{Answers, Run, ask, ask_at_once};
use signin_engine::{Result, ensure, error};
use smallvec::SmallVec;

use super::numbering::Map;
use super::scope::Scope;
use super::targets::Target;
use super::{Call, Command, Effect};
use crate::reply::Reply;
use crate::stats;

/// Keeps a write within a few milliseconds.
const MAX_USERS_WITH_STREAK: usize = 100;

pub const CHECKIN: Command = Command {
    name: "SIGNIN.CHECKIN",
    summary: "Checks a user in, and tells whether the day is new.",
    complexity: "O(1) for each user and key; WITHSTREAK adds the cost of SIGNIN.STREAK",
    effect: Effect::WritesKey,
    key: "pattern",
    values: &[],
    options: &[
        WHO,
        &[Opt::Day, Opt::Also, Opt::Keep, Opt::Total, Opt::WithStreak, Opt::Excuse, Opt::Rest, Opt::Since],
        CLOCK,
        HISTORY,
        NUMBERING,
    ],
    handler: handler!(checkin),
};

async fn checkin(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let (day, mut users) = (writable_day(&scope)?, scope.named_users()?);
    let (span, expiry) = (Span::one(day), expiry(&scope, day)?);
    let several = scope.count_targets(span, users.len())? > 1 || users.len() > 1 && scope.keys.pattern.has_user();
    let new_ids = scope.numbering.map().map(|map| assign(&scope, map, day, &mut users)).transpose()?;
    call.only_if(call.has(Opt::Users) && !call.has(Opt::WithStreak), &[Opt::Total], "needs USERS, without WITHSTREAK")?;
    let streaks = streaks(&scope, day, &users).await?;

    let open = |target: &Target| {
        let (bitmap, highest) = (scope.open(target)?, target.bits(day).max().unwrap_or(0));
        let limit = call.settings.max_user_offset;
        ensure!(
            highest <= limit
                || !target.keys.are_rosters()
                || bytes_needed(highest) <= bitmap.contents().map_or(0, <[u8]>::len),
            "bit {highest} is past the limit of {limit} for a roster (signin.max-user-offset); cut users into \
             ranges with BUCKET, or give large and sparse IDs dense bits with IDS"
        );
        Ok((bitmap, highest))
    };
    // A lone key is checked as it is opened for the write.
    if several || new_ids.is_some() {
        scope.each_target(span, &users, |target| open(&target).map(drop))?;
    }
    if let Some((map, changes)) = scope.numbering.map().zip(new_ids).filter(|(_, changes)| !changes.is_empty()) {
        call.gate.set_fields(map.name, &changes)?;
    }
    let mut news = SmallVec::<[bool; 16]>::with_capacity(users.len());
    scope.each_target(span, &users, |target| {
        let ((bitmap, highest), own) = (open(&target)?, target.first_own.is_some());
        bitmap.set(target.bits(day), highest, expiry.filter(|_| own), |new| {
            if own {
                news.push(new);
            }
        });
        Ok(())
    })?;

    let total = news.iter().filter(|new| **new).count();
    stats::CHECKINS.add(total as u64);
    stats::REPEATED_CHECKINS.add((news.len() - total) as u64);
    if call.has(Opt::Total) {
        reply.integer(total);
        return Ok(());
    }
    scope.begin_batch(reply, users.len());
    for (index, new) in news.into_iter().enumerate() {
        if let Some(streak) = streaks.get(index) {
            reply.map(3);
            reply.field("new").integer(new);
            reply.field("day").day(&scope.timeline, Some(day));
            reply.field("streak").integer(streak.length());
        } else {
            reply.integer(new);
        }
    }
    Ok(())
}

#[inline]
fn writable_day(scope: &Scope) -> Result<Day> {
    let day = scope.day()?;
    if let Some(clock) = scope.timeline.clock() {
        ensure!(
            day <= clock.today(),
            "DAY {day} is in the future: today is {} in {} (set the zone with TZ or signin.timezone)",
            clock.today(),
            clock.zone()
        );
    }
    scope.written().try_for_each(|keys| keys.check_writable(day))?;
    Ok(day)
}

/// When `KEEP` makes the key of `day` expire.
#[inline]
fn expiry(scope: &Scope, day: Day) -> Result<Option<i64>> {
    let Some(days) = scope.call.number(Opt::Keep, 0..=MAX_DAYS as u64)? else { return Ok(None) };
    let clock = scope.timeline.clock().filter(|_| scope.keys.pattern.layout() != Layout::Plain);
    let clock = clock.ok_or_else(|| error!("KEEP needs a key with date fields; a plain history has no last day"))?;
    let last = scope.keys.key(day).days.last + days as i32;
    let end = clock.end_of(last).filter(|end| *end > scope.call.now);
    end.map(Some).ok_or_else(|| error!("KEEP {days} ended with {last}, so DAY {day} would expire at once; raise KEEP"))
}

/// Each user's streak if the call asks for it.
#[inline]
async fn streaks(scope: &Scope<'_>, day: Day, users: &[User<'_>]) -> Result<Answers<Run>> {
    let call = scope.call;
    call.only_if(call.has(Opt::WithStreak), &[Opt::Excuse, Opt::Rest, Opt::Since], "needs WITHSTREAK")?;
    if !call.has(Opt::WithStreak) {
        return Ok(SmallVec::new());
    }
    ensure!(users.len() <= MAX_USERS_WITH_STREAK, "the limit is {MAX_USERS_WITH_STREAK} users with WITHSTREAK");
    let rules = scope.rules()?;
    ensure!(rules.since <= day, "SINCE is after DAY, so the day would be in no streak");
    let run = Run::new(day, scope.timeline.past().last, rules);
    if let [user] = users
        && let Some(streak) = ask_at_once(call.gate, scope.records(), *user, &run)?
    {
        return Ok([streak].into());
    }
    ask(call.gate, scope.records(), users, &run).await
}

/// Gives every user a bit, and returns the changes that the map needs for it.
fn assign(scope: &Scope, map: &Map, day: Day, users: &mut [User]) -> Result<Vec<Vec<u8>>> {
    let (gate, texts) = (scope.call.gate, users.iter().map(|user| user.text).collect::<SmallVec<[_; 1]>>());
    gate.admit_hash(map.name)?;
    let (existed, assignment) = map.with(|map| Ok((map.exists(), map.assign(&texts)?)))?;
    users.iter_mut().zip(assignment.bits).for_each(|(user, bit)| user.bit = bit);
    if assignment.changes.is_empty() {
        return Ok(Vec::new());
    }
    // A new bit must have no past. For a new map that takes a look at every day there is; for one that may have been
    // restored from an older backup, the rosters of the last week and of the day before are the likeliest witnesses.
    let today = scope.timeline.past().last;
    let recent = Span::new(if existed { today - 7 } else { Day::FIRST }, today + 2);
    let days = recent
        .days()
        .rev()
        .chain(Some(day - 1).filter(|before| Span::new(Day::FIRST, recent.first - 1).contains(*before)));
    for keys in scope.all_keys().filter(|keys| keys.are_rosters()) {
        ensure!(keys.pattern.day_named(map.name).is_none(), "IDS: {} is the name of a roster", Quoted(map.name));
        for day in days.clone() {
            keys.pattern
                .with_roster(day, |name| {
                    Unpaused::run(|unpaused| {
                        gate.read(unpaused, name)?.map_or(Ok(()), |roster| map.check_roster(name, roster))
                    })
                })
                .transpose()?;
            gate.due()?;
        }
    }
    Ok(assignment.changes)
}

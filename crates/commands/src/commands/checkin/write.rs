//! Planning a check-in, and replying with what it changed.

use std::borrow::Cow;

use signin_engine::bits::{bytes_needed, is_set};
use signin_engine::day::{Day, Span};
use signin_engine::keys::{KeyPeriod, Keys, User};
use signin_engine::source::finish_now;
use signin_engine::text::Quoted;
use signin_engine::user::{Answers, Count, Run, ask};
use signin_engine::{Result, ensure, error};
use smallvec::SmallVec;

use super::order;
use super::request::{Answer, CheckIn};
use crate::dataset::{Dataset, NumberingReader};
use crate::enrolment::{enrol, search_unwitnessed};
use crate::keyspace::Keyspace;
use crate::log::{self, Entry};
use crate::reply::{CheckinCounts, Reply};
use crate::request::{Prepared, Write};
use crate::targets::{self, Target};
use crate::write_plan::{Changed, WritePlan};

/// The most keys that the days of `DATES` may fall in, with those of `ALSO`.
const MAX_KEYS_OF_DATES: usize = 10_000;
/// The most bytes by which they may grow keys. Each day can be a new roster, and clearing 64 MB takes about 25 ms.
const MAX_GROWTH_OF_DATES: usize = 64 << 20;

/// What a check-in reads before it writes.
pub struct Findings {
    /// Each user's streak, if the call asks for it.
    streaks: Answers<Run>,
    /// The places, among the first pattern's bits, of days that a user has although their key may have lost them.
    remembered: Vec<usize>,
    /// For `WITHORDER`, the users that the roster has.
    earlier_users: u64,
}

/// What the first pattern's keys hold before the write, as far as the call needs to know.
#[derive(Default)]
struct Before {
    /// For `WITHORDER`, the users that the roster has.
    users: u64,
    /// For `LOG`, whether each user has the day.
    has_day: SmallVec<[bool; 8]>,
}

impl Write for CheckIn<'_> {
    type Findings = Findings;

    #[inline]
    async fn prepare(&mut self, keyspace: &impl Keyspace) -> Result<Prepared> {
        let mut prepared = Prepared::Ready;
        if let Some(backend) = self.order {
            let keys = &self.dataset.keys;
            let roster = keys.with_name(keys.key(self.days[0]), User::UNNAMED, SmallVec::<[u8; 64]>::from_slice);
            prepared = order::count_ahead(keyspace, backend, &roster).await?;
        }
        if self.dataset.numbering.map_name().is_some()
            && search_unwitnessed(&self.dataset, keyspace).await? == Prepared::ParseAgain
        {
            prepared = Prepared::ParseAgain;
        }
        Ok(prepared)
    }

    #[inline]
    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<Findings> {
        let numbering = self.dataset.reader(keyspace);
        let enrolled = match self.dataset.numbering.map_name() {
            Some(_) => Some(enrol(&self.dataset, &numbering, &self.users.list, self.days[0], plan)?),
            None => None,
        };
        let users = enrolled.as_ref().map_or(&self.users.list, |enrolled| &enrolled.users);

        // The streak doesn't depend on the day itself, so it is read first, while an error still changes nothing.
        let streaks = match &self.run {
            Some(run) => {
                finish_now(ask(keyspace, &self.dataset.records(numbering.check_for_named_users()), users, run))?
            }
            None => Answers::<Run>::new(),
        };
        let remembered = match self.dataset.older_days() {
            Some(older) => self.find_remembered(older.before, &numbering, users)?,
            None => Vec::new(),
        };
        let before = self.plan_bits(&numbering, users, plan)?;
        if let Some(stream) = self.log {
            let is_new = |place: usize| !before.has_day[place] && !remembered.contains(&place);
            self.plan_log(keyspace, stream, &streaks, is_new, plan)?;
        }
        self.dataset.plan_records(keyspace, plan, enrolled.as_ref().map_or(&[], |enrolled| &enrolled.witnesses))?;
        Ok(Findings { streaks, remembered, earlier_users: before.users })
    }

    #[inline]
    fn reply(&self, Findings { streaks, remembered, earlier_users }: Findings, changed: &Changed, reply: &mut Reply) {
        // The first pattern's bits were planned first, one for each user and day.
        let mut is_new = Cow::Borrowed(&changed[..self.users.list.len() * self.days.len()]);
        remembered.into_iter().for_each(|place| is_new.to_mut()[place] = 0);
        let new = u64::from(is_new.iter().sum::<u32>());
        reply.checkins = CheckinCounts { new, repeated: is_new.len() as u64 - new };
        match self.answer {
            Answer::Total => reply.integer(new),
            Answer::IsNew => {
                self.users.begin_reply(reply);
                is_new.iter().for_each(|new| reply.integer(*new));
            }
            Answer::Map => {
                self.users.begin_reply(reply);
                let mut users_in_roster = earlier_users;
                for (place, new) in is_new.iter().enumerate() {
                    reply.map(2 + usize::from(self.run.is_some()) + usize::from(self.order.is_some()));
                    reply.field("new").integer(*new);
                    reply.field("day").day(&self.dataset.timeline, Some(self.days[0]));
                    if let Some(streak) = streaks.get(place) {
                        reply.field("streak").integer(streak.length());
                    }
                    users_in_roster += u64::from(changed[place]);
                    match self.order {
                        Some(_) if *new > 0 => reply.field("order").integer(users_in_roster),
                        Some(_) => reply.field("order").nil(),
                        None => {}
                    }
                }
            }
        }
    }
}

impl CheckIn<'_> {
    /// Finds the past days that the users have already. Their keys may have expired, and then only the history knows.
    fn find_remembered<K: Keyspace>(
        &self,
        expired_before: Day,
        numbering: &NumberingReader<K>,
        users: &[User],
    ) -> Result<Vec<usize>> {
        let records = self.dataset.records(numbering.check_for_named_users());
        let first_safe_day = expired_before.max(self.dataset.clock().today());
        let mut places = Vec::new();
        for (index, day) in self.days.iter().enumerate().take_while(|(_, day)| **day < first_safe_day) {
            let counts = finish_now(ask(numbering.keyspace, &records, users, &Count(Span::one(*day))))?;
            let users_with_day = counts.iter().enumerate().filter(|(_, count)| count.days > 0);
            places.extend(users_with_day.map(|(user, _)| user * self.days.len() + index));
        }
        Ok(places)
    }

    /// Plans an entry in `stream` for each user whose place in the call `is_new`, and who is not in it twice.
    fn plan_log<'p, K: Keyspace>(
        &'p self,
        keyspace: &K,
        stream: &[u8],
        streaks: &Answers<Run>,
        is_new: impl Fn(usize) -> bool,
        plan: &mut WritePlan<'p, K>,
    ) -> Result<()> {
        let permit = keyspace.permit_stream(stream)?;
        log::check_stream_name(&self.dataset, stream)?;
        let mut entries = SmallVec::<[Entry; 1]>::new();
        for (place, (user, run)) in self.users.list.iter().zip(streaks).enumerate() {
            let user = log::user_name(&self.dataset, user.text);
            // Keys that tell no users apart have one bit for all of them.
            let shares_bit = |earlier: &Entry| earlier.user == user || !self.dataset.keys.need_user();
            if is_new(place) && !entries.iter().any(shares_bit) {
                let timeline = &self.dataset.timeline;
                entries.push(Entry { user, timeline, day: self.days[0], streak: run.length(), before: run.before() });
            }
        }
        plan.append(permit, entries);
        Ok(())
    }

    #[inline]
    fn plan_bits<'p, K: Keyspace>(
        &'p self,
        numbering: &NumberingReader<K>,
        users: &[User],
        plan: &mut WritePlan<'p, K>,
    ) -> Result<Before> {
        let mut before = Before::default();
        let mut keys_written = 0;
        let mut growth = 0;
        let periods = |keys: &'p Keys<'p>| periods_of(keys, &self.days);
        targets::each_target(&self.dataset, numbering, users, periods, |Target { permit, name, bytes, place }| {
            let length = bytes.len();
            let first = self.days.partition_point(|day| *day < place.period.days.first);
            let end = self.days.partition_point(|day| *day <= place.period.days.last);
            let highest = place.bits(self.days[end - 1]).max().unwrap_or(0);
            ensure!(
                highest <= self.max_user_offset || !place.keys.are_rosters() || bytes_needed(highest) <= length,
                "bit {highest} is past the limit of {} for a roster (signin.max-user-offset); cut users into ranges \
                 with BUCKET, or give large and sparse IDs dense bits with IDS",
                self.max_user_offset
            );
            if length == 0 {
                place.check_new_name()?;
            }
            keys_written += 1;
            growth += bytes_needed(highest).saturating_sub(length);
            ensure!(
                self.days.len() == 1 || keys_written <= MAX_KEYS_OF_DATES && growth <= MAX_GROWTH_OF_DATES,
                "these DATES would write over {MAX_KEYS_OF_DATES} keys or add over 64 MB to them, the limits for one \
                 call; send fewer days at a time"
            );
            if let Some(backend) = self.order.filter(|_| place.is_own) {
                before.users = order::users_in(numbering.keyspace, backend, name, bytes);
            }
            if let Some(stream) = self.log {
                ensure!(stream != name || length > 0, "LOG: {} is also a key that this call writes", Quoted(name));
                before.has_day.extend(place.bits(self.days[0]).filter(|_| place.is_own).map(|bit| is_set(bytes, bit)));
            }
            let expiry = if place.is_own && length == 0 { expiry(&self.dataset, place.period)? } else { None };
            let pattern = &place.keys.pattern;
            match &self.days[first..end] {
                [day] => plan.set_bits(permit, pattern, place.bits(*day), highest, expiry),
                days => plan.set_bits(permit, pattern, days.iter().flat_map(|day| place.bits(*day)), highest, expiry),
            }
            Ok(())
        })?;
        Ok(before)
    }
}

/// The keys of `keys` that hold any of `days`, which are ascending.
#[inline]
fn periods_of<'k>(keys: &'k Keys<'k>, mut days: &'k [Day]) -> impl Iterator<Item = KeyPeriod> {
    std::iter::from_fn(move || {
        let period = keys.key(*days.first()?);
        days = &days[days.partition_point(|day| *day <= period.days.last)..];
        Some(period)
    })
}

/// When `KEEP` makes the first pattern's key for `period` expire, in Unix seconds.
fn expiry(dataset: &Dataset, period: KeyPeriod) -> Result<Option<i64>> {
    let Some(days) = dataset.keep else { return Ok(None) };
    let end = dataset.clock().end_of(period.days.last + days);
    end.map(Some).ok_or_else(|| error!("KEEP {days} reaches past the end of the calendar"))
}

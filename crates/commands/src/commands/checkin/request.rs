//! The arguments of a check-in, and all that can be refused without looking at its keys.

use signin_engine::day::{Day, Span};
use signin_engine::user::Run;
use signin_engine::vector::Backend;
use signin_engine::{Result, ensure};
use smallvec::{SmallVec, smallvec};

use crate::call::Call;
use crate::dataset::{Dataset, Uses, plain_key};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::options::Words;
use crate::request::Request;
use crate::syntax::{CLOCK, HISTORY, NUMBERING, Opt, WHO};
use crate::targets;
use crate::users::Users;

/// Keeps a write within a few milliseconds.
const MAX_USERS_WITH_STREAK: usize = 100;

/// The most days of `DATES`: over ten years.
const MAX_DATES: usize = 4000;

/// `SIGNIN.CHECKIN`.
pub struct CheckIn<'a> {
    pub(super) dataset: Dataset<'a>,
    pub(super) users: Users<'a>,
    /// Ascending and distinct. There are several only for one user.
    pub(super) days: SmallVec<[Day; 4]>,
    pub(super) max_user_offset: u64,
    pub(super) answer: Answer,
    /// Set if the reply tells the streak that the day is in.
    pub(super) run: Option<Run>,
    /// Set if the reply tells each user's place in the day. It is what the roster is counted with.
    pub(super) order: Option<Backend>,
    /// The stream that gets the new check-ins.
    pub(super) log: Option<&'a [u8]>,
}

/// What the reply holds.
pub(super) enum Answer {
    /// For each user, whether the day is new.
    IsNew,
    /// How many are new in all.
    Total,
    /// For each user, a map with the streak, the order, or both.
    Map,
}

impl<'a> Request<'a> for CheckIn<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.CHECKIN",
        summary: "Checks a user in, and tells whether the day is new.",
        complexity: "O(1) for each user and key; WITHSTREAK adds the cost of SIGNIN.STREAK",
        effect: Effect::WritesKey,
        key: "pattern",
        values: &[],
        options: &[
            WHO,
            &[
                Opt::Day,
                Opt::Dates,
                Opt::Also,
                Opt::Keep,
                Opt::Total,
                Opt::WithOrder,
                Opt::WithStreak,
                Opt::Log,
                Opt::Excuse,
                Opt::Rest,
                Opt::Gap,
                Opt::Since,
            ],
            CLOCK,
            HISTORY,
            NUMBERING,
        ],
        report: None,
    };

    #[inline]
    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let uses = Uses::WRITING_USERS.with_excuses(call.options.has(Opt::WithStreak));
        let dataset = Dataset::parse(call, keyspace, uses)?;
        let days = match call.options.words(Opt::Dates) {
            Some(dates) => parse_dates(call, &dataset, dates)?,
            None => smallvec![dataset.parse_day(call)?],
        };
        days.iter().try_for_each(|day| check_writable(&dataset, *day))?;
        let users = Users::parse(call, &dataset)?;
        targets::check_size(&dataset, Span::one(days[0]), users.list.len())?;
        let answer = parse_answer(call, &users)?;
        let run = parse_run(call, &dataset, &users, days[0])?;
        let order = call.options.has(Opt::WithOrder).then_some(call.settings.hardware.backend);
        ensure!(
            order.is_none() || dataset.keys.are_rosters(),
            "WITHORDER counts a day's roster, so the first pattern needs %d or %F; a history can follow in ALSO"
        );
        let log = call.options.get(Opt::Log, |name| plain_key(call, keyspace, name))?;
        Ok(Self { dataset, users, days, max_user_offset: call.settings.max_user_offset, answer, run, order, log })
    }
}

fn parse_dates(call: &Call, dataset: &Dataset, dates: Words) -> Result<SmallVec<[Day; 4]>> {
    call.options.reject(&[Opt::Users, Opt::Day, Opt::WithStreak, Opt::WithOrder], "can't be used with DATES")?;
    ensure!(dates.len() <= MAX_DATES, "DATES has {} days; the limit is {MAX_DATES}", dates.len());
    let days = dates.iter().map(|text| dataset.timeline.parse_day(text).map_err(|error| error.about("DATES")));
    let mut days = days.collect::<Result<SmallVec<_>>>()?;
    days.sort_unstable();
    days.dedup();
    Ok(days)
}

#[inline]
fn check_writable(dataset: &Dataset, day: Day) -> Result<()> {
    if let Some(clock) = dataset.timeline.clock() {
        ensure!(
            day <= clock.today(),
            "DAY {day} is in the future: today is {} in {} (set the zone with TZ or signin.timezone)",
            clock.today(),
            clock.zone()
        );
    }
    dataset.written().try_for_each(|keys| keys.check_writable(day))?;
    if let Some(days) = dataset.keep {
        let last = dataset.keys.key(day).days.last + days;
        ensure!(
            last >= dataset.clock().today(),
            "KEEP {days} ended with {last}, so DAY {day} would expire at once; raise KEEP"
        );
    }
    Ok(())
}

#[inline]
fn parse_answer(call: &Call, users: &Users) -> Result<Answer> {
    let options = &call.options;
    let is_map = options.has_any(&[Opt::WithStreak, Opt::WithOrder]);
    if !users.is_batch || is_map {
        options.reject(&[Opt::Total], "needs USERS, without WITHSTREAK or WITHORDER")?;
    }
    Ok(match is_map {
        true => Answer::Map,
        false if options.has_any(&[Opt::Total, Opt::Dates]) => Answer::Total,
        false => Answer::IsNew,
    })
}

#[inline]
fn parse_run(call: &Call, dataset: &Dataset, users: &Users, day: Day) -> Result<Option<Run>> {
    if !call.options.has(Opt::WithStreak) {
        call.options.reject(&[Opt::Log, Opt::Excuse, Opt::Rest, Opt::Gap, Opt::Since], "needs WITHSTREAK")?;
        return Ok(None);
    }
    ensure!(users.list.len() <= MAX_USERS_WITH_STREAK, "the limit is {MAX_USERS_WITH_STREAK} users with WITHSTREAK");
    let rules = dataset.parse_rules(call)?;
    ensure!(rules.since <= day, "SINCE is after DAY, so the day would be in no streak");
    Ok(Some(Run::new(day, dataset.timeline.past().last, rules)))
}

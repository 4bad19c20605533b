//! The keys that check-ins go to, and how the SIGNIN.CHECKIN calls for them begin.

use signin_commands::syntax::{CLOCK, LAYOUT, Opt};
use signin_commands::table::Command;
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::keys::Keys;
use signin_engine::pattern::Pattern;
use signin_engine::shard::Shard;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure, error};

use super::history_names::HistoryNames;
use super::placement::{check_one_slot, has_user_in_tag};
use crate::dataset::{Definition, KeyPattern, Split, fill};
use crate::pipeline::check_ins::CheckIns;
use crate::server::Opening;

/// What a call may cost the server, in bits set in a roster: about half a millisecond.
const CALL_BUDGET: usize = 2000;
/// A key of the user's own costs about this many such bits.
const HISTORY_COST: usize = 8;
/// Finding a user in the ID map costs about this many.
const MAP_COST: usize = 2;

/// One check-in that a target has accepted.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub user: &'a [u8],
    /// 0 where users are any text.
    pub number: u64,
    pub day: Day,
    /// The index of the target.
    pub target: usize,
    pub line: Option<u64>,
}

/// A day in one bucket or shard of one target.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub day: Day,
    /// The index of the bucket or shard, or 0 if there are none.
    pub part: u64,
    /// The index of the target.
    pub target: usize,
}

/// Patterns that are written together, and the options that they need.
struct Writes {
    patterns: Vec<KeyPattern>,
    options: Definition,
}

impl Writes {
    fn new(patterns: &[KeyPattern], definition: &Definition, keeps: bool) -> Self {
        let is_needed = |option| LAYOUT.contains(&option) || CLOCK.contains(&option) || keeps && option == Opt::Keep;
        Self { patterns: patterns.to_vec(), options: definition.suiting(patterns).only(is_needed) }
    }
}

/// The patterns and options that all calls for one `--key` share. The calls spell the options out, because a guard fills
/// nothing in, and a new bucket has no record.
pub struct Target {
    /// `--key`, and then each `ALSO`.
    all: Writes,
    /// The `ALSO` patterns alone, for the days that `KEEP` has ended in `--key`.
    lasting: Writes,
    /// The first day that `KEEP` leaves in `--key`.
    first_kept: Day,
    history_names: HistoryNames,
    split: Split,
    /// The size of the bucket, also if the key is that of a single one.
    bucket_size: Option<u64>,
    origin: Day,
    /// The days for which every pattern has a key.
    days: Span,
    today: Day,
    /// Whether a user's number is a bit in some roster.
    numbers_are_bits: bool,
    /// Whether the tool fills a `%u` into a hash tag. A cluster routes a call by its tag, so that can't be left to the
    /// module, and each user needs calls of their own.
    pub tag_per_user: bool,
    /// Whether the module must be told the user, which it need not if the tool has filled in every `%u`.
    pub names_users: bool,
    /// Whether one user's days may share a call.
    pub takes_dates: bool,
    pub rows_per_call: usize,
}

impl Target {
    pub fn new(key: KeyPattern, definition: &Definition, clock: &Clock, on_cluster: bool) -> Result<Self> {
        let patterns = [vec![key], definition.patterns(Opt::Also)?].concat();
        definition.check_fit(&patterns)?;
        let origin = definition.value(Opt::Origin).map(|day| clock.parse_fixed_day(day.as_bytes())).transpose();
        let origin = origin.map_err(|error| error.about("--origin"))?;
        for pattern in &patterns {
            pattern.check_tells_users_and_days(origin.is_some())?;
        }
        if on_cluster {
            check_one_slot(&patterns, definition.value(Opt::Ids))?;
        }

        let rosters = patterns.iter().filter(|pattern| pattern.is_roster()).count();
        let has_map = definition.has(Opt::Ids);
        let cost = rosters + HISTORY_COST * (patterns.len() - rosters) + MAP_COST * usize::from(has_map);
        let tag_per_user = on_cluster && patterns.iter().any(has_user_in_tag);
        Ok(Self {
            all: Writes::new(&patterns, definition, true),
            lasting: Writes::new(&patterns[1..], definition, false),
            first_kept: first_kept(&patterns[0], definition.number(Opt::Keep), clock),
            history_names: HistoryNames::new(&patterns, definition.value(Opt::Ids), on_cluster),
            split: definition.split(),
            bucket_size: definition.number(Opt::Bucket),
            origin: origin.unwrap_or(Day::FIRST),
            days: patterns.iter().fold(Span::ALL, |days, pattern| days.within(pattern.parsed.days())),
            today: clock.today(),
            numbers_are_bits: rosters > 0 && !has_map,
            tag_per_user,
            names_users: !tag_per_user || !patterns.iter().all(has_user_in_tag),
            takes_dates: rosters == 0 || tag_per_user,
            rows_per_call: (CALL_BUDGET / cost).max(1),
        })
    }

    /// Whether users must be whole numbers.
    pub fn needs_numbers(&self) -> bool {
        self.numbers_are_bits || self.bucket_size.is_some()
    }

    /// Whether a user's number alone can make a roster longer than `bits`.
    pub fn has_rosters_over(&self, bits: u64) -> bool {
        self.numbers_are_bits && self.bucket_size.is_none_or(|size| size > bits)
    }

    /// Each pattern, with its layout and the days that it takes.
    pub fn patterns(&self) -> impl Iterator<Item = (&KeyPattern, Definition, Span)> {
        self.all.patterns.iter().enumerate().map(|(index, pattern)| {
            let first = if index == 0 { self.origin.max(self.first_kept) } else { self.origin };
            let layout = self.all.options.only(|option| pattern.layout_options().contains(&option));
            (pattern, layout, self.days.within(Span::new(first, self.today)))
        })
    }

    /// How many rosters each row goes into.
    pub fn roster_count(&self) -> usize {
        self.all.patterns.iter().filter(|pattern| pattern.is_roster()).count()
    }

    /// The names of the rosters of a day and bucket.
    pub fn roster_names(&self, place: Place) -> Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        for pattern in self.writes(place.day).patterns.iter().filter(|pattern| pattern.is_roster()) {
            let text = fill(&pattern.text, place.part)?;
            names.extend(Pattern::parse(&text)?.with_roster(place.day, <[u8]>::to_vec));
        }
        Ok(names)
    }

    #[inline]
    pub fn place(&self, row: Row) -> Place {
        let part = match self.split {
            Split::Whole => 0,
            Split::Buckets { size } => row.number / size,
            Split::Shards { count } => Shard::of(row.user, count).index,
        };
        Place { day: row.day, part, target: row.target }
    }

    /// Whether `KEEP` has ended for `day`, so that only the `ALSO` patterns get it.
    #[inline]
    pub fn is_expired(&self, day: Day) -> bool {
        day < self.first_kept
    }

    /// Refuses a day that has no place in these keys.
    #[inline]
    pub fn check_day(&self, day: Day) -> Result<()> {
        ensure!(day >= self.origin, "{day} is before the --origin, {}", self.origin);
        ensure!(day <= self.today, "{day} is after today, which is {}", self.today);
        ensure!(
            self.days.contains(day),
            "{day} has no key: the pattern names only {} to {}",
            self.days.first,
            self.days.last
        );
        ensure!(
            !self.is_expired(day) || !self.lasting.patterns.is_empty(),
            "{day} would expire at once: the definition's KEEP leaves only the days from {}",
            self.first_kept
        );
        Ok(())
    }

    /// Refuses a user who has no place in these keys. Returns their number, or 0 where users are any text.
    #[inline]
    pub fn check_user(&self, CheckIns { user, number, days, .. }: CheckIns) -> Result<u64> {
        ensure!(
            !self.tag_per_user || !user.iter().any(|byte| b"%{}".contains(byte)),
            "the user {} has a %, {{ or }}, so it can't stand in a hash tag",
            Quoted(user)
        );
        self.history_names.check(user, days[0])?;
        if !self.needs_numbers() {
            return Ok(0);
        }
        number.ok_or_else(|| {
            error!(
                "the user {} is not a whole number without leading zeros; to keep users as text, give --ids",
                Quoted(user)
            )
        })
    }

    /// The bit of a user in a roster, if the user's number decides that.
    #[inline]
    pub fn bit(&self, user: u64) -> Option<u64> {
        self.numbers_are_bits.then(|| self.bucket_size.map_or(user, |size| user % size))
    }

    /// All of a call but its users and days. `user` matters only with [`Self::tag_per_user`].
    pub fn opening(&self, place: Place, user: &[u8]) -> Result<Opening> {
        let writes = self.writes(place.day);
        let mut words = vec![Command::CheckIn.declaration().name.into()];
        for (index, pattern) in writes.patterns.iter().enumerate() {
            if index > 0 {
                words.push(Opt::Also.keyword().into());
            }
            words.push(match self.tag_per_user && has_user_in_tag(pattern) {
                true => pattern.parsed.text_for_user(user),
                false => fill(&pattern.text, place.part)?,
            });
        }
        words.extend(writes.options.words(place.part)?);
        Ok(Opening::new(&words))
    }

    fn writes(&self, day: Day) -> &Writes {
        if self.is_expired(day) { &self.lasting } else { &self.all }
    }
}

/// Refuses a user whose `bit` would make a bitmap longer than the server allows.
pub fn check_bit(user: u64, bit: u64, max_bit: u64) -> Result<()> {
    ensure!(
        bit <= max_bit,
        "user {user} lies past bit {max_bit} (signin.max-user-offset); use %b with --bucket-size, or --ids"
    );
    Ok(())
}

/// The first day of the oldest key of `pattern` that has not expired, if keys are kept for `keep` days.
fn first_kept(pattern: &KeyPattern, keep: Option<u64>, clock: &Clock) -> Day {
    let oldest = keep.map(|days| clock.today() - days as i32).filter(|day| pattern.parsed.days().contains(*day));
    oldest.map_or(Day::FIRST, |day| Keys::new(pattern.parsed.clone()).key(day).days.first)
}

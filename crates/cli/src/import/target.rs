//! The keys that an import writes, and the SIGNIN.CHECKIN call for a day's users in them.

use signin_commands::syntax::Opt;
use signin_engine::bucket::Bucket;
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::args::KeyOptions;
use crate::file::Row;
use crate::options::option;
use crate::server::{Call, pack};

/// What a call may cost the server, in bits set in a roster: about half a millisecond.
const CALL_BUDGET: usize = 2000;
/// A key of the user's own, or an entry in the ID map, costs about this many such bits.
const LOOKUP_COST: usize = 8;

/// What the rows of one call have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub day: Day,
    /// 0 if there are no buckets.
    bucket: u64,
}

/// The users of one call, already in the wire format.
#[derive(Default)]
pub struct PackedUsers {
    bytes: Vec<u8>,
    count: usize,
}

impl PackedUsers {
    #[inline]
    pub fn push(&mut self, user: &[u8]) {
        pack(user, &mut self.bytes);
        self.count += 1;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The bytes that are allocated.
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }
}

/// What the tool fills into a pattern before the module sees it.
#[derive(Clone, Copy, PartialEq)]
enum Filling {
    Nothing,
    Bucket,
    /// A cluster routes a call by its hash tag, so a `%u` there can't be left to the module.
    User,
}

/// The value of `--key` or of an `--also`.
struct KeyPattern {
    text: String,
    filling: Filling,
    /// The pattern itself or, if it has `%b`, that of bucket 0.
    parsed: Pattern<'static>,
}

impl KeyPattern {
    /// Refuses a pattern that doesn't keep all users apart.
    fn new(text: &str, keys: &KeyOptions, on_cluster: bool) -> Result<Self> {
        let shown = Quoted(text.as_bytes());
        let by_bucket = Bucket::is_template(text.as_bytes());
        let sample = if by_bucket { Bucket::of(0, 1).fill(text.as_bytes())? } else { text.into() };
        let parsed = Pattern::parse(&sample)?.into_owned();
        ensure!(!by_bucket || keys.bucket_size.is_some(), "{shown} has %b, so it needs --bucket-size");
        if parsed.layout() == Layout::Roster {
            ensure!(by_bucket || keys.bucket_size.is_none(), "--bucket-size needs %b in the hash tag of {shown}");
        } else {
            ensure!(
                parsed.has_user(),
                "{shown} would put all users in one history; add %u, or use a key a day, as in sign:%Y%m%d"
            );
            ensure!(
                parsed.layout() != Layout::Plain || keys.origin.is_some(),
                "{shown} has no date fields, so it needs --origin, the day of bit 0"
            );
        }
        let filling = if by_bucket {
            Filling::Bucket
        } else if on_cluster && parsed.has_user() && parsed.has_field_in_tag() {
            Filling::User
        } else {
            Filling::Nothing
        };
        Ok(Self { text: text.into(), filling, parsed })
    }

    fn is_roster(&self) -> bool {
        self.parsed.layout() == Layout::Roster
    }

    /// The pattern that a call names.
    fn fill(&self, bucket: Bucket, user: &[u8]) -> Result<Vec<u8>> {
        match self.filling {
            Filling::Nothing => Ok(self.text.clone().into()),
            Filling::Bucket => bucket.fill(self.text.as_bytes()),
            Filling::User => Ok(self.parsed.text_for_user(user)),
        }
    }
}

/// The patterns and options that all calls of an import share.
pub struct Target {
    /// `--key`, and then each `--also`.
    patterns: Vec<KeyPattern>,
    options: Vec<String>,
    bucket_size: Option<u64>,
    origin: Day,
    /// The days for which every pattern has a key.
    days: Span,
    /// Whether a user's number is a bit in some roster.
    numbers_are_bits: bool,
    /// Whether the module must be told the user, which it need not if the tool has filled in every `%u`.
    names_users: bool,
    /// Whether each user has a hash tag, and so a call, of their own.
    tag_per_user: bool,
    pub users_per_call: usize,
}

impl Target {
    /// `day_words` are the call's TZ and DAYSTART.
    pub fn new(keys: &KeyOptions, day_words: Vec<String>, clock: &Clock, on_cluster: bool) -> Result<Self> {
        let texts = std::iter::once(&keys.key).chain(&keys.also);
        let patterns = texts.map(|text| KeyPattern::new(text, keys, on_cluster)).collect::<Result<Vec<_>>>()?;
        let has = |layout| patterns.iter().any(|pattern| pattern.parsed.layout() == layout);
        let fills = |filling| patterns.iter().any(|pattern| pattern.filling == filling);
        ensure!(
            fills(Filling::Bucket) || keys.bucket_size.is_none(),
            "--bucket-size needs %b in the key, as in sign:{{b%b}}:%Y%m%d"
        );
        ensure!(has(Layout::Roster) || keys.ids.is_none(), "--ids is for rosters; a history takes any user as it is");
        ensure!(has(Layout::Plain) || keys.origin.is_none(), "--origin is for a pattern without date fields");
        ensure!(
            has(Layout::Month) || has(Layout::Year) || keys.first_bit.is_none(),
            "--first-bit is for a month or year history"
        );

        let origin = keys.origin.as_ref().map(|day| clock.parse_fixed_day(day.as_bytes())).transpose();
        let origin = origin.map_err(|error| error.about("--origin"))?;
        let options = [
            day_words,
            option(Opt::Ids, &keys.ids),
            option(Opt::Origin, origin),
            option(Opt::FirstBit, keys.first_bit),
        ];
        let histories = patterns.iter().filter(|pattern| !pattern.is_roster()).count();
        let cost = patterns.len() - histories + LOOKUP_COST * (histories + usize::from(keys.ids.is_some()));
        let tag_per_user = fills(Filling::User);
        Ok(Self {
            options: options.concat(),
            bucket_size: keys.bucket_size,
            origin: origin.unwrap_or(Day::FIRST),
            days: patterns.iter().fold(Span::ALL, |days, pattern| days.within(pattern.parsed.days())),
            numbers_are_bits: has(Layout::Roster) && keys.ids.is_none(),
            names_users: patterns.iter().any(|pattern| pattern.filling != Filling::User),
            tag_per_user,
            users_per_call: if tag_per_user { 1 } else { (CALL_BUDGET / cost).max(1) },
            patterns,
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

    /// How many rosters each row goes into.
    pub fn roster_count(&self) -> usize {
        self.patterns.iter().filter(|pattern| pattern.is_roster()).count()
    }

    /// The names of the rosters of a day and bucket.
    pub fn roster_names(&self, place: Place) -> Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        for pattern in self.patterns.iter().filter(|pattern| pattern.is_roster()) {
            let text = pattern.fill(self.bucket(place), b"")?;
            names.extend(Pattern::parse(&text)?.with_roster(place.day, <[u8]>::to_vec));
        }
        Ok(names)
    }

    /// Which rows this one can share a call with.
    #[inline]
    pub fn place(&self, row: Row) -> Place {
        Place { day: row.day, bucket: self.bucket_size.map_or(0, |size| row.user.number / size) }
    }

    /// Refuses a row that has no place in these keys.
    #[inline]
    pub fn check(&self, row: Row) -> Result<()> {
        ensure!(row.day >= self.origin, "{} is before the --origin, {}", row.day, self.origin);
        ensure!(
            self.days.contains(row.day),
            "{} has no key: the pattern names only {} to {}",
            row.day,
            self.days.first,
            self.days.last
        );
        ensure!(
            !self.tag_per_user || !row.user.text.iter().any(|byte| b"%{}".contains(byte)),
            "the user {} has a %, {{ or }}, so it can't stand in a hash tag",
            Quoted(row.user.text)
        );
        Ok(())
    }

    /// The bit of a user in a roster, if the user's number decides that.
    #[inline]
    pub fn bit(&self, user: u64) -> Option<u64> {
        self.numbers_are_bits.then(|| self.bucket_size.map_or(user, |size| user % size))
    }

    /// The call that checks `users` in, of whom `last_user` is the last. Its reply is how many are new.
    pub fn call(&self, place: Place, last_user: &[u8], users: &PackedUsers) -> Result<Call> {
        let bucket = self.bucket(place);
        let keys = self.patterns.iter().map(|pattern| pattern.fill(bucket, last_user)).collect::<Result<Vec<_>>>()?;
        let day = place.day.spelled();
        let [index, size, count] = &mut [itoa::Buffer::new(); 3];
        let keyword = |option: Opt| option.keyword().as_bytes();

        let mut words: Vec<&[u8]> = Vec::with_capacity(16);
        words.extend([b"SIGNIN.CHECKIN", &keys[0][..], keyword(Opt::Day), &day]);
        words.extend(keys[1..].iter().flat_map(|key| [keyword(Opt::Also), key]));
        words.extend(self.options.iter().map(String::as_bytes));
        if self.numbers_are_bits && self.bucket_size.is_some() {
            words.extend([
                keyword(Opt::Bucket),
                index.format(bucket.index).as_bytes(),
                size.format(bucket.size).as_bytes(),
            ]);
        }
        if !self.names_users {
            return Ok(Call::keyed(&words));
        }
        words.extend([keyword(Opt::Total), keyword(Opt::Users), count.format(users.count).as_bytes()]);
        Ok(Call::with_tail(&words, users.count, &users.bytes))
    }

    fn bucket(&self, place: Place) -> Bucket {
        Bucket { index: place.bucket, size: self.bucket_size.unwrap_or(1) }
    }
}

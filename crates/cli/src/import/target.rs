//! The keys that an import writes, and the SIGNIN.CHECKIN call for a day's users in them.

use signin_engine::bucket::Bucket;
use signin_engine::clock::Clock;
use signin_engine::day::Day;
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::slot::hash_tag;
use signin_engine::syntax::Opt;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::args::KeyOptions;
use super::rows::Row;
use crate::options::option;
use crate::server::Call;

/// What a call may cost the server, in bits set in a roster: about half a millisecond.
const CALL_BUDGET: usize = 2000;
/// A key of the user's own, or an entry in the ID map, costs about this many such bits.
const LOOKUP_COST: usize = 8;

/// A pattern whose hash tag may hold a field that the module doesn't fill in.
enum Template {
    Fixed(Vec<u8>),
    ByBucket(Vec<u8>),
    /// The text around each `%u` in the tag.
    ByUser(Vec<String>),
}

impl Template {
    fn new(text: &str) -> Self {
        let tag = hash_tag(text.as_bytes()).unwrap_or_default();
        if text.replace("%%", "").contains("%b") {
            Self::ByBucket(text.into())
        } else if text[tag.clone()].contains("%u") {
            let mut pieces: Vec<_> = text[..tag.end].split("%u").map(str::to_owned).collect();
            pieces.last_mut().expect("split yields a piece").push_str(&text[tag.end..]);
            Self::ByUser(pieces)
        } else {
            Self::Fixed(text.into())
        }
    }

    fn fill(&self, bucket: Bucket, user: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Fixed(text) => Ok(text.clone()),
            Self::ByBucket(text) => bucket.fill(text),
            Self::ByUser(pieces) => Ok(pieces.iter().map(String::as_bytes).collect::<Vec<_>>().join(user)),
        }
    }
}

pub struct Target {
    templates: Vec<Template>,
    options: Vec<String>,
    bucket_size: Option<u64>,
    origin: Day,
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
    pub fn new(keys: &KeyOptions, day_words: Vec<String>, clock: &Clock) -> Result<Self> {
        let texts: Vec<_> = std::iter::once(&keys.key).chain(&keys.also).collect();
        let templates: Vec<_> = texts.iter().map(|text| Template::new(text)).collect();
        let mut patterns = Vec::new();
        for (template, text) in templates.iter().zip(texts) {
            patterns.push(sample(template, Quoted(text.as_bytes()), keys)?);
        }
        let has = |layout| patterns.iter().any(|pattern| pattern.layout() == layout);
        let bucketed = templates.iter().any(|template| matches!(template, Template::ByBucket(_)));
        ensure!(bucketed || keys.bucket_size.is_none(), "--bucket-size needs %b in the key, as in sign:{{b%b}}:%Y%m%d");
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
        let histories = patterns.iter().filter(|pattern| pattern.layout() != Layout::Roster).count();
        let cost = patterns.len() - histories + LOOKUP_COST * (histories + usize::from(keys.ids.is_some()));
        let tag_per_user = templates.iter().any(|template| matches!(template, Template::ByUser(_)));
        Ok(Self {
            templates,
            options: options.concat(),
            bucket_size: keys.bucket_size,
            origin: origin.unwrap_or(Day::FIRST),
            numbers_are_bits: has(Layout::Roster) && keys.ids.is_none(),
            names_users: has(Layout::Roster) || patterns.iter().any(Pattern::has_user),
            tag_per_user,
            users_per_call: if tag_per_user { 1 } else { (CALL_BUDGET / cost).max(1) },
        })
    }

    pub fn needs_numbers(&self) -> bool {
        self.numbers_are_bits || self.bucket_size.is_some()
    }

    /// The index of the row's bucket; 0 if there are none.
    #[inline]
    pub fn bucket(&self, row: Row) -> u64 {
        self.bucket_size.map_or(0, |size| row.user.number / size)
    }

    /// Refuses a row that has no place in these keys.
    #[inline]
    pub fn check(&self, row: Row) -> Result<()> {
        ensure!(row.day >= self.origin, "{} is before the --origin, {}", row.day, self.origin);
        ensure!(
            !self.tag_per_user || !row.user.text.iter().any(|byte| b"%{}".contains(byte)),
            "the user {} has a %, {{ or }}, so it can't stand in a hash tag",
            Quoted(row.user.text)
        );
        Ok(())
    }

    /// The bit that the row sets in a roster, if its number decides that.
    pub fn bit(&self, row: Row) -> Option<u64> {
        self.numbers_are_bits.then(|| self.bucket_size.map_or(row.user.number, |size| row.user.number % size))
    }

    /// The call for `count` packed `users`, of whom `user` is the last. Its reply is how many are new.
    pub fn call(&self, day: Day, bucket: u64, user: &[u8], count: usize, users: &[u8]) -> Result<Call> {
        let bucket = Bucket { index: bucket, size: self.bucket_size.unwrap_or(1) };
        let keys = self.templates.iter().map(|template| template.fill(bucket, user)).collect::<Result<Vec<_>>>()?;
        let (day, mut digits) = (day.spelled(), [itoa::Buffer::new(); 3]);
        let [index, size, length] = &mut digits;
        let mut words: Vec<&[u8]> = Vec::with_capacity(16);
        words.extend([b"SIGNIN.CHECKIN", &keys[0][..], b"DAY", &day]);
        words.extend(keys[1..].iter().flat_map(|key| [b"ALSO", &key[..]]));
        words.extend(self.options.iter().map(String::as_bytes));
        if self.numbers_are_bits && self.bucket_size.is_some() {
            words.extend(["BUCKET", index.format(bucket.index), size.format(bucket.size)].map(str::as_bytes));
        }
        if !self.names_users {
            return Ok(Call::keyed(&words));
        }
        words.extend(["TOTAL", "USERS", length.format(count)].map(str::as_bytes));
        Ok(Call::with_tail(&words, count, users))
    }
}

/// The pattern that a template gives some user, after checking that it keeps all users apart.
fn sample(template: &Template, shown: Quoted, keys: &KeyOptions) -> Result<Pattern<'static>> {
    let pattern = Pattern::parse(&template.fill(Bucket::of(0, 1), b"0")?)?.into_owned();
    let (by_bucket, by_user) = (matches!(template, Template::ByBucket(_)), matches!(template, Template::ByUser(_)));
    ensure!(!by_bucket || keys.bucket_size.is_some(), "{shown} has %b, so it needs --bucket-size");
    if pattern.layout() == Layout::Roster {
        ensure!(!by_user, "{shown} has a day field, so each key holds all users and can't have %u");
        ensure!(by_bucket || keys.bucket_size.is_none(), "--bucket-size needs %b in the hash tag of {shown}");
    } else {
        ensure!(
            by_user || pattern.has_user(),
            "{shown} would put all users in one history; add %u, or use a key a day, as in sign:%Y%m%d"
        );
        ensure!(
            pattern.layout() != Layout::Plain || keys.origin.is_some(),
            "{shown} has no date fields, so it needs --origin, the day of bit 0"
        );
    }
    Ok(pattern)
}

//! Which key and which bit stand for a user's day, in each of the four layouts.

use chrono::{Datelike, NaiveDate};

use crate::day::{Day, Span};
use crate::pattern::{Layout, Pattern};
use crate::text::Quoted;
use crate::{Error, Result, error};

/// A user, as histories and rosters know them.
#[derive(Clone, Copy, Debug)]
pub struct User<'a> {
    /// What `%u` stands for.
    pub text: &'a [u8],
    /// The user's bit in rosters.
    pub bit: u64,
}

impl User<'_> {
    /// The bit of a user who has none. It lies past the end of every roster, so it reads as zero.
    pub const NO_BIT: u64 = u64::MAX;
    /// The user to pass for keys that don't tell users apart.
    pub const UNNAMED: Self = Self { text: b"", bit: Self::NO_BIT };
}

/// A pattern, with the options that say what its bits mean.
///
/// ```
/// use signin_engine::day::Day;
/// use signin_engine::keys::{Keys, User};
/// use signin_engine::pattern::Pattern;
///
/// let keys = Keys::new(Pattern::parse(b"sign:%u:%Y%m")?);
/// let user = User { text: b"42", bit: User::NO_BIT };
/// let day = Day::from_civil(2025, 1, 6).unwrap();
/// let january = keys.key(day);
/// assert_eq!(keys.with_name(january, user, <[u8]>::to_vec), b"sign:42:202501");
/// assert_eq!(keys.bit(january, day, user), 5);
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Keys<'a> {
    pub pattern: Pattern<'a>,
    /// The bit of the first day in a month or year history.
    pub first_bit: u8,
    /// The day of bit 0 in a plain history.
    pub origin: Day,
}

/// The days that share one key. Together with a user, this gives the key's name.
#[derive(Clone, Copy, Debug)]
pub struct KeyPeriod {
    pub days: Span,
    /// One of the days, for filling in the date fields.
    date: NaiveDate,
    /// The bit of the first day, in a history.
    first_bit: u8,
}

impl<'a> Keys<'a> {
    /// Keys without `FIRSTBIT` or `ORIGIN`.
    pub fn new(pattern: Pattern<'a>) -> Self {
        Self { pattern, first_bit: 0, origin: Day::FIRST }
    }

    #[inline]
    pub fn are_rosters(&self) -> bool {
        self.pattern.layout() == Layout::Roster
    }

    /// Whether they are histories without date fields.
    #[inline]
    pub fn are_plain(&self) -> bool {
        self.pattern.layout() == Layout::Plain
    }

    /// Whether different users have different bits or keys.
    #[inline]
    pub fn need_user(&self) -> bool {
        self.are_rosters() || self.pattern.has_user()
    }

    /// All days that have a bit. `ORIGIN` and `%y` leave some out, which read as empty and can't be written.
    #[inline]
    pub fn days(&self) -> Span {
        if self.pattern.layout() == Layout::Plain { Span::new(self.origin, Day::LAST) } else { self.pattern.days() }
    }

    /// Refuses to write a day that is not one of [`Self::days`].
    #[inline]
    pub fn check_writable(&self, day: Day) -> Result<()> {
        if self.days().contains(day) { Ok(()) } else { Err(self.no_bit_for(day)) }
    }

    #[cold]
    fn no_bit_for(&self, day: Day) -> Error {
        if self.pattern.layout() == Layout::Plain {
            return error!("DAY {day} is before ORIGIN {}, so it has no bit", self.origin);
        }
        error!(
            "DAY {day} has no key in {}, because %y stands for the years 2000 to 2099; use %Y",
            Quoted(self.pattern.text())
        )
    }

    /// The key that holds `day`, which must be one of [`Self::days`].
    #[inline]
    pub fn key(&self, day: Day) -> KeyPeriod {
        if self.pattern.layout() == Layout::Plain {
            return KeyPeriod { days: self.days(), date: Day::FIRST.date(), first_bit: 0 };
        }
        let date = day.date();
        let starting = |days_ago: u32, length: i32| {
            let first = day - days_ago as i32;
            Span::new(first, first + (length - 1))
        };
        let days = match self.pattern.layout() {
            Layout::Month => starting(date.day0(), date.num_days_in_month().into()),
            Layout::Year => starting(date.ordinal0(), if date.leap_year() { 366 } else { 365 }),
            _ => Span::one(day),
        };
        KeyPeriod { days, date, first_bit: self.first_bit }
    }

    /// The keys that hold the days of `span`, in order. Days without a key are left out.
    pub fn covering(&self, span: Span) -> impl Iterator<Item = KeyPeriod> {
        let span = span.within(self.days());
        let key = move |day| span.contains(day).then(|| self.key(day));
        std::iter::successors(key(span.first), move |earlier| key(earlier.days.last + 1))
    }

    /// Lends the name that `key` has for `user`.
    #[inline]
    pub fn with_name<R>(&self, key: KeyPeriod, user: User, work: impl FnOnce(&[u8]) -> R) -> R {
        if self.pattern.is_literal() {
            return work(self.pattern.text());
        }
        self.pattern.with_name(key.date, user.text, work)
    }

    /// The bit of `key` that stands for `user` on `day`.
    #[inline]
    pub fn bit(&self, key: KeyPeriod, day: Day, user: User) -> u64 {
        if self.are_rosters() { user.bit } else { (day - key.days.first) as u64 + u64::from(key.first_bit) }
    }
}

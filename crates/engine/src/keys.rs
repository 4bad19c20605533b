//! The four layouts: which key and which bit stand for a user's day.

use std::ops::{Range, RangeInclusive};

use crate::day::{Civil, Day, Span};
use crate::pattern::{Layout, Pattern};

#[derive(Clone, Copy, Debug)]
pub struct User<'a> {
    /// What `%u` stands for.
    pub text: &'a [u8],
    /// The user's place in rosters.
    pub bit: u64,
}

impl User<'_> {
    /// A place that lies past the end of every roster.
    pub const NO_BIT: u64 = u64::MAX;
    /// The user of keys that name none.
    pub const UNNAMED: Self = Self { text: b"", bit: Self::NO_BIT };
}

/// A pattern, with the options that say what its bits mean.
#[derive(Clone, Debug)]
pub struct Keys<'a> {
    pub pattern: Pattern<'a>,
    /// The bit of the first day in a month or year history.
    pub first_bit: u8,
    /// The day of bit 0 in a plain history.
    pub origin: Day,
}

/// One of a pattern's keys, for any user.
#[derive(Clone, Copy, Debug)]
pub struct KeyPeriod {
    pub days: Span,
    date: Civil,
    first_bit: u8,
}

impl<'a> Keys<'a> {
    pub fn new(pattern: Pattern<'a>) -> Self {
        Self { pattern, first_bit: 0, origin: Day::FIRST }
    }

    #[inline]
    pub fn are_rosters(&self) -> bool {
        self.pattern.layout() == Layout::Roster
    }

    /// Whether different users have different bits.
    #[inline]
    pub fn need_user(&self) -> bool {
        self.are_rosters() || self.pattern.has_user()
    }

    /// All days that have a bit.
    #[inline]
    pub fn days(&self) -> Span {
        Span::new(if self.pattern.layout() == Layout::Plain { self.origin } else { Day::FIRST }, Day::LAST)
    }

    /// The key that holds `day`.
    #[inline]
    pub fn key(&self, day: Day) -> KeyPeriod {
        if self.pattern.layout() == Layout::Plain {
            return KeyPeriod { days: self.days(), date: Day::FIRST.civil(), first_bit: 0 };
        }
        let date = day.civil();
        let (ordinal, length) = match self.pattern.layout() {
            Layout::Month => (date.day().into(), date.days_in_month().into()),
            Layout::Year => (date.day_of_year().into(), date.days_in_year().into()),
            _ => (1, 1),
        };
        KeyPeriod { days: Span::new(day - (ordinal - 1), day + (length - ordinal)), date, first_bit: self.first_bit }
    }

    /// The keys that hold the days of `span`, in order.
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

    #[inline]
    pub fn bit(&self, key: KeyPeriod, day: Day, user: User) -> u64 {
        if self.are_rosters() { user.bit } else { (day - key.days.first) as u64 + u64::from(key.first_bit) }
    }
}

/// The byte that holds `bit`, and the bit's mask in it, in SETBIT's order.
#[inline]
pub fn locate(bit: u64) -> (usize, u8) {
    ((bit / 8) as usize, 0x80 >> (bit % 8))
}

/// Clears `bits` as far as `bytes` reach. Returns how many were set, and the bytes that they lie in.
pub fn clear_bits(bytes: &mut [u8], bits: RangeInclusive<u64>) -> (u32, Range<usize>) {
    let ((first, head), (last, tail)) = (locate(*bits.start()), locate(*bits.end()));
    let covered = first.min(bytes.len())..bytes.len().min(last + 1);
    // The bits of the two end bytes that lie outside the range.
    let kept = [(first, !(head | (head - 1))), (last, tail - 1)]
        .map(|(at, mask)| (at, bytes.get(at).map_or(0, |byte| byte & mask)));
    let set: u32 = bytes[covered.clone()].iter().map(|byte| byte.count_ones()).sum();
    bytes[covered.clone()].fill(0);
    kept.iter().filter(|(_, byte)| *byte != 0).for_each(|(at, byte)| bytes[*at] |= byte);
    (set - kept[0].1.count_ones() - kept[1].1.count_ones(), covered)
}

//! The languages of the page: how each writes dates, numbers and lists. `phrases.rs` has their sentences.

mod phrases;

use signin_engine::day::{Day, Span};
use signin_engine::period::By;

use crate::numbers::{counted, grouped};

/// The value of `--lang`. Its methods give every word that the page has of its own.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    /// English
    #[value(name = "en")]
    English,
    /// Simplified Chinese
    #[value(name = "zh", aliases = ["zh-CN", "zh-Hans"])]
    Chinese,
}

impl Language {
    /// The one of two versions that is in this language.
    fn choose<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }

    /// The value of HTML's `lang` attribute.
    pub fn tag(self) -> &'static str {
        self.choose("en", "zh-CN")
    }

    /// `6 January 2025`.
    pub fn date(self, day: Day) -> String {
        self.formatted(day, "%-d %B %Y", "%Y年%-m月%-d日")
    }

    /// `6 Jan 2025`.
    pub fn short_date(self, day: Day) -> String {
        self.formatted(day, "%-d %b %Y", "%Y年%-m月%-d日")
    }

    /// `6 Jan`.
    pub fn day_and_month(self, day: Day) -> String {
        self.formatted(day, "%-d %b", "%-m月%-d日")
    }

    /// `Jan 2025`.
    pub fn month(self, day: Day) -> String {
        self.formatted(day, "%b %Y", "%Y年%-m月")
    }

    /// The name of the period that begins on `first`.
    pub fn period(self, by: By, first: Day) -> String {
        if by == By::Month { self.month(first) } else { self.short_date(first) }
    }

    /// One date, or the first and the last.
    pub fn dates(self, days: Span) -> String {
        if days.len() == 1 {
            self.date(days.first)
        } else {
            self.first_to_last(self.date(days.first), self.date(days.last))
        }
    }

    fn formatted(self, day: Day, english: &str, chinese: &str) -> String {
        day.date().format(self.choose(english, chinese)).to_string()
    }

    /// `week`, for use within a sentence.
    pub fn unit(self, by: By) -> &'static str {
        match by {
            By::Day => self.choose("day", "日"),
            By::Week(_) => self.choose("week", "周"),
            By::Month => self.choose("month", "月"),
        }
    }

    /// `Week`, as the heading of a column of periods.
    pub fn unit_heading(self, by: By) -> String {
        let heading = match by {
            By::Day => self.choose("Day", "日期"),
            By::Week(_) => self.choose("Week", "周"),
            By::Month => self.choose("Month", "月份"),
        };
        heading.into()
    }

    /// `Week 3`, which is the third after a cohort's own.
    pub fn later_period(self, by: By, number: usize) -> String {
        self.choose(format!("{} {number}", self.unit_heading(by)), format!("第 {number} {}", self.unit(by)))
    }

    /// `1,200 users`.
    pub fn users(self, count: u64) -> String {
        self.choose(counted(count, "user"), format!("{} 位用户", grouped(count)))
    }

    /// `1 day`.
    pub fn days(self, count: u64) -> String {
        self.choose(counted(count, "day"), format!("{} 天", grouped(count)))
    }

    /// `1 day`, `4–6 days` or, with no upper end, `100+ days`.
    pub fn range_of_days(self, least: u64, most: Option<u64>) -> String {
        match most {
            None => self.days_or_more(least),
            Some(most) if most == least => self.days(least),
            Some(most) => self.days_between(least, most),
        }
    }

    /// `950`, `2.5k` or `40M`, for the round numbers on an axis. Chinese counts in ten thousands.
    pub fn round_number(self, number: f64) -> String {
        let units = self.choose([(1e9, "B"), (1e6, "M"), (1e3, "k")].as_slice(), &[(1e8, "亿"), (1e4, "万")]);
        let (unit, suffix) = units.iter().find(|(unit, _)| number >= *unit).unwrap_or(&(1.0, ""));
        format!("{}{suffix}", (number / unit * 100.0).round() / 100.0)
    }

    /// What stands between two sentences.
    pub fn space(self) -> &'static str {
        self.choose(" ", "")
    }

    /// The items with commas between them.
    pub fn list(self, items: &[String]) -> String {
        items.join(self.choose(", ", "、"))
    }

    /// Who is counted: the users of `roster` who are in all of `filters` and none of `excluded`.
    pub fn audience(self, roster: &str, filters: &[String], excluded: &[String]) -> String {
        let conditions: Vec<_> =
            filters.iter().map(|key| self.is_in(key)).chain(excluded.iter().map(|key| self.is_not_in(key))).collect();
        if conditions.is_empty() {
            return self.all_users_of(roster);
        }
        self.some_users_of(roster, conditions.join(self.choose(" and ", "且")))
    }
}

#[cfg(test)]
mod tests {
    use super::Language::{Chinese, English};

    #[test]
    fn round_numbers_are_in_the_units_of_the_language() {
        let numbers = [0.0, 2500.0, 150_000.0, 2e8];
        assert_eq!(numbers.map(|number| English.round_number(number)), ["0", "2.5k", "150k", "200M"]);
        assert_eq!(numbers.map(|number| Chinese.round_number(number)), ["0", "2500", "15万", "2亿"]);
    }
}

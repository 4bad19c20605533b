//! Which days a report covers, and in which periods.

use signin_engine::day::{Day, Span, Weekday};
use signin_engine::period::By;
use signin_engine::syntax::Opt;
use signin_engine::text::Quoted;

use super::source::Source;
use crate::failure::{Result, failure, require};
use crate::options::option;
use crate::population::first_readable;

const DEFAULT_DAYS: i32 = 731;
const MOST_DAYS_BY_DAY: usize = 21;
const MOST_DAYS_BY_WEEK: usize = 183;

#[derive(Clone, Copy)]
pub struct Range {
    pub days: Span,
    pub by: By,
    pub today: Day,
}

impl Range {
    pub fn choose(source: &mut Source) -> Result<Self> {
        let (args, today) = (source.args, source.today);
        let mut given = |day: &Option<String>, name| {
            day.as_deref().map(|day| source.population.day(day).map_err(|failure| failure.about(name))).transpose()
        };
        let (from, to) = (given(&args.from, "--from")?, given(&args.to, "--to")?.map(|to| to.min(today)));
        let allowed = Span::new(from.unwrap_or(first_readable(today)), to.unwrap_or(today));
        require!(!allowed.is_empty(), Usage, "--from, {}, is after the last day, {}", allowed.first, allowed.last);
        let mut days = allowed;
        if from.is_none() || to.is_none() {
            let active = source.trend(allowed, Vec::new())?.into_iter().filter(|(_, users)| *users > 0);
            days = fitted(&active.map(|(day, _)| day).collect::<Vec<_>>(), from, to, today).ok_or_else(|| {
                failure!(Usage, "{} has no check-ins from {} to {}", Quoted(args.key.as_bytes()), days.first, days.last)
            })?;
        }

        let fitting = match days.len() {
            ..=MOST_DAYS_BY_DAY => "day",
            length if length <= MOST_DAYS_BY_WEEK => "week",
            _ => "month",
        };
        let mut by = By::parse(args.by.as_deref().unwrap_or(fitting).as_bytes(), Weekday::default())?;
        if let By::Week(start) = &mut by {
            // The server names a week by its first day, whichever setting or option chose that.
            let words = [option(Opt::By, ["week"]), option(Opt::WeekStart, &args.week_start)].concat();
            *start = source.trend(Span::one(days.last), words)?.first().map_or(*start, |(day, _)| day.weekday());
        }
        Ok(Self { days, by, today })
    }

    /// `day`, `week` or `month`.
    pub fn unit(&self) -> &'static str {
        match self.by {
            By::Day => "day",
            By::Week(_) => "week",
            By::Month => "month",
        }
    }

    /// Whether the period that lies `offset` after the one with `day` is over, and wholly in the report.
    pub fn has_finished(&self, day: Day, offset: usize) -> bool {
        let next = self.by.first_day(self.by.period(day) + offset as i32 + 1);
        next <= self.today.min(self.days.last + 1)
    }

    /// A period's name, by its first day.
    pub fn label(&self, first: Day) -> String {
        first.date().strftime(if self.by == By::Month { "%b %Y" } else { "%-d %b %Y" }).to_string()
    }
}

/// Fills in the ends that were not given. Today is left out if it can be: half a day looks like a collapse.
fn fitted(active: &[Day], from: Option<Day>, to: Option<Day>, today: Day) -> Option<Span> {
    let last = to.or(active.iter().rfind(|day| **day < today).or(active.last()).copied())?;
    let first = from.or(active.first().map(|first| (last - (DEFAULT_DAYS - 1)).max(*first)))?;
    Some(Span::new(first, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_ends_follow_the_data() {
        let ends = |active: &[i32], from: Option<i32>| {
            let active: Vec<_> = active.iter().copied().map(Day).collect();
            fitted(&active, from.map(Day), None, Day(5000)).map(|span| (span.first.0, span.last.0))
        };
        assert_eq!(ends(&[100, 150], None), Some((100, 150)));
        assert_eq!(ends(&[100, 4999, 5000], None), Some((4269, 4999)));
        assert_eq!(ends(&[5000], None), Some((5000, 5000)));
        assert_eq!(ends(&[150], Some(7)), Some((7, 150)));
        assert_eq!(ends(&[], None), None);
    }
}

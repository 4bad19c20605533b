//! Which days a report covers, and in which periods.

use redis::FromRedisValue;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::{Day, Span, Weekday};
use signin_engine::period::By;
use signin_engine::text::Quoted;

use super::source::Source;
use crate::failure::{Result, failure, require};
use crate::options::option;
use crate::population::first_readable;

/// The longest range that a report covers without `--from`: two years.
const DEFAULT_DAYS: i32 = 731;
const MOST_DAYS_BY_DAY: usize = 21;
const MOST_DAYS_BY_WEEK: usize = 183;

/// The days of a report, and the periods into which cohorts and the lifecycle divide them.
#[derive(Clone, Copy)]
pub struct Range {
    pub days: Span,
    pub by: By,
    /// Whether the period of the first day has check-ins from before that day. The module counts periods from their
    /// start, so such a period is left out: it would show users that the rest of the report doesn't have.
    pub skips_first_period: bool,
    pub today: Day,
}

impl Range {
    /// The range that the options ask for, with what they leave open fitted to the data.
    pub fn choose(source: &mut Source) -> Result<Self> {
        let days = choose_days(source)?;
        let by = choose_period(source, days)?;
        let earlier_days = Span::new(by.widen(days).first, days.first - 1);
        Ok(Self { days, by, skips_first_period: source.has_checkins(earlier_days)?, today: source.today })
    }

    /// The reply to a command that has a row for each period, as it stood at the end of the report's last day.
    pub fn ask_by_period<Row: FromRedisValue>(
        &self,
        source: &mut Source,
        command: Command,
        options: &[Vec<String>],
    ) -> Result<Vec<Row>> {
        let mut days = self.days;
        if self.skips_first_period {
            days.first = self.by.first_day(self.by.period(days.first) + 1);
        }
        if days.is_empty() {
            return Ok(Vec::new());
        }
        let week_start = source.args.week_start.as_ref().filter(|_| matches!(self.by, By::Week(_)));
        let periods =
            [option(Opt::By, [self.unit()]), option(Opt::WeekStart, week_start), option(Opt::Until, [days.last])];
        source.over(command, days, &[&periods, options].concat())
    }

    /// `day`, `week` or `month`.
    pub fn unit(&self) -> &'static str {
        match self.by {
            By::Day => "day",
            By::Week(_) => "week",
            By::Month => "month",
        }
    }

    /// Whether the period that lies `offset` after the one with `day` was over by the end of the report.
    pub fn has_finished(&self, day: Day, offset: usize) -> bool {
        let next = self.by.first_day(self.by.period(day) + offset as i32 + 1);
        next <= self.today.min(self.days.last + 1)
    }
}

fn choose_days(source: &mut Source) -> Result<Span> {
    let args = source.args;
    let today = source.today;
    let mut days_of = |spelling: &Option<String>, flag| {
        spelling.as_deref().map(|text| spelled_days(source, text).map_err(|failure| failure.about(flag))).transpose()
    };
    let from = days_of(&args.from, "--from")?.map(|days| days.first);
    let to = days_of(&args.to, "--to")?.map(|days| days.last.min(today));
    let widest = Span::new(from.unwrap_or(first_readable(today)), to.unwrap_or(today));
    require!(!widest.is_empty(), Usage, "--from, {}, is after the last day, {}", widest.first, widest.last);
    if from.is_some() && to.is_some() {
        return Ok(widest);
    }
    let daily = source.trend(widest, &[])?;
    let active_days: Vec<_> = daily.into_iter().filter(|(_, users)| *users > 0).map(|(day, _)| day).collect();
    fitted(&active_days, from, to, today).ok_or_else(|| {
        let key = Quoted(args.key.as_bytes());
        let whose = if args.is_about_everyone() { "" } else { " by the users that --filter and --exclude leave" };
        failure!(Usage, "{key} has no check-ins from {} to {}{whose}", widest.first, widest.last)
    })
}

/// The days that the value of `--from` or `--to` stands for.
fn spelled_days(source: &mut Source, spelling: &str) -> Result<Span> {
    let days = source.population.days(spelling)?;
    // Only `this-week` and `last-week` have seven days. The server has read them with its own first day of the week.
    let Some(week_start) = source.args.week_start.as_ref().filter(|_| days.len() == 7) else { return Ok(days) };
    let weeks_back = (source.today - days.first) / 7;
    Ok(By::Week(Weekday::parse(week_start.as_bytes())?).widen(Span::one(source.today - 7 * weeks_back)))
}

fn choose_period(source: &mut Source, days: Span) -> Result<By> {
    let suitable = match days.len() {
        ..=MOST_DAYS_BY_DAY => "day",
        length if length <= MOST_DAYS_BY_WEEK => "week",
        _ => "month",
    };
    let mut by = By::parse(source.args.by.as_deref().unwrap_or(suitable).as_bytes(), Weekday::default())?;
    if let By::Week(start) = &mut by {
        // The login may not be allowed to read `signin.week-start`, but the server names each week by its first day.
        let options = [option(Opt::By, ["week"]), option(Opt::WeekStart, &source.args.week_start)];
        *start = source.trend(Span::one(days.last), &options)?.first().map_or(*start, |(day, _)| day.weekday());
    }
    Ok(by)
}

/// Takes the ends that were not given from the `active` days, which are those with check-ins.
///
/// Today is left out unless it is the only such day, because an unfinished day would look like a fall in activity.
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

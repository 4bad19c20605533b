//! The days without any check-in. They usually mean lost data, and would otherwise pass for a fall in activity.

use signin_engine::day::Span;

use super::activity::{Activity, last_values};
use super::range::Range;
use super::source::Source;
use crate::failure::Result;

/// Where a report's data is missing.
pub struct Gaps {
    /// The runs of days on which the whole roster is empty, oldest first. They lie in the report's range, or in the 30
    /// days that its last figures count.
    pub within: Vec<Span>,
    /// The days up to yesterday that the report leaves out because none of its users came, if `--to` didn't end it.
    pub since_end: Option<Span>,
}

impl Gaps {
    pub fn read(source: &mut Source, range: &Range, activity: &Activity) -> Result<Self> {
        let days = Span::new(range.days.first.min(activity.recent_days.first), range.days.last);
        let mut daily = last_values(&activity.dau, days.len()).to_vec();
        // A day on which a few chosen users stayed away is no gap, if others came.
        if daily.contains(&0) && !source.args.is_about_everyone() {
            daily = source.daily_users_of_roster(days)?;
        }

        let mut within: Vec<Span> = Vec::new();
        // Today's check-ins may be still to come.
        for (day, _) in days.days().zip(daily).filter(|(day, users)| *users == 0 && *day < range.today) {
            match within.last_mut() {
                Some(gap) if gap.last + 1 == day => gap.last = day,
                _ => within.push(Span::one(day)),
            }
        }
        let later_days = Span::new(range.days.last + 1, range.today - 1);
        Ok(Self { within, since_end: (source.args.to.is_none() && !later_days.is_empty()).then_some(later_days) })
    }
}

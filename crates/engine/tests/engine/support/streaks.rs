//! The streak rules, a day or a period at a time.

use std::collections::BTreeSet;

use signin_engine::day::{Day, Rest, Span};
use signin_engine::period::By;
use signin_engine::user::{Quota, Rules, Streak};

use super::dice::Dice;
use super::weekday;

pub type Days = BTreeSet<Day>;

/// Rules for a streak of days whose `since` is in `span`, or that have none.
pub fn any_rules(dice: &mut Dice, span: Span) -> Rules {
    let rest = dice.pick(&[None, None, Some("sat,sun"), Some("wed"), Some("mon,tue,wed,thu,fri,sun")]);
    Rules {
        grace: dice.chance(0.5),
        rest: rest.map_or(Rest::default(), |list| Rest::parse(list.as_bytes()).unwrap()),
        since: if dice.chance(0.3) { dice.day(span) } else { Day::FIRST },
        gap: dice.pick(&[0, 0, 0, 0, 1, 1, 2, 3, 4, 7, 8, 20, 70, 365]),
        ..Rules::default()
    }
}

/// The same, but half of the time for weeks or months.
pub fn any_rules_by_any_period(dice: &mut Dice, span: Span) -> Rules {
    let rules = any_rules(dice, span);
    let week = By::Week(weekday(dice.roll(0..=6) as u8));
    let by = dice.pick(&[By::Day, By::Day, By::Day, week, week, By::Month]);
    let some = Quota::Days(dice.roll(1..=by.longest() as usize) as u32);
    Rules { by, quota: dice.pick(&[Quota::Days(1), some, some, Quota::All]), ..rules }
}

/// One user's days.
#[derive(Default)]
pub struct Diary {
    pub checked: Days,
    pub excused: Days,
}

impl Diary {
    /// The streaks among `periods`, of which only the `known` days count. Each is the first days of its met periods,
    /// and the first streak begins with the first period, so it may be empty.
    pub fn runs(
        &self,
        periods: impl Iterator<Item = i32>,
        known: Span,
        rules: Rules,
    ) -> impl Iterator<Item = Vec<Day>> {
        let mut periods = periods.enumerate().peekable();
        std::iter::from_fn(move || {
            periods.peek()?;
            let mut run = Vec::new();
            let mut missed = 0;
            for (place, period) in periods.by_ref() {
                let whole = rules.by.days(period, period);
                let needed = if let Quota::Days(days) = rules.quota { days as usize } else { whole.len() };
                let has_enough =
                    |fits: &dyn Fn(&Day) -> bool| whole.within(known).days().filter(fits).count() >= needed;
                if has_enough(&|day| self.checked.contains(day)) {
                    run.push(whole.first);
                    missed = 0;
                } else if !(rules.grace && place == 0 || has_enough(&|day| self.is_covered(*day, rules.rest))) {
                    missed += 1;
                }
                if missed > rules.gap {
                    break;
                }
            }
            Some(run)
        })
    }

    fn is_covered(&self, day: Day, rest: Rest) -> bool {
        self.checked.contains(&day) || self.excused.contains(&day) || rest.back_from(day) & 1 == 1
    }

    pub fn streak(&self, Streak { day, rules }: Streak) -> usize {
        let Some(earliest) = self.checked.first() else { return 0 };
        let periods = (rules.by.period(*earliest)..=rules.by.period(day)).rev();
        self.runs(periods, Span::new(rules.since, day), rules).next().map_or(0, |run| run.len())
    }
}

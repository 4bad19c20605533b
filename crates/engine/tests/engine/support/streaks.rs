//! The streak rules, a day at a time.

use std::collections::BTreeSet;

use signin_engine::day::{Day, Rest, Span};
use signin_engine::user::{Rules, Streak};

use super::dice::Dice;

pub type Days = BTreeSet<Day>;

/// Rules whose `since` is in `span`, or that have none.
pub fn any_rules(dice: &mut Dice, span: Span) -> Rules {
    let rest = dice.pick(&[None, None, Some("sat,sun"), Some("wed"), Some("mon,tue,wed,thu,fri,sun")]);
    Rules {
        grace: dice.chance(0.5),
        rest: rest.map_or(Rest::default(), |list| Rest::parse(list.as_bytes()).unwrap()),
        since: if dice.chance(0.3) { dice.day(span) } else { Day::FIRST },
    }
}

/// One user's days.
#[derive(Default)]
pub struct Diary {
    pub checked: Days,
    pub excused: Days,
}

impl Diary {
    pub fn breaks(&self, day: Day, rest: Rest) -> bool {
        !self.checked.contains(&day) && !self.excused.contains(&day) && rest.back_from(day) & 1 == 0
    }

    /// The checked-in days among `days`, up to the first that breaks a streak.
    pub fn run(&self, days: impl Iterator<Item = Day>, rest: Rest) -> Vec<Day> {
        days.take_while(|day| !self.breaks(*day, rest)).filter(|day| self.checked.contains(day)).collect()
    }

    pub fn streak(&self, Streak { day, rules }: Streak) -> usize {
        let last = day - i32::from(rules.grace && !self.checked.contains(&day));
        self.run(Span::new(rules.since, last).days().rev(), rules.rest).len()
    }
}

//! What each query means, a user at a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use signin_engine::day::{Day, Span};
use signin_engine::pattern::Pattern;
use signin_engine::period::By;
use signin_engine::population::{After, Condition, Score, Standing};

use super::query::{Answer, Query};
use super::world::{CHECKINS, SIGNUPS, Users, World};
use crate::support::key_name;
use crate::support::memory::set_bit;
use crate::support::streaks::{Days, Diary};

/// Each user's days in some rosters.
type Calendars = BTreeMap<u64, Days>;

fn count_in(days: &Days, span: Span) -> usize {
    if span.is_empty() { 0 } else { days.range(span.first..=span.last).count() }
}

fn seen(days: &Days, span: Span) -> bool {
    days.range(span.first..).next().is_some_and(|day| *day <= span.last)
}

fn seen_before(days: &Days, span: Span) -> bool {
    days.first().is_some_and(|day| *day < span.first)
}

fn how_many(calendars: &Calendars, fits: impl Fn(&Days) -> bool) -> u64 {
    calendars.values().filter(|days| fits(days)).count() as u64
}

fn histogram(values: impl Iterator<Item = usize>) -> Answer {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    Answer::Histogram(counts.into_iter().collect())
}

fn lifecycle(calendars: &Calendars, before: Span, own: Span) -> Vec<u64> {
    vec![
        how_many(calendars, |days| seen(days, own) && !seen_before(days, own)),
        how_many(calendars, |days| seen(days, own) && seen(days, before)),
        how_many(calendars, |days| seen(days, own) && !seen(days, before) && seen_before(days, before)),
        how_many(calendars, |days| !seen(days, own) && seen(days, before)),
    ]
}

impl World {
    pub fn model(&self, query: &Query) -> Answer {
        if self.split.is_empty() || !query.takes_split() {
            return self.model_without_split(query);
        }
        let mut filtered = World { days: self.days, known: self.known, sets: self.sets.clone(), ..World::new(0, 0, 0) };
        filtered.exclusions = self.exclusions.clone();
        let answer = |key: &&'static [u8]| {
            filtered.filters = [&self.filters[..], &[vec![*key].leak()]].concat();
            filtered.model_without_split(query)
        };
        Answer::Split(self.split.iter().map(answer).collect())
    }

    fn model_without_split(&self, query: &Query) -> Answer {
        let calendars = &self.calendars(CHECKINS);
        let active = |span| how_many(calendars, |days| seen(days, span));
        let periods = |range: &Span, by: &By| by.period(range.first)..=by.period(range.last.min(self.clock.today()));
        match query {
            Query::Active(span) => Answer::Count(active(*span)),
            Query::Trend { range, by, window } => {
                Answer::List(periods(range, by).map(|period| active(by.days(period + 1 - window, period))).collect())
            }
            Query::Frequency(span) => {
                let counts = calendars.values().map(|days| count_in(days, *span));
                histogram(counts.filter(|days| *days > 0 || !self.filters.is_empty()))
            }
            Query::Lifecycle { range, by } => {
                let row = |period| lifecycle(calendars, by.days(period - 1, period - 1), by.days(period, period));
                Answer::Table(periods(range, by).map(row).collect())
            }
            Query::Funnel { range, steps, within } => Answer::List(self.funnel(*range, steps, *within)),
            Query::Retention { range, by, after, signups, new } => {
                let members = self.calendars(if *signups { SIGNUPS } else { CHECKINS });
                let row = |period| {
                    let own = by.days(period, period);
                    let cohort =
                        members.iter().filter(|(_, days)| seen(days, own) && !(*new && seen_before(days, own)));
                    let cohort: Vec<_> = cohort.map(|(user, _)| calendars.get(user)).collect();
                    let returned = |column: After| {
                        let later = by.days(period + column.first, period + column.last.unwrap_or(10_000));
                        cohort.iter().flatten().filter(|days| seen(days, later)).count() as u64
                    };
                    let columns = After::parse_list(after.as_bytes(), *by).unwrap();
                    [cohort.len() as u64].into_iter().chain(columns.into_iter().map(returned)).collect()
                };
                Answer::Table(periods(range, by).map(row).collect())
            }
            Query::Streaks { streak, excuses } => {
                histogram(self.leaders(&self.streak_score(*streak, excuses)).into_iter().map(|(_, length)| length))
            }
            Query::Top { n, score } => Answer::Leaders(self.leaders(score).into_iter().take(*n).collect()),
            Query::Rank { users, score } => {
                let leaders = self.leaders(score);
                let scores = self.scores(CHECKINS, score);
                let standing = |user: &u64| {
                    let score = scores.get(user).copied().unwrap_or(0);
                    let above = leaders.iter().filter(|(_, other)| *other > score).count() as u64;
                    let rank = leaders.contains(&(*user, score)).then_some(1 + above);
                    Standing { rank, score: score as u32, ranked: leaders.len() as u64 }
                };
                Answer::Standings(users.iter().map(standing).collect())
            }
            Query::Segment(conditions) => Answer::Count(self.segment(conditions).len() as u64),
            Query::Scan { conditions, cursor, count } => {
                Answer::List(self.segment(conditions).range(cursor..).take(*count).copied().collect())
            }
            Query::Bitmap(conditions) => {
                let users = self.segment(conditions);
                let mut bitmap = Vec::new();
                users.iter().for_each(|user| set_bit(&mut bitmap, *user));
                Answer::Bitmap(users.len() as u64, bitmap)
            }
        }
    }

    fn members(&self, name: &[u8]) -> impl Iterator<Item = u64> + use<'_> {
        self.sets.get(name).into_iter().flatten().copied()
    }

    /// Of the users who count. With a filter, that includes those who have no days.
    fn calendars(&self, pattern: &str) -> Calendars {
        let mut calendars = self.everyones_calendars(pattern);
        for user in self.filters.iter().copied().flatten().flat_map(|name| self.members(name)) {
            calendars.entry(user).or_default();
        }
        calendars.retain(|user, _| self.counts(*user));
        calendars
    }

    fn everyones_calendars(&self, pattern: &str) -> Calendars {
        let mut calendars = Calendars::new();
        for day in self.days.within(self.known).days() {
            for user in self.members(&key_name(pattern, day, "")) {
                calendars.entry(user).or_default().insert(day);
            }
        }
        calendars
    }

    fn counts(&self, user: u64) -> bool {
        let is_in = |name: &&[u8]| self.sets.get(*name).is_some_and(|users| users.contains(&user));
        self.filters.iter().all(|names| names.iter().any(is_in)) && !self.exclusions.iter().any(is_in)
    }

    /// From each of their starts, a user takes each step on the first day that they can.
    fn funnel(&self, range: Span, steps: &[&str], within: i32) -> Vec<u64> {
        let calendars: Vec<_> = steps.iter().map(|pattern| self.calendars(pattern)).collect();
        let steps_taken = |user: &u64, start: Day| {
            let mut day = start;
            let mut before = CHECKINS;
            for (taken, (pattern, calendars)) in (1..).zip(steps.iter().zip(&calendars)) {
                let earliest = day + i32::from(*pattern == before);
                match calendars.get(user).and_then(|days| days.range(earliest..).next()) {
                    Some(next) if *next <= start + within => day = *next,
                    _ => return taken,
                }
                before = pattern;
            }
            steps.len() + 1
        };
        let mut counts = vec![0; steps.len() + 1];
        for (user, days) in &self.calendars(CHECKINS) {
            let starts = days.iter().filter(|day| range.contains(**day));
            let furthest = starts.map(|start| steps_taken(user, *start)).max().unwrap_or(0);
            counts[..furthest].iter_mut().for_each(|count| *count += 1);
        }
        counts
    }

    /// The score of everyone who has a day in `pattern`, whether they count or not.
    fn scores(&self, pattern: &str, score: &Score) -> BTreeMap<u64, usize> {
        let calendars = self.everyones_calendars(pattern).into_iter();
        let (streak, excuses) = match score {
            Score::Days(span) => return calendars.map(|(user, days)| (user, count_in(&days, *span))).collect(),
            Score::Streak { streak, excuses } => (*streak, excuses),
        };
        let (rosters, holidays): (Vec<_>, Vec<_>) = excuses.iter().partition(|keys| keys.are_rosters());
        let holidays = holidays.iter().flat_map(|keys| self.members(keys.pattern.text()));
        let holidays: Vec<Day> =
            holidays.map(|bit| self.days.first + bit as i32).filter(|day| self.known.contains(*day)).collect();
        let freezes: Vec<_> = rosters.iter().map(|keys| self.everyones_calendars(text_of(&keys.pattern))).collect();
        let length = |(user, checked): (u64, Days)| {
            let excused = freezes.iter().filter_map(|all| all.get(&user)).flatten().chain(&holidays).copied().collect();
            (user, Diary { checked, excused }.streak(streak))
        };
        calendars.map(length).collect()
    }

    /// Everyone who counts and has a score, best first.
    fn leaders(&self, score: &Score) -> Vec<(u64, usize)> {
        let scores = self.scores(CHECKINS, score).into_iter();
        let mut leaders: Vec<_> = scores.filter(|(user, score)| *score > 0 && self.counts(*user)).collect();
        leaders.sort_by_key(|(user, score)| (Reverse(*score), *user));
        leaders
    }

    fn segment(&self, conditions: &[Condition]) -> Users {
        let mut users: Users = [CHECKINS, SIGNUPS].iter().flat_map(|text| self.calendars(text).into_keys()).collect();
        for Condition { score, pattern, least, most } in conditions {
            let scores = self.scores(pattern.as_ref().map_or(CHECKINS, text_of), score);
            users.retain(|user| (least..=most).contains(&scores.get(user).unwrap_or(&0)));
        }
        users
    }
}

fn text_of<'p>(pattern: &'p Pattern) -> &'p str {
    str::from_utf8(pattern.text()).unwrap()
}

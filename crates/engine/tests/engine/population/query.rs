//! Every query as a value, with its answer as a table.

use signin_engine::Result;
use signin_engine::day::{Day, Span};
use signin_engine::keys::{Keys, User};
use signin_engine::period::By;
use signin_engine::population::{After, Condition, Funnel, Population, Retention, Rows, Score, Standing};
use signin_engine::source::Source;
use signin_engine::user::Streak;

use super::world::{CHECKINS, FREEZES, HOLIDAYS, SIGNUPS, World};
use crate::support::pattern;
use crate::support::streaks::any_rules_by_any_period;
use crate::support::weekday;

#[derive(Debug)]
pub enum Query {
    Active(Span),
    Trend { range: Span, by: By, window: i32 },
    Frequency(Span),
    Lifecycle { range: Span, by: By },
    Funnel { range: Span, steps: Vec<&'static str>, within: i32 },
    Retention { range: Span, by: By, after: &'static str, signups: bool, new: bool },
    Streaks { streak: Streak, excuses: &'static [&'static str] },
    Top { n: usize, score: Score<'static> },
    Rank { users: Vec<u64>, score: Score<'static> },
    Segment(Vec<Condition<'static>>),
    Scan { conditions: Vec<Condition<'static>>, cursor: u64, count: usize },
    Bitmap(Vec<Condition<'static>>),
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Count(u64),
    List(Vec<u64>),
    Table(Vec<Vec<u64>>),
    /// Each value that occurs, and how often.
    Histogram(Vec<(usize, u64)>),
    Leaders(Vec<(u64, usize)>),
    Standings(Vec<Standing>),
    Bitmap(u64, Vec<u8>),
    /// The answer for each key of a split.
    Split(Vec<Answer>),
}

/// Leaves out the values below `least`.
fn histogram(counts: Vec<u64>, least: usize) -> Answer {
    Answer::Histogram(counts.into_iter().enumerate().skip(least).filter(|(_, users)| *users > 0).collect())
}

/// What `answer` makes of the result for each key of the split, or of the one result if there is no split.
fn each<S, T>(population: &Population<S>, results: Vec<T>, answer: impl Fn(T) -> Answer) -> Answer {
    let mut answers: Vec<_> = results.into_iter().map(answer).collect();
    if population.split.is_empty() && answers.len() == 1 { answers.remove(0) } else { Answer::Split(answers) }
}

fn keys(patterns: &[&'static str], origin: Day) -> Vec<Keys<'static>> {
    patterns.iter().map(|text| Keys { origin, ..Keys::new(pattern(text)) }).collect()
}

impl Query {
    /// The others ignore the split of the population that they are asked of.
    pub fn takes_split(&self) -> bool {
        !matches!(self, Self::Top { .. } | Self::Rank { .. } | Self::Scan { .. } | Self::Bitmap(_))
    }

    pub async fn ask(&self, population: &Population<'_, impl Source>, origin: Day) -> Result<Answer> {
        let population = &Population { split: if self.takes_split() { population.split } else { &[] }, ..*population };
        let rows = |range: &Span, by: &By| Rows::new(*range, *by, population.clock);
        Ok(match self {
            Self::Active(span) => each(population, population.active(*span).await?, Answer::Count),
            Self::Trend { range, by, window } => {
                each(population, population.trend(rows(range, by), *window).await?, Answer::List)
            }
            Self::Frequency(span) => {
                let least = usize::from(!population.says_who_exists());
                each(population, population.frequency(*span).await?, |counts| histogram(counts, least))
            }
            Self::Lifecycle { range, by } => each(population, population.lifecycle(rows(range, by)).await?, |rows| {
                Answer::Table(
                    rows.iter().map(|row| vec![row.new, row.returning, row.resurrected, row.dormant]).collect(),
                )
            }),
            Self::Funnel { range, steps, within } => {
                let steps: Vec<_> = steps.iter().map(|text| pattern(text)).collect();
                each(
                    population,
                    population.funnel(&Funnel { range: *range, steps: &steps, within: *within }).await?,
                    Answer::List,
                )
            }
            Self::Retention { range, by, after, signups, new } => {
                let rows = rows(range, by);
                let columns = &After::parse_list(after.as_bytes(), *by)?;
                let cohort = signups.then(|| pattern(SIGNUPS));
                let query = Retention { rows, columns, cohort: cohort.as_ref(), new: *new, until: None };
                each(population, population.retention(&query).await?, |table| {
                    let table = &table;
                    let returned = |row| (0..columns.len()).map(move |column| table.returned(row, column));
                    let row = |row| [table.size(row)].into_iter().chain(returned(row)).collect();
                    Answer::Table((0..rows.count).map(row).collect())
                })
            }
            Self::Streaks { streak, excuses } => {
                each(population, population.streaks(*streak, &keys(excuses, origin)).await?, |counts| {
                    histogram(counts, 1)
                })
            }
            Self::Top { n, score } => Answer::Leaders(population.top(*n, score).await?),
            Self::Rank { users, score } => {
                let users: Vec<_> = users.iter().map(|bit| User { bit: *bit, ..User::UNNAMED }).collect();
                Answer::Standings(population.rank(score, &users).await?)
            }
            Self::Segment(conditions) => each(population, population.segment(conditions).await?, Answer::Count),
            Self::Scan { conditions, cursor, count } => {
                Answer::List(population.scan(conditions, *cursor, *count).await?)
            }
            Self::Bitmap(conditions) => {
                let found = population.bitmap(conditions, async |length| Ok(vec![0; length])).await?;
                let (users, bitmap) = found.unwrap_or_default();
                Answer::Bitmap(users, bitmap)
            }
        })
    }
}

impl World {
    pub fn streak_score(&self, streak: Streak, excuses: &[&'static str]) -> Score<'static> {
        Score::Streak { streak, excuses: keys(excuses, self.days.first) }
    }

    fn any_streak(&mut self) -> (Streak, &'static [&'static str]) {
        let around = Span::new(self.days.first - 2, self.days.last + 1);
        let days = [self.clock.today(), self.clock.today(), self.dice.day(around)];
        let streak = Streak { day: self.dice.pick(&days), rules: any_rules_by_any_period(&mut self.dice, around) };
        (streak, self.dice.pick::<&[_]>(&[&[], &[FREEZES], &[HOLIDAYS], &[FREEZES, HOLIDAYS, SIGNUPS]]))
    }

    fn any_score(&mut self) -> Score<'static> {
        let (streak, excuses) = self.any_streak();
        if self.dice.chance(0.3) { Score::Days(self.dice.span(self.days)) } else { self.streak_score(streak, excuses) }
    }

    /// One query of each kind, with random arguments.
    pub fn any_queries(&mut self) -> Vec<Query> {
        let around = Span::new(self.days.first - 2, self.days.last + 1);
        let (streak, excuses) = self.any_streak();
        let [top, rank] = [(); 2].map(|()| self.any_score());
        let [segment, scan, bitmap] = [(); 3].map(|()| self.any_conditions());
        let users: Vec<_> = self.sets.values().filter_map(|users| users.last()).chain(&[0]).copied().collect();
        let dice = &mut self.dice;
        let week = By::Week(weekday(dice.roll(0..=6) as u8));
        let range = dice.span(around);
        let by = dice.pick(&[By::Day, By::Day, week, By::Month]);
        let after = dice.pick(&["1,7,30", "0,1,2,3,4,5,6,7,8", "2,1,2,4,3", "1,2-7,3+", "0+,0-1,9,0", "1,3,5,7,9"]);
        vec![
            Query::Active(dice.span(around)),
            Query::Trend { range, by, window: dice.pick(&[1, 2, 7, 30]) },
            Query::Frequency(dice.span(around)),
            Query::Lifecycle { range, by },
            Query::Funnel {
                range,
                steps: (0..dice.pick(&[1, 2, 3, 7])).map(|_| dice.pick(&[CHECKINS, SIGNUPS, FREEZES])).collect(),
                within: dice.pick(&[0, 1, 2, 7, 365]),
            },
            Query::Retention { range, by, after, signups: dice.chance(0.3), new: dice.chance(0.4) },
            Query::Streaks { streak, excuses },
            Query::Top { n: dice.pick(&[1, 3, 10, 10_000]), score: top },
            Query::Rank { users: (0..dice.pick(&[1, 40])).map(|_| dice.pick(&users)).collect(), score: rank },
            Query::Segment(segment),
            Query::Scan {
                conditions: scan,
                cursor: dice.pick(&users) / dice.pick(&[1, 2, 100]),
                count: dice.roll(1..=30),
            },
            Query::Bitmap(bitmap),
        ]
    }

    fn any_conditions(&mut self) -> Vec<Condition<'static>> {
        let count = 1 + self.days.len() % 3;
        let condition = |index| {
            let wide = self.dice.span(self.days);
            let last = self.dice.day(self.days);
            let span = self.dice.pick(&[wide, wide, Span::new(last - 2, last)]);
            let least = self.dice.pick(&[0, 1, 1, span.len() / 2, span.len()]);
            // Something has to say who exists.
            let least = least.max(usize::from(index == 0 && self.filters.is_empty()));
            let most = self.dice.pick(&[least, least + span.len() / 3, usize::MAX, usize::MAX]);
            let pattern = self.dice.pick(&[None, None, None, Some(SIGNUPS), Some(CHECKINS)]).map(pattern);
            if self.dice.chance(0.7) {
                return Condition { pattern, ..Condition::days(span, least, most) };
            }
            let (streak, excuses) = self.any_streak();
            let least = least.min(self.dice.pick(&[1, 2, 9]));
            let most = self.dice.pick(&[least, least + 8, usize::MAX]);
            Condition { score: self.streak_score(streak, excuses), pattern: None, least, most }
        };
        (0..count).map(condition).collect()
    }
}

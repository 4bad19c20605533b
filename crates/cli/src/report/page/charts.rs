//! The report's charts: the table behind each, and how it is drawn.

use std::cmp::Reverse;

use signin_engine::day::{Day, Span};
use signin_engine::period::By;

use super::chart::{Chart, Series, Shape};
use super::table::{Table, Value};
use crate::report::activity::{days_up_to, last_values};
use crate::report::figures::Figures;
use crate::report::groups::Group;
use crate::report::language::Language;
use crate::report::lifecycle::Period;

/// The colours of the style sheet, in the order in which series take them.
pub const COLORS: [&str; 8] = ["blue", "teal", "amber", "purple", "red", "sky", "olive", "brown"];

/// Lines of DAU, WAU and MAU.
pub fn activity(language: Language, figures: &Figures) -> Chart {
    let users = &figures.activity;
    let series = [(language.dau(), &users.dau), (language.wau(), &users.wau), (language.mau(), &users.mau)];
    let columns = series.map(|(name, users)| (name, users.iter().copied().map(Value::Count).collect()));
    Chart { shape: Shape::Areas, ..by_day(language, figures, "activity", language.active_users(), &columns) }
}

/// A line of each day's stickiness.
pub fn stickiness(language: Language, figures: &Figures) -> Chart {
    let column = (language.stickiness(), figures.activity.stickiness.iter().copied().map(Value::Share).collect());
    Chart { shape: Shape::Areas, ..by_day(language, figures, "stickiness", language.stickiness(), &[column]) }
}

/// A column for each number of days in the last 30.
pub fn frequency(language: Language, figures: &Figures) -> Chart {
    let rows = figures.frequency.iter().zip(1..).map(|(users, days)| vec![Value::Count(days), Value::Count(*users)]);
    let marked_days = (1..=figures.frequency.len()).filter(|days| *days == 1 || days % 5 == 0);
    Chart {
        title: language.frequency(),
        table: Table::new(language, "frequency", [language.days_heading(), language.users_heading()], rows),
        shape: Shape::Columns,
        series: vec![Series::new(1, "blue")],
        labels: marked_days.map(|days| (days - 1, days.to_string())).collect(),
        gaps: Vec::new(),
    }
}

/// A stacked column for each period, with dormant users below the axis.
pub fn lifecycle(language: Language, figures: &Figures) -> Chart {
    let by = figures.range.by;
    let periods = &figures.lifecycle;
    let headings = [
        language.unit_heading(by),
        language.active(),
        language.new_users(),
        language.returning(),
        language.resurrected(),
        language.dormant(),
    ];
    let row = |period: &Period| {
        let counts = [period.active(), period.new, period.returning, period.resurrected, period.dormant];
        let name = Value::Date(period.first, language.period(by, period.first));
        [name].into_iter().chain(counts.map(Value::Count)).collect()
    };
    let finished_rows = Some(periods.iter().take_while(|period| period.finished).count());
    Chart {
        title: language.lifecycle(),
        table: Table { finished_rows, ..Table::new(language, "lifecycle", headings, periods.iter().map(row)) },
        shape: Shape::Columns,
        series: vec![
            Series::new(3, "blue"),
            Series::new(4, "amber"),
            Series::new(2, "teal"),
            Series { is_below: true, ..Series::new(5, "grey") },
        ],
        labels: periods.iter().map(|period| language.period(by, period.first)).enumerate().collect(),
        gaps: Vec::new(),
    }
}

/// The groups that get a line, which are all or the largest, in their own order. Each has the colour of its place.
pub fn drawn(groups: &[Group]) -> Vec<&Group> {
    let mut indexes: Vec<_> = (0..groups.len()).collect();
    indexes.sort_by_key(|index| Reverse(groups[*index].users));
    indexes.truncate(COLORS.len());
    indexes.sort();
    indexes.into_iter().map(|index| &groups[index]).collect()
}

/// A line of each group's DAU.
pub fn group_activity(language: Language, figures: &Figures) -> Chart {
    let column = |group: &Group| (group.key.clone(), group.dau.iter().copied().map(Value::Count).collect());
    let columns: Vec<_> = drawn(&figures.groups).into_iter().map(column).collect();
    by_day(language, figures, "group-activity", language.group_activity(), &columns)
}

/// A line of each group's mean retention, over the periods that any cohort has finished.
pub fn group_retention(language: Language, figures: &Figures) -> Chart {
    let by = figures.range.by;
    let groups = drawn(&figures.groups);
    let periods = 0..figures.cohorts.means.iter().flatten().count();
    let row = |period: usize| {
        let means = groups.iter().map(|group| group.cohorts.means.get(period).copied().flatten());
        let shares = means.map(|mean| mean.map_or(Value::Empty, |cell| Value::Share(cell.share())));
        [Value::Text(language.later_period(by, period + 1))].into_iter().chain(shares).collect()
    };
    let headings = [language.unit_heading(by)].into_iter().chain(groups.iter().map(|group| group.key.clone()));
    Chart {
        title: language.group_retention(),
        table: Table::new(language, "group-retention-chart", headings, periods.clone().map(row)),
        shape: Shape::Lines,
        series: colored(groups.len()),
        labels: periods.map(|period| (period, language.later_period(by, period + 1))).collect(),
        gaps: Vec::new(),
    }
}

/// A line for each named column, over the report's days. The columns end on its last day, and have a value a day.
fn by_day(
    language: Language,
    figures: &Figures,
    name: &'static str,
    title: String,
    columns: &[(String, Vec<Value>)],
) -> Chart {
    let length = columns.iter().map(|(_, values)| values.len()).fold(figures.range.days.len(), usize::min);
    let days = days_up_to(figures.range.days.last, length);
    let row = |(index, day): (usize, Day)| {
        let values = columns.iter().map(|(_, values)| last_values(values, length)[index].clone());
        [Value::Date(day, language.short_date(day))].into_iter().chain(values).collect()
    };
    let headings = [language.unit_heading(By::Day)].into_iter().chain(columns.iter().map(|(name, _)| name.clone()));
    let row_of = |day: Day| (day - days.first).max(0) as usize;
    let gaps = figures.gaps.within.iter().map(|gap| row_of(gap.first)..row_of(gap.last + 1));
    Chart {
        title,
        table: Table::new(language, name, headings, days.days().enumerate().map(row)),
        shape: Shape::Lines,
        series: colored(columns.len()),
        labels: day_labels(language, days),
        gaps: gaps.filter(|rows| !rows.is_empty()).collect(),
    }
}

/// A series for each of the `count` columns after the first.
fn colored(count: usize) -> Vec<Series> {
    (1..=count).zip(COLORS).map(|(column, color)| Series::new(column, color)).collect()
}

/// The labels of the day axis: every day of a short range, every seventh of a longer one, and otherwise each month.
fn day_labels(language: Language, days: Span) -> Vec<(usize, String)> {
    let label = |(index, day): (usize, Day)| {
        let text = match days.len() {
            ..=21 => Some(language.day_and_month(day)),
            22..=150 => (index % 7 == 0).then(|| language.day_and_month(day)),
            _ => (By::Month.widen(Span::one(day)).first == day).then(|| language.month(day)),
        };
        Some((index, text?))
    };
    days.days().enumerate().filter_map(label).collect()
}

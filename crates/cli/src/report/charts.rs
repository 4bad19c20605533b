//! The report's charts. Their colours are those of the legends in `report.css`.

use plotters::style::RGBColor;
use signin_engine::day::{Day, Span};
use signin_engine::period::By;

use super::dates::formatted;
use super::figures::Figures;
use super::lifecycle::Period;
use super::plot::{Plot, Series, Shape};
use crate::numbers::short;

const BLUE: RGBColor = RGBColor(0x25, 0x63, 0xc9);
const TEAL: RGBColor = RGBColor(0x14, 0x9e, 0x8c);
const AMBER: RGBColor = RGBColor(0xe8, 0x9a, 0x2b);
const GREY: RGBColor = RGBColor(0xb4, 0xbc, 0xc9);
const FULL_WIDTH: (u32, u32) = (1000, 280);
const HALF_WIDTH: (u32, u32) = (470, 220);

/// Lines of DAU, WAU and MAU.
pub fn activity(figures: &Figures) -> String {
    let users = &figures.activity;
    let series = [(AMBER, &users.mau), (TEAL, &users.wau), (BLUE, &users.dau)];
    let series = series.map(|(color, values)| Series { color, values: values.clone() }).into();
    Plot { shape: Shape::Lines, series, labels: day_labels(figures.range.days), format_value: &short }.html(FULL_WIDTH)
}

/// A line of each day's stickiness.
pub fn stickiness(figures: &Figures) -> String {
    let values: Vec<_> = figures.activity.stickiness.iter().map(|share| share * 100.0).collect();
    let days = Span::new(figures.range.days.last + 1 - values.len() as i32, figures.range.days.last);
    let series = vec![Series { color: BLUE, values }];
    Plot { shape: Shape::Lines, series, labels: day_labels(days), format_value: &|percent| short(percent) + "%" }
        .html(HALF_WIDTH)
}

/// A column for each number of days in the last 30.
pub fn frequency(figures: &Figures) -> String {
    let values: Vec<_> = figures.frequency.iter().map(|users| *users as f64).collect();
    let days = (1..=values.len()).filter(|days| *days == 1 || days % 5 == 0);
    let labels = days.map(|days| (days - 1, days.to_string())).collect();
    let shape = Shape::Columns { pale_from: values.len() };
    Plot { shape, series: vec![Series { color: BLUE, values }], labels, format_value: &short }.html(HALF_WIDTH)
}

/// A stacked column for each period, with dormant users below the axis.
pub fn lifecycle(figures: &Figures) -> String {
    let periods = &figures.lifecycle;
    let series = |color, value: fn(&Period) -> f64| Series { color, values: periods.iter().map(value).collect() };
    let plot = Plot {
        shape: Shape::Columns { pale_from: periods.iter().take_while(|period| period.finished).count() },
        series: vec![
            series(BLUE, |period| period.returning as f64),
            series(AMBER, |period| period.resurrected as f64),
            series(TEAL, |period| period.new as f64),
            series(GREY, |period| -(period.dormant as f64)),
        ],
        labels: periods.iter().map(|period| period.label.clone()).enumerate().collect(),
        format_value: &short,
    };
    plot.html(FULL_WIDTH)
}

/// The labels of the day axis: every day of a short range, every seventh of a longer one, and otherwise each month.
fn day_labels(days: Span) -> Vec<(usize, String)> {
    let label = |(index, day): (usize, Day)| {
        let (is_marked, format) = match days.len() {
            ..=21 => (true, "%-d %b"),
            22..=150 => (index % 7 == 0, "%-d %b"),
            _ => (By::Month.widen(Span::one(day)).first == day, "%b %Y"),
        };
        is_marked.then(|| (index, formatted(day, format)))
    };
    days.days().enumerate().filter_map(label).collect()
}

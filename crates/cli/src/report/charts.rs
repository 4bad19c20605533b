//! The report's charts. Their colours are those of the legends in `report.css`.

use plotters::style::RGBColor;
use signin_engine::day::{Day, Span};

use super::figures::{Figures, Period};
use super::plot::{Plot, Series, Shape};
use crate::numbers::short;

const BLUE: RGBColor = RGBColor(0x25, 0x63, 0xc9);
const TEAL: RGBColor = RGBColor(0x14, 0x9e, 0x8c);
const AMBER: RGBColor = RGBColor(0xe8, 0x9a, 0x2b);
const GREY: RGBColor = RGBColor(0xb4, 0xbc, 0xc9);
const FULL_WIDTH: (u32, u32) = (1000, 280);
const HALF_WIDTH: (u32, u32) = (470, 220);

pub fn activity(figures: &Figures) -> String {
    let users = &figures.activity;
    let series = [(AMBER, &users.mau), (TEAL, &users.wau), (BLUE, &users.dau)];
    let series = series.map(|(color, values)| Series { color, values: values.clone() }).into();
    Plot { shape: Shape::Lines, series, labels: day_labels(figures.range.days), spell: &short }.html(FULL_WIDTH)
}

pub fn stickiness(figures: &Figures) -> String {
    let values: Vec<_> = figures.activity.stickiness.iter().map(|share| share * 100.0).collect();
    let days = Span::new(figures.range.days.last + 1 - values.len() as i32, figures.range.days.last);
    let (series, labels) = (vec![Series { color: BLUE, values }], day_labels(days));
    Plot { shape: Shape::Lines, series, labels, spell: &|percent| short(percent) + "%" }.html(HALF_WIDTH)
}

pub fn frequency(figures: &Figures) -> String {
    let values: Vec<_> = figures.frequency.iter().map(|users| *users as f64).collect();
    let days = (1..=values.len()).filter(|days| *days == 1 || days % 5 == 0);
    let labels = days.map(|days| (days - 1, days.to_string())).collect();
    let shape = Shape::Columns { pale_from: values.len() };
    Plot { shape, series: vec![Series { color: BLUE, values }], labels, spell: &short }.html(HALF_WIDTH)
}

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
        spell: &short,
    };
    plot.html(FULL_WIDTH)
}

/// Every day of a short range, the weeks of a longer one, and else the months.
fn day_labels(days: Span) -> Vec<(usize, String)> {
    let label = |(index, day): (usize, Day)| {
        let (is_marked, format) = match days.len() {
            ..=21 => (true, "%-d %b"),
            22..=150 => (index % 7 == 0, "%-d %b"),
            _ => (day.date().day() == 1, "%b %Y"),
        };
        is_marked.then(|| (index, day.date().strftime(format).to_string()))
    };
    days.days().enumerate().filter_map(label).collect()
}

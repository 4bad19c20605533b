//! Draws columns of a table as lines or as stacked columns.
//!
//! Every position is a percentage of the plot, and only the marks are SVG. So a chart stretches to any width while its
//! labels keep their size, and the style sheet gives it its colours.

use std::ops::Range;

use askama::Template;
use unicode_width::UnicodeWidthStr;

use super::table::{Table, Value};

/// The least width in pixels of each size of plot that `chart.css` tells apart, with the class of its labels.
const PLOT_SIZES: [(usize, &str); 4] = [(220, "small"), (380, "medium"), (600, "large"), (860, "huge")];
/// The pixels that a label needs for each character, and to stand apart from the next.
const CHARACTER_WIDTH: usize = 7;
const LABEL_SPACING: usize = 12;
/// The pixels by which a label may reach past the end of the plot.
const RIGHT_MARGIN: usize = 32;
const MOST_GRID_STEPS: f64 = 6.0;
/// A line with no more values than this has a dot on each.
const MOST_DOTS: usize = 14;
/// A plot has fewer pixels than this, and a browser takes many seconds to load tens of thousands of points.
const MOST_POINTS: usize = 1100;
/// The part of a row's width that its column fills.
const COLUMN_WIDTH: f64 = 0.76;

/// How the series are drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Lines,
    /// Lines, with the area below each tinted.
    Areas,
    Columns,
}

/// A column of the table that is drawn.
pub struct Series {
    pub column: usize,
    /// A class of the style sheet.
    pub color: &'static str,
    /// Whether its values are drawn downward from zero.
    pub is_below: bool,
}

impl Series {
    pub fn new(column: usize, color: &'static str) -> Self {
        Self { column, color, is_below: false }
    }
}

/// A picture of a table, with a row's values on hover, and the table itself below.
#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    /// What a screen reader calls it.
    pub title: String,
    pub table: Table,
    pub shape: Shape,
    pub series: Vec<Series>,
    /// Labels of the horizontal axis, each with the index of its row. As many as fit are shown.
    pub labels: Vec<(usize, String)>,
    /// The runs of rows that are marked as having no data.
    pub gaps: Vec<Range<usize>>,
}

impl askama::filters::HtmlSafe for Chart {}

/// One SVG path.
struct Mark {
    classes: String,
    path: String,
}

/// A text on an axis.
struct Label {
    /// From the left or from the top.
    position: f64,
    text: String,
    classes: String,
}

/// The values at the bottom and the top of the plot.
struct Scale {
    low: f64,
    high: f64,
}

impl Scale {
    /// How far from the top `value` is.
    fn position(&self, value: f64) -> f64 {
        (self.high - value) / (self.high - self.low) * 100.0
    }

    /// The round values that get a grid line: whole multiples of 1, 2 or 5 times a power of ten.
    fn ticks(&self) -> impl Iterator<Item = f64> + use<> {
        let least_step = ((self.high - self.low) / MOST_GRID_STEPS).max(1.0);
        let power = 10_f64.powi(least_step.log10() as i32);
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least_step).unwrap_or(10.0);
        ((self.low / step) as i64..=(self.high / step) as i64).map(move |multiple| multiple as f64 * step)
    }
}

impl Chart {
    /// What is drawn for one cell. Shares are drawn as percentages.
    fn value(&self, row: usize, series: &Series) -> Option<f64> {
        let size = match self.table.rows[row][series.column] {
            Value::Count(count) => count as f64,
            Value::Share(share) => share * 100.0,
            _ => return None,
        };
        Some(if series.is_below { -size } else { size })
    }

    fn rows(&self) -> Range<usize> {
        0..self.table.rows.len()
    }

    /// The rows that can be pointed at: all of them or, if they are too many, evenly spaced ones up to the last.
    fn points(&self) -> Vec<usize> {
        let step = self.rows().len().div_ceil(MOST_POINTS).max(1);
        self.rows().rev().step_by(step).rev().collect()
    }

    fn row_width(&self) -> f64 {
        100.0 / self.rows().len() as f64
    }

    fn middle_of(&self, row: usize) -> f64 {
        (row as f64 + 0.5) * self.row_width()
    }

    /// The class that colours a column of the table, which is empty if it is not drawn.
    fn color_of(&self, column: usize) -> &'static str {
        self.series.iter().find(|series| series.column == column).map_or("", |series| series.color)
    }

    /// From the lowest to the highest point, with zero and some headroom.
    fn scale(&self) -> Scale {
        let reach = |sign: f64| {
            let in_row = |row| {
                let values = self.series.iter().filter_map(|series| self.value(row, series));
                let sizes = values.map(|value| (value * sign).max(0.0));
                if self.shape == Shape::Columns { sizes.sum() } else { sizes.fold(0.0, f64::max) }
            };
            self.rows().map(in_row).fold(0.0, f64::max) * 1.06
        };
        Scale { low: -reach(-1.0), high: reach(1.0).max(1.0) }
    }

    /// The labels of the vertical axis, each of which has a grid line.
    fn grid(&self) -> Vec<Label> {
        let scale = self.scale();
        let is_share = self.table.rows.iter().flatten().any(|value| matches!(value, Value::Share(_)));
        let label = |value: f64| Label {
            position: scale.position(value),
            text: self.table.language.round_number(value.abs()) + if is_share { "%" } else { "" },
            classes: if value == 0.0 { "zero" } else { "" }.into(),
        };
        scale.ticks().map(label).collect()
    }

    /// The labels of the horizontal axis. Each has the classes of the sizes of plot that have room for it.
    fn axis(&self) -> Vec<Label> {
        let longest = self.labels.iter().map(|(_, text)| text.width()).max().unwrap_or(0);
        let room = longest * CHARACTER_WIDTH + LABEL_SPACING;
        let rows_apart = self.labels.windows(2).map(|pair| pair[1].0 - pair[0].0).min().unwrap_or(1);
        let label = |(index, (row, text)): (usize, &(usize, String))| {
            let step = |plot_width: usize| (room * self.rows().len()).div_ceil(plot_width * rows_apart);
            let room_after = |plot_width: usize| plot_width * (self.rows().len() - row - 1) / self.rows().len();
            let fits = |plot_width| index % step(plot_width) == 0 && room / 2 <= room_after(plot_width) + RIGHT_MARGIN;
            let sizes = PLOT_SIZES.iter().filter(|(width, _)| fits(*width));
            let classes = sizes.map(|(_, class)| *class).collect::<Vec<_>>().join(" ");
            Label { position: self.middle_of(*row), text: text.clone(), classes }
        };
        self.labels.iter().enumerate().map(label).filter(|label| !label.classes.is_empty()).collect()
    }

    /// All that is drawn, from the back to the front.
    fn marks(&self) -> Vec<Mark> {
        let gap = |rows: &Range<usize>| {
            let edges = [rows.start, rows.end].map(|row| row as f64 * self.row_width());
            Mark { classes: "gap".into(), path: rectangle(edges, [0.0, 100.0]) }
        };
        let series = if self.shape == Shape::Columns { self.columns() } else { self.lines() };
        self.gaps.iter().map(gap).chain(series).collect()
    }

    fn lines(&self) -> Vec<Mark> {
        let scale = self.scale();
        let mut marks = Vec::new();
        // The first series is drawn last, so that no other hides it.
        for series in self.series.iter().rev() {
            let point =
                |row| Some(format!("{:.3} {:.2}", self.middle_of(row), scale.position(self.value(row, series)?)));
            let points: Vec<_> = self.rows().filter_map(point).collect();
            if points.is_empty() {
                continue;
            }
            let mut draw = |kind, path| marks.push(Mark { classes: format!("{kind} {}", series.color), path });
            let line = format!("M{}", points.join(" "));
            if self.shape == Shape::Areas {
                draw("area", format!("{line}V100H{:.3}Z", self.middle_of(0)));
            }
            draw("line", line);
            if self.rows().len() <= MOST_DOTS {
                // A line of no length with round ends stays round when the picture is stretched.
                draw("dots", points.iter().map(|point| format!("M{point}h0")).collect());
            }
        }
        marks
    }

    fn columns(&self) -> Vec<Mark> {
        let scale = self.scale();
        let half_width = self.row_width() * COLUMN_WIDTH / 2.0;
        let mut marks = Vec::new();
        for row in self.rows() {
            let edges = [self.middle_of(row) - half_width, self.middle_of(row) + half_width];
            let pale = if self.table.is_finished(row) { "" } else { " pale" };
            let mut top = 0.0;
            let mut bottom = 0.0;
            for series in &self.series {
                let end = if series.is_below { &mut bottom } else { &mut top };
                let start = *end;
                *end += self.value(row, series).unwrap_or_default();
                let path = rectangle(edges, [scale.position(start), scale.position(*end)]);
                marks.push(Mark { classes: format!("column {}{pale}", series.color), path });
            }
        }
        marks
    }
}

/// The SVG path of the rectangle between two horizontal and two vertical positions.
fn rectangle([left, right]: [f64; 2], [from, to]: [f64; 2]) -> String {
    format!("M{left:.3} {from:.2}H{right:.3}V{to:.2}H{left:.3}Z")
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn grid_lines_are_at_round_whole_numbers() {
        let ticks = |low, high| Scale { low, high }.ticks().collect::<Vec<_>>();
        assert_eq!(ticks(0.0, 1.0), [0.0, 1.0]);
        assert_eq!(ticks(0.0, 178_000.0), [0.0, 50_000.0, 100_000.0, 150_000.0]);
        assert_eq!(ticks(-25.0, 70.0), [-20.0, 0.0, 20.0, 40.0, 60.0]);
        assert_eq!(ticks(0.0, 31.0), [0.0, 10.0, 20.0, 30.0]);
    }
}

//! Lines and stacked columns as inline SVG, in one style. The output is not escaped, so it must hold no
//! text that came from a user.

use std::error::Error;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

/// Plotters rounds to whole pixels, so charts are drawn this much larger than they are shown.
const SCALE: u32 = 4;
/// The size for phones. Each chart is drawn twice, because scaling one picture would make its labels too small or
/// too large.
const NARROW: (u32, u32) = (330, 210);
/// The most pixels that a label of the horizontal axis needs.
const LABEL_ROOM: u32 = 80;
const INK: RGBColor = RGBColor(0x64, 0x70, 0x82);
const GRID: RGBColor = RGBColor(0xe8, 0xec, 0xf1);

/// The values of one line, or of one colour in the columns.
pub struct Series {
    pub color: RGBColor,
    pub values: Vec<f64>,
}

/// How the series are drawn.
pub enum Shape {
    Lines,
    /// Positive values are stacked up from zero, and negative ones down. Columns from the index `pale_from` on are pale.
    Columns {
        pale_from: usize,
    },
}

/// One chart. All of its series have the same length.
pub struct Plot<'a> {
    pub shape: Shape,
    pub series: Vec<Series>,
    /// Labels of the horizontal axis, each with the index of its value. As many as fit are shown.
    pub labels: Vec<(usize, String)>,
    /// Writes a number on the vertical axis.
    pub format_value: &'a dyn Fn(f64) -> String,
}

impl Plot<'_> {
    /// A wide and a narrow picture, of which the style sheet shows the one that suits the screen.
    pub fn html(&self, wide: (u32, u32)) -> String {
        let svg = |size| self.svg(size).expect("drawing into a string can't fail");
        format!(r#"<div class="wide">{}</div><div class="narrow">{}</div>"#, svg(wide), svg(NARROW))
    }

    fn svg(&self, (width, height): (u32, u32)) -> Result<String, Box<dyn Error>> {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (width * SCALE, height * SCALE)).into_drawing_area();
        let longest = self.labels.iter().map(|(_, text)| text.len() as u32).max().unwrap_or(0);
        let room = (longest * 7 + 20).min(LABEL_ROOM);
        let step = self.labels.len().div_ceil(((width - 50) / room) as usize).max(1);
        let ticks = self.labels.iter().step_by(step).map(|(index, _)| *index as f64).collect();
        let (low, high) = self.extent();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8 * SCALE)
            .margin_right(room / 3 * SCALE)
            .x_label_area_size(24 * SCALE)
            .y_label_area_size(42 * SCALE)
            .build_cartesian_2d(Axis { range: (-0.5..self.len() as f64 - 0.5).into(), ticks }, low..high)?;
        let label = |x: &f64| self.labels.iter().find(|(index, _)| *index as f64 == *x).map(|(_, text)| text.clone());
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID.stroke_width(SCALE))
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(4 * SCALE)
            .label_style(("sans-serif", 14 * SCALE).into_font().color(&INK))
            .y_labels((high as usize).clamp(2, 6))
            .x_label_formatter(&|x| label(x).unwrap_or_default())
            .y_label_formatter(&|y| (self.format_value)(*y))
            .draw()?;

        let mut stacks = vec![(0.0, 0.0); self.len()];
        for Series { color, values } in &self.series {
            let points = values.iter().enumerate().map(|(index, value)| (index as f64, *value));
            match self.shape {
                Shape::Lines => {
                    chart.draw_series(AreaSeries::new(points.clone(), 0.0, color.mix(0.07)))?;
                    let dot = if values.len() < 15 { 3 * SCALE } else { 0 };
                    let line = LineSeries::new(points.clone(), color.stroke_width(SCALE * 7 / 4));
                    chart.draw_series(line)?;
                    chart.draw_series(points.filter(|_| dot > 0).map(|at| Circle::new(at, dot, color.filled())))?
                }
                Shape::Columns { pale_from } => {
                    chart.draw_series(points.zip(&mut stacks).map(|((x, value), stack)| {
                        let end = if value < 0.0 { &mut stack.0 } else { &mut stack.1 };
                        *end += value;
                        let color = color.mix(if x < pale_from as f64 { 1.0 } else { 0.4 });
                        Rectangle::new([(x - 0.38, *end - value), (x + 0.38, *end)], color.filled())
                    }))?
                }
            };
        }
        area.present()?;
        drop((chart, area));
        Ok(svg)
    }

    fn len(&self) -> usize {
        self.series[0].values.len()
    }

    /// The lowest and highest point, with zero and some headroom.
    fn extent(&self) -> (f64, f64) {
        let reach = |sign: f64| {
            let at = |index: usize| {
                let values = self.series.iter().map(move |series| (series.values[index] * sign).max(0.0));
                if matches!(self.shape, Shape::Lines) { values.fold(0.0, f64::max) } else { values.sum() }
            };
            (0..self.len()).map(at).fold(0.0, f64::max) * 1.06
        };
        (-reach(-1.0), reach(1.0).max(1.0))
    }
}

/// A linear axis with ticks of our choosing.
struct Axis {
    range: RangedCoordf64,
    ticks: Vec<f64>,
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.range.map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> std::ops::Range<f64> {
        self.range.range()
    }
}

//! The page, and what its template may call. The template escapes everything but the charts.

use askama::Template;
use signin_engine::day::Day;

use super::args::Options;
use super::bars::Bar;
use super::charts;
use super::dates::formatted;
use super::figures::Figures;
use crate::numbers::{counted, grouped, percent, share};

/// The whole HTML file.
#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    pub args: &'a Options,
    pub figures: &'a Figures,
}

impl Page<'_> {
    fn date(&self, day: Day) -> String {
        formatted(day, "%-d %B %Y")
    }

    fn total(&self, bars: &[Bar]) -> u64 {
        bars.iter().map(|bar| bar.value).sum()
    }

    /// A bar's share of the total of `bars`.
    fn portion(&self, bar: &Bar, bars: &[Bar]) -> String {
        percent(share(bar.value, self.total(bars)))
    }

    /// A bar's width, as a percentage of the longest of `bars`.
    fn length(&self, bar: &Bar, bars: &[Bar]) -> String {
        percent(share(bar.value, bars.iter().map(|bar| bar.value).max().unwrap_or(0)))
    }
}

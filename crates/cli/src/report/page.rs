//! The page, and what its template may call. The template escapes everything but the charts.

use askama::Template;
use signin_engine::day::Day;

use super::figures::{Bar, Figures};
use super::{Args, charts};
use crate::numbers::{counted, grouped, percent, share};

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    pub args: &'a Args,
    pub figures: &'a Figures,
}

impl Page<'_> {
    fn date(&self, day: Day) -> String {
        day.date().strftime("%-d %B %Y").to_string()
    }

    fn total(&self, bars: &[Bar]) -> u64 {
        bars.iter().map(|bar| bar.value).sum()
    }

    fn portion(&self, bar: &Bar, bars: &[Bar]) -> String {
        percent(share(bar.value, self.total(bars)))
    }

    /// Beside the longest.
    fn length(&self, bar: &Bar, bars: &[Bar]) -> String {
        percent(share(bar.value, bars.iter().map(|bar| bar.value).max().unwrap_or(0)))
    }
}

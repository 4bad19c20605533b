//! The page: the figures as HTML, in the reader's language.
//!
//! It has no scripts and loads nothing. Every part is a template that escapes the text in it, so a part may be put into
//! another as it is.

mod bars;
mod chart;
mod charts;
mod funnels;
mod groups;
mod headlines;
mod heat_map;
mod table;

use std::cmp::Reverse;

use askama::Template;

use super::args::Options;
use super::figures::Figures;
use super::language::Language;
use bars::{Distribution, Ranking};
use funnels::Funnels;
use headlines::Change;
use heat_map::HeatMap;

/// The notice of gaps gives the dates of no more than this many.
const MOST_GAPS_NAMED: usize = 5;

/// The whole HTML file.
#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    args: &'a Options,
    figures: &'a Figures,
    language: Language,
}

impl<'a> Page<'a> {
    pub fn new(args: &'a Options, figures: &'a Figures) -> Self {
        Self { args, figures, language: args.lang }
    }

    fn title(&self) -> String {
        self.args.title.clone().unwrap_or_else(|| self.language.default_title())
    }

    fn audience(&self) -> String {
        self.language.audience(&self.args.key, &self.args.filter, &self.args.exclude)
    }

    fn ranking(&self) -> Ranking<'a> {
        Ranking { language: self.language, top: &self.figures.streaks.top }
    }

    /// The description of a chart of the groups, which says so if some have no line.
    fn about_group_chart(&self, description: String) -> String {
        if self.figures.groups.len() <= charts::COLORS.len() {
            return description;
        }
        description + self.language.space() + &self.language.largest_groups(charts::COLORS.len())
    }

    /// A sentence on the days without check-ins, if there are any.
    fn gaps(&self) -> Option<String> {
        let language = self.language;
        let gaps = &self.figures.gaps.within;
        let mut named = gaps.clone();
        named.sort_by_key(|gap| Reverse(gap.len()));
        named.truncate(MOST_GAPS_NAMED);
        named.sort_by_key(|gap| gap.first);

        let days = language.days(gaps.iter().map(|gap| gap.len() as u64).sum());
        let dates = language.list(&named.iter().map(|gap| language.dates(*gap)).collect::<Vec<_>>());
        match gaps.len() {
            0 => None,
            1..=MOST_GAPS_NAMED => Some(language.no_checkins_on(days, dates)),
            _ => Some(language.no_checkins_mostly_on(days, dates)),
        }
    }

    /// A sentence on why the report ends before yesterday, if the data made it.
    fn early_end(&self) -> Option<String> {
        let language = self.language;
        let days = self.figures.gaps.since_end?;
        Some(language.ends_early(language.days(days.len() as u64), language.dates(days)))
    }
}

//! The options of `report`.

use std::path::PathBuf;

use signin_commands::syntax::{MAX_KEYS, Opt};
use signin_engine::day::Weekday;
use signin_engine::tiers::Tiers;

use super::language::Language;
use crate::failure::{Result, require};
use crate::options::{DayOptions, checked};
use crate::population;

const EXAMPLES: &str = "\
Examples:
  signin-cli report --key 'sign:%Y%m%d' --output report.html
  signin-cli report --key 'sign:{b%b}:%Y%m%d' --from today-90 \\
      --filter 'paid:{b%b}'
  signin-cli report --key 'visit:%F' --funnel 'lesson:%F' 'buy:%F' \\
      --split test:a test:b";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    pub output: PathBuf,
    #[command(flatten)]
    pub options: Options,
}

// All that decides what the page shows. A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args)]
#[group(id = "report")]
pub struct Options {
    /// The roster's pattern, such as 'sign:%Y%m%d' or 'sign:{b%b}:%Y%m%d'
    #[arg(long, value_name = "PATTERN")]
    pub key: String,
    /// The heading of the page [default: "Check-in report", in the page's language]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// The language of the page
    #[arg(long, value_name = "LANGUAGE", default_value = "en", ignore_case = true)]
    pub lang: Language,
    /// The first day [default: the first with check-ins, at most two years before the last]
    #[arg(long, value_name = "DAY")]
    pub from: Option<String>,
    /// The last day [default: the last finished day with check-ins]
    #[arg(long, value_name = "DAY")]
    pub to: Option<String>,
    /// The period of cohorts and the lifecycle [default: what suits the range]
    #[arg(long, value_name = "PERIOD", value_parser = ["day", "week", "month"], ignore_case = true)]
    pub by: Option<String>,
    /// The first day of a week [default: as recorded, or the server's signin.week-start]
    #[arg(long, value_name = "WEEKDAY", value_parser = checked(Weekday::parse))]
    pub week_start: Option<String>,
    /// Tiers by days in the last 30, such as low:1,regular:9,high:26 [default: the server's signin.tiers]
    #[arg(long, value_name = "LIST", value_parser = checked(|list| Tiers::parse(list).map(drop)))]
    pub levels: Option<String>,
    /// A roster of sign-ups that makes the cohorts [default: each user's first check-in]
    #[arg(long, value_name = "PATTERN")]
    pub cohort: Option<String>,
    /// Count only users in this bitmap; may be repeated
    #[arg(long, value_name = "KEY")]
    pub filter: Vec<String>,
    /// Leave out users in this bitmap; may be repeated
    #[arg(long, value_name = "KEY")]
    pub exclude: Vec<String>,
    /// Compare the users in these bitmaps side by side, such as the arms of an A/B test; 'country:%v' is all that import --split made
    #[arg(long, value_name = "KEY", num_args = 1..)]
    pub split: Vec<String>,
    /// Draw a funnel from --key through the rosters of these later steps
    #[arg(long, value_name = "PATTERN", num_args = 1..)]
    pub funnel: Vec<String>,
    /// The days that a user has from the funnel's first step to its last
    #[arg(long, value_name = "DAYS", default_value_t = 7, requires = "funnel")]
    #[arg(value_parser = clap::value_parser!(u64).range(0..=365))]
    pub within: u64,
    /// The roster's ID map [default: as recorded]
    #[arg(long, value_name = "KEY")]
    pub ids: Option<String>,
    #[command(flatten)]
    pub days: DayOptions,
    #[command(flatten)]
    pub population: population::Options,
}

impl Options {
    /// Fails if `--split` or `--funnel` has more values than the module takes.
    pub fn check_counts(&self) -> Result<()> {
        require!(self.split.len() <= MAX_KEYS, Usage, "--split takes at most {MAX_KEYS} bitmaps");
        let most_steps = Opt::Step.syntax().most;
        require!(self.funnel.len() <= most_steps, Usage, "--funnel takes at most {most_steps} steps after --key");
        Ok(())
    }

    /// Whether the report is about all users of the roster.
    pub fn is_about_everyone(&self) -> bool {
        self.filter.is_empty() && self.exclude.is_empty()
    }
}

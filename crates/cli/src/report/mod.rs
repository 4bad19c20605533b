//! `signin-cli report`: reads figures from the population, and writes them as one HTML file.

mod activity;
mod args;
mod cohorts;
mod dates;
mod figures;
mod funnel;
mod gaps;
mod groups;
mod language;
mod lifecycle;
mod page;
mod range;
mod source;
mod streaks;
mod tiers;

use std::fs;
use std::io::{self, Write};

use askama::Template;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use signin_engine::day::Span;

use crate::dataset::Definition;
use crate::failure::{Failure, Result};
use crate::options::option;
use crate::population::{Population, expand_split};
use crate::server;
pub use args::{Args, Options};
pub use cohorts::cohort_members;
use figures::Figures;
use page::Page;
pub use source::{Source, name_of};

/// A finished report.
pub struct Report {
    /// The whole page.
    pub html: String,
    /// The days that it covers.
    pub days: Span,
}

/// Writes the report. No file is written unless every figure was read.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let Report { html, days } = render(connection, &args.options)?;
    if args.output.as_os_str() == "-" {
        return Ok(io::stdout().write_all(html.as_bytes())?);
    }
    let path = args.output.display();
    fs::write(&args.output, html).map_err(|error| Failure::from(error).about(&path))?;
    Ok(writeln!(io::stdout(), "Wrote {path}, on {} to {}.", days.first, days.last)?)
}

/// Connects, reads every figure and makes the page.
pub fn render(connection: &server::Options, args: &Options) -> Result<Report> {
    let figures = with_source(connection, args, Figures::read)?;
    let html = Page::new(args, &figures).render().map_err(io::Error::other)?;
    Ok(Report { html, days: figures.range.days })
}

/// Connects, checks the options against the server's keys, and lets `read` ask about their users, all on one day.
pub fn with_source<T>(
    connection: &server::Options,
    args: &Options,
    mut read: impl FnMut(&mut Source) -> Result<T>,
) -> Result<T> {
    args.check_counts()?;
    // These requests are never sent. They tell the population every key and setting that the report will use.
    let cohort_options = [option(Opt::Cohort, &args.cohort), option(Opt::WeekStart, &args.week_start)];
    let mut samples = vec![
        source::request(args, Command::Retention, &[&"today", &"today"], &cohort_options)?,
        source::request(args, Command::Tiers, &[&"today", &"today"], &[option(Opt::Levels, &args.levels)])?,
    ];
    if !args.funnel.is_empty() {
        samples.push(source::request(
            args,
            Command::Funnel,
            &[&"today", &"today"],
            &[option(Opt::Step, &args.funnel)],
        )?);
    }
    let mut given = Definition::default();
    args.days.add_to(&mut given);
    given.give(Opt::WeekStart, &args.week_start);
    let mut group_keys = Vec::new();
    if !args.split.is_empty() {
        let mut sample = source::request(args, Command::Active, &[&"today", &"today"], &[groups::split(&args.split)])?;
        expand_split(connection, &args.population, &mut sample, &given)?;
        group_keys = sample.values(Opt::Split);
        samples.push(sample);
    }
    let mut population = Population::open(connection, &args.population, &samples, given)?;
    population.on_one_day(|population, today| read(&mut Source { args, group_keys: &group_keys, population, today }))
}

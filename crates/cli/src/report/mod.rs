//! `signin-cli report`: replies → figures → one HTML file.

mod activity;
mod args;
mod charts;
mod cohorts;
mod figures;
mod page;
mod plot;
mod range;
mod source;

use std::fs;
use std::io::{self, Write};

use askama::Template;
use signin_engine::syntax::Opt;

use crate::failure::{Failure, Result};
use crate::options::option;
use crate::population::{Command, Population};
use crate::server;
pub use args::Args;
use figures::Figures;
use page::Page;
use source::Source;

pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    // Never sent: it names every key and setting that the report's requests use.
    let options = [
        option(Opt::Cohort, &args.cohort),
        option(Opt::WeekStart, &args.week_start),
        option(Opt::Levels, &args.levels),
    ];
    let scope = source::request(args, Command::Retention, &[&"today", &"today"], &options)?;
    let mut population = Population::open(connection, &args.population, &scope)?;
    let figures = population.on_one_day(|population, today| Figures::read(&mut Source { args, population, today }))?;
    let html = Page { args, figures: &figures }.render().map_err(io::Error::other)?;

    if args.output.as_os_str() == "-" {
        return Ok(io::stdout().write_all(html.as_bytes())?);
    }
    let (path, days) = (args.output.display(), figures.range.days);
    fs::write(&args.output, html).map_err(|error| Failure::from(error).about(&path))?;
    Ok(writeln!(io::stdout(), "Wrote {path}, on {} to {}.", days.first, days.last)?)
}

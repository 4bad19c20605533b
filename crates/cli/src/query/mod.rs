//! `signin-cli query`: one population command, on all buckets or shards.

mod commands;
mod output;
mod table;

use std::ffi::OsString;
use std::io::{self, BufWriter, Seek, Write};

use signin_commands::declaration::RowShape;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;
use tempfile::{SpooledTempFile, spooled_tempfile};

use crate::dataset::Definition;
use crate::failure::Result;
use crate::population::{self, Population, Request};
use crate::server;
use output::Format;

/// An answer of more bytes than this is kept in a temporary file until it is complete.
const ANSWER_IN_MEMORY: usize = 16 << 20;
const EXAMPLES: &str = "\
Examples:
  signin-cli query ACTIVE 'sign:%Y%m%d' today-29 today
  signin-cli query RETENTION 'sign:%Y%m%d' today-90 today \\
      BY week NEW PERIODS 4
  signin-cli query FUNNEL 'visit:%F' last-week last-week STEP 'buy:%F' \\
      SPLIT 2 plan:free plan:paid
  signin-cli query TOP 'sign:{b%b}:%Y%m%d' 10 FILTER 'paid:{b%b}'
  signin-cli query --format csv SCAN 'sign:%Y%m%d' \\
      DAYS today-7 yesterday 7 7 DAYS today today 0 0";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The module's command, in any case; the prefix SIGNIN is optional
    #[arg(ignore_case = true, value_parser = commands::parser())]
    command: Command,
    /// The roster's pattern, such as 'sign:%Y%m%d' or 'sign:{b%b}:%Y%m%d'
    key: String,
    /// The command's other arguments, as the module takes them; keys among them have %b if the roster has
    #[arg(long_help = arguments_help())]
    arguments: Vec<String>,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    population: population::Options,
}

fn arguments_help() -> String {
    format!(
        "The command's other arguments, as the module takes them; keys among them have %b if the roster has. \
         A cursor may be left out. Every command also takes {}",
        commands::shared_options()
    )
}

/// The command line, with `TZ -05:00` respelt as `TZ UTC-05:00`, which the module reads as the same zone.
///
/// Clap takes `-05:00` for a flag. If told to allow hyphens, it would take a later `--format` for an argument instead.
pub fn respell_negative_offsets(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<_> = words.into_iter().collect();
    for at in 1..words.len() {
        let follows_tz = Opt::named(words[at - 1].as_encoded_bytes()) == Some(Opt::Tz);
        if follows_tz && matches!(words[at].as_encoded_bytes(), [b'-', b'0'..=b'9', ..]) {
            words[at] = format!("UTC{}", words[at].display()).into();
        }
    }
    words
}

/// Runs the query and prints its answer.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let mut request = Request::new(args.command, &args.key, args.arguments.clone())?;
    population::expand_split(connection, &args.population, &mut request, &Definition::default())?;
    let mut population =
        Population::open(connection, &args.population, std::slice::from_ref(&request), Definition::default())?;
    // Nothing is printed until every bucket has answered, so a part is never taken for the whole.
    let mut answer = population.on_one_day(|population, _| answer(population, &request, args.format))?;
    answer.rewind()?;
    io::copy(&mut answer, &mut io::stdout().lock())?;
    Ok(())
}

/// The whole answer, written out in `format`.
fn answer(population: &mut Population, request: &Request, format: Format) -> Result<SpooledTempFile> {
    let mut spool = BufWriter::new(spooled_tempfile(ANSWER_IN_MEMORY));
    let mut output = format.start(request.columns.clone(), spool.by_ref())?;
    let mut write = |reply| Ok(table::rows(request, reply)?.into_iter().try_for_each(|row| output.row(row))?);
    match request.report.rows {
        RowShape::UserPages => population.each_page(request, write)?,
        _ => write(population.ask(request)?)?,
    }
    output.finish()?;
    drop(output);
    Ok(spool.into_inner().map_err(io::Error::from)?)
}

//! `signin-cli import`: text → records → rows → a sink on the server.

mod args;
mod held_rows;
mod input;
mod reader;
mod tally;

use std::io::{self, Write};
use std::time::Instant;

use indicatif::ProgressBar;

use crate::dataset::split_pattern::SplitPattern;
use crate::failure::{Failure, Result, require};
use crate::file::{Columns, Days, FormatOptions, Records, Rows, Users};
use crate::numbers::counted;
use crate::pipeline::{Output, Progress};
use crate::server;
pub use args::Args;
use input::Input;
use reader::Reader;
use tally::Tally;

/// Imports a file, and prints the summary.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let progress_bar = ProgressBar::no_length();
    let outcome = import(connection, args, &progress_bar);
    progress_bar.finish_and_clear();
    outcome
}

fn import(connection: &server::Options, args: &Args, progress_bar: &ProgressBar) -> Result<()> {
    let started = Instant::now();
    let name = input::name(&args.file);
    let in_file = |failure: Failure| failure.about(&name);
    let progress = Progress::new("Import the file again");
    progress.report_on_signal(progress_bar.clone())?;

    let split = SplitPattern::of_key(&args.write.keys.key, args.format.split.is_some())?;
    let without_days = split.as_ref().is_some_and(|pattern| !pattern.has_days());
    require!(!without_days || args.format.day.is_none(), Usage, "--day needs date fields in --key, as in ev:%v:%F");
    require!(without_days || !args.adopt, Usage, "--adopt is for --split with a key without days, as in country:%v");
    let format = FormatOptions { without_days, ..args.format.clone() };

    let input = Input::open(&args.file, args.format.encoding, progress_bar).map_err(in_file)?;
    let request = args.write.request(connection, true);
    let output = progress_bar.suspend(|| Output::connect(request, split, args.adopt))?;
    let days = Days::new(output.clock().clone(), args.format.date_format.clone(), args.format.file_tz.clone())?;
    let columns = Columns::find(&input.head, &format, &days).map_err(in_file)?;
    let records = Records::new(input.into_stream(), &columns.syntax);
    let users = Users { numeric: output.needs_numbers(), verbatim: args.format.verbatim_users };
    let mut rows = Rows::new(columns, users, days)?;

    let filled = output.fill(&progress, progress_bar, |sink| {
        let reader = Reader { args, progress_bar, sink, tally: Tally::default() };
        reader.read(records, &mut rows).map_err(in_file)
    });
    progress_bar.finish_and_clear();

    let (tally, outcome) =
        filled.map_err(|failure| if args.write.dry_run { failure } else { progress.explain(failure) })?;
    let printed = writeln!(io::stdout(), "{}", tally.summary(&rows, outcome, started.elapsed()));
    // Bad rows decide the exit code even if nobody reads the summary.
    let bad_rows = tally.bad_rows.count();
    require!(args.write.skip_bad_rows || bad_rows == 0, File, "{name} has {}", counted(bad_rows, "bad row"));
    Ok(printed?)
}

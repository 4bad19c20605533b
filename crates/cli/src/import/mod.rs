//! `signin-cli import`: text → records → rows → calls → batches → the server.

mod args;
mod batches;
mod calls;
mod destination;
mod growth;
mod held_rows;
mod input;
mod new_parts;
mod progress;
mod reader;
mod sender;
mod tally;
mod target;
mod used_ids;

use std::io::{self, Write};
use std::thread;
use std::time::Instant;

use indicatif::ProgressBar;

use crate::dataset::KeyPattern;
use crate::failure::{Cause, Failure, Result, require};
use crate::file::{Columns, Days, Records, Rows, Users};
use crate::numbers::counted;
use crate::server::{self, Server, Writer};
pub use args::Args;
use batches::Batcher;
use destination::Destination;
use growth::Growth;
use input::Input;
use progress::Progress;
use reader::Reader;
use sender::{Delivery, Sender};
use tally::Tally;
use target::Target;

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
    let progress = Progress::default();
    progress.report_on_signal(progress_bar.clone())?;

    let input = Input::open(&args.file, args.format.encoding, progress_bar).map_err(in_file)?;
    let key = KeyPattern::new(&args.keys.key)?;
    let Destination { server, definition, from_records, new_parts, clock, max_bit } =
        progress_bar.suspend(|| Destination::connect(connection, args, &key))?;
    let days = Days::new(clock, args.format.date_format.clone(), args.format.file_tz.clone())?;
    let on_cluster = server.as_ref().is_some_and(Server::is_cluster);
    let target = Target::new(key, &definition, days.clock(), on_cluster)?;
    let columns = Columns::find(&input.head, &args.format, &days).map_err(in_file)?;
    let records = Records::new(input.into_stream(), columns.delimiter, args.format.quoting);
    let users = Users { numeric: target.needs_numbers(), verbatim: args.format.verbatim_users };
    let mut rows = Rows::new(columns, users, days);

    let delivery = Delivery {
        writer: server.map(Writer::new),
        dry_run: args.dry_run,
        growth: Growth::watch(&target, max_bit).filter(|_| !args.allow_sparse),
        new_parts,
        progress: &progress,
    };
    let outcome = thread::scope(|scope| {
        let sender = Sender::start(scope, delivery);
        let reader = Reader {
            args,
            target: &target,
            max_bit: max_bit.filter(|_| args.dry_run),
            progress_bar,
            sender: &sender,
            batcher: Batcher::new(&target),
            tally: Tally::new(),
        };
        let read = reader.read(records, &mut rows);
        match (read, sender.finish()) {
            // The rows below a bad one might have justified the growth that the sender refuses.
            (Err(bad_row), Err(refusal)) if bad_row.cause == Cause::File && refusal.cause == Cause::File => {
                Err(in_file(bad_row))
            }
            (read, sent) => sent.and(read.map_err(in_file)),
        }
    });
    progress_bar.finish_and_clear();

    let acknowledged = Some(*progress.acknowledged()).filter(|_| !args.dry_run);
    let tally = outcome.map_err(|failure| match acknowledged {
        Some(acknowledged) => Failure { message: format!("{failure}\n{}", acknowledged.describe_stop()), ..failure },
        None => failure,
    })?;
    let printed = writeln!(io::stdout(), "{}", tally.summary(&rows, &from_records, acknowledged, started.elapsed()));
    // Bad rows decide the exit code even if nobody reads the summary.
    require!(args.skip_bad_rows || tally.bad_rows == 0, File, "{name} has {}", counted(tally.bad_rows, "bad row"));
    Ok(printed?)
}

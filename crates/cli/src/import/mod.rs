//! `signin-cli import`: text → records → rows → calls → batches → the server.

mod args;
mod batches;
mod columns;
mod days;
mod destination;
mod header;
mod input;
mod records;
mod rows;
mod sender;
mod tally;
mod target;
mod users;

use std::io::{self, Write};
use std::time::Instant;

use indicatif::ProgressBar;
use signin_engine::ensure;

use crate::failure::{Failure, Result, failure, require, tell_user};
use crate::numbers::counted;
use crate::server;
pub use args::Args;
use batches::Batcher;
use columns::Columns;
use days::Days;
use destination::Destination;
use input::{Input, Stream};
use records::Records;
use rows::{Row, Rows};
use sender::{Sender, Written};
use tally::Tally;
use target::Target;
use users::Users;

/// A dry run lists this many bad rows, and counts the rest.
const LISTED_BAD_ROWS: u64 = 20;

pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let started = Instant::now();
    let name = input::name(&args.file);
    let in_file = |failure: Failure| failure.about(&name);
    let input = Input::open(&args.file, args.format.encoding).map_err(in_file)?;
    let Destination { server, clock, max_bit } = input.progress.suspend(|| Destination::connect(connection, args))?;
    let days = Days::new(clock, args.format.date_format.clone());
    let target = Target::new(&args.keys, args.days.words(), days.clock())?;
    let columns = Columns::find(&input.head, &args.format, &days).map_err(in_file)?;
    let (described, delimiter) = (columns.describe(), columns.delimiter);
    let users = Users { numeric: target.needs_numbers(), verbatim: args.format.verbatim_users };

    let progress = input.progress.clone();
    let records = Records::new(input.into_stream(), delimiter, args.format.quoting);
    let sender = server.map(Sender::start);
    let import = Import { args, target: &target, max_bit, progress: &progress };
    let tally = import.read(records, Rows::new(columns, users, days), sender.as_ref()).map_err(in_file);
    let written = sender.map(Sender::finish);
    progress.finish_and_clear();

    let tally = match &written {
        Some(written) => written.failure.clone().map_or(tally, Err).map_err(|failure| stopped(failure, written))?,
        None => tally?,
    };
    writeln!(io::stdout(), "{}", tally.summary(&described, written.as_ref(), started.elapsed()))?;
    require!(args.skip_bad_rows || tally.bad_rows == 0, File, "{name} has {}", counted(tally.bad_rows, "bad row"));
    Ok(())
}

struct Import<'a> {
    args: &'a Args,
    target: &'a Target,
    max_bit: Option<u64>,
    progress: &'a ProgressBar,
}

impl Import<'_> {
    /// Reads until the file ends, a bad row stops it, or the sender fails.
    fn read(&self, mut records: Records<Stream>, mut rows: Rows, sender: Option<&Sender>) -> Result<Tally> {
        let (mut tally, mut batcher) = (Tally::new(), Batcher::new(self.target));
        while let Some(record) = records.next()? {
            match rows.read(record).and_then(|row| row.map(|row| self.admit(row)).transpose()) {
                Ok(Some(row)) => {
                    tally.add(row.day);
                    let Some(sender) = sender else { continue };
                    batcher.add(row)?;
                    if batcher.has_ready() && !sender.send(batcher.take_ready()) {
                        return Ok(tally);
                    }
                }
                Ok(None) => tally.other_rows += u64::from(record.line != rows.first_line()),
                Err(error) => {
                    tally.bad_rows += 1;
                    self.bad_row(failure!(File, "line {}: {error}", record.line), tally.bad_rows)?;
                }
            }
        }
        if let Some(sender) = sender {
            batcher.flush()?;
            sender.send(batcher.take_ready());
        }
        Ok(tally)
    }

    #[inline]
    fn admit<'a>(&self, row: Row<'a>) -> signin_engine::Result<Row<'a>> {
        self.target.check(row)?;
        if let Some(max_bit) = self.max_bit {
            ensure!(
                self.target.bit(row).is_none_or(|bit| bit <= max_bit),
                "user {} lies past bit {max_bit} (signin.max-user-offset); use %b with --bucket-size, or --ids",
                row.user.number
            );
        }
        Ok(row)
    }

    #[cold]
    fn bad_row(&self, failure: Failure, count: u64) -> Result<()> {
        if !self.args.skip_bad_rows && !self.args.dry_run {
            return Err(failure);
        }
        if self.args.skip_bad_rows || count <= LISTED_BAD_ROWS {
            self.progress.suspend(|| tell_user(&failure));
        }
        Ok(())
    }
}

/// Adds what became of the other rows.
fn stopped(failure: Failure, written: &Written) -> Failure {
    let state = match (written.begun, written.rows) {
        (false, _) => "Nothing was written.".into(),
        (true, 0) => "Other rows may have been written. Importing them again is harmless.".into(),
        (true, rows) => {
            format!("Stopped after writing at least {}. Importing them again is harmless.", counted(rows, "row"))
        }
    };
    Failure { message: format!("{failure}\n{state}"), ..failure }
}

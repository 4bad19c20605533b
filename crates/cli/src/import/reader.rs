//! Reads a file to its end, and hands its rows to the sender in batches.

use indicatif::ProgressBar;
use signin_engine::ensure;

use super::args::Args;
use super::batches::Batcher;
use super::held_rows::HeldRows;
use super::input::Stream;
use super::sender::Sender;
use super::tally::Tally;
use super::target::Target;
use crate::failure::{Result, failure, tell_user};
use crate::file::{Problem, Records, Row, Rows};

/// A dry run lists this many bad rows, and counts the rest.
const LISTED_BAD_ROWS: u64 = 20;

/// One pass over a file.
pub struct Reader<'a> {
    pub args: &'a Args,
    pub target: &'a Target,
    /// The highest bit that a row may set. Only a dry run checks it: in an import the server does.
    pub max_bit: Option<u64>,
    pub progress_bar: &'a ProgressBar,
    pub sender: &'a Sender<'a>,
    pub batcher: Batcher<'a>,
    pub tally: Tally,
}

impl Reader<'_> {
    /// Reads until the file ends, a bad row stops it, or the sender fails.
    pub fn read(mut self, mut records: Records<Stream>, rows: &mut Rows) -> Result<Tally> {
        let mut held = HeldRows::default();
        while let Some(record) = records.read()? {
            match rows.read(record) {
                Ok(Some(row)) => self.add(&row)?,
                Ok(None) => self.tally.other_rows += u64::from(record.line != rows.first_line()),
                Err(Problem::OrderUnknown) => held.push(rows.cells(record), record.line)?,
                Err(problem) => self.reject(problem, record.line)?,
            }
            if !held.is_empty() && !rows.days.awaits_order() {
                self.release(std::mem::take(&mut held), rows)?;
            }
        }
        rows.days.stop_waiting_for_order();
        self.release(held, rows)?;
        self.batcher.flush()?;
        self.sender.send(self.batcher.take_ready())?;
        Ok(self.tally)
    }

    /// Reads the rows that waited for the order of day and month.
    fn release(&mut self, held: HeldRows, rows: &mut Rows) -> Result<()> {
        held.replay(|cells, line| match rows.read_cells(cells, line) {
            Ok(row) => self.add(&row),
            Err(problem) => self.reject(problem, line),
        })
    }

    #[inline]
    fn add(&mut self, row: &Row) -> Result<()> {
        if let Err(error) = self.check_fit(row) {
            return self.reject(error.into(), row.line);
        }
        self.tally.add(row.day);
        self.tally.expired_rows += u64::from(self.target.is_expired(row.day));
        self.batcher.add(row)?;
        if self.batcher.has_ready() {
            self.sender.send(self.batcher.take_ready())?;
        }
        Ok(())
    }

    /// Refuses a row that has no place in the keys.
    #[inline]
    fn check_fit(&self, row: &Row) -> signin_engine::Result<()> {
        self.target.check(row)?;
        if let Some(max_bit) = self.max_bit {
            ensure!(
                self.target.bit(row.user.number).is_none_or(|bit| bit <= max_bit),
                "user {} lies past bit {max_bit} (signin.max-user-offset); use %b with --bucket-size, or --ids",
                row.user.number
            );
        }
        Ok(())
    }

    /// Stops the import at a bad row, or lists the row and goes on.
    #[cold]
    fn reject(&mut self, problem: Problem, line: u64) -> Result<()> {
        let (error, can_go_on) = match problem {
            Problem::Bad(error) => (error, self.args.skip_bad_rows || self.args.dry_run),
            Problem::MixedOrders(error) => (error, false),
            Problem::OrderUnknown => unreachable!("such a row is held until the order is known or the file ends"),
        };
        let failure = failure!(File, "line {line}: {error}");
        if !can_go_on {
            return Err(failure);
        }
        self.tally.bad_rows += 1;
        if self.args.skip_bad_rows || self.tally.bad_rows <= LISTED_BAD_ROWS {
            self.progress_bar.suspend(|| tell_user(&failure));
        }
        Ok(())
    }
}

//! Reads a file to its end, and hands its rows to a sink.

use indicatif::ProgressBar;

use super::args::Args;
use super::held_rows::HeldRows;
use super::input::Stream;
use super::tally::Tally;
use crate::failure::{Result, failure, tell_user};
use crate::file::{Problem, Records, Row, Rows};
use crate::pipeline::{CheckIns, Rejection, Sink};

/// One pass over a file.
pub struct Reader<'a> {
    pub args: &'a Args,
    pub progress_bar: &'a ProgressBar,
    pub sink: &'a mut dyn Sink,
    pub tally: Tally,
}

impl Reader<'_> {
    /// Reads until the file ends, a bad row stops it, or the sink fails.
    pub fn read(mut self, mut records: Records<Stream>, rows: &mut Rows) -> Result<Tally> {
        let mut held = HeldRows::default();
        while let Some(record) = records.read()? {
            match rows.read(record) {
                Ok(Some(row)) => self.add(&row)?,
                Ok(None) => {}
                Err(Problem::OrderUnknown) => held.push(rows.cells(record), record.line)?,
                Err(problem) => self.reject(problem, record.line)?,
            }
        }
        rows.days.stop_waiting_for_order();
        self.release(held, rows)?;
        self.progress_bar
            .suspend(|| self.tally.bad_rows.describe_rest().into_iter().chain(rows.warnings()).for_each(tell_user));
        rows.check_fields_seen().and_then(|()| rows.check_some_passed()).map_err(|error| failure!(File, "{error}"))?;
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
    fn add(&mut self, Row { user, day, value, line }: &Row) -> Result<()> {
        let days = &[*day];
        match self.sink.add(CheckIns { user: &user.text, number: Some(user.number), days, value, line: Some(*line) }) {
            Ok(()) => self.tally.good.add(days),
            Err(Rejection::Misfit(error)) => self.reject(error.into(), *line)?,
            Err(Rejection::Failed(failure)) => return Err(failure),
        }
        Ok(())
    }

    /// Stops the import at a bad row, or lists the row and goes on.
    #[cold]
    fn reject(&mut self, problem: Problem, line: u64) -> Result<()> {
        let (error, can_go_on) = match problem {
            Problem::Bad(error) => (error, self.args.write.skip_bad_rows || self.args.write.dry_run),
            Problem::MixedOrders(error) => (error, false),
            Problem::OrderUnknown => unreachable!("such a row is held until the file ends"),
        };
        let failure = failure!(File, "line {line}: {error}");
        if !can_go_on {
            return Err(failure);
        }
        if self.tally.bad_rows.add(line, &error) {
            self.progress_bar.suspend(|| tell_user(&failure));
        }
        Ok(())
    }
}

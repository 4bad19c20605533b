//! `signin-cli export`: the keys of any layout → rows of user and day.

mod args;
mod rows;

use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use indicatif::ProgressBar;
use signin_engine::day::Span;

use crate::dataset::Definition;
use crate::failure::{Cause, Failure, Result, tell_user};
use crate::numbers::counted;
use crate::pipeline::{Faults, StoredKeys};
use crate::server;
pub use args::Args;
use rows::RowWriter;

/// Writes the rows to standard output or to a file.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let mut given = Definition::default();
    args.layout.add_to(&mut given);
    args.days.add_to(&mut given);
    let mut keys = StoredKeys::open(connection, &args.key, given, args.selection.clone(), "--")?;
    let days = args.range.days(&keys.clock)?;
    if let Some(note) = keys.describe_keep() {
        tell_user(format_args!("note: {note}"));
    }
    if args.output.as_os_str() == "-" {
        // A bar would run through the rows on a terminal.
        let bar = if io::stdout().is_terminal() { ProgressBar::hidden() } else { ProgressBar::no_length() };
        return export(&mut keys, days, args, &mut io::stdout().lock(), &bar).map(drop);
    }
    let rows = into_file(&args.output, |file| export(&mut keys, days, args, file, &ProgressBar::no_length()))?;
    Ok(writeln!(io::stdout(), "Wrote {} to {}.", counted(rows, "row"), args.output.display())?)
}

/// Returns how many rows were written.
fn export(keys: &mut StoredKeys, days: Span, args: &Args, out: &mut dyn Write, bar: &ProgressBar) -> Result<u64> {
    let mut rows = RowWriter::new(args.format, out);
    let mut faults = Faults::new(args.skip_bad_rows);
    let has_keys = keys.check_first_bit(bar).and_then(|()| keys.read(days, &mut rows, &mut faults, bar, "exporting"));
    bar.finish_and_clear();
    let has_keys = has_keys.map_err(|failure| match faults.doubt.filter(|_| args.output.as_os_str() == "-") {
        Some(doubt) => Failure { message: format!("{failure}\nAny rows that were printed may {doubt}."), ..failure },
        None => failure,
    });
    if !has_keys? {
        return Err(keys.missing());
    }
    if faults.count > 0 {
        tell_user(format_args!("Left out {}.", counted(faults.count, "bad row")));
    }
    rows.finish()
}

/// Has `write` fill a file that takes the place of `path` only once it is whole. A device or a pipe is written as it is.
fn into_file<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let about_file = |error: io::Error| Failure { cause: Cause::File, message: format!("{}: {error}", path.display()) };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&mut File::create(path).map_err(about_file)?);
    }
    // A link goes on leading to the export.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let mut draft = tempfile::Builder::new()
        .prefix(path.file_name().unwrap_or_default())
        .suffix(".partial")
        .permissions(existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions()))
        .tempfile_in(path.parent().unwrap_or(&path))
        .map_err(about_file)?;
    let written = write(draft.as_file_mut())?;
    draft.persist(&path).map_err(|failed| about_file(failed.error))?;
    Ok(written)
}

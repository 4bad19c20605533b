//! The command line. Each subcommand declares its own options.

use clap::{Parser, Subcommand};
use clap_complete::Shell;
use signin_engine::bucket::Bucket;
use signin_engine::syntax::Opt;
use signin_engine::zone::{DayStart, Zone};

use crate::{import, query, report, server};

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  the server refused a command
  2  wrong arguments
  3  a file can't be read, understood or written
  4  a server can't be reached, or refused the login
  5  a server lacks the signin module";

/// Import check-ins, query all buckets at once and write reports, on a server or cluster with the signin module
#[derive(Parser)]
#[command(name = env!("CARGO_BIN_NAME"), version, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub connection: server::Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Stream (user, day or timestamp) rows from a CSV or TSV export into any layout
    Import(import::Args),
    /// Run a population command on all buckets and merge the replies
    Query(query::Args),
    /// Write a self-contained HTML report on activity, retention and streaks
    Report(report::Args),
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

/// Where days begin, if not where the server's settings say.
#[derive(clap::Args)]
pub struct DayOptions {
    /// Time zone of the days, such as Asia/Shanghai or +08:00 [default: the server's signin.timezone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = checked(Zone::parse))]
    pub tz: Option<String>,
    /// When a day begins [default: the server's signin.day-start]
    #[arg(long, value_name = "HH:MM", value_parser = checked(DayStart::parse))]
    pub day_start: Option<String>,
}

impl DayOptions {
    /// The same as options of a module command.
    pub fn words(&self) -> Vec<String> {
        [option(Opt::Tz, &self.tz), option(Opt::DayStart, &self.day_start)].concat()
    }
}

/// A module command's option, once before each of `values`.
pub fn option(option: Opt, values: impl IntoIterator<Item: ToString>) -> Vec<String> {
    values.into_iter().flat_map(|value| [option.keyword().to_owned(), value.to_string()]).collect()
}

/// Keeps an argument as text if `parse` accepts it.
pub fn checked<T>(
    parse: fn(&[u8]) -> signin_engine::Result<T>,
) -> impl Fn(&str) -> signin_engine::Result<String> + Clone {
    move |text| parse(text.as_bytes()).map(|_| text.to_owned())
}

pub fn bucket_size(text: &str) -> signin_engine::Result<u64> {
    Bucket::parse_size(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn declarations_are_consistent() {
        super::Args::command().debug_assert();
    }
}

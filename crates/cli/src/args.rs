//! The command line. Each subcommand declares its own options.

use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::{copy, define, export, import, inspect, query, report, serve, server};

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  the server refused a command
  2  wrong arguments
  3  a file or a source's bits can't be read, understood or written
  4  a server can't be reached, refused the login, or may have lost writes
  5  a server lacks the signin module, and this can't be done without it
  6  a copy has yet to catch up with its source";

/// Define keys, import check-ins, query all buckets or shards at once and write reports, with the signin module
#[derive(Parser)]
#[command(name = env!("CARGO_PKG_NAME"), version, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub connection: server::Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the check-ins on a server, and say what to run next
    Inspect(inspect::Args),
    /// Record the layout and defaults of a pattern, or of all its buckets or shards, so that --key is enough
    Define(define::Args),
    /// Stream (user, day or timestamp) rows from a CSV or JSON export into any layout
    Import(import::Args),
    /// Turn the keys of any layout into any other, in one server or between two, and compare both sides
    Copy(Box<copy::Args>),
    /// Write the check-ins of any layout as rows of user and day
    Export(export::Args),
    /// Run a population command on all buckets or shards and merge the replies
    Query(query::Args),
    /// Write a self-contained HTML report on activity, retention and streaks
    Report(report::Args),
    /// Answer over HTTP with that report, kept up to date, and with metrics for Prometheus
    Serve(serve::Args),
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn declarations_are_consistent() {
        super::Args::command().debug_assert();
    }
}

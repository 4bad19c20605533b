//! signin-cli: history into the module, and answers out of it.

mod args;
mod copy;
mod dataset;
mod define;
mod export;
pub mod failure;
pub mod file;
mod import;
pub mod inspect;
mod numbers;
mod options;
mod pipeline;
mod population;
mod query;
mod report;
mod serve;
mod server;
mod shell;
mod spreadsheet;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use args::{Args, Command};
use failure::{Cause, Result, tell_user};
pub use pipeline::KeyNames;

/// Runs the command that the program's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Args::try_parse_from(query::respell_negative_offsets(std::env::args_os())) {
        Ok(args) => run(args),
        Err(error) if error.use_stderr() => {
            tell_user(without_urls(error.to_string()).trim_end());
            return ExitCode::from(Cause::Usage as u8);
        }
        Err(help) => help.exit(),
    };
    match outcome {
        Err(failure) if failure.cause != Cause::OutputClosed => {
            tell_user(format_args!("error: {}", without_urls(failure.to_string())));
            ExitCode::from(failure.cause as u8)
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run(Args { connection, command }: Args) -> Result<()> {
    match command {
        Command::Define(args) => define::run(&connection, &args),
        Command::Inspect(args) => inspect::run(&connection, &args),
        Command::Import(args) => import::run(&connection, &args),
        Command::Copy(args) => copy::run(&connection, &args),
        Command::Export(args) => export::run(&connection, &args),
        Command::Query(args) => query::run(&connection, &args),
        Command::Report(args) => report::run(&connection, &args),
        Command::Serve(args) => serve::run(connection, args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), env!("CARGO_PKG_NAME"), &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// A message may quote a misplaced argument, and a URL may hold a password.
fn without_urls(message: String) -> String {
    std::env::args_os().fold(message, |message, argument| match argument.to_string_lossy().split_once("://") {
        Some((_, rest)) if rest.contains(['@', '?']) => message.replace(rest, "..."),
        _ => message,
    })
}

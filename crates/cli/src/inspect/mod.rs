//! `signin-cli inspect`: finds the check-ins on a server, with plain commands that only read.
//!
//! names ([`sample`]) → patterns ([`recorded`], [`guess`]) → a look at their keys ([`survey`]) → words ([`output`]) and
//! commands ([`next`]).

pub mod dates;
mod finding;
pub mod guess;
mod next;
mod output;
mod probe;
mod recorded;
mod sample;
mod survey;
mod users;
mod values;
mod words;

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use indicatif::ProgressBar;
use signin_engine::day::{Day, SECONDS_A_DAY};

use crate::failure::Result;
use crate::numbers::counted;
use crate::server::{self, Role, Server};
use crate::shell::{self, shown};
use dates::Spellings;
use next::Advisor;
use recorded::Catalog;
use sample::Sample;
use survey::{Results, Survey};

const EXAMPLES: &str = "\
Examples:
  signin-cli inspect
  signin-cli inspect --match 'app:*' --seconds 60";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Look only at keys whose names match, as in SCAN, such as 'sign:*'
    #[arg(long = "match", value_name = "GLOB")]
    glob: Option<String>,
    /// How long to scan for, at most
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    seconds: u32,
    /// Also list the patterns that were passed over, and why
    #[arg(long)]
    all: bool,
}

/// Samples the server, and prints what it has found.
pub(crate) fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let mut server = Server::connect(connection, Role::Primary)?;
    let today = Day((SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64 / SECONDS_A_DAY) as i32);
    let spellings = Spellings::new(today);

    let spinner = ProgressBar::new_spinner().with_message("Looking at the keys");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let sample = Sample::take(&mut server, args.glob.as_deref(), Duration::from_secs(args.seconds.into()), &spellings)?;
    let mut catalog = Catalog::default();
    let mut survey = Survey { server: &mut server, sample: &sample, spellings: &spellings, today };
    let groups = survey.sort_names(&mut catalog)?;
    let results = survey.examine_all(groups, &catalog)?;
    spinner.finish_and_clear();

    let repeated = connection.to_repeat();
    let mut advisor = Advisor {
        catalog: &catalog,
        connection: repeated.options.iter().map(|(name, value)| format!(" {}", shell::option(name, value))).collect(),
        on_cluster: server.is_cluster(),
        today,
        suggested: Default::default(),
    };
    let mut paragraphs = vec![output::coverage(&sample, args.glob.as_deref())];
    for finding in &results.findings {
        paragraphs.push(output::paragraph(finding, &results.unclaimed_maps, advisor.steps(finding)));
    }
    let mut closing = closing_lines(&results, args.all);
    if repeated.lacks_password && !results.findings.is_empty() {
        closing.push("The commands leave out the password. Put it in REDISCLI_AUTH.".into());
    }
    paragraphs.extend((!closing.is_empty()).then(|| closing.join("\n")));
    Ok(writeln!(io::stdout(), "{}", paragraphs.join("\n\n"))?)
}

/// What was not listed, and what to try if nothing was.
fn closing_lines(results: &Results, lists_all: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if results.findings.is_empty() {
        lines.push("Found no check-ins. They would be bitmaps with a date or a user in their names.".into());
        lines.push(
            "If they are in another database, end --url with its number. To load a file, see signin-cli import.".into(),
        );
    }
    if results.unexamined > 0 {
        let more = counted(results.unexamined as u64, "more pattern");
        lines.push(format!("Left {more} unexamined; narrow the search with --match."));
    }
    let denied = results.passed_over.iter().filter(|passed| passed.reason == values::DENIED).count();
    if denied > 0 {
        lines.push(format!("This login may not read the keys of {} with GETRANGE.", counted(denied as u64, "pattern")));
    }
    let passed_over = counted(results.passed_over.len() as u64, "pattern");
    if lists_all && !results.passed_over.is_empty() {
        lines.push(format!("Passed over {passed_over}:"));
        lines.extend(
            results.passed_over.iter().map(|passed| format!("  {}: {}", shown(&passed.pattern), passed.reason)),
        );
    } else if results.passed_over.len() > denied {
        lines.push(format!("Passed over {passed_over} with other things than check-ins; --all says why."));
    }
    lines
}

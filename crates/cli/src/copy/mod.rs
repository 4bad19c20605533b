//! `signin-cli copy`: the keys of any layout → the keys of any other, and then a comparison of the two.

mod args;
mod comparison;
mod overlap;
mod tally;

use std::io::{self, Write};
use std::time::Instant;

use indicatif::ProgressBar;
use signin_commands::syntax::Opt;
use signin_engine::day::Span;

use crate::dataset::split_pattern::SplitPattern;
use crate::dataset::{Definition, KeyPattern};
use crate::failure::{Failure, Result, require};
use crate::numbers::counted;
use crate::pipeline::{Count, Faults, KeyNames, KeyWriter, Misplaced, Progress, Selection, StoredKeys, Target};
use crate::server;
pub use args::Args;
use comparison::Sides;
use tally::Tally;

/// Copies, compares, and prints the summary.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let bar = ProgressBar::no_length();
    let outcome = copy(connection, args, &bar);
    bar.finish_and_clear();
    outcome
}

fn copy(connection: &server::Options, args: &Args, bar: &ProgressBar) -> Result<()> {
    let started = Instant::now();
    let progress = Progress::new("Run the copy again");
    progress.report_on_signal(bar.clone())?;

    SplitPattern::of_key(&args.write.keys.key, false)?;
    let elsewhere = args.source.connection(connection);
    let from = elsewhere.as_ref().unwrap_or(connection);
    let in_source = |failure| in_source(failure, elsewhere.is_some());
    let mut source =
        StoredKeys::open(from, &args.source.from_key, args.source.given(), args.source.selection.clone(), "--from-")
            .map_err(in_source)?;
    let request = args.write.request(connection, false);
    let mut writer = KeyWriter::connect(request, None)?;
    let shares_keys = match &mut writer.server {
        Some(server) if elsewhere.is_some() => {
            overlap::is_one_database([(from, &mut source.server), (connection, server)])
        }
        _ => elsewhere.is_none(),
    };
    if shares_keys {
        overlap::keep_apart(&mut source, writer.target())?;
    }
    // `today` means the day of the source, unless only the destination has been given a zone.
    let days = args.range.days(if source.definition.has(Opt::Tz) || !writer.has_zone {
        &source.clock
    } else {
        &writer.clock
    })?;

    let mut faults = Faults::new(args.write.skip_bad_rows || args.write.dry_run);
    let mut count = Count::default();
    let copied = writer.fill(&progress, |sink| {
        source.check_first_bit(bar).map_err(in_source)?;
        let mut tally = Tally { sink, count: &mut count };
        let has_keys = source.read(days, &mut tally, &mut faults, bar, "copying").map_err(in_source)?;
        if has_keys { Ok(()) } else { Err(source.missing()) }
    });
    let ((), outcome) = copied.map_err(|failure| match faults.doubt {
        _ if args.write.dry_run => failure,
        None => progress.explain(failure),
        Some(doubt) => {
            let written = written_patterns(writer.target(), &source, shares_keys).map(|(pattern, ..)| pattern);
            progress.explain_with(failure, &advice_to_delete(doubt, written, &count))
        }
    })?;
    let details = vec![
        ("source:", Some(source.describe())),
        ("not read:", source.describe_keep()),
        ("left out:", (faults.count > 0).then(|| counted(faults.count, "bad row"))),
    ];
    let summary = outcome.summary("Copied", count.rows, started.elapsed(), count.describe_days(), details);
    // What follows decides the exit code even if nobody reads the summary.
    bar.suspend(|| writeln!(io::stdout(), "{summary}")).ok();
    if args.write.dry_run {
        require!(
            args.write.skip_bad_rows || faults.count == 0,
            File,
            "the source has {}",
            counted(faults.count, "bad row")
        );
        return Ok(());
    }
    compare(connection, &mut source, writer.target(), shares_keys, days, bar)
}

/// Each pattern of `target` with its layout and days, except the source's own, to which a copy adds nothing.
fn written_patterns<'t>(
    target: &'t Target,
    source: &StoredKeys,
    shares_keys: bool,
) -> impl Iterator<Item = (&'t KeyPattern, Definition, Span)> + use<'t> {
    let source_text = source.key.text.clone();
    target.patterns().filter(move |(pattern, ..)| !shares_keys || pattern.text != source_text)
}

/// What to do about rows that were written before the source's layout came into doubt.
fn advice_to_delete<'t>(doubt: Misplaced, written: impl Iterator<Item = &'t KeyPattern>, count: &Count) -> String {
    let patterns: Vec<_> = written.map(|pattern| pattern.quoted().to_string()).collect();
    format!(
        "Those rows may {doubt}, and another copy would not take them back. Before you copy with another layout, delete \
         the keys of {} for {}, or restore them from a backup if they held other check-ins.",
        patterns.join(" and "),
        count.describe_days().unwrap_or_default()
    )
}

/// Compares the source with each pattern that was written, and fails if one of them lacks check-ins.
fn compare(
    connection: &server::Options,
    source: &mut StoredKeys,
    target: &Target,
    shares_keys: bool,
    days: Span,
    bar: &ProgressBar,
) -> Result<()> {
    let mut missing = 0;
    for (pattern, layout, own_days) in written_patterns(target, source, shares_keys) {
        // A history that the copy wrote is one, however much it looks like something else.
        let mut destination = StoredKeys::open(connection, &pattern.text, layout, Selection::keeping_all(), "--")?;
        target.patterns().for_each(|(other, ..)| destination.leave_out(&KeyNames::new(other.text.as_bytes())));
        if shares_keys {
            destination.leave_out(&source.names);
        }
        let sides = Sides { source, destination: &mut destination, target, bar };
        let comparison = sides.compare(days.within(own_days)).map_err(|failure| failure.about("comparing"))?;
        bar.suspend(|| writeln!(io::stdout(), "{}", comparison.describe(pattern))).ok();
        missing += comparison.missing();
    }
    require!(missing == 0, Differs, "the source has changed, or check-ins were lost; run the copy again to catch up");
    Ok(())
}

/// Says that a failure is the source's. If that `is_elsewhere`, advice on connecting is about options of its own.
fn in_source(mut failure: Failure, is_elsewhere: bool) -> Failure {
    if is_elsewhere {
        for option in ["url", "cacert", "cert"] {
            failure.message = failure.message.replace(&format!("--{option}"), &format!("--from-{option}"));
        }
        failure.message = failure
            .message
            .replace(", or put the password in REDISCLI_AUTH", "")
            .replace("REDISCLI_AUTH", "SIGNIN_FROM_URL");
    }
    failure.about("the source")
}

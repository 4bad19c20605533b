//! `signin-cli define`: SIGNIN.DEFINE for one pattern, or for all its buckets or shards.

use std::collections::BTreeSet;
use std::io::{self, Write};

use signin_commands::syntax::{DEFAULTS, Opt};
use signin_engine::day::{MAX_DAYS, Rest, Weekday};
use signin_engine::user::Rules;

use crate::dataset::{Definition, KeyPattern, LayoutOptions, Records, Split, discover, hold_to_further_records};
use crate::failure::{Result, require};
use crate::numbers::counted;
use crate::options::{DayOptions, MAX_BUCKETS, checked};
use crate::server::{self, Role, Server, Writer};

const EXAMPLES: &str = "\
An option that is left out keeps its recorded value, unless --replace is given.

Examples:
  signin-cli define --key 'app:%F' --ids app:ids --tz Asia/Shanghai \\
      --also 'app:u:%u:%Y'
  signin-cli define --key 'sign:{b%b}:%F' --bucket-size 1000000 --buckets 16
  signin-cli define --key 'app:{s%b}:%F' --ids 'app:{s%b}:ids' --shards 16";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Key pattern, such as 'sign:%Y%m%d'; with %b in its hash tag, all buckets or shards
    #[arg(long, value_name = "PATTERN")]
    key: String,
    #[command(flatten)]
    layout: LayoutOptions,
    /// Define buckets 0 to COUNT-1, beside those that have keys
    #[arg(long, value_name = "COUNT", conflicts_with = "shards")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_BUCKETS))]
    buckets: Option<u64>,
    #[command(flatten)]
    days: DayOptions,
    /// The first day of a week [default: as recorded, or the server's signin.week-start]
    #[arg(long, value_name = "WEEKDAY", value_parser = checked(Weekday::parse))]
    week_start: Option<String>,
    /// Let each key expire this many days after its last day
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u64).range(0..=MAX_DAYS as u64))]
    keep: Option<u64>,
    /// A further pattern that each check-in writes; may be repeated
    #[arg(long, value_name = "PATTERN")]
    also: Vec<String>,
    /// A pattern of days that don't break a streak; may be repeated
    #[arg(long, value_name = "PATTERN")]
    excuse: Vec<String>,
    /// Weekdays that don't break a streak, such as sat,sun
    #[arg(long, value_name = "LIST", value_parser = checked(Rest::parse))]
    rest: Option<String>,
    /// Missed days in a row that don't break a streak
    #[arg(long, value_name = "DAYS", value_parser = |text: &str| Rules::parse_gap(text.as_bytes()))]
    gap: Option<u32>,
    /// Record exactly these options, even if that changes what the stored bits mean
    #[arg(long)]
    replace: bool,
}

impl Args {
    fn given(&self) -> Definition {
        let mut given = Definition::default();
        self.layout.add_to(&mut given);
        self.days.add_to(&mut given);
        given.give(Opt::WeekStart, &self.week_start);
        given.give(Opt::Keep, self.keep);
        given.give(Opt::Also, &self.also);
        given.give(Opt::Excuse, &self.excuse);
        given.give(Opt::Rest, &self.rest);
        given.give(Opt::Gap, self.gap);
        given
    }
}

/// Defines every part, and prints the definition.
pub fn run(connection: &server::Options, args: &Args) -> Result<()> {
    let key = KeyPattern::new(&args.key)?;
    let mut server = Server::connect(connection, Role::Primary)?;
    let found = if key.is_template { discover(&mut server, &[&key.text[..]].into())? } else { [0].into() };
    let mut definition = args.given();
    if !args.replace {
        definition = with_recorded(&mut server, &key, &found, &definition)?;
    }
    let patterns = [vec![key.clone()], definition.named_patterns()?].concat();
    definition.check_fit(&patterns)?;
    definition.check_tags(&key)?;

    let split = definition.split();
    let has_buckets = matches!(split, Split::Buckets { .. });
    require!(has_buckets || args.buckets.is_none(), Usage, "--buckets is for a key with %b and a --bucket-size");
    let parts: BTreeSet<_> = match split {
        Split::Shards { count } => (0..count).collect(),
        // Bucket 0 is always among them, because an import looks there first.
        _ => (0..args.buckets.unwrap_or(1)).chain(found).collect(),
    };
    let definition = definition.suiting(&patterns);
    let calls = parts.iter().map(|part| definition.define_call(&key, *part, args.replace));
    let written = Writer::new(server).write(&calls.collect::<signin_engine::Result<Vec<_>>>()?)?;

    let defined = written.answers.iter().filter(|answer| answer.is_ok()).count() as u64;
    for (part, answer) in parts.iter().zip(written.answers) {
        answer.map_err(|failure| match defined {
            0 => failure,
            _ => failure.about(format_args!(
                "defined {}, but not {} {part}",
                counted(defined, split.noun()),
                split.noun()
            )),
        })?;
    }
    let place = if key.is_template { format!(" in {}", counted(defined, split.noun())) } else { String::new() };
    let options = Some(definition.to_string()).filter(|options| !options.is_empty());
    Ok(writeln!(io::stdout(), "Defined {}{place}: {}", key.quoted(), options.as_deref().unwrap_or("the plain layout"))?)
}

/// The `given` options, with the recorded value of each that is left out. It fails if they would change a layout.
fn with_recorded(
    server: &mut Server,
    key: &KeyPattern,
    parts: &BTreeSet<u64>,
    given: &Definition,
) -> Result<Definition> {
    let mut records = Records::of(key);
    records.read(server, parts.iter().copied())?;
    require!(!records.denied, Refused, "this login may not run SIGNIN.DESCRIBE, which define needs without --replace");
    let mut definition = given.clone();
    records.hold_layout(&mut definition)?;
    for &option in DEFAULTS.iter().filter(|option| !given.has(**option)) {
        definition.give(option, records.agreed(option)?.unwrap_or_default());
    }
    let further = definition.named_patterns()?;
    hold_to_further_records(server, &records, &further, given, &mut definition)?;
    records.add_shared_origin(&further, &mut definition)?;
    Ok(definition)
}

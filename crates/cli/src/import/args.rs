//! The options of `import`.

use std::path::PathBuf;

use crate::file::FormatOptions;
use crate::options::{DayOptions, bucket_size};

const EXAMPLES: &str = "\
Examples:
  signin-cli import checkins.csv --key 'sign:%Y%m%d'
  signin-cli import logins.tsv --key 'sign:{b%b}:%Y%m%d' --bucket-size 1000000 --tz Asia/Shanghai
  signin-cli import export.csv --key 'sign:u:{%u}:%Y' --day visited --date-format '%d/%m/%Y'
  zcat events.csv.gz | signin-cli import - --key 'sign:%Y%m%d' --ids sign:ids";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The export to read; - is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Check every row and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// List rows that can't be read and go on, instead of stopping at the first
    #[arg(long)]
    pub skip_bad_rows: bool,
    /// Let rosters grow however few rows they get, instead of stopping an import that would waste much memory
    #[arg(long)]
    pub allow_sparse: bool,
    #[command(flatten)]
    pub days: DayOptions,
    #[command(flatten)]
    pub keys: KeyOptions,
    #[command(flatten)]
    pub format: FormatOptions,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Keys")]
pub struct KeyOptions {
    /// Key pattern, such as 'sign:%Y%m%d'; its hash tag may hold %b (the bucket) or %u (the user)
    #[arg(long, value_name = "PATTERN")]
    pub key: String,
    /// A further pattern to write, all or none; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub also: Vec<String>,
    /// Users in a bucket, for a pattern with %b
    #[arg(long, value_name = "USERS", value_parser = bucket_size, conflicts_with = "ids")]
    pub bucket_size: Option<u64>,
    /// ID map that gives a roster's bits to users that are any text, such as UUIDs or 64-bit IDs
    #[arg(long, value_name = "KEY")]
    pub ids: Option<String>,
    /// The day of bit 0, for a pattern without date fields
    #[arg(long, value_name = "DAY")]
    pub origin: Option<String>,
    /// The bit of the first day in a month or year history [default: 0]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    pub first_bit: Option<u8>,
}

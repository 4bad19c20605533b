//! The options of `import`.

use std::path::PathBuf;

use encoding_rs::Encoding;
use signin_engine::zone::Zone;

use super::date_format::DateFormat;
use super::records::Quoting;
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

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The file")]
pub struct FormatOptions {
    /// The column of users: its name, or its number from 1 [default: a usual name, such as user_id]
    #[arg(long, value_name = "COLUMN")]
    pub user: Option<String>,
    /// The column of days or timestamps [default: a usual name, such as date or created_at]
    #[arg(long, value_name = "COLUMN")]
    pub day: Option<String>,
    /// How days are spelled, in strftime's fields, such as '%d/%m/%Y'; a time may follow
    #[arg(long, value_name = "FORMAT", value_parser = DateFormat::new)]
    pub date_format: Option<DateFormat>,
    /// Time zone of timestamps that have no offset or zone of their own, such as UTC [default: that of the days]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    #[arg(value_parser = |zone: &str| Zone::parse(zone.as_bytes()))]
    pub file_tz: Option<Zone>,
    /// Take users as they stand, even with spaces around them or looking like NULL, 42.0 or 1.02E+16
    #[arg(long)]
    pub verbatim_users: bool,
    /// How the file quotes its fields
    #[arg(long, value_enum, default_value_t)]
    pub quoting: Quoting,
    /// Encoding of a file without a byte-order mark, such as gbk or windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("use a name like utf-8, utf-16le, gbk, shift_jis or windows-1252")
}

//! The options of `export`.

use std::path::PathBuf;

use super::rows::Format;
use crate::dataset::LayoutOptions;
use crate::options::DayOptions;
use crate::pipeline::{RangeOptions, Selection};

const EXAMPLES: &str = "\
Examples:
  signin-cli export --key 'sign:%Y%m%d' --output checkins.csv
  signin-cli export --key 'sign:%u:%Y%m' --first-bit 1 --from last-month \\
      --to last-month
  signin-cli export --key 'sign:{b%b}:%F' --format jsonl \\
      | gzip > checkins.jsonl.gz";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The pattern of the rosters or histories, such as 'sign:%Y%m%d' or 'sign:%u:%Y%m'
    #[arg(long, value_name = "PATTERN")]
    pub key: String,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// How to write the rows
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    pub format: Format,
    #[command(flatten)]
    pub range: RangeOptions,
    #[command(flatten)]
    pub selection: Selection,
    /// Leave out bits that stand for no past day or no user, instead of stopping at the first
    #[arg(long)]
    pub skip_bad_rows: bool,
    #[command(flatten)]
    pub layout: LayoutOptions,
    #[command(flatten)]
    pub days: DayOptions,
}

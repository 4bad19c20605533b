//! The options of `import`.

use std::path::PathBuf;

use crate::file::FormatOptions;
use crate::pipeline::WriteOptions;

const EXAMPLES: &str = "\
Examples:
  signin-cli import checkins.csv --key 'sign:%Y%m%d'
  signin-cli import logins.tsv --key 'sign:{b%b}:%Y%m%d' \\
      --bucket-size 1000000 --tz Asia/Shanghai
  signin-cli import export.csv --key 'sign:u:{%u}:%Y' --day visited \\
      --date-format '%d/%m/%Y'
  signin-cli import events.csv --split event --key 'ev:%v:%F'
  signin-cli import users.csv --split country --key 'country:%v'
  signin-cli import events.jsonl.gz --key 'sign:%Y%m%d' --ids sign:ids \\
      --user properties.distinct_id --where event=login";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The export to read: CSV or the like, or JSON, perhaps compressed with gzip or zstd; - is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// With --split and a key without days: take over bitmaps that you made earlier, so that imports change them too
    #[arg(long)]
    pub adopt: bool,
    #[command(flatten)]
    pub write: WriteOptions,
    #[command(flatten)]
    pub format: FormatOptions,
}

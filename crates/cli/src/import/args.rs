//! The options of `import`.

use std::path::PathBuf;

use signin_commands::syntax::Opt;

use crate::dataset::{Definition, LayoutOptions};
use crate::file::FormatOptions;
use crate::options::DayOptions;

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
    /// Key pattern, such as 'sign:%Y%m%d'; its hash tag may hold %b (the bucket or shard) or %u (the user)
    #[arg(long, value_name = "PATTERN")]
    pub key: String,
    /// A further pattern to write, beside the recorded ones; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub also: Vec<String>,
    #[command(flatten)]
    pub layout: LayoutOptions,
}

impl Args {
    /// What the options say of the keys.
    pub fn given(&self) -> Definition {
        let mut given = Definition::default();
        self.keys.layout.add_to(&mut given);
        self.days.add_to(&mut given);
        given.give(Opt::Also, &self.keys.also);
        given
    }
}

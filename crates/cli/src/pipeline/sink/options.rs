//! What the command line says of the keys to write.

use signin_commands::syntax::Opt;

use crate::dataset::{Definition, LayoutOptions};
use crate::options::DayOptions;
use crate::server;

// What `import` and `copy` both take. A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args)]
pub struct WriteOptions {
    /// Read and check every row, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// List rows that can't be read or have no place in --key, and go on, instead of stopping at the first
    #[arg(long)]
    pub skip_bad_rows: bool,
    #[command(flatten)]
    pub days: DayOptions,
    #[command(flatten)]
    pub keys: KeyOptions,
}

impl WriteOptions {
    /// `has_times` is as in [`Request`].
    pub fn request<'a>(&'a self, connection: &'a server::Options, has_times: bool) -> Request<'a> {
        Request { connection, keys: &self.keys, days: &self.days, dry_run: self.dry_run, has_times }
    }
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
    /// Let rosters grow however few rows they get, instead of stopping before much memory is wasted
    #[arg(long)]
    pub allow_sparse: bool,
}

/// Where and how a command wants to write.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub connection: &'a server::Options,
    pub keys: &'a KeyOptions,
    pub days: &'a DayOptions,
    pub dry_run: bool,
    /// Whether the source may have times, whose days depend on the zone.
    pub has_times: bool,
}

impl Request<'_> {
    /// What the options say of the keys.
    pub fn given(&self) -> Definition {
        let mut given = Definition::default();
        self.keys.layout.add_to(&mut given);
        self.days.add_to(&mut given);
        given.give(Opt::Also, &self.keys.also);
        given
    }
}

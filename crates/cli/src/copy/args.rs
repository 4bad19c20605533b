//! The options of `copy`.

use std::path::PathBuf;

use signin_commands::syntax::Opt;
use signin_engine::bucket::Bucket;
use signin_engine::shard::Shard;

use crate::dataset::Definition;
use crate::pipeline::{RangeOptions, Selection, WriteOptions};
use crate::server;

const EXAMPLES: &str = "\
Examples:
  signin-cli copy --from-key 'sign:%u:%Y%m' --key 'dau:%F'
  signin-cli copy --from-key 'sign:{%u}:%Y' --from-first-bit 1 \\
      --key 'dau:{b%b}:%F' --bucket-size 1000000
  signin-cli copy --from-url redis://old:6379 --from-key 'sign:%u:%Y%m' \\
      --key 'dau:%F' --ids dau:ids
  signin-cli copy --from-key 'sign:%u:%Y%m' --key 'dau:%F' --from yesterday";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub range: RangeOptions,
    #[command(flatten)]
    pub write: WriteOptions,
    #[command(flatten)]
    pub source: SourceOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The source")]
pub struct SourceOptions {
    /// The pattern of the rosters or histories to read, such as 'sign:%u:%Y%m'
    #[arg(long, value_name = "PATTERN")]
    pub from_key: String,
    #[command(flatten)]
    pub selection: Selection,
    /// Users in a bucket, for rosters with %b [default: as recorded]
    #[arg(long, value_name = "USERS", value_parser = |text: &str| Bucket::parse_size(text.as_bytes()))]
    from_bucket_size: Option<u64>,
    /// Shards, for rosters and an ID map with %b [default: as recorded]
    #[arg(long, value_name = "COUNT", conflicts_with = "from_bucket_size")]
    #[arg(value_parser = |text: &str| Shard::parse_count(text.as_bytes()))]
    from_shards: Option<u64>,
    /// The ID map of the rosters [default: as recorded]
    #[arg(long, value_name = "KEY", conflicts_with = "from_bucket_size")]
    from_ids: Option<String>,
    /// The day of bit 0, for a pattern without date fields [default: as recorded]
    #[arg(long, value_name = "DAY")]
    from_origin: Option<String>,
    /// The bit of the first day in a month or year history [default: as recorded, or 0]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    from_first_bit: Option<u8>,
    /// The server or cluster to read, in the form of --url. REDISCLI_AUTH is not sent to it [default: that of --url]
    #[arg(long, value_name = "URL", env = "SIGNIN_FROM_URL", hide_env_values = true)]
    from_url: Option<String>,
    /// As --cacert, for --from-url
    #[arg(long, value_name = "FILE", requires = "from_url")]
    from_cacert: Option<PathBuf>,
    /// As --cert, for --from-url
    #[arg(long, value_name = "FILE", requires_all = ["from_url", "from_cert_key"])]
    from_cert: Option<PathBuf>,
    /// As --cert-key, for --from-url
    #[arg(long, value_name = "FILE", requires = "from_cert")]
    from_cert_key: Option<PathBuf>,
}

impl SourceOptions {
    /// What the options say of the source's layout.
    pub fn given(&self) -> Definition {
        let mut given = Definition::default();
        for (option, number) in [(Opt::Bucket, self.from_bucket_size), (Opt::Shard, self.from_shards)] {
            given.give_for_each_part(option, number);
        }
        given.give(Opt::Ids, &self.from_ids);
        given.give(Opt::Origin, &self.from_origin);
        given.give(Opt::FirstBit, self.from_first_bit);
        given
    }

    /// How to reach the source, unless it lies on the server of `destination`.
    pub fn connection(&self, destination: &server::Options) -> Option<server::Options> {
        let certificates = [&self.from_cacert, &self.from_cert, &self.from_cert_key].map(Clone::clone);
        self.from_url.clone().map(|url| destination.for_another_server(url, certificates))
    }
}

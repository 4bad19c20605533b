//! The options that give a layout.

use signin_commands::syntax::Opt;
use signin_engine::bucket::Bucket;
use signin_engine::shard::Shard;

use super::definition::Definition;

// How `%b` divides the users. A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args, Default)]
pub struct SplitOptions {
    /// Users in a bucket, for a pattern with %b [default: as recorded]
    #[arg(long, value_name = "USERS", value_parser = |text: &str| Bucket::parse_size(text.as_bytes()))]
    bucket_size: Option<u64>,
    /// Shards for users that are any text, for a pattern and an ID map with %b [default: as recorded]
    #[arg(long, value_name = "COUNT", conflicts_with = "bucket_size")]
    #[arg(value_parser = |text: &str| Shard::parse_count(text.as_bytes()))]
    shards: Option<u64>,
}

impl SplitOptions {
    pub fn add_to(&self, definition: &mut Definition) {
        for (option, number) in [(Opt::Bucket, self.bucket_size), (Opt::Shard, self.shards)] {
            definition.give_for_each_part(option, number);
        }
    }
}

// All that says what a bit means.
#[derive(clap::Args, Default)]
pub struct LayoutOptions {
    #[command(flatten)]
    split: SplitOptions,
    /// ID map that gives a roster's bits to users that are any text, such as UUIDs or 64-bit IDs [default: as recorded]
    #[arg(long, value_name = "KEY", conflicts_with = "bucket_size")]
    ids: Option<String>,
    /// The day of bit 0, for a pattern without date fields [default: as recorded]
    #[arg(long, value_name = "DAY")]
    origin: Option<String>,
    /// The bit of the first day in a month or year history [default: as recorded, or 0]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    first_bit: Option<u8>,
}

impl LayoutOptions {
    pub fn add_to(&self, definition: &mut Definition) {
        self.split.add_to(definition);
        definition.give(Opt::Ids, &self.ids);
        definition.give(Opt::Origin, &self.origin);
        definition.give(Opt::FirstBit, self.first_bit);
    }
}

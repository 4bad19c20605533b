//! Options and value parsers that several subcommands share.

use signin_commands::syntax::Opt;
use signin_engine::zone::{DayStart, Zone};

use crate::dataset::Definition;

/// The highest value of `--buckets`.
pub const MAX_BUCKETS: u64 = 1_000_000;

// Where days begin. A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args)]
pub struct DayOptions {
    /// Time zone of the days, such as Asia/Shanghai or +08:00 [default: as recorded, or the server's signin.timezone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = checked(Zone::parse))]
    pub tz: Option<String>,
    /// When a day begins [default: as recorded, or the server's signin.day-start]
    #[arg(long, value_name = "HH:MM", value_parser = checked(DayStart::parse))]
    pub day_start: Option<String>,
}

impl DayOptions {
    pub fn add_to(&self, definition: &mut Definition) {
        definition.give(Opt::Tz, &self.tz);
        definition.give(Opt::DayStart, &self.day_start);
    }

    /// The same as options of a module command.
    pub fn words(&self) -> Vec<String> {
        [option(Opt::Tz, &self.tz), option(Opt::DayStart, &self.day_start)].concat()
    }
}

/// A module command's option, once before each of `values`.
pub fn option(option: Opt, values: impl IntoIterator<Item: ToString>) -> Vec<String> {
    values.into_iter().flat_map(|value| [option.keyword().to_owned(), value.to_string()]).collect()
}

/// Keeps an argument as text if `parse` accepts it.
pub fn checked<T>(
    parse: fn(&[u8]) -> signin_engine::Result<T>,
) -> impl Fn(&str) -> signin_engine::Result<String> + Clone {
    move |text| parse(text.as_bytes()).map(|_| text.to_owned())
}

//! Options and value parsers that several subcommands share.

use signin_commands::syntax::Opt;
use signin_engine::bucket::Bucket;
use signin_engine::zone::{DayStart, Zone};

/// Where days begin, if not where the server's settings say.
#[derive(clap::Args)]
pub struct DayOptions {
    /// Time zone of the days, such as Asia/Shanghai or +08:00 [default: the server's signin.timezone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = checked(Zone::parse))]
    pub tz: Option<String>,
    /// When a day begins [default: the server's signin.day-start]
    #[arg(long, value_name = "HH:MM", value_parser = checked(DayStart::parse))]
    pub day_start: Option<String>,
}

impl DayOptions {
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

/// Reads the value of `--bucket-size`.
pub fn bucket_size(text: &str) -> signin_engine::Result<u64> {
    Bucket::parse_size(text.as_bytes())
}

//! The options of `serve`.

use std::net::SocketAddr;

use crate::report;

const EXAMPLES: &str = "\
Examples:
  signin-cli serve --key 'sign:%Y%m%d'
  signin-cli serve --key 'sign:{b%b}:%Y%m%d' --buckets 16 --from today-90 \\
      --listen 10.0.0.5:9379 --refresh 300";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The IP address and port to answer on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9379")]
    pub listen: SocketAddr,
    /// How long figures are shown before they are read again
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub refresh: u32,
    /// A further name that requests may have in their Host header, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    #[command(flatten)]
    pub report: report::Options,
}

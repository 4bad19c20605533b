//! The options that choose the days to read.

use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::{Result, ensure};

// A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args)]
pub struct RangeOptions {
    /// The first day, such as 2025-01-06, 2025-01, today-30 or last-month [default: the first with check-ins]
    #[arg(long, value_name = "DAY")]
    from: Option<String>,
    /// The last day [default: the last with check-ins]
    #[arg(long, value_name = "DAY")]
    to: Option<String>,
}

impl RangeOptions {
    pub fn days(&self, clock: &Clock) -> Result<Span> {
        let end = |text: &Option<String>, option: &str| match text {
            Some(text) => clock.parse_day_or_period(text.as_bytes()).map_err(|error| error.about(option)),
            None => Ok(Span::ALL),
        };
        let days = Span::new(end(&self.from, "--from")?.first.max(Day::FIRST), end(&self.to, "--to")?.last);
        ensure!(!days.is_empty(), "--from is {}, which is after --to, {}", days.first, days.last);
        Ok(days)
    }
}

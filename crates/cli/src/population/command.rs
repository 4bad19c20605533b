//! The population commands, and what each takes before its options.

use clap::ValueEnum;

/// A command about everyone in a roster. The comment on each is its line in `query --help`.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Command {
    /// key from to: distinct users
    #[value(alias = "SIGNIN.ACTIVE")]
    Active,
    /// key from to [BY period] [WINDOW n]: users in each period
    #[value(alias = "SIGNIN.TREND")]
    Trend,
    /// key from to [BY period] [AFTER list | PERIODS n] [COHORT pattern] [NEW]: who came back
    #[value(alias = "SIGNIN.RETENTION")]
    Retention,
    /// key from to [LEVELS list]: users in each tier
    #[value(alias = "SIGNIN.TIERS")]
    Tiers,
    /// key from to: users by their number of days
    #[value(alias = "SIGNIN.FREQUENCY")]
    Frequency,
    /// key [DAY day] [rules]: users by the length of their streak
    #[value(alias = "SIGNIN.STREAKS")]
    Streaks,
    /// key n [DAY day] [rules]: the longest streaks
    #[value(alias = "SIGNIN.TOP")]
    Top,
    /// key from to [BY period]: new, returning, resurrected and dormant users
    #[value(alias = "SIGNIN.LIFECYCLE")]
    Lifecycle,
    /// key DAYS from to min max ...: how many users match
    #[value(alias = "SIGNIN.SEGMENT")]
    Segment,
    /// key [0] DAYS from to min max ...: all users who match
    #[value(alias = "SIGNIN.SCAN")]
    Scan,
    /// key dest DAYS from to min max ... [EX seconds]: save who matches, in each bucket
    #[value(alias = "SIGNIN.STORE")]
    Store,
}

impl Command {
    /// The command's full name, such as `SIGNIN.ACTIVE`.
    pub fn name(self) -> String {
        format!("SIGNIN.{self:?}").to_uppercase()
    }

    /// How many arguments stand between the key and the options.
    pub fn operands(self) -> usize {
        match self {
            Self::Streaks | Self::Segment => 0,
            Self::Top | Self::Scan | Self::Store => 1,
            Self::Active | Self::Trend | Self::Retention | Self::Tiers | Self::Frequency | Self::Lifecycle => 2,
        }
    }
}

//! The options that commands draw on, and how each is written.

use std::fmt;

use Value::{Integer, Key, Keys, Many, Pattern, Text};

/// The most users in a batch, a page or a leaderboard.
pub const MAX_USERS: usize = 10_000;

/// The most keys in one list.
pub const MAX_KEYS: usize = 256;

/// An argument, by its name in the docs.
#[derive(Clone, Copy)]
pub enum Value {
    Text(&'static str),
    Integer(&'static str),
    /// The name of one key that holds a bit or an entry for each user. Every bucket has such a key of its own.
    Key(&'static str),
    /// A pattern of keys.
    Pattern(&'static str),
    /// In an option, as many as the value before it says; otherwise all that are left.
    Many(&'static str),
    /// In an option, as many of [`Self::Key`] as the value before it says.
    Keys(&'static str),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Text(name) | Integer(name) | Key(name) | Pattern(name) => f.write_str(name),
            Many(name) | Keys(name) => write!(f, "{name}..."),
        }
    }
}

pub const RANGE: &[Value] = &[Text("from"), Text("to")];

/// How one option is written.
pub struct Syntax {
    pub keyword: &'static str,
    pub values: &'static [Value],
    /// How often it may be given.
    pub most: usize,
}

impl Syntax {
    /// If the values are a count and a list of so many, the most that the list may have.
    #[inline]
    pub fn longest_list(&self) -> Option<usize> {
        match self.values {
            [_, Many(_)] => Some(MAX_USERS),
            [_, Keys(_)] => Some(MAX_KEYS),
            _ => None,
        }
    }
}

macro_rules! options {
    ($($option:ident: $keyword:literal $values:tt x $most:literal,)+) => {
        /// An option of any command.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opt { $($option),+ }

        impl Opt {
            /// The option with this keyword, in any letter case.
            #[inline]
            pub fn named(word: &[u8]) -> Option<Self> {
                $(if word.eq_ignore_ascii_case($keyword.as_bytes()) { return Some(Self::$option); })+
                None
            }
        }

        const SYNTAX: &[Syntax] = &[$(Syntax { keyword: $keyword, values: &$values, most: $most }),+];
    };
}

// Each line gives the keyword, the values that follow it, and how often it may be given.
options! {
    User: "USER" [Text("id")] x 1,
    Users: "USERS" [Integer("n"), Many("id")] x 1,
    Tz: "TZ" [Text("zone")] x 1,
    DayStart: "DAYSTART" [Text("hh:mm")] x 1,
    WeekStart: "WEEKSTART" [Text("weekday")] x 1,
    FirstBit: "FIRSTBIT" [Integer("0|1")] x 1,
    Origin: "ORIGIN" [Text("day")] x 1,
    Bucket: "BUCKET" [Integer("index"), Integer("size")] x 1,
    Ids: "IDS" [Key("map")] x 1,
    Shard: "SHARD" [Integer("index"), Integer("count")] x 1,
    Dates: "DATES" [Integer("n"), Many("day")] x 1,
    Day: "DAY" [Text("day")] x 1,
    Also: "ALSO" [Pattern("pattern")] x 8,
    Keep: "KEEP" [Integer("days")] x 1,
    WithStreak: "WITHSTREAK" [] x 1,
    WithOrder: "WITHORDER" [] x 1,
    Log: "LOG" [Key("stream")] x 1,
    Total: "TOTAL" [] x 1,
    Grace: "GRACE" [] x 1,
    Excuse: "EXCUSE" [Pattern("pattern")] x 8,
    Rest: "REST" [Text("weekday,...")] x 1,
    Gap: "GAP" [Integer("n")] x 1,
    Since: "SINCE" [Text("day")] x 1,
    By: "BY" [Text("day|week|month")] x 1,
    Min: "MIN" [Text("days|all")] x 1,
    Levels: "LEVELS" [Text("name:days,...")] x 1,
    Bits: "BITS" [] x 1,
    Filter: "FILTER" [Key("bitmap")] x 32,
    Exclude: "EXCLUDE" [Key("bitmap")] x 32,
    AnyOf: "ANYOF" [Integer("n"), Keys("bitmap")] x 32,
    Split: "SPLIT" [Integer("n"), Keys("bitmap")] x 1,
    Step: "STEP" [Pattern("pattern")] x 7,
    Within: "WITHIN" [Integer("days")] x 1,
    Window: "WINDOW" [Integer("periods")] x 1,
    After: "AFTER" [Text("n,n-m,n+,...")] x 1,
    Periods: "PERIODS" [Integer("n")] x 1,
    Cohort: "COHORT" [Pattern("pattern")] x 1,
    New: "NEW" [] x 1,
    Until: "UNTIL" [Text("day")] x 1,
    Days: "DAYS" [Text("from"), Text("to"), Integer("min"), Text("max")] x 32,
    In: "IN" [Pattern("pattern")] x 32,
    Streak: "STREAK" [Integer("min"), Text("max")] x 1,
    Range: "RANGE" [Text("from"), Text("to")] x 1,
    Count: "COUNT" [Integer("n")] x 1,
    Ex: "EX" [Integer("seconds")] x 1,
    Replace: "REPLACE" [] x 1,
}

impl Opt {
    #[inline]
    pub fn syntax(self) -> &'static Syntax {
        &SYNTAX[self as usize]
    }

    pub fn keyword(self) -> &'static str {
        self.syntax().keyword
    }

    /// As in `BUCKET index size`.
    pub fn usage(self) -> String {
        self.syntax().values.iter().fold(self.keyword().into(), |usage, value| format!("{usage} {value}"))
    }

    pub fn is_required(self) -> bool {
        self == Self::Step
    }
}

/// A set of options, with a bit for each.
#[derive(Clone, Copy, Default)]
pub struct OptionSet([u64; SYNTAX.len().div_ceil(64)]);

impl OptionSet {
    /// All options of some groups.
    pub const fn of(mut groups: &[&[Opt]]) -> Self {
        let mut set = Self([0; SYNTAX.len().div_ceil(64)]);
        while let [group, other_groups @ ..] = groups {
            let mut options = *group;
            while let [option, other_options @ ..] = options {
                set.insert(*option);
                options = other_options;
            }
            groups = other_groups;
        }
        set
    }

    #[inline]
    pub const fn insert(&mut self, option: Opt) {
        self.0[option as usize / 64] |= 1 << (option as usize % 64);
    }

    #[inline]
    pub fn contains(self, option: Opt) -> bool {
        self.0[option as usize / 64] & 1 << (option as usize % 64) != 0
    }
}

/// What says which moment is which day.
pub const CLOCK: &[Opt] = &[Opt::Tz, Opt::DayStart];
/// What says which bit of a roster is which user.
pub const NUMBERING: &[Opt] = &[Opt::Bucket, Opt::Ids, Opt::Shard];
/// What says which bit of a history is which day.
pub const HISTORY: &[Opt] = &[Opt::FirstBit, Opt::Origin];
/// The user or users that a call is about.
pub const WHO: &[Opt] = &[Opt::User, Opt::Users];
/// Who counts in a report.
pub const AUDIENCE: &[Opt] = &[Opt::Filter, Opt::AnyOf, Opt::Exclude];
/// What a report that only counts is broken down by.
pub const SPLIT: &[Opt] = &[Opt::Split];
pub const PERIOD: &[Opt] = &[Opt::By, Opt::WeekStart];
pub const STREAK_RULES: &[Opt] =
    &[Opt::Day, Opt::Grace, Opt::Excuse, Opt::Rest, Opt::Gap, Opt::Since, Opt::By, Opt::WeekStart, Opt::Min];
/// What a segment is made of.
pub const CONDITIONS: &[Opt] = &[Opt::Days, Opt::In, Opt::Streak];
/// What a record enforces, in the order in which it is stored.
pub const LAYOUT: &[Opt] = &[Opt::FirstBit, Opt::Origin, Opt::Bucket, Opt::Ids, Opt::Shard];
/// What a definition gives to calls that don't say otherwise, in the order in which it is stored.
pub const DEFAULTS: &[Opt] =
    &[Opt::Tz, Opt::DayStart, Opt::WeekStart, Opt::Keep, Opt::Also, Opt::Excuse, Opt::Rest, Opt::Gap];

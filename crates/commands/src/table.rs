//! The table of commands, and the one function that runs a call.

use signin_engine::Result;
use signin_engine::text::strip_word;

use crate::call::Call;
use crate::commands::{checkin, clear, convert, define, forget, helpers, one_user, reports, segments, store};
use crate::declaration::Declaration;
use crate::keyspace::Keyspace;
use crate::options::{Accepted, Words};
use crate::record::Record;
use crate::reply::Reply;
use crate::request::{Prepared, Request, read, write};
use crate::settings::Settings;

/// Gets each command's index as a constant, from which the module makes an entry point for each.
pub trait Visitor {
    fn visit<const INDEX: usize>(&mut self);
}

macro_rules! commands {
    ($($runner:ident $file:ident::$command:ident,)+) => {
        /// Names a command.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($command),+ }

        impl Command {
            /// All commands, each at its index.
            pub const ALL: &[Self] = &[$(Self::$command),+];

            pub fn visit_all(visitor: &mut impl Visitor) {
                $(visitor.visit::<{ Self::$command as usize }>();)+
            }

            #[inline]
            pub fn declaration(self) -> &'static Declaration {
                static DECLARATIONS: &[Declaration] = &[$($file::$command::DECLARATION),+];
                &DECLARATIONS[self as usize]
            }

            /// Runs a call. `words` are those after the command's name, and `now` is in Unix seconds. The future is
            /// pending whenever the keyspace has asked for a pause, and goes on when it is polled again.
            pub async fn execute(
                self,
                words: Words<'_>,
                settings: &Settings,
                now: i64,
                keyspace: &mut impl Keyspace,
                reply: &mut Reply,
            ) -> Result<()> {
                let mut prepared = Prepared::Ready;
                loop {
                    let record = match words.first() {
                        Some(pattern) if self.uses_definition() => Record::read(keyspace, pattern)?,
                        _ => None,
                    };
                    let record_words;
                    let mut call = Call::new(settings, now);
                    call.read(self.declaration(), self.accepted_options(), words)?;
                    if let Some(record) = &record {
                        record_words = record.option_words();
                        call.add_record(record, &record_words)?;
                    }
                    prepared = match self {
                        $(Self::$command => $runner::<$file::$command>(&call, keyspace, reply, prepared).await?,)+
                    };
                    if prepared == Prepared::Ready {
                        return Ok(());
                    }
                }
            }

            #[inline]
            fn accepted_options(self) -> &'static Accepted<'static> {
                static ACCEPTED: &[Accepted] = &[$(Accepted::new($file::$command::DECLARATION.options)),+];
                &ACCEPTED[self as usize]
            }

            #[inline]
            fn uses_definition(self) -> bool {
                [$($file::$command::USES_DEFINITION),+][self as usize]
            }
        }
    };
}

// Each line says whether the command reads or writes, and where its type is.
commands! {
    write define::Define,
    read define::Describe,
    write checkin::CheckIn,
    write clear::Clear,
    write forget::Forget,
    read one_user::Checked,
    read one_user::Streak,
    read one_user::RangeCount,
    read one_user::Tier,
    read one_user::Calendar,
    read one_user::Stats,
    read reports::Active,
    read reports::Trend,
    read reports::Retention,
    read reports::Tiers,
    read reports::Frequency,
    read reports::Streaks,
    read reports::Top,
    read reports::Rank,
    read reports::Lifecycle,
    read reports::Funnel,
    read segments::Segment,
    read segments::Scan,
    write store::Store,
    read helpers::Keys,
    read helpers::Bucket,
    read helpers::Shard,
    read helpers::Id,
    write convert::Convert,
}

impl Command {
    /// The command with this name, in any letter case, with or without `SIGNIN.`.
    pub fn named(name: &[u8]) -> Option<Self> {
        let name = strip_word(name, "SIGNIN.").unwrap_or(name);
        Self::ALL.iter().copied().find(|command| command.short_name().as_bytes().eq_ignore_ascii_case(name))
    }

    /// The name without `SIGNIN.`.
    pub fn short_name(self) -> &'static str {
        self.declaration().name.trim_start_matches("SIGNIN.")
    }
}

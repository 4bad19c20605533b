//! The options that say which of a pattern's keys are to be read.

use signin_engine::pattern::holds_field;
use wildmatch::WildMatch;

use super::names::KeyNames;

// A doc comment here would replace the subcommand's description in `--help`.
#[derive(clap::Args, Clone, Default)]
pub struct Selection {
    /// Leave out these keys: a glob with * and ?, such as 'sign:count:*', or a pattern, such as 'sign:%F'; may be repeated
    #[arg(long, value_name = "GLOB")]
    skip_keys: Vec<KeySet>,
    /// Read these keys as histories even if they look like counters or like keys of another pattern; may be repeated
    #[arg(long, value_name = "GLOB")]
    keep_keys: Vec<KeySet>,
}

impl Selection {
    /// Takes every key of the pattern for what its name says.
    pub fn keeping_all() -> Self {
        Self { skip_keys: Vec::new(), keep_keys: vec!["*".into()] }
    }

    pub fn skips(&self, name: &[u8]) -> bool {
        self.skip_keys.iter().any(|set| set.contains(name))
    }

    pub fn keeps(&self, name: &[u8]) -> bool {
        self.keep_keys.iter().any(|set| set.contains(name))
    }
}

/// The names that one of the options stands for.
#[derive(Clone)]
pub enum KeySet {
    Glob(WildMatch),
    /// No glob can tell the roster `sign:20250106` from the history `sign:20259999`, but a pattern can.
    Pattern(KeyNames),
}

impl From<&str> for KeySet {
    fn from(text: &str) -> Self {
        match holds_field(text.as_bytes()) {
            true => Self::Pattern(KeyNames::new(text.as_bytes())),
            false => Self::Glob(WildMatch::new(text)),
        }
    }
}

impl KeySet {
    pub fn contains(&self, name: &[u8]) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(&String::from_utf8_lossy(name)),
            Self::Pattern(names) => names.read(name).is_some(),
        }
    }
}

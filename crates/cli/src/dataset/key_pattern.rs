//! A pattern as the user wrote it, which may have `%b`.

use signin_commands::syntax::{NUMBERING, Opt};
use signin_engine::pattern::{Layout, Pattern, Template};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

/// The name or pattern that `text` gives one part. A text without `%b` is the same in all.
pub fn fill(text: &str, part: u64) -> Result<Vec<u8>> {
    let text = text.as_bytes();
    if Template::is_meant(text) { Template::parse(text)?.fill(part) } else { Ok(text.into()) }
}

/// The value of `--key`, `--also` or `--excuse`.
#[derive(Clone)]
pub struct KeyPattern {
    pub text: String,
    /// Whether it has `%b`.
    pub is_template: bool,
    /// The pattern of part 0.
    pub parsed: Pattern<'static>,
}

impl KeyPattern {
    pub fn new(text: &str) -> Result<Self> {
        let parsed = Pattern::parse(&fill(text, 0)?)?.into_owned();
        Ok(Self { text: text.into(), is_template: Template::is_meant(text.as_bytes()), parsed })
    }

    pub fn is_roster(&self) -> bool {
        self.parsed.layout() == Layout::Roster
    }

    /// The layout options that have a meaning for these keys.
    pub fn layout_options(&self) -> &'static [Opt] {
        match self.parsed.layout() {
            Layout::Roster => NUMBERING,
            Layout::Month | Layout::Year => &[Opt::FirstBit],
            Layout::Plain => &[Opt::Origin],
        }
    }

    /// Refuses a pattern whose keys and bits don't say which user and which day they stand for.
    pub fn check_tells_users_and_days(&self, has_origin: bool) -> Result<()> {
        let shown = self.quoted();
        ensure!(
            self.is_roster() || self.parsed.has_user(),
            "{shown} would put all users in one history; add %u, or use a key a day, as in sign:%Y%m%d"
        );
        ensure!(
            self.parsed.layout() != Layout::Plain || has_origin,
            "{shown} has no date fields, so it needs --origin, the day of bit 0"
        );
        Ok(())
    }

    /// For a message.
    pub fn quoted(&self) -> Quoted<'_> {
        Quoted(self.text.as_bytes())
    }
}

//! Refuses a user whose text would give their history the name of something else.

use signin_engine::day::Day;
use signin_engine::ids::{check_not_a_part, is_part_name};
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{MAX_TEXT, is_pattern_of_users};
use signin_engine::slot::slot;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use crate::dataset::KeyPattern;
use crate::pipeline::source::KeyNames;

/// The histories that one check-in writes.
pub struct HistoryNames {
    histories: Vec<Keys<'static>>,
    /// The rosters and the ID map that are written too, if some user could spell their names.
    taken: Vec<KeyNames>,
    on_cluster: bool,
}

impl HistoryNames {
    pub fn new(patterns: &[KeyPattern], map: Option<&str>, on_cluster: bool) -> Self {
        let (rosters, histories): (Vec<_>, Vec<_>) = patterns.iter().partition(|pattern| pattern.is_roster());
        let others = rosters.iter().map(|roster| &roster.text[..]).chain(map);
        let can_be_spelled =
            |other: &KeyNames| histories.iter().any(|history| KeyNames::new(history.text.as_bytes()).includes(other));
        Self {
            taken: others.map(|text| KeyNames::new(text.as_bytes())).filter(can_be_spelled).collect(),
            histories: histories.iter().map(|history| Keys::new(history.parsed.clone())).collect(),
            on_cluster,
        }
    }

    /// Checks the names of the histories that have the `day` of `user`.
    #[inline]
    pub fn check(&self, user: &[u8], day: Day) -> Result<()> {
        let is_ordinary = || !user.iter().any(|byte| b"%{}".contains(byte)) && !is_part_name(user);
        if self.histories.is_empty() || self.taken.is_empty() && is_ordinary() {
            return Ok(());
        }
        ensure!(user.len() <= MAX_TEXT, "the user has {} bytes; the limit is {MAX_TEXT}", user.len());
        self.histories.iter().try_for_each(|keys| {
            keys.with_name(keys.key(day), User { text: user, ..User::UNNAMED }, |name| self.check_name(name, keys))
        })
    }

    fn check_name(&self, name: &[u8], keys: &Keys) -> Result<()> {
        let shown = Quoted(name);
        ensure!(
            !is_pattern_of_users(name),
            "this user's key would be {shown}, which is itself a pattern and kept for its definition"
        );
        ensure!(
            self.taken.iter().all(|other| other.read(name).is_none()),
            "this user's key would be {shown}, which is the name of a roster or of the ID map"
        );
        ensure!(
            !self.on_cluster || keys.pattern.has_field_in_tag() || slot(name) == slot(keys.pattern.text()),
            "this user's key would be {shown}, which has another hash tag than its pattern"
        );
        check_not_a_part(name)
    }
}

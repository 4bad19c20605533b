//! Activity tiers: `low:1,regular:2,high:6`.

use smallvec::SmallVec;

use crate::day::MAX_DAYS;
use crate::text::{Quoted, items, number, split_once};
use crate::{Result, ensure, error};

/// The tier below the first level.
pub const INACTIVE: &[u8] = b"inactive";
const MAX_LEVELS: usize = 100;
const MAX_NAME: usize = 128;

/// Tier names, each with the least number of days that it needs, in ascending order.
///
/// ```
/// use signin_engine::tiers::Tiers;
///
/// let tiers = Tiers::parse(b"low:1,high:6")?;
/// assert_eq!(tiers.name(5), b"low");
/// assert_eq!(tiers.name(0), b"inactive");
/// # Ok::<(), signin_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tiers<'a>(SmallVec<[Level<&'a [u8]>; 4]>);

/// One tier. Its name is borrowed from a call or owned by the settings.
#[derive(Clone, Debug)]
struct Level<Name> {
    name: Name,
    least_days: u32,
}

impl<'a> Tiers<'a> {
    /// Reads a list such as `low:1,regular:2,high:6`.
    pub fn parse(list: &'a [u8]) -> Result<Self> {
        let mut levels = SmallVec::<[Level<&[u8]>; 4]>::new();
        for item in items(list) {
            let (name, days) = split_once(item, b':')
                .map(|(name, days)| (name.trim_ascii(), days.trim_ascii()))
                .filter(|(name, _)| !name.is_empty())
                .ok_or_else(|| error!("{} is not name:days; write tiers like low:1,regular:2,high:6", Quoted(item)))?;
            let days = number(days, 1..=MAX_DAYS as u64)? as u32;
            ensure!(levels.len() < MAX_LEVELS, "the limit is {MAX_LEVELS} tiers");
            ensure!(name.len() <= MAX_NAME, "a tier's name has at most {MAX_NAME} bytes");
            ensure!(name != INACTIVE, "'inactive' is the tier below the first; choose another name");
            ensure!(levels.iter().all(|level| level.name != name), "the tier {} is named twice", Quoted(name));
            ensure!(
                levels.last().is_none_or(|level| level.least_days < days),
                "days must be ascending, but {} needs no more than the tier before it",
                Quoted(name)
            );
            levels.push(Level { name, least_days: days });
        }
        Ok(Self(levels))
    }

    /// All names, `inactive` first.
    pub fn names(&self) -> impl Iterator<Item = &'a [u8]> {
        std::iter::once(INACTIVE).chain(self.0.iter().map(|level| level.name))
    }

    /// The index in [`Self::names`] of the highest tier that `days` reaches.
    #[inline]
    pub fn rank(&self, days: u32) -> usize {
        self.0.iter().filter(|level| level.least_days <= days).count()
    }

    /// The name of the highest tier that `days` reaches.
    #[inline]
    pub fn name(&self, days: u32) -> &'a [u8] {
        self.rank(days).checked_sub(1).map_or(INACTIVE, |index| self.0[index].name)
    }
}

/// Tiers whose thresholds are days out of seven, and can be scaled to a range of any length.
#[derive(Clone, Debug, Default)]
pub struct WeeklyTiers(Vec<Level<Vec<u8>>>);

impl WeeklyTiers {
    /// Reads a list of tiers, none of which may need more than seven days.
    pub fn parse(list: &[u8]) -> Result<Self> {
        let tiers = Tiers::parse(list)?;
        ensure!(
            tiers.0.iter().all(|level| level.least_days <= 7),
            "these tiers count days out of 7; for longer ranges, use LEVELS in the call"
        );
        Ok(Self(
            tiers.0.iter().map(|level| Level { name: level.name.to_vec(), least_days: level.least_days }).collect(),
        ))
    }

    /// The tiers for a range of `days`. Thresholds are rounded up, except that one day stays one day, so that any
    /// activity at all keeps a user out of `inactive`.
    #[inline]
    pub fn scaled(&self, days: usize) -> Tiers<'_> {
        let scale = |least: u32| if least == 1 { 1 } else { (least * days as u32).div_ceil(7) };
        Tiers(self.0.iter().map(|level| Level { name: &level.name[..], least_days: scale(level.least_days) }).collect())
    }
}

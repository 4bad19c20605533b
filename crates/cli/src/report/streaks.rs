//! The streaks that were running on the report's last day.

use redis::Value;
use signin_commands::syntax::Opt;
use signin_commands::table::Command;

use super::range::Range;
use super::source::{Source, name_of};
use crate::failure::Result;
use crate::options::option;

const TOP_STREAKS: usize = 10;
/// The shortest streak in each group of lengths.
const GROUP_STARTS: [u64; 9] = [1, 2, 3, 4, 7, 14, 30, 60, 100];

/// How long users' streaks are, and who has the longest.
pub struct Streaks {
    pub lengths: Vec<Lengths>,
    /// The users with the longest streaks, each with their number of days.
    pub top: Vec<(String, u64)>,
}

/// The users whose streaks have from `least` to `most` days.
pub struct Lengths {
    pub least: u64,
    /// `None` in the group that has no upper end.
    pub most: Option<u64>,
    pub users: u64,
}

impl Streaks {
    pub fn read(source: &mut Source, range: &Range) -> Result<Self> {
        let mut rules = vec![option(Opt::Day, [range.days.last])];
        if range.days.last == range.today {
            // A user who has not come yet today has not lost their streak.
            rules.push(vec![Opt::Grace.keyword().into()]);
        }
        let top: Vec<(Value, u64)> = source.ask(Command::Top, &[&TOP_STREAKS], &rules)?;
        let users_by_length: Vec<(u64, u64)> = source.ask(Command::Streaks, &[], &rules)?;
        Ok(Self {
            lengths: grouped(&users_by_length),
            top: top.into_iter().map(|(user, length)| Ok((name_of(user)?, length))).collect::<Result<_>>()?,
        })
    }
}

/// Adds up the rows of STREAKS by group, up to the group that has the longest streak.
fn grouped(users_by_length: &[(u64, u64)]) -> Vec<Lengths> {
    let longest = users_by_length.last().map_or(0, |(length, _)| *length);
    let groups = GROUP_STARTS.into_iter().enumerate().take_while(|(_, least)| *least <= longest);
    let lengths = |(index, least): (usize, u64)| {
        let most = GROUP_STARTS.get(index + 1).map(|next| next - 1);
        let rows = users_by_length.iter().filter(|(length, _)| (least..=most.unwrap_or(longest)).contains(length));
        Lengths { least, most, users: rows.map(|(_, users)| users).sum() }
    };
    groups.map(lengths).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_streak_is_in_one_group() {
        let groups = super::grouped(&[(1, 9), (4, 2), (6, 3), (7, 1)]);
        let groups: Vec<_> = groups.iter().map(|group| (group.least, group.most, group.users)).collect();
        assert_eq!(groups, [(1, Some(1), 9), (2, Some(2), 0), (3, Some(3), 0), (4, Some(6), 5), (7, Some(13), 1)]);
    }
}

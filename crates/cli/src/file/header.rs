//! Which of a header's cells name the user and the day.

use signin_engine::text::Quoted;

use super::records::Record;
use crate::failure::{Result, failure};

/// Names in lower case and without punctuation, from the surest rank to the least sure.
type Ranks = &'static [&'static str];

/// Not `id`, which is more often the row's own number.
const USER_NAMES: Ranks = &[
    "userid uid 用户id 用户编号",
    "memberid customerid accountid playerid clientid visitorid distinctid employeeid studentid useruuid 会员id",
    "user member customer account player userno usernumber 用户 会员",
    "username uuid openid email login 用户名",
];
/// In a file with one row for each user, `id` is the user's.
const USER_TABLE_NAMES: Ranks = &[USER_NAMES[0], USER_NAMES[1], "id", USER_NAMES[2], USER_NAMES[3]];
const DAY_NAMES: Ranks = &[
    "signdate signindate signday signinday checkindate checkinday 签到日期 打卡日期",
    "signtime signintime signedat signedinat signinat checkintime checkinat checkedinat checkedin 签到时间 打卡时间",
    "day date dt eventdate activitydate logindate visitdate 日期",
    "timestamp datetime ts eventtime eventtimestamp logintime occurredat",
    "time createdat created createdon createtime createdtime createdate createddate gmtcreate 时间 创建时间",
];

/// A column that is looked for: by the name or number that was given, or else by its usual names.
#[derive(Clone, Copy)]
pub struct ColumnQuery<'a> {
    option: &'static str,
    given: Option<&'a str>,
    usual: Ranks,
}

impl<'a> ColumnQuery<'a> {
    pub fn user(given: Option<&'a str>) -> Self {
        Self { option: "--user", given, usual: USER_NAMES }
    }

    /// The user in a file that has no days.
    pub fn user_of_table(given: Option<&'a str>) -> Self {
        Self { option: "--user", given, usual: USER_TABLE_NAMES }
    }

    pub fn value(given: &'a str) -> Self {
        Self { option: "--split", given: Some(given), usual: &[] }
    }

    pub fn day(given: Option<&'a str>) -> Self {
        Self { option: "--day", given, usual: DAY_NAMES }
    }

    /// The column's index, if it was given by number.
    pub fn position(self) -> Option<usize> {
        self.given?.parse::<usize>().ok()?.checked_sub(1)
    }

    /// The columns of `row` that have the surest name.
    pub fn candidates(self, row: &Record) -> Vec<usize> {
        if let Some(position) = self.position() {
            return Vec::from_iter((position < row.len()).then_some(position));
        }
        let with = |test: &dyn Fn(&[u8]) -> bool| {
            Some((0..row.len()).filter(|index| test(row.cell(*index))).collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
        };
        let found = match self.given {
            Some(name) => with(&|cell| cell == name.as_bytes())
                .or_else(|| with(&|cell| !cell.is_empty() && plain(cell) == plain(name.as_bytes()))),
            None => self.usual.iter().find_map(|rank| with(&|cell| rank.split(' ').any(|name| name == plain(cell)))),
        };
        found.unwrap_or_default()
    }

    /// The only one of `candidates`, which has at least one.
    pub fn choose(self, row: &Record, candidates: &[usize]) -> Result<usize> {
        let [first, second, ..] = *candidates else { return Ok(candidates[0]) };
        Err(failure!(
            File,
            "line {}: both {} (column {}) and {} (column {}) could be meant; choose one with {}",
            row.line,
            Quoted(row.cell(first)),
            first + 1,
            Quoted(row.cell(second)),
            second + 1,
            self.option
        ))
    }
}

/// The name in lower case and without punctuation, so that `User ID`, `user_id` and `userId` are the same.
fn plain(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

//! Which of a header's names are those of the user, the day and the other columns that an import reads.

use std::borrow::Cow;
use std::collections::BTreeMap;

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

/// A name such as `BuyerNo` ends in one of these people and, directly after it, one of these words for a number.
const PEOPLE: &str = "user usr customer cust member account player client visitor employee student subscriber buyer \
    patient person author actor learner reviewer participant";
const NUMBER_WORDS: &str = "id no nr num number key uuid guid code";
const CHINESE_PEOPLE: [&str; 5] = ["用户", "会员", "客户", "员工", "学员"];
const CHINESE_NUMBER_WORDS: [&str; 3] = ["id", "编号", "账号"];
/// A name such as `OrderDate` or `date_of_visit` ends or begins with one of these.
const LAST_DAY_WORDS: &str = "date day time timestamp datetime ts dt at on utc";
const FIRST_DAY_WORDS: &str = "date timestamp datetime time";
/// Dates that are about a user or a row, and no day on which the user came.
const NOT_VISITS: [&str; 22] = [
    "birth", "expir", "updat", "modif", "delet", "regist", "signup", "join", "hire", "due", "first", "last", "export",
    "load", "cancel", "valid", "生日", "出生", "更新", "修改", "注册", "过期",
];

/// What a column is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    User,
    /// The user in a file that has no days.
    UserOfTable,
    Day,
    Value,
    Condition,
}

/// How far a name may be from the usual or the given one.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// It differs only in case and punctuation.
    Same,
    /// It may also have a prefix such as `properties.`, or be made like `OrderDate`.
    Similar,
}

/// A column that is looked for: by the name or number that was given, or else by its usual names.
#[derive(Clone, Copy)]
pub struct ColumnQuery<'a> {
    pub role: Role,
    pub given: Option<&'a str>,
}

impl ColumnQuery<'_> {
    pub fn option(self) -> &'static str {
        match self.role {
            Role::User | Role::UserOfTable => "--user",
            Role::Day => "--day",
            Role::Value => "--split",
            Role::Condition => "--where",
        }
    }

    pub fn is_user(self) -> bool {
        matches!(self.role, Role::User | Role::UserOfTable)
    }

    /// The column's index, if it was given by number.
    pub fn position(self) -> Option<usize> {
        self.given?.parse::<usize>().ok()?.checked_sub(1)
    }

    /// The columns that have the surest of the `names`.
    pub fn candidates(self, names: &[Vec<u8>], likeness: Likeness) -> Vec<usize> {
        if let Some(position) = self.position() {
            return Vec::from_iter((position < names.len()).then_some(position));
        }
        let names: Vec<_> = names.iter().map(|name| String::from_utf8_lossy(name)).collect();
        let exact = self.given.and_then(|given| positions(&names, |name| name == given));
        let same = || self.among(names.iter().map(|name| plain(name)).collect());
        let similar = || (likeness == Likeness::Similar).then(|| self.similar(&names));
        exact.or_else(same).or_else(similar).unwrap_or_default()
    }

    /// The likeliest columns of each object. Only within one does a usual name go before a look-alike: nothing says
    /// whether `seller.user_id` or `buyer_id` is meant.
    fn similar(self, names: &[Cow<str>]) -> Vec<usize> {
        let mut by_object = BTreeMap::<&str, Vec<(usize, &str)>>::new();
        for (column, name) in names.iter().enumerate() {
            let (object, field) = name.rsplit_once('.').unwrap_or(("", name));
            by_object.entry(object).or_default().push((column, field));
        }
        let mut columns = Vec::new();
        for fields in by_object.values() {
            let usual = self.among(fields.iter().map(|(_, field)| plain(field)).collect());
            let made_alike =
                || positions(fields, |(column, _)| self.given.is_none() && self.is_made_alike(&names[*column]));
            columns.extend(usual.or_else(made_alike).into_iter().flatten().map(|at| fields[at].0));
        }
        columns.sort_unstable();
        columns
    }

    /// The columns whose [`plain`] name is the given one, or a usual one of the surest rank.
    fn among(self, names: Vec<String>) -> Option<Vec<usize>> {
        let usual = match (self.given, self.role) {
            (Some(given), _) => return positions(&names, |name| !name.is_empty() && *name == plain(given)),
            (None, Role::User) => USER_NAMES,
            (None, Role::UserOfTable) => USER_TABLE_NAMES,
            (None, _) => DAY_NAMES,
        };
        usual.iter().find_map(|rank| positions(&names, |name| is_one_of(rank, name)))
    }

    fn is_made_alike(self, name: &str) -> bool {
        let words = words(name);
        let Some((first, last)) = words.first().zip(words.last()) else { return false };
        let whole = words.concat();
        if self.is_user() {
            let is_glued = |word: &str| {
                PEOPLE
                    .split(' ')
                    .any(|person| word.strip_prefix(person).is_some_and(|rest| is_one_of(NUMBER_WORDS, rest)))
            };
            let in_chinese = CHINESE_NUMBER_WORDS
                .iter()
                .filter_map(|number| whole.strip_suffix(number))
                .any(|rest| CHINESE_PEOPLE.iter().any(|person| rest.ends_with(person)));
            let in_two_words = matches!(&words[..], [.., person, number] if is_one_of(PEOPLE, person) && is_one_of(NUMBER_WORDS, number));
            return in_two_words || is_glued(last) || in_chinese;
        }
        let ends_in_a_date = ["date", "timestamp", "datetime", "日期", "时间"].iter().any(|end| whole.ends_with(end));
        let is_a_time = ends_in_a_date
            || is_one_of(LAST_DAY_WORDS, last)
            || is_one_of(FIRST_DAY_WORDS, first) && !whole.ends_with("zone");
        is_a_time
            && !NOT_VISITS
                .iter()
                .any(|stem| words.iter().any(|word| word.starts_with(stem) || !stem.is_ascii() && word.contains(stem)))
    }
}

/// Whether a column's name says that its times are in UTC, as `created_utc` and `Time (UTC)` do, and `UTC+8` doesn't.
pub fn says_utc(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name);
    words(&name).iter().any(|word| word == "utc") && !name.contains(|c: char| c.is_ascii_digit())
}

/// The positions of the `names` that pass `test`, or `None` if none does.
fn positions<T>(names: &[T], test: impl Fn(&T) -> bool) -> Option<Vec<usize>> {
    Some((0..names.len()).filter(|index| test(&names[*index])).collect::<Vec<_>>()).filter(|all| !all.is_empty())
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The name in lower case and without punctuation, so that `User ID`, `user_id` and `userId` are the same.
fn plain(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The words of a name in lower case: `order` and `date` in `OrderDate`, `order_date` and `Order Date`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(Into::into).collect()
}

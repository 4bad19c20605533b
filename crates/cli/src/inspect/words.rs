//! What the words in a pattern suggest that its keys are for.

use signin_engine::pattern::scan_fields;

/// These count only as whole words, because of `design` and `signature`.
const CHECKIN_WORDS: [&str; 5] = ["sign", "signs", "signed", "usersign", "dau"];
const CHECKIN_STEMS: [&str; 15] = [
    "signin", "checkin", "check_in", "check-in", "checked", "attend", "login", "active", "activity", "streak", "punch",
    "qiandao", "daka", "签到", "打卡",
];
const OTHER_WORDS: [&str; 10] =
    ["cache", "cached", "session", "sessions", "sess", "token", "lock", "bloom", "ratelimit", "hll"];

/// The words of a pattern, outside its fields.
pub fn words(pattern: &[u8]) -> Vec<String> {
    literal_text(pattern)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// Whether the pattern speaks of check-ins.
pub fn suggests_checkins(pattern: &[u8]) -> bool {
    let text = literal_text(pattern).to_lowercase();
    CHECKIN_STEMS.iter().any(|stem| text.contains(stem))
        || text.split(|c: char| !c.is_alphabetic()).any(|word| CHECKIN_WORDS.contains(&word))
}

/// A word of the pattern that speaks of another use, such as `cache`.
pub fn other_use(pattern: &[u8]) -> Option<String> {
    words(pattern).into_iter().find(|word| OTHER_WORDS.contains(&&word.to_lowercase()[..]))
}

/// The stretches of a pattern between its fields.
fn literal_text(pattern: &[u8]) -> String {
    let mut text = pattern.to_vec();
    scan_fields(pattern).for_each(|(place, _)| text[place].fill(b' '));
    String::from_utf8_lossy(&text).into()
}

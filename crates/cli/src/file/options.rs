//! The options that say how to read a file.

use encoding_rs::Encoding;
use signin_engine::zone::Zone;

use super::conditions::Condition;
use super::date_format::DateFormat;
use super::delimited::Quoting;
use super::header::{ColumnQuery, Role};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "The file")]
pub struct FormatOptions {
    /// The column of users: its name, its number from 1, or a JSON path such as properties.distinct_id [default: a usual name, such as user_id]
    #[arg(long, value_name = "COLUMN")]
    pub user: Option<String>,
    /// The user of all rows, for a file that has no column of users
    #[arg(long, value_name = "USER", conflicts_with = "user", allow_negative_numbers = true)]
    pub user_id: Option<String>,
    /// The column of days or timestamps [default: a usual name, such as date or created_at]
    #[arg(long, value_name = "COLUMN")]
    pub day: Option<String>,
    /// Take only rows with COLUMN=VALUE, or with COLUMN!=VALUE; may be repeated. Of several = for one column, any will do
    #[arg(long = "where", value_name = "CONDITION", value_parser = Condition::parse)]
    pub conditions: Vec<Condition>,
    /// The column whose value takes the place of %v in --key, such as an event's name or a user's country
    #[arg(long, value_name = "COLUMN")]
    pub split: Option<String>,
    /// Whether the file only gives each user a value, so that it needs no column of days. The key decides that.
    #[arg(skip)]
    pub without_days: bool,
    /// How days are spelled, in strftime's fields, such as '%d/%m/%Y'; a time may follow
    #[arg(long, value_name = "FORMAT", value_parser = DateFormat::new)]
    pub date_format: Option<DateFormat>,
    /// Time zone of timestamps that have no offset or zone of their own, such as UTC [default: that of the days]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    #[arg(value_parser = |zone: &str| Zone::parse(zone.as_bytes()))]
    pub file_tz: Option<Zone>,
    /// Take users and values as they stand, even with spaces around them or looking like NULL, 42.0 or 1.02E+16
    #[arg(long)]
    pub verbatim_users: bool,
    /// How the file quotes its fields
    #[arg(long, value_enum, default_value_t)]
    pub quoting: Quoting,
    /// Encoding of a file without a byte-order mark, such as gbk or windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

impl FormatOptions {
    /// The columns that the file must have.
    pub(super) fn queries(&self) -> Vec<ColumnQuery<'_>> {
        let user_role = if self.without_days { Role::UserOfTable } else { Role::User };
        let user = self.user_id.is_none().then_some(ColumnQuery { role: user_role, given: self.user.as_deref() });
        let day = (!self.without_days).then_some(ColumnQuery { role: Role::Day, given: self.day.as_deref() });
        let value = self.split.as_deref().map(|given| ColumnQuery { role: Role::Value, given: Some(given) });
        let conditions =
            self.conditions.iter().map(|test| ColumnQuery { role: Role::Condition, given: Some(&test.column) });
        [user, day, value].into_iter().flatten().chain(conditions).collect()
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("use a name like utf-8, utf-16le, gbk, shift_jis or windows-1252")
}

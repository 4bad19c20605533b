//! Time zones: which offset from UTC is in force at a moment.
//!
//! The engine uses jiff only here, and only for the zone database that it bundles. The one in chrono-tz is out of date:
//! it is an hour off for Vancouver in 2027.

use std::cell::RefCell;
use std::fmt;

use chrono::{Datelike, FixedOffset, NaiveDateTime, NaiveTime, Timelike};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::text::{Quoted, strip_word};
use crate::time::{parse_hours_minutes, parse_offset};
use crate::{Result, error};

thread_local! {
    /// The zone that was last looked up by name. Most servers only ever use one, and a lookup is slow beside a short call.
    static LAST_NAMED: RefCell<Option<TimeZone>> = const { RefCell::new(None) };
}

/// A named zone with its clock changes, or a fixed offset from UTC.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// Reads `Asia/Shanghai`, `UTC`, `+08:00` or `UTC+8`, in any letter case.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let offset = strip_word(text, "UTC").or_else(|| strip_word(text, "GMT")).unwrap_or(text);
        parse_offset(offset)
            .and_then(|offset| Offset::from_seconds(offset.local_minus_utc()).ok())
            .map(TimeZone::fixed)
            .or_else(|| zone_named(text))
            .map(Self)
            .ok_or_else(|| {
                error!("{} is not a time zone; use a name like Asia/Shanghai, or UTC, +08:00 or UTC+8", Quoted(text))
            })
    }

    /// How many seconds the zone's clocks are ahead of UTC at a moment in Unix seconds.
    #[inline]
    pub(crate) fn offset_at(&self, moment: i64) -> i32 {
        Timestamp::from_second(moment).map_or(0, |moment| self.0.to_offset(moment).seconds())
    }

    /// What the zone's time is called at a moment in Unix seconds, such as `CST`.
    pub fn abbreviation_at(&self, moment: i64) -> String {
        let name = |moment| self.0.to_offset_info(moment).abbreviation().into();
        Timestamp::from_second(moment).map(name).unwrap_or_default()
    }

    /// The earlier and the later moment, in Unix seconds, that a time on the zone's clocks may mean. They differ only if
    /// a clock change repeats or skips that time.
    pub fn moments_of(&self, local: NaiveDateTime) -> Option<[i64; 2]> {
        let date =
            jiff::civil::Date::new(local.year().try_into().ok()?, local.month() as i8, local.day() as i8).ok()?;
        let local = date.at(local.hour() as i8, local.minute() as i8, local.second() as i8, 0);
        let readings = self.0.to_ambiguous_timestamp(local);
        Some([readings.earlier().ok()?, readings.later().ok()?].map(Timestamp::as_second))
    }

    /// The moments, in Unix seconds and latest first, at which the zone's clocks may reach `local`.
    ///
    /// Usually they are all the same. If a clock change repeats or skips that time, they are its readings by the two
    /// offsets, and between them the change itself.
    pub(crate) fn moments_reaching(&self, local: NaiveDateTime) -> Option<impl Iterator<Item = i64>> {
        let [earlier, later] = self.moments_of(local)?;
        let mut changes = self.0.following(Timestamp::from_second(earlier).ok()?);
        let change = changes.next().map(|change| change.timestamp().as_second());
        Some([Some(later), change.filter(|change| *change <= later), Some(earlier)].into_iter().flatten())
    }
}

fn zone_named(name: &[u8]) -> Option<TimeZone> {
    LAST_NAMED.with_borrow_mut(|last| {
        if last.as_ref().and_then(TimeZone::iana_name).map(str::as_bytes) != Some(name) {
            *last = TimeZone::get(str::from_utf8(name).ok()?).ok().filter(|zone| !zone.is_unknown());
        }
        last.clone()
    })
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(name) = self.0.iana_name() {
            return f.write_str(name);
        }
        FixedOffset::east_opt(self.offset_at(0)).ok_or(fmt::Error)?.fmt(f)
    }
}

/// The local time at which a day begins. The default is midnight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DayStart(pub(crate) NaiveTime);

impl DayStart {
    /// Reads `04:00` or `4:00`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        parse_hours_minutes(text)
            .map(Self)
            .ok_or_else(|| error!("{} is not a time of day; use HH:MM, from 00:00 to 23:59", Quoted(text)))
    }
}

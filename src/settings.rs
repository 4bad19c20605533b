//! The `signin.*` settings: what they are and how their values are read.

use signin_engine::Result;
use signin_engine::day::Weekday;
use signin_engine::population::Hardware;
use signin_engine::text::number;
use signin_engine::tiers::WeeklyTiers;
use signin_engine::vector::Backend;
use signin_engine::zone::{DayStart, Zone};

use crate::server::workers;

/// A call sees the settings as they were when it began.
#[derive(Clone)]
pub struct Settings {
    /// `None` if nobody chose one.
    pub zone: Option<Zone>,
    pub day_start: DayStart,
    pub week_start: Weekday,
    pub tiers: WeeklyTiers,
    pub max_user_offset: u64,
    pub max_jobs: u64,
    pub max_job_memory: u64,
    pub hardware: Hardware,
}

pub struct Setting {
    pub name: &'static str,
    pub default: &'static str,
    pub apply: fn(&mut Settings, &[u8]) -> Result<()>,
}

macro_rules! setting {
    ($name:literal = $default:literal, |$text:ident| $($field:ident).+ = $value:expr) => {
        Setting { name: $name, default: $default, apply: |settings, $text| { settings.$($field).+ = $value; Ok(()) } }
    };
}

pub static ALL: [Setting; 9] = [
    setting!("timezone" = "", |text| zone = (!text.is_empty()).then(|| Zone::parse(text)).transpose()?),
    setting!("day-start" = "00:00", |text| day_start = DayStart::parse(text)?),
    setting!("week-start" = "mon", |text| week_start = Weekday::parse(text)?),
    setting!("tiers" = "low:1,regular:2,high:6", |text| tiers = WeeklyTiers::parse(text)?),
    setting!("max-user-offset" = "268435455", |text| max_user_offset = number(text, 0..=u32::MAX.into())?),
    setting!("max-jobs" = "256", |text| max_jobs = number(text, 1..=10_000)?),
    setting!("max-job-memory-mb" = "512", |text| max_job_memory = number(text, 1..=1 << 20)? << 20),
    setting!("threads" = "auto", |text| hardware.workers = workers::start(threads(text)? - 1)?),
    setting!("vector" = "auto", |text| hardware.backend = Backend::parse(text)?),
];

fn threads(text: &[u8]) -> Result<usize> {
    // Memory bandwidth runs out at about four.
    const MOST_BY_DEFAULT: usize = 4;
    if text.eq_ignore_ascii_case(b"auto") {
        return Ok(std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_BY_DEFAULT)));
    }
    Ok(number(text, 1..=64)? as usize)
}

impl Settings {
    /// What the defaults are applied to.
    pub fn blank() -> Self {
        Self {
            zone: None,
            day_start: DayStart::default(),
            week_start: Weekday::default(),
            tiers: WeeklyTiers::default(),
            max_user_offset: 0,
            max_jobs: 0,
            max_job_memory: 0,
            hardware: Hardware { backend: Backend::best(), workers: None },
        }
    }
}

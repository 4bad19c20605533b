//! The `signin.*` settings, and their connection to CONFIG, the config file and `loadmodule` arguments.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::Duration;

use lazy_static::lazy_static;
use redis_module::configuration::{ConfigurationContext, ConfigurationFlags, register_string_configuration};
use redis_module::{ConfigurationValue, RedisError, RedisString};
use signin_commands::settings::{DEFAULT_TIERS, Settings};
use signin_engine::day::Weekday;
use signin_engine::text::{Quoted, number, strip_word};
use signin_engine::tiers::WeeklyTiers;
use signin_engine::vector::Backend;
use signin_engine::zone::{DayStart, Zone};
use signin_engine::{Result, ensure, error};

use crate::api::{Context, Global, OK, ServerLock, guarded, server_string};
use crate::workers;

/// All settings, parsed. A call keeps those that were in force when it began.
#[derive(Clone, Default)]
pub struct ModuleSettings {
    pub commands: Settings,
    pub max_jobs: u64,
    /// In bytes.
    pub max_job_memory: u64,
    /// In bytes.
    pub summary_memory: usize,
    /// How long an unused summary is kept.
    pub summary_idle: Duration,
}

/// One setting: its name after `signin.`, and how its text is read.
struct Setting {
    name: &'static str,
    default: &'static str,
    apply: fn(&mut ModuleSettings, &[u8]) -> Result<()>,
}

macro_rules! setting {
    ($name:literal = $default:expr, |$text:ident| $($field:ident).+ = $value:expr) => {
        Setting { name: $name, default: $default, apply: |settings, $text| { settings.$($field).+ = $value; Ok(()) } }
    };
}

static ALL: &[Setting] = &[
    setting!("timezone" = "", |text| commands.zone = (!text.is_empty()).then(|| Zone::parse(text)).transpose()?),
    setting!("day-start" = "00:00", |text| commands.day_start = DayStart::parse(text)?),
    setting!("week-start" = "mon", |text| commands.week_start = Weekday::parse(text)?),
    setting!("tiers" = DEFAULT_TIERS, |text| commands.tiers = WeeklyTiers::parse(text)?),
    setting!("max-user-offset" = "268435455", |text| commands.max_user_offset = number(text, 0..=u32::MAX.into())?),
    setting!("max-jobs" = "256", |text| max_jobs = number(text, 1..=10_000)?),
    setting!("max-job-memory-mb" = "512", |text| max_job_memory = number(text, 1..=1 << 20)? << 20),
    setting!("summary-memory-mb" = "1024", |text| summary_memory = (number(text, 0..=1 << 20)? << 20) as usize),
    setting!("summary-idle-seconds" = "900", |text| summary_idle = Duration::from_secs(number(text, 1..=604_800)?)),
    setting!("threads" = "auto", |text| commands.hardware.workers = workers::start(parse_threads(text)? - 1)?),
    setting!("vector" = "auto", |text| commands.hardware.backend = Backend::parse(text)?),
];

fn parse_threads(text: &[u8]) -> Result<usize> {
    // Memory bandwidth runs out at about four.
    const MOST_BY_DEFAULT: usize = 4;
    if text.eq_ignore_ascii_case(b"auto") {
        return Ok(std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_BY_DEFAULT)));
    }
    Ok(number(text, 1..=64)? as usize)
}

#[derive(Default)]
struct Current {
    settings: Rc<ModuleSettings>,
    /// Each value as it was written, by name, for CONFIG GET and CONFIG REWRITE.
    texts: BTreeMap<&'static str, RedisString>,
}

lazy_static! {
    static ref CURRENT: Global<Current> = Global::default();
}

/// The settings that are in force.
#[inline]
pub fn current(lock: ServerLock) -> Rc<ModuleSettings> {
    CURRENT.with(lock, |current| current.settings.clone())
}

impl Setting {
    fn change(&self, lock: ServerLock, text: &[u8]) -> Result<()> {
        CURRENT.with(lock, |current| {
            // Setting the same number of threads again should not start new ones.
            if current.texts.get(self.name).is_none_or(|old| old.as_slice() != text) {
                (self.apply)(Rc::make_mut(&mut current.settings), text)?;
                current.texts.insert(self.name, server_string(text));
            }
            Ok(())
        })
    }
}

impl ConfigurationValue<RedisString> for Setting {
    /// The crate gives the string to the server, which copies it and never frees it. So this lends the stored one.
    fn get(&self, _: &ConfigurationContext) -> RedisString {
        // SAFETY: only the crate's callbacks can make a `ConfigurationContext`.
        let lock = unsafe { ServerLock::assume() };
        CURRENT.with(lock, |current| RedisString::from_redis_module_string(null_mut(), current.texts[self.name].inner))
    }

    fn set(&self, _: &ConfigurationContext, text: RedisString) -> std::result::Result<(), RedisError> {
        // SAFETY: only the crate's callbacks can make a `ConfigurationContext`.
        let lock = unsafe { ServerLock::assume() };
        guarded(|| self.change(lock, text.as_slice())).map_err(|error| RedisError::String(error.to_string()))
    }
}

/// Registers the settings. A `loadmodule` argument becomes its setting's default, so a value that CONFIG REWRITE saved
/// wins over it at the next start.
pub fn register(context: Context, arguments: &[&[u8]]) -> Result<()> {
    let mut defaults: Vec<_> = ALL.iter().map(|setting| setting.default.as_bytes()).collect();
    for pair in arguments.chunks(2) {
        let name = strip_word(pair[0], "signin.").unwrap_or(pair[0]);
        let index =
            ALL.iter().position(|setting| name.eq_ignore_ascii_case(setting.name.as_bytes())).ok_or_else(|| {
                let names: Vec<_> = ALL.iter().map(|setting| setting.name).collect();
                error!("unknown argument {}; give a value after any of {}", Quoted(pair[0]), names.join(", "))
            })?;
        defaults[index] = pair.get(1).ok_or_else(|| error!("the argument {} needs a value", Quoted(name)))?;
    }
    for (setting, default) in ALL.iter().zip(defaults) {
        setting.change(context.lock(), default).map_err(|error| error.about(setting.name))?;
        let default = String::from_utf8_lossy(default);
        let flags = ConfigurationFlags::DEFAULT;
        register_string_configuration(&context.wrapped(), setting.name, setting, &default, flags, None);
    }
    // SAFETY: this is the context of `RedisModule_OnLoad`.
    ensure!(unsafe { api!(RedisModule_LoadConfigs)(context.raw()) } == OK, "a signin.* setting is not valid");
    Ok(())
}

/// Drops the settings after a failed load, which lets their threads end.
pub fn forget(lock: ServerLock) {
    CURRENT.with(lock, std::mem::take);
}

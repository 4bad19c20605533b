//! Connects the settings to CONFIG, the config file and `loadmodule` arguments.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::without_provenance_mut;
use std::rc::Rc;

use signin_engine::text::{Quoted, strip_word};
use signin_engine::{Result, ensure, error};

use super::api::{Context, FAILED, Global, OK, RawText, Text, bytes_of, c_string, guarded, raw};
use crate::settings::{ALL, Settings};

struct Config {
    settings: Rc<Settings>,
    /// Each value as it was written, for CONFIG GET and CONFIG REWRITE.
    texts: Vec<Text>,
}

static CONFIG: Global<Option<Config>> = Global::new(None);

fn with_config<R>(work: impl FnOnce(&mut Config) -> R) -> R {
    CONFIG.with(|config| work(config.as_mut().expect("the module is loaded")))
}

#[inline]
pub fn current() -> Rc<Settings> {
    with_config(|config| config.settings.clone())
}

/// An argument becomes its setting's default, so a value that CONFIG REWRITE saved wins over it at the next start.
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
    let mut settings = Settings::blank();
    for (setting, text) in ALL.iter().zip(&defaults) {
        (setting.apply)(&mut settings, text).map_err(|error| error.about(setting.name))?;
    }
    let texts = defaults.iter().map(|text| Text::new(text)).collect();
    CONFIG.with(|config| *config = Some(Config { settings: settings.into(), texts }));
    for (index, (setting, default)) in ALL.iter().zip(defaults).enumerate() {
        let (name, default) = (c_string(setting.name), c_string(String::from_utf8_lossy(default)));
        let index = without_provenance_mut(index);
        // SAFETY: the server copies both strings, and only hands `index` back to us.
        let status = unsafe {
            api!(RedisModule_RegisterStringConfig)(
                context.raw(),
                name.as_ptr(),
                default.as_ptr(),
                0,
                Some(get),
                Some(set),
                None,
                index,
            )
        };
        ensure!(status == OK, "can't register the setting {}", setting.name);
    }
    // SAFETY: this is the context of `RedisModule_OnLoad`.
    ensure!(unsafe { api!(RedisModule_LoadConfigs)(context.raw()) } == OK, "a signin.* setting is not valid");
    Ok(())
}

pub fn unload() {
    CONFIG.with(Option::take);
}

extern "C" fn get(_: *const c_char, index: *mut c_void) -> *mut raw::RedisModuleString {
    with_config(|config| config.texts[index.addr()].raw())
}

unsafe extern "C" fn set(_: *const c_char, value: RawText, index: *mut c_void, message: *mut RawText) -> c_int {
    // SAFETY: the value lives until we return.
    let (value, index) = (unsafe { bytes_of(value) }, index.addr());
    let outcome = guarded(|| {
        with_config(|config| {
            if config.texts[index].bytes() != value {
                (ALL[index].apply)(Rc::make_mut(&mut config.settings), value)?;
                config.texts[index] = Text::new(value);
            }
            Ok(())
        })
    });
    let Err(error) = outcome else { return OK };
    // SAFETY: the server takes the string over, and frees it.
    unsafe { *message = std::mem::ManuallyDrop::new(Text::new(error.to_string().as_bytes())).raw() };
    FAILED
}

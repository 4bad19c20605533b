//! Registers each command from its declaration: flags, arity, key spec, ACL categories and COMMAND DOCS.

use std::ffi::{CString, c_char, c_int};
use std::mem::zeroed;

use redis_module::raw;
use signin_commands::declaration::{Declaration, Effect};
use signin_commands::syntax::{Opt, Value};
use signin_commands::table::Command;
use signin_engine::{Result, ensure};

use crate::api::{Context, OK, c_string};
use crate::dispatch::entry_points;

/// Keeps strings and argument lists alive until the server has copied them.
#[derive(Default)]
struct Arena {
    strings: Vec<CString>,
    lists: Vec<Vec<raw::RedisModuleCommandArg>>,
}

impl Arena {
    fn string(&mut self, text: &str) -> *const c_char {
        self.strings.push(c_string(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }

    fn list(&mut self, mut arguments: Vec<raw::RedisModuleCommandArg>) -> *mut raw::RedisModuleCommandArg {
        arguments.push(blank_argument());
        let first = arguments.as_mut_ptr();
        self.lists.push(arguments);
        first
    }

    fn argument(&mut self, name: &str, kind: raw::RedisModuleCommandArgType) -> raw::RedisModuleCommandArg {
        raw::RedisModuleCommandArg { name: self.string(name), type_: kind, key_spec_index: -1, ..blank_argument() }
    }

    fn value(&mut self, value: &Value) -> raw::RedisModuleCommandArg {
        let text = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING;
        match *value {
            Value::Text(name) | Value::Key(name) | Value::Pattern(name) => self.argument(name, text),
            Value::Integer(name) => self.argument(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER),
            Value::Many(name) | Value::Keys(name) => raw::RedisModuleCommandArg {
                flags: raw::REDISMODULE_CMD_ARG_MULTIPLE as c_int,
                ..self.argument(name, text)
            },
        }
    }

    fn option(&mut self, option: Opt) -> raw::RedisModuleCommandArg {
        let syntax = option.syntax();
        let name = syntax.keyword.to_lowercase();
        let mut argument = match syntax.values {
            [] => self.argument(&name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN),
            [value] => self.value(value),
            values => {
                let values = values.iter().map(|value| self.value(value)).collect();
                let block = self.argument(&name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK);
                raw::RedisModuleCommandArg { subargs: self.list(values), ..block }
            }
        };
        argument.token = self.string(syntax.keyword);
        if !option.is_required() {
            argument.flags |= raw::REDISMODULE_CMD_ARG_OPTIONAL as c_int;
        }
        if syntax.most > 1 {
            argument.flags |= (raw::REDISMODULE_CMD_ARG_MULTIPLE | raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN) as c_int;
        }
        argument
    }
}

fn blank_argument() -> raw::RedisModuleCommandArg {
    // SAFETY: it is all integers and pointers, and all zeros is how a list of them ends.
    unsafe { zeroed() }
}

/// Registers all commands. `context` is that of `RedisModule_OnLoad`.
pub fn register(context: Context) -> Result<()> {
    // Since Redis 7.4. Adding fails if an earlier load has done it, and the category is there all the same.
    let own_category = newer_api!(RedisModule_AddACLCategory).inspect(|add| {
        // SAFETY: this is the context of `RedisModule_OnLoad`.
        unsafe { add(context.raw(), c"signin".as_ptr()) };
    });
    for (command, entry_point) in Command::ALL.iter().map(|command| command.declaration()).zip(entry_points()) {
        let name = c_string(command.name.to_lowercase());
        let (flags, category) =
            if command.effect == Effect::Reads { (c"readonly", "read") } else { (c"write deny-oom", "write") };
        let categories = c_string(format_args!("{category} bitmap slow{}", own_category.map_or("", |_| " signin")));
        // SAFETY: this is the context of `RedisModule_OnLoad`, and the server copies all that it is given.
        let registered = unsafe {
            api!(RedisModule_CreateCommand)(context.raw(), name.as_ptr(), Some(entry_point), flags.as_ptr(), 1, 1, 1)
                == OK
                && {
                    let handle = api!(RedisModule_GetCommand)(context.raw(), name.as_ptr());
                    describe(handle, command)
                        && raw::RedisModule_SetCommandACLCategories
                            .is_none_or(|set| set(handle, categories.as_ptr()) == OK)
                }
        };
        ensure!(registered, "can't register {}", command.name);
    }
    Ok(())
}

/// # Safety
/// `handle` is the server's handle on `command`.
unsafe fn describe(handle: *mut raw::RedisModuleCommand, command: &Declaration) -> bool {
    let mut arena = Arena::default();
    let key = arena.argument(command.key, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY);
    let mut arguments = vec![raw::RedisModuleCommandArg { key_spec_index: 0, ..key }];
    arguments.extend(command.values.iter().map(|value| arena.value(value)));
    arguments.extend(command.options().map(|option| arena.option(option)));

    // SAFETY: a key spec is all integers and pointers, and all zeros is how a list of them ends.
    let mut specs: [raw::RedisModuleCommandKeySpec; 2] = unsafe { zeroed() };
    let access = match command.effect {
        Effect::WritesKey => raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_UPDATE,
        Effect::Reads | Effect::WritesElsewhere => raw::REDISMODULE_CMD_KEY_RO,
    };
    specs[0].flags = (access | raw::REDISMODULE_CMD_KEY_ACCESS).into();
    specs[0].begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    specs[0].bs.index.pos = 1;
    specs[0].find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
    specs[0].fk.range.keystep = 1;

    let version = raw::RedisModuleCommandInfoVersion {
        version: 1,
        sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
        sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
        sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
    };
    let least = command.least_arguments() as c_int;
    let info = raw::RedisModuleCommandInfo {
        version: &version,
        summary: arena.string(command.summary),
        complexity: arena.string(command.complexity),
        since: c"0.1.0".as_ptr(),
        history: std::ptr::null_mut(),
        // Replies depend on the date and on keys that the server doesn't see, so clients must not cache them.
        tips: c"nondeterministic_output".as_ptr(),
        arity: if command.takes_more() { -least } else { least },
        key_specs: specs.as_mut_ptr(),
        args: arena.list(arguments),
    };
    // SAFETY: everything that `info` points to lives until the server has copied it.
    unsafe { api!(RedisModule_SetCommandInfo)(handle, &info) == OK }
}

//! The caller's right to keys other than the declared one.

use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use signin_engine::text::Quoted;
use signin_engine::{Result, error};

use super::Access;
use crate::commands::{Command, Effect};
use crate::server::api::{Context, OK, RawText, Text, bytes_of, find_function, raw, since_7_2};

type User = *mut raw::RedisModuleUser;

type CheckInDatabase = unsafe extern "C" fn(User, *mut RawText, c_int, c_int, *mut c_int) -> c_int;

/// Valkey 9.1 can limit a user to some databases, and its older check then refuses everything.
static CHECK_IN_DATABASE: LazyLock<Option<CheckInDatabase>> = LazyLock::new(|| {
    // SAFETY: this is the function's signature in valkeymodule.h, and null becomes `None`.
    unsafe { std::mem::transmute::<*mut c_void, _>(find_function(c"ValkeyModule_ACLCheckPermissions")) }
});

/// After this many keys it pays to find out whether the user may use any key at all.
const CHECKS_BEFORE_SHORTCUT: u32 = 3;

pub struct Acl {
    command: &'static Command,
    command_name: Cell<RawText>,
    owned_command_name: OnceCell<Text>,
    /// `None` for the AOF, a primary or another module, which may do anything.
    user_name: OnceCell<Option<Text>>,
    /// Valid for one slice: ACL DELUSER frees what it points to.
    user: Cell<User>,
    checks: Cell<u32>,
    all_keys: Cell<bool>,
}

impl Acl {
    #[inline]
    pub fn new(command: &'static Command, command_name: RawText) -> Self {
        Self {
            command,
            command_name: command_name.into(),
            owned_command_name: OnceCell::new(),
            user_name: OnceCell::new(),
            user: Cell::new(null_mut()),
            checks: 0.into(),
            all_keys: false.into(),
        }
    }

    pub fn leave_command(&self, context: Context) {
        self.user_name(context);
        // SAFETY: the command is still running.
        let owned = self.owned_command_name.get_or_init(|| Text::new(unsafe { bytes_of(self.command_name.get()) }));
        self.command_name.set(owned.raw());
    }

    /// Forgets all that may have changed during a pause.
    #[inline]
    pub fn resume(&self) {
        self.checks.set(0);
        self.all_keys.set(false);
        let user = self.user.replace(null_mut());
        if !user.is_null() {
            // SAFETY: this frees our handle, and doesn't look at the user.
            unsafe { api!(RedisModule_FreeModuleUser)(user) };
        }
    }

    /// Whether the right to run this command on a key is the right to this access.
    #[inline]
    pub fn is_like_declared(&self, access: Access) -> bool {
        access == Access::Read || self.command.effect == Effect::WritesKey && since_7_2()
    }

    /// Asking for the current user crashes the server if there is none, so it is only done for scripts, whose client
    /// can't be found by its ID.
    #[inline]
    fn user_name(&self, context: Context) -> Option<&Text> {
        // SAFETY: this runs first while the command does, and both functions return a string of ours or null.
        let find = || unsafe {
            let id = api!(RedisModule_GetClientId)(context.raw());
            Text::own(api!(RedisModule_GetClientUserNameById)(context.raw(), id)).or_else(|| {
                let scripted = context.is(raw::REDISMODULE_CTX_FLAGS_LUA)
                    && !context.is(raw::REDISMODULE_CTX_FLAGS_REPLICATED | raw::REDISMODULE_CTX_FLAGS_LOADING);
                scripted.then(|| Text::own(api!(RedisModule_GetCurrentUserName)(context.raw())))?
            })
        };
        self.user_name.get_or_init(find).as_ref()
    }

    #[inline]
    pub fn check(&self, context: Context, key: &Text, access: Access) -> Result<()> {
        if self.all_keys.get() && self.is_like_declared(access) {
            return Ok(());
        }
        let Some(name) = self.user_name(context) else { return Ok(()) };
        if self.user.get().is_null() {
            // SAFETY: the handle is ours, or null if the user was deleted.
            self.user.set(unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.raw()) });
        }
        let user = self.user.get();
        if !user.is_null() && self.allows(context, user, key, access) {
            Ok(())
        } else {
            Err(self.refuse(context, name, key, access))
        }
    }

    /// A check of the key alone passes if any selector covers it, so `(~other:* +ttl)` would open those keys to us.
    /// What counts is whether one selector allows both a command and the key.
    #[inline]
    fn allows(&self, context: Context, user: User, key: &Text, access: Access) -> bool {
        let writes = access == Access::Write;
        let may_run_this =
            |key: &Text| may_run(context, user, self.command_name.get(), key, self.command.least_arguments());
        let may_run_other = |command: &[u8]| may_run(context, user, Text::new(command).raw(), key, 4);
        // Before Redis 7.2 a module's commands are in no category, so `-@write` leaves them allowed.
        if writes && !since_7_2() && !may_run_other(b"SETBIT") {
            return false;
        }
        if writes != (self.command.effect == Effect::WritesKey) {
            // This command would do something else to its declared key, so ask about one that does this.
            let flags = raw::REDISMODULE_CMD_KEY_ACCESS | if writes { raw::REDISMODULE_CMD_KEY_UPDATE } else { 0 };
            // SAFETY: the user and the key are valid.
            let covered = unsafe { api!(RedisModule_ACLCheckKeyPermissions)(user, key.raw(), flags as c_int) == OK };
            return covered
                && (has_no_selectors(user)
                    || if writes {
                        may_run_other(b"SETBIT") || may_run_other(b"SIGNIN.CHECKIN")
                    } else {
                        may_run_this(key) || may_run_other(b"SIGNIN.CHECKED")
                    });
        }
        // Only `*` and the empty pattern match the empty name, and the second name tells those two apart.
        if self.checks.replace(self.checks.get() + 1) == CHECKS_BEFORE_SHORTCUT {
            self.all_keys.set(may_run_this(&Text::new(b"")) && may_run_this(&Text::new(b"\0")));
        }
        may_run_this(key)
    }

    #[cold]
    fn refuse(&self, context: Context, name: &Text, key: &Text, access: Access) -> signin_engine::Error {
        if !self.user.get().is_null() {
            let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_KEY;
            // SAFETY: the context, the user and the key are valid.
            unsafe { api!(RedisModule_ACLAddLogEntry)(context.raw(), self.user.get(), key.raw(), reason) };
        }
        let action = match access {
            Access::Read => "read",
            Access::Write if since_7_2() => "write",
            Access::Write => "write (with this command and with SETBIT)",
        };
        error!(Denied, "User {} has no permissions to {action} the key {}", Quoted(name.bytes()), Quoted(key.bytes()))
    }
}

#[inline]
fn may_run(context: Context, user: User, command: RawText, key: &Text, argc: usize) -> bool {
    // Only the first two matter; the rest make up the arity.
    let mut argv = [key.raw(); 8];
    argv[0] = command;
    let (argv, argc) = (argv[..argc].as_mut_ptr(), argc as c_int);
    // SAFETY: the context, the user and all `argc` arguments are valid, and the reason for a refusal is optional.
    let status = unsafe {
        match *CHECK_IN_DATABASE {
            Some(check) => check(user, argv, argc, api!(RedisModule_GetSelectedDb)(context.raw()), null_mut()),
            None => api!(RedisModule_ACLCheckCommandPermissions)(user, argv, argc),
        }
    };
    status == OK
}

/// False where the server can't tell.
fn has_no_selectors(user: User) -> bool {
    // SAFETY: the user is valid, and the description is ours.
    let rules =
        newer_api!(RedisModule_GetModuleUserACLString).and_then(|describe| unsafe { Text::own(describe(user)) });
    rules.is_some_and(|rules| !rules.bytes().windows(2).any(|pair| pair == b" ("))
}

impl Drop for Acl {
    #[inline]
    fn drop(&mut self) {
        self.resume();
    }
}

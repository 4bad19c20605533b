//! The caller's right to keys other than the declared one.
//!
//! Most users are in the server's ACL list, where they can be looked up by name and checked at any time. A user whom
//! another module has authenticated is not. The only way to check such an *unlisted* user is to ask the server while
//! their command runs, so their call must open its keys before its first pause.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use lazy_static::lazy_static;
use redis_module::{AclPermissions, ContextFlags, RedisString, raw};
use signin_commands::declaration::{Declaration, Effect};
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, error};

use super::key::Access;
use crate::api::{Argument, CallMode, Context, OK, c_string, find_function, own_string, server_string, since_7_2};

type CheckInDatabase = unsafe extern "C" fn(
    *mut raw::RedisModuleUser,
    *mut *mut raw::RedisModuleString,
    c_int,
    c_int,
    *mut c_int,
) -> c_int;

lazy_static! {
    /// Valkey 9.1 can limit a user to some databases, and its older check then refuses everything.
    static ref CHECK_IN_DATABASE: Option<CheckInDatabase> = {
        let function = find_function(c"ValkeyModule_ACLCheckPermissions");
        // SAFETY: this is the function's signature in valkeymodule.h, and null becomes `None`.
        unsafe { std::mem::transmute::<*mut c_void, Option<CheckInDatabase>>(function) }
    };
}

/// The name of a command that may be asked about, and the fewest words that it takes.
#[derive(Clone, Copy)]
struct Probe<'a> {
    name: &'a [u8],
    words: usize,
}

const SETBIT: Probe = Probe { name: b"SETBIT", words: 4 };
const CHECKIN: Probe = Probe { name: b"SIGNIN.CHECKIN", words: 2 };
const CHECKED: Probe = Probe { name: b"SIGNIN.CHECKED", words: 2 };

/// The rights of one call's user.
pub struct Acl {
    command: &'static Declaration,
    /// The name by which the client called it, which `rename-command` may have changed. Null outside the command.
    called_as: Cell<*mut raw::RedisModuleString>,
    /// A copy of that name for later slices.
    kept_name: OnceCell<RedisString>,
    /// The rules that were last found to grant all keys. The server hands out one string until the rules change.
    rules_with_all_keys: RefCell<Option<RedisString>>,
    /// `None` for the AOF, a primary or another module, which may do anything.
    user_name: OnceCell<Option<RedisString>>,
    /// A listed user. It is valid for one slice, because ACL DELUSER frees what it points to.
    user: Cell<*mut raw::RedisModuleUser>,
    is_unlisted: Cell<bool>,
    /// Whether the user may run this command on any key at all, once that is known in this slice.
    has_all_keys: Cell<Option<bool>>,
    /// What an unlisted user was allowed and may need again after a pause, apart from the inputs of a report.
    granted: RefCell<Vec<(Vec<u8>, Access)>>,
}

impl Acl {
    pub fn new(command: &'static Declaration) -> Self {
        Self {
            command,
            called_as: Cell::new(null_mut()),
            kept_name: OnceCell::new(),
            rules_with_all_keys: RefCell::default(),
            user_name: OnceCell::new(),
            user: Cell::new(null_mut()),
            is_unlisted: false.into(),
            has_all_keys: None.into(),
            granted: RefCell::default(),
        }
    }

    /// Starts on another call.
    #[inline]
    pub fn begin(&mut self, command: &'static Declaration) {
        self.command = command;
        self.kept_name.take();
        self.user_name.take();
        if self.is_unlisted.take() {
            self.granted.take();
        }
    }

    /// Starts a slice inside the command, which the client called by `name`.
    #[inline]
    pub fn begin_command_slice(&self, name: &Argument) {
        self.called_as.set(name.raw());
    }

    /// Forgets all that may change before the next slice.
    #[inline]
    pub fn end_slice(&self) {
        self.called_as.set(null_mut());
        self.has_all_keys.set(None);
        let user = self.user.replace(null_mut());
        if !user.is_null() {
            // SAFETY: this frees our handle, and doesn't look at the user.
            unsafe { api!(RedisModule_FreeModuleUser)(user) };
        }
    }

    /// Finds out who the user is, which is only possible while the command runs, and keeps the command's name.
    pub fn identify(&self, context: Context, called_as: &Argument) {
        self.kept_name.get_or_init(|| server_string(called_as.bytes()));
        if let Some(name) = self.user_name(context) {
            self.find_user(name, true);
        }
    }

    pub fn command(&self) -> &'static Declaration {
        self.command
    }

    #[inline]
    pub fn is_unlisted(&self) -> bool {
        self.is_unlisted.get()
    }

    /// Whether the right to run this command on a key includes this access to it.
    #[inline]
    pub fn command_covers(&self, access: Access) -> bool {
        access == Access::Read || self.command.effect == Effect::WritesKey && since_7_2()
    }

    /// Asking for the current user crashes the server if there is none, so it is only done for scripts, whose client
    /// can't be found by its ID.
    #[inline]
    fn user_name(&self, context: Context) -> Option<&RedisString> {
        // SAFETY: this runs first while the command does, and both functions return a string of ours or null.
        let find = || unsafe {
            own_string(api!(RedisModule_GetClientUserNameById)(context.raw(), context.client_id())).or_else(|| {
                let scripted =
                    context.is(ContextFlags::LUA) && !context.is(ContextFlags::REPLICATED | ContextFlags::LOADING);
                scripted.then(|| own_string(api!(RedisModule_GetCurrentUserName)(context.raw())))?
            })
        };
        self.user_name.get_or_init(find).as_ref()
    }

    /// Looks the user up in the ACL list. One who is not there while their command runs is unlisted, and one who is not
    /// there later has been deleted.
    #[inline]
    fn find_user(&self, name: &RedisString, in_command: bool) {
        if self.user.get().is_null() && !self.is_unlisted() {
            // SAFETY: the handle is ours, or null.
            self.user.set(unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.inner) });
            self.is_unlisted.set(in_command && self.user.get().is_null());
        }
    }

    /// A text that is equal for two calls only if they may read the same keys, if the server can tell.
    pub fn rights(&self, context: Context, in_command: bool) -> Option<Vec<u8>> {
        let Some(name) = self.user_name(context).filter(|_| self.has_all_keys.get() != Some(true)) else {
            return Some(Vec::new());
        };
        self.find_user(name, in_command);
        Some([self.command.name.as_bytes(), b" ", self.rules()?.as_slice()].concat())
    }

    /// Refuses an access that the user has no right to. `is_needed_later` says that it will be checked again after a
    /// pause.
    #[inline]
    pub fn check(
        &self,
        context: Context,
        key: &RedisString,
        access: Access,
        in_command: bool,
        is_needed_later: bool,
    ) -> Result<()> {
        if self.has_all_keys.get() == Some(true) && self.command_covers(access) {
            return Ok(());
        }
        let Some(name) = self.user_name(context) else { return Ok(()) };
        self.find_user(name, in_command);
        let is_allowed = if self.is_unlisted() {
            self.allows_unlisted(context, key, access, in_command, is_needed_later)
        } else {
            !self.user.get().is_null() && self.allows_listed(context, key, access, in_command)
        };
        if is_allowed { Ok(()) } else { Err(self.refuse(context, name, key, access)) }
    }

    #[inline]
    fn allows_listed(&self, context: Context, key: &RedisString, access: Access, in_command: bool) -> bool {
        if self.has_all_keys.get().is_none() {
            // The server has checked the right to the command itself, but only when it began.
            let has_all_keys = self.rules_grant_all_keys() && (in_command || self.may_run_this(context, key));
            self.has_all_keys.set(Some(has_all_keys));
            if has_all_keys && self.command_covers(access) {
                return true;
            }
        }
        self.allows(context, key, access)
    }

    #[inline]
    fn rules_grant_all_keys(&self) -> bool {
        let Some(rules) = self.rules() else { return false };
        let mut known = self.rules_with_all_keys.borrow_mut();
        if known.as_ref().is_some_and(|known| known.inner == rules.inner) {
            return true;
        }
        *known = grants_all_keys(rules.as_slice()).then_some(rules);
        known.is_some()
    }

    #[cold]
    fn allows_unlisted(
        &self,
        context: Context,
        key: &RedisString,
        access: Access,
        in_command: bool,
        is_needed_later: bool,
    ) -> bool {
        let grant = (key.as_slice().to_vec(), access);
        if self.granted.borrow().contains(&grant) {
            return true;
        }
        let is_allowed = in_command && self.allows(context, key, access);
        if is_allowed && is_needed_later {
            self.granted.borrow_mut().push(grant);
        }
        is_allowed
    }

    /// A check of the key alone passes if any selector covers it, so `(~other:* +ttl)` would open those keys to us.
    /// What counts is whether one selector allows both a command and the key.
    fn allows(&self, context: Context, key: &RedisString, access: Access) -> bool {
        let may_run = |probe: Probe| self.may_run(context, &server_string(probe.name), probe.words, key);
        let writes = access == Access::Write;
        // Before Redis 7.2 a module's commands are in no category, so `-@write` leaves them allowed.
        if writes && !since_7_2() && !may_run(SETBIT) {
            return false;
        }
        if writes == (self.command.effect == Effect::WritesKey) {
            return self.may_run_this(context, key);
        }
        // This command does something else to its declared key, so the question is about one that does the same.
        self.has_plain_right(key, access)
            || if writes {
                may_run(SETBIT) || may_run(CHECKIN)
            } else {
                self.may_run_this(context, key) || may_run(CHECKED)
            }
    }

    /// Whether a listed user without selectors has this access to the key.
    fn has_plain_right(&self, key: &RedisString, access: Access) -> bool {
        let mut needed = AclPermissions::ACCESS;
        needed.set(AclPermissions::UPDATE, access == Access::Write);
        self.rules().is_some_and(|rules| !has_selectors(rules.as_slice()))
            // SAFETY: there are rules, so the user is valid, and so is the key.
            && unsafe { api!(RedisModule_ACLCheckKeyPermissions)(self.user.get(), key.inner, needed.bits()) } == OK
    }

    /// A listed user's rules, as ACL LIST shows them. Redis 7.0.5 can't tell.
    #[inline]
    fn rules(&self) -> Option<RedisString> {
        let describe = newer_api!(RedisModule_GetModuleUserACLString).filter(|_| !self.user.get().is_null())?;
        // SAFETY: the user is valid, and the description is ours.
        unsafe { own_string(describe(self.user.get())) }
    }

    fn may_run_this(&self, context: Context, key: &RedisString) -> bool {
        let name = self.kept_name.get_or_init(|| {
            assert!(!self.called_as.get().is_null(), "the name is kept before a call leaves its command");
            server_string(RedisString::string_as_slice(self.called_as.get()))
        });
        self.may_run(context, name, self.command.least_arguments(), key)
    }

    /// Whether the user may run the command `name`, which takes `words` words, on `key`.
    fn may_run(&self, context: Context, name: &RedisString, words: usize, key: &RedisString) -> bool {
        if self.is_unlisted() {
            return client_may_run(context, name, key);
        }
        // Only the first two words matter. The rest make up the arity.
        let mut argv = [key.inner; 8];
        argv[0] = name.inner;
        let argv = argv[..words].as_mut_ptr();
        // SAFETY: the context, the user and all arguments are valid, and the reason for a refusal is optional.
        let status = unsafe {
            match *CHECK_IN_DATABASE {
                Some(check) => check(self.user.get(), argv, words as c_int, context.database(), null_mut()),
                None => api!(RedisModule_ACLCheckCommandPermissions)(self.user.get(), argv, words as c_int),
            }
        };
        status == OK
    }

    #[cold]
    fn refuse(&self, context: Context, name: &RedisString, key: &RedisString, access: Access) -> Error {
        if !self.user.get().is_null() {
            let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_KEY;
            // SAFETY: the context, the user and the key are valid.
            unsafe { api!(RedisModule_ACLAddLogEntry)(context.raw(), self.user.get(), key.inner, reason) };
        }
        let action = match access {
            Access::Read => "read",
            Access::Write if since_7_2() => "write",
            Access::Write => "write (with this command and with SETBIT)",
        };
        error!(Denied, "User {} has no permissions to {action} the key {}", Quoted(name), Quoted(key))
    }
}

/// Asks the server whether the running command's client may run the command `name` on `key`.
///
/// Redis 7.0 has no dry run and goes on to run the command. The arguments are ones that SETBIT and our own commands
/// refuse before they open a key, and that refusal shows that the ACL check was passed.
fn client_may_run(context: Context, name: &RedisString, key: &RedisString) -> bool {
    let is_setbit = name.as_slice() == SETBIT.name;
    let fillers = std::iter::repeat_with(|| server_string(b"-1")).take(if is_setbit { 2 } else { 4 });
    let arguments: Vec<_> = [server_string(key)].into_iter().chain(fillers).collect();
    // SAFETY: the command is not run, or fails before it opens the key.
    match unsafe { context.call(&c_string(name), CallMode::CheckAsClient, &arguments) } {
        Ok(_) => true,
        Err(message) => !since_7_2() && (message.contains("bit offset") || message.contains("unknown option")),
    }
}

/// Selectors come last in a user's rules, each in parentheses.
#[inline]
fn has_selectors(rules: &[u8]) -> bool {
    rules.ends_with(b")")
}

/// Whether rules open every key to the commands that they allow. `~*` is then the first and only key pattern.
#[inline]
fn grants_all_keys(rules: &[u8]) -> bool {
    let first_pattern = rules.iter().position(|byte| *byte == b'~').and_then(|at| rules.get(at.checked_sub(1)?..));
    !has_selectors(rules) && first_pattern.is_some_and(|rest| rest.starts_with(b" ~* "))
}

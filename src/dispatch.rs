//! From the server's call of a command to its reply.
//!
//! A call begins with a small allowance of work, which is all that most need, and which spares them a look at the
//! clock. One that uses it up goes on from where it is: in slices if its client can be blocked, and else in one piece.

use std::ffi::c_int;

use redis_module::raw;
use signin_commands::table::{Command, Visitor};
use signin_engine::Result;

use crate::api::{Argument, Context, OK, guarded};
use crate::scheduler::{self, Task};

type EntryPoint = unsafe extern "C" fn(*mut raw::RedisModuleCtx, *mut *mut raw::RedisModuleString, c_int) -> c_int;

/// A function for each command, in the table's order. The server doesn't tell a function which command it stands for.
pub fn entry_points() -> Vec<EntryPoint> {
    struct Collector(Vec<EntryPoint>);
    impl Visitor for Collector {
        fn visit<const INDEX: usize>(&mut self) {
            self.0.push(enter::<INDEX>);
        }
    }
    let mut collector = Collector(Vec::new());
    Command::visit_all(&mut collector);
    collector.0
}

unsafe extern "C" fn enter<const INDEX: usize>(
    context: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes a context and `argc` arguments that live until we return.
    unsafe { answer(Context::new(context), Command::ALL[INDEX], Argument::list(argv, argc)) };
    OK
}

#[inline(never)]
fn answer(context: Context, command: Command, argv: &[Argument]) {
    if let Err(error) = guarded(|| run(context, command, argv)) {
        context.send_error(&error);
    }
}

fn run(context: Context, command: Command, argv: &[Argument]) -> Result<()> {
    let mut task = Task::begin(context.lock(), command, argv)?;
    match task.run_in_command(context, argv) {
        Some(outcome) if outcome.is_err() || task.has_short_reply() => task.finish(context, outcome),
        outcome => scheduler::continue_long_call(context, argv, task, outcome.is_some()),
    }
}

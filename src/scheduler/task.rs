//! A call that can be paused: a copy of its arguments, its gate, and the future that runs it.
//!
//! A future can't move once it has begun, and any call may turn out long, so every call runs on the heap. To spare the
//! short ones an allocation, a task that ends within its command is kept, and its future loops to serve the next call.

use std::cell::{Cell, Ref, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::time::Instant;

use lazy_static::lazy_static;
use signin_commands::reply::{Page, Reply};
use signin_commands::table::Command;
use signin_engine::Result;
use signin_engine::source::{pause, poll_once};

use super::arguments::Arguments;
use crate::api::{Argument, Context, Global, ServerLock, now_in_milliseconds};
use crate::keyspace::{Gate, ServerKeyspace};
use crate::settings::{self, ModuleSettings};
use crate::stats;

/// A task that has held more bytes of arguments than this is not kept for the next call.
const MAX_SPARE_BYTES: usize = 256 << 10;
/// A reply of more pages is sent in slices.
const MAX_PAGES_AT_ONCE: usize = 4;

lazy_static! {
    static ref SPARE: Global<Option<Task>> = Global::default();
}

/// What a call runs on.
pub struct CallState {
    pub gate: Gate,
    command: Command,
    arguments: Arguments,
    /// `None` between calls, so that an old pool of threads can end.
    settings: Option<Rc<ModuleSettings>>,
}

/// What a task shares with its future.
pub struct Shared {
    /// The future borrows this while a call runs, and only then.
    pub call: RefCell<CallState>,
    reply: RefCell<Reply>,
    outcome: Cell<Option<Result<()>>>,
}

pub struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    pub shared: Rc<Shared>,
}

/// Runs one call after another. Between two it waits in a pause.
#[expect(clippy::await_holding_refcell_ref, reason = "others only borrow them mutably between calls")]
async fn serve(shared: Rc<Shared>) {
    loop {
        let outcome = {
            let call = shared.call.borrow();
            let settings = &call.settings.as_ref().expect("a call has settings").commands;
            // SAFETY: this is the only place that makes one, and a task has one future.
            let mut keyspace = unsafe { ServerKeyspace::new(&call.gate) };
            let now = now_in_milliseconds() / 1000;
            call.command
                .execute(call.arguments.words(), settings, now, &mut keyspace, &mut shared.reply.borrow_mut())
                .await
        };
        shared.outcome.set(Some(outcome));
        pause().await;
    }
}

impl Task {
    fn new(command: Command) -> Self {
        let gate = Gate::new(command.declaration());
        let call = CallState { gate, command, arguments: Arguments::default(), settings: None };
        let shared = Rc::new(Shared { call: call.into(), reply: RefCell::default(), outcome: None.into() });
        Self { future: Box::pin(serve(shared.clone())), shared }
    }

    /// A task that is ready to run a call with the arguments `argv`.
    #[inline]
    pub fn begin(lock: ServerLock, command: Command, argv: &[Argument]) -> Result<Self> {
        let task = SPARE.with(lock, Option::take).unwrap_or_else(|| Self::new(command));
        {
            let call = &mut *task.shared.call.borrow_mut();
            call.arguments.copy_from(&argv[1..])?;
            let settings = settings::current(lock);
            call.gate.begin(command.declaration(), call.arguments.words()[0], settings.max_job_memory);
            call.command = command;
            call.settings = Some(settings);
        }
        Ok(task)
    }

    pub fn command(&self) -> Command {
        self.shared.call.borrow().command
    }

    pub fn gate(&self) -> Ref<'_, Gate> {
        Ref::map(self.shared.call.borrow(), |call| &call.gate)
    }

    /// Counts the copy of the arguments as the call's working memory.
    pub fn reserve_arguments(&self) -> Result<()> {
        let call = self.shared.call.borrow();
        call.gate.meter.reserve(call.arguments.words().iter().map(|word| word.len() + size_of::<&[u8]>()).sum())
    }

    /// Runs the call inside its command, until it ends or pauses.
    #[inline(always)]
    pub fn run_in_command(&mut self, context: Context, argv: &[Argument]) -> Option<Result<()>> {
        self.shared.call.borrow().gate.during_command(context, argv, || poll_once(self.future.as_mut()));
        self.take_outcome()
    }

    /// Runs a later slice.
    pub fn run_in_timer(&mut self, timer: Context, deadline: Instant) -> Option<Result<()>> {
        let polled =
            self.shared.call.borrow().gate.during_timer(timer, deadline, || Ok(poll_once(self.future.as_mut())));
        match polled {
            Ok(_) => self.take_outcome(),
            Err(interruption) => Some(Err(interruption)),
        }
    }

    #[inline]
    fn take_outcome(&self) -> Option<Result<()>> {
        let outcome = self.shared.outcome.take()?;
        let checkins = self.shared.reply.borrow().checkins;
        stats::CHECKINS.add(checkins.new);
        stats::REPEATED_CHECKINS.add(checkins.repeated);
        Some(outcome)
    }

    /// Drops all progress, so that the next slice begins the call again, at that moment's date.
    pub fn begin_again(&mut self) -> Result<()> {
        self.future = Box::pin(serve(self.shared.clone()));
        self.shared.reply.borrow_mut().clear();
        self.shared.call.borrow_mut().gate.forget_reads();
        self.reserve_arguments()
    }

    /// Whether the reply of a call that has ended can be sent in one go.
    #[inline]
    pub fn has_short_reply(&self) -> bool {
        self.shared.reply.borrow().page_count() <= MAX_PAGES_AT_ONCE
    }

    /// The reply of a call that has ended.
    pub fn take_pages(&self) -> Vec<Page> {
        self.shared.reply.take().into_pages()
    }

    /// Sends the reply of a call that has ended inside its command, or returns its error. The task is kept for the next.
    #[inline(always)]
    pub fn finish(self, context: Context, outcome: Result<()>) -> Result<()> {
        let is_small = {
            let mut reply = self.shared.reply.borrow_mut();
            if outcome.is_ok() {
                reply.pages().for_each(|page| context.send(page));
            }
            reply.clear();
            let mut call = self.shared.call.borrow_mut();
            call.gate.forget_reads();
            call.settings = None;
            call.arguments.memory() <= MAX_SPARE_BYTES
        };
        if is_small {
            SPARE.with(context.lock(), |spare| *spare = Some(self));
        }
        outcome
    }
}

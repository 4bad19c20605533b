//! What the server has acknowledged so far, which is told however the command ends.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use indicatif::ProgressBar;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

use crate::failure::{Failure, tell_user};
use crate::numbers::{counted, grouped};

/// Counts of the rows that the server has acknowledged.
#[derive(Clone, Copy, Default)]
pub struct Acknowledged {
    pub new: u64,
    pub already_there: u64,
    /// Rows of batches that had to be sent again, of which it is not known whether they were new.
    pub sent_twice: u64,
    /// Whether any write was sent at all.
    pub begun: bool,
}

impl Acknowledged {
    /// For the summary.
    pub fn describe(&self) -> String {
        let known = format!("{} new, {} already there", grouped(self.new), grouped(self.already_there));
        match self.sent_twice {
            0 => known,
            rows => format!("{known}, {} sent twice after an interruption (stored, and perhaps new)", grouped(rows)),
        }
    }

    /// What to tell someone whose command has stopped early. They get the `advice` if anything may have been written.
    fn describe_stop(&self, advice: &str) -> String {
        match self.new + self.already_there + self.sent_twice {
            _ if !self.begun => "Nothing was written.".into(),
            0 => format!("Some rows may have been written. {advice}"),
            rows => format!("The server acknowledged {}, and may have written more. {advice}", counted(rows, "row")),
        }
    }
}

/// The counts, shared by the sender and the thread that waits for a signal.
#[derive(Clone)]
pub struct Progress {
    /// The words that tell someone to run the command again.
    again: &'static str,
    acknowledged: Arc<Mutex<Acknowledged>>,
    interrupted: Arc<AtomicBool>,
}

impl Progress {
    pub fn new(again: &'static str) -> Self {
        Self { again, acknowledged: Arc::default(), interrupted: Arc::default() }
    }

    /// Adds to a failure what was written before it, and that running the command again finishes the work.
    pub fn explain(&self, failure: Failure) -> Failure {
        self.explain_with(failure, &self.advice_to_repeat())
    }

    /// Adds to a failure what was written before it, and the `advice` on what to do about those rows.
    pub fn explain_with(&self, failure: Failure, advice: &str) -> Failure {
        Failure { message: format!("{failure}\n{}", self.acknowledged().describe_stop(advice)), ..failure }
    }

    fn advice_to_repeat(&self) -> String {
        format!("{} to finish; rows that are there already are harmless.", self.again)
    }

    /// From now on, Ctrl-C and SIGTERM say what was written before they end the process.
    pub fn report_on_signal(&self, bar: ProgressBar) -> io::Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, self.interrupted.clone())?;
        }
        let progress = self.clone();
        thread::spawn(move || {
            for signal in signals.forever() {
                // The lock is kept to the end, so that no first write can follow "Nothing was written".
                let acknowledged = progress.lock();
                bar.finish_and_clear();
                tell_user(format_args!("Interrupted. {}", acknowledged.describe_stop(&progress.advice_to_repeat())));
                low_level::emulate_default_handler(signal).ok();
            }
        });
        Ok(())
    }

    /// The counts. After a signal this never returns: Ctrl-C also ends the program that pipes the file in, and its last,
    /// cut-off row must not be written, nor the import be called complete.
    pub fn acknowledged(&self) -> MutexGuard<'_, Acknowledged> {
        while self.interrupted.load(Ordering::SeqCst) {
            thread::park();
        }
        self.lock()
    }

    fn lock(&self) -> MutexGuard<'_, Acknowledged> {
        self.acknowledged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

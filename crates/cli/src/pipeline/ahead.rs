//! Runs one step of a source on a thread of its own, so that the server works while the next step does.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::Scope;

use crate::failure::Result;

/// How many results may wait for the next step.
const QUEUED: usize = 4;

/// The results of `next`, until it has no more, fails, or the receiver is dropped.
pub fn ahead<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut next: impl FnMut() -> Result<Option<T>> + Send + 'scope,
) -> Receiver<Result<T>> {
    let (sender, receiver) = sync_channel(QUEUED);
    scope.spawn(move || {
        while let Some(result) = next().transpose() {
            let has_failed = result.is_err();
            if sender.send(result).is_err() || has_failed {
                break;
            }
        }
    });
    receiver
}

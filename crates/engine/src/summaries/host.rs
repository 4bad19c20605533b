//! What summaries need from whoever holds the data.

use std::rc::Rc;

use super::ledger::KeptBitmap;
use super::store::Store;
use super::watched::Stamp;
use crate::source::Input;

/// A source that keeps summaries, as one call sees it. From [`Host::begin_watching`] on, and for as long as the store
/// [is watching](Store::is_watching), it must tell the store of every change of any key.
pub trait Host {
    fn store(&self) -> &Store;

    /// The number of the call's database.
    fn database(&self) -> i32;

    /// The name of the call's command. A question counts as repeated only if the same command asked it before.
    fn command(&self) -> &str;

    /// Whether this call may use summaries. It is asked once the call has opened a key.
    fn allows_summaries(&self) -> bool;

    /// Lends the name of an input that `Source::keep` returned.
    fn with_name(&self, input: Input, work: &mut dyn FnMut(&[u8]));

    /// Makes the first `len` bytes of `bitmap` an input of the call.
    fn add_input(&self, bitmap: Rc<KeptBitmap>, len: usize) -> Input;

    /// Whether summaries may take so many more bytes, as far as the host's other needs go.
    fn has_room_for(&self, bytes: usize) -> bool;

    /// Called before the call takes a summary from the store, or puts anything in it.
    fn begin_watching(&self);

    /// Whether the store hears of every key that is created. If not, it can't rely on a key staying absent.
    fn tells_of_all_new_keys(&self) -> bool {
        true
    }

    /// A text that is equal for two calls only if they may read the same keys, or `None` if that is not known.
    fn rights(&self) -> Option<Vec<u8>>;
}

/// One call's use of the summaries. It must be made before the call opens the first of its inputs.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub(crate) host: &'a dyn Host,
    /// The call's answer has to show every change up to this moment.
    pub(crate) began: Stamp,
}

impl<'a> Visit<'a> {
    /// Returns `None` if summaries are turned off.
    pub fn new(host: &'a dyn Host) -> Option<Self> {
        host.store().is_on().then(|| Self { host, began: host.store().tick() })
    }
}

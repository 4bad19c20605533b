//! What has been fetched. It lasts for one group of calls, so that a later group sees later writes.

use std::cell::RefCell;
use std::rc::Rc;

use signin_engine::source::SharedBytes;

use crate::hashes::Hashes;
use crate::lengths::Lengths;
use crate::link::{Link, Remote};
use crate::sparse::Sparse;
use crate::strings::Strings;

/// What a group of calls has learnt of the server's keys.
pub struct Known<'l> {
    pub remote: Remote<'l>,
    pub has_slots: bool,
    /// Whether the calls are check-ins, which may not go through an ID map.
    pub checks_in: bool,
    pub hashes: Hashes,
    pub lengths: Lengths,
    pub strings: Strings,
    pub map_parts: Strings,
    pub sparse: Sparse,
    /// Zeros that stand in for strings which are only written. It is as long as the longest so far.
    pub blank: RefCell<SharedBytes>,
}

impl<'l> Known<'l> {
    /// Nothing is known yet.
    pub fn new(link: &'l mut dyn Link, has_slots: bool, checks_in: bool) -> Self {
        Self {
            remote: Remote::new(link),
            has_slots,
            checks_in,
            hashes: Hashes::default(),
            lengths: Lengths::default(),
            strings: Strings::default(),
            map_parts: Strings::default(),
            sparse: Sparse::new(checks_in),
            blank: RefCell::new(Rc::new([0_u8; 0])),
        }
    }
}

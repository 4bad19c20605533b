//! Rosters of which only a few bytes are fetched: those of some users, and those that a check looks at.
//!
//! A command expects a whole string. It gets fresh pages from the system, which read as zeros and take no memory until
//! the fetched bytes are written into them.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use memmap2::MmapMut;
use signin_engine::bits::byte_of;
use signin_engine::keys::User;
use signin_engine::source::{REACH_OF_A_REPORT, RosterCheck, SharedBytes};
use signin_engine::vector::LINE;
use signin_engine::{Result, error};

use crate::link::Remote;
use crate::ranges::{self, Extract};

/// The most users that are fetched together. A step reads up to 64 rosters, so their pages of 4 KB take 32 MB.
pub const MAX_USERS: usize = 128;
/// Fetching so many bytes between two users costs less than another command.
const MAX_GAP: usize = 256;

/// A roster that exists.
pub struct Roster<'n> {
    pub name: &'n [u8],
    pub len: usize,
}

/// Fetches parts of rosters.
pub struct Sparse {
    /// What was fetched, if the calls are writes. A write is run again for its reply, and must then see the bytes from
    /// before it.
    remembered: Option<RefCell<HashMap<Extract, Vec<u8>>>>,
}

impl Sparse {
    pub fn new(remembers: bool) -> Self {
        Self { remembered: remembers.then(RefCell::default) }
    }

    /// Each of `rosters`, with its true bytes wherever `users` have their bits or `check` looks.
    pub fn fetch(
        &self,
        remote: &Remote,
        rosters: &[Roster],
        users: &[User],
        check: Option<&dyn RosterCheck>,
    ) -> Result<Vec<SharedBytes>> {
        let limit = check.filter(|_| !rosters.is_empty()).map(RosterCheck::limit).transpose()?;
        let of_users = bytes_of_users(users);
        let extracts_of = |roster: &Roster| {
            let checked = limit.into_iter().flat_map(|limit| bytes_checked(limit, roster.len));
            let ranges = of_users.iter().cloned().chain(checked);
            ranges.flat_map(|range| ranges::cut(roster.name, range.start..range.end.min(roster.len))).collect()
        };
        let extracts: Vec<Vec<_>> = rosters.iter().map(extracts_of).collect();
        let mut fetched = self.bytes_of(remote, &extracts.concat())?.into_iter();
        let fill = |(roster, extracts): (&Roster, Vec<Extract>)| {
            let mut pages = zeros(roster.len)?;
            for (extract, bytes) in extracts.into_iter().zip(&mut fetched) {
                pages[extract.range].copy_from_slice(&bytes);
            }
            Ok(Rc::new(pages) as SharedBytes)
        };
        rosters.iter().zip(extracts).map(fill).collect()
    }

    fn bytes_of(&self, remote: &Remote, extracts: &[Extract]) -> Result<Vec<Vec<u8>>> {
        let Some(remembered) = &self.remembered else { return ranges::fetch(remote, extracts) };
        let mut remembered = remembered.borrow_mut();
        let new: Vec<_> = extracts.iter().filter(|extract| !remembered.contains_key(*extract)).cloned().collect();
        let fetched = ranges::fetch(remote, &new)?;
        remembered.extend(new.into_iter().zip(fetched));
        Ok(extracts.iter().map(|extract| remembered[extract].clone()).collect())
    }
}

/// So many zeros, which take memory only where they are written.
pub fn zeros(len: usize) -> Result<MmapMut> {
    let pages = MmapMut::map_anon(len).map_err(|cause| error!(OutOfMemory, "no memory for a roster: {cause}"))?;
    // With huge pages, each byte that is written would take 2 MB. A kernel that lacks them refuses the advice.
    #[cfg(target_os = "linux")]
    pages.advise(memmap2::Advice::NoHugePage).ok();
    Ok(pages)
}

/// Ascending ranges that cover the byte of each user.
fn bytes_of_users(users: &[User]) -> Vec<Range<usize>> {
    let mut bytes: Vec<_> =
        users.iter().filter(|user| user.bit != User::NO_BIT).map(|user| byte_of(user.bit)).collect();
    bytes.sort_unstable();
    let mut ranges = Vec::<Range<usize>>::new();
    for byte in bytes {
        match ranges.last_mut() {
            Some(last) if byte <= last.end + MAX_GAP => last.end = byte + 1,
            _ => ranges.push(byte..byte + 1),
        }
    }
    ranges
}

/// Where a check with this [`RosterCheck::limit`] looks in a roster of `len` bytes.
fn bytes_checked(limit: u64, len: usize) -> [Range<usize>; 2] {
    let reached = byte_of(limit + REACH_OF_A_REPORT) + 1;
    [byte_of(limit)..reached, reached.max(len.saturating_sub(LINE))..len]
}

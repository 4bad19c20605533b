//! The users behind the bits of rosters that have an ID map.
//!
//! SIGNIN.SCAN lists the users in the order of their bits, and SIGNIN.ID tells each one's bit. So the module checks the
//! map as it does for any report. A bit never passes to another user, so writes between the two calls do no harm.

use std::collections::VecDeque;

use redis::from_redis_value;
use signin_commands::syntax::{NUMBERING, Opt};
use signin_commands::table::Command;
use signin_engine::day::Span;

use crate::dataset::{Definition, KeyPattern, fill};
use crate::failure::Result;
use crate::pipeline::clock::EARLIEST_ZONE;
use crate::server::{Call, Server};

/// SIGNIN.ID takes about half a millisecond for this many users.
const USERS_A_PAGE: usize = 2000;

/// The users of one part who have any of some days.
pub struct IdTexts {
    pattern: Vec<u8>,
    /// The words of SIGNIN.SCAN after its cursor.
    options: Vec<Vec<u8>>,
    map: Vec<u8>,
    /// The bits and texts that have been fetched and not yet passed.
    page: VecDeque<(u64, Vec<u8>)>,
    /// The first bit that has not been fetched, or `None` if all have.
    next_bit: Option<u64>,
}

impl IdTexts {
    pub fn new(key: &KeyPattern, definition: &Definition, part: u64, days: Span) -> Result<Self> {
        let words = format!(
            "{} {} {} 1 inf {} {USERS_A_PAGE} {} {EARLIEST_ZONE}",
            Opt::Days.keyword(),
            days.first,
            days.last,
            Opt::Count.keyword(),
            Opt::Tz.keyword()
        );
        let mut options: Vec<_> = words.split(' ').map(Vec::from).collect();
        options.extend(definition.only(|option| NUMBERING.contains(&option)).words(part)?);
        Ok(Self {
            pattern: fill(&key.text, part)?,
            options,
            map: fill(definition.value(Opt::Ids).unwrap_or_default(), part)?,
            page: VecDeque::new(),
            next_bit: Some(0),
        })
    }

    /// The user of `bit`, which must be above the one of the last call. `None` if they have been forgotten or cleared.
    pub fn text(&mut self, server: &mut Server, bit: u64) -> Result<Option<Vec<u8>>> {
        while self.page.front().is_some_and(|(earlier, _)| *earlier < bit) {
            self.page.pop_front();
        }
        if self.page.is_empty() && self.next_bit.is_some_and(|next_bit| next_bit <= bit) {
            self.fetch(server, bit)?;
        }
        let is_listed = self.page.front().is_some_and(|(listed, _)| *listed == bit);
        Ok(is_listed.then(|| self.page.pop_front()).flatten().map(|(_, text)| text))
    }

    fn fetch(&mut self, server: &mut Server, first_bit: u64) -> Result<()> {
        let opening = [Command::Scan.declaration().name.into(), self.pattern.clone(), first_bit.to_string().into()];
        let page = server.one(Call::keyed(&[&opening[..], &self.options].concat()))?;
        let (cursor, users): (u64, Vec<Vec<u8>>) = from_redis_value(page)?;
        self.next_bit = Some(cursor).filter(|cursor| *cursor > 0);
        if users.is_empty() {
            return Ok(());
        }
        let bits = server.bits_of_listed(&self.map, first_bit..self.next_bit.unwrap_or(u64::MAX), &users)?;
        // A user who was forgotten in between and came again has a bit beyond this page.
        let is_on_page = |bit: &u64| self.next_bit.is_none_or(|next_bit| *bit < next_bit);
        let mut page: Vec<_> =
            bits.into_iter().zip(users).filter_map(|(bit, user)| Some((bit.filter(is_on_page)?, user))).collect();
        page.sort_unstable_by_key(|(bit, _)| *bit);
        self.page = page.into();
        Ok(())
    }
}

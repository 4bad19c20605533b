//! The names of the rosters that were read lately, as server strings.
//!
//! A question about one user reads a single bit of each roster, and spelling the roster's name and copying it into a
//! server string would be a third of that work. Only names are kept: each key is still checked and opened anew.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;
use lazy_static::lazy_static;
use redis_module::RedisString;
use signin_engine::Result;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::Pattern;

use crate::api::{Global, ServerLock, server_string};

/// How many names are kept. They take about 100 KB, or 3 MB if each has its own pattern of the greatest length.
const PLACES: usize = 1024;

lazy_static! {
    /// The days of one pattern follow each other here, and a name takes the place of whichever was there before.
    static ref NAMES: Global<Vec<Option<Name>>> = Global::default();
}

struct Name {
    pattern: Rc<[u8]>,
    day: Day,
    text: RedisString,
}

/// Gives `visit` the name of each roster of `span`, from the last day back. All its days must have a roster.
#[inline]
pub fn each_name_back(
    lock: ServerLock,
    pattern: &Pattern,
    span: Span,
    mut visit: impl FnMut(&RedisString) -> Result<()>,
) -> Result<()> {
    // Opening a key can lead to another module calling this one, so the names are not left borrowed meanwhile.
    let mut names = NAMES.with(lock, std::mem::take);
    names.resize_with(PLACES, || None);
    let first_place = FixedState::default().hash_one(pattern.text()) as usize;
    let place_of = |day: Day| first_place.wrapping_add(day.0 as usize) % PLACES;
    // The names of one pattern share a copy of its text, so comparing addresses is usually enough.
    let text = match &names[place_of(span.last)] {
        Some(name) if *name.pattern == *pattern.text() => name.pattern.clone(),
        _ => pattern.text().into(),
    };
    let outcome = span.days().rev().try_for_each(|day| {
        let name = match &mut names[place_of(day)] {
            Some(name) if name.day == day && (Rc::ptr_eq(&name.pattern, &text) || name.pattern == text) => name,
            place => place.insert(Name {
                pattern: text.clone(),
                day,
                text: pattern.with_roster(day, server_string).expect("the day has a roster"),
            }),
        };
        visit(&name.text)
    });
    NAMES.with(lock, |kept| *kept = names);
    outcome
}

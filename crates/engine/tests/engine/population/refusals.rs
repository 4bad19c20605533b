//! When a query ends in an error, and when it finds nobody.

use signin_engine::Result;
use signin_engine::bucket::Bucket;
use signin_engine::error::Kind;
use signin_engine::population::Condition;

use super::query::{Answer, Query};
use super::sizes::whole_queries;
use super::world::{CHECKINS, World, all_hardware};
use crate::support::memory::Memory;
use crate::support::{clock, key_name, refused};

/// Users 0 and 7 have checked in on every day, tomorrow included.
fn world() -> World {
    let mut world = World::new(0, 5, 0);
    world.days.days().for_each(|day| world.put(key_name(CHECKINS, day, ""), 1, [0, 7]));
    world
}

/// The outcome of each kind of query.
fn outcomes(mut world: World, prepare: impl Fn(&mut Memory)) -> Vec<Result<Answer>> {
    let hardware = all_hardware(false).next().unwrap();
    let queries = whole_queries(&world);
    let ask = |query| {
        let mut memory = world.memory().with_haste(1.0);
        prepare(&mut memory);
        world.ask(query, &memory, &hardware)
    };
    queries.iter().map(ask).collect()
}

#[test]
fn the_default_zone_does_not_hide_tomorrows_roster() {
    let mut hiding = world();
    let mut empty = world();
    hiding.clock = clock("", "00:00", &format!("{}T12:00:00Z", hiding.clock.today()));
    empty.clock = hiding.clock.clone();
    empty.put(key_name(CHECKINS, empty.days.last, ""), 1, []);
    outcomes(hiding, |_| ()).into_iter().for_each(|outcome| refused(outcome, "signin.timezone"));
    assert_eq!(outcomes(empty, |_| ()), outcomes(world(), |_| ()));
}

#[test]
fn a_fence_sees_the_rosters() {
    let mut world = world();
    world.roster_check = Some(&Bucket { index: 0, size: 7 });
    outcomes(world, |_| ()).into_iter().for_each(|outcome| refused(outcome, "outside a bucket"));
}

#[test]
fn the_sources_errors_end_every_query() {
    let today = key_name(CHECKINS, world().clock.today(), "");
    for (outcomes, kind) in [
        (outcomes(world(), |memory| memory.wrong_type = Some(today.clone())), Kind::WrongType),
        (outcomes(world(), |memory| memory.room = 0), Kind::Transient),
        (outcomes(world(), |memory| memory.interrupts = true), Kind::Transient),
    ] {
        outcomes.into_iter().for_each(|outcome| assert_eq!(outcome.unwrap_err().kind(), kind));
    }
}

#[test]
fn a_segment_needs_something_that_says_who_exists() {
    let mut world = world();
    let absent = Query::Segment(vec![Condition::days(world.days, 0, 0)]);
    let memory = world.memory();
    let hardware = all_hardware(false).next().unwrap();
    refused(world.ask(&absent, &memory, &hardware), "nothing says who exists");
    world.put("all", 20, [0, 1, 159]);
    world.filters = vec![&[b"all"]];
    let memory = world.memory();
    assert_eq!(world.ask(&absent, &memory, &hardware), Ok(Answer::Count(2)));
}

#[test]
fn a_missing_filter_or_no_rosters_leave_nobody() {
    let mut filtered = world();
    filtered.filters = vec![&[b"missing"]];
    for mut world in [filtered, World::new(0, 5, 0)] {
        for query in whole_queries(&world) {
            world.check(&query, all_hardware(true));
        }
    }
}

//! Every query on rosters of the sizes at which the work is cut up differently; see `population/grid.rs`.

use signin_engine::day::Span;
use signin_engine::keys::User;
use signin_engine::period::By;
use signin_engine::population::{Condition, Hardware, Score};
use signin_engine::user::{Rules, Streak};

use super::query::{Answer, Query};
use super::world::{CHECKINS, FREEZES, HOLIDAYS, SIGNUPS, Users, World, all_hardware};
use crate::support::dice::Dice;
use crate::support::key_name;
use crate::support::memory::{LINE, Memory};

const KB: usize = 1 << 10;

/// The users on both sides of each byte at which a block of a roster of one of `lengths` may begin or end.
fn edge_users(head: usize, lengths: &[usize]) -> Users {
    let mut edges = vec![0, head];
    for &len in lengths {
        let units = [LINE, 4 * KB, 8 * KB, 16 * KB, 32 * KB, 64 * KB, 128 * KB];
        edges.push(len);
        edges.extend(
            units
                .into_iter()
                .filter(|unit| *unit <= len)
                .flat_map(|unit| [unit, len / unit * unit, head + unit, head + (len - head) / unit * unit]),
        );
    }
    edges.into_iter().flat_map(|byte| [(byte as u64 * 8).saturating_sub(1), byte as u64 * 8]).collect()
}

/// Adds sign-ups, freezes and holidays, and by chance filters, exclusions and a split, each of one of `lengths`.
fn furnish(world: &mut World, users: &Users, lengths: &[usize]) {
    let put = |world: &mut World, name: Vec<u8>, chance| {
        let len = world.dice.pick(lengths);
        world.put_some(name, len, users, chance);
    };
    for (day, pattern) in world.days.days().flat_map(|day| [(day, SIGNUPS), (day, FREEZES)]) {
        if world.dice.chance(0.4) {
            put(world, key_name(pattern, day, ""), 0.4);
        }
    }
    for (name, chance) in [("plan", 0.8), ("country", 0.8), ("staff", 0.1), ("bots", 0.1)] {
        put(world, name.into(), chance);
    }
    world.put_some(HOLIDAYS, world.days.len().div_ceil(8), &(0..world.days.len() as u64).collect(), 0.2);
    let [plan, country, any_of]: [&[&[u8]]; 3] = [&[b"plan"], &[b"country"], &[b"staff", b"missing", b"country"]];
    world.filters = world.dice.pick::<&[_]>(&[&[], &[], &[plan], &[plan, country], &[any_of, plan]]).into();
    let groups: [&[u8]; 6] = [b"plan", b"missing", b"staff", b"country", b"bots", b"plan"];
    world.split = groups[..world.dice.pick(&[0, 0, 0, 1, 3, 6])].into();
    world.exclusions = world.dice.pick::<&[&[u8]]>(&[&[], &[], &[b"staff"], &[b"staff", b"missing", b"bots"]]).into();
}

/// Large rosters are slow in a debug build, so where a test is about blocks, the back ends take turns.
fn in_turn(unpaused: usize, threaded: bool) -> Hardware {
    all_hardware(threaded).nth(unpaused % all_hardware(threaded).count()).unwrap()
}

fn at_least(least: usize, span: Span) -> Vec<Condition<'static>> {
    vec![Condition::days(span, least, usize::MAX)]
}

/// One query of each kind that reads all of a world's rosters.
pub fn whole_queries(world: &World) -> Vec<Query> {
    let range = world.days;
    let by = By::Day;
    let excuses = &[FREEZES][..];
    let streak = Streak { day: range.last, rules: Rules { grace: true, ..Rules::default() } };
    let conditions = at_least(range.len() / 2, range);
    vec![
        Query::Active(range),
        Query::Trend { range, by, window: 3 },
        Query::Frequency(range),
        Query::Lifecycle { range, by },
        Query::Funnel { range, steps: vec![CHECKINS, FREEZES, CHECKINS], within: 3 },
        Query::Retention { range, by, after: "1,2,3,4,2+", signups: false, new: false },
        Query::Streaks { streak, excuses },
        Query::Streaks { streak: Streak { rules: Rules { gap: 2, ..streak.rules }, ..streak }, excuses },
        Query::Top { n: 7, score: world.streak_score(streak, excuses) },
        Query::Rank { users: vec![0, 7, 8, User::NO_BIT], score: Score::Days(range) },
        Query::Segment(conditions.clone()),
        Query::Scan { conditions: conditions.clone(), cursor: 0, count: 10_000 },
        Query::Bitmap(conditions),
    ]
}

#[test]
fn small_rosters_with_gaps() {
    for seed in 0..45 {
        let mut world = World::new(seed, [3, 10, 20, 41, 75][seed as usize % 5] + seed as usize % 3, 0);
        let len = world.dice.pick(&[1, 8, 63, 64, 65, 128, 200]);
        let lengths = [len, len, len, len - 1, len / 2];
        let gaps = world.dice.pick(&[0.0, 0.0, 0.1, 0.7]);
        let mut users = edge_users(0, &lengths);
        users.extend((0..25).map(|_| world.dice.roll(0..=len * 8) as u64));
        world.check_in(&users, |dice| (!dice.chance(gaps)).then(|| dice.pick(&lengths)));
        furnish(&mut world, &users, &lengths);
        if world.dice.chance(0.3) {
            world.known = world.known.within(world.dice.span(world.days));
        }
        for query in world.any_queries() {
            world.check(&query, all_hardware(seed % 2 == 0));
        }
    }
}

/// A long row of days without rosters is taken in one go, and has to use up as much of a gap as the same days one by one.
#[test]
fn streaks_across_long_rows_of_missing_rosters() {
    for seed in 0..30 {
        let mut world = World::new(seed, 300, 0);
        let users: Users = (0..40).map(|user| user * 13).collect();
        let share = world.dice.pick(&[0.02, 0.08, 0.3]);
        world.check_in(&users, |dice| dice.chance(share).then_some(70));
        furnish(&mut world, &users, &[70]);
        for query in (0..4).flat_map(|_| world.any_queries()).collect::<Vec<_>>() {
            if matches!(query, Query::Streaks { .. } | Query::Top { .. } | Query::Rank { .. } | Query::Segment(_)) {
                world.check(&query, [in_turn(seed as usize, false)]);
            }
        }
    }
}

/// A block's days are counted in parts of 16 KB, each beside the histogram of the part before. That goes eight counts at
/// a time, so these numbers of days leave some over, or none.
#[test]
fn histograms_of_several_parts() {
    for (seed, days) in (0..).zip([6, 9, 16, 17, 34]) {
        let lengths = [70 * KB, 70 * KB, 70 * KB, 33 * KB];
        let mut world = World::new(seed, days, 0);
        let mut users = edge_users(0, &lengths);
        users.extend((0..60).map(|_| world.dice.roll(0..=lengths[0] * 8 - 1) as u64));
        world.check_in(&users, |dice| Some(dice.pick(if seed % 2 == 0 { &lengths } else { &lengths[..1] })));
        let query = Query::Frequency(world.days);
        world.check(&query, all_hardware(false));
        world.put_some("plan", lengths[0], &users, 0.7);
        world.filters = vec![&[b"plan"]];
        world.check(&query, all_hardware(false));
    }
}

/// From 32 KB on, the bytes before the first cache line are a block. So is a ragged end, if that spares 2 KB.
#[test]
fn aligned_heads_and_ragged_tails() {
    for (seed, (head, lengths)) in (0..).zip([
        (0, [2 * KB - 1, 2 * KB + 1]),
        (9, [32 * KB - 1, 32 * KB - 1]),
        (1, [32 * KB, 32 * KB]),
        (63, [32 * KB + 63, 32 * KB + 64]),
        (16, [34 * KB + 15, 35 * KB]),
        (16, [34 * KB + 16, 35 * KB]),
        (48, [20 * KB, 37 * KB + 5]),
        (7, [128 * KB + 7, 131 * KB]),
    ]) {
        let mut world = World::new(seed, 4, head);
        let users = edge_users(head, &lengths);
        world.check_in(&users, |dice| Some(dice.pick(&lengths)));
        furnish(&mut world, &users, &lengths);
        for query in whole_queries(&world) {
            world.check(&query, all_hardware(false));
        }
    }
}

#[test]
fn a_scan_goes_on_from_any_cursor_at_any_alignment() {
    for head in 0..LINE {
        let len = 39 * KB + head * 17;
        let mut world = World::new(0, 1, head);
        let users = edge_users(head, &[len]);
        let conditions = at_least(1, world.days);
        let hardware = in_turn(head, false);
        world.put(key_name(CHECKINS, world.days.first, ""), len, users.clone());
        world.check(&Query::Bitmap(conditions.clone()), [hardware.clone()]);
        for cursor in users.into_iter().chain([u64::MAX]) {
            world.check(&Query::Scan { conditions: conditions.clone(), cursor, count: 2 }, [hardware.clone()]);
        }
    }
}

/// Threads start at 6 MB of the longest roster's length times the passes, so a few long rosters among short ones do.
#[test]
fn threads_share_the_blocks() {
    let head = 24;
    let long = [259 * KB + 1, 260 * KB];
    let mut world = World::new(1, 26, head);
    let users = edge_users(head, &long);
    let mut lengths = [100; 23].into_iter().chain([70 * KB, long[0], long[1], long[1]]);
    world.check_in(&users, |_| lengths.next());
    for query in whole_queries(&world) {
        let shared = world.check(&query, all_hardware(true));
        let in_order = matches!(query, Query::Scan { .. } | Query::Bitmap(_));
        assert_eq!(shared, if in_order { 0 } else { all_hardware(true).count() }, "{query:?}");
    }
}

/// So many groups are too much work for one block of a thread, or too many counts for one tally, and go in batches.
#[test]
fn a_split_of_many_groups() {
    let len = 20 * KB;
    let mut world = World::new(5, 45, 0);
    let users = edge_users(0, &[len]);
    world.check_in(&users, |_| Some(len));
    for group in 0..256 {
        let name = format!("group:{group}").leak().as_bytes();
        if group % 50 != 7 {
            world.put_some(name, len >> (group % 12), &users, 0.6);
        }
        world.split.push(name);
    }
    for (turn, query) in whole_queries(&world).iter().filter(|query| query.takes_split()).enumerate() {
        world.check(query, [in_turn(0, turn % 3 != 2)]);
    }
}

/// From 8 MB on, a roster's first read also fetches its neighbours. The filter spares most blocks, for a quick test.
#[test]
fn rosters_that_outgrow_the_cache() {
    let head = 40;
    let lengths = [1027 * KB, 1027 * KB + 100, 1028 * KB];
    let mut world = World::new(2, 8, head);
    let users = edge_users(head, &lengths);
    world.check_in(&users, |dice| Some(dice.pick(&lengths)));
    world.put(
        "plan",
        lengths[2],
        users.into_iter().filter(|user| !(4 * KB..1024 * KB).contains(&(*user as usize / 8))),
    );
    world.filters = vec![&[b"plan"]];
    for (unpaused, query) in whole_queries(&world).iter().enumerate() {
        world.check(query, [in_turn(unpaused, unpaused % 3 == 2)]);
    }
}

/// Past 512 inputs there are no threads and blocks are long, and these counts need ten bits.
#[test]
fn hundreds_of_rosters() {
    let mut world = World::new(3, 530, 0);
    let users = edge_users(0, &[70, 130]);
    world.check_in(&users, |dice| Some(dice.pick(&[70, 130])));
    for query in whole_queries(&world) {
        assert_eq!(world.check(&query, all_hardware(true)), 0);
    }
}

#[test]
fn full_rosters_overflow_no_counter() {
    const LEN: usize = 129 * KB;
    let world = World::new(4, 2, 0);
    let everyone = LEN as u64 * 8;
    let strings = world.days.days().map(|day| (key_name(CHECKINS, day, ""), vec![0xff; LEN])).collect();
    let range = Span::one(world.days.first);
    for (query, expected) in [
        (Query::Active(world.days), Answer::Count(everyone)),
        (Query::Frequency(world.days), Answer::Histogram(vec![(2, everyone)])),
        (
            Query::Retention { range, by: By::Day, after: "1", signups: false, new: false },
            Answer::Table(vec![vec![everyone; 2]]),
        ),
    ] {
        for hardware in all_hardware(false) {
            let memory = Memory::new(&strings, 0, &mut Dice::new(0));
            assert_eq!(world.ask(&query, &memory, &hardware).unwrap(), expected, "{}", hardware.backend.name());
        }
    }
}

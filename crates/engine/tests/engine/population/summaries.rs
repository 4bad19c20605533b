//! Answers from summaries against those that are read afresh, while the strings change and calls overlap.

use std::pin::Pin;
use std::time::Duration;

use signin_engine::day::{Day, Span};
use signin_engine::period::By;
use signin_engine::population::{Condition, Hardware, Population, Score};
use signin_engine::source::poll_once;
use signin_engine::summaries::Visit;
use signin_engine::user::{Quota, Rules, Streak};

use super::query::{Answer, Query};
use super::world::{CHECKINS, FREEZES, SIGNUPS, Users, World, all_hardware};
use crate::support::database::{Database, IDLE};
use crate::support::dice::Dice;
use crate::support::{key_name, pattern, weekday};

const KB: usize = 1 << 10;
const NEVER_PAUSE: usize = usize::MAX;

/// A call that has ended.
struct Outcome {
    answer: Answer,
    work: usize,
    lookups: usize,
}

type Running<'a> = Pin<Box<dyn Future<Output = Outcome> + 'a>>;

/// A world of `days` rosters of about `len` bytes, and its strings with summaries.
struct Scene {
    world: World,
    database: Database,
    users: Vec<u64>,
    hardware: Hardware,
}

impl Scene {
    fn new(seed: u64, days: usize, len: usize) -> Self {
        let mut world = World::new(seed, days, 0);
        let users: Users = (0..60).map(|_| world.dice.roll(0..=len * 8 - 1) as u64).collect();
        world.check_in(&users, |dice| Some(len - dice.pick(&[0, 0, 0, 100, 9 * KB])));
        for (day, pattern) in world.days.days().flat_map(|day| [(day, SIGNUPS), (day, FREEZES)]) {
            if world.dice.chance(0.6) {
                world.put_some(key_name(pattern, day, ""), len, &users, 0.2);
            }
        }
        world.put_some("plan", len, &users, 0.8);
        world.put_some("staff", len / 2, &users, 0.1);
        Self {
            database: Database::new(world.strings.clone()),
            users: users.into_iter().collect(),
            hardware: all_hardware(seed % 3 == 2).next().unwrap(),
            world,
        }
    }

    fn start<'a>(&'a self, query: &'a Query, with_summaries: bool, work_in_a_slice: usize) -> Running<'a> {
        Box::pin(async move {
            let call = self.database.call(work_in_a_slice);
            let population = Population {
                source: &call,
                hardware: &self.hardware,
                clock: &self.world.clock,
                pattern: &pattern(CHECKINS),
                filters: &self.world.filters,
                exclusions: &self.world.exclusions,
                split: &self.world.split,
                roster_check: None,
                known: self.world.known,
                summaries: Visit::new(&call).filter(|_| with_summaries),
            };
            let answer = query.ask(&population, self.world.days.first).await.unwrap();
            Outcome { answer, work: call.work.get(), lookups: call.lookups.get() }
        })
    }

    fn cold(&self, query: &Query) -> Outcome {
        poll_once(self.start(query, false, NEVER_PAUSE)).unwrap()
    }

    /// Asks with summaries, and compares the answer with the cold one.
    #[track_caller]
    fn warm(&self, query: &Query) -> Outcome {
        let outcome = poll_once(self.start(query, true, NEVER_PAUSE)).unwrap();
        assert_eq!(outcome.answer, self.cold(query).answer, "{query:?}");
        outcome
    }

    fn roster(&self, days_ago: i32) -> Vec<u8> {
        key_name(CHECKINS, self.world.clock.today() - days_ago, "")
    }

    /// The last so many days, up to today.
    fn last(&self, days: i32) -> Span {
        Span::new(self.world.clock.today() + 1 - days, self.world.clock.today())
    }

    /// Questions that end today.
    fn dashboard(&self) -> Vec<Query> {
        let range = self.last(30);
        let by = By::Day;
        let week = By::Week(weekday(3));
        let streak = Streak { day: range.last, rules: Rules { grace: true, ..Rules::default() } };
        let strict = Streak { rules: Rules { grace: false, ..streak.rules }, ..streak };
        let condition = |days, least, most| Condition::days(self.last(days), least, most);
        let with = |rules| Streak { rules, ..strict };
        let forgiving = with(Rules { gap: 2, ..strict.rules });
        let weekly = with(Rules { by: week, quota: Quota::Days(3), gap: 1, ..strict.rules });
        let at_risk =
            Condition { score: self.world.streak_score(streak, &[FREEZES]), pattern: None, least: 30, most: 60 };
        vec![
            Query::Active(self.world.days),
            Query::Trend { range, by, window: 1 },
            Query::Trend { range, by, window: 20 },
            Query::Retention { range, by, after: "1,7,20", signups: false, new: true },
            Query::Retention { range, by: week, after: "0,1,2,3", signups: false, new: true },
            Query::Lifecycle { range, by },
            Query::Frequency(self.last(60)),
            Query::Streaks { streak, excuses: &[] },
            Query::Top { n: 1000, score: self.world.streak_score(streak, &[]) },
            Query::Segment(vec![condition(60, 5, 40), condition(30, 1, usize::MAX)]),
            Query::Trend { range, by: week, window: 1 },
            Query::Lifecycle { range, by: week },
            Query::Retention { range, by, after: "1,2,3", signups: false, new: false },
            Query::Retention { range, by, after: "0+,2-7,3+,1,1", signups: false, new: false },
            Query::Retention { range, by: week, after: "0,1,1+", signups: true, new: true },
            Query::Retention {
                range: Span::new(range.first, range.last - 9),
                by,
                after: "9,4+",
                signups: true,
                new: false,
            },
            Query::Streaks { streak: strict, excuses: &[FREEZES] },
            Query::Streaks { streak: forgiving, excuses: &[] },
            Query::Rank { users: self.users.clone(), score: self.world.streak_score(weekly, &[FREEZES]) },
            Query::Top { n: 20, score: self.world.streak_score(forgiving, &[FREEZES]) },
            Query::Top { n: 20, score: Score::Days(range) },
            Query::Segment(vec![at_risk, condition(1, 0, 0)]),
        ]
    }

    /// The name of any string that the questions read, or might.
    fn any_name(&self, dice: &mut Dice) -> Vec<u8> {
        let around = Span::new(self.world.days.first - 3, self.world.days.last);
        let day = dice.pick(&[self.last(1), self.last(1), self.last(8), around]);
        match dice.roll(0..=9) {
            0 => dice.pick(&["plan", "staff"]).into(),
            1 => key_name(dice.pick(&[SIGNUPS, FREEZES]), dice.day(day), ""),
            _ => key_name(CHECKINS, dice.day(day), ""),
        }
    }
}

/// Up to three calls are under way at a time. One that no write falls into must give the cold answer, whatever the
/// calls before it and beside it have seen.
#[test]
fn random_writes_between_and_during_overlapping_calls() {
    let mut compared = 0;
    let mut disturbed = 0;
    for seed in 0..24 {
        let len = 30 * KB;
        let mut scene = Scene::new(seed, 70, len);
        scene.world.filters = if seed % 2 == 0 { vec![] } else { vec![&[b"plan"]] };
        scene.world.split = if seed % 5 < 3 { vec![] } else { vec![b"staff", b"missing", b"plan"] };
        scene.world.exclusions = if seed % 4 < 2 { vec![] } else { vec![b"staff"] };
        let mut dice = Dice::new(seed);
        let mut queries = scene.dashboard();
        let first = seed as usize % queries.len();
        queries.rotate_left(first);
        queries.truncate(2);
        queries.extend(scene.world.any_queries().into_iter().filter(|_| dice.chance(0.15)));
        // Each call has its question, and whether a write has fallen into it.
        let mut calls = Vec::<(Running, &Query, bool)>::new();
        for _ in 0..1200 {
            let name = scene.any_name(&mut dice);
            let newcomer = dice.roll(0..=(len + 3 * KB) * 8) as u64;
            let bit = if dice.chance(0.1) { newcomer } else { dice.pick(&scene.users) };
            if dice.chance(0.004) {
                let other = scene.database.strings.borrow().get(&scene.any_name(&mut dice)).cloned();
                calls.clear();
                scene.database.replace(
                    &name,
                    other.filter(|_| name.contains(&b':') && dice.chance(0.7)).or(Some(vec![0x55; 9 * KB])),
                );
            } else if dice.chance(0.06) {
                scene.database.flip(&name, bit, dice.chance(0.5));
                calls.iter_mut().for_each(|call| call.2 = true);
            } else if calls.is_empty() || calls.len() < 3 && dice.chance(0.2) {
                let query = &queries[dice.roll(0..=queries.len() - 1)];
                calls.push((scene.start(query, true, dice.pick(&[100 * KB, 1000 * KB, NEVER_PAUSE])), query, false));
            } else {
                let index = dice.roll(0..=calls.len() - 1);
                let Some(outcome) = poll_once(calls[index].0.as_mut()) else { continue };
                let (_, query, was_disturbed) = calls.remove(index);
                if was_disturbed {
                    disturbed += 1;
                } else {
                    compared += 1;
                    assert_eq!(outcome.answer, scene.cold(query).answer, "seed {seed}: {query:?}");
                }
            }
        }
        assert!(scene.database.store.hits() > 20, "seed {seed}");
    }
    assert!(compared > 1000 && disturbed > 100, "{compared} compared, {disturbed} disturbed");
}

/// The kept sets must carry over to today every kind of step, and users whose time runs out today or ran out yesterday.
#[test]
fn a_funnel_joins_today_to_the_kept_days() {
    let lists: [&[_]; 4] = [&[FREEZES], &[CHECKINS, CHECKINS], &[FREEZES, SIGNUPS], &[SIGNUPS, SIGNUPS, CHECKINS]];
    for (seed, steps) in (0..).zip(lists) {
        let mut scene = Scene::new(seed, 70, 16 * KB);
        scene.world.split = if seed % 2 == 0 { vec![] } else { vec![b"staff", b"plan"] };
        let today = scene.world.clock.today();
        for (last, within) in [(today, 0), (today, 1), (today, 7), (today - 2, 2), (today - 1, 30)] {
            let query = Query::Funnel { range: Span::new(today - 50, last), steps: steps.into(), within };
            scene.database.store.clear(|_| true);
            let cold = scene.warm(&query).work;
            scene.warm(&query);
            for (user, text) in scene.users.iter().zip([CHECKINS, FREEZES, SIGNUPS, FREEZES].iter().cycle()) {
                scene.database.flip(&key_name(text, today, ""), *user, true);
            }
            scene.warm(&query);
            scene.database.flip(&scene.roster(0), scene.users[0], true);
            assert!(scene.warm(&query).work < cold / 2, "{query:?}");
        }
    }
}

/// These read the same keys in the same order, so only the shape of the audience tells their summaries apart.
#[test]
fn audiences_of_the_same_keys_share_no_summary() {
    let mut scene = Scene::new(0, 40, 24 * KB);
    let users: Users = scene.users.iter().copied().collect();
    for name in ["a", "b"] {
        scene.world.put_some(name, 24 * KB, &users, 0.5);
    }
    scene.database = Database::new(scene.world.strings.clone());
    let query = Query::Active(Span::new(scene.last(39).first, scene.last(2).first));
    type Names = &'static [&'static [u8]];
    let audiences: [(&[Names], Names, Names); 5] = [
        (&[&[b"a", b"b"]], &[], &[]),
        (&[&[b"a"], &[b"b"]], &[], &[]),
        (&[&[b"a"]], &[b"b"], &[]),
        (&[&[b"a"]], &[], &[b"b"]),
        (&[], &[], &[b"a", b"b"]),
    ];
    for (filters, exclusions, split) in audiences {
        scene.world.filters = filters.into();
        scene.world.exclusions = exclusions.into();
        scene.world.split = split.into();
        let hits = scene.database.store.hits();
        (0..3).for_each(|_| drop(scene.warm(&query)));
        assert!(scene.database.store.hits() > hits);
    }
}

/// The hashes are the same before and after, so only the notices can show that the call read something else.
#[test]
fn a_bit_that_is_set_and_cleared_during_a_call_leaves_no_trace() {
    let scene = Scene::new(0, 40, 24 * KB);
    let stranger = (0..).find(|bit| !scene.users.contains(bit)).unwrap();
    let mut misled = 0;
    for query in [Query::Active(scene.last(39)), Query::Active(Span::new(Day::FIRST, scene.last(2).first))] {
        let truth = scene.warm(&query).answer;
        for slices_before in 0..40 {
            scene.database.store.clear(|_| true);
            let mut call = scene.start(&query, true, 100 * KB);
            if (0..slices_before).any(|_| poll_once(call.as_mut()).is_some()) {
                break;
            }
            scene.database.flip(&scene.roster(20), stranger, false);
            let early = (0..3).find_map(|_| poll_once(call.as_mut()));
            scene.database.flip(&scene.roster(20), stranger, false);
            let outcome =
                early.unwrap_or_else(|| std::iter::repeat_with(|| poll_once(call.as_mut())).flatten().next().unwrap());
            misled += usize::from(outcome.answer != truth);
            scene.warm(&query);
        }
    }
    assert!(misled > 0, "no call ever saw the bit");
}

#[test]
fn a_user_who_lengthens_a_roster_during_a_call_is_counted_by_the_next() {
    let scene = Scene::new(0, 40, 20 * KB);
    let query = Query::Active(Span::new(scene.last(39).first, scene.last(2).first));
    scene.warm(&query);
    for slices_before in 0..30 {
        scene.database.store.clear(|_| true);
        // The first of these short slices end while the rosters are being opened, before they are watched.
        let mut call = scene.start(&query, true, 200);
        let has_ended = (0..=slices_before).any(|_| poll_once(call.as_mut()).is_some());
        scene.database.flip(&scene.roster(38), (20 * KB + slices_before) as u64 * 8, true);
        while !has_ended && poll_once(call.as_mut()).is_none() {}
        scene.warm(&query);
    }
}

#[test]
fn a_repeated_question_reads_little_after_check_ins_and_a_make_up() {
    let scene = Scene::new(0, 200, 400 * KB);
    for query in scene.dashboard().iter().take(10) {
        scene.database.store.clear(|_| true);
        scene.warm(query);
        scene.warm(query);
        let misses = scene.database.store.misses();
        scene.users.iter().for_each(|user| scene.database.flip(&scene.roster(0), *user, true));
        scene.database.flip(&scene.roster(3), scene.users[0], true);
        let work = scene.warm(query).work;
        assert!(work < 20 * 400 * KB, "{query:?} did the work of {} rosters", work / (400 * KB));
        assert_eq!(scene.database.store.misses(), misses, "{query:?}");
    }
}

#[test]
fn forgiving_streaks_and_boards_join_today_to_what_is_kept() {
    let scene = Scene::new(0, 200, 100 * KB);
    for query in scene.dashboard().iter().rev().take(5) {
        scene.database.store.clear(|_| true);
        scene.warm(query);
        scene.warm(query);
        scene.users.iter().step_by(2).for_each(|user| scene.database.flip(&scene.roster(0), *user, true));
        let warm = scene.warm(query).work;
        assert!(warm < scene.cold(query).work * 2 / 3, "{query:?}");
    }
}

#[test]
fn a_question_about_finished_days_reads_nothing_the_third_time() {
    let scene = Scene::new(0, 60, 64 * KB);
    let query = Query::Frequency(Span::new(scene.last(31).first, scene.last(2).first));
    scene.warm(&query);
    assert_eq!(scene.database.store.memory(), 0, "one call is no reason to keep anything");
    scene.warm(&query);
    assert!(scene.warm(&query).work < 16 * KB);
    // A write from outside has that one roster hashed again, and one block counted.
    scene.database.flip(&scene.roster(9), scene.users[0], false);
    assert!(scene.warm(&query).work < (64 + 2 * 30 * 8) * KB);
}

#[test]
fn the_days_before_the_first_roster_are_skipped_until_one_appears() {
    let scene = Scene::new(0, 20, 16 * KB);
    let query = Query::Lifecycle { range: scene.last(5), by: By::Day };
    assert!(scene.warm(&query).lookups > 19_000);
    scene.warm(&query);
    assert!(scene.warm(&query).lookups < 30);
    let before = scene.warm(&query).answer;
    let stranger = (0..).find(|bit| !scene.users.contains(bit)).unwrap();
    scene.database.flip(&scene.roster(1), stranger, true);
    let as_new = scene.warm(&query).answer;
    scene.database.flip(&scene.roster(1000), stranger, true);
    let as_known = scene.warm(&query);
    assert!(before != as_new && as_new != as_known.answer && as_known.lookups < 1100);
}

#[test]
fn summaries_stay_within_a_fifth_and_the_limit_and_go_when_unused() {
    let scene = Scene::new(0, 70, 64 * KB);
    let store = &scene.database.store;
    let all: usize = scene.database.strings.borrow().values().map(Vec::len).sum();
    let ask_all_twice = |limit: usize| {
        for query in scene.dashboard().iter().flat_map(|query| [query, query]) {
            scene.warm(query);
            assert!(store.memory() <= limit, "{} bytes after {query:?}", store.memory());
        }
    };
    ask_all_twice(all / 5);
    assert!(store.memory() > all / 10);

    for tick in 0..3 {
        store.tend(Duration::from_secs(tick), 200 * KB, IDLE);
    }
    ask_all_twice(200 * KB);
    assert!(store.memory() > 0);

    store.tend(IDLE * 2, usize::MAX, IDLE);
    assert_eq!(store.memory(), 0);
    assert!(store.is_empty());
}

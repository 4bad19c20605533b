//! Some users' days, both as sets and as the strings of a layout.

use std::fmt::Debug;

use signin_engine::clock::{Clock, Timeline};
use signin_engine::day::{Day, SECONDS_A_DAY, Span};
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::Layout;
use signin_engine::user::{Question, Records, ask};
use signin_engine::zone::{DayStart, Zone};

use crate::support::dice::Dice;
use crate::support::memory::{LINE, Memory, Strings, set_bit};
use crate::support::streaks::{Days, Diary};
use crate::support::{day, jiff_date, key_name, pattern};

const CHECKINS: [&str; 4] = ["s:%Y-%-m-%-d", "s:%u:%Y%m", "s:%u:%Y", "s:%u"];
/// Freezes, which are one user's, and holidays, which are everyone's. The first two need no dates.
const EXCUSES: [&str; 7] = ["f:%u", "h", "f:%F", "f:%u:%Y%m", "f:%u:%Y", "h:%Y%m", "h:%Y"];

pub struct World {
    seed: u64,
    pub dice: Dice,
    /// The days that have data, some of them still to come, and a few more on either side.
    pub days: Span,
    keys: Keys<'static>,
    excuses: Vec<Keys<'static>>,
    pub timeline: Timeline,
    strings: Strings,
    users: Vec<(String, u64)>,
    pub diaries: Vec<Diary>,
}

/// Worlds of every layout, and of bare offsets.
pub fn worlds() -> impl Iterator<Item = World> {
    (0..60).map(World::new)
}

impl World {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let layout = seed as usize % 5;
        let dated = layout < CHECKINS.len();
        let first =
            if dated { day(dice.pick(&["1970-01-01", "2023-11-20", "2024-12-20", "2099-12-01"])) } else { Day(0) };
        let data = Span::new(first, first + dice.pick(&[20, 150, if layout == 0 { 200 } else { 450 }]));
        let clock = Clock::new(Some(Zone::UTC), DayStart::default(), i64::from(data.last.0 - 3) * SECONDS_A_DAY);
        let first_bit = dice.pick(&[0, 1]);
        let origin = if dated { first + dice.pick(&[0, 9]) } else { first };
        let keys = |text| Keys { pattern: pattern(text), first_bit, origin };
        let excuses = if dated { &EXCUSES[..] } else { &EXCUSES[..2] };
        let mut excuses: Vec<_> = excuses.iter().copied().filter(|_| dice.chance(0.25)).map(keys).collect();
        excuses.truncate(3);
        // A batch reads rosters for 32 users at a time.
        let users = if layout == 0 { dice.pick(&[3, 34, 70]) } else { 4 };
        let mut world = Self {
            seed,
            days: Span::new(Day::FIRST.max(first - 70), data.last + 5),
            keys: keys(CHECKINS[layout.min(3)]),
            excuses,
            timeline: if dated { Timeline::Dates(clock) } else { Timeline::Offsets },
            strings: Strings::new(),
            users: (0..users).map(|user| (format!("%d{user}"), user * user)).collect(),
            diaries: (0..=users).map(|_| Diary::default()).collect(),
            dice,
        };
        world.fill(data);
        world
    }

    /// Gives the users their days, and adds one who has none.
    fn fill(&mut self, data: Span) {
        let known = self.users.len();
        self.users.push(("stranger".into(), User::NO_BIT));
        for user in 0..known {
            let density = self.dice.pick(&[0.05, 0.5, 0.9, 0.99, 1.0]);
            self.diaries[user].checked = self.write(&self.keys.clone(), user, data, density);
        }
        for keys in self.excuses.clone() {
            let density = self.dice.pick(&[0.1, 0.6]);
            for user in 0..if keys.need_user() { known } else { 1 } {
                let days = self.write(&keys, user, data, density);
                let excused = if keys.need_user() { &mut self.diaries[user..=user] } else { &mut self.diaries };
                excused.iter_mut().for_each(|diary| diary.excused.extend(&days));
            }
        }
    }

    /// Sets the bits of random days, and returns those that are not in the future.
    fn write(&mut self, keys: &Keys, user: usize, data: Span, density: f64) -> Days {
        let mut days = Days::new();
        let (text, bit) = &self.users[user];
        for day in data.days().filter(|_| self.dice.chance(density)) {
            let from_ordinal = |ordinal: i16| (ordinal - 1) as u64 + u64::from(keys.first_bit);
            let bit = match keys.pattern.layout() {
                Layout::Roster => *bit,
                Layout::Month => from_ordinal(jiff_date(day).day().into()),
                Layout::Year => from_ordinal(jiff_date(day).day_of_year()),
                Layout::Plain if day < keys.origin => continue,
                Layout::Plain => (day - keys.origin) as u64,
            };
            let name = key_name(str::from_utf8(keys.pattern.text()).unwrap(), day, text);
            set_bit(self.strings.entry(name).or_default(), bit);
            days.extend(self.timeline.past().contains(day).then_some(day));
        }
        days
    }

    /// The last day with data that counts.
    pub fn today(&self) -> Day {
        self.timeline.past().last.min(self.days.last)
    }

    pub fn memory(&mut self) -> Memory {
        Memory::new(&self.strings, self.dice.roll(0..=LINE - 1), &mut self.dice)
    }

    pub fn records(&self) -> Records<'_> {
        Records { keys: &self.keys, older: None, excuses: &self.excuses, timeline: &self.timeline, roster_check: None }
    }

    pub fn users(&self) -> Vec<User<'_>> {
        self.users.iter().map(|(text, bit)| User { text: text.as_bytes(), bit: *bit }).collect()
    }

    /// Asks a batch of all users, some of them twice, and then one alone.
    pub fn check<Q: Question, A: PartialEq + Debug>(
        &mut self,
        question: Q,
        read: impl Fn(&Q::State) -> A,
        model: impl Fn(&Diary) -> A,
    ) {
        let one = self.dice.roll(0..=self.users.len() - 1);
        let many = self.memory();
        let lone = self.memory();
        let users = self.users();
        let about = format!("seed {}, {:?}", self.seed, question.asked());
        for (batch, memory) in [((0..users.len()).chain([one, one, 0]).collect(), many), (vec![one], lone)] {
            let asked: Vec<_> = batch.iter().map(|user| users[*user]).collect();
            let answers = memory.run(ask(&memory, &self.records(), &asked, &question)).unwrap();
            let expected: Vec<_> = batch.iter().map(|user| model(&self.diaries[*user])).collect();
            assert_eq!(answers.iter().map(&read).collect::<Vec<_>>(), expected, "{about}");
        }
    }
}

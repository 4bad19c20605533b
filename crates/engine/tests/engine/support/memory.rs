//! Strings in memory, held as a server holds them: a query is paused at random, and in each pause they all move.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use signin_engine::source::{Bitmaps, Input, Source, Unpaused, poll_once};
use signin_engine::{Result, ensure};

use super::dice::Dice;

/// A cache line.
pub const LINE: usize = 64;

pub type Strings = BTreeMap<Vec<u8>, Vec<u8>>;

/// SETBIT to 1.
pub fn set_bit(string: &mut Vec<u8>, bit: u64) {
    let byte = bit as usize / 8;
    if string.len() <= byte {
        string.append(&mut vec![0; byte + 1 - string.len()]);
    }
    string[byte] |= 0x80 >> (bit % 8);
}

/// A string with set bits on either side, so that reading past an end changes the answer.
struct Placed {
    memory: Vec<u8>,
    start: usize,
    len: usize,
}

impl Placed {
    /// With `head` bytes before its first whole cache line.
    fn new(bytes: &[u8], head: usize) -> Self {
        let mut memory = vec![0xff; bytes.len() + 3 * LINE];
        let start = 2 * LINE - (memory.as_ptr().addr() + head) % LINE;
        memory[start..][..bytes.len()].copy_from_slice(bytes);
        Self { memory, start, len: bytes.len() }
    }

    fn bytes(&self) -> &[u8] {
        &self.memory[self.start..][..self.len]
    }

    fn relocate(&mut self, dice: &mut Dice) {
        let head = self.bytes().as_ptr().addr().wrapping_neg() % LINE;
        let mut old = std::mem::replace(self, Self::new(self.bytes(), head + dice.roll(1..=LINE - 1)));
        // A pointer that outlived the pause must not find the right bytes.
        old.memory.fill(0xff);
    }
}

pub struct Memory {
    strings: RefCell<BTreeMap<Vec<u8>, Placed>>,
    kept: RefCell<Vec<Vec<u8>>>,
    dice: RefCell<Dice>,
    /// The chance that time is up when a query first asks. It halves with each pause, as pauses are costly.
    haste: Cell<f64>,
    due: Cell<bool>,
    /// A key that holds something other than a string.
    pub wrong_type: Option<Vec<u8>>,
    /// The most working memory that a query gets.
    pub room: usize,
    /// Whether a query's first pause is its last, as when its data is removed.
    pub interrupts: bool,
    pub pauses: Cell<usize>,
    /// How often a query asked how long its threads may run.
    pub deadlines: Cell<usize>,
}

impl Memory {
    /// Every string starts out `head` bytes before a cache line.
    pub fn new(strings: &Strings, head: usize, dice: &mut Dice) -> Self {
        Self {
            strings: RefCell::new(
                strings.iter().map(|(name, bytes)| (name.clone(), Placed::new(bytes, head))).collect(),
            ),
            kept: RefCell::default(),
            haste: Cell::new(dice.pick(&[0.002, 0.02, 0.1, 0.5])),
            dice: RefCell::new(Dice::new(dice.roll(0..=u32::MAX as usize) as u64)),
            due: Cell::new(false),
            wrong_type: None,
            room: usize::MAX,
            interrupts: false,
            pauses: Cell::new(0),
            deadlines: Cell::new(0),
        }
    }

    pub fn with_haste(self, haste: f64) -> Self {
        Self { haste: Cell::new(haste), ..self }
    }

    pub fn run<T>(&self, query: impl Future<Output = T>) -> T {
        let mut query = pin!(query);
        loop {
            if let Some(answer) = poll_once(query.as_mut()) {
                return answer;
            }
            assert!(self.due.replace(false), "paused before time was up");
            self.pauses.set(self.pauses.get() + 1);
            self.haste.set(self.haste.get() / 2.0);
            self.strings.borrow_mut().values_mut().for_each(|string| string.relocate(&mut self.dice.borrow_mut()));
        }
    }
}

impl Bitmaps for Memory {
    fn bytes<'t>(&'t self, unpaused: &'t Unpaused, input: Input) -> Result<&'t [u8]> {
        Ok(self.read(unpaused, &self.kept.borrow()[input.id])?.unwrap())
    }

    fn spend(&self, _: usize) {}

    fn due(&self) -> Result<bool> {
        ensure!(!(self.interrupts && self.pauses.get() > 0), Transient, "interrupted");
        self.due.set(self.due.get() || self.dice.borrow_mut().chance(self.haste.get()));
        Ok(self.due.get())
    }
}

impl Source for Memory {
    fn read<'t>(&'t self, _: &'t Unpaused, name: &[u8]) -> Result<Option<&'t [u8]>> {
        ensure!(self.wrong_type.as_deref() != Some(name), WrongType, "not a string");
        // SAFETY: the reference lasts for one turn, and the strings change only in `run`, during a pause, which no
        // turn can span.
        let strings = unsafe { self.strings.try_borrow_unguarded() }.unwrap();
        Ok(strings.get(name).map(Placed::bytes))
    }

    fn keep<'t>(&'t self, unpaused: &'t Unpaused, name: &[u8]) -> Result<Option<(Input, &'t [u8])>> {
        Ok(self.read(unpaused, name)?.map(|bytes| {
            let mut kept = self.kept.borrow_mut();
            kept.push(name.to_vec());
            (Input::new(kept.len() - 1, bytes), bytes)
        }))
    }

    fn release_keys(&self) {}

    fn reserve(&self, bytes: usize) -> Result<()> {
        ensure!(bytes <= self.room, Transient, "no room");
        Ok(())
    }

    fn expect(&self, _: usize) -> Result<()> {
        Ok(())
    }

    /// Either past, which leaves each thread one block, or too far off to matter.
    fn deadline(&self) -> Instant {
        self.deadlines.set(self.deadlines.get() + 1);
        Instant::now() + Duration::from_secs(self.dice.borrow_mut().pick(&[0, 0, 0, 3600]))
    }
}

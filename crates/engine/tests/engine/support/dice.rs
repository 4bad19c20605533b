//! Seeded choices, for data that is too large to be worth shrinking.

use std::ops::RangeInclusive;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use signin_engine::day::{Day, Span};

pub struct Dice(TestRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        // Nearby seeds would start out alike in XorShift, so ChaCha spreads them first.
        let mut spread = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
        Self(TestRng::from_seed(RngAlgorithm::XorShift, &spread.random::<[u8; 16]>()))
    }

    pub fn roll(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(0..=choices.len() - 1)]
    }

    pub fn day(&mut self, span: Span) -> Day {
        span.first + self.roll(0..=span.len() - 1) as i32
    }

    pub fn span(&mut self, span: Span) -> Span {
        let one = self.day(span);
        let other = self.day(span);
        Span::new(one.min(other), one.max(other))
    }
}

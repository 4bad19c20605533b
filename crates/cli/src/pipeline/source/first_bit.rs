//! What the bits of month and year histories prove: whether their first day is bit 0 or bit 1.

use chrono::{Datelike, Months};
use signin_engine::day::Day;
use signin_engine::pattern::Layout;
use signin_engine::text::Quoted;

/// One history, as it was read.
pub struct History<'a> {
    pub name: &'a [u8],
    pub first_day: Day,
    pub bytes: &'a [u8],
}

impl History<'_> {
    fn has_bit(&self, bit: usize) -> bool {
        self.bytes.get(bit / 8).is_some_and(|byte| byte & (0x80 >> (bit % 8)) != 0)
    }

    /// The days in its month or year.
    fn days(&self, layout: Layout) -> usize {
        let first = self.first_day.date();
        let next = first + Months::new(if layout == Layout::Year { 12 } else { 1 });
        (next.num_days_from_ce() - first.num_days_from_ce()) as usize
    }
}

/// What was seen in some histories of one pattern.
#[derive(Default)]
pub struct Evidence {
    /// The words that prove `FIRSTBIT 0`, and those that prove `FIRSTBIT 1`.
    proofs: [Option<String>; 2],
    histories: usize,
    /// The histories with a bit that is no day however they count, or a day that has not come.
    impossible: usize,
}

impl Evidence {
    pub fn gather<'a>(histories: impl Iterator<Item = History<'a>>, layout: Layout, today: Day) -> Self {
        let period = if layout == Layout::Year { "year" } else { "month" };
        let mut evidence = Self::default();
        for history in histories {
            evidence.histories += 1;
            let days = history.days(layout);
            // Tomorrow has begun in some zones, and its bit is one later with FIRSTBIT 1.
            let last_possible = (days as i32).min(today.0 - history.first_day.0 + 2);
            if ((last_possible + 1).max(0) as usize..8 * history.bytes.len()).any(|bit| history.has_bit(bit)) {
                evidence.impossible += 1;
                continue;
            }
            let name = Quoted(history.name);
            if history.has_bit(0) {
                evidence.proofs[0].get_or_insert_with(|| format!("{name} has bit 0 set"));
            }
            if history.has_bit(days) {
                evidence.proofs[1]
                    .get_or_insert_with(|| format!("{name} has bit {days} set, in a {period} of {days} days"));
            }
        }
        evidence
    }

    /// The bit of the first day, if the histories prove one and not the other.
    pub fn proven(&self) -> Option<u64> {
        match &self.proofs {
            [Some(_), None] => Some(0),
            [None, Some(_)] => Some(1),
            _ => None,
        }
    }

    /// Whether the histories prove either bit, or both.
    pub fn has_proof(&self) -> bool {
        self.proofs.iter().any(Option::is_some)
    }

    /// The words that prove that the first day is not bit `first_bit`.
    pub fn against(&self, first_bit: u64) -> Option<&str> {
        self.proofs[usize::from(first_bit == 0)].as_deref()
    }

    /// Whether so many histories have impossible bits that these are hardly a bit a day.
    pub fn is_mostly_impossible(&self) -> bool {
        4 * self.impossible > self.histories
    }

    /// A warning, if any history has an impossible bit.
    pub fn describe_impossible(&self) -> Option<String> {
        let Self { impossible, histories, .. } = self;
        (*impossible > 0).then(|| {
            format!("{impossible} of the {histories} keys that were read have bits that stand for no day up to today")
        })
    }

    pub fn describe(&self) -> String {
        match &self.proofs {
            [Some(proof), None] => format!("FIRSTBIT 0, because {proof}"),
            [None, Some(proof)] => format!("FIRSTBIT 1, because {proof}"),
            [Some(zero), Some(one)] => format!("mixed, so two programs may count differently: {zero}, but {one}"),
            [None, None] => "not proven: no key that was read has bit 0 or the bit after its last day set".into(),
        }
    }
}

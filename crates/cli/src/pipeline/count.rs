//! How many check-ins a sink has taken, and of which days.

use signin_engine::day::{Day, Span};

/// The good rows of a source.
pub struct Count {
    pub rows: u64,
    days: Span,
}

impl Default for Count {
    fn default() -> Self {
        Self { rows: 0, days: Span::new(Day::LAST, Day::FIRST) }
    }
}

impl Count {
    /// Counts the ascending `days` of one user, of which there is at least one.
    #[inline]
    pub fn add(&mut self, days: &[Day]) {
        self.rows += days.len() as u64;
        self.days = Span::new(self.days.first.min(days[0]), self.days.last.max(days[days.len() - 1]));
    }

    /// For the summary.
    pub fn describe_days(&self) -> Option<String> {
        (!self.days.is_empty()).then(|| format!("{} to {}", self.days.first, self.days.last))
    }
}

//! What the commands about everyone begin with.

use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::population::{Population, Rows};
use signin_engine::syntax::Opt;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::Call;
use super::scope::{Scope, plain_key};
use crate::reply::Reply;
use crate::server::Gate;

pub const PER_BYTE: &str = "O(N), where N is the size of the rosters that are read";

/// A [`Scope`] whose keys are rosters, with who counts in them.
pub struct Everyone<'a> {
    pub scope: Scope<'a>,
    clock: Clock,
    filters: Vec<&'a [u8]>,
    exclusions: Vec<&'a [u8]>,
}

pub fn rosters<'a>(call: &Call, text: &'a [u8]) -> Result<Pattern<'a>> {
    let pattern = Pattern::parse(text)?;
    ensure!(
        pattern.layout() == Layout::Roster,
        "{} is not a roster; this needs a key a day, with %Y, %m and %d (or %F, or %Y and %j), as in sign:%Y%m%d",
        Quoted(text)
    );
    call.gate.admit_pattern(&pattern)?;
    Ok(pattern)
}

impl<'a> Everyone<'a> {
    pub fn new(call: &'a Call<'a>) -> Result<Self> {
        rosters(call, call.key)?;
        let scope = Scope::new(call)?;
        ensure!(
            !scope.excuses.iter().any(|keys| keys.pattern.has_user()),
            "EXCUSE can't have %u in a report about everyone; keep freezes in rosters, as in freeze:%Y%m%d"
        );
        let watched = |name| plain_key(call, name).inspect(|name| call.gate.watch_key(name));
        Ok(Self {
            clock: scope.timeline.clock().expect("rosters have dates").clone(),
            filters: call.each(Opt::Filter, watched)?,
            exclusions: call.each(Opt::Exclude, watched)?,
            scope,
        })
    }

    pub fn population(&self) -> Result<Population<'_, Gate>> {
        let (scope, today) = (&self.scope, self.clock.today());
        let since = scope.optional_day(Opt::Since)?.unwrap_or(Day::FIRST);
        Ok(Population {
            source: scope.call.gate,
            hardware: &scope.call.settings.hardware,
            clock: &self.clock,
            pattern: &scope.keys.pattern,
            filters: &self.filters,
            exclusions: &self.exclusions,
            roster_check: scope.numbering.population_check(),
            known: Span::new(since, scope.optional_day(Opt::Until)?.map_or(today, |until| until.min(today))),
        })
    }

    pub fn rows(&self) -> Result<Rows> {
        Ok(Rows::new(self.scope.range()?, self.scope.call.by()?, &self.clock))
    }

    /// The rows, without the periods after `UNTIL`.
    pub fn rows_until(&self) -> Result<Rows> {
        let known = Span::new(Day::FIRST, self.scope.optional_day(Opt::Until)?.unwrap_or(Day::LAST));
        Ok(Rows::new(self.scope.range()?.within(known), self.scope.call.by()?, &self.clock))
    }

    /// Replies with a table whose rows are a period's first day and then `columns` values from `write`.
    pub async fn table(
        &self,
        reply: &mut Reply,
        rows: Rows,
        columns: usize,
        write: impl Fn(&mut Reply, usize),
    ) -> Result<()> {
        reply.array(rows.count);
        for (row, period) in rows.periods().enumerate() {
            reply.array(1 + columns);
            reply.text(rows.by.first_day(period).spelled());
            write(reply, row);
            self.scope.call.pace(reply).await?;
        }
        Ok(())
    }
}

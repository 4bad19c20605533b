//! Reports with a row for each day, week or month.

use signin_engine::Result;
use signin_engine::day::Day;
use signin_engine::period::By;
use signin_engine::population::{self, After, Rows};
use signin_engine::text::items;

use crate::audience::{Audience, PER_BYTE};
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::options::Options;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, NUMBERING, Opt, PERIOD, RANGE, SPLIT};

/// The columns of a cohort table that has neither `AFTER` nor `PERIODS`.
const DEFAULT_AFTER: &[u8] = b"1,7,30";

/// Replies with a table. Each row is a period's first day and then `cells` values, which `write` adds for its index.
async fn reply_with_table(
    keyspace: &impl Keyspace,
    reply: &mut Reply,
    rows: Rows,
    cells: usize,
    write: impl Fn(&mut Reply, usize),
) -> Result<()> {
    reply.array(rows.count);
    for (row, period) in rows.periods().enumerate() {
        reply.array(1 + cells);
        reply.text(rows.by.first_day(period).spelled());
        write(reply, row);
        reply.pace(keyspace).await?;
    }
    Ok(())
}

/// `SIGNIN.TREND`.
pub struct Trend<'a> {
    audience: Audience<'a>,
    rows: Rows,
    /// How many periods each row covers, ending with its own.
    window: i32,
}

impl<'a> Request<'a> for Trend<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.TREND",
        summary: "Counts the active users of each day, week or month, or of a rolling window.",
        complexity: PER_BYTE,
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[PERIOD, &[Opt::Window, Opt::Since, Opt::Until], SPLIT, AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(&["period", "users"], RowShape::Rows, Merge::Sum)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        let rows = audience.parse_rows(call, audience.dataset.parse_day_option(call, Opt::Until)?)?;
        let window = call.options.number(Opt::Window, 1..=rows.by.reach())?.unwrap_or(1) as i32;
        audience.check_split_size(2 * rows.count)?;
        Ok(Self { audience, rows, window })
    }
}

impl Read for Trend<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let trends = self.audience.query(keyspace, async |users| users.trend(self.rows, self.window).await).await?;
        for counts in self.audience.begin_replies(reply, trends) {
            reply_with_table(keyspace, reply, self.rows, 1, |reply, row| reply.integer(counts[row])).await?;
        }
        Ok(())
    }
}

/// `SIGNIN.RETENTION`.
pub struct Retention<'a> {
    audience: Audience<'a>,
    rows: Rows,
    columns: Vec<After>,
    only_new_users: bool,
    until: Option<Day>,
}

impl<'a> Request<'a> for Retention<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.RETENTION",
        summary: "Returns a cohort table: how many of each period's users came back.",
        complexity: "O(N * C), where N is the size of the cohorts' rosters and C the number of columns",
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[
            PERIOD,
            &[Opt::After, Opt::Periods, Opt::Cohort, Opt::New, Opt::Since, Opt::Until],
            SPLIT,
            AUDIENCE,
            CLOCK,
            NUMBERING,
        ],
        report: Some(Report {
            columns: &["cohort", "users"],
            further_columns: retention_column_names,
            rows: RowShape::Rows,
            merge: Merge::Sum,
        }),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        let rows = audience.parse_rows(call, None)?;
        let options = &call.options;
        if options.has(Opt::After) {
            options.reject(&[Opt::Periods], "takes the place of AFTER; give one of them")?;
        }
        if !options.has(Opt::New) {
            options.reject(&[Opt::Since], "needs NEW")?;
        }
        let columns: Vec<_> = match options.number(Opt::Periods, 1..=rows.by.reach())? {
            Some(periods) => (1..=periods as i32).map(After::exactly).collect(),
            None => After::parse_list(after_list(options), rows.by).map_err(|error| error.about("AFTER"))?,
        };
        Reply::check_size(rows.count * (2 + columns.len()), 0)?;
        audience.check_split_size(rows.count * (2 + columns.len()))?;
        let until = audience.dataset.parse_day_option(call, Opt::Until)?;
        Ok(Self { audience, rows, columns, only_new_users: options.has(Opt::New), until })
    }
}

fn after_list<'a>(options: &Options<'a>) -> &'a [u8] {
    options.words(Opt::After).map_or(DEFAULT_AFTER, |words| words[0])
}

fn retention_column_names(options: &Options) -> Result<Vec<String>> {
    Ok(match options.number(Opt::Periods, 1..=By::Day.reach())? {
        Some(periods) => (1..=periods).map(|period| format!("after_{period}")).collect(),
        None => items(after_list(options)).map(|item| format!("after_{}", String::from_utf8_lossy(item))).collect(),
    })
}

impl Read for Retention<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let Self { audience, rows, columns, .. } = &*self;
        let query = population::Retention {
            rows: *rows,
            columns,
            cohort: audience.dataset.other_rosters.first().map(|keys| &keys.pattern),
            new: self.only_new_users,
            until: self.until,
        };
        let tables = audience.query(keyspace, async |users| users.retention(&query).await).await?;

        let last_period = rows.by.period(audience.known_days.last);
        for counts in audience.begin_replies(reply, tables) {
            reply_with_table(keyspace, reply, *rows, 2, |reply, row| {
                reply.integer(counts.size(row));
                reply.array(columns.len());
                for (index, column) in columns.iter().enumerate() {
                    let has_begun = rows.first + row as i32 + column.first <= last_period;
                    reply.integer_or_nil(has_begun.then(|| counts.returned(row, index)));
                }
            })
            .await?;
        }
        Ok(())
    }
}

/// `SIGNIN.LIFECYCLE`.
pub struct Lifecycle<'a> {
    audience: Audience<'a>,
    rows: Rows,
}

impl<'a> Request<'a> for Lifecycle<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.LIFECYCLE",
        summary: "Counts each period's new, returning, resurrected and dormant users.",
        complexity: "O(N), where N is the size of all rosters up to the last day",
        effect: Effect::Reads,
        key: "pattern",
        values: RANGE,
        options: &[PERIOD, &[Opt::Since, Opt::Until], SPLIT, AUDIENCE, CLOCK, NUMBERING],
        report: Some(Report::new(
            &["period", "new", "returning", "resurrected", "dormant"],
            RowShape::Rows,
            Merge::Sum,
        )),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING)?;
        let rows = audience.parse_rows(call, audience.dataset.parse_day_option(call, Opt::Until)?)?;
        audience.check_split_size(5 * rows.count)?;
        Ok(Self { audience, rows })
    }
}

impl Read for Lifecycle<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let tables = self.audience.query(keyspace, async |users| users.lifecycle(self.rows).await).await?;
        for counts in self.audience.begin_replies(reply, tables) {
            reply_with_table(keyspace, reply, self.rows, 4, |reply, row| {
                let users = counts[row];
                for count in [users.new, users.returning, users.resurrected, users.dormant] {
                    reply.integer(count);
                }
            })
            .await?;
        }
        Ok(())
    }
}

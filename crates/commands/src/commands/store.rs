//! Saving a segment as a bitmap.

use std::cell::Cell;

use signin_engine::day::{Day, MAX_DAYS, SECONDS_A_DAY, Span};
use signin_engine::keys::{Keys, User};
use signin_engine::source::Unpaused;
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure};

use super::segments::Segment;
use crate::call::Call;
use crate::dataset::plain_key;
use crate::declaration::{Declaration, Effect};
use crate::keyspace::{Draft, Keyspace};
use crate::reply::Reply;
use crate::request::{Prepared, Request, Write};
use crate::syntax::{AUDIENCE, CLOCK, CONDITIONS, HISTORY, NUMBERING, Opt, STREAK_RULES, Value};
use crate::write_plan::{Changed, WritePlan};

/// `SIGNIN.STORE`.
pub struct Store<'a> {
    segment: Segment<'a>,
    destination: &'a [u8],
    /// How long the stored key lives.
    seconds: Option<u64>,
    /// The segment's users, if there are any, from when they are prepared until the plan takes them.
    bitmap: Cell<Option<Box<dyn Draft>>>,
    users: u64,
}

impl<'a> Request<'a> for Store<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.STORE",
        summary: "Stores the users whose days meet every condition as a bitmap.",
        effect: Effect::WritesElsewhere,
        values: &[Value::Key("dest")],
        options: &[CONDITIONS, &[Opt::Ex], STREAK_RULES, AUDIENCE, CLOCK, HISTORY, NUMBERING],
        ..Segment::DECLARATION
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let segment = Segment::parse(call, keyspace)?;
        let dataset = &segment.audience.dataset;
        let destination = plain_key(call, keyspace, call.values[0]).map_err(|error| error.about("dest"))?;
        let shown = Quoted(destination);
        let is_read = dataset.has_roster_named(destination)
            || dataset.any_keys(|keys| is_shared_history(keys, destination, dataset.clock().today()));
        ensure!(!is_read, "dest {shown} is one of the rosters or histories that the call reads");
        ensure!(dataset.numbering.map_name() != Some(destination), "dest {shown} is the ID map");
        let seconds = call.options.number(Opt::Ex, 1..=MAX_DAYS as u64 * SECONDS_A_DAY as u64)?;
        Ok(Self { segment, destination, seconds, bitmap: None.into(), users: 0 })
    }
}

/// Whether `keys` are a history that all users share, and `name` is one of them.
fn is_shared_history(keys: &Keys, name: &[u8], today: Day) -> bool {
    // Holidays are booked ahead.
    let days = Span::new(Day::FIRST, today + 366);
    !keys.are_rosters() && keys.covering(days).any(|period| keys.with_name(period, User::UNNAMED, |own| own == name))
}

impl Store<'_> {
    fn permit<K: Keyspace>(&self, keyspace: &K) -> Result<K::Permit> {
        Unpaused::run(|unpaused| Ok(keyspace.permit_string(unpaused, self.destination)?.0))
    }
}

impl Write for Store<'_> {
    type Findings = ();

    async fn prepare(&mut self, keyspace: &impl Keyspace) -> Result<Prepared> {
        // A destination that can't be written is refused before the scan, and checked again after it.
        self.permit(keyspace)?;
        let Segment { audience, conditions } = &self.segment;
        let allocate = async |length| keyspace.draft(length).await;
        let found = audience.query(keyspace, async |users| users.bitmap(conditions, allocate).await).await?;
        if let Some((users, bitmap)) = found {
            self.users = users;
            self.bitmap.set(Some(bitmap));
        }
        Ok(Prepared::Ready)
    }

    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<()> {
        let destination = self.permit(keyspace)?;
        match self.bitmap.take() {
            Some(bitmap) => plan.replace(destination, bitmap, self.seconds),
            None => plan.remove(destination),
        }
        Ok(())
    }

    fn reply(&self, (): (), _: &Changed, reply: &mut Reply) {
        reply.integer(self.users);
    }
}

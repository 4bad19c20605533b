//! Taking check-ins back.

use signin_engine::day::Span;
use signin_engine::keys::Keys;
use signin_engine::source::finish_now;
use signin_engine::{Result, bits};

use super::one_user::PER_KEY;
use crate::call::Call;
use crate::dataset::{Dataset, Uses};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Request, Write};
use crate::syntax::{CLOCK, HISTORY, NUMBERING, Opt, RANGE, WHO};
use crate::targets::{self, Place, Target};
use crate::users::Users;
use crate::write_plan::{Changed, WritePlan};

/// `SIGNIN.CLEAR`.
pub struct Clear<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    range: Span,
}

impl<'a> Request<'a> for Clear<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.CLEAR",
        summary: "Removes a user's check-ins.",
        complexity: PER_KEY,
        effect: Effect::WritesKey,
        key: "pattern",
        values: RANGE,
        options: &[WHO, &[Opt::Also], CLOCK, HISTORY, NUMBERING],
        report: None,
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::WRITING_USERS)?;
        let range = dataset.parse_range(call)?;
        let users = Users::parse(call, &dataset)?;
        targets::check_size(&dataset, range, users.list.len())?;
        Ok(Self { dataset, users, range })
    }
}

impl Write for Clear<'_> {
    /// How many of the planned bits belong to the first pattern.
    type Findings = usize;

    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<usize> {
        let numbering = self.dataset.reader(keyspace);
        let mut users = self.users.list.clone();
        finish_now(numbering.look_up(&mut users))?;

        let mut own_bits = 0;
        let mut clears_any = false;
        let periods = |keys: &'p Keys<'p>| keys.covering(self.range);
        targets::each_target(&self.dataset, &numbering, &users, periods, |Target { permit, bytes, place, .. }| {
            let days = self.range.within(place.period.days);
            plan.clear_bits(permit, &place.keys.pattern, place.bits(days.first), days.len() as u64);
            own_bits += if place.is_own { place.users.len() } else { 0 };
            clears_any = clears_any || self.dataset.to_record.is_some() && has_any_day(bytes, &place, days);
            Ok(())
        })?;
        // A call that clears nothing may well have the wrong options, and they should not become the rule.
        if clears_any {
            self.dataset.plan_records(keyspace, plan, &[])?;
        }
        Ok(own_bits)
    }

    fn reply(&self, own_bits: usize, changed: &Changed, reply: &mut Reply) {
        // Each period of the first pattern has one entry for each user, in order.
        let users = self.users.list.len();
        self.users.begin_reply(reply);
        for user in 0..users {
            reply.integer(changed[..own_bits].iter().skip(user).step_by(users).sum::<u32>());
        }
    }
}

/// Whether any user of `place`, whose string is `bytes`, has any of `days` there.
fn has_any_day(bytes: &[u8], place: &Place, days: Span) -> bool {
    place.bits(days.first).any(|first| bits::any(bytes, first..first.saturating_add(days.len() as u64)))
}

//! Taking check-ins back.

use signin_engine::Result;
use signin_engine::day::Span;
use signin_engine::keys::Keys;
use signin_engine::source::finish_now;

use super::one_user::PER_KEY;
use crate::call::Call;
use crate::dataset::{Dataset, Uses};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Request, Write};
use crate::syntax::{CLOCK, HISTORY, NUMBERING, Opt, RANGE, WHO};
use crate::targets::{self, Target};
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
        let mut has_data = false;
        let periods = |keys: &'p Keys<'p>| keys.covering(self.range);
        targets::each_target(&self.dataset, &numbering, &users, periods, |Target { permit, length, place }| {
            let days = self.range.within(place.period.days);
            plan.clear_bits(permit, &place.keys.pattern, place.bits(days.first), days.len() as u64);
            own_bits += if place.is_own { place.users.len() } else { 0 };
            has_data |= length > 0;
            Ok(())
        })?;
        // A call that finds no key at all may well have the wrong options, and they should not become the rule.
        if has_data {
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

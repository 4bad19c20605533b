//! Converting an ID map of format 1 without waiting for check-ins to do it.

use signin_engine::Result;
use signin_engine::ids::Edit;

use crate::call::Call;
use crate::dataset::plain_key;
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::map_store::with_map;
use crate::reply::Reply;
use crate::request::{Request, Write};
use crate::write_plan::{Changed, WritePlan};

/// Keeps a call within about a millisecond.
const USERS_A_CALL: usize = 500;

/// `SIGNIN.CONVERT`.
pub struct Convert<'a> {
    map_name: &'a [u8],
}

impl<'a> Request<'a> for Convert<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.CONVERT",
        summary: "Converts some more of an ID map of format 1, and tells how many users are left.",
        complexity: "O(1)",
        effect: Effect::WritesKey,
        key: "map",
        values: &[],
        options: &[],
        report: None,
    };
    const USES_DEFINITION: bool = false;

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        Ok(Self { map_name: plain_key(call, keyspace, call.key)? })
    }
}

impl Write for Convert<'_> {
    /// How many users are left to convert, if there is such a map.
    type Findings = Option<u64>;

    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<Option<u64>> {
        // Whether a call is allowed must not depend on whether anything is left to convert.
        keyspace.permit_hash(self.map_name)?;
        let (left, changes) = with_map(keyspace, self.map_name, USERS_A_CALL, |map| {
            let edit = Edit::convert(map, USERS_A_CALL)?;
            Ok((map.exists().then(|| edit.unconverted()), edit.into_changes()))
        })?;
        plan.change_map(keyspace, self.map_name, changes)?;
        Ok(left)
    }

    fn reply(&self, left: Option<u64>, _: &Changed, reply: &mut Reply) {
        reply.integer_or_nil(left);
    }
}

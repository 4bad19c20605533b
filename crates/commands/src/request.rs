//! The two kinds of command, and the order in which their steps run.
//!
//! A command is a type that holds its parsed and validated arguments. Once `parse` has returned, nothing looks at an
//! option again.

use signin_engine::Result;
use signin_engine::source::pause;

use crate::call::Call;
use crate::declaration::Declaration;
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::write_plan::{Changed, WritePlan};

/// A call of a command, parsed.
pub trait Request<'a>: Sized {
    const DECLARATION: Declaration;
    /// Whether the first argument is a pattern whose record applies to the call.
    const USES_DEFINITION: bool = true;

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self>;
}

/// A command that changes nothing.
pub trait Read {
    /// Computes the reply. It may pause at any `await`.
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()>;
}

/// A command that writes. All that can fail comes before the first change, so a write is whole or absent.
pub trait Write {
    /// What planning finds out for the reply.
    type Findings;

    /// Does the reading that is too long for one piece. Other clients may write while it pauses.
    async fn prepare(&mut self, _: &impl Keyspace) -> Result<Prepared> {
        Ok(Prepared::Ready)
    }

    /// Checks every key and adds the changes to `plan`. Nothing else runs between this and the changes.
    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<Self::Findings>;

    /// Takes note of a plan that was applied, and tells whether another is to follow. Others may write in between, so
    /// only a command whose steps are each whole has more than one.
    #[inline]
    fn goes_on(&mut self, _: &Self::Findings, _: &Changed) -> bool {
        false
    }

    /// Writes the reply, once the plan is applied.
    fn reply(&self, findings: Self::Findings, changed: &Changed, reply: &mut Reply);
}

/// How a write goes on after [`Write::prepare`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prepared {
    Ready,
    /// Records may have changed during a pause, and the plan depends on them. The call is parsed again, and the new
    /// request is planned without being prepared.
    ParseAgain,
}

/// Runs a call of the command `R`, which only reads.
#[inline]
pub async fn read<'a, R: Request<'a> + Read>(
    call: &Call<'a>,
    keyspace: &impl Keyspace,
    reply: &mut Reply,
    _: Prepared,
) -> Result<Prepared> {
    // The request is used where it lies, because moving it out of the result would copy it.
    match &mut R::parse(call, keyspace) {
        Ok(request) => request.answer(keyspace, reply).await?,
        Err(error) => return Err(error.clone()),
    }
    reply.check_limits().map(|()| Prepared::Ready)
}

/// Runs a call of the command `W`, which writes. This is the only place where the right to write is used.
#[inline]
pub async fn write<'a, W: Request<'a> + Write>(
    call: &Call<'a>,
    keyspace: &mut impl Keyspace,
    reply: &mut Reply,
    earlier: Prepared,
) -> Result<Prepared> {
    let mut parsed = W::parse(call, keyspace);
    let request = parsed.as_mut().map_err(|error| error.clone())?;
    if earlier != Prepared::ParseAgain && request.prepare(keyspace).await? == Prepared::ParseAgain {
        return Ok(Prepared::ParseAgain);
    }
    while write_at_once(request, keyspace, reply)? {
        pause().await;
    }
    Ok(Prepared::Ready)
}

/// Plans and applies one step. Returns whether another follows, and otherwise replies.
#[inline]
fn write_at_once(request: &mut impl Write, keyspace: &mut impl Keyspace, reply: &mut Reply) -> Result<bool> {
    keyspace.begin_write()?;
    let findings;
    let changed = {
        let mut plan = WritePlan::default();
        findings = request.plan(keyspace, &mut plan)?;
        plan.apply(keyspace)?
    };
    let goes_on = request.goes_on(&findings, &changed);
    if !goes_on {
        request.reply(findings, &changed, reply);
    }
    Ok(goes_on)
}

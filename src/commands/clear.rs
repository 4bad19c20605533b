//! Undoing check-ins. Every key is checked before the first bit changes.

use signin_engine::Result;
use signin_engine::syntax::{CLOCK, HISTORY, NUMBERING, Opt, RANGE, WHO};
use smallvec::{SmallVec, smallvec};

use super::scope::Scope;
use super::user::PER_KEY;
use super::{Call, Command, Effect};
use crate::reply::Reply;

pub const CLEAR: Command = Command {
    name: "SIGNIN.CLEAR",
    summary: "Removes a user's check-ins.",
    complexity: PER_KEY,
    effect: Effect::WritesKey,
    key: "pattern",
    values: RANGE,
    options: &[WHO, &[Opt::Also], CLOCK, HISTORY, NUMBERING],
    handler: handler!(clear),
};

async fn clear(call: &Call<'_>, reply: &mut Reply) -> Result<()> {
    let scope = Scope::new(call)?;
    let range = scope.range()?;
    scope.count_targets(range, call.words(Opt::Users).map_or(1, <[_]>::len))?;
    let users = scope.users().await?;
    scope.each_target(range, &users, |target| scope.open(&target).map(drop))?;

    let mut counts: SmallVec<[u32; 4]> = smallvec![0; users.len()];
    scope.each_target(range, &users, |target| {
        let days = range.within(target.key.days);
        let ranges = target.bits(days.first).zip(target.bits(days.last)).map(|(first, last)| first..=last);
        let mut counts = target.first_own.map(|first| counts[first..].iter_mut());
        scope.open(&target)?.clear(ranges, |cleared| {
            if let Some(count) = counts.as_mut().and_then(Iterator::next) {
                *count += cleared;
            }
        });
        Ok(())
    })?;
    scope.begin_batch(reply, users.len());
    counts.into_iter().for_each(|count| reply.integer(count));
    Ok(())
}

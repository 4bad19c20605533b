//! On a cluster, all keys of a call must be in the slot of its first argument. This refuses a call whose keys are not,
//! and says how to reach the data. The server's keyspace checks each key again as it opens it.

use signin_engine::day::Day;
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern};
use signin_engine::slot::{check_same_slot, hash_tag, hashed, retagged};
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, ensure, error};

use super::meaning::Dataset;
use crate::call::Call;
use crate::syntax::Opt;

/// Refuses a dataset that has keys outside the slot of the call's first argument.
pub(super) fn check_slots(dataset: &Dataset, call: &Call) -> Result<()> {
    if !is_in_one_slot(&dataset.keys.pattern) {
        return Err(spread_over_slots(dataset, call));
    }
    if dataset.has_further_keys() {
        for pattern in dataset.all_keys().skip(1).map(|keys| &keys.pattern) {
            ensure!(
                is_in_one_slot(pattern),
                CrossSlot,
                "on a cluster, the keys of {} are in many slots, so this call can't reach them; it can only use keys \
                 that you have stored under its own hash tag, as in {}",
                Quoted(pattern.text()),
                Quoted(&retagged(pattern.text(), hashed(call.key)))
            );
            check_same_slot(pattern.text(), hashed(call.key))?;
        }
    }
    Ok(())
}

#[inline]
fn is_in_one_slot(pattern: &Pattern) -> bool {
    pattern.is_literal() || hash_tag(pattern.text()).is_some() && !pattern.has_field_in_tag()
}

/// The error for a first argument whose keys are in many slots. The user's data is in those keys, so the hint names
/// one of them. A pattern with another tag would name empty keys, and give zeros.
#[cold]
fn spread_over_slots(dataset: &Dataset, call: &Call) -> Error {
    let keys = &dataset.keys;
    let pattern = Quoted(call.key);
    let users = call.options.words(Opt::User).or_else(|| call.options.words(Opt::Users));
    let text = users.map_or(&b"<user>"[..], |users| &users[0][..users[0].len().min(MAX_TEXT)]);
    let user = User { text, ..User::UNNAMED };

    let for_user = keys.pattern.text_for_user(text);
    if keys.pattern.has_user() && Pattern::parse(&for_user).is_ok_and(|pattern| is_in_one_slot(&pattern)) {
        return error!(
            CrossSlot,
            "on a cluster, the keys of {pattern} are in many slots; write the user out and drop USER, as in {}",
            Quoted(&for_user)
        );
    }
    let period = keys.key(day_of_interest(dataset, call));
    let name = keys.with_name(period, user, <[u8]>::to_vec);
    match keys.pattern.layout() {
        Layout::Roster => error!(
            CrossSlot,
            "on a cluster, the rosters of {pattern} are in many slots, where only GETBIT and BITCOUNT can read them, \
             one at a time, such as {}; for these commands, start or copy your rosters under a hash tag, as in {}",
            Quoted(&name),
            Quoted(&retagged(call.key, b"b0"))
        ),
        Layout::Plain => error!(CrossSlot, "on a cluster, {pattern} needs a hash tag with no field in it"),
        Layout::Month | Layout::Year => error!(
            CrossSlot,
            "on a cluster, the keys of {pattern} are in many slots, so a call can use only one of them; write its \
             name out, drop USER and FIRSTBIT, and give the day of its bit 0: {} ORIGIN {}",
            Quoted(&name),
            day_of_bit_zero(keys, period.days.first)
        ),
    }
}

fn day_of_bit_zero(keys: &Keys, first_day: Day) -> Day {
    first_day - i32::from(keys.first_bit)
}

/// The first day of the call's range, or else its `DAY` or today, and in any case a day that has a key.
fn day_of_interest(dataset: &Dataset, call: &Call) -> Day {
    let from = (call.values.len() == 2).then(|| dataset.parse_range(call).ok()).flatten().map(|range| range.first);
    let days = dataset.keys.days();
    from.or_else(|| dataset.parse_day(call).ok()).unwrap_or(days.first).clamp(days.first, days.last)
}

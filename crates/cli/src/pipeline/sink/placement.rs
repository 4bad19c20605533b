//! Refuses keys that no call could write on a cluster, before any row is read.

use signin_engine::pattern::Pattern;
use signin_engine::slot::{hash_tag, hashed, retagged, slot};
use signin_engine::text::Quoted;
use signin_engine::{Error, Result, ensure, error};

use crate::dataset::{KeyPattern, fill};

/// Whether the tool must fill a `%u` into the pattern's hash tag on a cluster.
pub fn has_user_in_tag(pattern: &KeyPattern) -> bool {
    !pattern.is_template && pattern.parsed.has_user() && pattern.parsed.has_field_in_tag()
}

/// Checks that one check-in's keys of all the `patterns`, and the ID `map`, lie in one slot.
pub fn check_one_slot(patterns: &[KeyPattern], map: Option<&str>) -> Result<()> {
    let key = &patterns[0];
    let own_slot = slot_of(key).ok_or_else(|| spread_over_slots(key))?;
    let apart = |other: &str| {
        let shown = Quoted(other.as_bytes());
        let suggestion = retagged(&untagged(other), hashed(key.text.as_bytes()));
        error!("on a cluster, {shown} needs the hash tag of {}, as in {}", key.quoted(), Quoted(&suggestion))
    };
    for other in &patterns[1..] {
        ensure!(
            !has_user_in_tag(key) || !other.is_roster(),
            "on a cluster, each user of {} has a slot of their own, so the rosters {} need a run of their own",
            key.quoted(),
            other.quoted()
        );
        if slot_of(other) != Some(own_slot) {
            return Err(apart(&other.text));
        }
    }
    match map {
        Some(map) if slot(&fill(map, 0)?) != own_slot => Err(apart(map)),
        _ => Ok(()),
    }
}

/// The slot of one user's keys in part 0, if they have just one.
fn slot_of(pattern: &KeyPattern) -> Option<u16> {
    let text = if has_user_in_tag(pattern) { pattern.parsed.text_for_user(b"1") } else { pattern.parsed.text().into() };
    (hash_tag(&text).is_some() && !Pattern::parse(&text).ok()?.has_field_in_tag()).then(|| slot(&text))
}

fn spread_over_slots(key: &KeyPattern) -> Error {
    let text = untagged(&key.text);
    let problem =
        format!("on a cluster, the keys of {} would lie in many slots, so they can't be written", key.quoted());
    if key.is_roster() {
        return error!(
            "{problem}; give them a hash tag, as in {}, or spread them over the nodes, as in {} with --bucket-size 1000000",
            Quoted(&retagged(&text, b"all")),
            Quoted(&retagged(&text, b"b%b"))
        );
    }
    let suggestion = String::from_utf8_lossy(&text).replacen("%u", "{%u}", 1);
    error!("{problem}; make the user their hash tag, as in {}", Quoted(suggestion.as_bytes()))
}

/// `text` without braces. What they held stays, since it may be a field.
fn untagged(text: &str) -> Vec<u8> {
    text.replace(['{', '}'], "").into()
}

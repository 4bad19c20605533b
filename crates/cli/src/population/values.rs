//! The bitmaps that `import --split` has made, as a report meets them: through their catalogue.

use std::collections::BTreeSet;

use signin_commands::syntax::{MAX_KEYS, NUMBERING, Opt};
use signin_engine::slot::slot;
use signin_engine::text::Quoted;

use super::parts::Parts;
use super::request::{Argument, Request};
use crate::dataset::catalogue::Catalogue;
use crate::dataset::split_pattern::{SplitPattern, has_value};
use crate::dataset::{Definition, describe};
use crate::failure::{Cause, Result, require};
use crate::server::Server;

/// The server answers this many calls for a catalogue's layout in a fraction of a millisecond.
const GUESSES_AT_ONCE: usize = 500;

/// The `keys`, with the key of every imported value in place of each pattern that has `%v`.
pub fn expand(server: &mut Server, keys: &[String], parts: &Parts) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for key in keys {
        if !has_value(key) {
            expanded.push(key.clone());
            continue;
        }
        let catalogue = Catalogue { pattern: SplitPattern::new(key)? };
        let shown = catalogue.quoted();
        let listed = listed_keys(server, &catalogue, parts).map_err(|failure| failure.about(&shown))?;
        require!(
            !listed.is_empty(),
            Usage,
            "import --split has made no bitmaps of {shown}; check the spelling, or name each bitmap"
        );
        expanded.extend(listed);
    }
    require!(
        expanded.len() <= MAX_KEYS,
        Usage,
        "with all values of %v there are {} bitmaps, and at most {MAX_KEYS} can be compared; name those that you want",
        expanded.len()
    );
    Ok(expanded)
}

/// Fails if a catalogue lists a bitmap of the `requests`, and numbers its users otherwise than the rosters do.
pub fn check_numbering(server: &mut Server, requests: &[Request], parts: &Parts) -> Result<()> {
    let chooses_users = |option| matches!(option, Some(Opt::Filter | Opt::Exclude | Opt::AnyOf | Opt::Split));
    let mut checked = BTreeSet::new();
    for input in requests.iter().flat_map(Request::inputs).filter(|input| chooses_users(input.option)) {
        if !checked.insert(input.name.text.clone()) {
            continue;
        }
        for (catalogue, layout) in possible_catalogues(server, input.name)? {
            let keys = match listed_keys(server, &catalogue, parts) {
                Err(failure) if failure.cause == Cause::Refused => continue,
                keys => keys?,
            };
            if keys.contains(&input.name.text) {
                compare(input.name, &catalogue, &layout, parts)?;
                checked.extend(keys);
            }
        }
    }
    Ok(())
}

/// The keys of all values of a catalogue, with `%b` where its pattern has that.
fn listed_keys(server: &mut Server, catalogue: &Catalogue, parts: &Parts) -> Result<Vec<String>> {
    // The bitmaps may have a part 0 although the rosters have none, as when their buckets are larger.
    let indexes = Vec::from_iter(BTreeSet::from_iter(parts.indexes.iter().copied().chain([0])));
    let names = catalogue.names_in_any(server, &indexes)?;
    Ok(names.iter().map(|name| catalogue.pattern.with_name(name)).collect())
}

/// The catalogues whose patterns could have made `key`, with their layouts. Those that the login may not read are left out.
fn possible_catalogues(server: &mut Server, key: &Argument) -> Result<Vec<(Catalogue, Definition)>> {
    let own_slot = slot(&key.text_for(0)?);
    let mut guesses = Vec::new();
    for pattern in SplitPattern::guesses(&key.text) {
        // Other slots may be on a node that is down, and that this report has no need of.
        if !server.is_cluster() || slot(pattern.sample.parsed.text()) == own_slot {
            guesses.push(Catalogue { pattern });
        }
    }
    let mut found = Vec::new();
    for guesses in guesses.chunks(GUESSES_AT_ONCE) {
        let calls = guesses.iter().map(Catalogue::ask_layout).collect::<Result<Vec<_>>>()?;
        for (catalogue, answer) in guesses.iter().zip(server.pipeline(&calls).map_err(|failed| failed.1)?) {
            let layout = answer.and_then(|reply| catalogue.layout_in(reply)).ok().flatten();
            found.extend(layout.map(|layout| (catalogue.clone(), layout)));
        }
    }
    Ok(found)
}

/// Fails if `layout` differs from what is known of the rosters.
fn compare(key: &Argument, catalogue: &Catalogue, layout: &Definition, parts: &Parts) -> Result<()> {
    let rosters = &parts.definition;
    // Rosters of plain numbers get no record, so to have none is to have no ID map.
    let is_known = |option| rosters.known(option).is_some() || option == Opt::Ids && parts.could_read_records();
    for &option in NUMBERING.iter().filter(|option| is_known(**option)) {
        let otherwise = match rosters.known(option) {
            Some(_) => "",
            None => ". If the rosters do use that map, record it with signin-cli define --ids",
        };
        // Only part 0 records a catalogue's layout, and a report may name that part without %b.
        let in_part_0 = |definition: &Definition| definition.only(|other| other == option).words(0);
        require!(
            in_part_0(layout)? == in_part_0(rosters)?,
            Usage,
            "{} was imported with {}, but the rosters have {}, so their bits stand for different users; delete the \
             bitmaps of {} and that key, and import them with the rosters' --ids, --shards or --bucket-size{otherwise}",
            Quoted(key.text.as_bytes()),
            describe(option, layout.values(option)),
            describe(option, rosters.values(option)),
            catalogue.quoted()
        );
    }
    Ok(())
}

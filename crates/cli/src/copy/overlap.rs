//! Keeps a copy from writing into its own source.

use redis::{InfoDict, from_redis_value};
use signin_commands::syntax::Opt;

use crate::dataset::means_the_same;
use crate::failure::{Result, require};
use crate::pipeline::{KeyNames, StoredKeys, Target};
use crate::server::{self, Call, Server};

/// Whether two connections lead to the same keys: by one address, or by two of one server, its replica or its cluster.
pub fn is_one_database(sides: [(&server::Options, &mut Server); 2]) -> bool {
    let [one, other] = sides.map(|(options, server)| (options.address_and_database(), replication_id(server)));
    let (Some((one_address, one_database)), Some((other_address, other_database))) = (one.0, other.0) else {
        return false;
    };
    one_database == other_database && (one_address == other_address || one.1.is_some() && one.1 == other.1)
}

/// The ID that the primary of slot 0 shares with its replicas alone, if the login may ask.
fn replication_id(server: &mut Server) -> Option<String> {
    let primary = server.refresh().ok()?.shard(0).ok()?.primary.clone();
    let info: InfoDict = from_redis_value(server.one(Call::on(&primary, &["INFO", "replication"])).ok()?).ok()?;
    info.get("master_replid")
}

/// Refuses patterns that name the source's keys. Where one of two is only a wider pattern of histories, as
/// `sign:%u:%Y` is beside `sign:{%u}:%Y`, the keys belong to the narrower one.
pub fn keep_apart(source: &mut StoredKeys, target: &Target) -> Result<()> {
    for (index, (pattern, layout, _)) in target.patterns().enumerate() {
        // Rosters may be defined with their source as an ALSO, to which the copy then adds nothing.
        let agrees = |option: &Opt| means_the_same(*option, layout.values(*option), source.definition.values(*option));
        if index > 0 && pattern.text == source.key.text && pattern.layout_options().iter().all(agrees) {
            continue;
        }
        let names = KeyNames::new(pattern.text.as_bytes());
        let source_is_wider = source.names.includes(&names);
        let source_is_narrower = names.includes(&source.names);
        require!(
            !(source_is_wider && (source_is_narrower || source.key.is_roster())
                || source_is_narrower && pattern.is_roster()),
            Usage,
            "{} names keys of the source, {}; copy to a pattern of its own",
            pattern.quoted(),
            source.key.quoted()
        );
        source.leave_out(&names);
    }
    Ok(())
}

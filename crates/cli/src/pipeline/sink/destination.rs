//! What must be known of the server before a row is read: the records of the keys, and the server's settings.

use signin_commands::syntax::{CLOCK, Opt};

use super::new_parts::NewParts;
use super::options::Request;
use crate::dataset::{Definition, KeyPattern, Records, hold_to_further_records};
use crate::failure::{Cause, Result, require, tell_user};
use crate::server::{Role, Server, Settings};

/// The server that is written to, and its settings.
pub struct Destination {
    /// `None` in a dry run that could reach no server.
    pub server: Option<Server>,
    pub settings: Settings,
}

impl Destination {
    pub fn connect(request: Request) -> Result<Self> {
        let mut server = match Server::connect(request.connection, Role::Primary) {
            Err(failure) if request.dry_run && failure.cause != Cause::Usage => {
                tell_user(format_args!("note: checking without the server's settings and records ({failure})"));
                None
            }
            server => Some(server?),
        };
        let settings = server.as_mut().map(Settings::read).transpose()?.unwrap_or_default();
        Ok(Self { server, settings })
    }

    /// The setting `signin.max-user-offset`, if the login may read it.
    pub fn max_bit(&self) -> Option<u64> {
        self.settings.get("max-user-offset").ok().flatten().and_then(|bit| bit.parse().ok())
    }
}

/// What the options and the records say of one pattern.
pub struct Recorded {
    /// The options of the command line, and those of the records.
    pub definition: Definition,
    /// `None` unless there is a server, and the key has `%b`.
    pub new_parts: Option<NewParts>,
}

impl Recorded {
    /// Holds the `given` options to the `records` of `key`, and to those of the patterns that they name.
    pub fn read(
        server: &mut Server,
        key: &KeyPattern,
        records: Records,
        given: &Definition,
        request: Request,
    ) -> Result<Self> {
        require!(
            !records.denied || request.dry_run || !request.has_times || CLOCK.iter().all(|option| given.has(*option)),
            Usage,
            "this login may not read the key's time zone with SIGNIN.DESCRIBE; give --tz and --day-start"
        );
        let mut definition = given.clone();
        records.hold_layout(&mut definition)?;
        records.hold_defaults(&mut definition)?;
        hold_to_further_records(server, &records, &definition.patterns(Opt::Also)?, given, &mut definition)?;
        if let Some(map) = definition.value(Opt::Ids) {
            server.check_can_write_map(map)?;
        }
        let mut new_parts = None;
        if key.is_template {
            let defined = definition_to_copy(server, key, &records)?;
            new_parts = Some(NewParts::new(key.clone(), records, definition.clone(), defined));
        }
        Ok(Self { definition, new_parts })
    }

    /// Only what the options say.
    pub fn unchecked(given: &Definition) -> Self {
        Self { definition: given.clone(), new_parts: None }
    }
}

/// The definition that the parts of `key` have, without anything that only this import's options say.
fn definition_to_copy(server: &mut Server, key: &KeyPattern, records: &Records) -> Result<Option<Definition>> {
    if !records.are_definitions(server)? {
        return Ok(None);
    }
    let mut definition = Definition::default();
    records.hold_layout(&mut definition)?;
    records.hold_defaults(&mut definition)?;
    let further = definition.named_patterns()?;
    hold_to_further_records(server, records, &further, &Definition::default(), &mut definition)?;
    records.add_shared_origin(&further, &mut definition)?;
    definition.check_tags(key)?;
    Ok(Some(definition))
}

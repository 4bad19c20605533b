//! What an import must know of the server before it reads a row: the records of its keys, its clock, and the highest
//! bit that it accepts.

use std::time::UNIX_EPOCH;

use redis::from_redis_value;
use signin_commands::syntax::{CLOCK, Opt};
use signin_engine::clock::Clock;
use signin_engine::zone::{DayStart, Zone};

use super::args::Args;
use super::new_parts::NewParts;
use crate::dataset::{Definition, KeyPattern, Records, hold_to_further_records};
use crate::failure::{Cause, Result, require, tell_user};
use crate::server::{self, Call, Node, Role, Server, Settings};

/// The server of an import, and its settings.
pub struct Destination {
    /// `None` in a dry run that could reach no server.
    pub server: Option<Server>,
    /// The options of the command line, and those of the records.
    pub definition: Definition,
    /// Of those, the ones that only the records gave.
    pub from_records: Definition,
    /// `None` unless there is a server, and the key has `%b`.
    pub new_parts: Option<NewParts>,
    pub clock: Clock,
    /// The setting `signin.max-user-offset`, if the login may read it.
    pub max_bit: Option<u64>,
}

impl Destination {
    pub fn connect(connection: &server::Options, args: &Args, key: &KeyPattern) -> Result<Self> {
        let mut server = match Server::connect(connection, Role::Primary) {
            Err(failure) if args.dry_run && failure.cause != Cause::Usage => {
                tell_user(format_args!("note: checking without the server's settings and records ({failure})"));
                None
            }
            server => Some(server?),
        };
        let settings = server.as_mut().map(Settings::read).transpose()?.unwrap_or_default();

        let given = args.given();
        let mut definition = given.clone();
        let mut new_parts = None;
        if let Some(server) = &mut server {
            let records = Records::sample(server, key)?;
            require!(
                !records.denied || args.dry_run || CLOCK.iter().all(|option| given.has(*option)),
                Usage,
                "this login may not read the key's time zone with SIGNIN.DESCRIBE; give --tz and --day-start"
            );
            records.hold_layout(&mut definition)?;
            records.hold_defaults(&mut definition)?;
            hold_to_further_records(server, &records, &definition.patterns(Opt::Also)?, &given, &mut definition)?;
            if key.is_template {
                let defined = definition_to_copy(server, key, &records)?;
                new_parts = Some(NewParts::new(key.clone(), records, definition.clone(), defined));
            }
        }

        let setting = |option, name| definition.value(option).map_or_else(|| settings.get(name), |text| Ok(Some(text)));
        let zone = setting(Opt::Tz, "timezone")?;
        let start = setting(Opt::DayStart, "day-start")?;
        require!(
            args.dry_run || zone.and(start).is_some(),
            Usage,
            "this login may not read signin.timezone and signin.day-start with CONFIG GET; give --tz and --day-start"
        );
        let clock = Clock::new(
            zone.filter(|zone| !zone.is_empty()).map(|zone| Zone::parse(zone.as_bytes())).transpose()?,
            start.map(|start| DayStart::parse(start.as_bytes())).transpose()?.unwrap_or_default(),
            server
                .as_mut()
                .and_then(time)
                .unwrap_or_else(|| UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)),
        );
        let max_bit = settings.get("max-user-offset").ok().flatten().and_then(|bit| bit.parse().ok());
        let from_records = definition.only(|option| definition.values(option).len() > given.values(option).len());
        Ok(Self { server, definition, from_records, new_parts, clock, max_bit })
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

/// The server's time in Unix seconds, unless its ACL denies TIME.
fn time(server: &mut Server) -> Option<i64> {
    let (seconds, _): (i64, i64) = from_redis_value(server.one(Call::on(&Node::Seed, &["TIME"])).ok()?).ok()?;
    Some(seconds)
}

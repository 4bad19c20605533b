//! What an import must know of the server before it reads a row: its clock, and the highest bit that it accepts.

use std::time::UNIX_EPOCH;

use redis::from_redis_value;
use signin_engine::clock::Clock;
use signin_engine::zone::{DayStart, Zone};

use super::args::Args;
use crate::failure::{Cause, Result, require, tell_user};
use crate::server::{self, Call, Node, Role, Server, Settings};

/// The server of an import, and its settings.
pub struct Destination {
    /// `None` in a dry run that could reach no server.
    pub server: Option<Server>,
    pub clock: Clock,
    /// The setting `signin.max-user-offset`, if the login may read it.
    pub max_bit: Option<u64>,
}

impl Destination {
    pub fn connect(connection: &server::Options, args: &Args) -> Result<Self> {
        let mut server = match Server::connect(connection, Role::Primary) {
            Err(failure) if args.dry_run && failure.cause != Cause::Usage => {
                tell_user(format_args!("note: checking without the server's settings ({failure})"));
                None
            }
            server => Some(server?),
        };
        let settings = server.as_mut().map(Settings::read).transpose()?.unwrap_or_default();
        let zone = args.days.tz.as_deref().map_or_else(|| settings.get("timezone"), |zone| Ok(Some(zone)))?;
        let start = args.days.day_start.as_deref().map_or_else(|| settings.get("day-start"), |time| Ok(Some(time)))?;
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
        Ok(Self { server, clock, max_bit })
    }
}

/// The server's time in Unix seconds, unless its ACL denies TIME.
fn time(server: &mut Server) -> Option<i64> {
    let (seconds, _): (i64, i64) = from_redis_value(server.one(Call::on(&Node::Seed, &["TIME"])).ok()?).ok()?;
    Some(seconds)
}

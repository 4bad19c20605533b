//! The module's settings. Each node has its own, so they can differ by mistake.

use std::collections::{BTreeSet, HashMap};

use redis::from_redis_value;
use signin_commands::settings::{self, DEFAULT_MAX_USER_OFFSET, DEFAULT_TIERS};
use signin_engine::day::Weekday;
use signin_engine::text::number;
use signin_engine::tiers::WeeklyTiers;
use signin_engine::zone::{DayStart, Zone};

use super::endpoint::Node;
use super::router::Router;
use crate::failure::{Result, require};

/// One map for each node that could be asked.
#[derive(Clone, Default)]
pub struct Settings(Vec<HashMap<String, String>>);

impl Settings {
    /// Leaves out nodes that deny CONFIG or are down: the calls that need such a node will say so.
    pub(super) fn of_nodes(router: &mut Router) -> Self {
        Self(router.nodes().iter().filter_map(|node| ask(router, node).ok()).filter(|map| !map.is_empty()).collect())
    }

    /// The settings for nodes without the module. They are the module's defaults, unless another node has it, such as
    /// the primary of a plain replica. Then they are that node's, so that both have the same days.
    pub(super) fn without_module(router: &mut Router) -> Result<Self> {
        let mut maps = Vec::new();
        for node in router.nodes().into_iter().chain([Node::Seed]) {
            if router.has_module(&node).unwrap_or(false) {
                maps.push(ask(router, &node)?);
            }
        }
        if maps.is_empty() {
            let defaults = [
                ("timezone", ""),
                ("day-start", "00:00"),
                ("week-start", "mon"),
                ("tiers", DEFAULT_TIERS),
                ("max-user-offset", &DEFAULT_MAX_USER_OFFSET.to_string()),
            ];
            maps.push(defaults.into_iter().map(|(name, value)| (format!("signin.{name}"), value.into())).collect());
        }
        Ok(Self(maps))
    }

    /// The value of `signin.<name>`, if it is known; an error if the nodes disagree.
    pub fn get(&self, name: &str) -> Result<Option<&str>> {
        let name = format!("signin.{name}");
        let values: BTreeSet<_> = self.0.iter().filter_map(|map| map.get(&name)).collect();
        require!(values.len() < 2, Refused, "the nodes differ in {name}: {values:?}; CONFIG SET it alike on each");
        Ok(values.first().map(|value| value.as_str()))
    }

    /// The same as commands take them, on one thread.
    pub(super) fn for_commands(&self) -> Result<settings::Settings> {
        let text = |name| self.get(name).map(|value| value.unwrap_or_default().as_bytes());
        Ok(settings::Settings {
            zone: Some(text("timezone")?).filter(|zone| !zone.is_empty()).map(Zone::parse).transpose()?,
            day_start: DayStart::parse(text("day-start")?)?,
            week_start: Weekday::parse(text("week-start")?)?,
            tiers: WeeklyTiers::parse(text("tiers")?)?,
            max_user_offset: number(text("max-user-offset")?, 0..=u32::MAX.into())?,
            ..settings::Settings::default()
        })
    }
}

fn ask(router: &mut Router, node: &Node) -> Result<HashMap<String, String>> {
    Ok(from_redis_value(router.ask_once(node, &["CONFIG", "GET", "signin.*"])?)?)
}

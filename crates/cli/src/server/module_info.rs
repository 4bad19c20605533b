//! What each node says of the module in INFO.

use std::collections::BTreeMap;

use redis::{InfoDict, from_redis_value, from_redis_value_ref};

use super::endpoint::Node;
use super::router::Router;
use crate::failure::{Cause, Result};

/// One node's account of the module.
pub struct ModuleInfo {
    pub is_loaded: bool,
    /// By their names without `signin_`. There are none if the login may not run INFO.
    pub fields: BTreeMap<String, String>,
}

impl ModuleInfo {
    pub(super) fn read(router: &mut Router, node: &Node) -> Result<Self> {
        let is_loaded = router.has_module(node)?;
        let info: InfoDict = match router.ask_once(node, &["INFO", "signin"]) {
            Err(failure) if failure.cause == Cause::Refused => InfoDict::new(""),
            reply => from_redis_value(reply?)?,
        };
        let field = |(name, value): (&String, _)| {
            Some((name.strip_prefix("signin_")?.into(), from_redis_value_ref(value).ok()?))
        };
        Ok(Self { is_loaded, fields: info.iter().filter_map(field).collect() })
    }
}

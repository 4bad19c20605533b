//! The hash that lists a pattern's values, so that a later import knows which keys are its own.
//!
//! It lies at the pattern's own text, such as `country:%v`, once for each bucket or shard. No value's key has that name,
//! because a `%` in a value is escaped. Each value has a field `value:NAME`, and the field `layout` holds the options
//! that say which bit is which user: a JSON array with the values of `BUCKET`, of `IDS` and of `SHARD`.

use std::collections::BTreeSet;

use redis::{Value, from_redis_value};
use signin_commands::syntax::NUMBERING;
use signin_engine::text::Quoted;

use super::definition::{Definition, describe, means_the_same};
use super::key_pattern::fill;
use super::split_pattern::{ANY_VALUE, SplitPattern};
use crate::failure::{Result, failure, require};
use crate::server::{Call, Server};

const LAYOUT_FIELD: &str = "layout";
const VALUE_PREFIX: &str = "value:";
/// The server lists the values of this many parts in about a millisecond at most.
const PARTS_AT_ONCE: usize = 16;

/// The keys of a pattern with `%v` and without date fields.
#[derive(Clone)]
pub struct Catalogue {
    pub pattern: SplitPattern,
}

impl Catalogue {
    /// The key of the value that is written as `name`.
    pub fn key(&self, name: &str, part: u64) -> Result<Vec<u8>> {
        Ok(fill(&self.pattern.with_name(name), part)?)
    }

    /// Adds the recorded layout to `layout` if that has none, and fails if it has another.
    pub fn hold_layout(&self, server: &mut Server, layout: &mut Definition) -> Result<()> {
        let shown = self.quoted();
        let reply = server.one(self.ask_layout()?).map_err(|failure| failure.about(&shown))?;
        let Some(recorded) = self.layout_in(reply)? else { return Ok(()) };
        for &option in NUMBERING {
            let recorded = recorded.values(option);
            require!(
                !layout.has(option) || means_the_same(option, recorded, layout.values(option)),
                Usage,
                "the bitmaps of {shown} were written with {}, but this would use {}; leave that option out or, to \
                 start afresh, delete them and that key",
                describe(option, recorded),
                describe(option, layout.values(option))
            );
            layout.give(option, recorded);
        }
        Ok(())
    }

    /// The call whose reply [`Self::layout_in`] reads.
    pub fn ask_layout(&self) -> Result<Call> {
        Ok(Call::keyed(&[b"HGET", &self.own_key(0)?[..], LAYOUT_FIELD.as_bytes()]))
    }

    /// The recorded layout, or `None` if nothing was imported.
    pub fn layout_in(&self, reply: Value) -> Result<Option<Definition>> {
        let Some(text) = from_redis_value::<Option<String>>(reply)? else { return Ok(None) };
        let values: Vec<Vec<String>> = serde_json::from_str(&text).map_err(|_| {
            failure!(Refused, "the key {} is damaged, or not the list of that pattern's values", self.quoted())
        })?;
        let mut layout = Definition::default();
        NUMBERING.iter().zip(values).for_each(|(option, values)| layout.give(*option, values));
        Ok(Some(layout))
    }

    /// The call that records the layout.
    pub fn record_layout(&self, layout: &Definition) -> Result<Call> {
        let values: Vec<_> = NUMBERING.iter().map(|option| layout.values(*option)).collect();
        let text = serde_json::json!(values).to_string();
        Ok(Call::keyed(&[b"HSETNX", &self.own_key(0)?[..], LAYOUT_FIELD.as_bytes(), text.as_bytes()]))
    }

    /// The names of the values that imports have written to `part`.
    pub fn names(&self, server: &mut Server, part: u64) -> Result<BTreeSet<String>> {
        self.names_in_any(server, &[part])
    }

    /// The names of the values that imports have written to any of `parts`.
    pub fn names_in_any(&self, server: &mut Server, parts: &[u64]) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for parts in parts.chunks(PARTS_AT_ONCE) {
            let call = |part: &u64| Ok(Call::keyed(&[b"HKEYS", &self.own_key(*part)?[..]]));
            let calls = parts.iter().map(call).collect::<Result<Vec<_>>>()?;
            for answer in server.pipeline(&calls).map_err(|failed| failed.1)? {
                let fields: Vec<String> = from_redis_value(answer?)?;
                names.extend(fields.iter().filter_map(|field| field.strip_prefix(VALUE_PREFIX)).map(String::from));
            }
        }
        Ok(names)
    }

    /// For a message.
    pub fn quoted(&self) -> Quoted<'_> {
        Quoted(self.pattern.text.as_bytes())
    }

    /// The call that lists a value. It must be written before any bit of that value.
    pub fn add(&self, name: &str, part: u64) -> Result<Call> {
        let field = format!("{VALUE_PREFIX}{name}");
        Ok(Call::keyed(&[b"HSETNX", &self.own_key(part)?[..], field.as_bytes(), b""]))
    }

    fn own_key(&self, part: u64) -> Result<Vec<u8>> {
        // A pattern with %v doesn't parse, so the index is filled in around a stand-in.
        let key = String::from_utf8_lossy(&self.key(ANY_VALUE, part)?).replace(ANY_VALUE, "%v");
        Ok(key.into())
    }
}

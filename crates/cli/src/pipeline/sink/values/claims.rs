//! Checks that the keys which an import is about to write are its own.
//!
//! The file's values choose the keys, so any of them may name an application's bitmap, a counter or a roster.

use std::collections::{BTreeMap, BTreeSet};

use redis::from_redis_value;
use signin_engine::text::Quoted;

use crate::dataset::catalogue::Catalogue;
use crate::failure::{Result, failure, require};
use crate::numbers::listed;
use crate::pipeline::sink::distinct_values::DistinctValues;
use crate::server::{Call, Server};

/// The keys that the catalogue doesn't list yet must be new, or else be adopted.
pub struct Claims<'a> {
    pub catalogue: &'a Catalogue,
    /// Whether strings that exist are taken for bitmaps of their values.
    pub adopts: bool,
}

impl Claims<'_> {
    /// Fails unless the key of each part and value among `places` may be written.
    pub fn check(
        &self,
        server: &mut Server,
        values: &DistinctValues,
        places: impl IntoIterator<Item = (u64, u16)>,
    ) -> Result<()> {
        let mut by_part = BTreeMap::<u64, BTreeSet<&str>>::new();
        for (part, value) in places {
            by_part.entry(part).or_default().insert(values.name(value.into()));
        }
        let mut foreign = Vec::new();
        for (part, names) in by_part {
            let own = self.catalogue.names(server, part)?;
            let keys = names.iter().map(|name| self.catalogue.key(name, part)).collect::<Result<Vec<_>>>()?;
            let calls: Vec<_> = keys.iter().map(|key| Call::keyed(&[b"TYPE", &key[..]])).collect();
            let answers = server.pipeline(&calls).map_err(|failed| failed.1)?;
            for ((name, key), answer) in names.iter().zip(&keys).zip(answers) {
                let shown = Quoted(key);
                let kind: String = from_redis_value(answer.map_err(|failure| failure.about(&shown))?)?;
                require!(
                    matches!(&kind[..], "none" | "string"),
                    Refused,
                    "the key {shown} holds a {kind}, so it can't be a value's bitmap; choose another --key"
                );
                if kind == "string" && !self.adopts && !own.contains(*name) {
                    foreign.push(shown.to_string());
                }
            }
        }
        if foreign.is_empty() {
            return Ok(());
        }
        Err(failure!(
            Refused,
            "values of the file would change keys that no import into {} has made: {}. Choose another --key or, if \
             those are bitmaps of these values with the same numbering of users, give --adopt",
            self.catalogue.quoted(),
            listed(&foreign)
        ))
    }
}

//! The patterns that have a record. A record is a hash at the pattern's own text, so plain commands can read it.

use std::collections::{BTreeMap, BTreeSet};

use signin_commands::record::{FIELD, Record, RecordKind};
use signin_commands::syntax::Opt;
use signin_engine::pattern::{Template, is_definable};

use super::guess::{literal, templates};
use super::probe;
use crate::dataset::{Definition, KeyPattern};
use crate::failure::Result;
use crate::pipeline::KeyNames;
use crate::server::{Call, Server};

/// The most records that are read at once. There is one for each bucket or shard.
const MAX_RECORDS: usize = 20_000;

/// What the records say of one pattern, or of all its buckets or shards.
pub struct Recorded {
    pub definition: Definition,
    pub kind: RecordKind,
    /// Whether the records of its buckets or shards differ in their options.
    pub parts_differ: bool,
}

/// The records that have been read, by the text of their pattern.
#[derive(Default)]
pub struct Catalog {
    pub patterns: BTreeMap<String, Recorded>,
    asked: BTreeSet<String>,
}

impl Catalog {
    /// Reads the records at those `texts` that have one, and those of the patterns that they name.
    pub fn read<'a>(&mut self, server: &mut Server, texts: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let named = self.read_only(server, texts)?;
        self.read_only(server, named.iter().map(|text| &text[..])).map(drop)
    }

    /// Returns the words of the records that it has read, among which are the patterns of `ALSO` and `EXCUSE`.
    fn read_only<'a>(
        &mut self,
        server: &mut Server,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<Vec<u8>>> {
        let texts = texts.into_iter().filter(|text| is_definable(text));
        let texts = texts.filter_map(|text| str::from_utf8(text).ok());
        let texts: Vec<_> = texts.filter(|text| self.asked.insert(text.to_string())).take(MAX_RECORDS).collect();
        let calls: Vec<_> = texts.iter().map(|text| Call::keyed(&[b"HGET", text.as_bytes(), FIELD])).collect();
        let mut values: Vec<_> = texts.into_iter().zip(probe::ask_for::<Vec<u8>>(server, &calls)?).collect();
        // Only a roster's record says that the histories which it names are in buckets too, so rosters come first.
        values.sort_by_key(|(text, _)| text.contains("%u"));
        let mut all_words = Vec::new();
        for (text, value) in values {
            let Some(record) = value.as_deref().and_then(Record::decode) else { continue };
            let words: Vec<String> =
                record.option_words().iter().map(|word| String::from_utf8_lossy(word).into()).collect();
            self.add(text, &words, record.kind());
            all_words.extend(words.into_iter().map(String::into_bytes));
        }
        Ok(all_words)
    }

    /// Files a record under the pattern with `%b` that it is one part of, or else under its own text.
    fn add(&mut self, text: &str, words: &[String], kind: RecordKind) {
        // A history without `%u` is one user's, or holds holidays. Its keys are left to the pattern for all users.
        if KeyPattern::new(text).is_ok_and(|key| !key.is_roster() && !key.parsed.has_user()) {
            return;
        }
        let numbering =
            words.windows(2).find(|pair| [Opt::Bucket, Opt::Shard].iter().any(|option| option.keyword() == pair[0]));
        let own_index = numbering.map(|pair| &pair[1]);
        let named_by_a_template = |template: &str| self.patterns.values().any(|other| other.names(template));
        let as_part = templates(text.as_bytes()).into_iter().rev().find_map(|(template, index)| {
            let template = String::from_utf8(template).ok()?;
            (own_index == Some(&index.to_string()) || named_by_a_template(&template)).then_some((template, index))
        });
        let (text, part) = as_part.unwrap_or((text.into(), 0));
        let Ok(definition) = KeyPattern::new(&text).and_then(|key| Definition::described(words, &key, part)) else {
            return;
        };
        let recorded = self.patterns.entry(text).or_insert_with(|| Recorded {
            definition: definition.clone(),
            kind,
            parts_differ: false,
        });
        recorded.parts_differ |= recorded.definition.to_string() != definition.to_string();
    }

    /// The pattern whose definition gives `pattern` as its `option`.
    pub fn naming(&self, pattern: &str, option: Opt) -> Option<&str> {
        let has_it = |(_, recorded): &(&String, &Recorded)| {
            recorded.definition.values(option).iter().any(|named| named == pattern)
        };
        self.patterns.iter().find(has_it).map(|(text, _)| &text[..])
    }
}

impl Recorded {
    fn names(&self, pattern: &str) -> bool {
        [Opt::Also, Opt::Excuse].iter().flat_map(|option| self.definition.values(*option)).any(|named| named == pattern)
    }

    /// Reads the name of its ID map, or those of the maps of all its shards.
    pub fn map_names(&self) -> Option<KeyNames> {
        let map = self.definition.value(Opt::Ids)?.as_bytes();
        Some(if Template::is_meant(map) { KeyNames::new(map) } else { KeyNames::new(&literal(map)) })
    }

    pub fn describe(&self) -> String {
        let options = Some(self.definition.to_string()).filter(|options| !options.is_empty());
        let options = options.as_deref().unwrap_or("the plain layout");
        match self.kind {
            RecordKind::Defined => options.into(),
            RecordKind::Guard => format!("none, but writes have left a guard: {options}"),
        }
    }
}

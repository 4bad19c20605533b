//! Hashes: the records of patterns, and the hash at the name of an ID map.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use signin_commands::record;
use signin_engine::Result;

use crate::link::{Remote, keyed, overtaken};

/// What is known of one hash.
struct Hash {
    /// How many fields it has, which is 0 if it is missing.
    count: Result<u64>,
    /// The fields that were asked for.
    fields: HashMap<Vec<u8>, Option<Vec<u8>>>,
}

/// The hashes that have been looked at so far.
#[derive(Default)]
pub struct Hashes {
    known: RefCell<HashMap<Vec<u8>, Hash>>,
}

impl Hashes {
    /// How many fields the hash has, which is 0 if it is missing.
    pub fn count(&self, remote: &Remote, name: &[u8]) -> Result<u64> {
        if !self.known.borrow().contains_key(name) {
            self.count_all(remote, &[name]);
        }
        self.known.borrow()[name].count.clone()
    }

    /// The value of a field of a hash that has been counted.
    pub fn field(&self, remote: &Remote, name: &[u8], field: &[u8]) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.known.borrow()[name].fields.get(field) {
            return Ok(value.clone());
        }
        let value: Option<Vec<u8>> = remote.ask(keyed("HGET", name).arg(field))?;
        self.note(name, field, value.clone());
        Ok(value)
    }

    /// Fetches the records of `patterns` in two pipelines, to spare each call its own round trips.
    pub fn fetch_records(&self, remote: &Remote, patterns: HashSet<&[u8]>) {
        let mut patterns = Vec::from_iter(patterns);
        self.count_all(remote, &patterns);
        patterns.retain(|pattern| matches!(self.count(remote, pattern), Ok(1..)));
        let commands: Vec<_> =
            patterns.iter().map(|pattern| keyed("HGET", pattern).arg(record::FIELD).take()).collect();
        for (pattern, value) in patterns.into_iter().zip(remote.ask_all(&commands)) {
            // After an error, the call that needs the record asks again and reports it.
            if let Ok(value) = value {
                self.note(pattern, record::FIELD, value);
            }
        }
    }

    /// Sets a field. If the hash was missing and another client has created it since, this fails and leaves that one's
    /// value, so two writes with different layouts can't both think that theirs is recorded.
    pub fn set(&self, remote: &Remote, name: &[u8], field: &[u8], value: &[u8]) -> Result<()> {
        let was_missing = self.count(remote, name)? == 0;
        let command = if was_missing { "HSETNX" } else { "HSET" };
        let added: u64 = remote.ask(keyed(command, name).arg(field).arg(value))?;
        if was_missing && added == 0 {
            self.known.borrow_mut().remove(name);
            return Err(overtaken(name));
        }
        self.note(name, field, Some(value.to_vec()));
        let mut known = self.known.borrow_mut();
        known.get_mut(name).into_iter().flat_map(|hash| &mut hash.count).for_each(|count| *count += added);
        Ok(())
    }

    fn count_all(&self, remote: &Remote, names: &[&[u8]]) {
        let commands: Vec<_> = names.iter().map(|name| keyed("HLEN", name)).collect();
        let hashes = remote.ask_all(&commands).into_iter().map(|count| Hash { count, fields: HashMap::default() });
        self.known.borrow_mut().extend(names.iter().map(|name| name.to_vec()).zip(hashes));
    }

    fn note(&self, name: &[u8], field: &[u8], value: Option<Vec<u8>>) {
        let mut known = self.known.borrow_mut();
        known.get_mut(name).expect("the hash has been counted").fields.insert(field.to_vec(), value);
    }
}

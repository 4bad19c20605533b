//! Puts users into the bitmap of their value, and takes them out of all the others.

use std::mem::take;

use redis::Value;
use signin_engine::bits;
use signin_engine::text::Quoted;

use super::assignment::{Assignment, NO_VALUE};
use crate::dataset::catalogue::Catalogue;
use crate::failure::Result;
use crate::pipeline::ranges::{ByteRange, read_ranges, set_bits};
use crate::pipeline::sink::distinct_values::DistinctValues;
use crate::server::{Call, Writer};

/// The server takes about half a millisecond for a BITFIELD with this many bits.
const BITS_A_CALL: usize = 1000;
const BATCH_BYTES: usize = 4 << 20;

/// The writes of one import.
pub struct Rewrite<'a> {
    catalogue: &'a Catalogue,
    values: &'a DistinctValues,
    writer: &'a mut Writer,
    calls: Vec<Call>,
    bytes: usize,
    /// How many users were put into a bitmap, were there already, and were taken out of one.
    pub added: u64,
    pub unchanged: u64,
    pub removed: u64,
}

impl<'a> Rewrite<'a> {
    pub fn new(catalogue: &'a Catalogue, values: &'a DistinctValues, writer: &'a mut Writer) -> Self {
        Self { catalogue, values, writer, calls: Vec::new(), bytes: 0, added: 0, unchanged: 0, removed: 0 }
    }

    /// Rewrites the users of one page. Their values must be in the catalogue.
    pub fn page(&mut self, users: &[Assignment]) -> Result<()> {
        let part = users[0].part;
        let bytes = u64::from(users[0].bit / 8)..u64::from(users[users.len() - 1].bit / 8) + 1;
        let first_bit = bytes.start * 8;
        let mut wanted = vec![None; (bytes.end - bytes.start) as usize * 8];
        let mut members = vec![Vec::new(); self.values.len() + 1];
        for user in users {
            let offset = u64::from(user.bit) - first_bit;
            wanted[offset as usize] = Some(usize::from(user.value));
            members[usize::from(user.value)].push(offset);
        }
        members[usize::from(NO_VALUE)].clear();

        let names = self.catalogue.names(self.writer.server(), part)?;
        let range = |name: &String| Ok(ByteRange { key: self.catalogue.key(name, part)?, bytes: bytes.clone() });
        let ranges = names.iter().map(range).collect::<Result<Vec<_>>>()?;
        let bitmaps = read_ranges(self.writer.server(), &ranges)?;
        for ((name, ByteRange { key, .. }), bitmap) in names.iter().zip(&ranges).zip(bitmaps) {
            let bitmap = bitmap.map_err(|failure| failure.about(Quoted(key)))?;
            let value = self.values.number_of_name(name);
            let members = value.map_or(&[][..], |value| &members[value]);
            let missing: Vec<_> = members.iter().copied().filter(|offset| !bits::is_set(&bitmap, *offset)).collect();
            let has_left = |offset: &u64| wanted[*offset as usize].is_some_and(|wanted| Some(wanted) != value);
            let former: Vec<_> = set_bits(&bitmap).filter(has_left).collect();
            self.added += missing.len() as u64;
            self.unchanged += (members.len() - missing.len()) as u64;
            self.removed += former.len() as u64;
            self.set(key, first_bit, &missing, "1")?;
            self.set(key, first_bit, &former, "0")?;
        }
        Ok(())
    }

    /// Sends the calls that still wait.
    pub fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        write_all(self.writer, &take(&mut self.calls)).map(drop)
    }

    fn set(&mut self, key: &[u8], first_bit: u64, offsets: &[u64], to: &str) -> Result<()> {
        for offsets in offsets.chunks(BITS_A_CALL) {
            let bits: Vec<_> = offsets.iter().map(|offset| (first_bit + offset).to_string()).collect();
            let fields = bits.iter().flat_map(|bit| ["SET", "u1", bit, to]).map(str::as_bytes);
            let call = Call::keyed(&[b"BITFIELD", key].into_iter().chain(fields).collect::<Vec<_>>());
            self.bytes += call.packed.len();
            self.calls.push(call);
        }
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }
}

/// Runs writes, of which the server must refuse none.
pub fn write_all(writer: &mut Writer, calls: &[Call]) -> Result<Vec<Value>> {
    writer.write(calls)?.answers.into_iter().collect()
}

//! JSON objects as records: one on each line, or one after another in any layout, as in a list.

use std::io::Read;

use memchr::{memchr, memchr_iter};
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::json_fields::{Picker, explain};
use super::record::{MAX_BYTES, Record};
use crate::failure::{Result, failure, require};

/// How much text is fetched at a time.
const CHUNK: u64 = 256 << 10;
/// A line between objects that begins with one of these is a comment, or the fence of a pasted block.
const COMMENT_SIGNS: &[u8] = b"#/`";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How the objects of a file are kept apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// Each has a line, so a damaged one is only a bad row.
    Lines,
    /// They are in a list, or printed over several lines. After a damaged one, nothing shows where the next begins.
    Free,
}

impl Framing {
    /// `None` if the text is not JSON. A brace alone doesn't tell, since Windows writes one around a GUID.
    pub fn of(head: &[u8]) -> Option<Self> {
        let mut text = head.trim_ascii_start();
        while text.first().is_some_and(|first| COMMENT_SIGNS.contains(first)) {
            text = text[memchr(b'\n', text)?..].trim_ascii_start();
        }
        let (opening, rest) = text.split_first()?;
        match (opening, rest.trim_ascii_start().first()?) {
            (b'[', b'{') => Some(Self::Free),
            (b'{', b'"' | b'}') => {
                let line = text[..memchr(b'\n', text).unwrap_or(text.len())].trim_ascii();
                let is_free = line == b"{" || value_length(text).is_ok_and(|length| length != line.len());
                Some(if is_free { Self::Free } else { Self::Lines })
            }
            _ => None,
        }
    }
}

/// The length of the JSON value with which `text` begins.
fn value_length(text: &[u8]) -> serde_json::Result<usize> {
    let mut values = Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next().transpose().map(|_| values.byte_offset())
}

/// Cuts JSON text into its objects.
pub struct Objects<R> {
    input: R,
    framing: Framing,
    /// Text that was fetched. That before `start` is done with.
    buffer: Vec<u8>,
    start: usize,
    line: u64,
    is_in_list: bool,
}

impl<R: Read> Objects<R> {
    pub fn new(input: R, framing: Framing) -> Self {
        Self { input, framing, buffer: Vec::new(), start: 0, line: 1, is_in_list: false }
    }

    /// The next object's first line and its text, which may be damaged.
    #[inline]
    pub fn read(&mut self) -> Result<Option<(u64, &[u8])>> {
        if !self.skip_between()? {
            require!(!self.is_in_list, File, "line {}: the file ends inside its list; is it cut short?", self.line);
            return Ok(None);
        }
        let line = self.line;
        let length = match self.framing {
            Framing::Lines => self.line_length()?,
            Framing::Free => self.object_length()?,
        };
        let text = &self.buffer[self.start..][..length];
        self.start += length;
        if self.framing == Framing::Free {
            self.line += memchr_iter(b'\n', text).count() as u64;
        }
        // Files that were joined have their byte-order marks at the starts of lines.
        Ok(Some((line, text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))))
    }

    /// Goes to the start of the next object, and tells whether there is one.
    #[inline]
    fn skip_between(&mut self) -> Result<bool> {
        loop {
            match (self.buffer.get(self.start).copied(), self.framing) {
                (None, _) if self.fetch_more()? => continue,
                (None, _) => return Ok(false),
                (Some(b'\n'), _) => self.line += 1,
                (Some(b' ' | b'\t' | b'\r'), _) | (Some(b','), Framing::Free) => {}
                (Some(b'['), Framing::Free) if !self.is_in_list => self.is_in_list = true,
                (Some(b']'), Framing::Free) if self.is_in_list => self.is_in_list = false,
                (Some(sign), _) if COMMENT_SIGNS.contains(&sign) => {
                    let length = self.line_length()?;
                    self.start += length;
                    continue;
                }
                _ => return Ok(true),
            }
            self.start += 1;
        }
    }

    #[inline]
    fn line_length(&mut self) -> Result<usize> {
        loop {
            if let Some(length) = memchr(b'\n', &self.buffer[self.start..]) {
                return Ok(length);
            }
            if !self.fetch_more()? {
                return Ok(self.buffer.len());
            }
        }
    }

    fn object_length(&mut self) -> Result<usize> {
        loop {
            match value_length(&self.buffer[self.start..]) {
                Ok(length) => return Ok(length),
                // A number that the buffer cuts in two is a syntax error, so more text is tried for that too.
                Err(error)
                    if (error.is_eof() || self.buffer.last().is_some_and(|last| b"-+.eE".contains(last)))
                        && self.fetch_more()? => {}
                Err(error) => {
                    let line = self.line + error.line().saturating_sub(1) as u64;
                    return Err(failure!(File, "line {line}: {}", explain(&error, &self.buffer[self.start..])));
                }
            }
        }
    }

    /// Drops the text that is done with, fetches more, and tells whether there was any.
    fn fetch_more(&mut self) -> Result<bool> {
        self.buffer.drain(..self.start);
        self.start = 0;
        require!(self.buffer.len() <= MAX_BYTES, File, "line {}: the object has over 4 MB", self.line);
        Ok(self.input.by_ref().take(CHUNK).read_to_end(&mut self.buffer)? > 0)
    }
}

/// Reads one object after another into the same record.
pub struct JsonRecords<R> {
    objects: Objects<R>,
    picker: Picker,
    record: Record,
}

impl<R: Read> JsonRecords<R> {
    pub fn new(input: R, framing: Framing, paths: &[Vec<u8>]) -> Self {
        Self { objects: Objects::new(input, framing), picker: Picker::new(paths), record: Record::new(0) }
    }

    /// The next record, or `None` at the end of the text.
    pub fn read(&mut self) -> Result<Option<&Record>> {
        let Some((line, text)) = self.objects.read()? else { return Ok(None) };
        self.record.restart(line);
        self.picker.pick(text, &mut self.record);
        Ok(Some(&self.record))
    }
}

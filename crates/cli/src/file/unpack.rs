//! Unpacks gzip and zstd, which are known by their first bytes, so that a pipe needs no option.

use std::io::{self, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

const BUFFER_BYTES: usize = 64 << 10;

/// The contents of `input` if it is compressed, and otherwise its bytes as they are.
pub fn unpacked<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = Cursor::new(magic.clone()).chain(input);
    let buffered = |whole| BufReader::with_capacity(BUFFER_BYTES, whole);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(Archive { kind: "gzip", contents: MultiGzDecoder::new(buffered(whole)) }),
        // The second is a frame without data, with which pzstd begins.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(Archive { kind: "zstd", contents: zstd::Decoder::with_buffer(buffered(whole))? })
        }
        _ => Box::new(whole),
    })
}

/// Puts the errors of a decoder into plain words.
struct Archive<R> {
    kind: &'static str,
    contents: R,
}

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.contents.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("the {} data is cut short or damaged ({error})", self.kind)),
        })
    }
}

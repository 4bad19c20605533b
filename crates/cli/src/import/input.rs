//! The file or standard input, unpacked and as UTF-8, with a progress bar on a terminal.

use std::fs::File;
use std::io::{self, BufReader, Chain, Cursor, IsTerminal, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::{Result, require};
use crate::file::{HEAD_BYTES, unpacked};

/// How much is read at a time.
const CHUNK: usize = 256 << 10;

pub type Stream = BufReader<Chain<Cursor<Vec<u8>>, Box<dyn Read>>>;

/// An open file.
pub struct Input {
    /// The start of the text, in which the columns are looked for.
    pub head: Vec<u8>,
    rest: Box<dyn Read>,
}

impl Input {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>, bar: &ProgressBar) -> Result<Self> {
        let (bytes, length): (Box<dyn Read>, _) = if is_stdin(path) {
            require!(!io::stdin().is_terminal(), Usage, "it is a terminal; name a file to import, or pipe one in");
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let length = Some(file.metadata()?).filter(|about| about.is_file()).map(|about| about.len());
            (Box::new(file), length)
        };
        set_layout(bar, length);
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(unpacked(bar.wrap_read(bytes))?);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        Ok(Self { head, rest: Box::new(text) })
    }

    /// All of the text, from its start.
    pub fn into_stream(self) -> Stream {
        BufReader::with_capacity(CHUNK, Cursor::new(self.head).chain(self.rest))
    }
}

/// What messages call the file.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Shows how much is left if the length of the file is known, and otherwise how much was read.
fn set_layout(bar: &ProgressBar, length: Option<u64>) {
    let layout = match length {
        Some(_) => "{wide_bar} {percent}% of {total_bytes}, {eta} left",
        None => "{spinner} {bytes} read, {bytes_per_sec}",
    };
    bar.set_style(ProgressStyle::with_template(layout).expect("the layouts are valid"));
    if let Some(length) = length {
        bar.set_length(length);
    }
}

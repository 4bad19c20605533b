//! The file or standard input as UTF-8, with a progress bar on a terminal.

use std::fs::File;
use std::io::{self, BufReader, Chain, Cursor, IsTerminal, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::{Result, require};

/// How much is searched for the header, and read at a time after that.
const CHUNK: usize = 256 << 10;

pub type Stream = BufReader<Chain<Cursor<Vec<u8>>, Box<dyn Read>>>;

pub struct Input {
    pub head: Vec<u8>,
    pub progress: ProgressBar,
    rest: Box<dyn Read>,
}

impl Input {
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<Self> {
        let (bytes, length): (Box<dyn Read>, _) = if is_stdin(path) {
            require!(!io::stdin().is_terminal(), Usage, "it is a terminal; name a file to import, or pipe one in");
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let length = Some(file.metadata()?).filter(|about| about.is_file()).map(|about| about.len());
            (Box::new(file), length)
        };
        let progress = progress_bar(length);
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(progress.wrap_read(bytes));
        let mut head = Vec::new();
        text.by_ref().take(CHUNK as u64).read_to_end(&mut head)?;
        Ok(Self { head, progress, rest: Box::new(text) })
    }

    /// All of the text, from its start.
    pub fn into_stream(self) -> Stream {
        BufReader::with_capacity(CHUNK, Cursor::new(self.head).chain(self.rest))
    }
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".into() } else { path.display().to_string() }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn progress_bar(length: Option<u64>) -> ProgressBar {
    let (bar, layout) = match length {
        Some(length) => (ProgressBar::new(length), "{wide_bar} {percent}% of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} read, {bytes_per_sec}"),
    };
    bar.with_style(ProgressStyle::with_template(layout).expect("the layouts are valid"))
        .with_finish(ProgressFinish::AndClear)
}

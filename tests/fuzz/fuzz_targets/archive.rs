//! Any bytes as the rest of a gzip or zstd file. Unpacking them ends in text or in an error.

#![no_main]

use std::io::{self, Read};

use signin_cli::file::unpacked;

const STARTS: [&[u8]; 3] = [b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, rest)) = input.split_first() else { return };
    let contents = unpacked(STARTS[usize::from(choice % 3)].chain(rest)).unwrap();
    if let Err(error) = io::copy(&mut contents.take(1 << 20), &mut io::sink()) {
        assert!(error.to_string().contains("cut short or damaged"));
    }
});

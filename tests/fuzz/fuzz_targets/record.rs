//! A record that decodes is written back byte for byte, and no stored words make a call panic.

#![no_main]

use signin_commands::memory::{Memory, Stored};
use signin_commands::record::{Record, RecordKind};
use signin_fuzz::{accepted, words};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // The fuzzer would hardly find a right checksum, so it gets one.
    let checked = [input, format!("{:08x}", crc32fast::hash(input)).as_bytes()].concat();
    if let Some(record) = Record::decode(&checked) {
        assert_eq!(record.encode(), checked);
    }

    let record = Record::new(RecordKind::Defined, None, None, &words(input));
    let [field, value] = record.fields().try_into().expect("a record has one field");
    let mut memory = Memory::default();
    for pattern in ["s:%F", "h:%u"] {
        memory.keys.insert(pattern.into(), Stored::Hash([(field.clone(), value.clone())].into()));
        accepted(memory.run(&format!("STREAK {pattern} USER 1")));
        accepted(memory.run(&format!("DEFINE t:%F EXCUSE {pattern}")));
    }
});

//! Any words as the names of keys. Each pattern that is guessed reads all the names in its group.

#![no_main]

use signin_cli::KeyNames;
use signin_cli::inspect::dates::Spellings;
use signin_cli::inspect::guess::groups;
use signin_engine::day::Day;
use signin_fuzz::words;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let names = words(input);
    let spellings = Spellings::new(Day::from_civil(2025, 6, 15).unwrap());
    for group in groups(&names, &spellings) {
        let shape = KeyNames::new(&group.pattern);
        assert!(group.names.iter().all(|name| shape.read(name).is_some() || name.ends_with(b"@idpart")));
    }
});

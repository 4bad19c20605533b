//! The name of a key is read back as the user and the day that gave it, and no other name is read at all.

#![no_main]

use signin_cli::KeyNames;
use signin_engine::day::Day;
use signin_engine::ids::is_part_name;
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{MAX_TEXT, Pattern};
use signin_fuzz::{accepted, words};

/// 2025-01-11 and 2025-11-01, which look alike without padding.
const LOOKALIKES: [Day; 2] = [Day(20_099), Day(20_393)];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[text, other] = &words(input)[..] else { return };
    let Some(keys) = accepted(Pattern::parse(text)).map(Keys::new) else { return };
    let names = KeyNames::new(text);
    let name_of = |day, text| keys.with_name(keys.key(day), User { text, bit: 0 }, <[u8]>::to_vec);
    if let Some(named) = names.read(other) {
        assert_eq!(name_of(named.day, named.user), other);
    }
    if !other.is_empty() && other.len() <= MAX_TEXT {
        for name in LOOKALIKES.map(|day| name_of(day, other)) {
            assert!(is_part_name(&name) || names.read(&name).is_some());
        }
    }
});

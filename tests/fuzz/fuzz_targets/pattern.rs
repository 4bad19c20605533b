//! A pattern that parses gives different days different names, and keeps them in its slot.

#![no_main]

use signin_engine::bucket::Bucket;
use signin_engine::day::Day;
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern};
use signin_engine::slot::{hash_tag, retagged, slot};
use signin_fuzz::{accepted, words};

/// 2025-01-11 and 2025-11-01, which look alike without padding, and the ends of the calendar.
const DAYS: [Day; 4] = [Day(20_099), Day(20_393), Day::FIRST, Day::LAST];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[text, other] = &words(input)[..] else { return };
    if let Some(filled) = accepted(Bucket::of(12_345, 100).fill(text)) {
        assert!(hash_tag(&filled).is_some() && Pattern::parse(&filled).is_ok());
    }
    let Some(pattern) = accepted(Pattern::parse(text)) else { return };
    let (keys, user) = (Keys::new(pattern.clone()), User { text: &other[..other.len().min(MAX_TEXT)], bit: 0 });
    let name = |day| keys.with_name(keys.key(day), user, <[u8]>::to_vec);
    let names = DAYS.map(name);

    if pattern.layout() == Layout::Roster {
        assert_eq!(names.each_ref().map(|name| pattern.day_named(name)), DAYS.map(Some));
        if let Some(day) = pattern.day_named(other) {
            assert_eq!(name(day), other);
        }
    }
    assert_eq!(names[0] == names[1], matches!(pattern.layout(), Layout::Year | Layout::Plain));
    assert_eq!(names[2] == names[3], pattern.layout() == Layout::Plain);

    // A user's own braces can take a name out of the slot; the module checks each name for that.
    if hash_tag(text).is_some() && !other.contains(&b'{') {
        assert_eq!(names.map(|name| slot(&name)), [slot(text); 4]);
    }
    let suggested = retagged(text, b"b0");
    assert_eq!(slot(&suggested), slot(b"b0"));
});

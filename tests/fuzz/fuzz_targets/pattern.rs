//! A pattern that parses gives different days different names, and keeps them in its slot.

#![no_main]

use signin_engine::bucket::Bucket;
use signin_engine::day::Day;
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern, holds_field};
use signin_engine::slot::{hash_tag, retagged, slot};
use signin_fuzz::{accepted, words};

/// 2025-01-11 and 2025-11-01, which look alike without padding.
const LOOKALIKES: [Day; 2] = [Day(20_099), Day(20_393)];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[text, other] = &words(input)[..] else { return };
    if let Some(filled) = accepted(Bucket::of(12_345, 100).fill(text)) {
        assert!(hash_tag(&filled).is_some() && Pattern::parse(&filled).is_ok_and(|filled| !filled.has_field_in_tag()));
    }
    let Some(pattern) = accepted(Pattern::parse(text)) else { return };
    assert_eq!(holds_field(text), pattern.has_user() || pattern.layout() != Layout::Plain);
    let keys = Keys::new(pattern.clone());
    let user = User { text: &other[..other.len().min(MAX_TEXT)], bit: 0 };
    let days = [LOOKALIKES[0], LOOKALIKES[1], keys.days().first, keys.days().last];
    let name = |day| keys.with_name(keys.key(day), user, <[u8]>::to_vec);
    let names = days.map(name);

    if pattern.layout() == Layout::Roster {
        assert_eq!(names.each_ref().map(|name| pattern.day_named(name)), days.map(Some));
        if let Some(day) = pattern.day_named(other) {
            assert_eq!(name(day), other);
        }
    }
    assert_eq!(names[0] == names[1], matches!(pattern.layout(), Layout::Year | Layout::Plain));
    assert_eq!(names[2] == names[3], pattern.layout() == Layout::Plain);

    // With the user written out, a pattern may have too many bytes or fields. Otherwise it names the same keys.
    if let Ok(own) = Pattern::parse(&pattern.text_for_user(user.text)).map(Keys::new) {
        assert_eq!(days.map(|day| own.with_name(own.key(day), User::UNNAMED, <[u8]>::to_vec)), names);
    }

    // A user's own braces can take a name out of the slot; the module checks each name for that.
    if hash_tag(text).is_some() && !pattern.has_field_in_tag() && !other.contains(&b'{') {
        assert_eq!(names.map(|name| slot(&name)), [slot(text); 4]);
    }
    let suggested = retagged(text, b"b0");
    assert_eq!(slot(&suggested), slot(b"b0"));
});

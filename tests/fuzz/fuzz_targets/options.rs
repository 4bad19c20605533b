//! Options that parse account for every word, and keep to their syntax.

#![no_main]

use signin_commands::options::Options;
use signin_commands::syntax::{AUDIENCE, CLOCK, HISTORY, NUMBERING, Opt, STREAK_RULES, WHO};
use signin_fuzz::{accepted, words};

/// One option at least of every shape.
const GROUPS: &[&[Opt]] =
    &[WHO, CLOCK, HISTORY, NUMBERING, AUDIENCE, STREAK_RULES, &[Opt::Also, Opt::WithStreak, Opt::Days]];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let words = words(input);
    let Some(options) = accepted(Options::parse(GROUPS, &words)) else { return };
    let mut used = 0;
    for option in GROUPS.concat() {
        let (syntax, given) = (option.syntax(), options.all(option).collect::<Vec<_>>());
        assert_eq!(options.has(option), !given.is_empty());
        assert!(given.len() <= syntax.most);
        for values in given {
            let counted = syntax.longest_list().is_some();
            assert!(if counted { !values.is_empty() } else { values.len() == syntax.values.len() });
            used += 1 + usize::from(counted) + values.len();
        }
    }
    assert_eq!(used, words.len());
});

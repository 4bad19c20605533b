//! The columns of an AFTER list stay within reach, and come back from their plain spelling.

#![no_main]

use signin_engine::day::{MAX_DAYS, Weekday};
use signin_engine::period::By;
use signin_engine::population::After;
use signin_fuzz::accepted;

libfuzzer_sys::fuzz_target!(|list: &[u8]| {
    for by in [By::Day, By::Week(Weekday::default()), By::Month] {
        let Some(columns) = accepted(After::parse_list(list, by)) else { continue };
        assert_eq!(columns.len(), list.split(|byte| *byte == b',').count());
        assert!(columns.len() <= MAX_DAYS as usize + 1);
        let spell = |After { first, last }: &After| {
            assert!(0 <= *first && (*first..=by.reach() as i32).contains(&last.unwrap_or(*first)));
            last.map_or(format!("{first}+"), |last| format!("{first}-{last}"))
        };
        let spelled = columns.iter().map(spell).collect::<Vec<_>>().join(",");
        assert_eq!(After::parse_list(spelled.as_bytes(), by), Ok(columns));
    }
});

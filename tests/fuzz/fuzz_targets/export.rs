//! Any bytes as a file to import. Each row that is read has a user and a day up to today, and the lines never fall.

#![no_main]

use signin_cli::file::{Columns, Condition, Days, FormatOptions, Problem, Quoting, Records, Rows, Users};
use signin_engine::clock::Clock;
use signin_engine::day::{Day, Span};
use signin_engine::pattern::MAX_TEXT;
use signin_engine::text::decimal;
use signin_engine::zone::DayStart;
use signin_fuzz::accepted;

const NOW: i64 = 1_750_000_000;
const STARTS: [&str; 8] = [
    "",
    "user,day\n",
    "user::day\n",
    "day user\n",
    "2025-01-31 10:00 7\n",
    "{\"user\":7,\"day\":20250131}\n",
    "{\"a\":{\"user\":7,\"day\":20250131}}\n{\"a\":",
    "[{\"user\":7,\"day\":20250131},",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, text)) = input.split_first() else { return };
    let quoting = [Quoting::Doubled, Quoting::Backslash, Quoting::None][usize::from(choice % 3)];
    let users = Users { numeric: choice & 4 != 0, verbatim: choice & 8 != 0 };
    // The fuzzer would take long to find a header, so most files are given one.
    let text = [STARTS[usize::from(choice >> 4 & 7)].as_bytes(), text].concat();
    let conditions = Vec::from_iter((choice & 128 != 0).then(|| Condition::parse("1!=0").unwrap()));

    let clock = Clock::new(None, DayStart::default(), NOW);
    let past = Span::new(Day::FIRST, clock.today());
    let days = Days::new(clock, None, None).unwrap();
    let Ok(columns) = Columns::find(&text, &FormatOptions { quoting, conditions, ..FormatOptions::default() }, &days)
    else {
        return;
    };
    let mut records = Records::new(&text[..], &columns.syntax);
    let mut rows = Rows::new(columns, users, days).unwrap();
    let mut last_line = 0;
    while let Ok(Some(record)) = records.read() {
        assert!(record.line >= last_line);
        last_line = record.line;
        match rows.read(record) {
            Ok(Some(row)) => {
                assert!(past.contains(row.day));
                assert!(!row.user.text.is_empty());
                assert!(row.user.text.len() <= MAX_TEXT);
                assert!(!users.numeric || decimal(&row.user.text) == Some(row.user.number));
            }
            Err(Problem::Bad(error) | Problem::MixedOrders(error)) => drop(accepted::<()>(Err(error))),
            Ok(None) | Err(Problem::OrderUnknown) => {}
        }
    }
});

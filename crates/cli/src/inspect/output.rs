//! The findings in words.

use std::collections::BTreeSet;

use indicatif::DecimalBytes;
use signin_commands::syntax::Opt;
use signin_engine::pattern::Layout;
use signin_engine::text::Quoted;

use super::finding::Finding;
use super::sample::Sample;
use super::words::suggests_checkins;
use crate::numbers::{counted, grouped};
use crate::shell::shown;

/// The first line: how much of the server was seen.
pub fn coverage(sample: &Sample, glob: Option<&str>) -> String {
    let matching = glob.map_or(String::new(), |glob| format!(" that match {}", Quoted(glob.as_bytes())));
    let mut lines = vec![match (sample.reached_end, glob) {
        (true, Some(_)) => format!("Looked at all keys{matching}."),
        (true, None) => format!("Looked at all {}.", counted(sample.scanned, "key")),
        (false, _) => format!(
            "Looked for keys{matching} among about {} of {}. A pattern with few keys may have been missed; \
             see --seconds and --match.",
            grouped(sample.scanned),
            sample.total.map_or("an unknown number".into(), grouped)
        ),
    }];
    lines.extend((!sample.is_whole()).then(|| "Figures with \"about\" or \"at least\" come from a sample.".into()));
    lines.join("\n")
}

/// The paragraph on one pattern. `steps` are the next commands.
pub fn paragraph(finding: &Finding, unclaimed_maps: &BTreeSet<Vec<u8>>, steps: Vec<String>) -> String {
    let bytes = |bytes| DecimalBytes(bytes).to_string();
    let memory = match finding.memory {
        None if finding.keys.number() > 0 => Some("unknown, because the server refuses MEMORY USAGE".into()),
        memory => memory.map(|memory| memory.describe(bytes)),
    };
    let map = finding.recorded_value(Opt::Ids).map(|map| match finding.map_memory {
        Some(memory) => format!("{}, {}", Quoted(map.as_bytes()), memory.describe(bytes)),
        None => Quoted(map.as_bytes()).to_string(),
    });
    let first_bit =
        finding.first_bit.as_ref().filter(|evidence| finding.recorded.is_none() || evidence.proven().is_some());
    let details = [
        ("layout:", vec![layout(finding)]),
        ("days:", Vec::from_iter(days(finding))),
        ("users:", Vec::from_iter(finding.users.as_ref().map(|users| users.describe()))),
        ("keys:", vec![keys(finding)]),
        ("memory:", Vec::from_iter(memory)),
        ("ID map:", Vec::from_iter(map)),
        ("definition:", vec![finding.recorded.map_or("none".into(), |record| record.describe())]),
        ("first bit:", Vec::from_iter(first_bit.map(|evidence| evidence.describe()))),
        ("warning:", warnings(finding)),
        ("unknown:", unknowns(finding, unclaimed_maps)),
        ("next:", steps),
    ];
    let mut paragraph = shown(finding.key.text.as_bytes());
    for (label, lines) in details {
        for (number, line) in lines.iter().enumerate() {
            paragraph += &format!("\n  {:<11} {}", if number == 0 { label } else { "" }, shown(line.as_bytes()));
        }
    }
    paragraph
}

fn layout(finding: &Finding) -> String {
    let layout = match finding.layout() {
        Layout::Roster => "rosters: a key for each day, with a bit for each user",
        Layout::Month => "month histories: a key for each user and month, with a bit for each day",
        Layout::Year => "year histories: a key for each user and year, with a bit for each day",
        Layout::Plain => "plain histories: a key for each user, with a bit for each day",
    };
    layout.into()
}

fn days(finding: &Finding) -> Option<String> {
    let width = match finding.layout() {
        Layout::Year => "2025".len(),
        Layout::Month => "2025-01".len(),
        Layout::Roster | Layout::Plain => "2025-01-31".len(),
    };
    let [first, last] = [finding.dates?.first, finding.dates?.last].map(|day| day.to_string()[..width].to_owned());
    let range = if first == last { first } else { format!("{first} to {last}") };
    Some(if finding.has_all_dates { range } else { format!("at least {range}") })
}

fn keys(finding: &Finding) -> String {
    let keys = finding.keys.describe(grouped);
    let noun = finding.recorded.map_or("bucket", |record| record.definition.split().noun());
    match finding.parts.len() as u64 {
        0 => keys,
        parts => format!("{keys}, in {}{}", if finding.has_all_dates { "" } else { "at least " }, counted(parts, noun)),
    }
}

/// What is wrong with the keys, or with their record.
fn warnings(finding: &Finding) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(record) = finding.recorded {
        warnings.extend(
            record.parts_differ.then(|| "the records of its buckets or shards differ; see signin-cli define".into()),
        );
        let first_bit = record.definition.number(Opt::FirstBit).unwrap_or(0);
        let proof = finding.first_bit.as_ref().and_then(|evidence| evidence.against(first_bit));
        warnings.extend(proof.map(|proof| format!("the record means FIRSTBIT {first_bit}, but {proof}")));
    }
    warnings.extend(finding.first_bit.as_ref().and_then(|evidence| evidence.describe_impossible()));
    if let Some((count, name)) = finding.strays.as_ref().filter(|_| finding.recorded.is_none()) {
        warnings.push(format!(
            "no bitmap is in {} of those that were read, such as {}",
            counted(*count as u64, "key"),
            Quoted(name)
        ));
    }
    warnings
}

/// What neither names nor bits can show.
fn unknowns(finding: &Finding, unclaimed_maps: &BTreeSet<Vec<u8>>) -> Vec<String> {
    let mut unknowns = Vec::new();
    if finding.recorded.is_none() {
        if !suggests_checkins(finding.key.text.as_bytes()) {
            unknowns.push("whether these bits are check-ins: only their names and lengths say so".into());
        }
        if let Some(rival) = &finding.rival {
            unknowns.push(format!("the spelling of the date: {} fits these keys as well", Quoted(rival)));
        }
        if finding.alike > 1 {
            let others = counted(finding.alike as u64 - 1, "more pattern");
            unknowns
                .push(format!("what its number means: {others} differ from it only in that; see each with --match"));
        }
        if finding.layout() == Layout::Plain {
            unknowns.push("which day is bit 0, and whether the bits are days at all".into());
        }
        if finding.key.is_roster() {
            unknowns.push(match unclaimed_maps.first() {
                Some(map) => format!("whether bit n is user n, or their number in an ID map such as {} (--ids)", Quoted(map)),
                None if finding.key.is_template => format!(
                    "the bucket size: counts are right with any that has room for the rosters, such as {}, but IDs need the true one",
                    finding.likely_bucket_size()
                ),
                None => "whether bit n is user n; counts are right either way".into(),
            });
        }
    }
    if finding.recorded_value(Opt::Tz).is_none() && finding.key.is_roster() | finding.recorded.is_none() {
        unknowns.push("the time zone of the days (--tz), which decides only when today ends".into());
    }
    unknowns
}

//! The commands that lead from a finding to a report.

use std::collections::BTreeSet;

use signin_commands::record::RecordKind;
use signin_commands::syntax::Opt;
use signin_engine::day::Day;
use signin_engine::pattern::Layout;

use super::finding::Finding;
use super::recorded::Catalog;
use super::words::words;
use crate::dataset::KeyPattern;
use crate::shell::option;

/// Writes the next steps. Each line is a command, or a comment that a shell passes over.
pub struct Advisor<'a> {
    pub catalog: &'a Catalog,
    /// The options that lead to the same server, each after a space.
    pub connection: String,
    pub on_cluster: bool,
    pub today: Day,
    /// The rosters that were suggested so far, so that two histories are not poured into one.
    pub suggested: BTreeSet<String>,
}

impl Advisor<'_> {
    pub fn steps(&mut self, finding: &Finding) -> Vec<String> {
        let pattern = &finding.key.text;
        if self.catalog.naming(pattern, Opt::Excuse).is_some() {
            return vec!["# none: these are the excused days of another pattern".into()];
        }
        if finding.keys.number() == 0 {
            return vec![self.command("import FILE", &[option("--key", pattern)])];
        }
        if finding.key.is_roster() {
            let needs_size = finding.key.is_template && finding.recorded.is_none();
            let size = needs_size.then(|| format!("--bucket-size {}", finding.likely_bucket_size()));
            return vec![self.report(pattern, size)];
        }
        let roster = self
            .catalog
            .naming(pattern, Opt::Also)
            .filter(|main| KeyPattern::new(main).is_ok_and(|main| main.is_roster()));
        match roster {
            Some(roster) => vec!["# these are written along with rosters".into(), self.report(roster, None)],
            None => self.copy_and_report(finding),
        }
    }

    /// No report can read histories, so they are first copied into rosters.
    fn copy_and_report(&mut self, finding: &Finding) -> Vec<String> {
        let prefix = self.new_prefix(finding);
        let roster = format!("{prefix}:%F");
        let mut steps = Vec::new();
        let mut options = vec![option("--from-key", &finding.key.text), option("--key", &roster)];
        options.extend(finding.look_alikes.iter().map(|kind| option("--skip-keys", kind)));
        let users = finding.users.as_ref();
        if users.is_some_and(|users| users.need_a_map(finding.keys)) {
            steps.push(
                "# rosters need an ID map for these users, and only a server with the module can write one".into(),
            );
            options.push(option("--ids", &format!("{prefix}:ids")));
        }
        let copy = |further: &str| self.command("copy", &[&options[..], &[further.into()]].concat());
        let is_defined = finding.recorded.is_some_and(|record| record.kind == RecordKind::Defined);
        let has_layout =
            is_defined || [Opt::FirstBit, Opt::Origin].iter().any(|option| finding.recorded_value(*option).is_some());
        match finding.first_bit.as_ref().map(|evidence| evidence.proven()) {
            _ if has_layout => steps.push(copy("")),
            Some(Some(first_bit)) => steps.push(copy(&format!("--from-first-bit {first_bit}"))),
            Some(None) => {
                let first = if finding.layout() == Layout::Year { "1 January" } else { "the 1st of a month" };
                steps.push(format!("# if your program sets bit 0 for {first}:"));
                steps.push(copy("--from-first-bit 0"));
                steps.push("# or, if it sets bit 1:".into());
                steps.push(copy("--from-first-bit 1"));
            }
            None if self.counts_from_1970(finding) => {
                steps.push("# if your program counts days from 1970, as the lengths of the keys suggest:".into());
                steps.push(copy("--from-origin 1970-01-01"));
            }
            None => {
                steps.push("# with the date of bit 0 in place of DAY:".into());
                steps.push(copy("--from-origin DAY"));
            }
        }
        steps.push(self.report(&roster, None));
        steps
    }

    /// Whether every plain history would end between 2010 and today if bit 0 were 1970-01-01.
    fn counts_from_1970(&self, finding: &Finding) -> bool {
        const DAYS_TO_2010: u64 = 14_610;
        8 * finding.shortest > DAYS_TO_2010 && finding.longest <= self.today.0 as u64 / 8 + 2
    }

    /// A start for the names of new rosters, made of the pattern's words. None of the pattern's own keys begins so.
    fn new_prefix(&mut self, finding: &Finding) -> String {
        let mut stem = words(finding.key.text.as_bytes());
        stem.insert(0, "daily".into());
        let stem = stem.join("-");
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| self.suggested.insert(name.clone()));
        let name = name.expect("there is always another number");
        if self.on_cluster { format!("{{{name}}}") } else { name }
    }

    fn report(&self, roster: &str, further: Option<String>) -> String {
        self.command("report", &[option("--key", roster), further.unwrap_or_default()])
    }

    fn command(&self, name: &str, options: &[String]) -> String {
        let options: String =
            options.iter().filter(|option| !option.is_empty()).flat_map(|option| [" ", option]).collect();
        format!("signin-cli {name}{options}{}", self.connection)
    }
}

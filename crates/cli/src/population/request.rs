//! One population command as the user wrote it, and as each bucket must get it.

use signin_engine::bucket::Bucket;
use signin_engine::options::Options;
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::syntax::{AUDIENCE, CLOCK, HISTORY, NUMBERING, Opt, PERIOD, STREAK_RULES};
use signin_engine::text::Quoted;

use super::Command;
use crate::failure::{Result, require};
use crate::options::option;

/// The options of any population command. The module knows which of them fit which.
const ACCEPTED: &[&[Opt]] = &[
    AUDIENCE,
    PERIOD,
    STREAK_RULES,
    &[Opt::Window, Opt::After, Opt::Periods, Opt::Cohort, Opt::New, Opt::Until, Opt::Levels],
    &[Opt::Days, Opt::Count, Opt::Ex],
    CLOCK,
    NUMBERING,
    HISTORY,
];

pub struct Request {
    pub command: Command,
    /// The key and what follows it.
    words: Vec<String>,
    /// Each option that has a value, with the position of its first.
    options: Vec<(Opt, usize)>,
    /// The positions of the keys that have `%b`, the first of them 0; none if the roster has no buckets.
    templates: Vec<usize>,
}

impl Request {
    pub fn new(command: Command, key: &str, mut arguments: Vec<String>) -> Result<Self> {
        if command == Command::Scan {
            let cursor = arguments.first().filter(|word| word.parse::<u64>().is_ok());
            require!(cursor.is_none_or(|cursor| cursor == "0"), Usage, "SCAN lists all pages; leave the cursor out");
            if cursor.is_none() {
                arguments.insert(0, "0".into());
            }
        }
        let words = [vec![key.to_owned()], arguments].concat();
        require!(words.len() > command.operands(), Usage, "{} needs more arguments; see query --help", command.name());
        let options = locate_options(&words, 1 + command.operands())?;
        let mut request = Self { command, words, options, templates: Vec::new() };
        request.templates = request.find_templates()?;
        require!(
            Pattern::parse(&request.key_of(request.is_bucketed().then(|| Bucket::of(0, 1)))?)?.layout()
                == Layout::Roster,
            Usage,
            "{} is not a roster: population commands need a key a day, with %d, as in sign:%Y%m%d",
            Quoted(key.as_bytes())
        );
        Ok(request)
    }

    pub fn is_bucketed(&self) -> bool {
        !self.templates.is_empty()
    }

    /// Every key and pattern with `%b`, the roster first.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        self.templates.iter().map(|at| self.words[*at].as_str())
    }

    /// The first argument after the key.
    pub fn operand(&self) -> Option<&str> {
        self.words.get(1).map(String::as_str)
    }

    pub fn value(&self, option: Opt) -> Option<&str> {
        self.positions(option).next().map(|at| self.words[at].as_str())
    }

    /// A request for the same roster on the same clock.
    pub fn sibling(&self, command: Command, operands: &[&str]) -> Result<Self> {
        let operands = operands.iter().map(|word| word.to_string()).collect();
        Self::new(command, &self.words[0], [operands, self.clock_words()].concat())
    }

    pub fn clock_words(&self) -> Vec<String> {
        CLOCK.iter().flat_map(|&clock| option(clock, self.value(clock))).collect()
    }

    pub fn key_of(&self, bucket: Option<Bucket>) -> Result<Vec<u8>> {
        let key = self.words[0].as_bytes();
        Ok(bucket.map_or_else(|| Ok(key.to_vec()), |bucket| bucket.fill(key))?)
    }

    /// The whole command for one bucket, or for a roster without buckets.
    pub fn words_for(&self, bucket: Option<Bucket>) -> Result<Vec<Vec<u8>>> {
        let mut words: Vec<_> = self.words.iter().cloned().map(String::into_bytes).collect();
        if let Some(bucket) = bucket {
            for &at in &self.templates {
                words[at] = bucket.fill(&words[at])?;
            }
            words.extend(["BUCKET".into(), bucket.index.to_string(), bucket.size.to_string()].map(Into::into));
        }
        words.insert(0, self.command.name().into());
        Ok(words)
    }

    fn positions(&self, option: Opt) -> impl Iterator<Item = usize> {
        self.options.iter().filter(move |given| given.0 == option).map(|given| given.1)
    }

    fn find_templates(&self) -> Result<Vec<usize>> {
        let has_bucket = |at: &usize| Bucket::is_template(self.words[*at].as_bytes());
        if !has_bucket(&0) {
            return Ok(Vec::new());
        }
        for &option in NUMBERING {
            require!(
                self.value(option).is_none(),
                Usage,
                "a key with %b takes --bucket-size, and no {}",
                option.keyword()
            );
        }
        let dest = (self.command == Command::Store).then_some(1);
        // An EXCUSE that is a history holds everyone's holidays, so all buckets may share it.
        let is_shared = |at: &usize| {
            Pattern::parse(self.words[*at].as_bytes()).is_ok_and(|pattern| pattern.layout() != Layout::Roster)
        };
        let keys = [Opt::Filter, Opt::Exclude, Opt::Cohort].into_iter().flat_map(|option| self.positions(option));
        let excuses = self.positions(Opt::Excuse).filter(|at| !is_shared(at));
        let templates: Vec<_> = [0].into_iter().chain(dest).chain(keys).chain(excuses).collect();
        for at in &templates {
            let shown = Quoted(self.words[*at].as_bytes());
            require!(has_bucket(at), Usage, "{shown} needs %b in its hash tag: each bucket has bits of its own");
            Bucket::of(0, 1).fill(self.words[*at].as_bytes())?;
        }
        Ok(templates)
    }
}

fn locate_options(words: &[String], start: usize) -> Result<Vec<(Opt, usize)>> {
    let words: Vec<_> = words.iter().map(String::as_bytes).collect();
    let parsed = Options::parse(ACCEPTED, &words[start..]).map_err(|error| error.about("query"))?;
    let values =
        ACCEPTED.concat().into_iter().flat_map(|option| parsed.all(option).map(move |values| (option, values)));
    let position = |value| words.iter().position(|word| std::ptr::eq(word, value));
    Ok(values.filter_map(|(option, values)| Some((option, position(values.first()?)?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_bucket_3(command: Command, arguments: &str) -> String {
        let words = Request::new(command, "s:{b%b}:%F", arguments.split(' ').map(Into::into).collect())
            .and_then(|request| request.words_for(Some(Bucket { index: 3, size: 10 })));
        words.map_or_else(|failure| failure.message, |words| String::from_utf8(words.join(&b' ')).unwrap())
    }

    #[test]
    fn only_keys_are_filled_in() {
        assert_eq!(
            for_bucket_3(Command::Tiers, "a b levels {%b}:1 filter paid:{b%b}"),
            "SIGNIN.TIERS s:{b3}:%F a b levels {%b}:1 filter paid:{b3} BUCKET 3 10"
        );
        assert_eq!(
            for_bucket_3(Command::Top, "5 GRACE EXCUSE off:%Y EXCUSE ice:{b%b}:%F"),
            "SIGNIN.TOP s:{b3}:%F 5 GRACE EXCUSE off:%Y EXCUSE ice:{b3}:%F BUCKET 3 10"
        );
    }

    #[test]
    fn bitmaps_of_users_cannot_be_shared() {
        for (command, arguments) in
            [(Command::Active, "a b EXCLUDE bots"), (Command::Store, "fans"), (Command::Streaks, "EXCUSE ice:%F")]
        {
            assert!(for_bucket_3(command, arguments).contains("needs %b"), "{arguments}");
        }
    }

    #[test]
    fn a_scan_starts_at_the_start() {
        assert_eq!(for_bucket_3(Command::Scan, "DAYS a b 1 2"), for_bucket_3(Command::Scan, "0 DAYS a b 1 2"));
        assert!(for_bucket_3(Command::Scan, "7 DAYS a b 1 2").contains("cursor"));
    }
}

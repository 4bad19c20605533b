//! One population command as the user wrote it, and as each bucket must get it.

use signin_commands::options::Options;
use signin_commands::syntax::{AUDIENCE, CLOCK, HISTORY, NUMBERING, Opt, PERIOD, STREAK_RULES};
use signin_engine::bucket::Bucket;
use signin_engine::pattern::{Layout, Pattern};
use signin_engine::text::Quoted;

use super::command::Command;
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

/// A key or pattern that a request reads.
pub struct Input<'a> {
    /// The option that names it, or `None` for the roster itself.
    pub option: Option<Opt>,
    pub text: &'a str,
    /// Whether it has `%b`, so that each bucket has keys of its own.
    pub is_template: bool,
}

/// A command with its arguments, of which only the keys and the options' names have been checked.
pub struct Request {
    pub command: Command,
    /// The key and what follows it.
    words: Vec<String>,
    /// Each option that has values, with the position of the first of them in `words`.
    options: Vec<(Opt, usize)>,
    /// The positions in `words` of the keys that have `%b`, starting with the roster. Empty if it has no buckets.
    templates: Vec<usize>,
}

impl Request {
    /// `arguments` are the words after the key. A SCAN may leave out its cursor.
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
        let roster = request.key_of(request.is_bucketed().then(|| Bucket::of(0, 1)))?;
        require!(
            Pattern::parse(&roster)?.layout() == Layout::Roster,
            Usage,
            "{} is not a roster: population commands need a key a day, with %d, %j or %F, as in sign:%Y%m%d",
            Quoted(key.as_bytes())
        );
        Ok(request)
    }

    /// The pattern of the rosters.
    pub fn roster(&self) -> Input<'_> {
        self.input(None, 0)
    }

    /// Every key and pattern that the command reads, the roster first.
    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        let options = [Opt::Filter, Opt::Exclude, Opt::Cohort, Opt::Excuse, Opt::Ids];
        let named_by = move |option| self.positions(option).map(move |at| self.input(Some(option), at));
        [self.roster()].into_iter().chain(options.into_iter().flat_map(named_by))
    }

    /// Whether the roster has `%b`.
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

    /// The first value of `option`, if it was given.
    pub fn value(&self, option: Opt) -> Option<&str> {
        self.positions(option).next().map(|at| self.words[at].as_str())
    }

    /// A request for another command, with this one's roster and clock and none of its other options.
    pub fn on_same_roster(&self, command: Command, operands: &[&str]) -> Result<Self> {
        let operands = operands.iter().map(|word| word.to_string()).collect();
        Self::new(command, &self.words[0], [operands, self.clock_words()].concat())
    }

    /// The options that say where days begin, as they were given.
    pub fn clock_words(&self) -> Vec<String> {
        CLOCK.iter().flat_map(|&clock| option(clock, self.value(clock))).collect()
    }

    /// The roster's pattern in one bucket.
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

    fn input(&self, option: Option<Opt>, position: usize) -> Input<'_> {
        Input { option, text: &self.words[position], is_template: self.templates.contains(&position) }
    }

    /// Where the value of `option` is in `words`, for each time that it was given.
    fn positions(&self, option: Opt) -> impl Iterator<Item = usize> {
        self.options.iter().filter(move |(given, _)| *given == option).map(|(_, position)| *position)
    }

    /// The positions of the keys that must have `%b` because the roster has, or an error for one that lacks it.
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

/// Each option from `words[start]` on that has values, with the position of the first of them.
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

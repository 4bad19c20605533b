//! One report as the user wrote it, and as each bucket or shard must get it. The command table says what each word is.

use signin_commands::declaration::{Report, RowShape};
use signin_commands::options::Options;
use signin_commands::syntax::{CLOCK, MAX_USERS, Opt, Value};
use signin_commands::table::Command;
use signin_engine::pattern::{Layout, Pattern, Template};
use signin_engine::text::Quoted;

use crate::dataset::fill;
use crate::dataset::split_pattern::has_value;
use crate::failure::{Result, failure, require};
use crate::options::option;

/// The first column of an answer with `SPLIT`, which holds each row's key.
const SPLIT_COLUMN: &str = "split";

/// One argument of a request, other than an option's keyword.
#[derive(Clone)]
pub struct Argument {
    pub text: String,
    /// What the command table says that it is.
    pub kind: Value,
    /// Whether it is a key or pattern with `%b`, so that each part has keys of its own.
    pub is_template: bool,
}

impl Argument {
    fn new(text: &[u8], kind: Value) -> Self {
        let is_template = matches!(kind, Value::Key(_) | Value::Pattern(_)) && Template::is_meant(text);
        Self { text: String::from_utf8_lossy(text).into(), kind, is_template }
    }

    /// The argument as one part gets it.
    pub fn text_for(&self, part: u64) -> Result<Vec<u8>> {
        Ok(if self.is_template { fill(&self.text, part)? } else { self.text.clone().into() })
    }

    /// Whether it names keys whose bits stand for users. A history, such as one of holidays, suits all buckets.
    fn holds_users(&self) -> bool {
        match self.kind {
            Value::Key(_) => true,
            Value::Pattern(_) => Pattern::parse(self.text.as_bytes()).is_ok_and(|keys| keys.layout() == Layout::Roster),
            _ => false,
        }
    }
}

/// A key or pattern that a request reads.
pub struct Input<'a> {
    /// The option that names it, or `None` for the roster itself.
    pub option: Option<Opt>,
    pub name: &'a Argument,
}

/// A report with its arguments, of which only the keys and the options' names have been checked.
pub struct Request {
    pub command: Command,
    pub report: &'static Report,
    /// The names of the answer's columns.
    pub columns: Vec<String>,
    /// The pattern of the rosters.
    pub key: Argument,
    /// What stands between the key and the options.
    operands: Vec<Argument>,
    options: Vec<(Opt, Vec<Argument>)>,
}

impl Request {
    /// `words` are those after the key. A command that lists users in pages may leave out its cursor.
    pub fn new(command: Command, key: &str, mut words: Vec<String>) -> Result<Self> {
        let declaration = command.declaration();
        let name = command.short_name();
        let report = declaration.report.as_ref().ok_or_else(|| failure!(Usage, "{name} is not a report"))?;
        if report.rows == RowShape::UserPages {
            let cursor = words.first().filter(|word| word.parse::<u64>().is_ok());
            require!(cursor.is_none_or(|cursor| cursor == "0"), Usage, "{name} lists all pages; leave the cursor out");
            if cursor.is_none() {
                words.insert(0, "0".into());
            }
        }
        let words: Vec<_> = words.iter().map(String::as_bytes).collect();
        let (operands, options) = words
            .split_at_checked(declaration.values.len())
            .ok_or_else(|| failure!(Usage, "{name} needs more arguments: {}", declaration.usage()))?;
        let options = Options::parse(declaration.options, options).map_err(|error| error.about(name))?;
        let columns = options.has(Opt::Split).then_some(&SPLIT_COLUMN).into_iter().chain(report.columns);
        let columns = columns.map(|name| name.to_string()).chain((report.further_columns)(&options)?);

        let with_kinds = |(option, values): (Opt, _)| (option, arguments(values, option.syntax().values));
        let mut request = Self {
            command,
            report,
            columns: columns.collect(),
            key: Argument::new(key.as_bytes(), Value::Pattern(declaration.key)),
            operands: arguments(operands, declaration.values),
            options: options.in_order().map(with_kinds).collect(),
        };
        if report.rows == RowShape::UserPages && !request.has(Opt::Count) {
            let largest_page = arguments(&[MAX_USERS.to_string().as_bytes()], Opt::Count.syntax().values);
            request.options.push((Opt::Count, largest_page));
        }
        request.check_keys()?;
        Ok(request)
    }

    /// Every key and pattern that the command reads, the roster first.
    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        let named = self.options.iter().flat_map(|(option, values)| {
            let keys = values.iter().filter(|value| matches!(value.kind, Value::Key(_) | Value::Pattern(_)));
            keys.map(|name| Input { option: Some(*option), name })
        });
        [Input { option: None, name: &self.key }].into_iter().chain(named)
    }

    /// Every key and pattern with `%b`, the roster first.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        self.arguments().filter(|argument| argument.is_template).map(|argument| argument.text.as_str())
    }

    /// The first argument after the key.
    pub fn first_operand(&self) -> Option<&str> {
        self.operands.first().map(|operand| operand.text.as_str())
    }

    pub fn has(&self, option: Opt) -> bool {
        self.options.iter().any(|(given, _)| *given == option)
    }

    /// The first value of `option`, if it was given.
    pub fn value(&self, option: Opt) -> Option<&str> {
        let (_, values) = self.options.iter().find(|(given, _)| *given == option)?;
        values.first().map(|value| value.text.as_str())
    }

    /// The keys of `SPLIT` as they were written. The reply is then an array, with a report's reply for each.
    pub fn split_keys(&self) -> Option<impl Iterator<Item = &str>> {
        let (_, keys) = self.options.iter().find(|(given, _)| *given == Opt::Split)?;
        Some(keys.iter().map(|key| key.text.as_str()))
    }

    /// Gives `SPLIT` other keys, if the request has that option.
    pub fn set_split_keys(&mut self, keys: &[String]) {
        if let Some((option, values)) = self.options.iter_mut().find(|(given, _)| *given == Opt::Split) {
            *values = arguments(&keys.iter().map(String::as_bytes).collect::<Vec<_>>(), option.syntax().values);
        }
    }

    /// A request for another command, with this one's roster and clock and none of its other options.
    pub fn on_same_roster(&self, command: Command, operands: &[&str]) -> Result<Self> {
        let operands = operands.iter().map(|word| word.to_string()).collect();
        Self::new(command, &self.key.text, [operands, self.clock_words()].concat())
    }

    /// All values of `option`, as they were given.
    pub fn values(&self, option: Opt) -> Vec<String> {
        let given = self.options.iter().filter(|(given, _)| *given == option);
        given.flat_map(|(_, values)| values).map(|value| value.text.clone()).collect()
    }

    /// A request with this one's roster, and those of its options that are `wanted`.
    pub fn reworded(&self, command: Command, operands: Vec<String>, wanted: impl Fn(Opt) -> bool) -> Result<Self> {
        let options = self.options.iter().filter(|(option, _)| wanted(*option)).cloned().collect();
        Ok(Self { options, ..Self::new(command, &self.key.text, operands)? })
    }

    /// Whether a default of the definition has a meaning in this request, if its command takes that option at all.
    pub fn has_use_for(&self, default: Opt) -> bool {
        let has_conditions = self.command.declaration().accepts(Opt::Streak);
        let counts_streaks = if has_conditions { self.has(Opt::Streak) } else { !self.has(Opt::Range) };
        match default {
            Opt::Excuse | Opt::Gap => counts_streaks,
            Opt::Rest => counts_streaks && self.value(Opt::By).is_none_or(|by| by.eq_ignore_ascii_case("day")),
            _ => true,
        }
    }

    /// The options that say where days begin, as they were given.
    pub fn clock_words(&self) -> Vec<String> {
        CLOCK.iter().flat_map(|&clock| option(clock, self.value(clock))).collect()
    }

    /// The command with its keys filled in for one part.
    pub fn words_for(&self, part: u64) -> Result<Vec<Vec<u8>>> {
        let mut words = vec![self.command.declaration().name.into(), self.key.text_for(part)?];
        for operand in &self.operands {
            words.push(operand.text_for(part)?);
        }
        for (option, values) in &self.options {
            words.push(option.keyword().into());
            if option.syntax().longest_list().is_some() {
                words.push(values.len().to_string().into());
            }
            for value in values {
                words.push(value.text_for(part)?);
            }
        }
        Ok(words)
    }

    fn arguments(&self) -> impl Iterator<Item = &Argument> {
        [&self.key].into_iter().chain(&self.operands).chain(self.options.iter().flat_map(|(_, values)| values))
    }

    /// Checks that the key is a roster, and that all keys with users have `%b` if the roster has.
    fn check_keys(&self) -> Result<()> {
        for Input { name, .. } in self.inputs().filter(|input| input.option != Some(Opt::Split)) {
            let shown = Quoted(name.text.as_bytes());
            require!(
                !has_value(&name.text),
                Usage,
                "{shown} has %v; put one value in its place. Only a split takes all"
            );
        }
        let shown = Quoted(self.key.text.as_bytes());
        let key = self.key.text_for(0)?;
        let pattern = Pattern::parse(&key)?;
        require!(
            !pattern.has_user(),
            Usage,
            "{shown} is not a roster: it has keys for each user, and population commands need a key a day. Make those \
             with signin-cli copy --from-key {shown} --key 'dau:%F', and then use 'dau:%F'"
        );
        require!(
            pattern.layout() == Layout::Roster,
            Usage,
            "{shown} is not a roster: population commands need a key a day, with %d, %j or %F, as in sign:%Y%m%d"
        );
        if !self.key.is_template {
            let template = self.templates().next().map(str::as_bytes);
            return template
                .map_or(Ok(()), |name| Err(failure!(Usage, "{} has %b, but the roster has none", Quoted(name))));
        }
        for (option, flag) in [(Opt::Bucket, "--bucket-size"), (Opt::Shard, "--shards")] {
            require!(!self.has(option), Usage, "a key with %b takes {flag}, and no {}", option.keyword());
        }
        for argument in self.arguments() {
            require!(
                argument.is_template || !argument.holds_users(),
                Usage,
                "{} needs %b in its hash tag: each bucket or shard has bits of its own",
                Quoted(argument.text.as_bytes())
            );
            if !has_value(&argument.text) {
                argument.text_for(0)?;
            }
        }
        Ok(())
    }
}

/// Pairs words with what the table declares for them. The words of a list come without its count.
fn arguments(words: &[&[u8]], declared: &[Value]) -> Vec<Argument> {
    match declared {
        [_, list @ Value::Many(_)] => words.iter().map(|word| Argument::new(word, *list)).collect(),
        [_, Value::Keys(name)] => words.iter().map(|word| Argument::new(word, Value::Key(name))).collect(),
        _ => words.iter().zip(declared).map(|(word, kind)| Argument::new(word, *kind)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_bucket_3(command: Command, arguments: &str) -> String {
        let words = Request::new(command, "s:{b%b}:%F", arguments.split(' ').map(Into::into).collect())
            .and_then(|request| request.words_for(3));
        words.map_or_else(|failure| failure.message, |words| String::from_utf8(words.join(&b' ')).unwrap())
    }

    #[test]
    fn only_keys_are_filled_in() {
        assert_eq!(
            for_bucket_3(Command::Tiers, "a b levels {%b}:1 filter paid:{b%b}"),
            "SIGNIN.TIERS s:{b3}:%F a b LEVELS {%b}:1 FILTER paid:{b3}"
        );
        assert_eq!(
            for_bucket_3(Command::Top, "5 GRACE EXCUSE off:%Y EXCUSE ice:{b%b}:%F"),
            "SIGNIN.TOP s:{b3}:%F 5 GRACE EXCUSE off:%Y EXCUSE ice:{b3}:%F"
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

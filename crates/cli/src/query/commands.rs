//! The reports of the command table, as the values and the help of `query`'s first argument.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use signin_commands::syntax::Opt;
use signin_commands::table::Command;

/// Reads the name of any report.
pub fn parser() -> impl TypedValueParser<Value = Command> {
    let value = |command: Command| {
        PossibleValue::new(command.short_name()).alias(command.declaration().name).help(describe(command))
    };
    PossibleValuesParser::new(reports().map(value))
        .map(|name| Command::named(name.as_bytes()).expect("each possible value is a command's name"))
}

/// The options that every report takes, as in `[FILTER bitmap] [TZ zone]`.
pub fn shared_options() -> String {
    let first = reports().next().expect("the table has reports");
    usage_of(first.declaration().options().filter(|option| is_shared(*option)))
}

fn reports() -> impl Iterator<Item = Command> {
    Command::ALL.iter().copied().filter(|command| command.declaration().report.is_some())
}

fn is_shared(option: Opt) -> bool {
    reports().all(|command| command.declaration().accepts(option))
}

/// What the command does, and then how it is written, without the options that all reports share.
fn describe(command: Command) -> String {
    let declaration = command.declaration();
    let own_options = usage_of(declaration.options().filter(|option| !is_shared(*option)));
    format!("{}\n{} {own_options}", declaration.summary, declaration.usage()).trim_end().into()
}

fn usage_of(options: impl Iterator<Item = Opt>) -> String {
    let usage = |option: Opt| if option.is_required() { option.usage() } else { format!("[{}]", option.usage()) };
    options.map(usage).collect::<Vec<_>>().join(" ")
}

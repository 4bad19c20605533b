//! The table of commands.

use signin_commands::memory::Memory;
use signin_commands::options::Options;
use signin_commands::table::{Command, Visitor};

use crate::support::{refuses, run};

#[test]
fn each_command_is_found_by_its_name_and_visited_at_its_index() {
    struct Indexes(Vec<usize>);
    impl Visitor for Indexes {
        fn visit<const INDEX: usize>(&mut self) {
            self.0.push(INDEX);
        }
    }
    let mut indexes = Indexes(Vec::new());
    Command::visit_all(&mut indexes);
    assert_eq!(indexes.0, Vec::from_iter(0..Command::ALL.len()));
    for command in Command::ALL {
        assert_eq!(Command::named(command.declaration().name.to_lowercase().as_bytes()), Some(*command));
        assert_eq!(Command::named(command.short_name().as_bytes()), Some(*command));
    }
}

#[test]
fn too_few_or_too_many_arguments_are_refused_without_a_server() {
    let mut memory = Memory::default();
    for command in Command::ALL {
        refuses(&mut memory, command.short_name(), "wrong number of arguments");
    }
    refuses(&mut memory, "BUCKET s:{%b}:%F 1 10 more", "write SIGNIN.BUCKET template user size");
    refuses(&mut memory, "RANGECOUNT s:%F today USER 1", "USER comes too early");
}

#[test]
fn a_cohort_table_has_a_column_name_for_each_cell() {
    let declaration = Command::Retention.declaration();
    for (options, names, row) in [
        ("", "after_1 after_7 after_30", "[0, nil, nil]"),
        ("PERIODS 2", "after_1 after_2", "[0, nil]"),
        ("AFTER 0,1+", "after_0 after_1+", "[0, 0]"),
    ] {
        let words: Vec<_> = options.split_whitespace().map(str::as_bytes).collect();
        let parsed = Options::parse(declaration.options, &words).unwrap();
        assert_eq!((declaration.report.as_ref().unwrap().further_columns)(&parsed).unwrap().join(" "), names);
        let reply = run(&mut Memory::default(), &format!("RETENTION s:%F yesterday yesterday {options}"));
        assert_eq!(reply, format!("[[2025-01-30, 0, {row}]]"));
    }
}

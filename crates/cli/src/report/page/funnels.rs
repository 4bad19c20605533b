//! The funnel of all users, and those of the groups beside each other.

use askama::Template;

use super::charts::{COLORS, drawn};
use super::table::{Table, Value};
use crate::numbers::{grouped, percent, share};
use crate::report::args::Options;
use crate::report::figures::Figures;
use crate::report::groups::Group;
use crate::report::language::Language;

/// Every funnel of the report.
#[derive(Template)]
#[template(path = "funnels.html")]
pub struct Funnels<'a> {
    language: Language,
    /// The first is that of all users.
    funnels: Vec<Funnel<'a>>,
}

impl askama::filters::HtmlSafe for Funnels<'_> {}

/// The funnel of some users.
struct Funnel<'a> {
    name: String,
    /// A class of the style sheet.
    color: &'static str,
    steps: Vec<Step<'a>>,
}

/// The users who reached one step. A share of nobody is `None`.
struct Step<'a> {
    roster: &'a str,
    users: u64,
    of_first: Option<f64>,
    of_previous: Option<f64>,
}

impl<'a> Funnels<'a> {
    pub fn new(args: &'a Options, figures: &Figures) -> Self {
        let language = args.lang;
        // A group has the colour of its lines in the charts.
        let colors: Vec<_> = drawn(&figures.groups).into_iter().zip(COLORS).collect();
        let of_group = |group: &Group| Funnel {
            name: group.key.clone(),
            color: colors.iter().find(|(drawn, _)| drawn.key == group.key).map_or("grey", |(_, color)| color),
            steps: steps(args, &group.funnel),
        };
        let color = if figures.groups.is_empty() { "blue" } else { "grey" };
        let everyone = Funnel { name: language.everyone(), color, steps: steps(args, &figures.funnel) };
        Self { language, funnels: [everyone].into_iter().chain(figures.groups.iter().map(of_group)).collect() }
    }

    /// A row for each step of each funnel.
    pub fn table(&self) -> Table {
        let language = self.language;
        let headings = [
            language.group(),
            language.step(),
            language.roster(),
            language.users_heading(),
            language.share_of_first(),
            language.share_of_previous(),
        ];
        let rows = self.funnels.iter().flat_map(|funnel| {
            funnel.steps.iter().zip(1..).map(|(step, number)| {
                vec![
                    Value::Text(funnel.name.clone()),
                    Value::Count(number),
                    Value::Text(step.roster.into()),
                    Value::Count(step.users),
                    step.of_first.map_or(Value::Empty, Value::Share),
                    step.of_previous.map_or(Value::Empty, Value::Share),
                ]
            })
        });
        Table::new(language, "funnel", headings, rows)
    }
}

/// The steps that have these numbers of users.
fn steps<'a>(args: &'a Options, users: &[u64]) -> Vec<Step<'a>> {
    let step = |(index, roster): (usize, &'a String)| {
        let share_of = |step: usize| (users[step] > 0).then(|| share(users[index], users[step]));
        Step {
            roster,
            users: users[index],
            of_first: share_of(0),
            of_previous: index.checked_sub(1).and_then(share_of),
        }
    };
    [&args.key].into_iter().chain(&args.funnel).enumerate().map(step).collect()
}

//! Every question in every layout.

use signin_engine::day::{Day, Span};
use signin_engine::user::{Calendar, Count, Rules, Run, Stats, Streak, ask};

use super::world::{World, worlds};
use crate::support::streaks::{Diary, any_rules, any_rules_by_any_period};

fn days_in(diary: &Diary, span: Span) -> Vec<Day> {
    span.days().filter(|day| diary.checked.contains(day)).collect()
}

fn any_streak(world: &mut World) -> Streak {
    let days = [world.today(), world.today() + 1, world.dice.day(world.days)];
    Streak { day: world.dice.pick(&days), rules: any_rules_by_any_period(&mut world.dice, world.days) }
}

fn counts(world: &mut World) {
    for span in [world.dice.span(world.days), Span::one(world.dice.day(world.days))] {
        world.check(Count(span), |count| count.days as usize, |diary| days_in(diary, span).len());
    }
}

fn calendars(world: &mut World) {
    let span = world.dice.span(world.days);
    let memory = world.memory();
    let mut calendar = Calendar::new(&memory, span, world.diaries.len()).unwrap();
    memory.run(ask(&memory, &world.records(), &world.users(), &calendar.question())).unwrap();
    for (user, diary) in world.diaries.iter().enumerate() {
        let expected = days_in(diary, span);
        assert_eq!((calendar.count(user), calendar.days(user).collect()), (expected.len(), expected));
    }
}

fn streaks(world: &mut World) {
    let streak = any_streak(world);
    world.check(streak, |walk| walk.length as usize, |diary| diary.streak(streak));
}

fn runs(world: &mut World) {
    let today = world.today();
    let rules = any_rules(&mut world.dice, world.days);
    let day = world.dice.day(Span::new(world.days.first, today));
    let rules = Rules { grace: false, since: rules.since.min(day), ..rules };
    let world_days = world.days;
    let model = |diary: &Diary| {
        let later = diary.runs(day.0 + 1..=today.0, world_days, rules).next().map_or(0, |run| run.len());
        diary.streak(Streak { day: day - 1, rules }) + 1 + later
    };
    world.check(Run::new(day, today, rules), |around| around.length() as usize, model);
}

fn stats(world: &mut World) {
    let rules = any_rules_by_any_period(&mut world.dice, world.days);
    let today = world.timeline.past().last;
    let spans = [world.days, world.dice.span(world.days)];
    let span = world.dice.pick(&spans);
    let stretch = |days: &[Day]| (days.len(), days.first().zip(days.last()).map(|(a, b)| Span::new(*a, *b)));
    let model = |diary: &Diary| {
        let periods = rules.by.period(span.first)..=rules.by.period(span.last);
        let longest = diary.runs(periods, span, Rules { grace: false, ..rules }).max_by_key(Vec::len).unwrap();
        let current = diary.streak(Streak { day: span.last.min(today), rules: Rules { since: span.first, ..rules } });
        ([stretch(&days_in(diary, span)), stretch(&longest)], current)
    };
    world.check(
        Stats::new(span, today, rules),
        |stats| ([stats.all, stats.longest].map(|own| (own.days as usize, own.ends)), stats.current.length as usize),
        model,
    );
}

#[test]
fn every_question_agrees_with_the_sets() {
    for mut world in worlds() {
        for question in [counts, calendars, streaks, streaks, streaks, runs, stats, stats].repeat(2) {
            question(&mut world);
        }
    }
}

//! The steps of everyone's streaks: which rosters each has, and who meets it or is excused. `user/rules.rs` defines the
//! terms, and `streak_walk.rs` takes a block's users through the steps.

use std::hash::Hash;
use std::ops::Range;

use smallvec::SmallVec;

use super::audience::Audience;
use super::block::{Block, Group, Set};
use super::counter::{Counter, in_at_least, planes_for};
use super::keeper::Keeper;
use super::query::Population;
use super::streak_walk::Walk;
use super::workload::Workload;
use crate::Result;
use crate::clock::Timeline;
use crate::day::{Rest, Span};
use crate::keys::{Keys, User};
use crate::source::{Input, Source, Unpaused, cost, pace};
use crate::user::{Question, Records, Rules, Streak, UserDays};
use crate::vector::{GROUP, gap_planes};

/// The users who have at least `needed` of some days.
#[derive(Clone, Hash)]
struct Threshold {
    /// A user has a day if they are in any of these inputs of the step.
    days: SmallVec<[Range<usize>; 1]>,
    needed: usize,
}

impl Threshold {
    fn nobody() -> Self {
        Self { days: SmallVec::new(), needed: 1 }
    }

    fn everyone() -> Self {
        Self { days: SmallVec::new(), needed: 0 }
    }

    fn is_nobody(&self) -> bool {
        self.days.len() < self.needed
    }

    fn is_everyone(&self) -> bool {
        self.needed == 0
    }

    async fn in_block<'a>(&self, block: &Block<'a>, inputs: &[Input]) -> Result<Set<'a>> {
        match (self.needed, &self.days[..]) {
            (0, _) => return Ok(Set::Everyone),
            _ if self.is_nobody() => return Ok(Set::Empty),
            (_, [day]) => return block.union_of(&inputs[day.clone()]).await,
            (1, days) => return block.union(days.iter().flat_map(|day| block.all_stored(&inputs[day.clone()]))).await,
            _ => {}
        }
        let mut counter = Counter::new(block, self.days.len());
        for days in self.days.chunks(GROUP) {
            let mut group = Group::new();
            for day in days {
                group.push(block.union_of(&inputs[day.clone()]).await?);
            }
            if self.days.len() <= GROUP {
                return in_at_least(block, &group, self.needed).await;
            }
            counter.add(&group).await?;
        }
        counter.between(self.needed, usize::MAX, &Set::Everyone).await
    }
}

/// A day, a week or a month that has rosters.
#[derive(Clone)]
struct Step {
    /// How many steps that everyone misses the walk comes to first.
    blanks: u32,
    inputs: SmallVec<[Input; 1]>,
    met: Threshold,
    /// Those who may miss it. Whether this has the users who meet it makes no difference.
    excused: Threshold,
}

/// What counting streaks needs in every block.
pub(super) struct StreakPlan {
    /// From late to early, without those that can neither lengthen nor end a streak.
    steps: Vec<Step>,
    gap: u32,
    /// Set if the streaks over the finished steps are kept. Only today's is then among the steps.
    kept: Option<KeptStreaks>,
    /// The longest streak there can be.
    pub most: usize,
}

/// Everyone's streak up to the last finished step.
struct KeptStreaks {
    planes: Vec<Input>,
    /// With a gap, the users whose streak outlasts one more missed step.
    with_gap_to_spare: Option<Input>,
}

impl<S: Source> Population<'_, S> {
    /// Opens the rosters from the streak's day backward, for as long as a streak may go on. Each of `excuses` is a
    /// roster, or a history of holidays that applies to everyone. A streak that is `enough` long may be cut short.
    pub(super) async fn plan_streaks(&self, streak: Streak, excuses: &[Keys<'_>], enough: usize) -> Result<StreakPlan> {
        self.check_zone(streak.asked()).await?;
        let rules = &streak.rules;
        let (freezes, holidays): (Vec<_>, Vec<_>) = excuses.iter().cloned().partition(Keys::are_rosters);
        let keys = Keys::new(self.pattern.clone());
        let timeline = Timeline::Dates(self.clock.clone());
        let holidays =
            Records { keys: &keys, older: None, excuses: &holidays, timeline: &timeline, roster_check: None };
        // Whoever gets through so many steps that nobody may miss has met enough of them.
        let mut strict_steps_left = enough.saturating_mul(rules.gap as usize + 1);
        let mut steps = Vec::new();
        let mut blanks = 0;
        let mut missed_by_all = 0;
        let mut unread = Span::new(rules.since, streak.day);
        while !unread.is_empty() && missed_by_all <= rules.gap && strict_steps_left > 0 {
            let is_open = rules.grace && unread.last == streak.day;
            let step = self.open_step(unread, rules, is_open, &freezes, &holidays).await?;
            strict_steps_left -= usize::from(step.excused.is_nobody());
            if !step.met.is_nobody() {
                missed_by_all = 0;
                steps.push(Step { blanks: std::mem::take(&mut blanks), ..step });
            } else if step.excused.is_nobody() {
                missed_by_all += 1;
                blanks += 1;
            } else if !step.excused.is_everyone() {
                steps.push(Step { blanks: std::mem::take(&mut blanks), ..step });
            }
            unread.last = rules.step_of(unread.last).first - 1;
        }
        while steps.pop_if(|step| step.met.is_nobody()).is_some() {}
        Ok(StreakPlan::new(steps, rules.gap))
    }

    /// The step that `unread` ends in. With `is_open`, everyone may miss it.
    async fn open_step(
        &self,
        unread: Span,
        rules: &Rules,
        is_open: bool,
        freezes: &[Keys<'_>],
        holidays: &Records<'_>,
    ) -> Result<Step> {
        let whole = rules.step_of(unread.last);
        let needed = rules.days_needed(whole) as usize;
        let mut inputs = SmallVec::new();
        let mut met = Threshold { days: SmallVec::new(), needed };
        let mut excused = if is_open { Threshold::everyone() } else { met.clone() };
        let mut has_excuses = is_open;
        for day in whole.within(unread).days().rev() {
            let start = inputs.len();
            inputs.extend(self.roster(self.pattern, day)?);
            let own = start..inputs.len();
            met.days.extend((!own.is_empty()).then(|| own.clone()));
            let is_day_off = |unpaused: &Unpaused| {
                UserDays::new(self.source, unpaused, holidays, self.known, User::UNNAMED).is_excused(day, rules.rest)
            };
            let may_be_day_off = !holidays.excuses.is_empty() || rules.rest != Rest::default();
            if excused.is_everyone() {
                // No further day can add to that.
            } else if may_be_day_off && Unpaused::run(is_day_off)? {
                excused.needed -= 1;
                has_excuses = true;
            } else {
                for keys in freezes {
                    inputs.extend(self.roster(&keys.pattern, day)?);
                }
                has_excuses |= inputs.len() > own.end;
                // Where one check-in meets the step, the excuses need not be joined to the check-ins.
                let covered = if needed == 1 { own.end } else { own.start }..inputs.len();
                excused.days.extend((!covered.is_empty()).then_some(covered));
            }
            pace(self.source, cost::STEP).await?;
        }
        Ok(Step { blanks: 0, inputs, met, excused: if has_excuses { excused } else { Threshold::nobody() } })
    }
}

impl StreakPlan {
    fn new(steps: Vec<Step>, gap: u32) -> Self {
        Self { most: steps.iter().filter(|step| !step.met.is_nobody()).count(), steps, gap, kept: None }
    }

    pub fn inputs(&self) -> Vec<Input> {
        let kept = self.kept.iter().flat_map(|kept| kept.planes.iter().chain(&kept.with_gap_to_spare));
        self.steps.iter().flat_map(|step| &step.inputs).chain(kept).copied().collect()
    }

    /// All that the streaks depend on apart from the inputs, and what each of those is for.
    pub fn question(&self) -> impl Hash + use<'_> {
        let steps = self.steps.iter().map(|step| (step.blanks, step.inputs.len(), &step.met, &step.excused));
        (steps.collect::<Vec<_>>(), self.gap, self.most)
    }

    pub fn workload(&self, audience: &Audience) -> Workload {
        let workload = Workload::new(&self.inputs(), audience);
        let has_periods = self.steps.iter().any(|step| step.met.days.len().max(step.excused.days.len()) > 1);
        let sets_for_periods = if has_periods { 2 * GROUP + planes_for(31) } else { 0 };
        // Four planes of a gap take about as long as reading a roster. A long row of blanks is taken at once.
        let steps: usize = self.steps.iter().map(|step| 1 + GROUP.min(step.blanks as usize)).sum();
        Workload {
            sets_held: planes_for(self.most) + gap_planes(self.gap) + GROUP + sets_for_periods,
            passes: workload.passes + steps - self.steps.len() + steps * gap_planes(self.gap) / 4,
            reads_all: false,
            ..workload
        }
    }

    /// Replaces the finished steps with everyone's streak over them, if `keeper` keeps that.
    pub async fn keep_finished_days(&mut self, keeper: &Keeper<'_, '_, impl Source>) -> Result<()> {
        let is_today = |step: &Step| step.blanks == 0 && step.inputs.iter().any(|input| input.is_today);
        let has_today = self.steps.first().is_some_and(is_today);
        let finished = Self::new(self.steps[has_today.into()..].to_vec(), self.gap);
        let narrower_gap = self.gap.checked_sub(1).filter(|_| has_today);
        let planes = planes_for(finished.most);
        let mut workload = finished.workload(&Audience::everyone());
        workload.sets_held += planes;
        workload.passes *= 1 + usize::from(narrower_gap.is_some());
        let count = planes + usize::from(narrower_gap.is_some());
        let kept = keeper.sets(("streak lengths", finished.question()), workload, count, async |block| {
            let mut sets = finished.walk(block, &Set::Everyone, self.gap, usize::MAX).await?.into_planes().await?;
            if let Some(gap) = narrower_gap {
                // A user who reaches their first met step with one miss less can afford to miss today.
                let lengths = finished.walk(block, &Set::Everyone, gap, 1).await?;
                sets.push(lengths.between(1, usize::MAX, &Set::Everyone).await?);
            }
            Ok(sets)
        });
        if let Some(mut kept) = kept.await? {
            let with_gap_to_spare = kept.drain(planes..).next();
            self.kept = Some(KeptStreaks { planes: kept, with_gap_to_spare });
            self.steps.truncate(has_today.into());
        }
        Ok(())
    }

    /// The length of the streak of each user of `audience`; the others' counts mean nothing. A streak that is `enough`
    /// long may be cut short, but not below that.
    pub async fn lengths<'b, 'a>(
        &self,
        block: &'b Block<'a>,
        audience: &Set<'a>,
        enough: usize,
    ) -> Result<Counter<'b, 'a>> {
        let Some(kept) = &self.kept else { return self.walk(block, audience, self.gap, enough).await };
        let Some(today) = self.steps.first() else {
            return Counter::resume(block, &kept.planes, &Set::Empty, &Set::Everyone, self.most).await;
        };
        let met = today.met.in_block(block, &today.inputs).await?;
        let going_on = match today.excused.in_block(block, &today.inputs).await? {
            Set::Everyone => Set::Everyone,
            excused => {
                let forgiven = kept.with_gap_to_spare.map_or(Set::Empty, |users| block.stored(users));
                block.union([met.clone(), excused, forgiven]).await?
            }
        };
        Counter::resume(block, &kept.planes, &met, &going_on, self.most).await
    }

    async fn walk<'b, 'a>(
        &self,
        block: &'b Block<'a>,
        audience: &Set<'a>,
        gap: u32,
        enough: usize,
    ) -> Result<Counter<'b, 'a>> {
        let mut walk = Walk::new(block, audience, gap, self.most, enough).await?;
        for step in &self.steps {
            if step.blanks > 0 {
                walk.miss(step.blanks).await?;
            }
            if walk.has_ended() {
                break;
            }
            let met = step.met.in_block(block, &step.inputs).await?;
            walk.take(met, step.excused.in_block(block, &step.inputs).await?).await?;
        }
        walk.finish().await
    }
}

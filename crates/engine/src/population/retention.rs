//! Cohort tables: of the users of each period, how many came back when.

use std::array::from_fn;
use std::cmp::Reverse;
use std::hash::Hash;
use std::rc::Rc;

use arrayvec::ArrayVec;

use super::after::After;
use super::audience::Audience;
use super::block::{Block, SIDE_BY_SIDE, Set, filled};
use super::cohort_rosters::CohortRosters;
use super::keeper::Keeper;
use super::query::Population;
use super::rosters::{Period, Rosters};
use super::rows::Rows;
use super::split::{PerGroup, Tally, append};
use super::windows::{Window, count_windows};
use super::workload::{REREADING_BLOCK, Workload, longest};
use crate::Result;
use crate::day::{Day, Span};
use crate::pattern::Pattern;
use crate::source::{Input, Source, cost};

/// So many cohorts are intersected with so many later periods in one call of a kernel, which saves loads.
const TILE: usize = SIDE_BY_SIDE;

/// Today is joined to a kept table only if it can change at most so many counts of the earlier cohorts.
const MOST_OPEN_CELLS: usize = 400;

/// Asks for a cohort table.
pub struct Retention<'a> {
    pub rows: Rows,
    pub columns: &'a [After],
    /// The rosters that make up the cohorts, if not the population's own.
    pub cohort: Option<&'a Pattern<'a>>,
    /// Whether a cohort has only the users who were never in such a roster before.
    pub new: bool,
    /// The last day that was asked for, if one was.
    pub until: Option<Day>,
}

/// The counts of a cohort table.
pub struct Table {
    /// For each row, the index of its cohort; `None` if its period has no rosters.
    cohort_of_row: Rc<[Option<usize>]>,
    /// For each column, its cell within a cohort's counts. Equal columns of one single period share a cell.
    cells: Rc<[usize]>,
    /// For each cohort, its size and then one cell for each column.
    counts: Vec<u64>,
}

impl Table {
    fn cell(&self, row: usize, cell: usize) -> u64 {
        self.cohort_of_row[row].map_or(0, |index| self.counts[index * (self.cells.len() + 1) + cell])
    }

    /// The number of users in the row's cohort.
    pub fn size(&self, row: usize) -> u64 {
        self.cell(row, 0)
    }

    /// How many of them came back in the column's periods. This is capped at the cohort's size, because a check-in
    /// during a pause could show in one count and not in the other.
    pub fn returned(&self, row: usize, column: usize) -> u64 {
        self.cell(row, self.cells[column]).min(self.size(row))
    }
}

/// A count of a cohort table whose periods include today.
struct OpenCell {
    /// An index into [`Plan::cohorts`].
    cohort: usize,
    /// An index into the tally.
    cell: usize,
    /// The index of the first roster of activity in its periods.
    since: usize,
}

/// What a cohort table needs in every block.
///
/// A row of the tally is a cohort's size and then one cell for each column. An exact column covers one single period,
/// at some distance after the cohort's. Any other column is a range.
struct Plan<'a> {
    query: &'a Retention<'a>,
    found: &'a CohortRosters,
    audience: &'a Audience,
    /// The rosters that show who came back.
    activity: &'a Rosters,
    /// The rosters that make up the cohorts.
    members: &'a Rosters,
    cohorts: Vec<Period>,
    /// Whether `NEW`, a filter or an exclusion may keep some users of a period's rosters out of its cohort.
    narrowed: bool,
    /// The periods that exact columns may ask for.
    targets: Vec<Period>,
    /// The exact columns' distances, ascending, each with its cell.
    exact: Vec<(i32, usize)>,
    /// The cell of the exact column at each distance, or 0 if there is none.
    cell_at: Vec<usize>,
}

impl<S: Source> Population<'_, S> {
    /// Counts each row's cohort, and how many of its users came back in each column's periods.
    pub async fn retention(&self, query: &Retention<'_>) -> Result<PerGroup<Table>> {
        let rows = query.rows;
        let by = rows.by;
        let asked = query.until.filter(|until| Some(*until) == self.clock.begun_elsewhere());
        self.check_zone(asked.map_or(rows.asked, Span::one)).await?;

        let own = by.days(rows.first, rows.last());
        let own_spans = vec![if query.new && rows.count > 0 { Span::new(Day::FIRST, own.last) } else { own }];
        let mut spans = if query.cohort.is_none() { own_spans.clone() } else { Vec::new() };
        if rows.count > 0 {
            spans.extend(query.columns.iter().map(|column| column.days(by, rows.first, rows.last())));
        }
        let activity = self.rosters(self.pattern, spans).await?;
        let signups = match query.cohort {
            Some(pattern) => Some(self.rosters(pattern, own_spans).await?),
            None => None,
        };
        let audience = self.audience()?;
        let found = CohortRosters { activity, signups };
        let plan = Plan::new(query, &found, &audience);
        let keeper = self.keeper((plan.question(), "retention"), &found.inputs(), &audience);

        // All that matters of the days before the first cohort is who was there.
        let merged = found.with_members_merged(&keeper, &[Span::new(Day::FIRST, own.first - 1)]).await?;
        let today = self.clock.today();
        let counts = if keeper.sets_today_apart(&found.inputs()) && plan.open_cells(today).len() <= MOST_OPEN_CELLS {
            let finished = merged.within(Span::new(Day::FIRST, today - 1));
            let earlier_rows = Rows { count: rows.count - usize::from(own.contains(today)), ..rows };
            let earlier = Retention { rows: earlier_rows, ..*query };
            let earlier = Plan::new(&earlier, &finished, &audience);
            let mut counts = earlier.count(&keeper).await?;
            if let Some(roster) = found.activity.on(today) {
                earlier.add_today(&keeper, today, roster, &mut counts).await?;
            }
            if own.contains(today) {
                let days = by.widen(Span::one(today));
                let found = found.for_one_cohort(&keeper, days, query.new).await?;
                let last = Retention { rows: Rows { first: rows.last(), count: 1, ..rows }, ..*query };
                append(&mut counts, Plan::new(&last, &found, &audience).count(&keeper).await?);
            }
            counts
        } else {
            Plan::new(query, &merged, &audience).count(&keeper).await?
        };

        let mut cohort_of_row = vec![None; rows.count];
        for (index, cohort) in plan.cohorts.iter().enumerate() {
            cohort_of_row[(cohort.number - rows.first) as usize] = Some(index);
        }
        let cell =
            |(column, cell): (&After, _)| if column.is_exact() { plan.cell_at[column.first as usize] } else { cell };
        let cells: Rc<[_]> = query.columns.iter().zip(1..).map(cell).collect();
        let cohort_of_row = Rc::<[_]>::from(cohort_of_row);
        let table = |counts| Table { cohort_of_row: cohort_of_row.clone(), cells: cells.clone(), counts };
        Ok(counts.into_iter().map(table).collect())
    }
}

impl<'a> Plan<'a> {
    fn new(query: &'a Retention<'a>, found: &'a CohortRosters, audience: &'a Audience) -> Self {
        let activity = &found.activity;
        let members = found.members();
        let rows = query.rows;
        let by = rows.by;
        let mut cell_at = Vec::new();
        for (column, cell) in query.columns.iter().zip(1..).filter(|(column, _)| column.is_exact()) {
            cell_at.resize(cell_at.len().max(column.first as usize + 1), 0);
            cell_at[column.first as usize] = cell;
        }
        let exact: Vec<_> = (0..).zip(cell_at.iter().copied()).filter(|(_, cell)| *cell != 0).collect();
        let reach =
            exact.first().zip(exact.last()).map(|(near, far)| by.days(rows.first + near.0, rows.last() + far.0));
        Self {
            cohorts: members.periods(by, members.range(by.days(rows.first, rows.last()))),
            targets: reach.map_or(Vec::new(), |reach| activity.periods(by, activity.range(reach))),
            narrowed: query.new || audience.inputs().next().is_some(),
            query,
            found,
            audience,
            activity,
            members,
            exact,
            cell_at,
        }
    }

    /// All that the counts depend on, apart from the inputs and the audience.
    fn question(&self) -> impl Hash {
        let Retention { rows, columns, new, .. } = *self.query;
        (rows.by, rows.first, rows.count, columns, new, self.found.days())
    }

    /// The work of reading the rosters once.
    fn workload(&self) -> Workload {
        let rows = self.query.rows;
        let own = self.members.range(rows.by.days(rows.first, rows.last()));
        let workload = Workload::new(&self.found.inputs(), self.audience);
        Workload { extent: workload.extent.min(longest(&self.members.inputs[own])), ..workload }
    }

    /// The tally of the whole table.
    async fn count(&self, keeper: &Keeper<'_, '_, impl Source>) -> Result<PerGroup<Vec<u64>>> {
        let mut workload = self.workload();
        self.add_to_workload(&mut workload);
        let cells = self.cohorts.len() * self.width();
        let counts = keeper.sum_groups(("retention", self.question()), workload, cells, async |block, tally| {
            let cohorts = self.cohorts_in(block, &self.audience.in_block(block).await?).await?;
            self.count_exact(block, &cohorts, tally).await?;
            self.count_ranges(block, &cohorts, tally).await
        });
        counts.await
    }

    /// The counts that a check-in `today` can raise, those with the latest start first. It stops at one more than
    /// [`MOST_OPEN_CELLS`].
    fn open_cells(&self, today: Day) -> Vec<OpenCell> {
        let by = self.query.rows.by;
        let now = by.period(today);
        let mut open = Vec::new();
        for (cohort, period) in self.cohorts.iter().enumerate() {
            let distance = now - period.number;
            let exact = self.cell_at.get(distance as usize).filter(|cell| **cell != 0).map(|cell| (distance, *cell));
            let is_open = |column: &After| (column.first..=column.last.unwrap_or(distance)).contains(&distance);
            let ranges = self.ranges().filter(|(column, _)| is_open(column)).map(|(column, cell)| (column.first, cell));
            for (first, cell) in ranges.chain(exact) {
                let since = self.activity.range(Span::new(by.first_day(period.number + first), today)).start;
                open.push(OpenCell { cohort, cell: cohort * self.width() + cell, since });
                if open.len() > MOST_OPEN_CELLS {
                    return open;
                }
            }
        }
        open.sort_by_key(|cell| Reverse(cell.since));
        open
    }

    /// For each of the `open` cells, the block's users of its cohort who have not come back in its days.
    async fn awaited_in<'b>(&self, block: &Block<'b>, open: &[OpenCell]) -> Result<Vec<Set<'b>>> {
        let cohorts = self.cohorts_in(block, &self.audience.in_block(block).await?).await?;
        let mut awaited = Vec::with_capacity(open.len());
        let mut returned = Set::Empty;
        let mut since = self.activity.inputs.len();
        for cell in open {
            let more = block.all_stored(&self.activity.inputs[cell.since..since]);
            returned = block.union([returned].into_iter().chain(more)).await?;
            since = cell.since;
            awaited.push(block.and_not(&cohorts[cell.cohort], &returned).await?);
        }
        Ok(awaited)
    }

    /// Adds to the `counts` of a table that ends yesterday the awaited users who are in the `roster` of `today`.
    async fn add_today(
        &self,
        keeper: &Keeper<'_, '_, impl Source>,
        today: Day,
        roster: Input,
        counts: &mut [Vec<u64>],
    ) -> Result<()> {
        let open = self.open_cells(today);
        let question = ("awaited", self.question(), today);
        let mut workload = self.workload();
        workload.sets_held = self.cohorts.len() + open.len();
        workload.passes += open.len();

        let whole_roster = |cell: &OpenCell| match self.members.inputs[self.cohorts[cell.cohort].rosters.clone()] {
            [roster] if !self.narrowed && cell.since == self.activity.inputs.len() => Some(roster),
            _ => None,
        };
        let awaited = match open.iter().map(whole_roster).collect() {
            Some(rosters) => Some(rosters),
            None => {
                keeper
                    .sets(&question, workload.clone(), open.len(), async |block| self.awaited_in(block, &open).await)
                    .await?
            }
        };
        if let Some(awaited) = &awaited {
            workload = Workload::new(awaited, &Audience::everyone());
        }
        workload.inputs.insert(0, roster);
        workload.extent = workload.extent.min(roster.len);
        workload.passes_a_group = open.len();

        let returned = keeper.sum_groups((&question, awaited.is_some()), workload, open.len(), async |block, tally| {
            let awaited: Vec<_> = match &awaited {
                Some(awaited) => awaited.iter().map(|input| block.stored(*input)).collect(),
                None => self.awaited_in(block, &open).await?,
            };
            tally.add_each(block, (0..).zip(awaited), &block.stored(roster)).await
        });
        for (counts, returned) in counts.iter_mut().zip(returned.await?) {
            open.iter().zip(returned).for_each(|(cell, count)| counts[cell.cell] += count);
        }
        Ok(())
    }

    /// The number of cells in a row of the tally.
    fn width(&self) -> usize {
        self.query.columns.len() + 1
    }

    /// The columns that are ranges, each with its cell.
    fn ranges(&self) -> impl Iterator<Item = (&After, usize)> {
        self.query.columns.iter().zip(1..).filter(|(column, _)| !column.is_exact())
    }

    /// Whether the exact columns lie close enough together for neighbouring cohorts to want the same periods.
    fn is_dense(&self) -> bool {
        let spread = self.exact.last().zip(self.exact.first()).map_or(0, |(far, near)| (far.0 - near.0) as usize);
        self.cohorts.len() > 1 && spread + TILE <= 2 * self.exact.len()
    }

    /// The cohort that has exactly the users of `target`, if there is one. Their union is then built only once.
    fn identical_cohort(&self, target: &Period) -> Option<usize> {
        let alike = !self.narrowed && self.query.cohort.is_none();
        alike.then(|| self.cohorts.binary_search_by_key(&target.number, |cohort| cohort.number).ok())?
    }

    /// Estimates how many sets the table holds, and how often it reads them.
    fn add_to_workload(&self, workload: &mut Workload) {
        let cohorts = self.cohorts.len();
        let ranges = self.ranges().count();
        // A period with one roster is read in place. One with more needs a buffer for their union.
        let built = |period: &&Period| period.rosters.len() > 1;
        let window =
            self.ranges().map(|(column, _)| column.last.map_or(cohorts, |last| (last - column.first) as usize + 1));
        workload.sets_held = if self.narrowed { cohorts } else { self.cohorts.iter().filter(built).count() }
            + self.targets.iter().filter(built).filter(|target| self.identical_cohort(target).is_none()).count()
            + window.max().unwrap_or(0).min(cohorts);
        // The pairs of a tile share what they read, so three of them take about as long as one pass.
        let pairs = cohorts * self.exact.len().min(self.targets.len()) / if self.is_dense() { 3 } else { 1 };
        workload.passes += pairs + ranges * (3 * cohorts + self.activity.inputs.len());
        workload.passes_a_group = pairs + (1 + ranges) * cohorts;
        if cohorts > 1 {
            workload.preferred_block = REREADING_BLOCK;
        }
    }

    /// The block's users of each cohort.
    async fn cohorts_in<'b>(&self, block: &Block<'b>, audience: &Set<'b>) -> Result<Vec<Set<'b>>> {
        let mut cohorts = vec![Set::Empty; self.cohorts.len()];
        let Some(first) = self.cohorts.first().filter(|_| !audience.is_empty()) else { return Ok(cohorts) };
        // These users may join a cohort. With NEW, being in one roster rules a user out of all later cohorts.
        let mut eligible = audience.clone();
        if self.query.new {
            eligible =
                block.and_not(&eligible, &block.union_of(&self.members.inputs[..first.rosters.start]).await?).await?;
        }
        for (period, cohort) in self.cohorts.iter().zip(&mut cohorts) {
            *cohort =
                block.and(&block.union_of(&self.members.inputs[period.rosters.clone()]).await?, &eligible).await?;
            if self.query.new {
                eligible = block.and_not(&eligible, cohort).await?;
            }
        }
        Ok(cohorts)
    }

    /// Fills in the cohorts' sizes and the exact columns.
    async fn count_exact<'b>(&self, block: &Block<'b>, cohorts: &[Set<'b>], tally: &mut Tally<'_>) -> Result<()> {
        let mut targets = Vec::with_capacity(self.targets.len());
        if cohorts.iter().any(|cohort| !cohort.is_empty()) {
            for period in &self.targets {
                let rosters = &self.activity.inputs[period.rosters.clone()];
                targets.push(
                    match Some(period).filter(|_| rosters.len() > 1).and_then(|period| self.identical_cohort(period)) {
                        Some(cohort) => cohorts[cohort].clone(),
                        None => block.union_of(rosters).await?,
                    },
                );
            }
        }
        let count = async |group: &Set<'b>, tally: &mut [u64]| {
            self.count_exact_in_group(block, cohorts, group, &targets, tally).await
        };
        tally.for_each_group(block, &Set::Everyone, count).await
    }

    /// The same for the users of one `group`. `targets` has the users of each of [`Self::targets`].
    async fn count_exact_in_group<'b>(
        &self,
        block: &Block<'b>,
        cohorts: &[Set<'b>],
        group: &Set<'b>,
        targets: &[Set<'b>],
        tally: &mut [u64],
    ) -> Result<()> {
        let mut first = 0;
        while let Some(cohort) = self.cohorts.get(first) {
            let near = |other: &&Period| other.number < cohort.number + 2 * TILE as i32;
            let rows =
                if self.is_dense() { self.cohorts[first..].iter().take(TILE).take_while(near).count() } else { 1 };
            let periods = &self.cohorts[first..first + rows];
            let mut sets = ArrayVec::<_, TILE>::new();
            for cohort in &cohorts[first..first + rows] {
                sets.push(block.and(cohort, group).await?);
            }
            let tally = &mut tally[first * self.width()..];
            if sets.iter().all(Set::is_empty) {
                block.pace(cost::STEP).await?;
            } else if rows > 1 {
                self.count_tiles(block, periods, &sets, targets, tally).await?;
            } else {
                self.count_row(block, cohort.number, &sets[0], targets, tally).await?;
            }
            first += rows;
        }
        Ok(())
    }

    /// Fills in the size and the exact columns of one cohort.
    async fn count_row<'b>(
        &self,
        block: &Block<'b>,
        period: i32,
        cohort: &Set<'b>,
        targets: &[Set<'b>],
        row: &mut [u64],
    ) -> Result<()> {
        let target = |&(distance, cell): &(i32, usize)| {
            let index = self.targets.binary_search_by_key(&(period + distance), |target| target.number).ok()?;
            Some((&targets[index], cell)).filter(|(set, _)| !set.is_empty())
        };
        block.pace(self.exact.len() * cost::STEP).await?;
        // A cohort's size is its intersection with itself, so it is counted in the same call as the first columns.
        let wanted: Vec<_> = [(cohort, 0)].into_iter().chain(self.exact.iter().filter_map(target)).collect();
        for group in wanted.chunks(TILE) {
            let sets = group.iter().map(|(set, _)| *set);
            let counts = if group.len() <= 2 {
                let [[a, b]] = block.count_some_pairs([cohort], filled(sets), [[true, group.len() > 1]]).await?;
                [a, b, 0, 0]
            } else {
                block.count_some_pairs([cohort], filled(sets), [[true, true, true, group.len() > 3]]).await?[0]
            };
            group.iter().zip(counts).for_each(|((_, cell), count)| row[*cell] += count);
        }
        Ok(())
    }

    /// Fills in the sizes and the exact columns of up to [`TILE`] neighbouring cohorts, which share their later
    /// periods.
    async fn count_tiles<'b>(
        &self,
        block: &Block<'b>,
        periods: &[Period],
        cohorts: &[Set<'b>],
        targets: &[Set<'b>],
        tally: &mut [u64],
    ) -> Result<()> {
        let near = periods[0].number + self.exact[0].0;
        let far = periods[periods.len() - 1].number + self.cell_at.len() as i32;
        let reach = self.targets.partition_point(|target| target.number < near)
            ..self.targets.partition_point(|target| target.number < far);
        for (later, sets) in self.targets[reach.clone()].chunks(TILE).zip(targets[reach].chunks(TILE)) {
            // Where in the tally each pair's count goes. At the table's edges, some pairs have no column.
            let cell = |row: usize, column: usize| {
                let distance = usize::try_from(later.get(column)?.number - periods.get(row)?.number).ok()?;
                self.cell_at.get(distance).filter(|cell| **cell != 0).map(|cell| row * self.width() + cell)
            };
            let cells: [[_; TILE]; TILE] = from_fn(|row| from_fn(|column| cell(row, column)));
            let wanted = cells.map(|row| row.map(|cell| cell.is_some()));
            let counts = block.count_some_pairs(filled(cohorts), filled(sets), wanted).await?;
            for (cell, count) in cells.as_flattened().iter().zip(counts.as_flattened()) {
                if let Some(cell) = cell {
                    tally[*cell] += count;
                }
            }
        }
        let sizes = block.count_each(cohorts, &Set::Everyone).await?;
        for (row, size) in tally.chunks_mut(self.width()).zip(&sizes[..cohorts.len()]) {
            row[0] += size;
        }
        Ok(())
    }

    /// Fills in the columns that span several periods.
    async fn count_ranges<'b>(&self, block: &Block<'b>, cohorts: &[Set<'b>], tally: &mut Tally<'_>) -> Result<()> {
        for (column, cell) in self.ranges() {
            let rows = self.cohorts.iter().zip(cohorts).enumerate().filter(|(_, (_, mask))| !mask.is_empty());
            let windows = rows.map(|(row, (period, mask))| Window {
                rosters: self.activity.range(column.days(self.query.rows.by, period.number, period.number)),
                mask,
                cell: row * self.width() + cell,
            });
            let windows: Vec<_> = windows.filter(|window| !window.rosters.is_empty()).collect();
            block.pace(cohorts.len() * cost::STEP).await?;
            count_windows(block, &self.activity.inputs, &windows, tally).await?;
        }
        Ok(())
    }
}

//! Erasing users.
//!
//! The rosters of all days are searched first, with pauses. The keyspace tells which
//! rosters others have written meanwhile. Each user is then erased in one atomic step. Only a user who is in thousands
//! of rosters loses the oldest in steps before that. Their text leaves the map last, so if the call is cut short, sending
//! it again finishes the job.

use signin_engine::bits;
use signin_engine::day::{Day, Span};
use signin_engine::ids::{Edit, is_part_name};
use signin_engine::keys::{Keys, User};
use signin_engine::pattern::is_definable;
use signin_engine::source::{RosterCheck, Unpaused, cost, pace};
use signin_engine::text::Quoted;
use signin_engine::{Result, ensure, error};

use crate::call::Call;
use crate::dataset::{Dataset, NumberingReader, Uses};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::{Keyspace, RecordKey};
use crate::record::Record;
use crate::reply::Reply;
use crate::request::{Prepared, Request, Write};
use crate::roster_days::days_to_search;
use crate::syntax::{HISTORY, NUMBERING, Opt, WHO};
use crate::users::Users;
use crate::write_plan::{Changed, WritePlan};

/// Keeps a call that can't pause, as in a script, within tens of milliseconds.
const MAX_USERS: usize = 100;
/// The most rosters that a user loses in one step, which takes about a microsecond for each.
const ROSTERS_A_STEP: usize = 1500;
/// No check-in lies in the future, but an application may have set bits there itself, as for planned leave.
const DAYS_AHEAD: i32 = 366;

/// `SIGNIN.FORGET`.
pub struct Forget<'a> {
    dataset: Dataset<'a>,
    users: Users<'a>,
    /// The patterns that the users are erased from. The first is the call's own.
    patterns: Vec<Keys<'a>>,
    /// For each user, the rosters that were found to have them, with the oldest last.
    found: Vec<Vec<Roster>>,
    /// For each user, how many days the first pattern has lost so far.
    lost: Vec<u64>,
    /// How many users have been erased.
    done: usize,
}

#[derive(Clone, Copy)]
struct Roster {
    day: Day,
    /// An index into [`Forget::patterns`].
    pattern: u8,
}

/// What one step does to one user.
pub struct Step {
    /// How many of the rosters that were found it clears. If that is all of them, it erases the rest of the user too.
    rosters: usize,
    /// For each bit that it clears, whether that is the first pattern's.
    is_own: Vec<bool>,
    /// The days in the first pattern's histories, which it deletes.
    history_days: u64,
}

impl<'a> Request<'a> for Forget<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.FORGET",
        summary: "Erases a user from rosters, histories and the ID map.",
        complexity: "O(D) for each pattern, where D is the number of days since 1970",
        effect: Effect::WritesKey,
        key: "pattern",
        values: &[],
        options: &[WHO, &[Opt::Also], HISTORY, NUMBERING],
        report: None,
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::WRITING_USERS.with_excuses(true))?;
        let users = Users::parse(call, &dataset)?;
        ensure!(users.list.len() <= MAX_USERS, "the limit is {MAX_USERS} users a call");
        // A key without a user is one user's own if the call names it. In a definition for many users, it is shared.
        let is_defined = |keys: &Keys| call.defaults.all(Opt::Also).any(|words| words[0] == keys.pattern.text());
        let also =
            dataset.also.iter().filter(|keys| keys.need_user() || !is_defined(keys) || !dataset.keys.need_user());
        if let Some(shared) = also.clone().find(|keys| !keys.need_user() && users.list.len() > 1) {
            return Err(error!("{} has no %u, so it can't be each of these users' own", Quoted(shared.pattern.text())));
        }
        let excuses = dataset.excuses.iter().filter(|keys| keys.need_user());
        Ok(Self {
            patterns: std::iter::once(&dataset.keys).chain(also).chain(excuses).cloned().collect(),
            found: vec![Vec::new(); users.list.len()],
            lost: vec![0; users.list.len()],
            done: 0,
            dataset,
            users,
        })
    }
}

impl Write for Forget<'_> {
    type Findings = Step;

    async fn prepare(&mut self, keyspace: &impl Keyspace) -> Result<Prepared> {
        for (_, keys) in self.roster_patterns() {
            // A caller who may not write the rosters is refused, whether or not the user is in any.
            let permit = |name: &[u8]| Unpaused::run(|unpaused| keyspace.permit_string(unpaused, name).map(drop));
            keys.pattern.with_roster(self.dataset.clock().today(), permit).transpose()?;
            keyspace.watch_rosters(&keys.pattern);
        }
        self.found = self.search_rosters(keyspace).await?;
        if self.found.len() > 1 || self.found[0].len() > ROSTERS_A_STEP {
            self.rehearse(keyspace).await?;
        }
        Ok(Prepared::Ready)
    }

    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<Step> {
        let found = &self.found[self.done];
        let later = found.len().saturating_sub(ROSTERS_A_STEP);
        self.plan_step(self.done, &found[later..], later == 0, keyspace, plan)
    }

    fn goes_on(&mut self, step: &Step, changed: &Changed) -> bool {
        let cleared = step.is_own.iter().zip(changed).filter(|(is_own, changed)| **is_own && **changed > 0);
        self.lost[self.done] += cleared.count() as u64 + step.history_days;
        let found = &mut self.found[self.done];
        found.truncate(found.len() - step.rosters);
        self.done += usize::from(found.is_empty());
        self.done < self.lost.len()
    }

    fn reply(&self, _: Step, _: &Changed, reply: &mut Reply) {
        self.users.begin_reply(reply);
        self.lost.iter().for_each(|days| reply.integer(*days));
    }
}

impl<'a> Forget<'a> {
    fn roster_patterns(&self) -> impl Iterator<Item = (u8, &Keys<'a>)> {
        (0..).zip(&self.patterns).filter(|(_, keys)| keys.are_rosters())
    }

    /// The days that are erased.
    fn days(&self) -> Span {
        Span::new(Day::FIRST, self.dataset.timeline.clock().map_or(Day::LAST, |clock| clock.today() + DAYS_AHEAD))
    }

    /// Finds the rosters of each user.
    async fn search_rosters(&self, keyspace: &impl Keyspace) -> Result<Vec<Vec<Roster>>> {
        let numbering = self.dataset.reader(keyspace);
        let mut users = self.users.list.clone();
        numbering.look_up(&mut users).await?;
        let mut found = vec![Vec::new(); users.len()];
        // If no user is in the map, their rosters need no search, unless it is the map that is missing.
        let has_map = self.dataset.numbering.map_name().is_none() || numbering.bits_given_out() > 0;
        if has_map && users.iter().all(|user| user.bit == User::NO_BIT) {
            return Ok(found);
        }
        let patterns: Vec<_> = self.roster_patterns().map(|(_, keys)| &keys.pattern).collect();
        for day in days_to_search(keyspace, &patterns, self.days())? {
            for (pattern, keys) in self.roster_patterns() {
                read_roster(&numbering, keys, day, |bytes| {
                    keyspace.spend(users.len() * cost::TOUCH);
                    for (_, found) in users.iter().zip(&mut found).filter(|(user, _)| bits::is_set(bytes, user.bit)) {
                        keyspace.reserve(2 * size_of::<Roster>())?;
                        found.push(Roster { day, pattern });
                    }
                    Ok(())
                })?;
            }
            pace(keyspace, 0).await?;
        }
        Ok(found)
    }

    /// Plans every step and drops the plans, so that a call of several steps is refused before its first change.
    async fn rehearse(&self, keyspace: &impl Keyspace) -> Result<()> {
        for (user, found) in self.found.iter().enumerate() {
            for rosters in found.chunks(ROSTERS_A_STEP / 4) {
                self.plan_step(user, rosters, false, keyspace, &mut WritePlan::default())?;
                pace(keyspace, 0).await?;
            }
            self.plan_step(user, &[], true, keyspace, &mut WritePlan::default())?;
            pace(keyspace, 0).await?;
        }
        Ok(())
    }

    /// Plans clearing the `index`-th user from `rosters` and, if the step `is_last` for them, erasing all the rest.
    fn plan_step<'p, K: Keyspace>(
        &'p self,
        index: usize,
        rosters: &[Roster],
        is_last: bool,
        keyspace: &K,
        plan: &mut WritePlan<'p, K>,
    ) -> Result<Step> {
        let numbering = self.dataset.reader(keyspace);
        let mut user = self.users.list[index];
        if self.dataset.numbering.map_name().is_some() {
            user.bit = numbering.with_map(1, |map| map.bit(user.text))?.unwrap_or(User::NO_BIT);
        }

        let mut step = Step { rosters: rosters.len(), is_own: Vec::new(), history_days: 0 };
        let written_since = if is_last { self.rosters_written_since(user, &numbering)? } else { Vec::new() };
        for roster in rosters.iter().chain(&written_since).filter(|_| user.bit != User::NO_BIT) {
            let keys = &self.patterns[usize::from(roster.pattern)];
            let permit = |name: &[u8]| Unpaused::run(|unpaused| Ok(keyspace.permit_string(unpaused, name)?.0));
            let permit: Result<_> = keys.with_name(keys.key(roster.day), user, permit);
            plan.clear_bits(permit?, &keys.pattern, [user.bit].into_iter(), 1);
            step.is_own.push(keys.pattern.text() == self.dataset.keys.pattern.text());
        }
        if is_last {
            for (index, keys) in self.patterns.iter().enumerate().filter(|(_, keys)| !keys.are_rosters()) {
                let days = self.plan_histories(keys, user, keyspace, plan)?;
                step.history_days += if index == 0 { days } else { 0 };
            }
            // A call that finds the user in no roster may well have the wrong options, and they should not become the rule.
            if !step.is_own.is_empty() {
                self.dataset.plan_records(keyspace, plan, &[])?;
            }
            if self.dataset.numbering.map_name().is_some() && user.bit != User::NO_BIT {
                self.plan_map(user, &numbering, plan)?;
            }
        }
        // Each step looks at its keys afresh, so none that changes during a pause is a reason to begin again.
        keyspace.release_keys();
        Ok(step)
    }

    /// The rosters that others have written since the search began, as far as they have `user`.
    fn rosters_written_since<K: Keyspace>(&self, user: User, numbering: &NumberingReader<K>) -> Result<Vec<Roster>> {
        let mut rosters = Vec::new();
        for day in numbering.keyspace.written_days() {
            for (pattern, keys) in self.roster_patterns() {
                read_roster(numbering, keys, day, |bytes| {
                    rosters.extend(bits::is_set(bytes, user.bit).then_some(Roster { day, pattern }));
                    Ok(())
                })?;
            }
        }
        Ok(rosters)
    }

    /// Plans deleting the user's histories of one pattern, and returns how many days they have.
    fn plan_histories<'p, K: Keyspace>(
        &self,
        keys: &'p Keys<'p>,
        user: User,
        keyspace: &K,
        plan: &mut WritePlan<'p, K>,
    ) -> Result<u64> {
        let mut days = 0;
        for period in keys.covering(self.days()) {
            keys.with_name(period, user, |name| {
                Unpaused::run(|unpaused| {
                    // Some texts give a history the name of a record or of a map's part, which is not the user's.
                    let is_record =
                        is_definable(name) && matches!(keyspace.record(unpaused, name)?, RecordKey::Hash(_));
                    if is_record || is_part_name(name) {
                        return Ok(());
                    }
                    let (permit, Some(bytes)) = keyspace.permit_string(unpaused, name)? else { return Ok(()) };
                    let is_roster = self.roster_patterns().any(|(_, keys)| keys.pattern.day_named(name).is_some());
                    ensure!(!is_roster, "this user's history would be {}, which is a roster", Quoted(name));
                    let [first, last] = [period.days.first, period.days.last].map(|day| keys.bit(period, day, user));
                    days += bits::count(bytes, first..last + 1);
                    plan.remove_from(permit, &keys.pattern);
                    Ok(())
                })
            })?;
        }
        Ok(days)
    }

    /// Plans taking the user's text out of the ID map. The patterns get new witnesses, so that a copy of the map that
    /// still has the text is an error.
    fn plan_map<K: Keyspace>(&self, user: User, numbering: &NumberingReader<K>, plan: &mut WritePlan<K>) -> Result<()> {
        let keyspace = numbering.keyspace;
        let mut records = Vec::new();
        let changes = numbering.with_map(1, |map| {
            let mut edit = Edit::forget(map, user.text)?;
            for (_, keys) in self.roster_patterns() {
                // The record is read again, since the call may have paused.
                let pattern = keys.pattern.text();
                let Some(record) = Record::read(keyspace, pattern)? else { continue };
                let Some(witness) = record.witness() else { continue };
                map.check_witness(pattern, &witness)?;
                records.push((pattern, record.with_witness(edit.witness(pattern, Some(&witness))?)));
            }
            Ok(edit.into_changes())
        })?;
        for (pattern, record) in records {
            plan.set_fields(keyspace.permit_record(pattern)?, record.fields());
        }
        plan.change_map(keyspace, numbering.map_name(), changes)
    }
}

/// Lends `read` the roster of `day` if there is one, once it has been checked against the ID map.
fn read_roster<K: Keyspace>(
    numbering: &NumberingReader<K>,
    keys: &Keys,
    day: Day,
    read: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    let open = |name: &[u8]| {
        Unpaused::run(|unpaused| {
            let Some(bytes) = numbering.keyspace.read(unpaused, name)? else { return Ok(()) };
            numbering.keyspace.release_keys();
            numbering.check_roster(name, bytes)?;
            read(bytes)
        })
    };
    keys.pattern.with_roster(day, open).unwrap_or(Ok(()))
}

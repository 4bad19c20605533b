//! Gathers the rows of a file of users, checks what they would cost, and has them written.

use foldhash::HashSet;
use indicatif::{DecimalBytes, ProgressBar};
use signin_commands::settings::DEFAULT_MAX_USER_OFFSET;
use signin_commands::syntax::{NUMBERING, Opt};
use signin_engine::clock::Clock;
use signin_engine::error;
use signin_engine::text::Quoted;

use super::assignment::{Assignment, Assignments, NO_VALUE};
use super::claims::Claims;
use super::id_lookup::IdLookup;
use super::rewrite::{Rewrite, write_all};
use crate::dataset::catalogue::Catalogue;
use crate::dataset::split_pattern::SplitPattern;
use crate::dataset::{Definition, KeyPattern, Split};
use crate::failure::{Result, require};
use crate::numbers::{counted, grouped};
use crate::pipeline::check_ins::{CheckIns, Rejection, Sink};
use crate::pipeline::ranges::read_lengths;
use crate::pipeline::sink::destination::Destination;
use crate::pipeline::sink::distinct_values::DistinctValues;
use crate::pipeline::sink::growth::{BYTES_PER_ROW, TOLERATED_BYTES};
use crate::pipeline::sink::options::Request;
use crate::pipeline::sink::outcome::Outcome;
use crate::pipeline::sink::progress::Progress;
use crate::pipeline::sink::target::check_bit;
use crate::pipeline::{bar, clock};
use crate::server::Writer;

/// The bitmaps of a pattern with `%v` and without date fields.
pub struct ValueWriter {
    /// `None` in a dry run that could reach no server.
    writer: Option<Writer>,
    catalogue: Catalogue,
    /// Which bit is which user.
    layout: Definition,
    /// The file has no days, so any clock will do.
    pub clock: Clock,
    max_bit: u64,
    dry_run: bool,
    allow_sparse: bool,
    adopts: bool,
}

impl ValueWriter {
    /// With `adopts`, bitmaps that exist without an import having made them become the pattern's own.
    pub fn connect(request: Request, pattern: SplitPattern, adopts: bool) -> Result<Self> {
        let given = request.given();
        require!(
            [Opt::Also, Opt::Origin, Opt::FirstBit].iter().all(|option| !given.has(*option)),
            Usage,
            "{} has no days, so it takes no --also, --origin or --first-bit",
            Quoted(pattern.text.as_bytes())
        );
        let mut destination = Destination::connect(request)?;
        let catalogue = Catalogue { pattern };
        let mut layout = given.only(|option| NUMBERING.contains(&option));
        if let Some(server) = &mut destination.server {
            catalogue.hold_layout(server, &mut layout)?;
        }
        check_fit(&catalogue.pattern, &layout)?;
        Ok(Self {
            clock: clock::read(&Definition::default(), None)?,
            max_bit: destination.max_bit().unwrap_or(DEFAULT_MAX_USER_OFFSET).min(u32::MAX.into()),
            writer: destination.server.map(Writer::new),
            catalogue,
            layout,
            dry_run: request.dry_run,
            allow_sparse: request.keys.allow_sparse,
            adopts,
        })
    }

    /// Whether users must be whole numbers.
    pub fn needs_numbers(&self) -> bool {
        !self.layout.has(Opt::Ids)
    }

    /// Writes all that `source` adds to the sink that it is lent.
    pub fn fill<T>(
        mut self,
        progress: &Progress,
        bar: &ProgressBar,
        source: impl FnOnce(&mut dyn Sink) -> Result<T>,
    ) -> Result<(T, Outcome)> {
        let lookup = IdLookup::new(&self.catalogue, &self.layout, Some(progress).filter(|_| !self.dry_run));
        let mut sink = ValueSink {
            lookup: self.layout.has(Opt::Ids).then_some(lookup),
            writer: self.writer.as_mut(),
            claims: Claims { catalogue: &self.catalogue, adopts: self.adopts },
            claimed: HashSet::default(),
            split: self.layout.split(),
            max_bit: self.max_bit,
            values: DistinctValues::default(),
            assignments: Assignments::new(),
        };
        let read = source(&mut sink).and_then(|read| sink.look_up().map(|()| read));
        let cleaned = sink.clean_up();
        let read = read.and_then(|read| cleaned.map(|()| read))?;
        let ValueSink { values, assignments, lookup, claims, writer, .. } = sink;
        // With an ID map this is the second look, because the map itself may have taken a value's key since.
        if let Some(writer) = writer {
            claims.check(writer.server(), &values, assignments.highest_bits.keys().copied())?;
        }
        let newcomers = lookup.map_or(0, |lookup| lookup.newcomers);

        self.check_growth(&values, &assignments)?;
        let mut outcome = Outcome {
            dry_run: self.dry_run,
            changes: Vec::new(),
            notes: vec![
                ("values:", values.describe()),
                ("layout:", Some(self.layout.to_string()).filter(|options| !options.is_empty())),
                ("ID map:", (newcomers > 0).then(|| format!("{} had no bit yet", counted(newcomers, "user")))),
            ],
        };
        let Some(writer) = self.writer.as_mut().filter(|_| !self.dry_run) else { return Ok((read, outcome)) };

        progress.acknowledged().begun = true;
        let mut listings = vec![self.catalogue.record_layout(&self.layout)?];
        for (part, value) in assignments.highest_bits.keys() {
            listings.push(self.catalogue.add(values.name(usize::from(*value)), *part)?);
        }
        write_all(writer, &listings)?;

        let rows = assignments.rows;
        bar::begin(bar, "writing", Some(rows));
        let mut users = 0;
        let mut rewrite = Rewrite::new(&self.catalogue, &values, writer);
        assignments.each_page(|page| {
            users += page.len() as u64;
            bar.set_position(users);
            rewrite.page(page)
        })?;
        rewrite.flush()?;
        let [added, unchanged, removed] = [rewrite.added, rewrite.unchanged, rewrite.removed].map(grouped);
        let repeated = || format!("{}, replaced by a later one of the same user", counted(rows - users, "row"));
        outcome.changes = vec![
            ("users:", Some(format!("{added} added, {unchanged} already there, {removed} taken out of another value"))),
            ("repeated:", (rows > users).then(repeated)),
        ];
        Ok((read, outcome))
    }

    /// Refuses bitmaps that would grow by far more than the rows explain.
    fn check_growth(&mut self, values: &DistinctValues, assignments: &Assignments) -> Result<()> {
        let mut keys = Vec::new();
        let mut needed = Vec::new();
        for ((part, value), bit) in &assignments.highest_bits {
            keys.push(self.catalogue.key(values.name(usize::from(*value)), *part)?);
            needed.push(u64::from(bit / 8) + 1);
        }
        let lengths = match &mut self.writer {
            Some(writer) => read_lengths(writer.server(), &keys)?,
            None => vec![0; keys.len()],
        };
        let growth: u64 = needed.iter().zip(lengths).map(|(needed, length)| needed.saturating_sub(length)).sum();
        require!(
            self.allow_sparse || growth <= TOLERATED_BYTES + assignments.rows * BYTES_PER_ROW,
            File,
            "{} would make the bitmaps grow by {}, because each is as long as its highest user. If that memory is \
             meant, give --allow-sparse",
            counted(assignments.rows, "row"),
            DecimalBytes(growth)
        );
        Ok(())
    }
}

/// Checks that the layout suits the pattern. A bitmap numbers its users as a roster does.
fn check_fit(pattern: &SplitPattern, layout: &Definition) -> Result<()> {
    const DAY: &str = ":%F";
    let roster = KeyPattern::new(&format!("{}{DAY}", pattern.sample.text))?;
    let fit = layout.check_fit(&[roster]).map_err(|error| error!("{}", error.to_string().replacen(DAY, "", 1)));
    Ok(fit.map_err(SplitPattern::about_any_value)?)
}

/// Turns rows into assignments.
struct ValueSink<'a> {
    /// `None` if users are numbers.
    lookup: Option<IdLookup<'a>>,
    writer: Option<&'a mut Writer>,
    claims: Claims<'a>,
    /// The parts and values whose keys were checked before their users went to the ID map.
    claimed: HashSet<(u64, u16)>,
    split: Split,
    max_bit: u64,
    values: DistinctValues,
    assignments: Assignments,
}

impl ValueSink<'_> {
    /// Finds the bits of the users who wait for the ID map.
    fn look_up(&mut self) -> Result<()> {
        let Some((lookup, writer)) = self.lookup.as_mut().zip(self.writer.as_mut()) else { return Ok(()) };
        self.claims.check(
            writer.server(),
            &self.values,
            lookup.places().filter(|place| self.claimed.insert(*place)),
        )?;
        lookup.flush(writer, &mut self.assignments)
    }

    fn clean_up(&mut self) -> Result<()> {
        self.lookup.as_mut().zip(self.writer.as_mut()).map_or(Ok(()), |(lookup, writer)| lookup.clean_up(writer))
    }
}

impl Sink for ValueSink<'_> {
    fn add(&mut self, CheckIns { user, number, value, .. }: CheckIns) -> Result<(), Rejection> {
        let value = if value.is_empty() { NO_VALUE } else { self.values.number(value)?.0 as u16 };
        if let Some(lookup) = &mut self.lookup {
            if self.writer.is_some() && lookup.add(user, value) {
                self.look_up()?;
            }
            return Ok(());
        }
        let number = number.ok_or_else(|| error!("the user {} is not a whole number; give --ids", Quoted(user)))?;
        let size = if let Split::Buckets { size } = self.split { size } else { u64::MAX };
        check_bit(number, number % size, self.max_bit)?;
        Ok(self.assignments.push(Assignment { part: number / size, bit: (number % size) as u32, value })?)
    }
}

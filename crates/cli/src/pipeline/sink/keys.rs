//! The sink that writes rosters and histories, through SIGNIN.CHECKIN.

use std::thread;

use signin_commands::syntax::{CLOCK, Opt};
use signin_engine::clock::Clock;

use super::batches::Batcher;
use super::destination::{Destination, Recorded};
use super::distinct_values::DistinctValues;
use super::events::{Events, follow_recorded_values};
use super::growth::Growth;
use super::options::Request;
use super::outcome::Outcome;
use super::progress::Progress;
use super::sender::{Delivery, Sender};
use super::target::{Row, Target, check_bit};
use super::targets::Targets;
use crate::dataset::split_pattern::SplitPattern;
use crate::dataset::{Definition, KeyPattern, Records};
use crate::failure::{Cause, Failure, Result, require};
use crate::numbers::counted;
use crate::pipeline::check_ins::{CheckIns, Rejection, Sink};
use crate::pipeline::clock;
use crate::server::{Role, Server, Writer};

/// Keys that take check-ins.
pub struct KeyWriter<'a> {
    request: Request<'a>,
    /// `None` in a dry run that could reach no server, and once the keys are filled.
    pub server: Option<Server>,
    pub clock: Clock,
    /// Whether the options or the records gave the zone of that clock.
    pub has_zone: bool,
    targets: Targets,
    /// `None` without `--split`.
    events: Option<Events>,
    /// The options that only the records gave.
    from_records: Definition,
    max_bit: Option<u64>,
}

impl<'a> KeyWriter<'a> {
    /// `split` is the key, if it has `%v`.
    pub fn connect(request: Request<'a>, split: Option<SplitPattern>) -> Result<Self> {
        let key =
            split.as_ref().map_or_else(|| KeyPattern::new(&request.keys.key), |split| Ok(split.sample.clone()))?;
        let destination = Destination::connect(request)?;
        let max_bit = destination.max_bit();
        let Destination { mut server, settings } = destination;
        let given = request.given();
        let Recorded { mut definition, new_parts } = match (&mut server, &split) {
            (Some(server), None) => {
                let records = Records::sample(server, &key)?;
                Recorded::read(server, &key, records, &given, request)?
            }
            (Some(server), Some(pattern)) => {
                let mut recorded = Recorded::unchecked(&given);
                follow_recorded_values(server, pattern, &mut recorded.definition)?;
                recorded
            }
            (None, _) => Recorded::unchecked(&given),
        };
        let from_records = definition.only(|option| definition.values(option).len() > given.values(option).len());

        let has_zone = definition.has(Opt::Tz);
        if request.has_times || definition.has(Opt::Keep) {
            let known = clock::options(&definition, &settings)?;
            require!(
                request.dry_run || CLOCK.iter().all(|option| known.has(*option)),
                Usage,
                "this login may not read signin.timezone and signin.day-start with CONFIG GET; give --tz and --day-start"
            );
        } else if !has_zone {
            // The source has days already, so the zone only decides which of them lie in the future.
            definition.give(Opt::Tz, [clock::EARLIEST_ZONE]);
        }
        let clock = clock::read(&clock::options(&definition, &settings)?, server.as_mut())?;

        let mut events = None;
        if let Some(pattern) = split {
            let also = request.keys.also.iter().map(|text| SplitPattern::new(text));
            let also = also.collect::<signin_engine::Result<Vec<_>>>()?;
            definition.give(Opt::Also, also.iter().map(|pattern| &pattern.sample.text));
            let server = server.as_ref().map(|_| Server::connect(request.connection, Role::Primary)).transpose()?;
            events =
                Some(Events { pattern, also, shared: definition.clone(), server, values: DistinctValues::default() });
        }
        let on_cluster = server.as_ref().is_some_and(Server::is_cluster);
        let target = Target::new(key, &definition, &clock, on_cluster).map_err(SplitPattern::about_any_value)?;
        Ok(Self {
            request,
            server,
            clock,
            has_zone,
            targets: Targets::new(target, new_parts),
            events,
            from_records,
            max_bit,
        })
    }

    /// The patterns that are written, or with `--split` what those of all values have in common.
    pub fn target(&self) -> &Target {
        self.targets.first()
    }

    /// Writes all that `source` adds to the sink that it is lent.
    pub fn fill<T>(
        &mut self,
        progress: &Progress,
        source: impl FnOnce(&mut dyn Sink) -> Result<T>,
    ) -> Result<(T, Outcome)> {
        let Self { request, targets, max_bit, server, events, clock, .. } = self;
        let targets = &*targets;
        let delivery = Delivery {
            writer: server.take().map(Writer::new),
            dry_run: request.dry_run,
            growth: Growth::watch(targets, *max_bit).filter(|_| !request.keys.allow_sparse),
            targets,
            progress,
        };
        let (read, expired_rows) = thread::scope(|scope| {
            let sender = Sender::start(scope, delivery);
            let mut sink = KeySink {
                request: *request,
                clock,
                targets,
                events: events.as_mut(),
                max_bit: max_bit.filter(|_| request.dry_run),
                batcher: Batcher::new(targets),
                sender: &sender,
                expired_rows: 0,
            };
            let read = source(&mut sink).and_then(|read| Ok((read, sink.finish()?)));
            match (read, sender.finish()) {
                // The rows after a bad one might have justified the growth that the sender refuses.
                (Err(bad_row), Err(refusal)) if bad_row.cause == Cause::File && refusal.cause == Cause::File => {
                    Err(bad_row)
                }
                (read, sent) => sent.and(read),
            }
        })?;

        let expired = || format!("{}, which only the ALSO patterns hold", counted(expired_rows, "row"));
        let outcome = Outcome {
            dry_run: request.dry_run,
            changes: vec![("check-ins:", Some(progress.acknowledged().describe()))],
            notes: vec![
                ("values:", events.as_ref().and_then(|events| events.values.describe())),
                ("recorded:", Some(self.from_records.to_string()).filter(|options| !options.is_empty())),
                ("past KEEP:", (expired_rows > 0).then(expired)),
            ],
        };
        Ok((read, outcome))
    }
}

/// Checks rows, and hands them to the sender in batches.
struct KeySink<'a> {
    request: Request<'a>,
    clock: &'a Clock,
    targets: &'a Targets,
    events: Option<&'a mut Events>,
    /// The highest bit that a row may set. Only a dry run checks it: otherwise the server does.
    max_bit: Option<u64>,
    batcher: Batcher<'a>,
    sender: &'a Sender<'a>,
    /// Rows that are older than `KEEP` allows in the first pattern.
    expired_rows: u64,
}

impl KeySink<'_> {
    /// Sends the last rows. Returns how many of all had expired.
    fn finish(mut self) -> Result<u64> {
        self.batcher.flush()?;
        self.sender.send(self.batcher.take_ready())?;
        Ok(self.expired_rows)
    }
}

impl Sink for KeySink<'_> {
    fn add(&mut self, check_ins: CheckIns) -> Result<(), Rejection> {
        let CheckIns { user, days, value, line, .. } = check_ins;
        let index = match &mut self.events {
            Some(events) => events.target(value, self.targets, self.clock, self.request)?,
            None => 0,
        };
        let target = self.targets.get(index);
        days.iter().try_for_each(|day| target.check_day(*day))?;
        let number = target.check_user(check_ins)?;
        self.max_bit.map_or(Ok(()), |max_bit| check_bit(number, target.bit(number).unwrap_or(0), max_bit))?;
        for &day in days {
            self.expired_rows += u64::from(target.is_expired(day));
            self.batcher.add(Row { user, number, day, target: index, line }).map_err(Failure::from)?;
        }
        if self.batcher.has_ready() {
            self.sender.send(self.batcher.take_ready())?;
        }
        Ok(())
    }
}

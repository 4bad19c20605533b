//! Saying once what a pattern's keys mean, and reading that back.

use signin_engine::clock::Clock;
use signin_engine::day::{Day, MAX_DAYS, Rest};
use signin_engine::keys::Keys;
use signin_engine::pattern::Pattern;
use signin_engine::text::Quoted;
use signin_engine::user::Rules;
use signin_engine::{Result, ensure};

use crate::call::Call;
use crate::dataset::{Dataset, LayoutOptions, Numbering, Uses};
use crate::declaration::{Declaration, Effect};
use crate::keyspace::Keyspace;
use crate::options::Options;
use crate::record::{Record, RecordKind, read_options};
use crate::reply::Reply;
use crate::request::{Read, Request, Write};
use crate::syntax::{DEFAULTS, LAYOUT, Opt};
use crate::write_plan::{Changed, WritePlan};

/// `SIGNIN.DEFINE`.
pub struct Define<'a> {
    dataset: Dataset<'a>,
    layout: LayoutOptions<'a>,
    /// The first pattern's defaults, as words in the order in which they are stored.
    defaults: Vec<Vec<u8>>,
    /// Whether a recorded layout may be changed.
    replaces: bool,
}

impl<'a> Request<'a> for Define<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.DEFINE",
        summary: "Records a pattern's layout and defaults, so that later calls need not give them.",
        complexity: "O(1) for each pattern",
        effect: Effect::WritesKey,
        key: "pattern",
        values: &[],
        options: &[LAYOUT, DEFAULTS, &[Opt::Replace]],
        report: None,
    };
    const USES_DEFINITION: bool = false;

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let dataset = Dataset::parse(call, keyspace, Uses::DEFINING)?;
        ensure!(
            dataset.keys.pattern.has_fields(),
            "{} has no field such as %F or %u, so it is a key and not a pattern, and can't be defined",
            Quoted(call.key)
        );
        call.options.get(Opt::Rest, Rest::parse)?;
        call.options.get(Opt::Gap, Rules::parse_gap)?;
        Ok(Self {
            layout: dataset.to_record.as_deref().cloned().unwrap_or_default(),
            defaults: default_words(&call.options),
            replaces: call.options.has(Opt::Replace),
            dataset,
        })
    }
}

/// The defaults among `options`, as words in the order of [`DEFAULTS`].
fn default_words(options: &Options) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    for option in DEFAULTS {
        for values in options.all(*option) {
            words.push(option.keyword().into());
            words.extend(values.iter().map(|value| value.to_vec()));
        }
    }
    words
}

impl Write for Define<'_> {
    type Findings = ();

    fn plan<'p, K: Keyspace>(&'p self, keyspace: &K, plan: &mut WritePlan<'p, K>) -> Result<()> {
        let first = &self.dataset.keys;
        let mut layout = self.layout.suiting(first);
        if self.dataset.any_keys(|keys| !keys.pattern.has_fields()) {
            // A key without fields can have no record, so the first pattern's holds its ORIGIN.
            layout.origin = self.layout.origin;
        }
        self.plan_record(first, &layout, Some(&self.defaults), keyspace, plan)?;

        let is_another = |keys: &&Keys| keys.pattern.has_fields() && keys.pattern.text() != first.pattern.text();
        for keys in self.dataset.all_keys().filter(is_another) {
            self.plan_record(keys, &self.layout.suiting(keys), None, keyspace, plan)?;
        }
        Ok(())
    }

    fn reply(&self, (): (), _: &Changed, reply: &mut Reply) {
        reply.ok();
    }
}

impl Define<'_> {
    /// Plans the record of one pattern. Without new `defaults`, it keeps those that it has.
    fn plan_record<K: Keyspace>(
        &self,
        keys: &Keys,
        layout: &LayoutOptions,
        defaults: Option<&[Vec<u8>]>,
        keyspace: &K,
        plan: &mut WritePlan<K>,
    ) -> Result<()> {
        let text = keys.pattern.text();
        let permit = keyspace.permit_hash(text)?;
        let old = Record::read(keyspace, text)?;
        let mut witness = None;
        let mut layout = layout.clone();
        let mut old_defaults = Vec::new();
        let mut short_lived_before = None;
        if let Some(old) = &old {
            let old_layout = LayoutOptions::of_record(old, text)?;
            ensure!(
                self.replaces || old_layout.suiting(keys).means_the_same(&layout.suiting(keys)),
                "{} is recorded with {}, and this would change it to {}, which changes what its stored bits mean; \
                 give the same layout, or add REPLACE if that is what you want",
                Quoted(text),
                old_layout.suiting(keys).describe(keys),
                layout.suiting(keys).describe(keys)
            );
            let [old_map, map] =
                [&old_layout, &layout].map(|layout| layout.numbering.as_ref().and_then(Numbering::map_name));
            if old_map == map {
                witness = old.witness();
            }
            let words = old.option_words();
            let mut options = Options::default();
            read_options(&mut options, text, &words)?;
            short_lived_before = old.short_lived_before();
            if defaults.is_some() {
                self.check_shared_origin(text, old_layout.origin, layout.origin)?;
                short_lived_before = short_lived_before.max(self.first_day_of_longer_keep(&options)?);
            } else {
                old_defaults = default_words(&options);
                // Those defaults may name a key without fields, whose ORIGIN this record holds.
                layout.origin = layout.origin.or(old_layout.origin.filter(|_| !keys.are_plain()));
            }
        }
        let words = [&layout.words()[..], defaults.unwrap_or(&old_defaults)].concat();
        let record = Record::new(RecordKind::Defined, short_lived_before, witness, &words);
        if old.as_ref() != Some(&record) {
            plan.set_fields(permit, record.fields());
        }
        Ok(())
    }

    /// The first pattern's record also holds the `ORIGIN` of the keys without fields that it names.
    fn check_shared_origin(&self, pattern: &[u8], old: Option<Day>, new: Option<Day>) -> Result<()> {
        let Some((old, new)) = old.zip(new) else { return Ok(()) };
        ensure!(
            self.replaces || old == new,
            "{} is recorded with ORIGIN {old}, and this would change it to {new}, which changes what stored bits mean; \
             give the same day, or add REPLACE if that is what you want",
            Quoted(pattern)
        );
        Ok(())
    }

    /// If this raises or removes the `KEEP` among the `old` options, the first day whose key can't exist yet in any zone.
    fn first_day_of_longer_keep(&self, old: &Options) -> Result<Option<Day>> {
        let Some(old_days) = old.number(Opt::Keep, 0..=MAX_DAYS as u64)? else { return Ok(None) };
        let is_longer = self.dataset.keep.is_none_or(|days| days as u64 > old_days);
        let keys = &self.dataset.keys;
        let latest = self.dataset.timeline.clock().map(Clock::latest_today).filter(|day| keys.days().contains(*day));
        Ok(latest.filter(|_| is_longer).map(|day| keys.key(day).days.last + 1))
    }
}

/// `SIGNIN.DESCRIBE`.
pub struct Describe<'a> {
    record: Option<&'a Record>,
}

impl<'a> Request<'a> for Describe<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.DESCRIBE",
        summary: "Returns the options that are recorded for a pattern.",
        complexity: "O(1)",
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[],
        report: None,
    };

    fn parse(call: &Call<'a>, _: &impl Keyspace) -> Result<Self> {
        Pattern::parse(call.key)?;
        Ok(Self { record: call.record })
    }
}

impl Read for Describe<'_> {
    async fn answer(&mut self, _: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        match self.record.map(Record::option_words) {
            Some(words) => {
                reply.array(words.len());
                words.iter().for_each(|word| reply.text(word));
            }
            None => reply.nil(),
        }
        Ok(())
    }
}

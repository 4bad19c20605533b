//! What most commands begin with: the call's keys and what their bits mean, checked against each other.

use signin_engine::clock::Timeline;
use signin_engine::day::{Day, Rest, Span};
use signin_engine::keys::Keys;
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern, holds_field};
use signin_engine::syntax::{NUMBERING, Opt};
use signin_engine::text::Quoted;
use signin_engine::user::{Records, Rules, Streak};
use signin_engine::{Result, ensure, error};

use super::Call;
use super::numbering::Numbering;

pub struct Scope<'a> {
    pub call: &'a Call<'a>,
    pub keys: Keys<'a>,
    pub also: Vec<Keys<'a>>,
    pub excuses: Vec<Keys<'a>>,
    pub timeline: Timeline,
    pub numbering: Numbering<'a>,
    pub has_rosters: bool,
    /// Whether any of the keys tells users apart.
    pub need_user: bool,
}

/// What is true of any of a call's keys.
#[derive(Default)]
struct Layouts {
    rosters: bool,
    calendar: bool,
    plain: bool,
    need_user: bool,
}

impl Layouts {
    #[inline(always)]
    fn add(&mut self, keys: &Keys) {
        self.rosters |= keys.are_rosters();
        self.calendar |= matches!(keys.pattern.layout(), Layout::Month | Layout::Year);
        self.plain |= keys.pattern.layout() == Layout::Plain;
        self.need_user |= keys.need_user();
    }
}

impl<'a> Scope<'a> {
    /// For a command that opens the keys.
    #[inline(always)]
    pub fn new(call: &'a Call<'a>) -> Result<Self> {
        Self::with(call, |pattern| call.gate.admit_pattern(pattern))
    }

    pub fn unopened(call: &'a Call<'a>) -> Result<Self> {
        Self::with(call, |_| Ok(()))
    }

    #[inline(always)]
    fn with(call: &'a Call<'a>, admit: impl Fn(&Pattern) -> Result<()>) -> Result<Self> {
        let mut scope = Self {
            call,
            keys: Keys::new(Pattern::parse(call.key)?),
            also: Vec::new(),
            excuses: Vec::new(),
            timeline: Timeline::Offsets,
            numbering: Numbering::Direct,
            has_rosters: false,
            need_user: false,
        };
        admit(&scope.keys.pattern)?;
        let mut layouts = Layouts::default();
        layouts.add(&scope.keys);
        let unusual = call.has_any(&[Opt::Also, Opt::Excuse, Opt::Bucket, Opt::Ids, Opt::FirstBit, Opt::Origin]);
        if unusual {
            scope.add_keys(&mut layouts, &admit)?;
        }
        (scope.has_rosters, scope.need_user) = (layouts.rosters, layouts.need_user);
        if layouts.plain && !call.has(Opt::Origin) {
            let dated = &[Opt::Tz, Opt::DayStart, Opt::Rest, Opt::By];
            call.only_if(false, dated, "needs dates; put date fields such as %Y in the key, or give ORIGIN")?;
        } else {
            scope.timeline = Timeline::Dates(call.clock()?);
        }
        if unusual {
            scope.place_days()?;
        }
        Ok(scope)
    }

    /// Adds the further keys, and checks that each option about keys fits one.
    fn add_keys(&mut self, layouts: &mut Layouts, admit: &dyn Fn(&Pattern) -> Result<()>) -> Result<()> {
        let call = self.call;
        let parse = |text| Pattern::parse(text).and_then(|pattern| admit(&pattern).map(|()| Keys::new(pattern)));
        (self.also, self.excuses) = (call.each(Opt::Also, parse)?, call.each(Opt::Excuse, parse)?);
        self.all_keys().for_each(|keys| layouts.add(keys));
        call.only_if(layouts.rosters, NUMBERING, "is for rosters (keys with %d, %j or %F), and this call has none")?;
        call.only_if(layouts.calendar, &[Opt::FirstBit], "is for month and year histories, and this call has none")?;
        call.only_if(layouts.plain, &[Opt::Origin], "is for keys without date fields, and this call has none")?;
        if let Some(plain) = self.all_keys().find(|keys| keys.pattern.layout() == Layout::Plain) {
            ensure!(
                call.has(Opt::Origin) || !(layouts.rosters || layouts.calendar),
                "{} has no date fields, but the call's other keys do; add one such as %Y, or give ORIGIN, the day of its bit 0",
                Quoted(plain.pattern.text())
            );
        }
        self.numbering = Numbering::new(call)?;
        Ok(())
    }

    /// Applies `ORIGIN` and `FIRSTBIT`.
    fn place_days(&mut self) -> Result<()> {
        let origin = self.timeline.clock().map(|clock| self.call.get(Opt::Origin, |text| clock.parse_fixed_day(text)));
        let origin = origin.transpose()?.flatten().unwrap_or(Day::FIRST);
        let first_bit = self.call.number(Opt::FirstBit, 0..=1)?.unwrap_or(0) as u8;
        for keys in [&mut self.keys].into_iter().chain(&mut self.also).chain(&mut self.excuses) {
            (keys.origin, keys.first_bit) = (origin, first_bit);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn all_keys(&self) -> impl Iterator<Item = &Keys<'a>> {
        self.written().chain(&self.excuses)
    }

    /// The command's own keys, and then those of `ALSO`.
    #[inline(always)]
    pub fn written(&self) -> impl Iterator<Item = &Keys<'a>> {
        [&self.keys].into_iter().chain(&self.also)
    }

    #[inline(always)]
    pub fn records(&self) -> Records<'_> {
        Records {
            keys: &self.keys,
            excuses: &self.excuses,
            timeline: &self.timeline,
            roster_check: self.numbering.roster_check(),
        }
    }

    /// `from` and `to`.
    #[inline(always)]
    pub fn range(&self) -> Result<Span> {
        self.timeline.parse_range(self.call.values[0], self.call.values[1])
    }

    #[inline(always)]
    pub fn optional_day(&self, option: Opt) -> Result<Option<Day>> {
        self.call.get(option, |text| self.timeline.parse_day(text))
    }

    /// `DAY`, or today.
    #[inline(always)]
    pub fn day(&self) -> Result<Day> {
        self.optional_day(Opt::Day)?.or_else(|| Some(self.timeline.clock()?.today())).ok_or_else(|| {
            error!(
                "{} has no date fields, so there is no today; write the date in the key as fields, as in sign:%Y%m%d \
                 or sign:%u:%Y, or else give DAY with a bit offset or ORIGIN with the day of bit 0",
                Quoted(self.call.key)
            )
        })
    }

    #[inline(always)]
    pub fn rules(&self) -> Result<Rules> {
        Ok(Rules {
            grace: self.call.has(Opt::Grace),
            rest: self.call.get(Opt::Rest, Rest::parse)?.unwrap_or_default(),
            since: self.optional_day(Opt::Since)?.unwrap_or(Day::FIRST),
        })
    }

    #[inline(always)]
    pub fn streak(&self) -> Result<Streak> {
        Ok(Streak { day: self.day()?, rules: self.rules()? })
    }

    /// The texts of `USER` or `USERS`; none if the keys name no user.
    #[inline(always)]
    pub fn user_texts(&self, needed: bool) -> Result<&'a [&'a [u8]]> {
        let call = self.call;
        call.only_if(
            needed,
            &[Opt::User, Opt::Users],
            "fits none of the call's keys: only a roster (%d, %j or %F) or %u takes a user",
        )?;
        call.only_if(!call.has(Opt::User), &[Opt::Users], "takes the place of USER; give one of them")?;
        let texts = call.words(Opt::User).or_else(|| call.words(Opt::Users)).unwrap_or_default();
        ensure!(!needed || !texts.is_empty(), "a roster or a key with %u needs USER id, or USERS n id...");
        texts.iter().try_for_each(|text| check_user_text(text))?;
        Ok(texts)
    }
}

#[inline]
pub fn check_user_text(text: &[u8]) -> Result<()> {
    ensure!(!text.is_empty(), "a USER can't be empty");
    ensure!(text.len() <= MAX_TEXT, "a USER has {} bytes; the limit is {MAX_TEXT}", text.len());
    Ok(())
}

/// A key that is taken as it is written. A field in it is surely a mistake, and would read as a missing key.
pub fn plain_key<'a>(call: &Call, name: &'a [u8]) -> Result<&'a [u8]> {
    ensure!(name.len() <= MAX_TEXT, "the key has {} bytes; the limit is {MAX_TEXT}", name.len());
    ensure!(!holds_field(name), "{} must be one plain key, without date fields or %u", Quoted(name));
    call.gate.admit_key(name)?;
    Ok(name)
}

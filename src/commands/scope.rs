//! What most commands begin with: the call's keys and what their bits mean, checked against each other.

use signin_engine::clock::Timeline;
use signin_engine::day::{Day, Rest, Span};
use signin_engine::keys::Keys;
use signin_engine::pattern::{Layout, MAX_TEXT, Pattern};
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
}

impl<'a> Scope<'a> {
    /// For a command that opens the keys.
    #[inline]
    pub fn new(call: &'a Call<'a>) -> Result<Self> {
        let scope = Self::unopened(call)?;
        scope.all_keys().try_for_each(|keys| call.gate.admit_pattern(&keys.pattern))?;
        Ok(scope)
    }

    #[inline]
    pub fn unopened(call: &'a Call<'a>) -> Result<Self> {
        let parse = |text| Pattern::parse(text).map(Keys::new);
        let mut scope = Self {
            call,
            keys: parse(call.key)?,
            also: call.each(Opt::Also, parse)?,
            excuses: call.each(Opt::Excuse, parse)?,
            timeline: Timeline::Offsets,
            numbering: Numbering::new(call)?,
        };
        let layouts = scope.all_keys().fold(0, |layouts, keys| layouts | 1 << keys.pattern.layout() as u8);
        let has = |layout: Layout| layouts & 1 << layout as u8 != 0;
        let has_calendar = has(Layout::Month) || has(Layout::Year);
        call.only_if(has(Layout::Roster), NUMBERING, "is for rosters (keys with %d or %F), and this call has none")?;
        call.only_if(has_calendar, &[Opt::FirstBit], "is for month and year histories, and this call has none")?;
        call.only_if(has(Layout::Plain), &[Opt::Origin], "is for keys without date fields, and this call has none")?;

        if has(Layout::Plain) && !call.has(Opt::Origin) {
            ensure!(
                !has_calendar && !has(Layout::Roster),
                "a key without date fields needs ORIGIN, the day of its bit 0, to be used with dated keys"
            );
            let dated = [Opt::Tz, Opt::DayStart, Opt::Rest, Opt::By];
            call.only_if(false, &dated, "needs dates; put date fields such as %Y in the key, or give ORIGIN")?;
            return Ok(scope);
        }
        let clock = call.clock()?;
        if call.has(Opt::Origin) || call.has(Opt::FirstBit) {
            let origin = call.get(Opt::Origin, |text| clock.parse_day(text))?.unwrap_or(Day::FIRST);
            let first_bit = call.number(Opt::FirstBit, 0..=1)?.unwrap_or(0) as u8;
            for keys in [&mut scope.keys].into_iter().chain(&mut scope.also).chain(&mut scope.excuses) {
                (keys.origin, keys.first_bit) = (origin, first_bit);
            }
        }
        scope.timeline = Timeline::Dates(clock);
        Ok(scope)
    }

    #[inline]
    pub fn all_keys(&self) -> impl Iterator<Item = &Keys<'a>> {
        self.written().chain(&self.excuses)
    }

    /// The command's own keys, and then those of `ALSO`.
    #[inline]
    pub fn written(&self) -> impl Iterator<Item = &Keys<'a>> {
        [&self.keys].into_iter().chain(&self.also)
    }

    #[inline]
    pub fn records(&self) -> Records<'_> {
        Records { keys: &self.keys, excuses: &self.excuses, timeline: &self.timeline, fence: self.numbering.fence() }
    }

    /// `from` and `to`.
    #[inline]
    pub fn range(&self) -> Result<Span> {
        self.timeline.parse_range(self.call.values[0], self.call.values[1])
    }

    #[inline]
    pub fn optional_day(&self, option: Opt) -> Result<Option<Day>> {
        self.call.get(option, |text| self.timeline.parse_day(text))
    }

    /// `DAY`, or today.
    #[inline]
    pub fn day(&self) -> Result<Day> {
        self.optional_day(Opt::Day)?.or_else(|| Some(self.timeline.clock()?.today())).ok_or_else(|| {
            error!(
                "{} has no date fields, so there is no today; give DAY with a bit offset, or ORIGIN with the day of bit 0",
                Quoted(self.call.key)
            )
        })
    }

    #[inline]
    pub fn rules(&self) -> Result<Rules> {
        Ok(Rules {
            grace: self.call.has(Opt::Grace),
            rest: self.call.get(Opt::Rest, Rest::parse)?.unwrap_or_default(),
            since: self.optional_day(Opt::Since)?.unwrap_or(Day::FIRST),
        })
    }

    #[inline]
    pub fn streak(&self) -> Result<Streak> {
        Ok(Streak { day: self.day()?, rules: self.rules()? })
    }

    /// The texts of `USER` or `USERS`; none if the keys name no user.
    #[inline]
    pub fn user_texts(&self, needed: bool) -> Result<&'a [&'a [u8]]> {
        let call = self.call;
        call.only_if(
            needed,
            &[Opt::User, Opt::Users],
            "fits none of the call's keys: only a roster (%d or %F) or %u takes a user",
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
    let is_field = |rest: &[u8]| matches!(rest, [b'Y' | b'm' | b'd' | b'F' | b'u', ..] | [b'-', b'm' | b'd', ..]);
    ensure!(
        !name.split(|byte| *byte == b'%').skip(1).any(is_field),
        "{} must be one plain key, without date fields or %u",
        Quoted(name)
    );
    call.gate.admit_key(name)?;
    Ok(name)
}

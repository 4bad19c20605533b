//! The users that a call names with `USER` or `USERS`.

use signin_engine::keys::User;
use signin_engine::pattern::MAX_TEXT;
use signin_engine::{Result, ensure};
use smallvec::SmallVec;

use crate::call::Call;
use crate::dataset::Dataset;
use crate::options::Words;
use crate::reply::Reply;
use crate::syntax::{Opt, WHO};

/// One user or a batch. Keys that tell no users apart have one user without a name.
#[derive(Clone)]
pub struct Users<'a> {
    /// With an ID map, their bits are not looked up yet.
    pub list: SmallVec<[User<'a>; 1]>,
    /// Whether the call said `USERS`, which makes the reply an array.
    pub is_batch: bool,
}

impl<'a> Users<'a> {
    #[inline(always)]
    pub fn parse(call: &Call<'a>, dataset: &Dataset) -> Result<Self> {
        let texts = parse_texts(call, dataset.any_keys(|keys| keys.need_user()))?;
        let has_rosters = dataset.any_keys(|keys| keys.are_rosters());
        let user = |text| Ok(User { text, bit: if has_rosters { dataset.numbering.bit(text)? } else { User::NO_BIT } });
        let list = match texts {
            [text] => SmallVec::from_buf([user(text)?]),
            _ => {
                let mut list = SmallVec::with_capacity(texts.len());
                for text in texts {
                    list.push(user(text)?);
                }
                list
            }
        };
        Ok(Self { list, is_batch: call.options.has(Opt::Users) })
    }

    /// Starts the array that holds the reply for each user of a batch.
    #[inline]
    pub fn begin_reply(&self, reply: &mut Reply) {
        if self.is_batch {
            reply.array(self.list.len());
        }
    }
}

/// The texts of `USER` or `USERS`, which are `needed` or else refused. Where none is needed, there is one empty text.
#[inline]
pub fn parse_texts<'a>(call: &Call<'a>, needed: bool) -> Result<Words<'a>> {
    let options = &call.options;
    if !needed {
        options.reject(WHO, "fits none of the call's keys: only a roster (%d or %F) or %u takes a user")?;
        return Ok(&[User::UNNAMED.text]);
    }
    if options.has(Opt::User) {
        options.reject(&[Opt::Users], "takes the place of USER; give one of them")?;
    }
    let texts = options.words(Opt::User).or_else(|| options.words(Opt::Users)).unwrap_or_default();
    ensure!(!texts.is_empty(), "a roster or a key with %u needs USER id, or USERS n id...");
    texts.iter().try_for_each(|text| check_user_text(text))?;
    Ok(texts)
}

#[inline]
pub fn check_user_text(text: &[u8]) -> Result<()> {
    ensure!(!text.is_empty(), "a USER can't be empty");
    ensure!(text.len() <= MAX_TEXT, "a USER has {} bytes; the limit is {MAX_TEXT}", text.len());
    Ok(())
}

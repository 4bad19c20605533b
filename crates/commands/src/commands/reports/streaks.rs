//! The report on everyone's streaks.

use signin_engine::Result;
use signin_engine::user::Streak;

use crate::audience::Audience;
use crate::call::Call;
use crate::dataset::Uses;
use crate::declaration::{Declaration, Effect, Merge, Report, RowShape};
use crate::keyspace::Keyspace;
use crate::reply::Reply;
use crate::request::{Read, Request};
use crate::syntax::{AUDIENCE, CLOCK, HISTORY, NUMBERING, SPLIT, STREAK_RULES};

/// `SIGNIN.STREAKS`.
pub struct Streaks<'a> {
    audience: Audience<'a>,
    streak: Streak,
}

impl<'a> Request<'a> for Streaks<'a> {
    const DECLARATION: Declaration = Declaration {
        name: "SIGNIN.STREAKS",
        summary: "Counts the users with each length of streak.",
        complexity: "O(N), where N is the size of the rosters that the longest streak covers",
        effect: Effect::Reads,
        key: "pattern",
        values: &[],
        options: &[STREAK_RULES, SPLIT, AUDIENCE, CLOCK, HISTORY, NUMBERING],
        report: Some(Report::new(&["streak", "users"], RowShape::Rows, Merge::SumByFirstCell)),
    };

    fn parse(call: &Call<'a>, keyspace: &impl Keyspace) -> Result<Self> {
        let audience = Audience::parse(call, keyspace, Uses::COUNTING.with_excuses(true))?;
        Ok(Self { streak: audience.dataset.parse_streak(call)?, audience })
    }
}

impl Read for Streaks<'_> {
    async fn answer(&mut self, keyspace: &impl Keyspace, reply: &mut Reply) -> Result<()> {
        let excuses = &self.audience.dataset.excuses;
        let counts = self.audience.query(keyspace, async |users| users.streaks(self.streak, excuses).await).await?;
        for counts in self.audience.begin_replies(reply, counts) {
            let rows = counts.iter().enumerate().skip(1).filter(|(_, users)| **users > 0);
            reply.array(rows.clone().count());
            for (length, users) in rows {
                reply.array(2);
                reply.integer(length);
                reply.integer(*users);
                reply.pace(keyspace).await?;
            }
        }
        Ok(())
    }
}

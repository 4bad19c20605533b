//! The rosters of a cohort table.

use super::keeper::Keeper;
use super::rosters::Rosters;
use crate::Result;
use crate::day::{Day, Span};
use crate::source::{Input, Source};

/// The rosters that make up the cohorts, and those that show who came back.
pub(super) struct CohortRosters {
    pub activity: Rosters,
    /// `None` if the cohorts are made of the rosters of activity too.
    pub signups: Option<Rosters>,
}

impl CohortRosters {
    /// The rosters that make up the cohorts.
    pub fn members(&self) -> &Rosters {
        self.signups.as_ref().unwrap_or(&self.activity)
    }

    pub fn inputs(&self) -> Vec<Input> {
        [&self.activity.inputs[..], self.signups.as_ref().map_or(&[], |rosters| &rosters.inputs)].concat()
    }

    /// The day of each of [`Self::inputs`].
    pub fn days(&self) -> (&[Day], Option<&[Day]>) {
        (&self.activity.days, self.signups.as_ref().map(|rosters| &rosters.days[..]))
    }

    /// Those within `span`.
    pub fn within(&self, span: Span) -> Self {
        Self {
            activity: self.activity.within(span),
            signups: self.signups.as_ref().map(|rosters| rosters.within(span)),
        }
    }

    /// The same, with the members' rosters in each of `spans` merged as far as `keeper` does that.
    pub async fn with_members_merged(&self, keeper: &Keeper<'_, '_, impl Source>, spans: &[Span]) -> Result<Self> {
        let members = self.members().merged(keeper, spans).await?;
        Ok(match self.signups {
            Some(_) => Self { activity: self.activity.clone(), signups: Some(members) },
            None => Self { activity: members, signups: None },
        })
    }

    /// What the cohort of the present period needs, which has these `days`. If it has only `new` users, that includes
    /// who was there before.
    pub async fn for_one_cohort(&self, keeper: &Keeper<'_, '_, impl Source>, days: Span, new: bool) -> Result<Self> {
        let mut needed = self.within(if new { Span::new(Day::FIRST, days.last) } else { days });
        if needed.signups.is_some() {
            needed.activity = needed.activity.within(days);
        }
        needed.with_members_merged(keeper, &[Span::new(Day::FIRST, days.first - 1), days]).await
    }
}

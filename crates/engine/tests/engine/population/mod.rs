//! Questions about everyone, against sets of users.

mod model;
mod query;
mod refusals;
mod sizes;
mod summaries;
mod world;

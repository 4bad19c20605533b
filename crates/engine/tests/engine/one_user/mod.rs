//! Questions about one user, against sets of days.

mod questions;
mod refusals;
mod world;

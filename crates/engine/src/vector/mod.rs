//! The loops that run over whole rosters, and the vector instructions that they run on, which are chosen at run time.

mod backend;
mod funnel;
mod kernels;
mod lines;
mod sizes;
mod streaks;

pub use backend::Backend;
pub(crate) use funnel::*;
pub(crate) use kernels::*;
pub use lines::LINE;
pub(crate) use lines::{Line, prefetch};
pub(crate) use sizes::*;
pub(crate) use streaks::*;

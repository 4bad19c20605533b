//! The loops that run over whole rosters, and the vector instructions that they run on, which are chosen at run time.

mod backend;
mod kernels;

pub use backend::Backend;
pub(crate) use kernels::*;

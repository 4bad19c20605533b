//! Checking in.

mod order;
mod request;
mod write;

pub use request::CheckIn;

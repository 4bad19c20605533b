//! Everything that calls the server's API, and so all of the module's `unsafe` code.

#[macro_use]
mod api;
mod allocator;
mod config;
mod describe;
mod dispatch;
mod events;
mod gate;
mod info;
mod jobs;
mod load;
mod meter;
pub mod workers;

pub use gate::{Bitmap, Gate, Hash};

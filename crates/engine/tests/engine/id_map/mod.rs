//! The ID map: its stored format, round trips, damage, and the conversion from format 1.

mod conversion;
mod damage;
mod format;
mod keys;
mod round_trips;

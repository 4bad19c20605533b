//! The engine through its public API, in one binary to keep builds short. Everything random is seeded.

mod bits;
mod buckets;
mod clocks;
mod days;
mod id_map;
mod one_user;
mod patterns;
mod population;
mod support;
mod tiers;
mod values;

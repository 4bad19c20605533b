//! The `signin` Redis module.
//!
//! A request flows one way: [`server`] takes the arguments, [`commands`] makes a typed request of them, the engine
//! computes the answer on bytes that the server's gate lends it, and a [`reply`] goes back.

#[forbid(unsafe_code)]
mod commands;
#[forbid(unsafe_code)]
mod reply;
mod server;
#[forbid(unsafe_code)]
mod settings;
#[forbid(unsafe_code)]
mod stats;

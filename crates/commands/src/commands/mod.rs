//! The commands, by family. Each is a type with a declaration, a parser and the code that answers it.

pub mod checkin;
pub mod clear;
pub mod convert;
pub mod define;
pub mod forget;
pub mod helpers;
pub mod one_user;
pub mod reports;
pub mod segments;
pub mod store;

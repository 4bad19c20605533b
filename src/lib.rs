//! The `signin` Redis module.

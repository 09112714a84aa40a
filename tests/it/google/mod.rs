//! The Google store over real HTTP, and the fake that stands in for Google.

mod fake;

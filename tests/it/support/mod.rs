//! Fakes and rigs that several test modules share.

pub mod sheets;

//! Decides what may be written. Pure: knows no store, clock or protocol.

mod plan;

pub use plan::{Anchor, Content, Edit, NewRows, NewTab, Plan, Refusal};

//! The time zone in which a sheet's datetimes are written.

use chrono::{DateTime, FixedOffset, Local, NaiveDateTime};
use chrono_tz::Tz;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    Named(Tz),
    Fixed(FixedOffset),
    /// The file names no zone, so it is read in that of the machine it is on.
    Machine,
    /// The file holds only text, so a datetime can keep its own offset.
    AsWritten,
}

impl Clock {
    /// Reads `Europe/Oslo`, or the `GMT-07:00` that Google gives for a zone it cannot name.
    pub fn parse(name: &str) -> Option<Self> {
        let fixed = || name.strip_prefix("GMT")?.parse().ok().map(Self::Fixed);
        name.parse().ok().map(Self::Named).or_else(fixed)
    }

    pub fn wall_time(self, instant: DateTime<FixedOffset>) -> Option<NaiveDateTime> {
        match self {
            Self::Named(zone) => Some(instant.with_timezone(&zone).naive_local()),
            Self::Fixed(offset) => Some(instant.with_timezone(&offset).naive_local()),
            Self::Machine => Some(instant.with_timezone(&Local).naive_local()),
            Self::AsWritten => None,
        }
    }
}

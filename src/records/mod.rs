//! Evidence records.

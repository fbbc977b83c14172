//! Signed records, and records that travel.

//! Reading a large event log.

use crate::Prepare;

pub const COMPARISONS: &[(&str, Prepare)] = &[];
